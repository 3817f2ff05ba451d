// The examples do what their comments and the docs say.
/** @module-tag own-manager */
import { suite } from '../harness/suite.ts';
import { applyExamples, jobsReach } from '../lib/examples.ts';
import { condition } from '../lib/objects.ts';

const test = suite();

// Both Jobs are made within a second, so their UIDs decide which goes first.
test('first-queue: one Job waits for the other', async ({ t, expect }) => {
  await applyExamples(t, 'first-queue/queue.yaml', 'first-queue/jobs.yaml');
  const { first, second } = await jobsReach(t, { first: 'standard', second: 'standard' }, 90);
  const sinceOf = (workload, type) => Date.parse(condition(workload, type).lastTransitionTime);
  const [early, late] = [first, second].toSorted((a, b) => sinceOf(a, 'Admitted') - sinceOf(b, 'Admitted'));
  expect(sinceOf(late, 'Admitted')).toBeGreaterThanOrEqual(sinceOf(early, 'Finished'));
});

test('flavors: each Job gets the first flavor that suits it', async ({ t }) => {
  await applyExamples(t, 'flavors/queue.yaml', 'flavors/jobs.yaml');
  await jobsReach(t, { careful: 'reserved', thrifty: 'spot' });
});

test('cohorts: a borrower leaves what the owner keeps', async ({ t }) => {
  await applyExamples(t, 'cohorts/queues.yaml', 'cohorts/jobs.yaml');
  await jobsReach(t, { sweep: 'gpu', transcribe: 'gpu' });
});

// This example has the same flavor as the one above, and of two applies that create it at once, one fails.
test('preemption: the owner reclaims, and an urgent Job displaces', { concurrent: false }, async ({ t, expect }) => {
  await applyExamples(t, 'preemption/queues.yaml', 'preemption/1-borrower.yaml');
  for (const [file, preemptor, reason] of [
    ['2-owner.yaml', 'retrain', 'InCohortReclamation'],
    ['3-urgent.yaml', 'deadline', 'InClusterQueue'],
  ]) {
    await jobsReach(t, { 'grid-search': 'gpu' }, 90);
    await applyExamples(t, `preemption/${file}`);
    const workloads = await jobsReach(t, { [preemptor]: 'gpu', 'grid-search': 'waiting' });
    expect(condition(workloads['grid-search'], 'Preempted').reason).toBe(reason);
  }
});
