import { keyOf, Keys, timestamp } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import { flavor, policy, queue, workload } from '../../../../test/manifests.ts';
import { Scheduler } from '../../../index.ts';
import { periodAround } from './meter.ts';

const GPU = 'nvidia.com/gpu';
const member = (name) => queue(name, { f: { cpu: 100, [GPU]: 8 } }, { cohortName: 'all' });
const budgeted = (hours) =>
  new Cluster({}, flavor('f'), member('a'), member('b'), policy('all', { budget: { period: 'Day', hours } }, 'Cohort'));
const statusOf = (cluster) => cluster.scheduler.policyReport('all', cluster.now).status;

test.each([
  ['Day', '2026-03-01', '2026-03-02'],
  ['Week', '2026-02-23', '2026-03-02'],
  ['Month', '2026-03-01', '2026-04-01'],
])('the %s of a Sunday noon', (period, start, end) => {
  expect(periodAround(Date.parse('2026-03-01T12:00:00Z'), period)).toEqual({
    start: Date.parse(start),
    end: Date.parse(end),
  });
});

test('a spent budget holds the new jobs of its whole tree that need the resource, until the next period', () => {
  const cluster = budgeted({ [GPU]: 4 }).run(workload('spender', 'a', { [GPU]: 4 }));
  expect(cluster.scheduler.wakeAt).toBe(cluster.now + 3_600_000);
  cluster.now = cluster.scheduler.wakeAt;
  expect(cluster.submit(workload('held', 'b', { [GPU]: 1 }), workload('plain', 'b', { cpu: 1 }))).toEqual({
    admitted: ['plain'],
    preempted: {},
  });
  expect(cluster.why('held').reason).toBe('BudgetSpent');
  expect(statusOf(cluster).conditions).toContainEqual(expect.objectContaining({ type: 'BudgetSpent', status: 'True' }));
  cluster.now = cluster.scheduler.wakeAt;
  expect(timestamp(cluster.now)).toBe('2026-01-02T00:00:00Z');
  expect(cluster.settle().admitted).toEqual(['held']);
  expect(statusOf(cluster).budget.spent).toEqual({ [GPU]: '0' });
});

test('Pods that are done stop costing, and what they cost stays', () => {
  const cluster = budgeted({ cpu: 100 });
  const pods = [{ count: 4, template: { spec: { containers: [{ resources: { requests: { cpu: 1 } } }] } } }];
  cluster.run(workload('shrinks', 'a', pods));
  cluster.now += 3_600_000;
  cluster.patch('shrinks', { reclaimablePods: [{ name: 'main', count: 3 }] });
  cluster.now += 1_800_000;
  expect(statusOf(cluster).budget.spent).toEqual({ cpu: '4.5' });
  cluster.store(cluster.get('all', 'QueuePolicy'));
  expect(statusOf(cluster).budget.spent).toEqual({ cpu: '4.5' });
});

test('spending is counted exactly once, whenever the status is stored and the manager restarts', async () => {
  const anyStep = fc.record({
    action: fc.constantFrom('start', 'start', 'finish', 'delete', 'store', 'storeLate', 'restart'),
    seconds: fc.nat(500),
    milliCpu: fc.integer({ min: 1, max: 3000 }),
  });
  await fc.assert(
    fc.property(fc.array(anyStep, { minLength: 10, maxLength: 40 }), (steps) => {
      const cluster = budgeted({ cpu: 10_000 });
      const running = new Map();
      let [spent, inFlight] = [0, undefined];
      const pass = (seconds) => {
        for (const amount of running.values()) spent += amount * seconds;
        cluster.now += seconds * 1000;
      };
      const store = (status) => cluster.store({ ...cluster.get('all', 'QueuePolicy'), status });
      for (const [index, { action, seconds, milliCpu }] of steps.entries()) {
        pass(seconds);
        const [oldest] = running.keys();
        if (action === 'start') {
          pass(1);
          cluster.now -= 1000;
          cluster.run(workload(`w${index}`, index % 2 ? 'a' : 'b', { cpu: `${milliCpu}m` }));
          running.set(`w${index}`, milliCpu);
        } else if (action === 'finish' && running.delete(oldest)) {
          cluster.patch(oldest, { conditions: { Finished: true } }).patch(oldest, {});
        } else if (action === 'delete' && running.delete(oldest)) {
          // Nothing stored tells of a deleted Workload, so the manager stores the status at once.
          cluster.delete(oldest);
          store(statusOf(cluster));
          inFlight = undefined;
        } else if (action === 'store') {
          inFlight = statusOf(cluster);
        } else if (action === 'storeLate' && inFlight) {
          store(inFlight);
        } else if (action === 'restart') {
          cluster.scheduler = new Scheduler(cluster.options);
          const objects = [...cluster.objects.values()].sort((a, b) => keyOf(a).localeCompare(keyOf(b)));
          for (const object of milliCpu % 2 ? objects : objects.reverse()) cluster.store(object);
        }
        cluster.settle();
        expect(Math.round(Number(statusOf(cluster).budget.spent.cpu) * 3_600_000)).toBe(spent);
      }
    }),
    { seed: 11, numRuns: 100 },
  );
});

