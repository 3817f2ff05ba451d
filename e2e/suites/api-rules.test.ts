// What the kueue.x-k8s.io kinds default, refuse and protect.
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { clusterQueue, cohort, flavor, job, kueue, podSet, podTemplate, workload } from '../lib/objects.ts';
import {
  IN_USE,
  admissionCheck,
  checks,
  container,
  finish,
  holding,
  run,
  statusBecomes,
  work,
} from '../lib/scheduling.ts';

const test = suite();

test('a minimal object is stored with its defaults and finalizer', async ({ t }) => {
  const cq = await t.create(kueue('ClusterQueue', t.name('cq')));
  assert.deepEqual(cq.spec, {
    queueingStrategy: 'BestEffortFIFO',
    stopPolicy: 'None',
    flavorFungibility: { whenCanBorrow: 'MayStopSearch', whenCanPreempt: 'TryNextFlavor' },
    preemption: { withinClusterQueue: 'Never', reclaimWithinCohort: 'Never', borrowWithinCohort: { policy: 'Never' } },
  });
  assert.deepEqual(
    [cq, await t.create(flavor(t.name('x')))].map((o) => o.metadata.finalizers),
    [[IN_USE], [IN_USE]],
  );
  const { spec, metadata } = await t.create(workload('bare', 'main', [{ template: podTemplate({ cpu: 1 }) }]));
  assert.deepEqual(
    [spec.active, spec.podSets[0].name, spec.podSets[0].count, metadata.finalizers],
    [true, 'main', 1, undefined],
  );
});

test('a ClusterQueue that contradicts itself is refused', async ({ t }) => {
  const refused = (quotas, spec, path) => t.refused(t.create(clusterQueue(t.name('cq'), quotas, spec)), path);
  await refused({ x: { cpu: -1 } }, {}, /resources\[0\]\.nominalQuota/);
  await refused({ x: { cpu: { nominalQuota: 1, lendingLimit: 1 } } }, {}, /resources\[0\]\.lendingLimit/);
  await refused(
    { x: { cpu: { nominalQuota: 1, lendingLimit: 2 } } },
    { cohortName: 'all' },
    /resources\[0\]\.lendingLimit/,
  );
  await refused({ x: { cpu: 1, memory: 1 }, y: { memory: 1, cpu: 1 } }, {}, /flavors\[1\]\.resources\[0\]\.name/);
  await refused([{ x: { cpu: 1 } }, { y: { cpu: 1 } }], {}, /resourceGroups\[1\]\.coveredResources\[0\]/);
  await refused([{ x: { cpu: 1 } }, { x: { memory: 1 } }], {}, /resourceGroups\[1\]\.flavors\[0\]\.name/);
  await refused(
    { x: { cpu: 1 } },
    { namespaceSelector: { matchExpressions: [{ key: 'a', operator: 'In' }] } },
    /spec\.namespaceSelector/,
  );
  await refused(
    { x: { cpu: 1 } },
    { admissionChecksStrategy: { admissionChecks: [{ name: 'c', onFlavors: ['y'] }] } },
    /admissionChecks\[0\]\.onFlavors\[0\]/,
  );
  await refused({ x: { cpu: 1 } }, { fairSharing: { weight: '1n' } }, /spec\.fairSharing/);
});

test('a Cohort needs a parent to have limits, and may then lend more than its own quota', async ({ t }) => {
  const quotas = { x: { cpu: { nominalQuota: 1, lendingLimit: 5, borrowingLimit: 1 } } };
  await t.refused(t.create(cohort(t.name('org'), quotas)), /borrowingLimit.*lendingLimit/s);
  await t.refused(t.create(cohort(t.name('org'), undefined, { fairSharing: { weight: -1 } })), /spec\.fairSharing/);
  await t.create(cohort(t.name('org'), quotas, { parentName: t.name('root') }));
});

test('a ResourceFlavor with labels or taints that no node could have is refused', async ({ t }) => {
  const taint = { key: 'spot', effect: 'NoSchedule' };
  await t.refused(t.create(flavor(t.name('x'), { nodeLabels: { 'not a key': 'v' } })), /spec\.nodeLabels/);
  await t.refused(
    t.create(flavor(t.name('x'), { nodeTaints: [taint, { ...taint, value: 'again' }] })),
    /spec\.nodeTaints\[1\]/,
  );
  await t.refused(
    t.patch(await t.create(flavor(t.name('x'))), { spec: { nodeTaints: [{ ...taint, value: 'not a value' }] } }),
    /nodeTaints\[0\]\.value/,
  );
});

