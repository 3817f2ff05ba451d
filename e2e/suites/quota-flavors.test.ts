// Which flavor each resource gets, and how many Pods.
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { clusterQueue, flavor, job, localQueue, podSet, workload } from '../lib/objects.ts';
import { finish, flavorOf, preempted, release, run, settles, tree, usageOf, waits, work } from '../lib/scheduling.ts';

const config = { resources: { quotaCheckStrategy: 'IgnoreUndeclared' } };

const GPU = 'example.com/gpu';
const preemption = { withinClusterQueue: 'LowerPriority' };

const test = suite({ config });

test('the resources of one group share the first flavor that fits them all', async ({ t }) => {
  await tree(t, {
    queues: {
      a: { quota: [{ lean: { cpu: 9, memory: '1Gi' }, fat: { cpu: 9, memory: '9Gi' } }, { card: { [GPU]: 1 } }] },
    },
  });
  const hungry = await run(t, work('hungry', 'a', { cpu: 1, memory: '2Gi', [GPU]: 1 }));
  assert.deepEqual(
    ['cpu', 'memory', GPU].map((r) => flavorOf(t, hungry, r)),
    ['fat', 'fat', 'card'],
  );
  assert.equal(flavorOf(t, await run(t, work('light', 'a', { cpu: 1, memory: '1Gi' }))), 'lean');
});

test('each pod set takes a flavor in turn, and sees what the earlier ones took', async ({ t }) => {
  await tree(t, { queues: { a: { quota: { x: { cpu: 3 }, y: { cpu: 3 } } } } });
  const sets = [podSet('driver', 1, { cpu: 2 }), podSet('workers', 2, { cpu: 1 }), podSet('logger', 1, { cpu: 1 })];
  const admitted = await run(t, workload('three', 'a', sets));
  assert.deepEqual(
    [0, 1, 2].map((i) => flavorOf(t, admitted, 'cpu', i)),
    ['x', 'y', 'x'],
  );
});

test('a pod set moves on to a later flavor when its first choice leaves none for the next pod set', async ({ t }) => {
  await tree(t, { flavors: { x: {}, y: {} }, queues: { a: { quota: { x: { cpu: 1 }, y: { cpu: 1 } } } } });
  const sets = [
    podSet('easy', 1, { cpu: 1 }),
    podSet('picky', 1, { cpu: 1 }, { template: { nodeSelector: { pool: 'x' } } }),
  ];
  const admitted = await run(t, workload('pair', 'a', sets));
  assert.deepEqual(
    [0, 1].map((i) => flavorOf(t, admitted, 'cpu', i)),
    ['y', 'x'],
  );
});

test('taints, node selectors and required affinity rule flavors out, for as long as they apply', async ({ t }) => {
  const nodeTaints = [{ key: 'spot', effect: 'NoSchedule' }];
  await tree(t, {
    flavors: { spot: { nodeTaints }, x: {}, y: {} },
    queues: { a: { quota: { spot: { cpu: 9 }, x: { cpu: 9 }, y: { cpu: 9 } } } },
  });
  const pick = async (name, template) => flavorOf(t, await run(t, work(name, 'a', 1, { template })));
  const nodeSelectorTerms = [{ matchExpressions: [{ key: 'pool', operator: 'NotIn', values: ['x'] }] }];
  assert.equal(await pick('plain'), 'x');
  assert.equal(await pick('tolerant', { tolerations: [{ key: 'spot', operator: 'Exists' }] }), 'spot');
  assert.equal(await pick('selective', { nodeSelector: { pool: 'y', unrelated: 'ignored' } }), 'y');
  assert.equal(
    await pick('averse', {
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
    }),
    'y',
  );
  const homeless = await waits(t, work('homeless', 'a', 1, { pool: 'spot' }), 'NoMatchingFlavor');
  await t.patch(flavor(t.name('spot')), { spec: { nodeTaints: null } });
  await t.admitted(homeless);
});

