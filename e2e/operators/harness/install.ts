// Installs an operator's manifests on a sandbox, for a program that runs on 127.0.0.1 in place of its Deployment.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { createAuthority, issueCertificate } from '@sluice/kube';
import type { Sandbox } from '@sluice/sandbox';

import type { Api } from '../../harness/api.ts';
import { kubectl } from '../../harness/cli.ts';
import { onLoopback } from '../../harness/installation.ts';
import { mapValues } from '../../lib/jobs/builders.ts';
import { eventually } from '../../lib/waiting.ts';

/** kubectl reads megabytes of YAML far faster than a library does. */
async function readManifests(sandbox: Sandbox, file: string) {
  const unchanged = ['patch', '--local', '--type=merge', '--patch={}', `--filename=${file}`];
  const lines = await kubectl(sandbox.kubeconfig, [...unchanged, '--output=jsonpath={@}{"\\n"}']);
  return lines
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

function mount(files: Record<string, string | Buffer>, certDir: string) {
  mkdirSync(certDir, { recursive: true });
  // An operator starts to serve once it sees tls.crt.
  for (const name of ['tls.key', 'tls.crt']) writeFileSync(join(certDir, name), files[name]);
}

/** Does the kubelet's part for an operator that writes its own certificate to a Secret. */
export async function mountSecret(api: Api, metadata, certDirs: string[]) {
  const files = await eventually(async () => {
    const { data } = await api.get({ apiVersion: 'v1', kind: 'Secret', metadata });
    assert.ok(data?.['tls.crt'], `the Secret ${metadata.name} has no certificate`);
    return mapValues(data, (value) => Buffer.from(value, 'base64'));
  }, 120);
  for (const certDir of certDirs) mount(files, certDir);
}

/** With `certDir`, the webhooks get a certificate there. Otherwise the operator makes one. */
export async function install(sandbox: Sandbox, api: Api, file: string, webhook: { port: number; certDir?: string }) {
  const objects = await readManifests(sandbox, file);
  const all = (pattern) => objects.filter(({ kind }) => pattern.test(kind));
  const [services, configurations] = [all(/^Service$/), all(/WebhookConfiguration$/)];
  const authority = await createAuthority();
  const hosts = services.map(({ metadata }) => `${metadata.name}.${metadata.namespace}.svc`);
  if (webhook.certDir) {
    const { cert, key } = await issueCertificate(authority, { hosts });
    mount({ 'tls.crt': cert, 'tls.key': key }, webhook.certDir);
  }
  for (const entry of configurations.flatMap(({ webhooks }) => webhooks)) {
    // Spark's manifests name the namespaces of its jobs, and each scenario has a new one.
    delete entry.namespaceSelector;
    const { clientConfig } = entry;
    clientConfig.service.port = webhook.port;
    clientConfig.caBundle = Buffer.from(authority.cert).toString('base64');
  }

  for (const definition of all(/^CustomResourceDefinition$/)) await sandbox.define(definition);
  for (const object of [...all(/^Namespace$/), ...all(/^Secret$/), ...services.map(onLoopback), ...configurations]) {
    await api.apply(object);
  }
}
