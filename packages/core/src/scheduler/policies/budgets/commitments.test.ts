import { timestamp } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import { flavor, policy, queue, workload } from '../../../../test/manifests.ts';

const GPU = 'nvidia.com/gpu';
const HOUR = 3_600_000;
const PREEMPTING = { preemption: { withinClusterQueue: 'LowerPriority' } };
const member = (name, spec) => queue(name, { f: { [GPU]: 8 } }, { cohortName: 'all', ...spec });
const budget = (hours, { period = 'Month', ...spec } = {}) =>
  policy('all', { budget: { period, hours: { [GPU]: hours } }, ...spec }, 'Cohort');
const budgeted = (hours, queueSpec = {}, policySpec = {}) =>
  new Cluster({}, flavor('f'), member('a', queueSpec), member('b', queueSpec), budget(hours, policySpec));
const job = (name, gpus, hours, { queueName = 'a', ...spec } = {}) =>
  workload(name, queueName, { [GPU]: gpus }, { maximumExecutionTimeSeconds: hours && hours * 3600, ...spec });

test.each([
  { name: 'far more than is left', hours: 1, jobs: [job('x', 8, 72)], admitted: [] },
  { name: 'just what is left', hours: 576, jobs: [job('x', 8, 72)], admitted: ['x'] },
  { name: 'more, by a default limit', hours: 1, runtime: { default: '72h' }, jobs: [job('x', 8)], admitted: [] },
  { name: 'anything, with no limit', hours: 1, jobs: [job('x', 8)], admitted: ['x'] },
  { name: 'more, but in a later period', hours: 24, period: 'Day', jobs: [job('x', 1, 72)], admitted: ['x'] },
  { name: 'what another may', hours: 10, jobs: [job('x', 1, 6), job('y', 1, 6)], admitted: ['x'] },
  { name: 'what one without a limit may', hours: 10, jobs: [job('x', 1), job('y', 1, 1)], admitted: ['x'] },
  { name: 'less than an older one like it', hours: 2, jobs: [job('x', 1, 3), job('y', 1, 2)], admitted: ['y'] },
  {
    name: 'what the head of another queue may',
    hours: 10,
    jobs: [job('x', 1, 6), job('y', 1, 6, { queueName: 'b' }), job('z', 1, 4, { queueName: 'b' })],
    admitted: ['x', 'z'],
  },
])('a job that may spend $name', ({ hours, runtime, period, jobs, admitted }) => {
  for (const spec of [{}, { queueingStrategy: 'StrictFIFO' }, PREEMPTING]) {
    for (const backfill of [false, true]) {
      const cluster = budgeted(hours, spec, { runtime, period, backfill });
      expect(cluster.submit(jobs)).toEqual({ admitted, preempted: {} });
      const waiting = jobs.map(({ metadata }) => metadata.name).filter((name) => !admitted.includes(name));
      expect(waiting.map((name) => cluster.why(name).reason)).toEqual(waiting.map(() => 'WaitingForBudget'));
      expect(cluster.scheduler.policyReport('all', cluster.now).status.reservedStarts).toBeUndefined();
    }
  }
});

test.each([
  { name: 'another ends early', change: (cluster) => cluster.delete('first') },
  { name: 'the budget is raised', change: (cluster) => cluster.apply(budget(12)) },
  { name: 'the budget goes', change: (cluster) => cluster.delete('all', 'QueuePolicy') },
  { name: 'it asks for less time', change: (cluster) => cluster.apply(job('second', 1, 4)) },
])('it starts when $name', ({ change }) => {
  const cluster = budgeted(10).run(job('first', 1, 6, { queueName: 'b' }));
  expect(cluster.submit(job('second', 1, 6)).admitted).toEqual([]);
  expect(change(cluster).settle().admitted).toEqual(['second']);
});

test('it is woken when what is left lasts until the period ends', () => {
  const cluster = budgeted(4, {}, { period: 'Day' });
  cluster.submit(job('x', 2, 3));
  expect(cluster.why('x').message).toBe(
    'The nvidia.com/gpu budget of QueuePolicy all does not cover what it may spend until 2026-01-02T00:00:00Z, beside what running Workloads may',
  );
  expect(timestamp(cluster.scheduler.wakeAt)).toBe('2026-01-01T22:00:00Z');
  cluster.now = cluster.scheduler.wakeAt - 1;
  expect(cluster.settle().admitted).toEqual([]);
  cluster.now += 1;
  expect(cluster.settle().admitted).toEqual(['x']);
});

test('it must fit every budget above it', () => {
  const cluster = budgeted(100).apply(policy('a', { budget: { period: 'Week', hours: { [GPU]: 1 } } }));
  expect(cluster.submit(job('x', 1, 2), job('y', 1, 2, { queueName: 'b' })).admitted).toEqual(['y']);
  expect(cluster.why('x').message).toContain('QueuePolicy a ');
});

