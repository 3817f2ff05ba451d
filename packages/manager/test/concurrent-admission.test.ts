import { findCondition, holdsQuota, isTrue, Keys, variantOf } from '@sluice/api';
import { expect, test } from 'vitest';

import { flavor, queue } from '../../core/test/manifests.ts';
import { simulatedManager } from './simulated-manager.ts';

const apiVersion = 'kueue.x-k8s.io/v1beta2';
const FLAVORS = ['reserved', 'fixed', 'spot'];
const check = { apiVersion, kind: 'AdmissionCheck', metadata: { name: 'nodes' }, spec: { controllerName: 'a.b/c' } };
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

/** One CPU in each of three flavors. No flavor may ever hold more, or have more Pods. */
async function cluster(migration = {}, spec = {}) {
  const manager = await simulatedManager({ featureGates: { ConcurrentAdmission: true } });
  const concurrentAdmissionPolicy = { migration: { mode: 'TryPreferredFlavors', ...migration } };
  const quotas = Object.fromEntries(FLAVORS.map((name) => [name, { cpu: 1 }]));
  const flavors = FLAVORS.map((name) => flavor(name, { nodeLabels: { pool: name } }));
  await manager.create(flavors, check, high, queue('main', quotas, { concurrentAdmissionPolicy, ...spec }));
  const active = { type: 'Active', status: 'True', reason: 'Active', message: '' };
  await manager.patchStatus(check, {
    status: { conditions: [{ ...active, lastTransitionTime: '2026-01-01T00:00:00Z' }] },
  });

  const all = (kind) => [...manager.runtime.cache.find(kind).values()];
  const workloads = () => all({ apiVersion, kind: 'Workload' });
  const parentOf = (name) => workloads().find(({ metadata }) => metadata.ownerReferences[0].name === name);
  const variantsOf = (name) =>
    Object.fromEntries(
      workloads()
        .filter((each) => variantOf(each)?.parent === `team/${parentOf(name)?.metadata.name}`)
        .map((each) => [variantOf(each).flavor, each]),
    );
  const overdrawn = [];
  manager.runtime.cache.find({ apiVersion, kind: 'Workload' }).listen(() => {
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
  await c.patch(c.parentOf(waiting), { spec: { active: false } });
  expect(c.variantsOf(waiting)).toEqual({});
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

const checked = { admissionChecksStrategy: { admissionChecks: [{ name: 'nodes' }] } };

test('checks run in all flavors at once, and the job gets the updates of the first that is Ready', async () => {
  const c = await cluster({}, checked);
  await c.create(job('a'));
  expect(await c.pools('a')).toEqual([undefined]);
  expect(Object.values(c.variantsOf('a')).map(holdsQuota)).toEqual([true, true, true]);
  await c.answer(c.variantsOf('a').fixed, 'Ready', [{ name: 'main', annotations: { from: 'fixed' } }]);
  expect(await c.pools('a')).toEqual(['fixed']);
  expect(c.get(job('a')).spec.template.metadata.annotations.from).toBe('fixed');
  expect(Object.keys(c.variantsOf('a'))).toEqual(['reserved', 'fixed']);

  await c.answer(c.variantsOf('a').reserved, 'Ready');
  expect(await c.pools('a')).toEqual(['reserved']);
  expect(c.get(job('a')).spec.template.metadata.annotations.from).toBeUndefined();
  expect(Object.keys(c.variantsOf('a'))).toEqual(['reserved']);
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

test('with failing writes and watches, no flavor is given twice, and all three come to be used', async () => {
  const c = await cluster({}, preempting);
  c.faults.isOn = true;
  for (const each of [job('a'), job('b'), urgent('x'), job('c'), urgent('y')]) await c.create(each);
  await c.wait(60);
  await c.delete(job('x'));
  await c.wait(60);
  c.faults.isOn = false;
  await c.wait(600);
  const pools = await c.pools('y', 'a', 'b', 'c');
  expect(pools[0]).toBe('reserved');
  expect(pools.toSorted()).toEqual(['fixed', 'reserved', 'spot', undefined]);
});
