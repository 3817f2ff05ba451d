import { findCondition, holdsQuota, isTrue, keyOf, Keys, variantOf } from '@sluice/api';
import { expect, test } from 'vitest';

import { flavor, queue } from '../../core/test/manifests.ts';
import { simulatedManager } from './simulated-manager.ts';

const apiVersion = 'kueue.x-k8s.io/v1beta2';
const FLAVORS = ['reserved', 'fixed', 'spot'];
const check = { apiVersion, kind: 'AdmissionCheck', metadata: { name: 'nodes' }, spec: { controllerName: 'a.b/c' } };
const main = { kind: 'ClusterQueue', metadata: { name: 'main' } };
const high = { apiVersion, kind: 'WorkloadPriorityClass', metadata: { name: 'high' }, value: 9 };
const job = (name, labels = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, labels: { [Keys.queueName]: 'main', ...labels } },
  spec: {
    suspend: true,
    template: {
      spec: { restartPolicy: 'Never', containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }] },
    },
  },
});
const urgent = (name) => job(name, { [Keys.priorityClass]: 'high' });

/** One CPU in each of three flavors. No flavor may ever hold more. */
async function cluster(migration = {}, spec = {}, options = {}) {
  const featureGates = { ConcurrentAdmission: true, ConfigurablePreemptions: true, PriorityBoost: true };
  const manager = await simulatedManager({ featureGates }, undefined, options);
  const concurrentAdmissionPolicy = { migration: { mode: 'TryPreferredFlavors', ...migration } };
  const quotas = Object.fromEntries(FLAVORS.map((name) => [name, { cpu: 1 }]));
  const flavors = FLAVORS.map((name) => flavor(name, { nodeLabels: { pool: name } }));
  await manager.create(flavors, check, high, queue('main', quotas, { concurrentAdmissionPolicy, ...spec }));
  const active = { type: 'Active', status: 'True', reason: 'Active', message: '' };
  await manager.patchStatus(check, {
    status: { conditions: [{ ...active, lastTransitionTime: '2026-01-01T00:00:00Z' }] },
  });

  const workloads = () => manager.store.list('workloads');
  const parentOf = (name) => workloads().find(({ metadata }) => metadata.ownerReferences[0].name === name);
  const variantsOf = (name) =>
    Object.fromEntries(
      workloads()
        .filter((each) => variantOf(each)?.parent === `team/${parentOf(name)?.metadata.name}`)
        .map((each) => [variantOf(each).flavor, each]),
    );
  const overdrawn = [];
  manager.store.listeners.add(({ plural }) => {
    if (plural !== 'workloads') return;
    const holders = workloads().filter(holdsQuota);
    const held = holders.map((each) => {
      const family = variantOf(each)?.parent ?? `team/${each.metadata.name}`;
      return `${each.status.admission.podSetAssignments[0].flavors.cpu} ${family}`;
    });
    const flavorsHeld = [...new Set(held)].map((each) => each.split(' ')[0]);
    if (new Set(flavorsHeld).size < flavorsHeld.length) overdrawn.push(held);
  });
  return {
    ...manager,
    workloads,
    parentOf,
    variantsOf,
    activeFlavorsOf: (name) => FLAVORS.filter((each) => variantsOf(name)[each].spec.active),
    async pools(...names) {
      await manager.wait(60);
      expect(overdrawn).toEqual([]);
      return names.map((name) => {
        const { spec: stored } = manager.get(job(name));
        return stored.suspend ? undefined : stored.template.spec.nodeSelector.pool;
      });
    },
    evictionsOf: (name) => parentOf(name).status.schedulingStats?.evictions.map(({ reason }) => reason) ?? [],
    answer(variant, state, podSetUpdates?) {
      const [entry] = variant.status.admissionChecks;
      return manager.patchStatus(variant, { status: { admissionChecks: [{ ...entry, state, podSetUpdates }] } });
    },
  };
}

