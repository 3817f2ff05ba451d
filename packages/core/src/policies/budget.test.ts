import { keyOf, timestamp } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Cluster } from '../../test/cluster.ts';
import { flavor, policy, queue, workload } from '../../test/manifests.ts';
import { Scheduler } from '../index.ts';
import { periodAround } from './budget.ts';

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
