import { expect, test } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import { FAIR_SHARING, flavor, queue, workload } from '../../../../test/manifests.ts';

const job = (name, priority = 0, queueName = 'q') => workload(name, queueName, { cpu: 1 }, { priority });
const LEFT_OVER = { conditions: { Finished: true, PodsRemaining: [true, 'LeftOver'] } };
const STOPPING = { conditions: { PodsRemaining: [true, 'Stopping'] } };

function full(config, withinClusterQueue) {
  const cluster = new Cluster(
    config,
    flavor('f'),
    queue('q', { f: { cpu: 3 } }, { preemption: { withinClusterQueue } }),
  );
  return cluster.run(job('low', 0), job('finished', 9), job('leaving', 9)).patch('finished', LEFT_OVER);
}

test.each([{}, FAIR_SHARING])(
  'those that leave go first, then those that have finished, at any priority (%#)',
  (config) => {
    const cluster = full(config, 'LowerPriority');
    expect(cluster.patch('leaving', STOPPING).submit(job('first', 1))).toEqual({ admitted: [], preempted: {} });
    expect(cluster.why('first').reason).toBe('WaitingForPreemptedWorkloads');
    expect(cluster.delete('leaving').settle().admitted).toEqual(['first']);
    expect(cluster.submit(job('second', 1)).preempted).toEqual({ finished: 'InClusterQueue' });
  },
);

test('a finished Workload stays charged, and is safe from a queue that may not preempt', () => {
  const cluster = full({}, 'Never');
  expect(cluster.submit(job('next', 99))).toEqual({ admitted: [], preempted: {} });
  expect(cluster.patch('finished', { conditions: { PodsRemaining: false } }).settle().admitted).toEqual(['next']);
});

test('a finished Workload does not block admission', () => {
  const config = { waitForPodsReady: { timeout: '5m', blockAdmission: true } };
  const cluster = new Cluster(config, flavor('f'), queue('q', { f: { cpu: 3 } })).run(job('unready'));
  expect(cluster.submit(job('next')).admitted).toEqual([]);
  expect(cluster.patch('unready', LEFT_OVER).settle().admitted).toEqual(['next']);
});
