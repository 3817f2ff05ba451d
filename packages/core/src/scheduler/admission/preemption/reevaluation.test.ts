import { expect, test } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import { cohort, flavor, queue, workload } from '../../../../test/manifests.ts';

// With the request, `a` has a share of 6 and `b` one of 7. At first `b` may lose nothing, since it would be left with 5.
test.each([
  [false, {}],
  [true, { own: 'InClusterQueue', small: 'InCohortFairSharing' }],
])('with FairSharingReevaluatePreemptionCandidates %s, the victims are %j', (isOn, preempted) => {
  const config = {
    fairSharing: { preemptionStrategies: ['LessThanOrEqualToFinalShare'] },
    featureGates: { FairSharingReevaluatePreemptionCandidates: isOn },
  };
  const preemption = { reclaimWithinCohort: 'Any', withinClusterQueue: 'LowerPriority' };
  const queues = ['a', 'b'].flatMap((name) => queue(name, { f: { cpu: 0 } }, { cohortName: 'all', preemption }));
  const cluster = new Cluster(config, flavor('f'), cohort('all', { f: { cpu: 9 } }), queues).run(
    workload('large', 'b', { cpu: 5 }, { priority: 1 }),
    workload('small', 'b', { cpu: 2 }),
    workload('own', 'a', { cpu: 2 }),
  );
  expect(cluster.submit(workload('new', 'a', { cpu: 4 }, { priority: 1 })).preempted).toEqual(preempted);
});
