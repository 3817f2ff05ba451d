// Who goes first within a ClusterQueue and within a cohort, and how much a cohort lends.
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { localQueue, range } from '../lib/objects.ts';
import {
  cpu,
  finish,
  holding,
  named,
  run,
  setQuota,
  statusBecomes,
  submitInOrder,
  takeTurns,
  tree,
  waits,
  work,
} from '../lib/scheduling.ts';

const test = suite();

test('waiting Workloads go by priority, then by age', async ({ t }) => {
  await tree(t, { queues: { a: { quota: 1 } } });
  await run(t, work('first', 'a', 1));
  await submitInOrder(
    t,
    work('below-zero', 'a', 1, { priority: -1 }),
    work('older', 'a', 1),
    work('newer', 'a', 1),
    work('urgent', 'a', 1, { priority: 9 }),
  );
  await takeTurns(t, 'first', 'urgent', 'older', 'newer', 'below-zero');
});

test('Workloads of one priority and one second go by UID', async ({ t }) => {
  await tree(t, { queues: { a: { quota: 1 } } });
  await run(t, work('first', 'a', 1));
  const twins = await Promise.all(range(4).map((i) => t.create(work(`twin-${i}`, 'a', 1))));
  const key = ({ metadata }) => metadata.creationTimestamp + metadata.uid;
  await takeTurns(t, 'first', ...twins.sort((x, y) => (key(x) < key(y) ? -1 : 1)).map((w) => w.metadata.name));
});

test('a StrictFIFO head blocks those behind it, until the queue turns BestEffortFIFO', async ({ t }) => {
  const { a } = await tree(t, { queues: { a: { quota: 3, queueingStrategy: 'StrictFIFO' } } });
  await run(t, work('first', 'a', 2));
  await submitInOrder(t, work('big', 'a', 2), work('small', 'a', 1));
  await holding(t, 'first');
  await t.patch(a, { spec: { queueingStrategy: 'BestEffortFIFO' } });
  await holding(t, 'first', 'small');
  await statusBecomes(t, a, { pendingWorkloads: 1, admittedWorkloads: 2 });
});

test('a Workload from an unselected namespace blocks nobody, and runs once its namespace is selected', async ({
  t,
}) => {
  const other = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: t.name('other') } };
  const inOther = (object) => ({ ...object, metadata: { ...object.metadata, namespace: t.name('other') } });
  await tree(t, {
    queues: { a: { quota: 2, queueingStrategy: 'StrictFIFO', namespaceSelector: { matchLabels: { team: 'a' } } } },
  });
  await t.patch({ ...other, metadata: { name: t.namespace } }, { metadata: { labels: { team: 'a' } } });
  await t.create(other, inOther(localQueue('a', t.name('a'))));
  const outsider = await waits(t, inOther(work('outsider', 'a', 1, { priority: 9 })), 'Misconfigured');
  await run(t, work('insider', 'a', 1));
  await t.patch(other, { metadata: { labels: { team: 'a' } } });
  await t.admitted(outsider);
});

test('deleting a LocalQueue takes its waiting Workloads out of the queue, and creating it puts them back', async ({
  t,
}) => {
  const { a } = await tree(t, { queues: { a: { quota: 1 } } });
  await run(t, work('first', 'a', 1));
  const second = await waits(t, work('second', 'a', 1), 'WaitingForQuota');
  await statusBecomes(t, a, { pendingWorkloads: 1 });
  await t.delete(localQueue('a'));
  await t.reaches(second, 'QuotaReserved', 'False', 'Misconfigured');
  await finish(t, 'first');
  await statusBecomes(t, a, { pendingWorkloads: 0, admittedWorkloads: 0 });
  await t.create(localQueue('a', t.name('a')));
  await holding(t, 'second');
});

test('a crowd that finds nobody to preempt does not starve a small Workload behind it', async ({ t }) => {
  const { a } = await tree(t, { queues: { a: { quota: 3, preemption: { withinClusterQueue: 'LowerPriority' } } } });
  await run(t, work('first', 'a', 2, { priority: 9 }));
  await t.create(...range(80).map((i) => work(`crowd-${i}`, 'a', 2, { priority: 5 })));
  for (const i of range(3)) await run(t, work(`small-${i}`, 'a', 1)).then(() => finish(t, `small-${i}`));
  await statusBecomes(t, a, { pendingWorkloads: 80, admittedWorkloads: 1 });
});

