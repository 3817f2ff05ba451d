// MultiKueue: a hub holds the queue, and the job runs on the first worker cluster that admits it.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { leaderWorkerSet } from '../lib/jobs/builders.ts';
import {
  MULTIKUEUE,
  ORIGIN,
  appears,
  checkReaches,
  federate,
  federatedSuite,
  kubeconfigOf,
  kubeconfigSecret,
  multiKueueCheck,
  placedOn,
  setCpuQuota,
  workerCluster,
} from '../lib/multikueue.ts';
import {
  Pod,
  QUEUE,
  Workload,
  holds,
  job,
  kueue,
  pod,
  podSet,
  podTemplate,
  priorityClass,
  workload,
} from '../lib/objects.ts';

const integrations = {
  frameworks: ['batch/job', 'pod', 'jobset.x-k8s.io/jobset', 'leaderworkerset.x-k8s.io/leaderworkerset'],
};
const config = { integrations, multiKueue: { gcInterval: '2s', workerLostTimeout: '5s' } };

// The two workers double as hubs for the scenarios on the other dispatchers.
const incremental = {
  origin: 'east',
  dispatcherName: `${MULTIKUEUE}-dispatcher-incremental`,
  incrementalDispatcherConfig: { stepSize: 1 },
};
const external = { origin: 'west', dispatcherName: 'example.com/dispatcher' };
const test = federatedSuite({ config, crds: ['jobsets', 'leaderworkersets'] }, [
  { integrations, multiKueue: incremental },
  { integrations, multiKueue: external },
]);

test('a Job runs on the worker with free quota, and its status and its end come back to the hub', async ({
  t,
  workers: [east, west],
}) => {
  await federate(t, { east: [east, 1], west: [west, 4] });
  const train = await t.create(job('train', 'main', { cpu: 1 }, { pods: 2 }));
  assert.equal(train.spec.managedBy, MULTIKUEUE);
  const placed = await placedOn(t, train, west);
  assert.equal(placed.status.nominatedClusterNames, undefined);

  const pods = await west.running('job-name=train', 2);
  const copy = await west.get(train);
  assert.equal(copy.spec.managedBy, undefined);
  assert.equal(copy.metadata.labels[ORIGIN], 'multikueue');
  assert.match(copy.metadata.annotations['sluice.dev/hub'], /^[\da-f-]{36}$/);
  assert.equal(copy.metadata.annotations['kueue.x-k8s.io/prebuilt-workload-name'], placed.metadata.name);
  assert.equal((await west.get(placed)).metadata.labels[ORIGIN], 'multikueue');
  await t.eventually(async () => assert.equal((await t.get(train)).status.active, 2));
  assert.deepEqual([await t.list(Pod), await east.get(train)], [[], undefined]);
  const series = (await t.metrics()).filter(({ labels, value }) => labels.cluster === west.clusterName && value > 0);
  assert.deepEqual(
    new Map(series.map(({ name, labels, value }) => [name, [labels.active, value]])),
    new Map([
      ['multikueue_cluster_status', ['True', 1]],
      ['multikueue_workloads_dispatched_total', [undefined, 1]],
      ['multikueue_workloads_admitted_total', [undefined, 1]],
    ]),
  );

  await west.endPods(pods);
  await t.workloadReaches(train, 'Finished', 'True', 'Succeeded');
  await t.reaches(train, 'Complete');
  await west.gone(train);
  await west.gone(placed);
});

test('a copy of the Workload waits on every worker, and the first admission removes the others', async ({
  t,
  workers: [east, west],
}) => {
  await federate(t, { west: [west, 0], east: [east, 0] });
  const train = await t.create(job('train', 'main', { cpu: 1 }));
  const waiting = await t.workloadReaches(train, 'QuotaReserved');
  for (const worker of [east, west]) await appears(worker, waiting);
  const stored = await checkReaches(t, train, 'Pending');
  assert.deepEqual(stored.status.nominatedClusterNames, [east.clusterName, west.clusterName]);
  assert.deepEqual(
    [holds(stored, 'Admitted'), await east.get(train), await west.get(train)],
    [false, undefined, undefined],
  );

  await setCpuQuota(east, 1);
  await placedOn(t, train, east);
  await west.gone(waiting);
});

test('a Job that names another controller in managedBy is rejected, and reaches no worker', async ({
  t,
  workers: [east],
}) => {
  await federate(t, { east: [east, 4] });
  const local = await t.create(job('local', 'main', { cpu: 1 }, { managedBy: 'example.com/other' }));
  await t.eventually(async () => assert.equal((await t.workloadOf(local)).spec.active, false));
  assert.deepEqual(await east.list(Workload), []);
});

test('deleting the Job on the hub removes it from the worker', async ({ t, workers: [east] }) => {
  await federate(t, { east: [east, 4] });
  const train = await t.create(job('train', 'main', { cpu: 1 }));
  const placed = await placedOn(t, train, east);
  await east.running('job-name=train', 1);
  await t.delete(train);
  await east.gone(train);
  await east.gone(placed);
});

