import { REPLICA_INDEX_LABEL as podIndexLabel } from '@sluice/adapter-kubeflow';
import { grouped, manifest, template, testContract } from '@sluice/testing';
import { xgBoostJob } from './index.ts';

const sample = (name, podTemplate) => ({
  name,
  job: manifest(xgBoostJob.kind, {
    spec: { xgbReplicaSpecs: { Worker: { replicas: 4, template: podTemplate }, Master: { template: podTemplate } } },
  }),
  podSets: [
    { name: 'master', count: 1, podIndexLabel },
    { name: 'worker', count: 4, podIndexLabel },
  ],
});

testContract(xgBoostJob, [sample('not grouped', template()), sample('grouped', grouped())]);
