import { REPLICA_INDEX_LABEL as podIndexLabel } from '@sluice/adapter-raycluster';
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
