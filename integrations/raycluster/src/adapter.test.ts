import { Keys, isTrue } from '@sluice/api';
import { setIn } from '@sluice/core';
import { reconcileJobs } from '@sluice/core/internal';
import { Stage, grouped, manifest, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { rayCluster } from './index.ts';
import { HOST_INDEX_LABEL, REPLICA_INDEX_LABEL, clusterPodSets } from './pod-sets.ts';

const group = (groupName, fields?) => ({ groupName, replicas: 2, template: template(), ...fields });
const cluster = (spec = {}, annotations?) =>
  manifest(
    rayCluster.kind,
    { spec: { headGroupSpec: { template: template() }, workerGroupSpecs: [group('small')], ...spec } },
    { annotations },
  );
const podSetsOf = (job) => clusterPodSets(job, job.spec, ['spec']);
const head = { name: 'head', count: 1 };
const small = { name: 'small', count: 2, podIndexLabel: REPLICA_INDEX_LABEL };

testContract(rayCluster, [
  {
    name: 'single-host and multi-host groups, with sidecars',
    job: cluster({
      workerGroupSpecs: [group('small'), group('TPU', { numOfHosts: 4 })],
      gcsFaultToleranceOptions: {},
      historyServerOptions: { collectorOptions: {} },
    }),
    podSets: [
      head,
      small,
      {
        name: 'tpu',
        count: 8,
        podIndexLabel: HOST_INDEX_LABEL,
        subGroupIndexLabel: REPLICA_INDEX_LABEL,
        subGroupCount: 2,
      },
    ],
  },
  {
    name: 'grouped',
    statuses: {
      started: { conditions: [{ type: 'RayClusterSuspended', status: 'False' }] },
      stopped: { observedGeneration: 1, conditions: [{ type: 'RayClusterSuspended', status: 'True' }] },
    },
    job: cluster({
      headGroupSpec: { template: grouped() },
      workerGroupSpecs: [group('small', { template: grouped() })],
    }),
    podSets: [head, small],
  },
]);

test.each([
  [{ replicas: 0, minReplicas: 3 }, 3],
  [{ replicas: 9, maxReplicas: 4, numOfHosts: 2 }, 8],
  [{ replicas: 0 }, 0],
  [{ minReplicas: 1, suspend: true }, 0],
  [{ numOfHosts: 0 }, 2],
])('a group with %j has %i Pods', (fields, count) => {
  expect(podSetsOf(cluster({ workerGroupSpecs: [group('g', fields)] }))[1].count).toBe(count);
});

test.each([
  ['a small request', { requests: { cpu: '100m', memory: '1Gi' } }, { cpu: '200m', memory: '1Gi' }],
  ['no resources', undefined, { cpu: '200m', memory: '256Mi' }],
  ['a large limit, which is its request', { limits: { cpu: 4 } }, { memory: '256Mi' }],
])('a fault-tolerant head with %s covers the Redis cleanup', (_, resources, requests) => {
  const headGroupSpec = { template: { spec: { containers: [{ name: 'ray', resources }] } } };
  const [{ template }] = podSetsOf(cluster({ headGroupSpec }, { 'ray.io/ft-enabled': 'True' }));
  expect(template.spec.containers[0].resources.requests).toEqual(requests);
});

test('the autoscaler is charged to the head, and the collector to every Pod', () => {
  const resources = { requests: { cpu: '2' } };
  const job = cluster({ enableInTreeAutoscaling: true, historyServerOptions: { collectorOptions: { resources } } });
  const cpus = podSetsOf(job).map(({ template }) => template.spec.containers.map((c) => c.resources.requests.cpu));
  expect(cpus).toEqual([
    ['1', '500m', '2'],
    ['1', '2'],
  ]);
});

test.each([
  [false, { state: 'ready' }, true],
  [false, { conditions: [{ type: 'HeadPodReady', status: 'True' }] }, false],
  [true, { conditions: [{ type: 'HeadPodReady', status: 'True' }] }, true],
])('with RayClusterHeadPodReady %s, the status %j is ready: %s', (RayClusterHeadPodReady, status, ready) => {
  const stage = new Stage([rayCluster], { configuration: { featureGates: { RayClusterHeadPodReady } } });
  stage.set(stage.start(cluster()), ['status'], status);
  expect(stage.units[0].ready).toBe(ready);
});

test.each([
  [{ enableInTreeAutoscaling: true }, 'spec.enableInTreeAutoscaling'],
  [{ workerGroupSpecs: [group('head')] }, 'spec.workerGroupSpecs[0].groupName'],
  [{ workerGroupSpecs: Array.from({ length: 18 }, (_, i) => group(`g${i}`)) }, 'spec.workerGroupSpecs'],
  [{ headGroupSpec: { template: {} } }, 'spec.headGroupSpec.template.spec.containers'],
])('field error %#: only if it is queued', (spec, field) => {
  const stage = new Stage([rayCluster]);
  expect(stage.refusedFields(cluster(spec))).toContain(field);
  expect(stage.refusedFields(setIn(cluster(spec), ['metadata', 'labels'], undefined))).toEqual([]);
});

test('a running cluster cannot lose its queue label', () => {
  const stage = new Stage([rayCluster]);
  const unlabelled = setIn(stage.start(cluster()), ['metadata', 'labels'], undefined);
  expect(stage.refusedFields(unlabelled)).toEqual([`metadata.labels[${Keys.queueName}]`]);
});

test('a running cluster that gains a group is stopped, and queued anew once its Pods are gone', () => {
  const stage = new Stage([rayCluster]);
  const job = stage.set(stage.start(cluster()), ['status', 'state'], 'ready');
  stage.submit(setIn(job, ['spec', 'workerGroupSpecs'], [...job.spec.workerGroupSpecs, group('more')]));
  stage.settle();
  expect(stage.latest(job).spec).toMatchObject({ suspend: true, headGroupSpec: { template: template() } });
  stage.set(job, ['status', 'state'], 'suspended');
  stage.settle();
  expect(stage.workloads.map((each) => [each.spec.podSets.length, isTrue(each, 'Admitted')])).toEqual([[3, false]]);
});

test('an elastic cluster that grew before it was up is ready with the workers that it was granted', () => {
  const stage = new Stage([rayCluster]);
  const job = stage.start(cluster({ enableInTreeAutoscaling: true }, { [Keys.elasticJob]: 'true' }));
  stage.set(job, ['spec', 'workerGroupSpecs', 0, 'replicas'], 5);
  stage.set(job, ['status'], { readyWorkerReplicas: 2, conditions: [{ type: 'HeadPodReady', status: 'True' }] });
  stage.settle();
  expect(stage.workloads.map((slice) => isTrue(slice, 'PodsReady'))).toEqual([true, false]);
});

test('workers are ranked by the labels that KubeRay gives them', () => {
  expect([REPLICA_INDEX_LABEL, HOST_INDEX_LABEL]).toEqual([
    'ray.io/worker-group-replica-index',
    'ray.io/replica-host-index',
  ]);
});

test('each template gets the flavor of its own pod set, in whatever order the admission lists them', () => {
  const stage = new Stage([rayCluster]);
  const stored = stage.submit(cluster());
  stage.settle();
  const podSetAssignments = [{ name: 'small', flavors: { cpu: 'spot' } }, { name: 'head' }];
  stage.set(stage.admit(stage.workloads[0]), ['status', 'admission', 'podSetAssignments'], podSetAssignments);
  stage.settle();
  const { headGroupSpec, workerGroupSpecs } = stage.latest(stored).spec;
  expect([headGroupSpec, ...workerGroupSpecs].map((role) => role.template.spec.nodeSelector)).toEqual([
    undefined,
    { 'example.com/pool': 'spot' },
  ]);
});

test('a group that resumes is queued before it runs', () => {
  const stage = new Stage([rayCluster]);
  const started = stage.start(cluster({ workerGroupSpecs: [group('small', { suspend: true })] }));
  expect(stage.submit(setIn(started, ['spec', 'workerGroupSpecs', 0, 'suspend'], false)).spec.suspend).toBe(true);
  stage.settle();
  expect(stage.workloads.map(({ spec, status }) => [spec.podSets[1].count, status])).toEqual([[2, undefined]]);
});

test.each([
  [undefined, 1],
  ['ready', 0],
])('31 s after it resumed, a cluster in the state %s is changed %i times to wake KubeRay', (state, changes) => {
  const stage = new Stage([rayCluster]);
  const started = stage.start(cluster());
  const lastTransitionTime = new Date(stage.store.now).toISOString();
  const conditions = [{ type: 'RayClusterSuspended', status: 'False', lastTransitionTime }];
  stage.set(started, ['status'], { state, conditions });
  const changesAfter = (seconds) => {
    stage.store.now += seconds * 1000;
    const { resourceVersion } = stage.latest(started).metadata;
    stage.settle();
    return Number(stage.latest(started).metadata.resourceVersion !== resourceVersion);
  };
  expect([30, 1, 60].map(changesAfter)).toEqual([0, changes, 0]);
});

test.each([
  ['runs on by default', {}, true, false],
  ['is stopped under the gate', { KubeRayEvictOnInconsistentTopologyRequest: true }, true, true],
  [
    'runs on under the gate if it has them after all',
    { KubeRayEvictOnInconsistentTopologyRequest: true },
    false,
    false,
  ],
  [
    'runs on without topology',
    { KubeRayEvictOnInconsistentTopologyRequest: true, TopologyAwareScheduling: false },
    true,
    false,
  ],
])('a cluster whose Workload lacks its ranks %s', (_, featureGates, lacks, stops) => {
  const stage = new Stage([rayCluster], { configuration: { featureGates } });
  const started = stage.start(cluster({ workerGroupSpecs: [group('tpu', { numOfHosts: 4 })] }));
  if (lacks) stage.set(stage.workloads[0], ['spec', 'podSets', 1, 'topologyRequest'], undefined);
  // As after a takeover, when other differences stop nothing.
  const { effects } = reconcileJobs(rayCluster, [started], { ...stage.context, isUneditedSince: () => true });
  expect(effects.some(({ next }) => next?.spec.suspend)).toBe(stops);
});
