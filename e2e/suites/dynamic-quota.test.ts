// Quotas that follow the capacity that a provider reports. Each scenario plays the provider's controller.
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { attempt } from '../lib/command-line.ts';
import { clusterQueue, cohort, flavor, holds, kueue, localQueue, podSet, timestamp, workload } from '../lib/objects.ts';

const alpha = (kind, name, spec) => ({ ...kueue(kind, name, spec), apiVersion: 'kueue.x-k8s.io/v1alpha1' });
const work = (name, queue, cpu) => workload(name, queue, [podSet('main', 1, { cpu })]);

const orchestrator = (t, name, [kind, root], effectiveCapacityMultiplier) =>
  alpha('DynamicQuotaOrchestrator', t.name(name), {
    capacityDiscovery: { providers: [{ name: t.name('cloud'), effectiveCapacityMultiplier }] },
    capacityDistribution: { subtreeRootQuotaRef: { kind, name: t.name(root) } },
  });

/** The queues 'a' and 'b' of the cohort 'org', with 10 and 20 CPUs that they do not lend. Returns their provider. */
async function organisation(t) {
  await t.create(flavor(t.name('default')), cohort(t.name('org')));
  for (const [name, nominalQuota] of Object.entries({ a: 10, b: 20 })) {
    const quotas = { [t.name('default')]: { cpu: { nominalQuota, lendingLimit: 0 } } };
    await t.create(clusterQueue(t.name(name), quotas, { cohortName: t.name('org') }), localQueue(name, t.name(name)));
  }
  const spec = { controllerName: 'example.com/cloud', orchestratedFlavors: [{ name: t.name('default') }] };
  return t.create(alpha('CapacityProvider', t.name('cloud'), spec));
}

function report(t, provider, cpu) {
  const { generation: observedGeneration } = provider.metadata;
  const synchronized = {
    type: 'CapacitySynchronized',
    status: 'True',
    reason: 'Read',
    message: '',
    observedGeneration,
  };
  return t.patchStatus(provider, {
    conditions: [{ ...synchronized, lastTransitionTime: timestamp() }],
    capacity: { flavors: [{ name: t.name('default'), resources: { cpu } }] },
  });
}

async function quotasOf(t) {
  const queues = await Promise.all(['a', 'b'].map((name) => t.get(kueue('ClusterQueue', t.name(name)))));
  return queues.map(({ status }) => status?.effectiveQuotas?.resourceGroups[0].flavors[0].resources[0].nominalQuota);
}

const quotasBecome = (t, expected) => t.eventually(async () => assert.deepEqual(await quotasOf(t), expected));

const test = suite({ config: { featureGates: { DynamicQuotaOrchestration: true } } });

test('quotas grow with the capacity and admit what waited; when they shrink, nothing is evicted', async ({ t }) => {
  const provider = await organisation(t);
  const large = await t.create(work('large', 'a', 16));
  await t.staysPending(large);
  const main = await t.create(orchestrator(t, 'main', ['Cohort', 'org'], '0.8'));
  await t.reaches(main, 'EffectiveCapacityComputed', 'False', 'ProviderNotReady');

  await report(t, provider, 60);
  const { status } = await t.reaches(main, 'Distributed', 'True', 'QuotasDistributed');
  assert.deepEqual(status.effectiveCapacity.flavors, [{ name: t.name('default'), resources: { cpu: '48' } }]);
  assert.deepEqual(await quotasOf(t), ['16', '32']);
  await t.admitted(large);

  await report(t, provider, 15);
  await quotasBecome(t, ['4', '8']);
  await t.staysPending(await t.create(work('late', 'b', 9)));
  assert.ok(!holds(await t.get(large), 'Evicted'));
});

test('quotas stay while the provider is behind its spec, and after the orchestrator is deleted', async ({ t }) => {
  const provider = await organisation(t);
  await report(t, provider, 3);
  const main = await t.create(orchestrator(t, 'main', ['Cohort', 'org']));
  await quotasBecome(t, ['1', '2']);

  const parameters = { apiGroup: 'example.com', kind: 'Region', name: 'east' };
  const edited = await t.patch(provider, { spec: { parameters } });
  await report(t, provider, 6);
  const { status } = await t.reaches(main, 'Distributed', 'False', 'EffectiveCapacityNotComputed');
  assert.deepEqual([status.effectiveCapacity, await quotasOf(t)], [undefined, ['1', '2']]);
  await report(t, edited, 6);
  await quotasBecome(t, ['2', '4']);

  await t.delete(main);
  const large = await t.create(work('large', 'a', 3));
  await t.staysPending(large);
  assert.match(
    (await attempt(t, 'doctor -o json')).stdout,
    RegExp(`${t.name('a')} keeps .*${t.name('main')}, which has gone`),
  );
  await t.patchStatus(kueue('ClusterQueue', t.name('a')), { effectiveQuotas: null });
  await t.admitted(large);
});

test("the shares follow a queue's nominalQuota, and an edit of the result is undone", async ({ t }) => {
  await report(t, await organisation(t), 60);
  await t.create(orchestrator(t, 'main', ['Cohort', 'org']));
  await quotasBecome(t, ['20', '40']);
  const { spec } = clusterQueue('', { [t.name('default')]: { cpu: 20 } });
  await t.patch(kueue('ClusterQueue', t.name('a')), { spec });
  await quotasBecome(t, ['30', '30']);
  await t.patchStatus(kueue('ClusterQueue', t.name('b')), { effectiveQuotas: null });
  await quotasBecome(t, ['30', '30']);
});

test('an orchestrator yields to one with a higher root, and takes over when that one goes', async ({ t }) => {
  await report(t, await organisation(t), 6);
  const low = await t.create(orchestrator(t, 'low', ['ClusterQueue', 'a']));
  await quotasBecome(t, ['6', undefined]);
  const high = await t.create(orchestrator(t, 'high', ['Cohort', 'org']));
  await t.reaches(low, 'Distributed', 'False', 'ConflictingDynamicQuotaOrchestrator');
  await quotasBecome(t, ['2', '4']);
  await t.delete(high);
  await quotasBecome(t, ['6', '4']);
});

test("the API server refuses a change of a provider's controller, and an orchestrator with no provider", async ({
  t,
}) => {
  await t.refused(t.patch(await organisation(t), { spec: { controllerName: 'example.com/other' } }), /immutable/);
  const empty = alpha('DynamicQuotaOrchestrator', t.name('empty'), { capacityDiscovery: { providers: [] } });
  await t.refused(t.create(empty), /at least 1 items/);
});
