// A Workload's conditions from queueing to the end, and what its queues report about it.
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { clusterQueue, condition, flavor, job, localQueue, priorityClass, range } from '../lib/objects.ts';
import {
  PRIORITY_CLASS,
  activate,
  admissionCheck,
  classedJob,
  eventOn,
  finish,
  holding,
  named,
  preempted,
  run,
  statusBecomes,
  tree,
  waits,
  work,
} from '../lib/scheduling.ts';

const preemption = { withinClusterQueue: 'LowerPriority' };
const GATES = 'kueue.x-k8s.io/admission-gated-by';
const classes = (t, values) =>
  t.create(...Object.entries(values).map(([name, value]) => priorityClass(t.name(name), value)));

const test = suite();

test('a Workload and its queues each say what is missing, until nothing is', async ({ t }) => {
  const [local, check] = [localQueue('main', t.name('cq')), admissionCheck(t.name('check'))];
  const cq = clusterQueue(
    t.name('cq'),
    { [t.name('x')]: { cpu: 1 } },
    { admissionChecksStrategy: { admissionChecks: [{ name: t.name('check') }] } },
  );
  const early = await waits(t, work('early', 'main', 1), 'Misconfigured');
  await t.reaches(early, 'Admitted', 'False', 'NoReservation');
  await t.reaches(await t.create(local), 'Active', 'False', 'ClusterQueueDoesNotExist');
  await t.reaches(await t.create(cq), 'Active', 'False', 'FlavorNotFound');
  await t.reaches(local, 'Active', 'False', 'ClusterQueueIsInactive');
  await waits(t, work('later', 'main', 2), 'Suspended');
  await t.create(flavor(t.name('x')));
  await t.reaches(cq, 'Active', 'False', 'AdmissionCheckNotFound');
  await t.create(check);
  await t.reaches(cq, 'Active', 'False', 'AdmissionCheckInactive');
  await activate(t, check);
  await t.reaches(cq, 'Active', 'True', 'Ready');
  await t.reaches(local, 'Active', 'True', 'Ready');
  await t.reaches(early, 'QuotaReserved', 'True', 'QuotaReserved');
});

test('a preempted Job stops, is requeued and runs again', { tags: ['simulated-nodes'] }, async ({ t }) => {
  await t.queue({ cpu: 1 }, { preemption });
  await classes(t, { high: 9 });
  const [low, high] = [job('low', 'main', { cpu: 1 }), classedJob(t, 'high', 'main', 'high')];
  const victim = await run(t, low);
  await t.running('job-name=low', 1);
  await eventOn(t, await run(t, high), 'PreemptedWorkload');
  const { status } = await t.reaches(victim, 'Requeued', 'True', 'Preempted');
  await t.reaches(victim, 'Evicted', 'True', 'Preempted');
  assert.equal(status.admission, undefined);
  assert.deepEqual(
    status.schedulingStats.evictions.map((e) => [e.reason, e.count]),
    [['Preempted', 1]],
  );
  for (const reason of ['QuotaReserved', 'Admitted', 'Preempted', 'EvictedDueToPreempted'])
    await eventOn(t, victim, reason);
  await t.running('job-name=low', 0);
  await t.complete(high);
  await t.running('job-name=low', 1);
  for (const type of ['Evicted', 'Preempted']) await t.reaches(victim, type, 'False', 'QuotaReserved');
});

test(
  'deactivating a Workload stops its Job and frees its quota; reactivating requeues it',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    const cq = await t.queue({ cpu: 1 });
    const paused = await run(t, job('paused', 'main', { cpu: 1 }));
    await t.running('job-name=paused', 1);
    await waits(t, work('next', 'main', 1));
    await t.patch(paused, { spec: { active: false } });
    await t.reaches(paused, 'Evicted', 'True', 'Deactivated');
    await t.reaches(paused, 'QuotaReserved', 'False', 'Deactivated');
    await t.running('job-name=paused', 0);
    await holding(t, 'next');
    await finish(t, 'next');
    await statusBecomes(t, cq, { pendingWorkloads: 0, reservingWorkloads: 0 });
    await t.patch(paused, { spec: { active: true } });
    await t.reaches(paused, 'Requeued', 'True', 'Reactivated');
    await t.running('job-name=paused', 1);
  },
);

