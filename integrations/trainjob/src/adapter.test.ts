import { isTrue } from '@sluice/api';
import { sameJson, setIn } from '@sluice/core';
import { referenceTo } from '@sluice/core/internal';
import { Stage, grouped, manifest, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { trainJob } from './index.ts';
import { merge } from './merge.ts';

const node = template({ cpu: '1', memory: '1Gi' }, 'node');
const jobs = (name, step, podTemplate = node, replicas = 1) => ({
  name,
  replicas,
  template: {
    metadata: step && { labels: { 'trainer.kubeflow.org/trainjob-ancestor-step': step } },
    spec: { template: podTemplate },
  },
});
const runtime = (mlPolicy, ...replicatedJobs) => ({
  apiVersion: trainJob.kind.apiVersion,
  kind: 'ClusterTrainingRuntime',
  metadata: { name: 'runtime' },
  spec: { mlPolicy, template: { spec: { replicatedJobs } } },
});
const job = (spec = {}) => manifest(trainJob.kind, { spec: { runtimeRef: { name: 'runtime' }, ...spec } });
const patch = (manager, podTemplate) => ({
  manager,
  trainingRuntimeSpec: {
    template: { spec: { replicatedJobs: [{ name: 'node', template: { spec: { template: podTemplate } } }] } },
  },
});

const placements = ({ spec }) =>
  spec.runtimePatches
    ?.at(-1)
    .trainingRuntimeSpec.template.spec.replicatedJobs?.map((each) => each.template.spec.template);
const podSet = (name, count) => ({
  name,
  count,
  podIndexLabel: 'batch.kubernetes.io/job-completion-index',
  subGroupIndexLabel: 'jobset.sigs.k8s.io/job-index',
  subGroupCount: 1,
});
const torch = runtime({ numNodes: 2 }, jobs('node', 'trainer'));

testContract(trainJob, [
  {
    name: 'an initializer and a trainer',
    objects: [runtime({ numNodes: 2 }, jobs('data', 'dataset-initializer', template(), 3), jobs('node', 'trainer'))],
    job: job({
      trainer: { numNodes: 4, resourcesPerNode: { requests: { cpu: '1' } } },
      runtimePatches: [patch('example.com/user', { spec: { nodeSelector: { a: 'b' } } })],
    }),
    podSets: [podSet('data', 1), podSet('node', 4)],
    statuses: {
      started: { conditions: [{ type: 'Suspended', status: 'False' }] },
      stopped: { conditions: [{ type: 'Suspended', status: 'True' }] },
    },
    placements,
  },
  {
    name: 'grouped',
    objects: [runtime({ mpi: {} }, jobs('launcher', 'trainer', grouped(node)), jobs('node', undefined, grouped(node)))],
    job: job({ trainer: { numNodes: 4 } }),
    podSets: [podSet('launcher', 1), podSet('node', 4)],
    placements,
  },
]);

const mpi = (runLauncherAsNode) => runtime({ mpi: { runLauncherAsNode } }, jobs('launcher', 'trainer'), jobs('node'));
const resourcesPerNode = { requests: { cpu: '8' } };

test.each([
  ["the policy's nodes", torch, {}, ['2 x 1, 1Gi']],
  ['its own nodes and resources', torch, { numNodes: 5, resourcesPerNode }, ['5 x 8, 1Gi']],
  ['MPI', mpi(false), { numNodes: 3, resourcesPerNode }, ['1 x 8, 1Gi', '3 x 1, 1Gi']],
  ['MPI with a working launcher', mpi(true), { numNodes: 3, resourcesPerNode }, ['1 x 8, 1Gi', '2 x 8, 1Gi']],
  ['MPI with one node', mpi(true), { numNodes: 1 }, ['1 x 1, 1Gi', '1 x 1, 1Gi']],
])('the charge with %s', (_, trainingRuntime, trainer, expected) => {
  const stage = new Stage([trainJob], { objects: [trainingRuntime] });
  stage.start(job({ trainer }));
  const charges = stage.workloads[0].spec.podSets.map(
    ({ count, template }) => `${count} x ${Object.values(template.spec.containers[0].resources.requests).join(', ')}`,
  );
  expect(charges).toEqual(expected);
});

test("others' patches reach the Workload, and a start keeps their tolerations", () => {
  const tolerations = [{ key: 'gpu', operator: 'Exists' }];
  const containers = [{ name: 'node', volumeMounts: [{ name: 'data', mountPath: '/data' }] }];
  const stage = new Stage([trainJob], { objects: [torch] });
  const started = stage.start(
    job({ runtimePatches: [patch('example.com/user', { spec: { tolerations, containers } })] }),
  );
  const { spec } = stage.workloads[0].spec.podSets[0].template;
  expect(spec).toEqual({ tolerations, containers: [{ ...node.spec.containers[0], ...containers[0] }] });
  expect(placements(started)[0].spec.tolerations.map(({ key }) => key)).toEqual(['gpu', 'example.com/spot']);
});

test('the patch changes only while the job is suspended and inactive', () => {
  const stage = new Stage([trainJob], { objects: [torch] });
  const created = stage.submit(job());
  const state = () => [stage.latest(created).spec.suspend, placements(stage.latest(created)) !== undefined];
  stage.settle();
  stage.admit(stage.workloads[0]);
  stage.settle(2);
  expect(state()).toEqual([true, true]);
  stage.settle();
  stage.set(created, ['status', 'jobsStatus'], [{ name: 'node', active: 1 }]);
  stage.evict(stage.workloads[0]);
  stage.settle();
  expect([...state(), isTrue(stage.workloads[0], 'QuotaReserved')]).toEqual([true, true, true]);
  stage.set(created, ['status', 'jobsStatus'], []);
  stage.settle();
  expect([...state(), isTrue(stage.workloads[0], 'QuotaReserved')]).toEqual([true, false, false]);
});

const container = [
  'spec',
  'template',
  'spec',
  'replicatedJobs',
  0,
  'template',
  'spec',
  'template',
  'spec',
  'containers',
  0,
];

test.each([
  ['gets a new image', (stage) => stage.store.put(setIn(torch, [...container, 'image'], 'new'))],
  ['is deleted', (stage) => stage.store.delete(torch)],
])('a job runs on when its runtime %s', (_, change) => {
  const stage = new Stage([trainJob], { objects: [torch] });
  const started = stage.start(job());
  change(stage);
  stage.settle();
  expect([stage.latest(started), isTrue(stage.workloads[0], 'Admitted')]).toEqual([started, true]);
});

const grown = setIn(torch, ['spec', 'mlPolicy', 'numNodes'], 9);

test.each([
  ['grows', (stage) => stage.store.put(grown), {}, 2],
  ['is deleted', (stage) => stage.store.delete(torch), {}, 2],
  ['is made anew', (stage) => [stage.store.delete(torch), stage.store.put(grown)], {}, 2],
  ["grows, and the copy is another job's", (stage) => stage.store.put(grown), { uid: 'other' }, 9],
  ['grows, and the copy is no YAML', (stage) => stage.store.put(grown), { text: '{' }, 9],
])("Trainer's copy decides the charge when the runtime %s", (_, change, { uid, text }, count) => {
  const stage = new Stage([trainJob], { objects: [torch] });
  stage.store.now += 5000;
  const created = stage.submit(job());
  const { name, namespace } = created.metadata;
  const owner = { ...referenceTo(created), controller: true, uid: uid ?? created.metadata.uid };
  const metadata = { name: `${name}-runtime-snapshot`, namespace, ownerReferences: [owner] };
  stage.store.put({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { runtime: text ?? JSON.stringify(torch) } });
  change(stage);
  stage.settle();
  expect(stage.workloads[0].spec.podSets[0].count).toBe(count);
  expect(stage.refusedFields(stage.latest(created))).toEqual([]);
});

test('a missing runtime is refused by name', () => {
  const stage = new Stage([trainJob], { objects: [torch] });
  expect(stage.review(job({ runtimeRef: { kind: 'TrainingRuntime', name: 'runtime' } })).refusals).toEqual([
    { path: 'spec.runtimeRef', message: 'the TrainingRuntime runtime does not exist' },
  ]);
});

test.each([
  ['as it is created', (created) => created],
  ['whose patch has no time', (created) => setIn(created, ['spec', 'runtimePatches', 0, 'time'], undefined)],
])("no write to a job %s has Trainer's webhook stamp a patch, and so respell the job", (_, stored) => {
  const stage = new Stage([trainJob], { objects: [torch] });
  const created = stage.store.put(stored(stage.submit(job())));
  stage.refuses = ({ object, next }) =>
    next?.kind === 'TrainJob' &&
    !!next.spec.runtimePatches?.some((each) => {
      const old = object.spec.runtimePatches?.find(({ manager }) => manager === each.manager);
      return old ? !sameJson(old, each) : !each.time;
    });
  stage.settle();
  stage.admit(stage.workloads[0]);
  stage.settle();
  expect(stage.latest(created).spec.suspend).toBe(false);
  stage.evict(stage.workloads[0]);
  stage.settle();
  expect(stage.latest(created).spec.runtimePatches).toHaveLength(1);
  expect(placements(stage.latest(created))).toBeUndefined();
});

test('it is ready while its trainer waits for the initializer', () => {
  const trainer = { ...jobs('node', 'trainer'), dependsOn: [{ name: 'data', status: 'Complete' }] };
  const stage = new Stage([trainJob], { objects: [runtime({}, jobs('data', 'dataset-initializer'), trainer)] });
  stage.set(stage.start(job()), ['status', 'jobsStatus'], [{ name: 'data', active: 1, ready: 1 }]);
  expect(stage.units[0].ready).toBe(true);
});

test.each([
  ['ab', 'x', 'xab'],
  ['abc', 'bx', 'abxc'],
  ['abc', 'ca', 'bca'],
])('the list %s, patched with %s, is %s', (base, patched, merged) => {
  const named = (letters) => letters.split('').map((name) => ({ name }));
  expect(merge(named(base), named(patched))).toEqual(named(merged));
});

test("its Workload's containers have the variables that Trainer gives them", () => {
  const own = setIn(
    node,
    ['spec', 'containers', 0, 'env'],
    [
      { name: 'A', value: '1' },
      { name: 'B', value: '2' },
    ],
  );
  const data = jobs('data', 'dataset-initializer', template({}, 'dataset-initializer'));
  const stage = new Stage([trainJob], { objects: [runtime({}, data, jobs('node', 'trainer', own))] });
  const valueFrom = { fieldRef: { fieldPath: 'metadata.name' } };
  const initializer = { dataset: { storageUri: 's3://data', secretRef: { name: 'keys' } } };
  stage.start(
    job({
      initializer,
      trainer: {
        env: [
          { name: 'C', value: '3' },
          { name: 'A', valueFrom },
        ],
      },
    }),
  );
  const [first, second] = stage.workloads[0].spec.podSets.map(({ template }) => template.spec.containers[0]);
  expect(first).toMatchObject({
    env: [{ name: 'STORAGE_URI', value: 's3://data' }],
    envFrom: [{ secretRef: { name: 'keys' } }],
  });
  expect(second.env).toEqual([
    { name: 'A', valueFrom },
    { name: 'B', value: '2' },
    { name: 'C', value: '3' },
  ]);
});

test.each([
  ['1', false],
  ['500m', false],
  ['1536Mi', false],
  [1, true],
  ['0.5', true],
  ['1024Mi', true],
])('Kueue could not write to a job that asks for %j: %s', (amount, isStranded) => {
  const { context } = new Stage([trainJob], { objects: [torch] });
  const hazard = trainJob.hazardUnderKueue(
    job({ trainer: { resourcesPerNode: { limits: { memory: amount } } } }),
    context,
  );
  expect(hazard !== undefined).toBe(isStranded);
});

test.each([
  ['foregroundDeletion', true],
  ['orphan', false],
])('a job that is deleted with the finalizer %s gets suspend: %s', (finalizer, suspend) => {
  const stage = new Stage([trainJob], { objects: [torch] });
  const started = stage.start(job());
  stage.set(started, ['status', 'jobsStatus'], [{ name: 'node', active: 1 }]);
  stage.set(started, ['metadata', 'finalizers'], [finalizer]);
  stage.set(started, ['metadata', 'deletionTimestamp'], '2030-01-01T00:00:00Z');
  stage.settle();
  expect(stage.latest(started).spec.suspend).toBe(suspend);
});
