// A Helm release on the sandbox, with every object as the chart renders it. The harness plays kube-proxy and the kubelet.
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';

import { parseDocuments } from '@sluice/api';
import type { Manager } from '@sluice/sandbox';

import { eventually } from '../lib/waiting.ts';
import { repository, succeed } from './cli.ts';
import { type ClusterOptions, startControlPlane } from './cluster.ts';
import { startInstalled } from './installation.ts';

export const CHART = join(repository, 'packages', 'chart');
const namespace = 'kueue-system';

const installed = (apiVersion, kind, name) => ({ apiVersion, kind, metadata: { namespace, name } });
export const DEPLOYMENT = installed('apps/v1', 'Deployment', 'kueue-controller-manager');
export const SECRET = installed('v1', 'Secret', 'kueue-webhook-server-cert');

/** A tunnel through which the API server sends all its calls to Services. They all end at `port()` on loopback. */
async function startTunnel(directory: string, port: () => number) {
  const udsName = join(directory, 'tunnel');
  const server = createServer().on('connect', (_, client) => {
    const backend = connect(port(), '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    pipeline(client, backend, client, () => {});
  });
  await once(server.listen(udsName), 'listening');
  const connection = { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName } } };
  const header = { apiVersion: 'apiserver.k8s.io/v1beta1', kind: 'EgressSelectorConfiguration' };
  const file = join(directory, 'egress.json');
  writeFileSync(file, JSON.stringify({ ...header, egressSelections: [{ name: 'cluster', connection }] }));
  return { flags: { 'kube-apiserver': { 'egress-selector-config-file': file } }, close: () => void server.close() };
}

export async function startRelease(options: ClusterOptions = {}) {
  await using onFailure = new AsyncDisposableStack();
  const directory = onFailure.adopt(mkdtempSync(join(tmpdir(), 'sluice-')), (path) =>
    rmSync(path, { recursive: true }),
  );
  let [manager, webhookPort, pods]: [Manager | undefined, number, number] = [undefined, 0, 0];
  const { flags } = onFailure.adopt(await startTunnel(directory, () => webhookPort), ({ close }) => close());
  const { sandbox, api } = onFailure.use(await startControlPlane({ ...options, flags }));
  const resources = onFailure.move();

  /** Kueue waits for its certificate to be mounted. */
  async function mountSecret(certDir: string) {
    const { data } = await api.get(SECRET);
    mkdirSync(certDir, { recursive: true });
    for (const file of ['tls.key', 'tls.crt']) writeFileSync(join(certDir, file), Buffer.from(data[file], 'base64'));
  }

  return {
    sandbox,
    api,
    kubeconfig: sandbox.kubeconfig,
    helm: (...args: string[]) =>
      succeed(['helm', ...args, `--kubeconfig=${sandbox.kubeconfig}`, `--namespace=${namespace}`], repository, {
        HELM_CACHE_HOME: directory,
        KUBECACHEDIR: directory,
      }),

    /** Runs `program` with the Deployment's arguments and Configuration, and then ends the one before, as a rollout does. */
    async rollOut(program: string[]) {
      const [{ args }] = (await api.get(DEPLOYMENT)).spec.template.spec.containers;
      const { data } = await api.get(installed('v1', 'ConfigMap', 'kueue-manager-config'));
      const [settings] = parseDocuments(data['controller_manager_config.yaml'], 'ConfigMap');
      const mounted = eventually(() => mountSecret(join(sandbox.directory, 'webhook-certs')), 150);
      const command = [...program, ...args.filter((word) => !word.startsWith('--config'))];
      const leaderElection = { leaderElect: true, resourceNamespace: namespace, ...settings.leaderElection };
      const options = { name: `pod-${pods++}`, command, settings: { ...settings, leaderElection } };
      const [next] = await Promise.all([startInstalled(sandbox, options), mounted]);
      webhookPort = next.config.webhook.port;
      await manager?.stop('SIGTERM');
      return (manager = next);
    },
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}