test("priority comes from the WorkloadPriorityClass, else the Pods' PriorityClass, else it is zero", async ({ t }) => {
  await t.create({
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
    metadata: { name: t.name('pod') },
    value: 70,
  });
  await classes(t, { batch: 5 });
  await t.queue({ cpu: 9 });
  const template = { priorityClassName: t.name('pod') };
  const priorityOf = async (object) => run(t, object).then(({ spec }) => [spec.priority, spec.priorityClassRef]);
  assert.deepEqual(await priorityOf(classedJob(t, 'both', 'main', 'batch', { template })), [
    5,
    { group: 'kueue.x-k8s.io', kind: 'WorkloadPriorityClass', name: t.name('batch') },
  ]);
  assert.deepEqual(await priorityOf(job('pod', 'main', { cpu: 1 }, { template })), [
    70,
    { group: 'scheduling.k8s.io', kind: 'PriorityClass', name: t.name('pod') },
  ]);
  assert.deepEqual(await priorityOf(job('none', 'main', { cpu: 1 })), [0, undefined]);
});

test("raising a class's value lets its waiting Workloads preempt", async ({ t }) => {
  await t.queue({ cpu: 1 }, { preemption });
  await classes(t, { rising: 1 });
  await run(t, work('incumbent', 'main', 1, { priority: 5 }));
  const rising = await waits(t, classedJob(t, 'rising', 'main', 'rising'), 'WaitingForQuota');
  await t.patch(priorityClass(t.name('rising')), { value: 9 });
  await preempted(t, { incumbent: 'InClusterQueue' });
  assert.equal((await t.get(rising)).spec.priority, 9);
});

test('moving a running Job to a lower class exposes it to what already waits', async ({ t }) => {
  await t.queue({ cpu: 1 }, { preemption });
  await classes(t, { high: 9, low: 1 });
  const falling = classedJob(t, 'falling', 'main', 'high');
  await run(t, falling);
  const middle = await waits(t, work('middle', 'main', 1, { priority: 5 }), 'WaitingForQuota');
  await t.patch(falling, { metadata: { labels: { [PRIORITY_CLASS]: t.name('low') } } });
  await t.admitted(middle);
  assert.equal((await t.workloadReaches(falling, 'Preempted')).spec.priority, 1);
});

test('a Job that outruns its maximum execution time is deactivated', async ({ t }) => {
  await t.queue({ cpu: 1 });
  const slow = await run(
    t,
    job('slow', 'main', { cpu: 1 }, { labels: { 'kueue.x-k8s.io/max-exec-time-seconds': '3' } }),
  );
  const stopped = await t.reaches(slow, 'Evicted', 'True', 'DeactivatedDueToMaximumExecutionTimeExceeded');
  assert.equal(stopped.spec.active, false);
  const since = (object, type) => Date.parse(condition(object, type).lastTransitionTime);
  assert.ok(since(stopped, 'Evicted') - since(slow, 'Admitted') >= 3000);
  await run(t, work('next', 'main', 1));
});

test('Pods that a Job no longer needs give their quota back early', { tags: ['simulated-nodes'] }, async ({ t }) => {
  const cq = await t.queue({ cpu: 3 });
  const wide = await run(t, job('wide', 'main', { cpu: 1 }, { pods: 3 }));
  const next = await waits(t, work('next', 'main', 2));
  await t.endPods((await t.running('job-name=wide', 3)).slice(0, 2));
  await t.admitted(next);
  const { status } = await t.get(wide);
  assert.deepEqual(
    [status.reclaimablePods, status.admission.podSetAssignments[0].count],
    [[{ name: 'main', count: 2 }], 3],
  );
  await statusBecomes(t, cq, {
    admittedWorkloads: 2,
    flavorsUsage: [{ name: t.name('default'), resources: [{ name: 'cpu', total: '3', borrowed: '0' }] }],
  });
});