test('a queue borrows in its first flavor, unless whenCanBorrow says to try the next', async ({ t }) => {
  const quota = { x: { cpu: 0 }, y: { cpu: 1 } };
  await tree(t, {
    queues: {
      eager: { quota, parent: 'all' },
      frugal: { quota, parent: 'all', flavorFungibility: { whenCanBorrow: 'TryNextFlavor' } },
      lender: { quota: { x: { cpu: 9 } }, parent: 'all' },
    },
  });
  assert.equal(flavorOf(t, await run(t, work('eager', 'eager', 1))), 'x');
  assert.equal(flavorOf(t, await run(t, work('frugal-1', 'frugal', 1))), 'y');
  assert.equal(flavorOf(t, await run(t, work('frugal-2', 'frugal', 1))), 'x');
});

test('a queue tries the next flavor before it preempts, unless whenCanPreempt says to stop', async ({ t }) => {
  const quota = { x: { cpu: 1 }, y: { cpu: 1 } };
  await tree(t, {
    queues: {
      mild: { quota, preemption },
      harsh: { quota, preemption, flavorFungibility: { whenCanPreempt: 'MayStopSearch' } },
    },
  });
  await run(t, work('spared', 'mild', 1), work('victim', 'harsh', 1));
  assert.equal(flavorOf(t, await run(t, work('mild', 'mild', 1, { priority: 9 }))), 'y');
  const harsh = await t.create(work('harsh', 'harsh', 1, { priority: 9 }));
  await preempted(t, { victim: 'InClusterQueue' });
  await release(t, 'victim');
  assert.equal(flavorOf(t, await t.admitted(harsh)), 'x');
});

test('preference decides between borrowing in one flavor and preempting in another', async ({ t }) => {
  const queue = (preference) => ({
    quota: { x: { cpu: 0 }, y: { cpu: { nominalQuota: 1, borrowingLimit: 0 } } },
    parent: 'all',
    preemption,
    flavorFungibility: { whenCanBorrow: 'TryNextFlavor', whenCanPreempt: 'TryNextFlavor', preference },
  });
  await tree(t, {
    queues: {
      borrows: queue('BorrowingOverPreemption'),
      preempts: queue('PreemptionOverBorrowing'),
      lender: { quota: { x: { cpu: 9 } }, parent: 'all' },
    },
  });
  await run(t, work('spared', 'borrows', 1), work('victim', 'preempts', 1));
  assert.equal(flavorOf(t, await run(t, work('borrower', 'borrows', 1, { priority: 9 }))), 'x');
  await t.create(work('preemptor', 'preempts', 1, { priority: 9 }));
  await preempted(t, { victim: 'InClusterQueue' });
});

test('a Job with a minimum size starts with as many Pods as fit', { tags: ['simulated-nodes'] }, async ({ t }) => {
  await t.queue({ cpu: 7 });
  const annotations = { 'kueue.x-k8s.io/job-min-parallelism': '2' };
  const admitted = await run(t, job('shrunk', 'main', { cpu: 2 }, { pods: 10, annotations }));
  assert.deepEqual([admitted.status.admission.podSetAssignments[0].count, usageOf(admitted)], [3, { cpu: '6' }]);
  await t.running('job-name=shrunk', 3);
  await waits(t, work('too-few', 'main', 1, { pods: 5, minCount: 2 }));
});

test('with IgnoreUndeclared a resource that the queue does not cover is neither checked nor recorded', async ({
  t,
}) => {
  await t.queue({ cpu: 1 });
  assert.deepEqual(usageOf(await run(t, work('extra', 'main', { cpu: 1, memory: '1Ti' }))), { cpu: '1' });
  await waits(t, work('covered', 'main', { cpu: 1, memory: '1Ti' }), 'WaitingForQuota');
});

test("a flavor that is taken out of a queue shows in the queues' status until its Workload has gone", async ({ t }) => {
  const cq = await t.queue({ cpu: 4 });
  const running = await t.admitted(await t.create(work('running', 'main', { cpu: 3 })));
  await t.create(flavor(t.name('new')));
  await t.patch(cq, { spec: clusterQueue('', { [t.name('new')]: { cpu: 4 } }).spec });
  const usage = async (queue) =>
    (await t.get(queue)).status.flavorsUsage.map(({ name, resources }) => `${name} ${resources[0].total}`);
  const [offered, dropped] = [`${t.name('new')} 0`, `${t.name('default')} 3`];
  for (const queue of [cq, localQueue('main')]) await settles(t, () => usage(queue), [offered, dropped]);
  await finish(t, running.metadata.name);
  for (const queue of [cq, localQueue('main')]) await settles(t, () => usage(queue), [offered]);
});