test('a Job that its worker evicts moves to another worker', async ({ t, workers: [east, west] }) => {
  await federate(t, { east: [east, 1], west: [west, 0] });
  const train = await t.create(job('train', 'main', { cpu: 1 }));
  await placedOn(t, train, east);
  await east.running('job-name=train', 1);
  await setCpuQuota(west, 1);
  await east.patch(east.cq, { spec: { stopPolicy: 'HoldAndDrain' } });
  await placedOn(t, train, west, 45);
  await west.running('job-name=train', 1);
  await east.gone(train);
  const evictions = (await t.metrics()).filter(
    ({ name, labels }) => name === 'multikueue_workloads_evicted_total' && labels.cluster === east.clusterName,
  );
  assert.deepEqual(
    evictions.map(({ labels, value }) => [labels.reason, value]),
    [['ClusterQueueStopped', 1]],
  );
});

test('preemption on the hub stops the Job on its worker', async ({ t, workers: [east] }) => {
  await federate(t, { east: [east, 4] }, { cpu: 1, preemption: { withinClusterQueue: 'LowerPriority' } });
  for (const cluster of [t, east]) await cluster.create(priorityClass(t.name('high'), 100));
  const low = await t.create(job('low', 'main', { cpu: 1 }));
  await east.running('job-name=low', 1);
  const high = await t.create(
    job('high', 'main', { cpu: 1 }, { labels: { 'kueue.x-k8s.io/priority-class': t.name('high') } }),
  );
  await placedOn(t, high, east, 45);
  await east.gone(low);
  const requeued = await t.workloadReaches(low, 'QuotaReserved', 'False');
  assert.deepEqual([requeued.spec.active, requeued.status.clusterName], [true, undefined]);
});

test('a Workload whose worker stays out of reach is evicted after workerLostTimeout', async ({
  t,
  workers: [east, west],
}) => {
  await federate(t, { east: [east, 1], west: [west, 0] });
  const train = await t.create(job('train', 'main', { cpu: 1 }));
  await placedOn(t, train, east);
  await east.running('job-name=train', 1);
  east.link.cut();
  await t.reaches(east.registration, 'Active', 'False', 'ClientConnectionFailed');
  await t.reaches(kueue('AdmissionCheck', t.name('check')), 'Active', 'True', 'SomeActiveClusters');
  await t.eventually(async () => {
    const { status } = await t.workloadOf(train);
    assert.deepEqual(
      status.schedulingStats?.evictions.map((e) => e.reason),
      ['AdmissionCheck'],
    );
  }, 30);
});

test('a plain Pod stays gated on the hub and mirrors the Pod on the worker', async ({ t, workers: [east] }) => {
  await federate(t, { east: [east, 4] });
  const solo = await t.create(pod('solo', 'main', { cpu: 1 }, { labels: { app: 'solo' } }));
  const remote = await east.running('app=solo', 1);
  assert.equal(remote[0].metadata.labels['kueue.x-k8s.io/multikueue-worker-workload-pod'], 'true');
  const [mirror] = await t.running('app=solo', 1);
  assert.ok(mirror.spec.schedulingGates.some((gate) => gate.name === 'kueue.x-k8s.io/admission'));
  await east.endPods(remote);
  await t.eventually(async () => assert.equal((await t.get(solo)).status.phase, 'Succeeded'));
});

test("a JobSet takes its status from the worker's copy", async ({ t, workers: [east] }) => {
  await federate(t, { east: [east, 4] });
  const set = await t.create({
    apiVersion: 'jobset.x-k8s.io/v1alpha2',
    kind: 'JobSet',
    metadata: { name: 'set', labels: { [QUEUE]: 'main' } },
    spec: {
      replicatedJobs: [{ name: 'workers', replicas: 2, template: { spec: { template: podTemplate({ cpu: 1 }) } } }],
    },
  });
  assert.equal(set.spec.managedBy, MULTIKUEUE);
  await placedOn(t, set, east);
  assert.equal((await appears(east, set)).spec.managedBy, undefined);
  await east.patchStatus(set, { restarts: 3 });
  await t.eventually(async () => assert.equal((await t.get(set)).status?.restarts, 3));
});

test('every group of a LeaderWorkerSet follows the first group to its worker, and leaves it with the set', async ({
  t,
  workers: [east, west],
}) => {
  await federate(t, { east: [east, 1], west: [west, 0] });
  const serve = await t.create(leaderWorkerSet('serve', 'main', { replicas: 2, size: 1, worker: { cpu: 1 } }));
  const copy = await appears(east, serve, 30);
  assert.equal(copy.metadata.annotations['kueue.x-k8s.io/multikueue-origin-uid'], serve.metadata.uid);
  await setCpuQuota(west, 4);
  const places = async () => (await t.workloadsOf(serve)).map((w) => w.status?.clusterName).sort();
  await t.eventually(async () => assert.equal((await east.list(Workload)).length, 2));
  await t.consistently(async () => assert.deepEqual(await places(), [east.clusterName, undefined]));
  await setCpuQuota(east, 2);
  await t.eventually(async () => assert.deepEqual(await places(), [east.clusterName, east.clusterName]));
  await t.delete(serve);
  await east.gone(serve, 30);
});