test.each([
  [{}, ['reserved', 'fixed']],
  [{ constraints: { lastAcceptableFlavorName: 'reserved' } }, ['reserved', 'spot']],
  [{ mode: 'RetainFirstAdmission' }, ['fixed', 'spot']],
])('under %j, the jobs behind one that ends come to run on %j', async (migration, after) => {
  const c = await cluster(migration);
  for (const name of ['a', 'b', 'c']) await c.create(job(name));
  expect(await c.pools('a', 'b', 'c')).toEqual(FLAVORS);
  expect(['a', 'b', 'c'].flatMap(c.evictionsOf)).toEqual([]);
  await c.delete(job('a'));
  await c.wait(120);
  expect(await c.pools('b', 'c')).toEqual(after);
  expect(c.evictionsOf('b')).toEqual(after[0] === 'fixed' ? [] : ['FlavorMigration']);
  expect(c.workloads().filter(holdsQuota)).toEqual([c.parentOf('b'), c.parentOf('c')]);
});

test('jobs that come at once start on a flavor each, and the one too many says why it waits', async () => {
  const c = await cluster({ mode: 'RetainFirstAdmission' });
  const names = ['a', 'b', 'c', 'd'];
  await c.create(names.map((name) => job(name)));
  const pools = await c.pools(...names);
  expect(pools.toSorted()).toEqual(['fixed', 'reserved', 'spot', undefined]);
  const waiting = names[pools.indexOf(undefined)];
  expect(findCondition(c.parentOf(waiting), 'QuotaReserved').reason).toBe('WaitingForVariants');
  expect(Object.keys(c.variantsOf(waiting))).toEqual(FLAVORS);
  await c.wait(10);
  expect(c.get(main).status).toMatchObject({ pendingWorkloads: 1, admittedWorkloads: 3 });
  const total = (metric) => c.values(`kueue_${metric}`).reduce((a, b) => a + b, 0);
  const metrics = ['pending_workloads', 'admitted_active_workloads', 'admitted_workloads_total'];
  expect(metrics.map(total)).toEqual([1, 3, 3]);
  await c.patch(c.parentOf(waiting), { spec: { active: false } });
  expect(c.variantsOf(waiting)).toEqual({});
});

test('a variant that has lost its owner is deleted, and gets no quota of its own', async () => {
  const c = await cluster({ mode: 'RetainFirstAdmission' });
  for (const name of ['a', 'b', 'c', 'd']) await c.create(job(name));
  expect(await c.pools('a', 'd')).toEqual(['reserved', undefined]);
  const orphan = c.variantsOf('d').reserved;
  expect(orphan.metadata.labels[Keys.parentJobUid]).toBe(c.get(job('d')).metadata.uid);
  await c.patch(orphan, { metadata: { ownerReferences: null } });
  await c.delete(job('a'));
  await c.wait(60);
  expect(c.workloads().map(({ metadata }) => metadata.uid)).not.toContain(orphan.metadata.uid);
  expect(await c.pools('d')).toEqual(['reserved']);
});

const preempting = { preemption: { withinClusterQueue: 'LowerPriority' } };

test('a job takes a free flavor before it preempts, and preempts in one flavor only', async () => {
  const c = await cluster({ mode: 'RetainFirstAdmission' }, preempting);
  for (const each of [job('a'), job('b'), urgent('x')]) await c.create(each);
  expect(await c.pools('a', 'b', 'x')).toEqual(FLAVORS);
  await c.create(urgent('y'));
  expect(await c.pools('a', 'b', 'x', 'y')).toEqual([undefined, 'fixed', 'spot', 'reserved']);
  await c.create(urgent('z'));
  expect(await c.pools('b', 'z')).toEqual([undefined, 'fixed']);
  expect(['a', 'b'].map(c.evictionsOf)).toEqual([['Preempted'], ['Preempted']]);
});

test('the variants of flavors that a running job does not want are deactivated until it is evicted', async () => {
  const c = await cluster({ mode: 'RetainFirstAdmission' }, preempting);
  await c.create(job('a'));
  expect(await c.pools('a')).toEqual(['reserved']);
  expect(c.activeFlavorsOf('a')).toEqual(['reserved']);
  await c.patch(c.variantsOf('a').spot, { spec: { active: true } });
  expect(await c.pools('a')).toEqual(['reserved']);
  expect(c.activeFlavorsOf('a')).toEqual(['reserved']);
  expect(c.get(main).status).toMatchObject({ pendingWorkloads: 0, reservingWorkloads: 1 });

  for (const name of ['x', 'y', 'z']) await c.create(urgent(name));
  expect(await c.pools('a', 'z')).toEqual([undefined, 'reserved']);
  expect(c.activeFlavorsOf('a')).toEqual(FLAVORS);
  await c.delete(job('y'));
  expect(await c.pools('a')).toEqual(['spot']);
  await c.delete(job('a'));
  await c.wait(60);
  expect(c.workloads()).toHaveLength(2 * (1 + FLAVORS.length));
});