test('in a cohort the owner of the quota goes first, then borrowers by priority and age', async ({ t }) => {
  const borrower = { quota: 0, parent: 'all' };
  await tree(t, { queues: { owner: { quota: 1, parent: 'all' }, x: borrower, y: borrower, z: borrower } });
  await run(t, work('first', 'x', 1));
  await submitInOrder(
    t,
    work('older', 'z', 1),
    work('newer', 'x', 1),
    work('urgent', 'y', 1, { priority: 9 }),
    work('own', 'owner', 1, { priority: -1 }),
  );
  await takeTurns(t, 'first', 'own', 'urgent', 'older', 'newer');
});

test('a blocked StrictFIFO owner keeps its idle quota from borrowers, unless it can reclaim from anyone', async ({
  t,
}) => {
  const { owner } = await tree(t, {
    queues: { owner: { quota: 3, parent: 'all', queueingStrategy: 'StrictFIFO' }, b: { quota: 0, parent: 'all' } },
  });
  await run(t, work('own', 'owner', 2));
  await waits(t, work('blocked', 'owner', 2, { priority: 9 }), 'WaitingForQuota');
  await t.create(work('borrower', 'b', 1));
  await holding(t, 'own');
  await t.patch(owner, { spec: { preemption: { reclaimWithinCohort: 'Any' } } });
  await holding(t, 'own', 'borrower');
});

test('borrowingLimit caps a queue, and raising it admits what waits', async ({ t }) => {
  const { a } = await tree(t, {
    queues: { a: { quota: cpu(1, { borrowingLimit: 2 }), parent: 'all' }, idle: { quota: 9, parent: 'all' } },
  });
  await run(t, work('first', 'a', 3));
  await statusBecomes(t, a, {
    flavorsUsage: [{ name: t.name('default'), resources: [{ name: 'cpu', total: '3', borrowed: '2' }] }],
  });
  await waits(t, work('second', 'a', 1), 'WaitingForQuota');
  await waits(t, work('huge', 'a', 4), 'ExceedsMaxQuota');
  await setQuota(t, a, { borrowingLimit: 3 });
  await holding(t, 'first', 'second');
});

test('lendingLimit keeps the rest for the owner, whose own use comes out of that rest first', async ({ t }) => {
  await tree(t, {
    queues: { owner: { quota: cpu(5, { lendingLimit: 2 }), parent: 'all' }, b: { quota: 0, parent: 'all' } },
  });
  await waits(t, work('greedy', 'b', 3), 'ExceedsMaxQuota');
  await run(t, work('own', 'owner', 3), work('modest', 'b', 2));
  await waits(t, work('own-too', 'owner', 1), 'WaitingForQuota');
  await finish(t, 'modest');
  await holding(t, 'own', 'own-too');
});

test("a Cohort's quota reaches the queues below it, within each Cohort's limits", async ({ t }) => {
  const { root } = await tree(t, {
    cohorts: { root: { quota: 2 }, left: { quota: cpu(2, { borrowingLimit: 1, lendingLimit: 0 }), parent: 'root' } },
    queues: { a: { quota: 0, parent: 'left' }, b: { quota: 0, parent: 'root' } },
  });
  await run(t, work('a-1', 'a', 3));
  await waits(t, work('a-2', 'a', 1), 'WaitingForQuota');
  await waits(t, work('b-1', 'b', 3), 'ExceedsMaxQuota');
  await setQuota(t, root, { nominalQuota: 9 });
  await holding(t, 'a-1', 'b-1');
});

test('a cycle of Cohorts stops admission below it until it is broken', async ({ t }) => {
  const { up } = await tree(t, {
    cohorts: { up: {}, down: { parent: 'up' } },
    queues: { a: { quota: 2, parent: 'down' } },
  });
  await run(t, work('before', 'a', 1));
  await t.patch(up, { spec: { parentName: t.name('down') } });
  await holding(t, 'before');
  await t.create(work('during', 'a', 1));
  await holding(t, 'before');
  await t.patch(up, { spec: { parentName: null } });
  await holding(t, 'before', 'during');
});

test('lowering a quota evicts nobody, and admits nobody until usage is back under it', async ({ t }) => {
  const { a } = await tree(t, { queues: { a: { quota: 3 } } });
  await run(t, work('one', 'a', 1), work('two', 'a', 1), work('three', 'a', 1));
  await waits(t, work('four', 'a', 1));
  await setQuota(t, a, { nominalQuota: 2 });
  await holding(t, 'one', 'two', 'three');
  await finish(t, 'one');
  await holding(t, 'two', 'three');
  await finish(t, 'two');
  await holding(t, 'three', 'four');
  assert.equal((await t.get(named('three'))).status.schedulingStats, undefined);
});
