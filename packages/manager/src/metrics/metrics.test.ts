import { pod } from '@sluice/adapter-pod';
import { defaultConfiguration, Keys } from '@sluice/api';
import { template } from '@sluice/testing';
import { expect, test } from 'vitest';
import { FAIR_SHARING, cohort, flavor, localQueue, queue, workload } from '../../../core/test/manifests.ts';
import { simulatedManager } from '../../test/simulated-manager.ts';
import { seriesIn } from '../../test/series.ts';
import { families, hasRole, ownerLabelsOf } from './catalog.ts';

const WITH_RESOURCES = { metrics: { enableClusterQueueResources: true } };
const work = (name, cpu, rest?) => workload(name, 'a', { cpu }, rest);

async function managerWith(settings, ...objects) {
  const manager = await simulatedManager(settings);
  await manager.create(flavor('on-demand'), ...objects);
  return manager;
}

test('what waits is counted once, and returns to zero', async () => {
  const waiting = [work('w1', 3), work('w2', 3), work('w3', '2500m')];
  const manager = await managerWith(WITH_RESOURCES, queue('a', { 'on-demand': { cpu: 2 } }), waiting);
  await manager.patch(waiting[0], { spec: { priority: 5 } });
  const figures = () => [
    manager.values('kueue_pending_workloads'),
    manager.values('kueue_pending_scheduling_hashes', { status: 'inadmissible' }),
    manager.values('kueue_cluster_queue_resource_pending'),
    manager.values('kueue_unadmitted_workloads', { reason: 'NoReservation', underlying_cause: 'ExceedsMaxQuota' }),
  ];
  expect(figures()).toEqual([[0, 3], [2], [8.5], [3]]);
  for (const one of waiting) await manager.delete(one);
  expect(figures()).toEqual([[0, 0], [0], [0], []]);
});

test('huge quantities do not overflow', async () => {
  const manager = await managerWith(WITH_RESOURCES, queue('a', { 'on-demand': { cpu: '1e30', memory: '100Ei' } }));
  expect(manager.values('kueue_cluster_queue_nominal_quota').map((value) => value.toPrecision(3))).toEqual([
    '1.00e+30',
    '1.15e+20',
  ]);
});

test("a Cohort's gauges follow a move in the tree, and outlive one of its ClusterQueues", async () => {
  const [a, b] = ['a', 'b'].map((name) => queue(name, { 'on-demand': { cpu: 2 } }, { cohortName: 'team' }));
  const team = cohort('team', [], { parentName: 'east' });
  const manager = await managerWith({}, team, cohort('east', { 'on-demand': { cpu: 1 } }), a, b, work('w', '1500m'));
  const subtree = (name) =>
    ['quota', 'resource_reservations', 'admitted_active_workloads'].flatMap((gauge) =>
      manager.values(`kueue_cohort_subtree_${gauge}`, { cohort: name }),
    );
  expect(subtree('east')).toEqual([5, 1.5, 1]);
  expect(manager.values('kueue_cohort_subtree_admitted_workloads_total')).toEqual([1, 1]);
  await manager.patch(team, { spec: { parentName: 'west' } });
  expect([subtree('east'), subtree('west')]).toEqual([
    [1, 0, 0],
    [4, 1.5, 1],
  ]);
  await manager.delete(b[0]);
  expect(subtree('west')).toEqual([2, 1.5, 1]);
});

test('a queue whose quotas are orchestrated says by whom', async () => {
  const [a] = queue('a', { 'on-demand': { cpu: 2 } });
  const manager = await managerWith({}, a);
  const orchestratorRef = { apiGroup: 'kueue.x-k8s.io', kind: 'DynamicQuotaOrchestrator', name: 'pool' };
  await manager.patchStatus(a, { status: { effectiveQuotas: { orchestratorRef, resourceGroups: [] } } });
  expect(manager.values('kueue_cluster_queue_info', { dynamic_quota_orchestrator: 'pool' })).toEqual([1]);
});

test('a ClusterQueue that moves or goes leaves no series behind', async () => {
  const [a] = queue('a', { 'on-demand': { cpu: 0 } }, { cohortName: 'east', fairSharing: { weight: 0 } });
  const lender = cohort('east', { 'on-demand': { cpu: 4 } });
  const manager = await managerWith(
    { ...WITH_RESOURCES, ...FAIR_SHARING },
    lender,
    a,
    localQueue('a', 'a'),
    work('w', 1),
  );
  const shares = () =>
    seriesIn(manager.text(), 'kueue_cluster_queue_weighted_share').map(({ labels, value }) => [labels.cohort, value]);
  expect(shares()).toEqual([['east', NaN]]);
  await manager.delete(work('w', 1));
  await manager.patch(a, { spec: { cohortName: 'west' } });
  expect(shares()).toEqual([['west', 0]]);
  await manager.delete(a);
  await manager.delete(localQueue('a', 'a'));
  expect(manager.values('sluice_resource_seconds_total'), 'its last reading is served once').toHaveLength(1);
  expect(manager.text()).not.toMatch(/"a"|"west"/);
});

test.each([
  ['the gate', { featureGates: { LocalQueueMetrics: false } }],
  ['the setting', { metrics: { localQueueMetrics: { enable: false } } }],
])('%s turns the series of LocalQueues off', async (_, settings) => {
  const manager = await managerWith(settings, queue('a', { 'on-demand': { cpu: 2 } }), work('w', 1));
  expect(manager.values('kueue_admitted_workloads_total')).toEqual([1]);
  expect(manager.text()).not.toContain('kueue_local_queue');
});

