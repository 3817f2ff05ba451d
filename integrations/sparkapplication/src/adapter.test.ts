import { Keys } from '@sluice/api';
import { Stage, manifest, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { sparkApplication } from './index.ts';
import { resourcesOf } from './resources.ts';

const application = (spec = {}, executor = {}) =>
  manifest(sparkApplication.kind, {
    spec: { type: 'Scala', driver: { memory: '512m' }, executor: { instances: 2, ...executor }, ...spec },
  });
const podSets = [
  { name: 'driver', count: 1 },
  { name: 'executor', count: 2 },
];
const tolerating = (key) => ({ tolerations: [{ key, operator: 'Exists' }] });

testContract(sparkApplication, [
  {
    name: 'plain',
    statuses: {
      started: { applicationState: { state: 'SUBMITTED' } },
      stopped: { applicationState: { state: 'SUSPENDED' } },
    },
    job: application(),
    podSets,
  },
  {
    name: 'role fields and a template',
    job: application(
      { memoryOverheadFactor: '0.2' },
      {
        ...tolerating('role'),
        labels: { from: 'role' },
        gpu: { name: 'example.com/gpu', quantity: 1 },
        sidecars: template({ cpu: '1' }, 'logs').spec.containers,
        template: {
          metadata: { labels: { also: 'template' } },
          spec: { ...template().spec, ...tolerating('template') },
        },
      },
    ),
    podSets,
  },
  { name: 'a selector for all Pods', job: application({ nodeSelector: { zone: 'a' } }), podSets, respelled: true },
]);

test.each([
  ["Spark's defaults", {}, {}, { cpu: '1', memory: '1408Mi' }],
  ['cores', {}, { cores: 3, memory: '512M' }, { cpu: '3', memory: '896Mi' }],
  ['a core request', {}, { cores: 3, coreRequest: '500m', memory: '10g' }, { cpu: '500m', memory: '11264Mi' }],
  ['Python', { type: 'Python' }, { memory: '10gb' }, { cpu: '1', memory: '14336Mi' }],
  ['a factor of 0', { memoryOverheadFactor: '0' }, { memory: '10g' }, { cpu: '1', memory: '10624Mi' }],
  [
    'a core request in sparkConf',
    { sparkConf: { 'spark.kubernetes.executor.request.cores': '4' } },
    { cores: 1 },
    { cpu: '4', memory: '1408Mi' },
  ],
  [
    'a factor in sparkConf',
    { sparkConf: { 'spark.executor.memoryOverheadFactor': '1' } },
    {},
    { cpu: '1', memory: '2048Mi' },
  ],
  ['a stated overhead', {}, { memory: '2048', memoryOverhead: '100' }, { cpu: '1', memory: '2148Mi' }],
  [
    'settings in sparkConf',
    {
      type: 'Python',
      sparkConf: {
        'spark.executor.cores': '2',
        'spark.executor.memory': '512m',
        'spark.executor.pyspark.memory': '100',
        'spark.memory.offHeap.enabled': 'true',
        'spark.memory.offHeap.size': '4194304',
      },
    },
    {},
    { cpu: '2', memory: '1000Mi' },
  ],
])('an executor with %s', (_, spec, executor, requests) => {
  expect(resourcesOf(application(spec, executor), 'executor').requests).toEqual(requests);
});

test('limits and GPUs are charged', () => {
  const executor = { coreLimit: '2', memoryLimit: '4g', gpu: { name: 'example.com/gpu', quantity: 2 } };
  const { limits } = resourcesOf(application({}, executor), 'executor');
  expect(limits).toEqual({ cpu: '2', memory: '4096Mi', 'example.com/gpu': '2' });
});

test('a start moves the selector into the roles and the gates into their templates, and a stop takes the gates out', () => {
  const stage = new Stage([sparkApplication]);
  const topologyAssignment = {
    levels: ['rack'],
    slices: [{ domainCount: 1, podCounts: { universal: 1 }, valuesPerLevel: [{ universal: 'r1' }] }],
  };
  const job = stage.start(application({ nodeSelector: { zone: 'a' } }), { topologyAssignment });
  expect(job.spec.nodeSelector).toBeUndefined();
  expect(job.spec.driver).toMatchObject({
    nodeSelector: { zone: 'a', 'example.com/pool': 'spot' },
    template: { spec: { schedulingGates: [{ name: Keys.topologyGate }] } },
  });
  stage.evict(stage.workloads[0]);
  stage.settle();
  expect(stage.latest(job).spec.driver).toEqual({
    memory: '512m',
    nodeSelector: { zone: 'a' },
    template: { spec: { containers: [{ name: 'spark-kubernetes-driver' }] } },
  });
});

test.each(['PENDING_RERUN', 'SUBMITTED', 'RUNNING'])(
  'a stop in %s keeps the flavor for Pods that may yet come',
  (state) => {
    const stage = new Stage([sparkApplication]);
    const job = stage.start(application());
    const reach = (next) => {
      stage.set(job, ['status', 'applicationState'], { state: next });
      stage.settle();
      const { suspend, executor } = stage.latest(job).spec;
      return { suspend, selector: executor.nodeSelector, admitted: Boolean(stage.workloads[0].status.admission) };
    };
    reach(state);
    stage.evict(stage.workloads[0]);
    const stopping = { suspend: true, selector: { 'example.com/pool': 'spot' }, admitted: true };
    expect([state, 'SUSPENDING', 'SUSPENDED'].map(reach)).toEqual([
      stopping,
      stopping,
      { suspend: true, selector: undefined, admitted: false },
    ]);
  },
);

test.each([
  ['RUNNING', { a: 'RUNNING', b: 'PENDING' }, { active: true, ready: false, outcome: undefined }],
  ['RUNNING', { a: 'RUNNING', b: 'COMPLETED' }, { ready: true }],
  ['SUBMITTED', {}, { active: true, ready: false }],
  ['SUSPENDING', {}, { active: true }],
  ['SUSPENDED', {}, { active: false }],
  ['SUBMISSION_FAILED', {}, { outcome: undefined }],
  ['COMPLETED', {}, { active: false, outcome: { succeeded: true } }],
  ['FAILED', {}, { outcome: { succeeded: false } }],
])('%s with the executors %j reads as %j', (state, executorState, expected) => {
  const stage = new Stage([sparkApplication]);
  stage.set(stage.start(application()), ['status'], { applicationState: { state }, executorState });
  expect(stage.units[0]).toMatchObject(expected);
});

test.each([
  [{ mode: 'client' }, 'spec.mode'],
  [{ dynamicAllocation: { enabled: true } }, 'spec.dynamicAllocation.enabled'],
  [{ sparkConf: { 'spark.dynamicAllocation.enabled': 'true' } }, 'spec.sparkConf[spark.dynamicAllocation.enabled]'],
  [{ sparkConf: { 'spark.executor.instances': 'many' } }, 'spec.sparkConf[spark.executor.instances]'],
  [{ driver: { memory: '1.5g' } }, 'spec.driver.memory'],
])('%j is refused', (spec, field) => {
  expect(new Stage([sparkApplication]).refusedFields(application(spec))).toEqual([field]);
});

test.each([
  [3, '5', 3],
  [undefined, '5', 5],
  [undefined, undefined, 1],
])('with %s instances, and %s in sparkConf, it is charged %i executors', (instances, setting, count) => {
  const stage = new Stage([sparkApplication]);
  stage.start(application({ sparkConf: setting && { 'spark.executor.instances': setting } }, { instances }));
  expect(stage.workloads[0].spec.podSets[1].count).toBe(count);
});

test('limits and devices in sparkConf are charged to their role', () => {
  const sparkConf = {
    'spark.kubernetes.executor.limit.cores': '2',
    'spark.executor.resource.gpu.amount': '4',
    'spark.executor.resource.gpu.vendor': 'example.com',
  };
  const limits = ['driver', 'executor'].map((role) => resourcesOf(application({ sparkConf }), role).limits);
  expect(limits).toEqual([{}, { cpu: '2', 'example.com/gpu': '4' }]);
});
