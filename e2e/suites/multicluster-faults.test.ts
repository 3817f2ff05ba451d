// MultiKueue through outages, restarts and clashes.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';

import { key } from '../lib/jobs/builders.ts';
import { labelled, settles } from '../lib/jobs/steps.ts';
import {
  appears,
  checkReaches,
  federate,
  federatedSuite,
  kubeconfigOf,
  kubeconfigSecret,
  placedOn,
  setCpuQuota,
} from '../lib/multikueue.ts';
import { Job, Workload, holds, job, priorityClass, range } from '../lib/objects.ts';
import { sleep } from '../lib/waiting.ts';

const test = federatedSuite({ config: { multiKueue: { workerLostTimeout: '40s' } } }, [{}, {}]);

const cpu = { cpu: 1 };
const namesOn = async (worker, type) => (await worker.list(type)).map(({ metadata }) => metadata.name);
const evictionsOf = async (t, object) => (await t.workloadOf(object)).status.schedulingStats?.evictions;

test('a copy that vanished while its worker was out of reach is made again on reconnecting', async ({
  t,
  workers: [east],
}) => {
  await federate(t, { east: [east, 0] });
  const waiting = await t.workloadReaches(await t.create(job('train', 'main', { cpu: 1 })), 'QuotaReserved');
  await east.staysPending(waiting);
  east.link.cut();
  await t.reaches(east.registration, 'Active', 'False');
  await east.patch(waiting, { metadata: { finalizers: null } });
  await east.delete(waiting);
  await east.gone(waiting);
  east.link.mend();
  await t.eventually(() => t.reaches(east.registration, 'Active'), 45);
  await appears(east, waiting);
});

test('an outage shorter than workerLostTimeout evicts nothing, and what ended meanwhile is seen', async ({
  t,
  workers: [east],
}) => {
  await federate(t, { east: [east, 2] });
  const [long, short] = [await t.create(job('long', 'main', cpu)), await t.create(job('short', 'main', cpu))];
  for (const each of [long, short]) await placedOn(t, each, east);
  const [running] = await east.running('job-name=long', 1);
  east.link.cut();
  const { status } = await t.reaches(east.registration, 'Active', 'False', 'ClientConnectionFailed');
  assert.match(status.conditions[0].message, /failed attempts: \d, next at 20/);
  await east.complete(short);
  east.link.mend();
  await t.eventually(() => t.reaches(short, 'Complete'), 45);
  assert.equal(await evictionsOf(t, long), undefined);
  assert.equal((await east.running('job-name=long', 1))[0].metadata.uid, running.metadata.uid);
});

test('a Job moves off a worker whose gateway answers 200 with HTML', async ({
  t,
  workers: [east, west],
  onTestFinished,
}) => {
  await federate(t, { east: [east, 1], west: [west, 0] });
  const train = await t.create(job('train', 'main', cpu));
  await placedOn(t, train, east);
  await setCpuQuota(west, 1);
  const [cert, secret] = ['crt', 'key'].map((end) =>
    readFileSync(`${east.cluster.sandbox.directory}/apiserver.${end}`),
  );
  const gateway = createServer({ cert, key: secret }, (_, response) =>
    response.setHeader('content-type', 'text/html').end('<h1>Sign in</h1>\n'),
  );
  await once(gateway.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => gateway.close().closeAllConnections());
  east.link.divert(gateway.address().port);
  const { status } = await t.reaches(east.registration, 'Active', 'False', 'ClientConnectionFailed');
  assert.match(status.conditions[0].message, /\(200, text\/html\) is not from the Kubernetes API/);
  await placedOn(t, train, west, 70);
});

test('a Job moves off a lost worker, keeps its count of failures, and is removed there when it returns', async ({
  t,
  workers: [east, west],
}) => {
  await federate(t, { east: [east, 1], west: [west, 0] });
  const train = await t.create(job('train', 'main', cpu));
  await east.endPods(await east.running('job-name=train', 1), 'Failed');
  await settles(t, train, ({ status }) => status.failed, 1);
  await setCpuQuota(west, 1);
  east.link.cut();
  await placedOn(t, train, west, 70);
  await west.running('job-name=train', 1);
  await settles(t, train, ({ status }) => [status.active, status.failed], [1, 1]);
  east.link.mend();
  await east.gone(train, 120);
  await t.eventually(async () => assert.deepEqual(await east.list(Workload), []));
});

