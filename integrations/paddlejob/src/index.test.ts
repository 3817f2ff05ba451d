import { REPLICA_INDEX_LABEL as podIndexLabel } from '@sluice/adapter-kubeflow';
import { grouped, manifest, template, testContract } from '@sluice/testing';
import { paddleJob } from './index.ts';

const sample = (name, podTemplate) => ({
  name,
  job: manifest(paddleJob.kind, {
    spec: { paddleReplicaSpecs: { Worker: { replicas: 4, template: podTemplate }, Master: { template: podTemplate } } },
  }),
  podSets: [
    { name: 'master', count: 1, podIndexLabel },
    { name: 'worker', count: 4, podIndexLabel },
  ],
});

testContract(paddleJob, [sample('not grouped', template()), sample('grouped', grouped())]);
