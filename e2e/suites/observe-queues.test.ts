// What operators see of the queues: metrics, the visibility API, events and kubectl's columns.
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import {
  call,
  listsPending,
  pendingInClusterQueue,
  pendingInLocalQueue,
  reports,
  rowOf,
  seriesOf,
  simpleWorkload,
  tokenOf,
} from '../lib/observing.ts';
import { Event, clusterQueue, cohort, flavor, job, localQueue, range } from '../lib/objects.ts';

const config = { metrics: { enableClusterQueueResources: true } };

const preempting = { preemption: { withinClusterQueue: 'LowerPriority' } };

/** Waits for an event of that type and reason on the object, and returns it. */
const eventOn = (t, { kind, metadata }, type, reason) =>
  t.eventually(async () => {
    const events = (await t.list(Event)).filter(
      (e) => e.involvedObject.kind === kind && e.involvedObject.name === metadata.name,
    );
    return (
      events.find((e) => e.type === type && e.reason === reason) ??
      assert.fail(`no ${reason} among ${events.map((e) => e.reason)}`)
    );
  });

/** A queue with no free quota, and four Workloads that wait in its two LocalQueues. */
async function fourWaiting(t) {
  await t.queue({ cpu: 0 });
  await t.create(localQueue('side', t.name('cq')));
  await t.create(
    simpleWorkload('c', 'main', 1, 20),
    simpleWorkload('a', 'main', 1, 40),
    simpleWorkload('d', 'side', 1, 10),
    simpleWorkload('b', 'side', 1, 30),
  );
}

const test = suite({ config });

test('gauges and counters follow Jobs from waiting through running to finished', async ({ t }) => {
  await t.queue({ cpu: 1 });
  const [cq, lq] = [
    { cluster_queue: t.name('cq'), replica_role: 'standalone' },
    { namespace: t.namespace, name: 'main' },
  ];
  const first = await t.create(job('first', 'main', { cpu: 1 }));
  await t.admitted(first);
  const second = await t.create(job('second', 'main', { cpu: 1 }));
  await reports(
    t,
    ['kueue_pending_workloads', { ...cq, status: 'inadmissible' }, 1],
    ['kueue_pending_workloads', { ...cq, status: 'active' }, 0],
    ['kueue_local_queue_pending_workloads', lq, 1],
    ['kueue_reserving_active_workloads', cq, 1],
    ['kueue_admitted_active_workloads', cq, 1],
    ['kueue_local_queue_admitted_active_workloads', lq, 1],
  );
  await t.complete(first);
  await t.complete(second);
  await reports(
    t,
    ['kueue_pending_workloads', cq, 0],
    ['kueue_admitted_active_workloads', cq, 0],
    ['kueue_quota_reserved_workloads_total', cq, 2],
    ['kueue_admitted_workloads_total', { ...cq, priority_class: '' }, 2],
    ['kueue_local_queue_admitted_workloads_total', lq, 2],
    ['kueue_finished_workloads_total', cq, 2],
    ['kueue_finished_workloads', cq, 2],
  );
});

test('resource gauges are in cores and bytes', async ({ t }) => {
  await t.queue({ cpu: '2500m', memory: '4Gi' });
  await t.create(job('runs', 'main', { cpu: '750m', memory: '1Gi' }, { pods: 2 }), job('waits', 'main', { cpu: 3 }));
  const of = (resource) => ({ cluster_queue: t.name('cq'), flavor: t.name('default'), resource });
  await reports(
    t,
    ['kueue_cluster_queue_nominal_quota', of('cpu'), 2.5],
    ['kueue_cluster_queue_resource_reservation', of('cpu'), 1.5],
    ['kueue_cluster_queue_resource_usage', of('memory'), 2 * 2 ** 30],
    ['kueue_local_queue_resource_usage', { namespace: t.namespace, name: 'main', resource: 'cpu' }, 1.5],
    ['kueue_cluster_queue_resource_pending', { cluster_queue: t.name('cq'), resource: 'cpu' }, 3],
  );
});

test('an unset borrowing or lending limit is reported as infinite, and a limit of zero as zero', async ({ t }) => {
  await t.queue(
    { cpu: { nominalQuota: 4, borrowingLimit: 0 }, memory: { nominalQuota: 8, lendingLimit: 2 } },
    { cohortName: t.name('all') },
  );
  const of = (resource) => ({ cluster_queue: t.name('cq'), cohort: t.name('all'), resource });
  await reports(
    t,
    ['kueue_cluster_queue_borrowing_limit', of('cpu'), 0],
    ['kueue_cluster_queue_lending_limit', of('cpu'), Infinity],
    ['kueue_cluster_queue_borrowing_limit', of('memory'), Infinity],
    ['kueue_cluster_queue_lending_limit', of('memory'), 2],
  );
});

