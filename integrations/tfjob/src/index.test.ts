import { REPLICA_INDEX_LABEL as podIndexLabel } from '@sluice/adapter-kubeflow';
import { grouped, manifest, template, testContract } from '@sluice/testing';
import { tfJob } from './index.ts';

const sample = (name, podTemplate) => ({
  name,
  job: manifest(tfJob.kind, {
    spec: { tfReplicaSpecs: { Worker: { replicas: 4, template: podTemplate }, Chief: { template: podTemplate } } },
  }),
  podSets: [
    { name: 'chief', count: 1, podIndexLabel },
    { name: 'worker', count: 4, podIndexLabel },
  ],
});

testContract(tfJob, [sample('not grouped', template()), sample('grouped', grouped())]);
