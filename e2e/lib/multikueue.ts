// Worker clusters for the MultiKueue suites. Each is reached through a relay that a scenario can cut or stall.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import net from 'node:net';

import { type ClusterOptions, saveLogs, startCluster } from '../harness/cluster.ts';
import { createScenario } from '../harness/scenario.ts';
import { suite } from '../harness/suite.ts';
import { holds, kueue } from './objects.ts';
import { eventually } from './waiting.ts';

export const MULTIKUEUE = 'kueue.x-k8s.io/multikueue';
export const ORIGIN = 'kueue.x-k8s.io/multikueue-origin';

/** Like `suite`, with a further cluster for each of `configs`. A test gets its scenario in each of them as `workers`. */
export function federatedSuite(hub: ClusterOptions, configs: ClusterOptions['config'][]) {
  return suite(hub).extend({
    peers: [
      // oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern.
      async ({}, use) => {
        const peers = await Promise.all(configs.map((config) => startCluster({ ...hub, config })));
        await use(peers);
        await Promise.all(peers.map((peer) => peer.stop()));
      },
      { scope: 'file' },
    ],
    async workers({ t, peers, task, onTestFailed }, use) {
      onTestFailed(() => peers.forEach((peer, i) => saveLogs(peer.sandbox, task.file.name, `worker-${i}`)));
      await use(await Promise.all(peers.map((peer) => createScenario(peer, t.namespace))));
    },
  });
}

export const kubeconfigOf = (t) => JSON.parse(readFileSync(t.cluster.kubeconfig, 'utf8'));

export const kubeconfigSecret = (name, kubeconfig) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, namespace: 'kueue-system' },
  stringData: { kubeconfig: JSON.stringify(kubeconfig) },
});

export const workerCluster = (name, locationType = 'Secret', location = name) =>
  kueue('MultiKueueCluster', name, { clusterSource: { kubeConfig: { locationType, location } } });

export const multiKueueCheck = (name, config) =>
  kueue('AdmissionCheck', name, {
    controllerName: MULTIKUEUE,
    parameters: { apiGroup: 'kueue.x-k8s.io', kind: 'MultiKueueConfig', name: config },
  });

async function relayTo(server) {
  const sockets = new Set<net.Socket>();
  const traffic = { connections: 0, bytes: 0 };
  let state = 'open';
  let port = Number(new URL(server).port);
  const relay = net.createServer((near) => {
    if (state === 'cut') return void near.destroy();
    const far = net.connect(port, '127.0.0.1');
    traffic.connections++;
    far.on('data', ({ length }) => (traffic.bytes += length));
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.unref().on('error', () => {});
      from.on('close', () => sockets.delete(from) && to.destroy()).on('data', (data) => to.write(data));
      if (state === 'stalled') from.pause();
    }
  });
  await new Promise((done) => relay.listen(0, '127.0.0.1', done).unref());
  const enter = (next, step) => () => {
    state = next;
    sockets.forEach(step);
  };
  return {
    server: `https://127.0.0.1:${relay.address().port}`,
    /** The connections so far, and the bytes that the worker has sent. */
    traffic: () => ({ ...traffic }),
    cut: enter('cut', (socket) => socket.destroy()),
    /** From now on, whatever listens on this port of loopback answers in the worker's place. */
    divert(to) {
      port = to;
      sockets.forEach((socket) => socket.destroy());
    },
    /** Connections stay open and carry nothing. What was sent meanwhile arrives after `mend`. */
    stall: enter('stalled', (socket) => socket.pause()),
    mend: enter('open', (socket) => socket.resume()),
  };
}

/**
 * Makes the queue 'main' of `hub` dispatch to the workers of { name: [scenario, cpu quota] }, in that order. All have the quota `besides` too.
 * Each worker gains `cq`, `registration` (its MultiKueueCluster), `clusterName` and `link`.
 */
export async function federate(hub, workers, { cpu = 100, besides = {}, checks = [], ...spec } = {}) {
  for (const [name, [worker, quota]] of Object.entries(workers)) {
    const kubeconfig = kubeconfigOf(worker);
    worker.clusterName = hub.name(name);
    worker.cq = await worker.queue({ cpu: quota, ...besides }, { preemption: { withinClusterQueue: 'LowerPriority' } });
    worker.link = await relayTo(kubeconfig.clusters[0].cluster.server);
    kubeconfig.clusters[0].cluster.server = worker.link.server;
    const { clusterName } = worker;
    worker.registration = await hub.create(kubeconfigSecret(clusterName, kubeconfig), workerCluster(clusterName));
    await hub.reaches(worker.registration, 'Active');
  }
  await hub.create(
    kueue('MultiKueueConfig', hub.name('fleet'), { clusters: Object.keys(workers).map(hub.name) }),
    multiKueueCheck(hub.name('check'), hub.name('fleet')),
  );
  const admissionChecks = [hub.name('check'), ...checks].map((name) => ({ name }));
  return hub.queue({ cpu, ...besides }, { admissionChecksStrategy: { admissionChecks }, ...spec });
}

/** Changes the quota of the ClusterQueue that `t.queue({ cpu })` made. */
export function setCpuQuota(t, nominalQuota) {
  const flavors = [{ name: t.name('default'), resources: [{ name: 'cpu', nominalQuota }] }];
  const resourceGroups = [{ coveredResources: ['cpu'], flavors }];
  return t.patch(kueue('ClusterQueue', t.name('cq')), { spec: { resourceGroups } });
}

export const appears = (t, object, seconds?) =>
  eventually(
    async () => (await t.get(object)) ?? assert.fail(`there is no ${object.kind} ${object.metadata.name}`),
    seconds,
  );

/** Waits until the MultiKueue check of the object's Workload has the state, and returns the Workload. */
export const checkReaches = (t, object, state, message = /^/) =>
  eventually(async () => {
    const stored = await t.workloadOf(object);
    const check = stored.status?.admissionChecks?.find(({ name }) => name === t.name('check'));
    assert.equal(check?.state, state);
    assert.match(check.message, message);
    return stored;
  });

/** Waits until the hub has admitted the object's Workload to the worker, and returns the Workload. */
export const placedOn = (hub, object, worker, seconds = 30) =>
  eventually(async () => {
    const stored = await hub.workloadOf(object);
    assert.equal(stored.status?.clusterName, worker.clusterName);
    assert.ok(holds(stored, 'Admitted'), 'not admitted on the hub');
    return stored;
  }, seconds);
