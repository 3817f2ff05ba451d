import { REPLICA_INDEX_LABEL as podIndexLabel } from '@sluice/adapter-kubeflow';
import { grouped, manifest, template, testContract } from '@sluice/testing';
import { pyTorchJob } from './index.ts';

const sample = (name, podTemplate) => ({
  name,
  job: manifest(pyTorchJob.kind, {
    spec: {
      pytorchReplicaSpecs: { Worker: { replicas: 4, template: podTemplate }, Master: { template: podTemplate } },
    },
  }),
  podSets: [
    { name: 'master', count: 1, podIndexLabel },
    { name: 'worker', count: 4, podIndexLabel },
  ],
});

testContract(pyTorchJob, [sample('not grouped', template()), sample('grouped', grouped())]);