test('custom labels follow their objects, stay text, and keep to the tracked values', async () => {
  const customLabels = [
    { name: 'owner', sourceAnnotationKey: 'example.com/owner' },
    { name: 'constructor', sourceKind: 'LocalQueue' },
    { name: 'tier', sourceKind: 'Workload', trackedValues: ['gold'] },
  ];
  const [a, local] = queue('a', { 'on-demand': { cpu: 0 } });
  const tiered = (name, tier) => work(name, 1, { metadata: { labels: { tier } } });
  const settings = { featureGates: { CustomMetricLabels: true }, metrics: { customLabels } };
  const manager = await managerWith(
    settings,
    a,
    local,
    tiered('w1', 'gold'),
    tiered('w2', 'tin'),
    tiered('w3', 'lead'),
  );
  const owner = 'R&D "west"\\\nevil_metric{} 1';
  await manager.patch(a, { metadata: { annotations: { 'example.com/owner': owner } } });
  const pending = (custom_tier) =>
    manager.values('kueue_pending_workloads', { status: 'inadmissible', custom_owner: owner, custom_tier });
  expect([pending('gold'), pending('kueue.x-k8s.io/_UNTRACKED_VALUE_')]).toEqual([[1], [2]]);
  expect(manager.values('kueue_local_queue_status', { custom_constructor: '', active: 'True' })).toEqual([1]);
  expect(manager.values('evil_metric')).toEqual([]);
});

test('held quota is charged for as long as it was held, also between two scrapes', async () => {
  const manager = await managerWith({}, queue('a', { 'on-demand': { cpu: 8 } }), work('w1', '500m'), work('w2', 2));
  await manager.wait(98);
  await manager.delete(work('w2', 2));
  await manager.wait(98);
  await manager.delete(work('w1', 1));
  await manager.wait(1000);
  const labels = { cluster_queue: 'a', namespace: 'team', local_queue: 'a', flavor: 'on-demand', resource: 'cpu' };
  expect(manager.values('sluice_resource_seconds_total', labels)).toEqual([expect.closeTo(0.5 * 200 + 2 * 100, -1)]);
});

test('heads that want the same victim are counted', async () => {
  const member = (name) =>
    queue(name, { 'on-demand': { cpu: 1 } }, { cohortName: 'all', preemption: { reclaimWithinCohort: 'Any' } });
  const borrower = queue('a', { 'on-demand': { cpu: 0 } }, { cohortName: 'all' });
  const manager = await managerWith({}, borrower, member('b'), member('c'), work('big', 2));
  await manager.create(workload('b', 'b', { cpu: 1 }), workload('c', 'c', { cpu: 1 }));
  expect(manager.values('kueue_preemption_target_recomputations_total', { result: 'deferred_fit' })).toHaveLength(1);
  expect(manager.values('kueue_preempted_workloads_total', { reason: 'InCohortReclamation' })).toEqual([1]);
  expect(manager.values('kueue_admission_attempts_total', { result: 'success' })).toEqual([1]);
});

test("the removal of each Pod's gate is timed", async () => {
  const manager = await managerWith({}, queue('a', { 'on-demand': { cpu: 2 } }));
  const member = (name) => {
    const labels = { [Keys.queueName]: 'a', [Keys.podGroupName]: 'group' };
    const metadata = { name, labels, annotations: { [Keys.podGroupTotalCount]: '2' } };
    const manifest = { apiVersion: 'v1', kind: 'Pod', metadata, spec: template({ cpu: '1' }).spec };
    return pod.hold(manifest, { configuration: defaultConfiguration() });
  };
  await manager.create(member('one'), member('two'));
  const labels = { cluster_queue: 'a', name: 'kueue.x-k8s.io/admission', is_group: 'true' };
  expect(manager.values('kueue_pod_scheduling_gate_removal_seconds_count', labels)).toEqual([2]);
});

test('every series has the labels that the reference states, and appears once', async () => {
  const settings = { ...WITH_RESOURCES, ...FAIR_SHARING, admissionFairSharing: {} };
  const spec = { cohortName: 'all', preemption: { withinClusterQueue: 'LowerPriority' } };
  const template = { spec: { containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }] } };
  const metadata = { name: 'low', labels: { 'kueue.x-k8s.io/queue-name': 'a' } };
  const job = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata,
    spec: { suspend: true, parallelism: 1, completions: 1, template },
  };
  const manager = await managerWith(settings, queue('a', { 'on-demand': { cpu: 1 } }, spec), job);
  await manager.wait(5);
  await manager.create(work('high', 1, { priority: 9 }));
  await manager.wait(15);

  const all = seriesIn(manager.text());
  expect(new Set(all.map(({ name, labels }) => JSON.stringify([name, labels]))).size).toBe(all.length);
  for (const { name, labels } of all) {
    const family = families.find(
      (one) => one.name === name || (one.bounds && one.name === name.replace(/_[a-z]+$/, '')),
    );
    const stated = [...ownerLabelsOf(family), ...family.labels, ...(hasRole(family) ? ['replica_role'] : [])];
    expect(new Set(Object.keys(labels)), `of ${name}`).toEqual(
      new Set(name.endsWith('_bucket') ? [...stated, 'le'] : stated),
    );
  }
  for (const name of [
    'workload_creation_latency',
    'workload_eviction_latency',
    'pods_ready_to_evicted_time',
    'ready_wait_time',
  ]) {
    expect(manager.values(`kueue_${name}_seconds_count`), `of ${name}`).toEqual([1]);
  }
});