test('a stalled worker delays no other', async ({ t, workers: [east, west] }) => {
  await federate(t, { east: [east, 100], west: [west, 100] });
  east.link.stall();
  for (const i of range(20)) await t.create(job(`job-${i}`, 'main', cpu));
  await west.running('', 20);
  east.link.mend();
  await t.eventually(() => t.reaches(east.registration, 'Active'), 60);
  await t.eventually(async () => assert.deepEqual([await east.list(Job), await east.list(Workload)], [[], []]), 30);
});

test('a Job that removes itself on finishing runs once, and is complete on the hub', async ({ t, workers: [east] }) => {
  await federate(t, { east: [east, 1] });
  const brief = job('brief', 'main', cpu, { ttlSecondsAfterFinished: 0 });
  // The hub's own Job goes as soon as it is complete.
  await t.create({ ...brief, metadata: { ...brief.metadata, finalizers: ['example.com/witness'] } });
  const pods = await east.running('job-name=brief', 1);
  assert.equal((await east.get(brief)).spec.ttlSecondsAfterFinished, undefined);
  await east.endPods(pods);
  await t.reaches(brief, 'Complete');
  await east.gone(brief);
  await t.consistently(async () => assert.deepEqual(await east.list(Job), []));
});

test("a worker's own Job of the same name is reported on the hub, and never touched", async ({
  t,
  workers: [east],
}) => {
  await federate(t, { east: [east, 1] });
  const own = await east.create(job('train', undefined, cpu));
  const train = await t.create(job('train', 'main', cpu));
  const waiting = await checkReaches(t, train, 'Pending', /east refuses it: .*"train" already exists/);
  assert.equal((await t.get(train)).status.active, undefined);
  await t.delete(train);
  await east.gone(waiting);
  assert.equal((await east.get(own)).metadata.uid, own.metadata.uid);
});

test("a changed priority reaches the copy in place, and the worker's class of that name counts for nothing", async ({
  t,
  workers: [east],
}) => {
  await federate(t, { east: [east, 1] });
  await t.create(priorityClass(t.name('low'), 1), priorityClass(t.name('high'), 100));
  await east.create(priorityClass(t.name('low'), 2), priorityClass(t.name('high'), 3));
  const train = await t.create(job('train', 'main', cpu, { labels: { [key('priority-class')]: t.name('low') } }));
  const placed = await placedOn(t, train, east);
  const { uid } = (await east.get(placed)).metadata;
  await t.patch(train, labelled({ [key('priority-class')]: t.name('high') }));
  const pick = ({ metadata, spec }) => [metadata.uid, spec.priority];
  await settles(east, placed, pick, [uid, 100]);
  await east.patch(priorityClass(t.name('high')), { value: 4 });
  await t.consistently(async () => assert.deepEqual(pick(await east.get(placed)), [uid, 100]));
});

test('only one worker preempts for a Job', async ({ t, workers: [east, west] }) => {
  await federate(t, { east: [east, 1], west: [west, 1] });
  await t.create(priorityClass(t.name('high'), 100));
  const local = job('local', 'main', cpu);
  for (const worker of [east, west]) await worker.admitted(await worker.create(local));
  await t.admitted(await t.create(job('urgent', 'main', cpu, { labels: { [key('priority-class')]: t.name('high') } })));
  const evictions = await Promise.all([east, west].map((worker) => evictionsOf(worker, local)));
  assert.equal(evictions.filter(Boolean).length, 1);
});

