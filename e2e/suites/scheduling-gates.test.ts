// Gates that are off by default, where the API server's own rules bear on them.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { clusterQueue, flavor, job, kueue, localQueue, priorityClass } from '../lib/objects.ts';
import { answer, checked, ProvisioningRequest } from '../lib/provisioning.ts';
import { elasticJob, liveSlices, scale } from '../lib/topology/scaling.ts';

const featureGates = {
  ConcurrentAdmission: true,
  ConfigurablePreemptions: true,
  ElasticJobsViaWorkloadSlicesFlavorChangeFromZero: true,
  ElasticJobsViaWorkloadSlicesWithPartialReplicaScaleUp: true,
  WaitForPodsReadyUnscheduledTimeout: true,
};
const waitForPodsReady = { timeout: '10m', unscheduledTimeout: '10s' };
const test = suite({ config: { featureGates, waitForPodsReady }, crds: ['provisioningrequests'] });

/** The queue `main`, with these CPUs in flavors that each add a toleration of their name. */
async function pools(t, cpus, spec?) {
  const names = Object.keys(cpus);
  const queue = clusterQueue(
    t.name('cq'),
    Object.fromEntries(names.map((name) => [t.name(name), { cpu: cpus[name] }])),
    spec,
  );
  const flavors = names.map((key) => flavor(t.name(key), { tolerations: [{ key, operator: 'Exists' }] }));
  await t.create(...flavors, queue, localQueue('main', t.name('cq')));
  await t.reaches(queue, 'Active');
}

const runOn = (t, name, wanted) =>
  t.eventually(async () => {
    const pods = await t.running(`job-name=${name}`, wanted.length);
    const added = pods.map(({ spec }) =>
      spec.tolerations.filter(({ key }) => !key.includes('/')).map(({ key }) => key),
    );
    assert.deepEqual(added.map(String), wanted);
  }, 30);

test('a job moves to the preferred flavor once that is free', async ({ t }) => {
  await pools(
    t,
    { reserved: 1, spot: 1 },
    { concurrentAdmissionPolicy: { migration: { mode: 'TryPreferredFlavors' } } },
  );
  const first = await t.create(job('first', 'main', { cpu: 1 }));
  await runOn(t, 'first', ['reserved']);
  await t.create(job('second', 'main', { cpu: 1 }));
  await runOn(t, 'second', ['spot']);
  await t.complete(first);
  await runOn(t, 'second', ['reserved']);
});

test('a job gets the nodes that were provisioned for its variant, and others when it moves', async ({ t }) => {
  const concurrentAdmissionPolicy = { migration: { mode: 'TryPreferredFlavors' } };
  await pools(t, { reserved: 1, spot: 1 }, { concurrentAdmissionPolicy, ...(await checked(t)) });
  await t.create(job('train', 'main', { cpu: 1 }));
  for (const pool of ['spot', 'reserved']) {
    const request = await t.eventually(async () => {
      const found = (await t.list(ProvisioningRequest)).find(({ metadata }) => metadata.name.includes(t.name(pool)));
      return found ?? assert.fail(`${pool} has no request`);
    });
    await answer(t, request, 'Provisioned');
    await runOn(t, 'train', [pool]);
    const [{ metadata }] = await t.running('job-name=train', 1);
    assert.equal(metadata.annotations['autoscaling.x-k8s.io/consume-provisioning-request'], request.metadata.name);
  }
  await t.eventually(async () => assert.equal((await t.list(ProvisioningRequest)).length, 1));
});

test('a job whose Pod finds no node is evicted after the shorter timeout', async ({ t }) => {
  await pools(t, { only: 2 });
  const lost = await t.create(job('lost', 'main', { cpu: 1 }, { template: { nodeSelector: { absent: 'yes' } } }));
  await t.workloadReaches(lost, 'PodsScheduled', 'False', 'WaitForScheduling');
  const evictions = [{ reason: 'PodsReadyTimeout', underlyingCause: 'WaitForScheduling', count: 1 }];
  await t.eventually(
    async () => assert.deepEqual((await t.workloadOf(lost)).status.schedulingStats?.evictions, evictions),
    30,
  );
  await t.workloadReaches(lost, 'QuotaReserved', 'False');
});

test('an elastic job grows in part, and from no Pods onto another flavor', async ({ t }) => {
  await pools(t, { small: 2, large: 3 });
  const manifest = elasticJob('grow', 1);
  manifest.metadata.annotations['kueue.x-k8s.io/elastic-job-scale-up-strategy'] = 'partial';
  const grow = await t.create(manifest);
  await runOn(t, 'grow', ['small']);
  await scale(t, grow, 3);
  await liveSlices(t, grow, ['admitted 2', 'pending 3']);
  await runOn(t, 'grow', ['small', 'small']);
  await t.patch(grow, { spec: { parallelism: 0 } });
  await t.eventually(() => liveSlices(t, grow, ['admitted 0']), 30);
  await scale(t, grow, 3);
  await runOn(t, 'grow', ['large', 'large', 'large']);
});

test('a rule of a PreemptionConfig preempts where the queue itself would not', async ({ t }) => {
  await pools(t, { only: 1 });
  const name = t.name('rules');
  const rule = {
    name: 'lower',
    preemptorSelector: {},
    preemptorPriorityClassSelector: { matchNames: [t.name('high')] },
    activationPolicy: { trigger: 'InsufficientQuota' },
    candidateSelectors: [{ scope: 'WithinClusterQueue', priority: { mode: 'Base', comparison: 'LessThan' } }],
  };
  await t.create({ ...kueue('PreemptionConfig', name, { rules: [rule] }), apiVersion: 'kueue.x-k8s.io/v1alpha1' });
  const annotations = { 'kueue.x-k8s.io/preemption-config-name': name };
  await t.patch(kueue('ClusterQueue', t.name('cq')), { metadata: { annotations } });
  const victim = await t.create(priorityClass(t.name('high'), 9), job('victim', 'main', { cpu: 1 }));
  await runOn(t, 'victim', ['only']);
  const urgent = job('urgent', 'main', { cpu: 1 });
  urgent.metadata.labels['kueue.x-k8s.io/priority-class'] = t.name('high');
  await t.create(urgent);
  const { status } = await t.workloadReaches(victim, 'Preempted', 'True', 'ConfigurablePreemption');
  assert.deepEqual(status.schedulingStats.evictions, [{ reason: 'Preempted', underlyingCause: name, count: 1 }]);
  await runOn(t, 'urgent', ['only']);
});
