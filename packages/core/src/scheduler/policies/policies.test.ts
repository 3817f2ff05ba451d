import { defaultConfiguration } from '@sluice/api';
import { expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { cohort, FAIR_SHARING, flavor, policy, queue, workload } from '../../../test/manifests.ts';
import { describeVerdict, reconcileWorkload, Scheduler } from '../../internal.ts';

const HOUR = 3_600_000;
const member = (name, cpu, spec = {}) => queue(name, { f: { cpu } }, { cohortName: 'all', ...spec });
const limitOf = (cluster, name) => cluster.scheduler.standingOf(cluster.keyOf(name)).timeLimitSeconds;

test('settings pass down the tree, and the nearest wins', () => {
  const above = policy('all', { runtime: { default: '2h', max: '10h' } }, 'Cohort');
  const cluster = new Cluster(
    {},
    flavor('f'),
    member('a', 5),
    member('b', 5),
    above,
    policy('a', { runtime: { default: '1h' } }),
  );
  cluster.run(
    workload('near', 'a', { cpu: 1 }),
    workload('far', 'b', { cpu: 1 }),
    workload('own', 'a', { cpu: 1 }, { maximumExecutionTimeSeconds: 99 }),
  );
  expect(['near', 'far', 'own'].map((name) => limitOf(cluster, name))).toEqual([3600, 7200, 99]);

  expect(cluster.submit(workload('greedy', 'a', { cpu: 1 }, { maximumExecutionTimeSeconds: 36_001 })).admitted).toEqual(
    [],
  );
  expect(cluster.why('greedy').reason).toBe('ExceedsMaxRuntime');
  expect(cluster.delete('all', 'QueuePolicy').settle().admitted).toEqual(['greedy']);
});

test('the default limit ends a run, but not one that began before the policy existed', () => {
  const cluster = new Cluster({}, flavor('f'), member('a', 5)).run(workload('old', 'a', { cpu: 1 }));
  cluster.apply(policy('a', { runtime: { max: '1h' } })).run(workload('new', 'a', { cpu: 1 }));
  const isEnded = (name) => {
    const standing = cluster.scheduler.standingOf(cluster.keyOf(name));
    const plan = reconcileWorkload(
      cluster.get(name),
      { standing, configuration: defaultConfiguration() },
      cluster.now + HOUR,
    );
    return JSON.stringify(plan.effects).includes('MaximumExecutionTimeExceeded');
  };
  expect([isEnded('old'), isEnded('new')]).toEqual([false, true]);
});

test.each([
  { name: 'within a queue', from: 'a', minRuntime: { withinQueue: '10m', reclaim: '1s' } },
  { name: 'by a reclaim', from: 'b', minRuntime: { withinQueue: '1s', reclaim: '10m' } },
])('a young job is not preempted $name, and its preemptor wakes on time', ({ from, minRuntime }) => {
  const preemption = { withinClusterQueue: 'LowerPriority', reclaimWithinCohort: 'Any' };
  const cluster = new Cluster(
    {},
    flavor('f'),
    member('a', 4, { preemption }),
    member('b', 4, { preemption }),
    policy('a', { minRuntime }),
  );
  const startedAt = cluster.run(workload('young', 'a', { cpu: 8 })).now;
  expect(cluster.submit(workload('urgent', from, { cpu: 4 }, { priority: 9 })).preempted).toEqual({});
  expect(cluster.why('urgent')).toMatchObject({
    reason: 'WaitingForMinRuntime',
    message: expect.stringContaining('default/young'),
  });
  expect(describeVerdict(cluster.scheduler.standingOf('default/urgent').verdict, 'elsewhere').message).not.toContain(
    'young',
  );
  expect(cluster.scheduler.wakeAt).toBe(startedAt + 600_000);
  cluster.now = cluster.scheduler.wakeAt;
  expect(Object.keys(cluster.settle().preempted)).toEqual(['young']);
});

/** Queue a has borrowed all of the Cohort's 8 CPUs for a day. */
function afterBorrowing(...policies) {
  const cluster = new Cluster(
    FAIR_SHARING,
    flavor('f'),
    cohort('all', { f: { cpu: 8 } }),
    member('a', 1),
    member('b', 1),
    policies,
  );
  cluster.run(workload('hog', 'a', { cpu: 10 }));
  cluster.now += 24 * HOUR;
  cluster.settle();
  return cluster;
}

function winner(cluster, cpu = 7) {
  cluster.submit(workload('of-a', 'a', { cpu }), workload('of-b', 'b', { cpu: 10 }));
  return cluster.delete('hog').settle().admitted;
}

const remembering = policy('all', { history: { halfLife: '24h' } }, 'Cohort');

test('a team that has borrowed yields to one that has not', () => {
  expect(winner(afterBorrowing())).toEqual(['of-a']);
  expect(winner(afterBorrowing(remembering))).toEqual(['of-b']);
});

test('history does not touch nominal quota', () => {
  expect(winner(afterBorrowing(remembering), 1)).toEqual(['of-a']);
});

test('history survives a restart', () => {
  const cluster = afterBorrowing(remembering);
  const { status } = cluster.scheduler.policyReport('all', cluster.now);
  expect(status.history).toEqual([{ kind: 'ClusterQueue', name: 'a', average: 450, inForce: 450 }]);
  cluster.store({ ...cluster.get('all', 'QueuePolicy'), status });
  cluster.scheduler = new Scheduler(cluster.options);
  for (const object of cluster.objects.values()) cluster.store(object);
  expect(winner(cluster)).toEqual(['of-b']);
});

test.each([
  { spec: policy('missing', {}), reason: 'TargetNotFound' },
  { spec: remembering, reason: 'FairSharingDisabled' },
  { spec: policy('a', {}), reason: 'Ready' },
])('the status says $reason', ({ spec, reason }) => {
  const cluster = new Cluster({}, flavor('f'), member('a', 1), spec);
  expect(cluster.scheduler.policyReport(spec.metadata.name, cluster.now).status.conditions).toMatchObject([
    { type: 'Active', reason },
  ]);
});