test('a job that may run with fewer Pods gets as many as the budget covers', () => {
  const template = { spec: { containers: [{ resources: { requests: { [GPU]: 1 } } }] } };
  const cluster = budgeted(5);
  const flexible = workload('x', 'a', [{ count: 8, minCount: 2, template }], { maximumExecutionTimeSeconds: 3600 });
  cluster.submit(job('rival', 2, 1, { queueName: 'b' }), flexible);
  expect(cluster.get('x').status.admission.podSetAssignments[0].count).toBe(3);
});

test.each([
  { name: 'not if it could not start then', gpus: 16, hours: 3, preempted: [] },
  { name: 'not for the budget alone', gpus: 8, hours: 2, preempted: [] },
  { name: 'for quota, with what its victim would have spent', gpus: 16, hours: 2, preempted: ['low'] },
])('it preempts $name', ({ gpus, hours, preempted }) => {
  const preemption = { withinClusterQueue: 'LowerPriority', borrowWithinCohort: { policy: 'Never' } };
  const cluster = new Cluster(
    {},
    flavor('f'),
    queue('a', { f: { [GPU]: 16 } }, { cohortName: 'all', preemption }),
    budget(40),
  );
  const outcome = cluster.run(job('low', 8, 4)).submit(job('high', gpus, hours, { priority: 1 }));
  expect([outcome.admitted, Object.keys(outcome.preempted)]).toEqual([[], preempted]);
});

test('the budget that a preemptor needs is kept for it while its victim stops', () => {
  const cluster = budgeted(20, PREEMPTING).run(job('low', 8, 1), job('other', 7, 1, { queueName: 'b' }));
  expect(cluster.submit(job('high', 8, 1.5, { priority: 1 })).preempted).toEqual({ low: 'InClusterQueue' });
  expect(cluster.submit(job('late', 1, 5, { queueName: 'b' })).admitted).toEqual([]);
  expect(cluster.why('late').reason).toBe('WaitingForBudget');
  expect(cluster.delete('low').settle().admitted).toEqual(['high']);
});

test('one that waits for the budget preempts once others have taken its quota, and then fits', () => {
  const cluster = budgeted(12, PREEMPTING)
    .delete('b', 'ClusterQueue')
    .run(job('low', 4, 2));
  expect(cluster.submit(job('high', 4, 2, { priority: 1 })).preempted).toEqual({});
  expect(Object.keys(cluster.submit(job('short', 4, 0.25, { priority: 1 })).preempted)).toEqual(['low']);
});

test('jobs with time limits never overspend, and none waits that the budget covers', async () => {
  const anyStep = fc.record({
    action: fc.constantFrom('submit', 'submit', 'submit', 'end', 'wait', 'restart'),
    gpus: fc.integer({ min: 1, max: 3 }),
    hours: fc.integer({ min: 1, max: 6 }),
    queueName: fc.constantFrom('a', 'b'),
  });
  await fc.assert(
    fc.property(fc.array(anyStep, { minLength: 10, maxLength: 30 }), (steps) => {
      const roomy = (name) => queue(name, { f: { [GPU]: 1000 } }, { cohortName: 'all' });
      const cluster = new Cluster({}, flavor('f'), roomy('a'), roomy('b'), budget(40));
      const [waiting, runs] = [new Map(), new Map()];
      const end = (name) => {
        const run = runs.get(name);
        cluster.patch(name, { conditions: { Finished: true } });
        Object.assign(run, { until: cluster.now, hasEnded: true });
      };
      for (const [index, { action, gpus, hours, queueName }] of steps.entries()) {
        const [next] = [...runs].filter(([, run]) => !run.hasEnded).sort(([, a], [, b]) => a.until - b.until);
        if (next && (action === 'wait' || next[1].until <= cluster.now + 1000)) {
          cluster.now = Math.min(next[1].until, cluster.now + hours * HOUR);
          for (const [name, run] of runs) if (!run.hasEnded && run.until <= cluster.now) end(name);
        } else if (action === 'submit') {
          cluster.apply(job(`w${index}`, gpus, hours, { queueName }));
          waiting.set(`w${index}`, { gpus, hours });
        } else if (action === 'end' && next) end(next[0]);
        else if (action === 'restart') cluster.restart();
        for (const name of cluster.settle().admitted) {
          runs.set(name, {
            ...waiting.get(name),
            from: cluster.now,
            until: cluster.now + waiting.get(name).hours * HOUR,
          });
          waiting.delete(name);
        }
        const left = runs.values().reduce((rest, run) => rest - run.gpus * (run.until - run.from), 40 * HOUR);
        expect(left).toBeGreaterThanOrEqual(0);
        for (const each of waiting.values()) expect(each.gpus * each.hours * HOUR).toBeGreaterThan(left);
      }
    }),
    { seed: 17, numRuns: 200 },
  );
});
