// Fair sharing between the queues of a cohort, and admission fair sharing between the LocalQueues of one ClusterQueue.
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { localQueue } from '../lib/objects.ts';
import {
  finish,
  holding,
  preempted,
  release,
  run,
  statusBecomes,
  submitInOrder,
  takeTurns,
  tree,
  waits,
  work,
} from '../lib/scheduling.ts';

const config = {
  fairSharing: { preemptionStrategies: ['LessThanOrEqualToFinalShare', 'LessThanInitialShare'] },
  admissionFairSharing: { usageHalfLifeTime: '10s', usageSamplingInterval: '1s' },
};

const preemption = { reclaimWithinCohort: 'Any' };
const byUsage = { admissionScope: { admissionMode: 'UsageBasedAdmissionFairSharing' } };
const share = (t, object, weightedShare) => statusBecomes(t, object, { fairSharing: { weightedShare } });

const test = suite({ config });

test('a share is the most borrowed resource, in thousandths of what the parent can lend, over the weight', async ({
  t,
}) => {
  const { a, org } = await tree(t, {
    cohorts: { root: { quota: { default: { cpu: 8, memory: '9Gi' } } }, org: { parent: 'root' } },
    queues: { a: { quota: { default: { cpu: 2, memory: 0 } }, parent: 'org', fairSharing: { weight: 2 } } },
  });
  await run(t, work('cpu', 'a', 4));
  await share(t, a, 100);
  await run(t, work('memory', 'a', { memory: '3Gi' }));
  await share(t, a, 167);
  await share(t, org, 334);
});

test('the queue with the lower share after admission goes first, whatever the priority or age', async ({ t }) => {
  await tree(t, {
    cohorts: { all: { quota: 5 } },
    queues: { light: { quota: 0, parent: 'all' }, heavy: { quota: 0, parent: 'all', fairSharing: { weight: 3 } } },
  });
  await run(t, work('light-1', 'light', 1), work('heavy-1', 'heavy', 3), work('filler', 'heavy', 1));
  await submitInOrder(t, work('light-2', 'light', 1, { priority: 9 }), work('heavy-2', 'heavy', 1));
  await finish(t, 'filler');
  await holding(t, 'light-1', 'heavy-1', 'heavy-2');
});

test('a Workload within nominal quota goes first, however much its queue borrows in another flavor', async ({ t }) => {
  await tree(t, {
    flavors: { own: {}, spare: {} },
    cohorts: { all: { quota: { spare: { cpu: 8 } } } },
    queues: {
      a: { quota: { own: { cpu: 1 }, spare: { cpu: 0 } }, parent: 'all' },
      b: { quota: { own: { cpu: 0 } }, parent: 'all' },
    },
  });
  await run(t, work('sprawl', 'a', 8, { pool: 'spare' }), work('b-1', 'b', 1));
  await submitInOrder(t, work('b-2', 'b', 1, { priority: 9 }), work('entitled', 'a', 1, { pool: 'own' }));
  await finish(t, 'b-1');
  await holding(t, 'sprawl', 'entitled');
});

test('a queue reclaims its nominal quota, however much it borrows in another flavor', async ({ t }) => {
  await tree(t, {
    flavors: { own: {}, spare: {} },
    cohorts: { all: { quota: { spare: { cpu: 8 } } } },
    queues: {
      a: { quota: { own: { cpu: 1 }, spare: { cpu: 0 } }, parent: 'all', preemption },
      b: { quota: { own: { cpu: 0 } }, parent: 'all' },
    },
  });
  await run(t, work('sprawl', 'a', 8, { pool: 'spare' }), work('borrower', 'b', 1));
  await t.create(work('entitled', 'a', 1, { pool: 'own' }));
  await preempted(t, { borrower: 'InCohortReclamation' });
});

test('preemption evens out the shares and then stops', async ({ t }) => {
  await tree(t, {
    cohorts: { all: { quota: 4 } },
    queues: { a: { quota: 0, parent: 'all', preemption }, b: { quota: 0, parent: 'all', preemption } },
  });
  await run(t, ...[1, 2, 3, 4].map((priority) => work(`b-${priority}`, 'b', 1, { priority })));
  await t.create(work('a-1', 'a', 2));
  await preempted(t, { 'b-1': 'InCohortFairSharing', 'b-2': 'InCohortFairSharing' });
  await release(t, 'b-1').then(() => release(t, 'b-2'));
  await holding(t, 'a-1', 'b-3', 'b-4');
  await waits(t, work('a-2', 'a', 1, { priority: 9 }), 'WaitingForQuota');
  await preempted(t, { 'b-1': 'InCohortFairSharing', 'b-2': 'InCohortFairSharing' });
});

test('the second strategy displaces one large Workload, but only for a strictly smaller share', async ({ t }) => {
  await tree(t, {
    cohorts: { all: { quota: 4 } },
    queues: { a: { quota: 0, parent: 'all', preemption }, b: { quota: 0, parent: 'all' } },
  });
  await run(t, work('large', 'b', 4));
  await waits(t, work('as-large', 'a', 4), 'WaitingForQuota');
  await preempted(t, {});
  await t.create(work('smaller', 'a', 3));
  await preempted(t, { large: 'InCohortFairSharing' });
});

test('a queue of weight zero loses what it borrows first, and keeps its nominal quota', async ({ t }) => {
  await tree(t, {
    cohorts: { all: { quota: 9 } },
    queues: {
      a: { quota: 0, parent: 'all', preemption },
      big: { quota: 0, parent: 'all' },
      zero: { quota: 1, parent: 'all', fairSharing: { weight: 0 } },
    },
  });
  await run(
    t,
    work('big-1', 'big', 7, { priority: 1 }),
    work('big-2', 'big', 1),
    work('zero-1', 'zero', 1, { priority: 8 }),
    work('zero-2', 'zero', 1, { priority: 9 }),
  );
  await t.create(work('a-1', 'a', 2));
  await preempted(t, { 'zero-1': 'InCohortFairSharing', 'big-2': 'InCohortFairSharing' });
});

test('the LocalQueue that has used less goes first, whatever the priority or age', async ({ t }) => {
  await tree(t, { queues: { busy: { quota: 1, ...byUsage } } });
  await t.create(localQueue('idle', t.name('busy')));
  await run(t, work('busy-1', 'busy', 1));
  await submitInOrder(t, work('busy-2', 'busy', 1, { priority: 9 }), work('idle-1', 'idle', 1));
  await takeTurns(t, 'busy-1', 'idle-1', 'busy-2');
});

test("a LocalQueue's consumed resources rise while it runs and decay afterwards", async ({ t }) => {
  await tree(t, { queues: { a: { quota: 100, ...byUsage } } });
  const consumed = async () => {
    const [, digits, unit] = (
      await t.get(localQueue('a'))
    ).status.fairSharing.admissionFairSharingStatus.consumedResources.cpu.match(/^([\d.]+)([mun]?)$/);
    return digits * { '': 1, m: 1e-3, u: 1e-6, n: 1e-9 }[unit];
  };
  await run(t, work('one', 'a', 100));
  await t.eventually(async () => assert.ok((await consumed()) > 25));
  await finish(t, 'one');
  await t.eventually(async () => assert.ok((await consumed()) < 22), 25);
  assert.ok((await consumed()) > 5, 'history fades, and is not dropped');
});
