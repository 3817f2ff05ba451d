import { HOSTNAME_LABEL, isTrue } from '@sluice/api';
import { expect, test } from 'vitest';

import { allFaults } from './faults.ts';
import { simulate } from './simulate.ts';

const SEEDS = 45;

/** What the stories must reach between them, or their passing would show little. */
const milestones = {
  admission: (object) => isTrue(object, 'Admitted'),
  preemption: (object) => hasReason(object, 'InClusterQueue'),
  reclamation: (object) => hasReason(object, 'InCohortReclamation'),
  draining: (object) => hasReason(object, 'ClusterQueueStopped'),
  deactivation: (object) => hasReason(object, 'Deactivated'),
  borrowing: (object) => object.status?.flavorsUsage?.some(({ resources }) => Number(resources[0].borrowed) > 0),
  retriedCheck: (object) => hasReason(object, 'AdmissionCheck'),
  readinessTimeout: (object) => hasReason(object, 'PodsReadyTimeout'),
  replacedPod: (object) => isTrue(object, 'WaitingForReplacementPods'),
  placedPod: (object) => object.spec?.nodeSelector?.[HOSTNAME_LABEL],
  reclaimablePods: (object) => object.status?.reclaimablePods,
};
const hasReason = (object, wanted) => object.status?.conditions?.some(({ reason }) => reason === wanted);

test(`no invariant breaks in ${SEEDS} stories, which meet every fault`, { timeout: 600_000 }, async () => {
  const unmet = new Set([...allFaults, ...Object.keys(milestones)]);
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { world, failure } = await simulate(seed);
    expect(failure, `Replay this with: npm run -s faults -- ${seed}`).toBeUndefined();
    for (const fault of world.faults.struck) unmet.delete(fault);
    for (const [name, isReachedBy] of Object.entries(milestones)) {
      if (world.store.history.some(({ after }) => after && isReachedBy(after))) unmet.delete(name);
    }
  }
  expect([...unmet]).toEqual([]);
});

test('one seed replays a run', async () => {
  const storyOf = async (seed) => (await simulate(seed)).world.trace.lines();
  const story = await storyOf(7);
  expect(await storyOf(7)).toEqual(story);
  expect(await storyOf(8)).not.toEqual(story);
});