const checked = { admissionChecksStrategy: { admissionChecks: [{ name: 'nodes' }] } };

test('checks run in all flavors at once, and the job gets the updates of the first that is Ready', async () => {
  const c = await cluster({}, checked);
  await c.create(job('a'));
  expect(await c.pools('a')).toEqual([undefined]);
  expect(Object.values(c.variantsOf('a')).map(holdsQuota)).toEqual([true, true, true]);
  await c.answer(c.variantsOf('a').fixed, 'Ready', [{ name: 'main', annotations: { from: 'fixed' } }]);
  expect(await c.pools('a')).toEqual(['fixed']);
  expect(c.get(job('a')).spec.template.metadata.annotations.from).toBe('fixed');
  expect(c.activeFlavorsOf('a')).toEqual(['reserved', 'fixed']);

  await c.answer(c.variantsOf('a').reserved, 'Ready');
  expect(await c.pools('a')).toEqual(['reserved']);
  expect(c.get(job('a')).spec.template.metadata.annotations.from).toBeUndefined();
  expect(c.activeFlavorsOf('a')).toEqual(['reserved']);
});

test('a rejection stops the job and rules out one flavor, and the last one deactivates it', async () => {
  const c = await cluster({}, checked);
  await c.create(job('a'));
  await c.answer(c.variantsOf('a').reserved, 'Ready');
  await c.answer(c.variantsOf('a').reserved, 'Rejected');
  expect(await c.pools('a')).toEqual([undefined]);
  expect(FLAVORS.map((name) => holdsQuota(c.variantsOf('a')[name]))).toEqual([false, true, true]);
  for (const name of ['fixed', 'spot']) await c.answer(c.variantsOf('a')[name], 'Rejected');
  expect(c.parentOf('a').spec.active).toBe(false);
  expect(c.workloads().filter((each) => isTrue(each, 'QuotaReserved'))).toEqual([]);
});

test('a variant that asks for less than its parent is never used', async () => {
  const c = await cluster();
  const large = job('large');
  large.spec.parallelism = 2;
  await c.create(large);
  const variant = c.variantsOf('large').spot;
  await c.patch(variant, { spec: { podSets: [{ ...variant.spec.podSets[0], count: 1 }] } });
  expect(await c.pools('large')).toEqual([undefined]);
  expect(c.variantsOf('large').spot.spec.podSets[0].count).toBe(2);
});

test("a boost of a waiting job's priority reaches its variants", async () => {
  const c = await cluster({ mode: 'RetainFirstAdmission' }, preempting);
  for (const name of ['a', 'b', 'c', 'd']) await c.create(job(name));
  await c.patch(c.parentOf('d'), { metadata: { annotations: { [Keys.priorityBoost]: '5' } } });
  expect(await c.pools('a', 'd')).toEqual([undefined, 'reserved']);
});

test('a queue that dispatches to other clusters has no variants', async () => {
  const c = await cluster({}, { admissionChecksStrategy: { admissionChecks: [{ name: 'fleet' }] } });
  const fleet = { ...check, metadata: { name: 'fleet' }, spec: { controllerName: Keys.multiKueue } };
  await c.create(fleet, job('a'));
  expect(
    c.runtime.supervisor.read((scheduler) => scheduler.standingOf(keyOf(c.parentOf('a')))).hasVariants,
  ).toBeUndefined();
});

test('jobs that may all preempt each other come to rest', async () => {
  const c = await cluster({ mode: 'RetainFirstAdmission' });
  const rule = {
    name: 'all',
    activationPolicy: { trigger: 'Always' },
    candidateSelectors: [{ scope: 'WithinClusterQueue' }],
  };
  await c.create({
    apiVersion: 'kueue.x-k8s.io/v1alpha1',
    kind: 'PreemptionConfig',
    metadata: { name: 'all' },
    spec: { rules: [rule] },
  });
  await c.patch(main, { metadata: { annotations: { [Keys.preemptionConfigName]: 'all' } } });
  const names = ['a', 'b', 'c', 'd'];
  for (const name of names) await c.create(job(name));
  await c.wait(120);
  const { version } = c.store;
  expect((await c.pools(...names)).filter(Boolean)).toHaveLength(3);
  expect(c.store.version).toBe(version);
});