test('the histogram of admission waits reaches past eleven hours', async ({ t }) => {
  await t.queue({ cpu: 1 });
  await t.create(job('train', 'main', { cpu: 1 }));
  const cq = { cluster_queue: t.name('cq') };
  await reports(
    t,
    ['kueue_admission_wait_time_seconds_count', cq, 1],
    ['kueue_quota_reserved_wait_time_seconds_count', cq, 1],
  );
  const metrics = await t.metrics();
  const bounds = (name) =>
    seriesOf(metrics, `${name}_bucket`, cq).map((m) => Number(m.labels.le.replace('Inf', 'Infinity')));
  const doubling = (count) => [1, ...range(count - 1).map((i) => 2.5 * 2 ** i), Infinity];
  assert.deepEqual(bounds('kueue_admission_wait_time_seconds'), doubling(16));
  assert.deepEqual(bounds('kueue_quota_reserved_wait_time_seconds'), doubling(14));
});

test('a preemption is counted for the preemptor and as an eviction, with events on Job and Workload', async ({ t }) => {
  await t.queue({ cpu: 1 }, preempting);
  const low = await t.create(job('low', 'main', { cpu: 1 }));
  const victim = await t.admitted(low);
  for (const reason of ['QuotaReserved', 'Admitted']) await eventOn(t, victim, 'Normal', reason);
  for (const reason of ['CreatedWorkload', 'Started']) await eventOn(t, low, 'Normal', reason);
  await t.admitted(await t.create(simpleWorkload('high', 'main', 1, 100)));
  await eventOn(t, victim, 'Normal', 'Preempted');
  await eventOn(t, low, 'Normal', 'Stopped');
  await reports(
    t,
    ['kueue_preempted_workloads_total', { preempting_cluster_queue: t.name('cq'), reason: 'InClusterQueue' }, 1],
    ['kueue_evicted_workloads_total', { cluster_queue: t.name('cq'), reason: 'Preempted' }, 1],
    ['kueue_local_queue_evicted_workloads_total', { namespace: t.namespace, reason: 'Preempted' }, 1],
  );
});

test("a ClusterQueue's status gauge has one 1, and its series go with the ClusterQueue", async ({ t }) => {
  const cq = await t.create(clusterQueue(t.name('cq'), { [t.name('late')]: { cpu: 1 } }));
  const status = (value, count) => [
    'kueue_cluster_queue_status',
    { cluster_queue: t.name('cq'), ...(value && { status: value }) },
    count,
  ];
  await reports(t, status('pending', 1), status('active', 0));
  await t.create(flavor(t.name('late')));
  await reports(t, status('pending', 0), status('active', 1), status('terminating', 0));
  await t.delete(cq);
  await reports(
    t,
    status(),
    ['kueue_cluster_queue_nominal_quota', { cluster_queue: t.name('cq') }],
    ['kueue_pending_workloads', { cluster_queue: t.name('cq') }],
  );
});

test('cohort gauges sum over the whole subtree', async ({ t }) => {
  await t.create(
    cohort(t.name('root'), { [t.name('default')]: { cpu: 10 } }),
    cohort(t.name('team'), undefined, { parentName: t.name('root') }),
  );
  await t.queue({ cpu: 2 }, { cohortName: t.name('team') });
  await t.admitted(await t.create(simpleWorkload('borrows', 'main', '3500m')));
  await reports(
    t,
    [
      'kueue_cluster_queue_info',
      { cluster_queue: t.name('cq'), parent_cohort: t.name('team'), root_cohort: t.name('root') },
      1,
    ],
    ['kueue_cohort_subtree_quota', { cohort: t.name('team'), resource: 'cpu' }, 2],
    ['kueue_cohort_subtree_quota', { cohort: t.name('root'), resource: 'cpu' }, 12],
    ['kueue_cohort_subtree_resource_reservations', { cohort: t.name('root'), resource: 'cpu' }, 3.5],
    ['kueue_cohort_subtree_admitted_active_workloads', { cohort: t.name('root') }, 1],
  );
});

test('metrics are served only to callers who may read them', async ({ t }) => {
  const origin = `https://${t.manager.config.metrics.bindAddress}`;
  const statusFor = async (token) => (await call(t, '/metrics', { origin, token, accept: 'text/plain' })).status;
  const [stranger, reader] = [
    await tokenOf(t, 'stranger'),
    await tokenOf(t, 'reader', 'kueue-metrics-reader', 'ClusterRoleBinding'),
  ];
  assert.deepEqual([await statusFor(null), await statusFor(stranger)], [401, 403]);
  await t.eventually(async () => assert.equal(await statusFor(reader), 200), 45);
});

