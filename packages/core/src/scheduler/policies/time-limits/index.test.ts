import { findCondition, isTrue } from '@sluice/api';
import { expect, test } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import { flavor, policy, queue, workload } from '../../../../test/manifests.ts';
import { reconcileWorkload, releaseQuota } from '../../../internal.ts';

const HOUR = 3_600_000;
const member = (cohortName) => queue('a', { f: { cpu: 4 } }, { cohortName });
const limiting = (cohort, runtime) => ({ ...policy(cohort, { runtime, backfill: true }, 'Cohort'), status: {} });
const limitOf = (cluster, name) => cluster.scheduler.standingOf(cluster.keyOf(name)).timeLimitSeconds;

function perform(cluster, effects) {
  for (const { object, next, status } of effects) cluster.store(next ?? { ...object, status });
  return effects.length;
}

/** Lets the Workload's life cycle store the scheduler's decisions. Returns the number of writes. */
function review(cluster, name) {
  cluster.decide();
  const { configuration, scheduler, now } = cluster;
  const standing = scheduler.standingOf(cluster.keyOf(name));
  const { effects } = reconcileWorkload(cluster.get(name), { standing, configuration, hasManagedJob: false }, now);
  return perform(cluster, effects) && 1 + review(cluster, name);
}

const setUp = (runtime) =>
  new Cluster({}, flavor('f'), member('home'), limiting('home', runtime), limiting('away', { default: '1m' }));

const starts = {
  'this release': (cluster) => {
    cluster.apply(workload('runs', 'a', { cpu: 4 }));
    expect(review(cluster, 'runs')).toBe(1);
  },
  'a release that recorded no limit': (cluster) => {
    cluster.run(workload('runs', 'a', { cpu: 4 }));
    const conditions = cluster.get('runs').status.conditions.filter(({ type }) => type !== 'TimeLimited');
    cluster.store({ ...cluster.get('runs'), status: { ...cluster.get('runs').status, conditions } });
    expect(review(cluster.restart(), 'runs')).toBe(1);
  },
};
const changes = {
  'a shorter default': (cluster) => cluster.apply(limiting('home', { default: '1m' })),
  'a longer default': (cluster) => cluster.apply(limiting('home', { default: '9h' })),
  'a lower max': (cluster) => cluster.apply(limiting('home', { max: '1m' })),
  'a move to another Cohort': (cluster) => cluster.apply(member('away')),
  'a nearer policy': (cluster) => cluster.apply(policy('a', { runtime: { default: '1m' } })),
  'the end of its policy': (cluster) => cluster.delete('home', 'QueuePolicy'),
};
const cases = Object.keys(starts).flatMap((start) =>
  Object.keys(changes).flatMap((change) => [
    { start, change, runtime: { default: '2h' }, limit: 7200 },
    { start, change, runtime: undefined, limit: undefined },
  ]),
);

test.each(cases)('a run that $start started keeps its limit of $limit s through $change', (each) => {
  const cluster = setUp(each.runtime);
  starts[each.start](cluster);
  const startedAt = cluster.patch('runs', { conditions: { PodsReady: true } }).now;
  changes[each.change](cluster);
  expect(limitOf(cluster, 'runs')).toBe(each.limit);
  cluster.restart().now = startedAt + 2 * HOUR - 1000;
  expect(review(cluster, 'runs')).toBe(0);
  expect(limitOf(cluster, 'runs')).toBe(each.limit);
  cluster.now += 1000;
  review(cluster, 'runs');
  expect(isTrue(cluster.get('runs'), 'Evicted')).toBe(each.limit !== undefined);
});

test('the next run starts under the new default', () => {
  const cluster = setUp({ default: '2h' });
  starts['this release'](cluster);
  cluster.apply(member('away')).patch('runs', { conditions: { Evicted: [true, 'Preempted'] } });
  perform(cluster, releaseQuota(cluster.get('runs'), cluster.now));
  review(cluster, 'runs');
  expect(limitOf(cluster, 'runs')).toBe(60);
});

test('without a policy nothing is recorded, and a policy of the same second spares the run', () => {
  const cluster = new Cluster({}, flavor('f'), member('home'));
  starts['this release'](cluster);
  expect(findCondition(cluster.get('runs'), 'TimeLimited')).toBeUndefined();
  cluster.scheduler.takeChanges();
  cluster.now -= 1000;
  cluster.apply(policy('elsewhere', { runtime: { default: '1m' } }, 'Cohort'));
  expect(cluster.scheduler.takeChanges().workloads).toContain('default/runs');
  review(cluster, 'runs');
  cluster.apply(limiting('elsewhere', { default: '1m' }), member('elsewhere'));
  expect(limitOf(cluster, 'runs')).toBeUndefined();
});

test('a policy that no manager has applied yet, as beside Kueue, spares all that runs', () => {
  const cluster = new Cluster({}, flavor('f'), member('home')).run(workload('runs', 'a', { cpu: 4 }));
  cluster.apply({
    ...policy('a', { runtime: { default: '1m' } }),
    metadata: { name: 'a', creationTimestamp: '2025-01-01T00:00:00Z' },
  });
  expect(limitOf(cluster.restart(), 'runs')).toBeUndefined();
});
