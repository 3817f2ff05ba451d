import { REPLICA_INDEX_LABEL as podIndexLabel, rayCluster } from '@sluice/adapter-raycluster';
import { Keys, findCondition, isTrue } from '@sluice/api';
import { withAnnotations } from '@sluice/core';
import { referenceTo } from '@sluice/core/internal';
import { Stage, grouped, manifest, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { rayJob } from './index.ts';

const cluster = (podTemplate = template()) => ({
  headGroupSpec: { template: podTemplate },
  workerGroupSpecs: [{ groupName: 'small', replicas: 2, template: podTemplate }],
});
const job = (spec = {}) =>
  manifest(rayJob.kind, { spec: { shutdownAfterJobFinishes: true, rayClusterSpec: cluster(), ...spec } });
const ray = [
  { name: 'head', count: 1 },
  { name: 'small', count: 2, podIndexLabel },
];
const withSubmitter = [...ray, { name: 'submitter', count: 1 }];

testContract(rayJob, [
  { name: 'the default submitter', job: job(), podSets: withSubmitter, respelled: true },
  { name: 'its own submitter', job: job({ submitterPodTemplate: template() }), podSets: withSubmitter },
  {
    name: 'a sidecar submitter',
    statuses: { started: { jobDeploymentStatus: 'Initializing' }, stopped: { jobDeploymentStatus: 'Suspended' } },
    job: job({ submissionMode: 'SidecarMode' }),
    podSets: ray,
  },
  { name: 'grouped', job: job({ submissionMode: 'HTTPMode', rayClusterSpec: cluster(grouped()) }), podSets: ray },
]);

test('a sidecar submitter is charged to the head, and not written into it', () => {
  const stage = new Stage([rayJob]);
  const { spec } = stage.start(job({ submissionMode: 'SidecarMode' }));
  const { containers } = stage.workloads[0].spec.podSets[0].template.spec;
  expect(containers.map(({ resources }) => resources.requests.cpu)).toEqual(['1', '500m']);
  expect(spec.rayClusterSpec.headGroupSpec.template.spec.containers).toHaveLength(1);
});

test.each([
  [{}, false, undefined],
  [{ jobDeploymentStatus: 'Suspending' }, true, undefined],
  [{ jobDeploymentStatus: 'Suspended' }, false, undefined],
  [{ jobDeploymentStatus: 'Retrying', jobStatus: 'FAILED' }, true, undefined],
  [{ jobDeploymentStatus: 'Complete', jobStatus: 'SUCCEEDED' }, true, true],
  [{ jobDeploymentStatus: 'Complete', jobStatus: 'STOPPED' }, true, false],
  [{ jobDeploymentStatus: 'Failed' }, true, false],
])('the status %j is active: %s, and has succeeded: %s', (status, active, succeeded) => {
  const stage = new Stage([rayJob]);
  stage.set(stage.start(job()), ['status'], status);
  expect([stage.units[0].active, stage.units[0].outcome?.succeeded]).toEqual([active, succeeded]);
});

test('a job that KubeRay finds invalid gives its quota back and says why', () => {
  const stage = new Stage([rayJob]);
  stage.set(stage.start(job()), ['status'], { jobDeploymentStatus: 'ValidationFailed', message: 'no image' });
  stage.settle();
  const expected = { status: 'False', reason: 'OnHold', message: expect.stringContaining('no image') };
  expect(findCondition(stage.workloads[0], 'QuotaReserved')).toMatchObject(expected);
});

const clusterSelector = { 'ray.io/cluster': 'existing' };

test('a job for an existing cluster is neither held nor queued', () => {
  const stage = new Stage([rayJob]);
  expect(stage.start(job({ clusterSelector, rayClusterSpec: undefined })).spec).not.toHaveProperty('suspend');
  expect(stage.workloads).toEqual([]);
});

test.each([
  [{ submissionMode: 'InteractiveMode' }, 'spec.submissionMode'],
  [{ clusterSelector }, 'spec.clusterSelector'],
  [{ rayClusterSpec: undefined }, 'spec.rayClusterSpec'],
  [{ shutdownAfterJobFinishes: undefined }, 'spec.shutdownAfterJobFinishes'],
  [{ rayClusterSpec: { ...cluster(), enableInTreeAutoscaling: true } }, 'spec.rayClusterSpec.enableInTreeAutoscaling'],
])('field error %#', (spec, field) => {
  expect(new Stage([rayJob]).refusedFields(job(spec))).toEqual([field]);
});

test('an elastic job follows its autoscaled cluster, though its own generation stands still', () => {
  const stage = new Stage([rayJob]);
  const autoscaled = job({ rayClusterSpec: { ...cluster(), enableInTreeAutoscaling: true } });
  const started = stage.start(withAnnotations(autoscaled, { [Keys.elasticJob]: 'true' }));
  const ownerReferences = [{ ...referenceTo(started), controller: true }];
  const child = stage.store.put(manifest(rayCluster.kind, { spec: started.spec.rayClusterSpec }, { ownerReferences }));
  for (const replicas of [3, 4, 1]) {
    stage.set(child, ['spec', 'workerGroupSpecs', 0, 'replicas'], replicas);
    stage.settle();
    stage.admit(stage.workloads.at(-1));
    stage.settle();
  }
  expect(stage.workloads.map((slice) => [slice.spec.podSets[1].count, isTrue(slice, 'Finished')])).toEqual([
    [2, true],
    [3, true],
    [1, false],
  ]);
});