test(
  'a ClusterQueue on Hold admits nobody, on HoldAndDrain also evicts, and takes all back when restarted',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    const cq = await t.queue({ cpu: 9 });
    const first = await run(t, job('first', 'main', { cpu: 1 }));
    await t.patch(cq, { spec: { stopPolicy: 'Hold' } });
    await t.reaches(cq, 'Active', 'False', 'Stopped');
    const second = await waits(t, work('second', 'main', 1), 'Suspended');
    await holding(t, first.metadata.name);
    await t.patch(cq, { spec: { stopPolicy: 'HoldAndDrain' } });
    await t.reaches(first, 'Requeued', 'False', 'ClusterQueueStopped');
    await t.running('job-name=first', 0);
    await t.patch(cq, { spec: { stopPolicy: 'None' } });
    await t.reaches(first, 'Requeued', 'True', 'ClusterQueueRestarted');
    await t.running('job-name=first', 1);
    await t.admitted(second);
  },
);

test('draining a LocalQueue touches only its own Workloads', async ({ t }) => {
  await t.queue({ cpu: 9 });
  const side = await t.create(localQueue('side', t.name('cq')));
  await run(t, work('bystander', 'main', 1));
  const drained = await run(t, job('drained', 'side', { cpu: 1 }));
  await t.patch(side, { spec: { stopPolicy: 'HoldAndDrain' } });
  await t.reaches(side, 'Active', 'False', 'Stopped');
  await t.reaches(drained, 'Evicted', 'True', 'LocalQueueStopped');
  await holding(t, 'bystander');
  await t.patch(side, { spec: { stopPolicy: 'None' } });
  await t.reaches(drained, 'Requeued', 'True', 'LocalQueueRestarted');
  await t.admitted(drained);
});

test('a gated Workload waits until its last gate is removed, and no gate can be added', async ({ t }) => {
  await t.queue({ cpu: 9 });
  const gates = (value) => ({ metadata: { name: 'gated', annotations: { [GATES]: value } } });
  const gated = await waits(
    t,
    { ...work('gated', 'main', 1), ...gates('example.com/a,example.com/b') },
    'AdmissionGated',
  );
  await t.refused(t.patch(gated, gates('example.com/a,example.com/c')), /admission-gated-by/);
  await t.patch(gated, gates('example.com/b'));
  await holding(t);
  await t.patch(gated, gates(null));
  await t.admitted(gated);
});

test('a waiting Workload can move to another queue, and the counts follow it', async ({ t }) => {
  const { full, roomy } = await tree(t, { queues: { full: { quota: 0 }, roomy: { quota: 1 } } });
  await waits(t, work('mover', 'full', 1));
  await statusBecomes(t, localQueue('full'), { pendingWorkloads: 1 });
  await t.patch(named('mover'), { spec: { queueName: 'roomy' } });
  for (const queue of [full, localQueue('full')])
    await statusBecomes(t, queue, { pendingWorkloads: 0, admittedWorkloads: 0 });
  for (const queue of [roomy, localQueue('roomy')])
    await statusBecomes(t, queue, { pendingWorkloads: 0, admittedWorkloads: 1 });
});

test('a LocalQueue reports all of 40 flavors, and an overlong refusal still becomes an event', async ({ t }) => {
  await tree(t, {
    queues: { a: { quota: Object.fromEntries(range(40).map((i) => [`flavor-${i}`, { cpu: i === 39 ? 1 : 0 }])) } },
  });
  await run(t, work('fits', 'a', 1));
  const usage = range(40).map((i) => ({
    name: t.name(`flavor-${i}`),
    resources: [{ name: 'cpu', total: i === 39 ? '1' : '0' }],
  }));
  await statusBecomes(t, localQueue('a'), { flavorsReservation: usage, flavorsUsage: usage });
  const event = await eventOn(t, await waits(t, work('huge', 'a', 2), 'ExceedsMaxQuota'), 'ExceedsMaxQuota');
  assert.equal(event.type, 'Warning');
});