const HOUR = 3_600_000;
const storeStatus = (cluster) => cluster.store({ ...cluster.get('all', 'QueuePolicy'), status: statusOf(cluster) });
const rebudget = (cluster, period, hours) => cluster.apply(policy('all', { budget: { period, hours } }, 'Cohort'));
const podsOf = (count, requests = {}) => [{ count, template: { spec: { containers: [{ resources: { requests } }] } } }];

test.each([
  { name: 'with no quota for pods', quota: { cpu: 100 }, requests: { cpu: 1 } },
  { name: 'with quota for pods', quota: { cpu: 100, pods: 100 }, requests: { cpu: 1 } },
  { name: 'for Pods that request nothing', quota: { cpu: 100 }, requests: {} },
])('a budget on pods is enforced $name', ({ quota, requests }) => {
  const cluster = budgeted({ pods: 5 }).apply(queue('a', { f: quota }, { cohortName: 'all' }));
  cluster.submit(workload('long', 'a', podsOf(6, requests), { maximumExecutionTimeSeconds: 3600 }));
  expect(cluster.why('long').reason).toBe('WaitingForBudget');
  cluster.run(workload('spender', 'a', podsOf(4, requests))).now += HOUR;
  cluster.patch('spender', { reclaimablePods: [{ name: 'main', count: 2 }] }).now += HOUR / 2;
  cluster.patch('spender', { conditions: { Finished: true } });
  expect(statusOf(cluster).budget.spent).toEqual({ pods: '5' });
  expect(cluster.submit(workload('held', 'a', podsOf(1, requests))).admitted).toEqual([]);
  expect(cluster.why('held').reason).toBe('BudgetSpent');
});

const periods = ['Day', 'Week', 'Month'];

test.each(periods.flatMap((from) => periods.map((to) => [from, to])))(
  'a budget that changes from a %s to a %s keeps what falls in it, of any resource',
  (from, to) => {
    const cluster = rebudget(budgeted({}), from, { cpu: 1000 });
    // A GPU-hour on each of a Friday, the next Monday and Tuesday.
    for (const day of ['02', '05', '06']) {
      cluster.now = Date.parse(`2026-01-${day}T10:00:00Z`);
      cluster.run(workload(`on-${day}`, 'a', { [GPU]: 1 })).now += HOUR;
      storeStatus(cluster.delete(`on-${day}`));
      cluster.restart();
    }
    rebudget(cluster, to, { [GPU]: 1000 });
    const spent = { [GPU]: String(periods.indexOf(to) + 1) };
    expect(statusOf(cluster).budget.spent).toEqual(spent);
    storeStatus(cluster);
    expect(statusOf(cluster.restart()).budget.spent).toEqual(spent);
  },
);

