// The other kinds that an operator runs. The scenarios write the statuses that each operator would.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { ownedBy, rayCluster, rayJob, sparkApplication, trainJob, trainingRuntime } from '../lib/jobs/builders.ts';
import { KINDS, evictSample, finishSample, startSample } from '../lib/jobs/operators.ts';
import { keepsQuota, shapeOf } from '../lib/jobs/steps.ts';
import { Workload, holds } from '../lib/objects.ts';

const crds = [
  'tfjobs',
  'xgboostjobs',
  'paddlejobs',
  'jaxjobs',
  'rayclusters',
  'rayjobs',
  'rayservices',
  'jobsets',
  'trainjobs',
  'trainingruntimes',
  'clustertrainingruntimes',
  'appwrappers',
  'sparkapplications',
];
const config = {
  featureGates: { SparkApplicationIntegration: true },
  integrations: {
    frameworks: [
      'kubeflow.org/tfjob',
      'kubeflow.org/xgboostjob',
      'kubeflow.org/paddlejob',
      'kubeflow.org/jaxjob',
      'ray.io/raycluster',
      'ray.io/rayjob',
      'ray.io/rayservice',
      'trainer.kubeflow.org/trainjob',
      'workload.codeflare.dev/appwrapper',
      'sparkoperator.k8s.io/sparkapplication',
    ],
  },
};

const ray = { head: [1, { cpu: 1 }], workers: [2, { cpu: 1 }] };
const usageOf = (workload) => workload.status.admission.podSetAssignments.map((assignment) => assignment.resourceUsage);

const wholeLife = (name, kind = KINDS[name]) =>
  test(`${name}: it is held, started, evicted, restored and started again${kind.succeeded ? ', and then ends' : ''}`, async ({
    t,
  }) => {
    const sample = await startSample(t, kind);
    await evictSample(t, kind, sample);
    if (kind.succeeded) await finishSample(t, kind, sample);
  });

const test = suite({ config, crds });

wholeLife('TFJob');
wholeLife('XGBoostJob');
wholeLife('PaddleJob');
wholeLife('JAXJob');
wholeLife('RayJob');
wholeLife('RayService');
wholeLife('TrainJob');
wholeLife('AppWrapper');
wholeLife('SparkApplication');

test('RayJob: the submitter is charged as a Pod, as part of the head, or not at all, by submission mode', async ({
  t,
}) => {
  await t.queue({ cpu: 20, memory: '10Gi' });
  const usage = async (submissionMode) =>
    usageOf(await t.admitted(await t.create(rayJob(submissionMode.toLowerCase(), 'main', ray, { submissionMode }))));
  assert.deepEqual(await usage('K8sJobMode'), [{ cpu: '1' }, { cpu: '2' }, { cpu: '500m', memory: '200Mi' }]);
  assert.deepEqual(await usage('SidecarMode'), [{ cpu: '1500m', memory: '200Mi' }, { cpu: '2' }]);
  assert.deepEqual(await usage('HTTPMode'), [{ cpu: '1' }, { cpu: '2' }]);
});

test('RayJob: neither its own RayCluster nor a job for an existing cluster gets a Workload', async ({ t }) => {
  const { object } = await startSample(t, KINDS.RayJob);
  const child = await t.create(ownedBy(object, rayCluster('child', 'main', ray)));
  await t.create(rayJob('guest', 'main', undefined, { clusterSelector: { 'ray.io/cluster': 'child' } }));
  await t.consistently(async () => {
    assert.equal((await t.list(Workload)).length, 1);
    assert.ok(!(await t.get(child)).spec.suspend);
  }, 1.5);
});

test('RayJob and SparkApplication: settings that would run outside the quota are refused', async ({ t }) => {
  await t.refused(
    t.create(rayJob('stays', 'main', ray, { shutdownAfterJobFinishes: false })),
    /spec\.shutdownAfterJobFinishes/,
  );
  await t.refused(
    t.create(rayJob('both', 'main', ray, { clusterSelector: { 'ray.io/cluster': 'x' } })),
    /spec\.clusterSelector/,
  );
  await t.refused(t.create(rayJob('neither', 'main')), /spec\.rayClusterSpec/);
  await t.refused(t.create(sparkApplication('client', 'main', 1, { mode: 'client' })), /spec\.mode/);
  await t.refused(
    t.create(sparkApplication('dynamic', 'main', 1, { dynamicAllocation: { enabled: true } })),
    /spec\.dynamicAllocation\.enabled/,
  );
});

test("TrainJob: its pod sets are the runtime's Jobs, with the trainer's overrides, and a missing runtime is refused", async ({
  t,
}) => {
  await t.queue({ cpu: 20 });
  await t.create(trainingRuntime('runtime', { prepare: [1, { cpu: 1 }], node: [2, { cpu: 1 }] }));
  const trainer = { numNodes: 3, resourcesPerNode: { requests: { cpu: 2 } } };
  const admitted = await t.admitted(
    await t.eventually(() => t.create(trainJob('tuned', 'main', 'runtime', { trainer }))),
  );
  assert.deepEqual(shapeOf(admitted), ['prepare:1', 'node:3']);
  assert.deepEqual(usageOf(admitted), [{ cpu: '1' }, { cpu: '6' }]);
  await t.refused(t.create(trainJob('lost', 'main', 'absent')), /absent/);
});

test("TrainJob: it is charged by Trainer's copy of a runtime that has changed", async ({ t }) => {
  const cq = await t.queue({ cpu: 20 });
  const runtime = await t.create(trainingRuntime('runtime', { node: [2, { cpu: 1 }] }));
  await t.patch(cq, { spec: { stopPolicy: 'Hold' } });
  await t.reaches(cq, 'Active', 'False');
  const train = await t.eventually(() => t.create(trainJob('train', 'main', 'runtime')));
  const metadata = { name: 'train-runtime-snapshot' };
  await t.create(
    ownedBy(train, { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { runtime: JSON.stringify(runtime) } }),
  );
  await t.patch(runtime, { spec: { mlPolicy: { numNodes: 9 } } });
  const later = await t.create(trainJob('later', 'main', 'runtime'));
  await t.eventually(async () => assert.deepEqual(shapeOf(await t.workloadOf(later)), ['node:9']));
  await t.patch(cq, { spec: { stopPolicy: 'None' } });
  assert.deepEqual(shapeOf(await t.admitted(train)), ['node:2']);
});

test('AppWrapper: a failed one holds its quota until its resources are removed', async ({ t }) => {
  const { object, workload } = await startSample(t, KINDS.AppWrapper);
  await t.patchStatus(object, { ...KINDS.AppWrapper.running, phase: 'Failed' });
  await keepsQuota(t, workload);
  assert.ok(!holds(await t.get(workload), 'Finished'));
  await t.patchStatus(object, KINDS.AppWrapper.failed);
  await t.reaches(workload, 'Finished', 'True', 'Failed');
});
