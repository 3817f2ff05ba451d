import { HOSTNAME_LABEL, isTrue, Keys } from '@sluice/api';
import { BUNDLED } from '@sluice/cli/install';
import { allFaults, JOB_LABEL } from '@sluice/manager/cluster';
import { expect, test } from 'vitest';

import { kinds } from './kinds.ts';
import { simulate } from './simulate.ts';

const SEEDS = 250;

const gives = (reason) => (object) => object.status?.conditions?.some((condition) => condition.reason === reason);

/** The situations that the seeds must cover together, or passing would prove little. */
const milestones = {
  ...Object.fromEntries(
    [
      'InClusterQueue',
      'InCohortReclamation',
      'ClusterQueueStopped',
      'Deactivated',
      'AdmissionCheck',
      'PodsReadyTimeout',
      'NodeFailures',
      'OnHold',
      'WorkloadSliceReplaced',
      'DeactivatedDueToMaximumExecutionTimeExceeded',
      'BudgetSpent',
      'WaitingForBudget',
      'Reservation',
      'WaitingForReservation',
      'LeftOver',
      'OwnerNotFound',
      'WaitingForDependency',
      'DependencyUnknown',
      'UserLimitReached',
      'Granted',
      'Withdrawn',
      'ExceedsMaxRuntime',
    ].map((reason) => [reason, gives(reason)]),
  ),
  startedAfterDependency: (object) => isTrue(object, 'Admitted') && object.metadata.annotations?.['sluice.dev/after'],
  borrowing: (object) => object.status?.flavorsUsage?.some(({ resources }) => Number(resources[0].borrowed) > 0),
  replacedPod: (object) => isTrue(object, 'WaitingForReplacementPods'),
  placedPod: (object) => object.spec?.nodeSelector?.[HOSTNAME_LABEL],
  grownPod: (object) => object.status?.phase === 'Running' && object.metadata.annotations?.[Keys.workloadSliceName],
  failedNode: (object) => object.status?.unhealthyNodes,
  reclaimablePods: (object) => object.status?.reclaimablePods,
  overduePod: (object) => object.reason === 'TerminationOverdue',
  foregroundDeletion: (object) => object.metadata.finalizers?.includes('foregroundDeletion'),
  reservedStart: (object) => object.status?.reservedStarts,
};

test(
  `no invariant breaks in ${SEEDS} stories, which run every kind and meet every fault`,
  { concurrent: false, timeout: 900_000 },
  async () => {
    const unmet = new Set([...allFaults, ...Object.keys(milestones), ...Object.keys(kinds)]);
    for (let seed = 1; seed <= SEEDS; seed++) {
      const { world, failure } = await simulate(seed);
      expect.soft(failure, `Replay this with: npm run -s faults -- ${seed}`).toBeUndefined();
      const stored = world.store.history.flatMap(({ after }) => after ?? []);
      for (const fault of world.faults.struck) unmet.delete(fault);
      for (const name of unmet) if (milestones[name] && stored.some(milestones[name])) unmet.delete(name);
      const running = new Set(
        stored.map(({ metadata, status }) => status?.phase === 'Running' && metadata.labels?.[JOB_LABEL]),
      );
      for (const { kind, metadata } of stored) if (running.has(metadata.uid)) unmet.delete(kind);
    }
    expect([...unmet]).toEqual([]);
  },
);

test('every bundled adapter has a kind in the stories', () => {
  expect(new Set(Object.values(kinds).map(({ framework }) => framework))).toEqual(new Set(Object.keys(BUNDLED)));
});

test('one seed replays a run', { concurrent: false }, async () => {
  const storyOf = async (seed) => (await simulate(seed)).world.trace.lines();
  const story = await storyOf(7);
  expect(await storyOf(7)).toEqual(story);
  expect(await storyOf(8)).not.toEqual(story);
});