const SPOILERS = {
  deleted: (store, { metadata }) => store.delete('workloads', metadata),
  deactivated: (store, { metadata }) => store.patch('workloads', metadata, { spec: { active: false } }),
};
const isTakeover = ({ path, body }) =>
  path.endsWith('/status') && !path.includes('-variant-') && /"admission":\{/.test(JSON.stringify(body));

test.each(Object.keys(SPOILERS))('a variant that is %s while its parent takes over frees nothing', async (how) => {
  let isSlow = true;
  const delayOf = (request) => (isSlow && isTakeover(request) ? 8000 : 0);
  const c = await cluster({ mode: 'RetainFirstAdmission' }, {}, { delayOf });
  await c.create(job('a'));
  isSlow = false;
  expect([c.parentOf('a'), c.variantsOf('a').reserved].map(holdsQuota)).toEqual([false, true]);
  SPOILERS[how](c.store, c.variantsOf('a').reserved);
  await c.create(job('b'));
  expect((await c.pools('a', 'b')).map(Boolean)).toEqual([true, true]);
});

const SEEDS = Array.from({ length: Number(process.env.SLUICE_VARIANT_SEEDS ?? 8) }, (_, index) => index + 1);

test.each(SEEDS)(
  'seed %i: no flavor is ever given twice, and in the end none is idle while a job waits',
  async (seed) => {
    const mode = seed % 3 === 0 ? 'RetainFirstAdmission' : 'TryPreferredFlavors';
    const c = await cluster({ mode }, { ...preempting, ...(seed % 2 === 0 && checked) }, { seed });
    const { dice, store, faults } = c;
    const jobs = () => store.list('jobs').map(({ metadata }) => metadata.name);
    const variants = () => c.workloads().filter(variantOf);
    const withAny = (all, act) => all.length > 0 && act(dice.pick(all));
    function answer(variant, state) {
      const admissionChecks = variant.status.admissionChecks.map((entry) => ({ ...entry, state }));
      store.patchStatus('workloads', variant.metadata, { status: { admissionChecks } });
    }
    const isChecked = (variant) => holdsQuota(variant) && variant.status.admissionChecks?.[0].state === 'Pending';

    // The moment at which a variant is admitted is short, so something happens at just that moment.
    store.listeners.add(({ before, after }) => {
      if (!faults.isOn || !after || !variantOf(after) || isTrue(before, 'Admitted') || !isTrue(after, 'Admitted'))
        return;
      if (dice.chance(0.4)) c.soon(() => c.get(after) && dice.pick(Object.values(SPOILERS))(store, after));
    });
    const steps = [
      (index) => jobs().length < 6 && c.create(dice.pick([job, urgent])(`j${index}`)),
      (index) => jobs().length < 6 && c.create(job(`j${index}`)),
      () => withAny(jobs(), (name) => c.delete(job(name))),
      () => withAny(variants(), (variant) => SPOILERS.deleted(store, variant)),
      () => withAny(c.workloads().filter(holdsQuota), (any) => SPOILERS.deleted(store, any)),
      () => withAny(variants().filter(isChecked), (variant) => answer(variant, 'Retry')),
      () => dice.chance(0.5) && c.restart(),
    ];
    faults.isOn = true;
    for (let index = 0; index < 40; index++) {
      await dice.pick(steps)(index);
      for (const variant of variants().filter(isChecked)) if (dice.chance(0.5)) answer(variant, 'Ready');
      await c.wait(dice.pick([0.02, 0.1, 1, 8]));
    }

    faults.isOn = false;
    for (const variant of variants()) if (!variant.spec.active) SPOILERS.deleted(store, variant);
    for (let round = 0; round < 30; round++) {
      for (const each of c.workloads())
        if (!each.spec.active) store.patch('workloads', each.metadata, { spec: { active: true } });
      for (const variant of variants().filter(isChecked)) answer(variant, 'Ready');
      await c.wait(40);
    }
    const used = (await c.pools(...jobs())).filter(Boolean);
    expect(new Set(used).size).toBe(Math.min(jobs().length, FLAVORS.length));
    expect(c.workloads().filter(holdsQuota)).toHaveLength(used.length);
    const allowed = mode === 'TryPreferredFlavors' ? FLAVORS.slice(0, used.length) : FLAVORS;
    expect(allowed).toEqual(expect.arrayContaining(used));
  },
);
