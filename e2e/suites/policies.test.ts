// QueuePolicy in the running manager.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { suite } from '../harness/suite.ts';
import { condition, podSet, workload } from '../lib/objects.ts';

const test = suite();

const policy = (t, spec) => ({
  apiVersion: 'sluice.dev/v1alpha1',
  kind: 'QueuePolicy',
  metadata: { name: t.name('policy') },
  spec: { targetRef: { kind: 'ClusterQueue', name: t.name('cq') }, ...spec },
});
const inForce = async (t, spec) => t.reaches(await t.create(policy(t, spec)), 'Active');
const needing = (name, cpu, spec = {}) => workload(name, 'main', [podSet('main', 1, { cpu })], spec);
const timeOf = (object, type) => Date.parse(condition(object, type).lastTransitionTime);

test('backfill lets a short job pass and holds a long one', async ({ t, expect }) => {
  await t.queue({ cpu: 4 }, { queueingStrategy: 'StrictFIFO' });
  const stored = await inForce(t, { backfill: true, runtime: { default: '1h' } });
  const first = await t.admitted(await t.create(needing('first', 2)));
  await t.staysPending(await t.create(needing('big', 4)));
  await t.staysPending(await t.create(needing('long', 1, { maximumExecutionTimeSeconds: 7200 })));
  await t.admitted(await t.create(needing('short', 1, { maximumExecutionTimeSeconds: 600 })));
  const [start] = await t.eventually(async () => (await t.get(stored)).status.reservedStarts.slice());
  expect([start.workload, Date.parse(start.time)]).toEqual([
    `${t.namespace}/big`,
    timeOf(first, 'Admitted') + 3_600_000,
  ]);
});

test('the default time limit ends a job, and the maximum keeps one out', async ({ t }) => {
  await t.queue({ cpu: 4 });
  await t.refused(t.create(policy(t, { runtime: { default: '2h', max: '1h' } })), /must not be longer than max/);
  await inForce(t, { runtime: { default: '2s', max: '1h' } });
  await t.workloadReaches(
    await t.create(needing('plain', 1)),
    'Evicted',
    'True',
    'DeactivatedDueToMaximumExecutionTimeExceeded',
  );
  await t.workloadReaches(
    await t.create(needing('greedy', 1, { maximumExecutionTimeSeconds: 3601 })),
    'QuotaReserved',
    'False',
    'ExceedsMaxRuntime',
  );
});

test('a preemptor waits for the minimum run time, and wakes by itself', async ({ t, expect }) => {
  await t.queue({ cpu: 1 }, { preemption: { withinClusterQueue: 'LowerPriority' } });
  await inForce(t, { minRuntime: { withinQueue: '10s' } });
  const young = await t.admitted(await t.create(needing('young', 1)));
  const urgent = await t.workloadReaches(
    await t.create(needing('urgent', 1, { priority: 1 })),
    'QuotaReserved',
    'False',
    'WaitingForMinRuntime',
  );
  expect(condition(urgent, 'QuotaReserved').message).toContain('/young');
  const evicted = await t.workloadReaches(young, 'Evicted');
  expect(timeOf(evicted, 'Evicted') - timeOf(young, 'Admitted')).toBeGreaterThanOrEqual(10_000);
});

test(
  'a budget is spent once, across a restart, and then holds new jobs',
  { concurrent: false },
  async ({ t, expect }) => {
    // Each second of this job costs one CPU-hour.
    await t.queue({ cpu: 4000 });
    const stored = await inForce(t, { budget: { period: 'Month', hours: { cpu: 3 } } });
    const spender = await t.admitted(await t.create(needing('spender', 3600)));
    const before = (await t.reaches(stored, 'BudgetSpent')).status.budget;
    await t.manager.stop('SIGKILL');
    await t.manager.start();
    await t.workloadReaches(await t.create(needing('held', 1)), 'QuotaReserved', 'False', 'BudgetSpent');
    const { countedUntil, spent } = await t.eventually(async () => {
      const { budget } = (await t.get(stored)).status;
      expect(budget.countedUntil).not.toBe(before.countedUntil);
      return budget;
    }, 40);
    expect(Number(spent.cpu)).toBe((Date.parse(countedUntil) - timeOf(spender, 'QuotaReserved')) / 1000);
    expect(await t.metrics()).toContainEqual(expect.objectContaining({ name: 'sluice_budget_hours', value: 3 }));
  },
);

test('a run keeps its time limit through an edit and a restart', { concurrent: false }, async ({ t, expect }) => {
  await t.queue({ cpu: 4 });
  const stored = await inForce(t, { runtime: { default: '1h' } });
  const runs = await t.admitted(await t.create(needing('runs', 1)));
  await t.patch(stored, { spec: { runtime: { default: '2s' } } });
  await t.manager.stop('SIGKILL');
  await t.manager.start();
  await t.workloadReaches(await t.create(needing('later', 1)), 'Evicted');
  const { spec, status } = await t.get(runs);
  expect([spec.active, status]).toEqual([true, runs.status]);
});

test('a job waits until the budget covers it, and a new period keeps what was spent', async ({ t, expect }) => {
  await t.queue({ cpu: 8000 });
  const stored = await inForce(t, { budget: { period: 'Month', hours: { cpu: 100 } } });
  const limited = (name) => needing(name, 3600, { maximumExecutionTimeSeconds: 60 });
  const first = await t.admitted(await t.create(limited('first')));
  const second = await t.workloadReaches(
    await t.create(limited('second')),
    'QuotaReserved',
    'False',
    'WaitingForBudget',
  );
  await t.delete(first);
  await t.admitted(second);
  const before = await t.eventually(async () => {
    const { budget } = (await t.get(stored)).status;
    expect(Number(budget.spent.cpu)).toBeGreaterThan(0);
    return budget;
  }, 30);
  await t.patch(stored, { spec: { budget: { period: 'Week' } } });
  await t.eventually(async () => {
    const { budget, conditions } = (await t.get(stored)).status;
    expect(conditions[0].observedGeneration).toBe(2);
    expect(budget.countedSince).toBe(before.countedSince);
    expect(Number(budget.spent.cpu)).toBeGreaterThanOrEqual(Number(before.spent.cpu));
  });
});