test("garbage collection removes this hub's orphans from a worker, and no other hub's", async ({
  t,
  workers: [east],
}) => {
  await federate(t, { east: [east, 0] });
  const from = (origin) => ({
    ...workload(origin, 'main', [podSet('main', 1, { cpu: 1 })]),
    metadata: { name: origin, labels: { [ORIGIN]: origin } },
  });
  const foreign = await east.create(from('elsewhere'));
  const metadata = { name: 'marked', labels: { [ORIGIN]: 'multikueue' }, annotations: { 'sluice.dev/hub': 'another' } };
  const underDefault = await east.create({ ...from('multikueue'), metadata });
  await east.gone(await east.create(from('multikueue')));
  await t.consistently(async () => assert.ok((await east.get(foreign)) && (await east.get(underDefault))));
});

test('the incremental dispatcher starts with the first clusters of the configured order', async ({
  t,
  workers: [hub, west],
}) => {
  await federate(hub, { z: [west, 0], a: [t, 4] });
  const train = await hub.create(job('train', 'main', { cpu: 1 }));
  const waiting = await hub.workloadReaches(train, 'QuotaReserved');
  assert.equal((await appears(west, waiting)).metadata.labels[ORIGIN], 'east');
  await t.consistently(async () => {
    assert.deepEqual((await hub.get(waiting)).status.nominatedClusterNames, [west.clusterName]);
    assert.deepEqual(await t.list(Workload), []);
  });
});

test('under an external dispatcher a Workload goes only where it is nominated', async ({ t, workers: [east, hub] }) => {
  await federate(hub, { a: [east, 0], b: [t, 0] });
  const train = await hub.create(job('train', 'main', { cpu: 1 }));
  const waiting = await hub.workloadReaches(train, 'QuotaReserved');
  await t.consistently(async () => assert.deepEqual([await east.list(Workload), await t.list(Workload)], [[], []]));
  await hub.patchStatus(waiting, { nominatedClusterNames: [east.clusterName] });
  await appears(east, waiting);
  await hub.patchStatus(waiting, { nominatedClusterNames: [t.clusterName] });
  await appears(t, waiting);
  await east.gone(waiting);
});

test('a check becomes active as its configuration, its cluster and the Secret arrive', async ({
  t,
  workers: [east],
}) => {
  const check = await t.create(multiKueueCheck(t.name('check'), t.name('fleet')));
  await t.reaches(check, 'Active', 'False', 'BadConfig');
  const cluster = await t.create(
    kueue('MultiKueueConfig', t.name('fleet'), { clusters: [t.name('east')] }),
    workerCluster(t.name('east')),
  );
  await t.reaches(cluster, 'Active', 'False', 'BadKubeConfig');
  await t.reaches(check, 'Active', 'False', 'NoUsableClusters');
  await t.create(kubeconfigSecret(t.name('east'), kubeconfigOf(east)));
  await t.reaches(cluster, 'Active', 'True', 'Active');
  await t.reaches(check, 'Active', 'True', 'Active');
});

test('a kubeconfig that runs a program, reads a file or skips TLS checks is not used', async ({
  t,
  workers: [east],
}) => {
  const {
    clusters: [{ cluster: safe }],
    users: [
      {
        user: { token },
      },
    ],
  } = kubeconfigOf(east);
  const tokenFile = join(east.cluster.sandbox.directory, 'token');
  writeFileSync(tokenFile, token);
  const unsafe = {
    exec: [
      safe,
      { token, exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'true', interactiveMode: 'Never' } },
    ],
    'token-file': [safe, { tokenFile }],
    basic: [safe, { username: 'lab', password: 'lab' }],
    'no-verify': [{ server: safe.server, 'insecure-skip-tls-verify': true }, { token }],
    'ca-file': [
      { server: safe.server, 'certificate-authority': join(east.cluster.sandbox.directory, 'apiserver.crt') },
      { token },
    ],
  };
  for (const [name, [cluster, user]] of Object.entries(unsafe)) {
    const kubeconfig = { ...kubeconfigOf(east), clusters: [{ name: 'lab', cluster }], users: [{ name: 'lab', user }] };
    const registration = await t.create(kubeconfigSecret(t.name(name), kubeconfig), workerCluster(t.name(name)));
    await t.reaches(registration, 'Active', 'False', 'InsecureKubeConfig');
  }
  const outsideItsFolder = await t.create(workerCluster(t.name('path'), 'Path', east.cluster.kubeconfig));
  await t.reaches(outsideItsFolder, 'Active', 'False', 'BadKubeConfig');
});
