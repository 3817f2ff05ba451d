import { REPLICA_INDEX_LABEL as podIndexLabel, rayCluster } from '@sluice/adapter-raycluster';
import { Keys } from '@sluice/api';
import { referenceTo, withAnnotations } from '@sluice/core';
import { Stage, grouped, manifest, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { rayService } from './index.ts';

const service = (podTemplate = template(), type = 'None') =>
  manifest(rayService.kind, {
    spec: {
      upgradeStrategy: { type },
      rayClusterConfig: {
        headGroupSpec: { template: podTemplate },
        workerGroupSpecs: [{ groupName: 'serve', replicas: 3, template: podTemplate }],
      },
    },
  });
const podSets = [
  { name: 'head', count: 1 },
  { name: 'serve', count: 3, podIndexLabel },
];

testContract(rayService, [
  { name: 'not grouped', job: service(), podSets },
  { name: 'grouped', job: service(grouped()), podSets },
]);

test('it is held inside its cluster config', () => {
  expect(new Stage([rayService]).submit(service()).spec.rayClusterConfig).toHaveProperty('suspend', true);
});

test('an upgrade strategy that runs two clusters is refused', () => {
  expect(new Stage([rayService]).refusedFields(service(template(), 'NewCluster'))).toEqual([
    'spec.upgradeStrategy.type',
  ]);
});

test('an elastic service queues for both clusters of an upgrade', () => {
  const stage = new Stage([rayService]);
  const started = stage.start(withAnnotations(service(template(), 'NewCluster'), { [Keys.elasticJob]: 'true' }));
  const ownerReferences = [{ ...referenceTo(started), controller: true }];
  for (const name of ['active', 'pending']) {
    stage.store.put(manifest(rayCluster.kind, { spec: started.spec.rayClusterConfig }, { name, ownerReferences }));
  }
  stage.settle();
  expect(stage.workloads.map(({ spec }) => spec.podSets.map(({ count }) => count).join('+'))).toEqual(['1+3', '2+6']);
});