test('the visibility API lists waiting Workloads in queue order, with both positions', async ({ t }) => {
  await fourWaiting(t);
  const [a] = await listsPending(t, pendingInClusterQueue(t.name('cq')), [
    ['a', 0, 0],
    ['b', 1, 0],
    ['c', 2, 1],
    ['d', 3, 1],
  ]);
  assert.deepEqual([a.metadata.namespace, a.localQueueName, a.priority], [t.namespace, 'main', 40]);
  await listsPending(t, pendingInLocalQueue(t.namespace, 'side'), [
    ['b', 1, 0],
    ['d', 3, 1],
  ]);
});

test('a page of waiting Workloads keeps the positions of the whole list', async ({ t }) => {
  await fourWaiting(t);
  await listsPending(t, `${pendingInClusterQueue(t.name('cq'))}?offset=1&limit=2`, [
    ['b', 1, 0],
    ['c', 2, 1],
  ]);
  await listsPending(t, `${pendingInLocalQueue(t.namespace, 'side')}?offset=1`, [['d', 3, 1]]);
  await listsPending(t, `${pendingInClusterQueue(t.name('cq'))}?offset=4`, []);
});

test('the visibility API names the owner, leaves out admitted Workloads, and knows no missing queue', async ({ t }) => {
  await t.queue({ cpu: 1 });
  await t.admitted(await t.create(job('runs', 'main', { cpu: 1 })));
  const waits = await t.create(job('waits', 'main', { cpu: 1 }));
  const { metadata } = await t.workloadReaches(waits, 'QuotaReserved', 'False');
  const [item] = await listsPending(t, pendingInClusterQueue(t.name('cq')), [[metadata.name, 0, 0]]);
  assert.deepEqual(item.metadata.ownerReferences, [
    { apiVersion: 'batch/v1', kind: 'Job', name: 'waits', uid: waits.metadata.uid },
  ]);
  for (const path of [pendingInClusterQueue(t.name('none')), pendingInLocalQueue(t.namespace, 'none')]) {
    await assert.rejects(t.api.request('GET', path), { status: 404 });
  }
});

test('a batch user sees the LocalQueues of their namespace and nothing more', async ({ t }) => {
  await t.queue({ cpu: 0 });
  const [user, stranger] = [await tokenOf(t, 'user', 'kueue-batch-user-role'), await tokenOf(t, 'stranger')];
  const statusOf = async (path, token, origin) => (await call(t, path, { token, origin })).status;
  const own = pendingInLocalQueue(t.namespace, 'main');
  await t.eventually(async () => assert.equal(await statusOf(own, user), 200), 45);
  assert.equal(await statusOf(pendingInClusterQueue(t.name('cq')), user), 403);
  assert.equal(await statusOf(pendingInLocalQueue('default', 'main'), user), 403);
  assert.equal(await statusOf(own, stranger), 403);

  const server = `https://127.0.0.1:${t.manager.config.visibilityServer.bindPort}`;
  const direct = [
    await statusOf(own, user, server),
    await statusOf(own, stranger, server),
    await statusOf(own, null, server),
  ];
  assert.deepEqual(direct, [200, 403, 403], 'the server checks for itself');
});

test('an explanation too long for an event is cut, and still recorded', async ({ t }) => {
  const names = range(12).map((i) => t.name(`${i}-${'long'.repeat(25)}`));
  await t.create(...names.map((name) => flavor(name)), localQueue('main', t.name('cq')));
  await t.reaches(
    await t.create(clusterQueue(t.name('cq'), Object.fromEntries(names.map((name) => [name, { cpu: 1 }])))),
    'Active',
  );
  const big = await t.create(simpleWorkload('big', 'main', 2));
  await t.eventually(async () => {
    const warning = (await t.list(Event)).find(
      (e) => e.involvedObject.uid === big.metadata.uid && e.type === 'Warning' && e.message.includes('longlong'),
    );
    assert.ok(warning?.message.length <= 1024, 'no warning names the flavors');
  });
});

test('kubectl get shows the cohort, the counts and where a Workload stands', async ({ t }) => {
  await t.queue({ cpu: 1 }, { cohortName: t.name('all') });
  await t.admitted(await t.create(simpleWorkload('runs', 'main', 1)));
  await t.create(simpleWorkload('waits', 'main', 1), simpleWorkload('waits-too', 'main', 1));
  const counts = { 'Pending Workloads': 2, 'Admitted Workloads': 1, Active: 'True', Reason: 'Ready' };
  const shows = (kind, cells) =>
    t.eventually(async () => {
      const row = await rowOf(t, kind, cells.Name);
      assert.deepEqual(Object.fromEntries(Object.keys(cells).map((column) => [column, row[column]])), cells);
    });
  await shows('ClusterQueue', { Name: t.name('cq'), Cohort: t.name('all'), Strategy: 'BestEffortFIFO', ...counts });
  await shows('LocalQueue', { Name: 'main', ClusterQueue: t.name('cq'), ...counts });
  const row = await rowOf(t, 'Workload', 'runs');
  assert.deepEqual([row.Queue, row['Reserved in'], row.Admitted, row.Finished], ['main', t.name('cq'), 'True', null]);
});
