// Rules that Kueue gained in v0.20.4. An earlier Kueue fails each at its last step.
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { preempted, run, tree, usageOf, waits, work } from '../lib/scheduling.ts';

const config = { fairSharing: { preemptionStrategies: ['LessThanOrEqualToFinalShare', 'LessThanInitialShare'] } };

const test = suite({ config });

test("a queue reclaims its Cohort's nominal quota, however much that Cohort borrows in another flavor", async ({
  t,
}) => {
  await tree(t, {
    flavors: { own: {}, spare: {} },
    cohorts: { root: { quota: { spare: { cpu: 8 } } }, org: { quota: { own: { cpu: 2 } }, parent: 'root' } },
    queues: {
      a: { quota: { own: { cpu: 0 }, spare: { cpu: 0 } }, parent: 'org', preemption: { reclaimWithinCohort: 'Any' } },
      outsider: { quota: { own: { cpu: 0 } }, parent: 'root' },
    },
  });
  await run(t, work('sprawl', 'a', 8, { pool: 'spare' }), work('borrower', 'outsider', 2));
  await t.create(work('entitled', 'a', 2, { pool: 'own' }));
  await preempted(t, { borrower: 'InCohortReclamation' });
});

test("a queue's nominal quota gives it no claim on outsiders while its own Cohort borrows", async ({ t }) => {
  await tree(t, {
    cohorts: { root: { quota: 6 }, org: { parent: 'root' } },
    queues: {
      a: { quota: 2, parent: 'org', preemption: { reclaimWithinCohort: 'LowerPriority' } },
      sibling: { quota: 0, parent: 'org' },
      outsider: { quota: 0, parent: 'root' },
    },
  });
  await run(t, work('sibling', 'sibling', 5, { priority: 9 }), work('outsider', 'outsider', 3));
  await waits(t, work('own', 'a', 2, { priority: 5 }));
  await preempted(t, {});
});

test('a total that fits the cohort but not a quantity is reported as unrecordable', async ({ t }) => {
  const half = { quota: { default: { 'example.com/units': '5E' } }, parent: 'all' };
  await tree(t, { queues: { a: half, b: half } });
  const storable = await run(t, work('storable', 'a', { 'example.com/units': '4E' }, { pods: 2 }));
  assert.deepEqual(usageOf(storable), { 'example.com/units': '8E' });
  await t.delete(storable);
  await waits(t, work('unstorable', 'a', { 'example.com/units': '5E' }, { pods: 2 }), 'UnrecordableResourceUsage');
});
