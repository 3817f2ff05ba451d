import { expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { flavor, queue, workload } from '../../../test/manifests.ts';
import { describeVerdict } from './verdicts.ts';

const STOPPING = { conditions: { Evicted: true, PodsRemaining: [true, 'Stopping'] } };
const LEFT_OVER = { conditions: { Finished: true, PodsRemaining: [true, 'LeftOver'] } };
const PLAIN = 'Pod set main does not fit: flavor f does not have 4 cpu free';

const job = (name, queueName = 'a', requests: object = { cpu: 4 }) => workload(name, queueName, requests);
const sized = (name, cpu, spec = {}) => queue(name, { f: { cpu, memory: 4 } }, spec);
const clusterOf = (...queues) => new Cluster({}, flavor('f'), ...queues);

test.each([
  [STOPPING, 'Quota is held for the Pods of default/old, which are stopping'],
  [LEFT_OVER, 'Quota is held for Pods that are left over from default/old'],
])('a parked Workload learns of the Pods in its way, and that they have gone', (end, held) => {
  const cluster = clusterOf(sized('a', 4)).run(job('old', 'a', { cpu: 2 }), job('runs', 'a', { cpu: 2 }));
  cluster.submit(job('waits'));
  const changedBy = (change) => {
    cluster.scheduler.takeChanges();
    change().settle();
    return cluster.scheduler.takeChanges().workloads;
  };
  expect(changedBy(() => cluster.patch('old', end))).toContain('default/waits');
  expect(cluster.why('waits')).toEqual({ reason: 'WaitingForQuota', message: `${PLAIN}. ${held}` });
  expect(changedBy(() => cluster.patch('runs', { conditions: { PodsReady: true } }))).not.toContain('default/waits');
  expect(changedBy(() => cluster.delete('old'))).toContain('default/waits');
  expect(cluster.why('waits').message).toBe(PLAIN);
});

test('the Workloads of another namespace are only counted', () => {
  const cluster = clusterOf(sized('a', 4)).run(job('old'));
  cluster.patch('old', LEFT_OVER).submit(job('waits'));
  const { verdict } = cluster.scheduler.standingOf('default/waits');
  expect(describeVerdict(verdict, 'other').message).toMatch(/left over from 1 other Workload$/);
});

test.each([
  ['another resource', [sized('a', 4)], job('old', 'a', { memory: 4 }), false],
  ['another tree', [sized('a', 4), sized('b', 4)], job('old', 'b'), false],
  [
    'quota that it could borrow',
    [sized('a', 4, { cohortName: 'c' }), sized('b', 4, { cohortName: 'c' })],
    job('old', 'b'),
    true,
  ],
  [
    'quota that is not lent',
    [sized('a', 4, { cohortName: 'c' }), sized('b', { nominalQuota: 4, lendingLimit: 0 }, { cohortName: 'c' })],
    job('old', 'b'),
    false,
  ],
])('Pods that hold %s', (_, queues, old, isNamed) => {
  const cluster = clusterOf(...queues).run(old, job('runs'));
  cluster.patch('old', LEFT_OVER).submit(job('waits'));
  expect(cluster.why('waits').message.includes('default/old')).toBe(isNamed);
});

test('an eviction changes the reasons of only the first few, in its queue and in the rest of the tree', () => {
  const names = Array.from({ length: 20 }, (_, index) => `q${index}`);
  const cluster = clusterOf(...names.map((name) => sized(name, 4, { cohortName: 'c' })));
  cluster.run(names.map((name) => job(`runs-${name}`, name)));
  cluster.submit(
    Array.from({ length: 200 }, (_, index) => job(`w${index}`, names[index % 20], { cpu: 1 + (index % 3) })),
  );
  cluster.scheduler.takeChanges();
  cluster.patch('runs-q1', STOPPING).settle();
  expect([...cluster.scheduler.takeChanges().workloads].map((key) => key.split('/')[1]).sort()).toEqual([
    'runs-q1',
    'w0',
    'w1',
    'w2',
    'w21',
    'w3',
    'w41',
  ]);
});

test('a preemptor says that it waits for Pods', () => {
  const cluster = clusterOf(sized('a', 4, { preemption: { withinClusterQueue: 'LowerPriority' } })).run(job('old'));
  cluster.patch('old', LEFT_OVER).submit(job('waits'));
  expect(cluster.why('waits')).toEqual({
    reason: 'WaitingForPreemptedWorkloads',
    message: expect.stringMatching(/Pods .* are stopping/),
  });
});
