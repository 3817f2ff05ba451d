import { isTrue } from '@sluice/api';
import { Stage, manifest, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { renderJob } from './index.ts';

const job = (spec = {}) => manifest(renderJob.kind, { spec: { template: template(), ...spec } });
const podIndexLabel = 'example.com/index';

testContract(renderJob, [
  { name: 'one worker by default', job: job(), podSets: [{ name: 'workers', count: 1, podIndexLabel }] },
  { name: 'three workers', job: job({ workers: 3 }), podSets: [{ name: 'workers', count: 3, podIndexLabel }] },
]);

test('an evicted job keeps its quota until its Pods are gone', () => {
  const stage = new Stage([renderJob]);
  const submitted = stage.submit(job());
  stage.settle();
  stage.admit(stage.workloads[0]);
  stage.settle();
  stage.set(submitted, ['status', 'active'], 1);
  stage.evict(stage.workloads[0]);
  stage.settle();
  expect(isTrue(stage.workloads[0], 'QuotaReserved')).toBe(true);

  stage.set(submitted, ['status', 'active'], 0);
  stage.settle();
  expect(isTrue(stage.workloads[0], 'QuotaReserved')).toBe(false);
});