test('a Workload that could cheat the count is refused', async ({ t }) => {
  await t.refused(t.create(work('negative', 'main', -1)), /containers\[0\]\.resources\.requests\[cpu\]/);
  await t.refused(t.create(work('reserved', 'main', { pods: 1 })), /resources\.requests\[pods\]/);
  await t.refused(
    t.create(work('label', 'main', 1, { template: { labels: { a: 'not a value' } } })),
    /template\.metadata\.labels/,
  );
  await t.refused(
    t.create(
      workload(
        'twice',
        'main',
        ['a', 'b'].map((name) => podSet(name, 2, { cpu: 1 }, { minCount: 1 })),
      ),
    ),
    /spec\.podSets/,
  );
});

test(
  'a Job may repeat an environment variable in any container, and its Workload keeps the last',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await t.queue({ cpu: 1 });
    const env = [
      { name: 'MODE', value: 'a' },
      { name: 'MODE', value: 'b' },
    ];
    const template = {
      initContainers: [container('setup', {}, { env })],
      containers: [container('main', { requests: { cpu: 1 } }, { env })],
    };
    const admitted = await run(t, job('repeats', 'main', {}, { template }));
    assert.deepEqual(admitted.spec.podSets[0].template.spec.initContainers[0].env, env.slice(1));
    await t.running('job-name=repeats', 1);
  },
);

test('while a Workload holds quota its shape, queue and admission are fixed, and a user cannot lower its reclaimable Pods', async ({
  t,
}) => {
  await t.queue({ cpu: 9 });
  const held = await run(t, work('held', 'main', 1, { pods: 3 }));
  await t.refused(t.patch(held, { spec: { podSets: [podSet('main', 4, { cpu: 1 })] } }), /spec\.podSets/);
  await t.refused(t.patch(held, { spec: { queueName: null } }), /queueName/);
  await t.refused(t.patchStatus(held, { admission: { clusterQueue: 'elsewhere' } }), /status\.admission/);
  await t.refused(t.patchStatus(held, { admission: null }), /status\.admission/);
  const reclaim = (count) => t.patchStatus(held, { reclaimablePods: [{ name: 'main', count }] });
  await t.refused(reclaim(4), /reclaimablePods\[main\]\.count/);
  await reclaim(2);
  await t.refused(reclaim(1), /reclaimablePods\[main\]\.count/);
});

test('a deleted ClusterQueue admits nobody, and stays until its last Workload is done', async ({ t }) => {
  const cq = await t.queue({ cpu: 9 });
  await run(t, work('last', 'main', 1));
  await t.delete(cq);
  await t.reaches(cq, 'Active', 'False', 'Terminating');
  await t.create(work('late', 'main', 1));
  await holding(t, 'last');
  await statusBecomes(t, cq, { pendingWorkloads: 1, admittedWorkloads: 1 });
  await finish(t, 'last');
  await t.gone(cq);
});

test('a deleted flavor or check stays while a ClusterQueue names it', async ({ t }) => {
  const cq = await t.queue({ cpu: 1 }, await checks(t, { budget: [] }));
  const used = [flavor(t.name('default')), admissionCheck(t.name('budget'))];
  await t.eventually(async () => assert.deepEqual((await t.get(used[1])).metadata.finalizers, [IN_USE]));
  for (const object of used) await t.delete(object);
  await t.reaches(await t.create(work('still', 'main', 1)), 'QuotaReserved');
  await t.consistently(async () => assert.ok((await t.get(used[0])) && (await t.get(used[1]))), 1.5);
  await finish(t, 'still');
  await t.delete(cq);
  for (const object of used) await t.gone(object);
});

test('the Cohort column points at the field that holds the cohort', async ({ t }) => {
  const { spec } = await t.get({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'clusterqueues.kueue.x-k8s.io' },
  });
  const paths = spec.versions.map((v) => [
    v.name,
    v.additionalPrinterColumns.find((c) => c.name === 'Cohort').jsonPath,
  ]);
  assert.equal(Object.fromEntries(paths).v1beta2, '.spec.cohortName');
});
