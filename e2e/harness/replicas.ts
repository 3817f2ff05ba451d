import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';

import type { Manager, Settings } from '@sluice/sandbox';
import { test } from 'vitest';

import { startProxy } from '../kube/proxy.ts';
import { type ClusterOptions, saveLogs, startControlPlane } from './cluster.ts';
import { applyManifests, startInstalled } from './installation.ts';
import { createScenario } from './scenario.ts';

/** Plays a Service: it hands each connection to the next of its `ready` replicas. */
async function startService() {
  const ready = new Set<Manager>();
  const clients = new Set<Socket>();
  let turn = 0;
  const server = createServer((client) => {
    const replica = [...ready][turn++ % ready.size];
    if (!replica) return void client.destroy();
    const backend = connect(replica.config.webhook.port, '127.0.0.1');
    clients.add(client);
    pipeline(client, backend, client, () => clients.delete(client));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: server.address().port,
    ready,
    /** Resolves when the API server has given up its connections, so that its next call makes a new one. */
    disconnect: () =>
      Promise.all([...clients].map((client) => new Promise((done) => client.end().once('close', done)))),
    close: () => server.close(),
  };
}

export async function startReplicas(settings: Settings, options?: ClusterOptions) {
  await using onFailure = new AsyncDisposableStack();
  const { sandbox, api } = onFailure.use(await startControlPlane(options));
  const service = onFailure.adopt(await startService(), ({ close }) => void close());
  const proxies = await Promise.all([0, 1].map(() => startProxy(sandbox.kubeconfig)));
  for (const { close } of proxies) onFailure.defer(close);

  let installing;
  const beforeStart = (file) => (installing ??= applyManifests(api, file, { webhookPort: service.port }));
  const elected = { leaderElection: { leaderElect: true }, ...settings };
  const replicas = await Promise.all(
    proxies.map(async (proxy, index) => {
      const options = { name: `manager-${index}`, settings: elected, server: proxy.server, beforeStart };
      return Object.assign(await startInstalled(sandbox, options), { proxy });
    }),
  );
  for (const replica of replicas) service.ready.add(replica);
  const resources = onFailure.move();
  const cluster = { api, sandbox, kubeconfig: sandbox.kubeconfig };
  return { cluster, service, replicas, stop: () => resources.disposeAsync() };
}

/**
 * The `test` function of a file whose tests, each with `{ concurrent: false }`, share two replicas behind a `service`. Each replica reaches
 * the API server through a `proxy` of its own. No controller runs, so Jobs get no Pods.
 */
export function replicated(settings: Settings = {}, options?: ClusterOptions) {
  let scenarios = 0;
  return test.extend({
    all: [
      // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern.
      async ({}, use) => {
        const all = await startReplicas(settings, options);
        await use(all);
        await all.stop();
      },
      { scope: 'file' },
    ],
    replicas: ({ all }, use) => use(all.replicas),
    service: ({ all }, use) => use(all.service),
    async t({ all: { cluster }, task, onTestFailed }, use) {
      onTestFailed(() => console.error(`The logs are in ${saveLogs(cluster.sandbox, task.file.name)}.`));
      await use(await createScenario(cluster, `s${scenarios++}`));
    },
  });
}
