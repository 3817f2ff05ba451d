/** @module-tag own-manager */
// oxlint-disable vitest/no-standalone-expect -- the rule does not know an imported `test`.
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:tls';

import { createAuthority, issueCertificate } from '@sluice/kube';
import { expect } from 'vitest';

import { replicated } from '../harness/replicas.ts';
import { job, localQueue } from '../lib/objects.ts';

const HOST = 'kueue-webhook-service.kueue-system.svc';
const SECRET = {
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { namespace: 'kueue-system', name: 'kueue-webhook-server-cert' },
};
const encoded = (text) => Buffer.from(text).toString('base64');
const serialOf = (pem) => new X509Certificate(pem).serialNumber;

const test = replicated({
  tls: { cipherSuites: ['TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384'], curvePreferences: [24, 23] },
});
const alone = { concurrent: false };

/** Shakes hands with a replica's webhook server. */
async function handshake({ config }, options = {}) {
  const socket = connect({ ...config.webhook, servername: HOST, rejectUnauthorized: false, ...options });
  await once(socket, 'secureConnect');
  const seen = { serial: socket.getPeerX509Certificate().serialNumber, cipher: socket.getCipher().standardName };
  socket.destroy();
  return seen;
}

const serials = async (replicas) => (await Promise.all(replicas.map((one) => handshake(one)))).map((s) => s.serial);
const storedSerial = async (t) => serialOf(Buffer.from((await t.api.get(SECRET)).data['tls.crt'], 'base64'));

test('replicas that start together agree on one certificate', alone, async ({ t, replicas }) => {
  const serial = await storedSerial(t);
  expect(await serials(replicas)).toEqual([serial, serial]);
});

test('a Secret that is emptied gets back what is being served', alone, async ({ t, replicas }) => {
  const before = await serials(replicas);
  await t.api.patch(SECRET, { data: null });
  await t.eventually(async () => expect(await storedSerial(t)).toBe(before[0]));
  expect(await serials(replicas)).toEqual(before);
});

test(
  'a certificate near its end is replaced, and no request is refused meanwhile',
  alone,
  async ({ t, replicas, service }) => {
    await t.create(localQueue('default', 'none'));
    const authority = await createAuthority();
    const expiring = await issueCertificate(authority, { hosts: [HOST], days: 60 / 86_400 });
    const data = {
      'ca.crt': encoded(authority.cert),
      'tls.crt': encoded(expiring.cert),
      'tls.key': encoded(expiring.key),
    };
    await t.api.patch(SECRET, { data });
    const isServed = async () => (await serials(replicas)).map((serial) => serial === serialOf(expiring.cert));
    await t.eventually(async () => expect(await isServed()).toEqual([true, true]));

    // Both Jobs need a webhook that fails closed: an installed one, and one that the leader keeps.
    async function submit() {
      await service.disconnect();
      for (const queue of ['main', undefined]) {
        const manifest = job('probe', queue, { cpu: 1 });
        manifest.metadata.namespace = t.namespace;
        const created = await t.api.client.create(await t.api.typeOf(manifest), manifest, { dryRun: true });
        expect(created.spec.suspend).toBe(true);
      }
    }
    await t.eventually(submit);
    let rounds = 0;
    for (; (await isServed()).includes(true); rounds++) await submit();
    await t.consistently(submit, 1);
    expect(rounds).toBeGreaterThan(2);
    expect(Date.now()).toBeLessThan(new X509Certificate(expiring.cert).validToDate.getTime());
    const serial = await storedSerial(t);
    expect(await serials(replicas)).toEqual([serial, serial]);
  },
);

// After the rotation, since a server that takes a new certificate must keep its settings.
test.for(['webhook', 'metrics', 'visibility'])(
  'the tls options hold on the %s server',
  alone,
  async (server, { replicas: [manager] }) => {
    const { webhook, metrics, visibilityServer } = manager.config;
    const ports = {
      webhook: webhook.port,
      metrics: Number(metrics.bindAddress.split(':')[1]),
      visibility: visibilityServer.bindPort,
    };
    const shake = (options) => handshake(manager, { port: ports[server], ...options });
    const old = { maxVersion: 'TLSv1.2' };
    expect((await shake(old)).cipher).toBe('TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384');
    await expect(shake({ ...old, ciphers: 'ECDHE-ECDSA-AES128-GCM-SHA256' })).rejects.toThrow(/handshake/);
    await expect(shake({ ecdhCurve: 'X25519' })).rejects.toThrow(/handshake/);
  },
);
