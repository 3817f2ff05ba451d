import { REPLICA_INDEX_LABEL as podIndexLabel } from '@sluice/adapter-kubeflow';
import { Keys } from '@sluice/api';
import { withLabels } from '@sluice/core';
import { Stage, manifest, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { jaxJob } from './index.ts';

const job = manifest(jaxJob.kind, { spec: { jaxReplicaSpecs: { Worker: { replicas: 4, template: template() } } } });

testContract(jaxJob, [{ name: 'four workers', job, podSets: [{ name: 'worker', count: 4, podIndexLabel }] }]);

test('a prebuilt Workload is refused', () => {
  const prebuilt = withLabels(job, { [Keys.prebuiltWorkloadName]: 'made' });
  expect(new Stage([jaxJob]).refusedFields(prebuilt)).toEqual([`metadata.labels[${Keys.prebuiltWorkloadName}]`]);
});
