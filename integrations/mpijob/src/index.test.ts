import { REPLICA_INDEX_LABEL as podIndexLabel } from '@sluice/adapter-kubeflow';
import { Keys } from '@sluice/api';
import { withAnnotations } from '@sluice/core';
import { Stage, grouped, manifest, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { mpiJob } from './index.ts';

const job = (runLauncherAsWorker, launcher, worker = launcher) =>
  manifest(mpiJob.kind, {
    spec: {
      runLauncherAsWorker,
      mpiReplicaSpecs: { Launcher: launcher && { template: launcher }, Worker: { replicas: 4, template: worker } },
    },
  });
const offset = (value) => withAnnotations(grouped(), { [Keys.podIndexOffset]: value });
const launcher = { name: 'launcher', count: 1, podIndexLabel };
const workers = { name: 'worker', count: 4, podIndexLabel };
const fromOne = { ...workers, firstIndex: 1 };

testContract(mpiJob, [
  {
    name: 'not grouped',
    statuses: {
      started: { conditions: [{ type: 'Suspended', status: 'False' }] },
      stopped: { conditions: [{ type: 'Suspended', status: 'True' }] },
    },
    job: job(false, template()),
    podSets: [launcher, workers],
  },
  { name: 'grouped', job: job(false, grouped()), podSets: [launcher, workers] },
  { name: 'launcher as worker', job: job(true, template()), podSets: [launcher, { ...fromOne, storedOffset: '1' }] },
  { name: 'launcher as worker, grouped', job: job(true, grouped()), podSets: [launcher, fromOne] },
  {
    name: 'launcher as worker, grouped, offset stated',
    job: job(true, grouped(), offset('1')),
    podSets: [launcher, { ...fromOne, storedOffset: '1' }],
  },
  { name: 'launcher as worker, but no launcher', job: job(true, undefined, template()), podSets: [workers] },
]);

test.each(['0', '2'])('grouped workers beside a working launcher cannot state the offset %s', (value) => {
  expect(new Stage([mpiJob]).refusedFields(job(true, grouped(), offset(value)))).toEqual([
    `spec.mpiReplicaSpecs.Worker.template.metadata.annotations[${Keys.podIndexOffset}]`,
  ]);
});
