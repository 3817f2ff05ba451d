// Who is preempted when fair sharing is off.

import { suite } from '../harness/suite.ts';
import { holding, named, nextSecond, preempted, release, run, tree, waits, work } from '../lib/scheduling.ts';

const preemption = { withinClusterQueue: 'LowerPriority' };

const test = suite();

test('the lowest priority goes first, and among equals the latest admitted', async ({ t }) => {
  await tree(t, { queues: { a: { quota: 4, preemption } } });
  await run(t, work('lowest', 'a', 1, { priority: 1 }), work('early', 'a', 1, { priority: 2 })).then(nextSecond);
  await run(t, work('late', 'a', 1, { priority: 2 }), work('higher', 'a', 1, { priority: 3 }));
  await waits(t, work('urgent', 'a', 2, { priority: 9 }), 'WaitingForPreemptedWorkloads');
  await preempted(t, { lowest: 'InClusterQueue', late: 'InClusterQueue' });
});

test('nobody is preempted in vain', async ({ t }) => {
  await tree(t, { queues: { a: { quota: 6, preemption } } });
  await run(
    t,
    work('small', 'a', 1, { priority: 1 }),
    work('big', 'a', 3, { priority: 2 }),
    work('peer', 'a', 2, { priority: 9 }),
  );
  await waits(t, work('hopeless', 'a', 5, { priority: 9 }), 'WaitingForQuota');
  await preempted(t, {});
  await t.create(work('urgent', 'a', 3, { priority: 8 }));
  await preempted(t, { big: 'InClusterQueue' });
});

test('a victim keeps its quota until it is released, and the preemptor gets it before anyone else', async ({ t }) => {
  await tree(t, { queues: { a: { quota: 3, preemption } } });
  await run(t, work('quick', 'a', 1), work('slow', 'a', 2));
  await t.create(work('urgent', 'a', 3, { priority: 9 }));
  await preempted(t, { quick: 'InClusterQueue', slow: 'InClusterQueue' });
  await release(t, 'quick');
  await holding(t, 'slow');
  await release(t, 'slow');
  await holding(t, 'urgent');
});

test('LowerOrNewerEqualPriority lets an older Workload displace one that overtook it', async ({ t }) => {
  await tree(t, { queues: { a: { quota: 2, preemption: { withinClusterQueue: 'LowerOrNewerEqualPriority' } } } });
  await run(t, work('oldest', 'a', 1)).then(nextSecond);
  await t.create(work('paused', 'a', 1, { active: false })).then(nextSecond);
  await run(t, work('overtaker', 'a', 1)).then(nextSecond);
  await waits(t, work('newest', 'a', { cpu: '500m' }), 'WaitingForQuota');
  await preempted(t, {});
  await t.patch(named('paused'), { spec: { active: true } });
  await preempted(t, { overtaker: 'InClusterQueue' });
});

test('an owner reclaims from borrowers only, and only what they borrow', async ({ t }) => {
  const other = { quota: 1, parent: 'all' };
  await tree(t, {
    queues: {
      owner: { quota: 2, parent: 'all', preemption: { reclaimWithinCohort: 'Any' } },
      x: other,
      y: other,
      z: other,
    },
  });
  await run(t, work('x-1', 'x', 1, { priority: 1 }), work('x-2', 'x', 1, { priority: 2 }), work('z-1', 'z', 1));
  await run(t, work('y-1', 'y', 1, { priority: 3 }), work('y-2', 'y', 1, { priority: 4 }));
  await t.create(work('own', 'owner', 2, { priority: -1 }));
  await preempted(t, { 'x-1': 'InCohortReclamation', 'y-1': 'InCohortReclamation' });
});

test('a borrower preempts other borrowers only under borrowWithinCohort, up to its threshold', async ({ t }) => {
  const { a } = await tree(t, {
    cohorts: { all: { quota: 3 } },
    queues: {
      a: { quota: 0, parent: 'all', preemption: { reclaimWithinCohort: 'Any' } },
      b: { quota: 0, parent: 'all' },
    },
  });
  await run(t, work('cheap', 'b', 1, { priority: 5 }), work('dear', 'b', 2, { priority: 6 }));
  await waits(t, work('large', 'a', 2, { priority: 9 }), 'WaitingForQuota');
  await waits(t, work('small', 'a', 1, { priority: 8 }), 'WaitingForQuota');
  await preempted(t, {});
  await t.patch(a, {
    spec: { preemption: { borrowWithinCohort: { policy: 'LowerPriority', maxPriorityThreshold: 5 } } },
  });
  await preempted(t, { cheap: 'InCohortReclaimWhileBorrowing' });
});

test("a queue with no quota of its own reclaims its Cohort's quota from outsiders, not from siblings", async ({
  t,
}) => {
  await tree(t, {
    cohorts: { org: { quota: 2, parent: 'root' } },
    queues: {
      a: { quota: 0, parent: 'org', preemption: { reclaimWithinCohort: 'Any' } },
      sibling: { quota: 0, parent: 'org' },
      outsider: { quota: 0, parent: 'root' },
    },
  });
  await run(t, work('sibling', 'sibling', 1), work('outsider', 'outsider', 1, { priority: 9 }));
  await t.create(work('own', 'a', 1, { priority: 5 }));
  await preempted(t, { outsider: 'InCohortReclamation' });
});
