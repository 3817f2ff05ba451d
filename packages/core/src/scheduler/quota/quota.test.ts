import { expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { cohort, flavor, queue, workload } from '../../../test/manifests.ts';

const cpu = (quota) => ({ f: { cpu: quota } });
const member = (name, quota, cohortName = 'c', rest = {}) => queue(name, cpu(quota), { cohortName, ...rest });

/** How many Workloads of one CPU the queue `a` admits. */
function capacityOf(cluster) {
  return cluster.submit(Array.from({ length: 20 }, (_, index) => workload(`w${index}`, 'a', { cpu: 1 }))).admitted
    .length;
}

test.each([
  { name: 'a queue alone has its nominal quota', objects: [queue('a', cpu(3))], want: 3 },
  { name: 'it borrows what its cohort leaves', objects: [member('a', 3), member('b', 4)], want: 7 },
  {
    name: 'up to its borrowing limit',
    objects: [member('a', { nominalQuota: 3, borrowingLimit: 1 }), member('b', 4)],
    want: 4,
  },
  {
    name: "up to the other's lending limit",
    objects: [member('a', 3), member('b', { nominalQuota: 4, lendingLimit: 2 })],
    want: 5,
  },
  { name: 'a Cohort adds quota of its own', objects: [member('a', 3), cohort('c', cpu(5))], want: 8 },
  {
    name: 'a stopped queue still lends',
    objects: [member('a', 3), member('b', 4, 'c', { stopPolicy: 'Hold' })],
    want: 7,
  },
  {
    name: "a Cohort's borrowing limit bounds its subtree",
    objects: [
      member('a', 1),
      cohort('c', cpu({ nominalQuota: 1, borrowingLimit: 2 }), { parentName: 'top' }),
      member('b', 9, 'top'),
    ],
    want: 4,
  },
])('$name', ({ objects, want }) => {
  expect(capacityOf(new Cluster({}, flavor('f'), ...objects))).toBe(want);
});

test("a deleted queue's quota is no longer lent", () => {
  const cluster = new Cluster({}, flavor('f'), member('a', 1), member('b', 4));
  cluster.settle();
  expect(capacityOf(cluster.delete('b', 'ClusterQueue'))).toBe(1);
});

test('usage of a pair that a queue no longer lists still counts in its cohort', () => {
  const cluster = new Cluster({}, flavor('f'), member('a', 4), member('b', 0)).run(
    workload('borrower', 'b', { cpu: 3 }),
  );
  expect(capacityOf(cluster.apply(queue('b', { f: { memory: 1 } }, { cohortName: 'c' })))).toBe(1);
});

test('lowering quota evicts nobody, and a queue that is made again is charged for what still runs', () => {
  const cluster = new Cluster({}, flavor('f'), queue('a', cpu(4))).run(workload('running', 'a', { cpu: 3 }));
  expect(cluster.submit(queue('a', cpu(1)))).toEqual({ admitted: [], preempted: {} });
  cluster.delete('a', 'ClusterQueue').delete('a', 'LocalQueue').settle();
  expect(capacityOf(cluster.apply(queue('a', cpu(4))))).toBe(1);
});

test('queues under a cycle of Cohorts admit nothing until it is broken', () => {
  const ring = [cohort('c', [], { parentName: 'd' }), cohort('d', [], { parentName: 'c' })];
  const cluster = new Cluster({}, flavor('f'), member('a', 1), ring);
  expect(capacityOf(cluster)).toBe(0);
  expect(cluster.why('w0').reason).toBe('Suspended');
  expect(cluster.scheduler.clusterQueueReport('a').active.reason).toBe('CohortCycleDetected');
  expect(cluster.submit(cohort('d')).admitted).toEqual(['w0']);
});

test.each([
  [100, 'Ready'],
  [101, 'CohortTooDeep'],
  [12_000, 'CohortTooDeep'],
])('a queue under %i levels of Cohorts is %s', (levels, reason) => {
  const chain = Array.from({ length: levels - 1 }, (_, index) =>
    cohort(`c${index}`, [], { parentName: `c${index + 1}` }),
  );
  const cluster = new Cluster({}, flavor('f'), member('a', 1, 'c0'), chain);
  expect(cluster.scheduler.clusterQueueReport('a').active.reason).toBe(reason);
});