test('a worker that cannot be watched is not active, and the documented rights are enough', async ({
  t,
  workers: [east],
}) => {
  await federate(t, { east: [east, 1] });
  const role = (verbs) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: t.name('hub') },
    rules: [
      { apiGroups: ['kueue.x-k8s.io', 'batch'], resources: ['workloads', 'jobs'], verbs },
      { apiGroups: ['kueue.x-k8s.io'], resources: ['workloads/status'], verbs: ['patch'] },
    ],
  });
  const { apiVersion, kind, metadata } = await east.create(role(['list']));
  await east.create(
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'hub' } },
    {
      apiVersion,
      kind: 'ClusterRoleBinding',
      metadata: { name: metadata.name },
      roleRef: { kind, name: metadata.name },
      subjects: [{ kind: 'ServiceAccount', name: 'hub', namespace: t.namespace }],
    },
  );
  const kubeconfig = kubeconfigOf(east);
  kubeconfig.users[0].user = {
    token: (await east.kubectl(['create', 'token', 'hub', `--namespace=${t.namespace}`])).trim(),
  };
  const secret = kubeconfigSecret(east.clusterName, kubeconfig);
  await t.patch(secret, { stringData: secret.stringData });
  const { status } = await t.reaches(east.registration, 'Active', 'False', 'ClientConnectionFailed');
  assert.match(status.conditions[0].message, /cannot watch/);

  await east.api.apply(role(['get', 'list', 'watch', 'create', 'patch', 'delete']));
  const train = await t.create(job('train', 'main', cpu));
  await placedOn(t, train, east, 60);
  // The worker's copy is removed as soon as it finishes, so only the hub's Workload is sure to show the end.
  await east.endPods(await east.running('job-name=train', 1));
  await t.workloadReaches(train, 'Finished');
  await east.gone(train);
});

test(
  'idle watches carry bookmarks, so that a proxy keeps them open',
  { concurrent: false },
  async ({ t, workers: [east] }) => {
    await federate(t, { east: [east, 1] });
    // The server sends one only once its history has moved on. The hub's watches do not select this Job.
    await east.admitted(await east.create(job('own', 'main', cpu)));
    const before = east.link.traffic();
    await t.eventually(() => assert.ok(east.link.traffic().bytes > before.bytes, 'the watches are silent'), 80);
    assert.equal(east.link.traffic().connections, before.connections);
  },
);

test('a changed kubeconfig reconnects without waiting out the backoff', async ({ t, workers: [east] }) => {
  await federate(t, { east: [east, 1] });
  east.link.cut();
  await t.reaches(east.registration, 'Active', 'False');
  const direct = kubeconfigSecret(east.clusterName, kubeconfigOf(east));
  await t.patch(direct, { stringData: direct.stringData });
  await t.reaches(east.registration, 'Active');
});

test(
  'through restarts and broken connections, each Job ends up on exactly one worker',
  { concurrent: false },
  async ({ t, workers }) => {
    const [east, west] = workers;
    await federate(t, { east: [east, 6], west: [west, 6] });
    const restart = async ({ manager }) => {
      await manager.stop('SIGKILL');
      await manager.start();
    };
    const faults = [
      () => east.link.stall(),
      () => restart(t),
      () => east.link.mend(),
      () => west.link.cut(),
      () => restart(east),
      () => restart(t),
      () => west.link.mend(),
      () => west.cluster.sandbox.restart('kube-apiserver'),
      () => restart(t),
      () => east.link.cut(),
      () => east.link.mend(),
    ];
    for (const [i, fault] of faults.entries()) {
      await t.eventually(() => t.create(job(`job-${i}`, 'main', cpu)));
      // Each fault falls at another point of a dispatch.
      await sleep(i * 40);
      await fault();
    }
    await t.eventually(async () => {
      const all = await t.list(Workload);
      assert.equal(all.filter((w) => holds(w, 'Admitted')).length, faults.length);
      for (const worker of workers) {
        const own = all.filter(({ status }) => status.clusterName === worker.clusterName);
        assert.deepEqual(
          await namesOn(worker, Workload),
          own.map(({ metadata }) => metadata.name),
        );
        assert.deepEqual(
          new Set(await namesOn(worker, Job)),
          new Set(own.map(({ metadata }) => metadata.ownerReferences[0].name)),
        );
        await worker.running('', own.length);
      }
    }, 120);
  },
);