test('a run that spans midnight is split between the days, and whole in the month', () => {
  const cluster = budgeted({ cpu: 1000 });
  cluster.now = Date.parse('2026-01-01T21:59:59Z');
  cluster.run(workload('night', 'a', { cpu: 1 })).now += HOUR;
  storeStatus(cluster);
  cluster.now += 4 * HOUR;
  expect(statusOf(cluster).budget).toMatchObject({ countedSince: '2026-01-02T00:00:00Z', spent: { cpu: '3' } });
  storeStatus(cluster);
  cluster.now -= 1000;
  expect(statusOf(rebudget(cluster, 'Month', { cpu: 1000 })).budget.spent).toEqual({ cpu: '5' });
});

test.each([
  { period: 'Week', spent: '7.5', countedSince: '2026-01-05T00:00:00Z' },
  { period: 'Month', spent: '7.5', countedSince: '2026-01-05T00:00:00Z' },
  { period: 'Day', spent: '0', countedSince: '2026-01-07T12:00:00Z' },
])('the status of a Week without totals opens as a $period', ({ period, spent, countedSince }) => {
  const cluster = rebudget(budgeted({}), period, { cpu: 10 });
  const budget = { periodStart: '2026-01-05T00:00:00Z', countedUntil: '2026-01-07T12:00:00Z', spent: { cpu: '7.5' } };
  cluster.now = Date.parse(budget.countedUntil);
  cluster.apply({ ...cluster.get('all', 'QueuePolicy'), status: { budget } });
  expect(statusOf(cluster.restart()).budget).toMatchObject({ spent: { cpu: spent }, countedSince });
});

test.each([
  { name: 'a recreated policy', drop: (cluster) => cluster.delete('all', 'QueuePolicy') },
  { name: 'a budget that is set again', drop: (cluster) => storeStatus(cluster.apply(policy('all', {}, 'Cohort'))) },
])('$name says since when it counts', ({ drop }) => {
  const cluster = budgeted({ cpu: 100 }).run(workload('runs', 'a', { cpu: 2 }));
  cluster.now += HOUR;
  storeStatus(cluster);
  drop(cluster);
  const countedSince = timestamp(rebudget(cluster, 'Day', { cpu: 100 }).now);
  cluster.now += HOUR;
  const { budget, conditions } = statusOf(cluster);
  expect(budget).toMatchObject({ periodStart: '2026-01-01T00:00:00Z', countedSince, spent: { cpu: '2' } });
  expect(conditions.at(-1).message).toContain(countedSince);
});

test.each(['reserved', 'stored', 'finished'])(
  'an elastic job that grows is counted once, with a restart when %s',
  (step) => {
    const cluster = budgeted({ cpu: 100 }).run(workload('small', 'a', podsOf(1, { cpu: 1 })));
    const annotations = { [Keys.workloadSliceReplacementFor]: 'default/small' };
    const reach = (reached, hours) => {
      if (reached === step) cluster.restart().decide();
      expect(statusOf(cluster).budget.spent).toEqual({ cpu: hours });
    };
    cluster.now += HOUR - 1000;
    const [decision] = cluster
      .apply(workload('large', 'a', podsOf(3, { cpu: 1 }), { metadata: { annotations } }))
      .decide();
    reach('reserved', '1');
    cluster.commit(decision);
    cluster.now += HOUR;
    reach('stored', '4');
    cluster.patch('small', { conditions: { Finished: true } }).now += HOUR;
    reach('finished', '7');
  },
);

test.each(['at the finish', 'after the finish'])('Pods that are found %s spend until they have gone', (when) => {
  const cluster = budgeted({ cpu: 100 }).run(workload('done', 'a', { cpu: 1 }));
  cluster.now += HOUR;
  if (when === 'after the finish') cluster.patch('done', { conditions: { Finished: true } });
  cluster.patch('done', { conditions: { Finished: true, PodsRemaining: [true, 'LeftOver'] } }).now += HOUR;
  expect(statusOf(cluster).budget.spent).toEqual({ cpu: '2' });
  cluster.patch('done', { conditions: { PodsRemaining: false } }).now += HOUR;
  expect(statusOf(cluster).budget.spent).toEqual({ cpu: '2' });
  expect(statusOf(cluster.restart()).budget.spent).toEqual({ cpu: '2' });
});
