import { REPLICA_INDEX_LABEL as podIndexLabel, rayCluster } from '@sluice/adapter-raycluster';
import { Keys, isTrue } from '@sluice/api';
import { setIn, withAnnotations } from '@sluice/core';
import { referenceTo } from '@sluice/core/internal';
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
  {
    name: 'not grouped',
    statuses: {
      started: { conditions: [{ type: 'Suspended', status: 'False' }] },
      stopped: { conditions: [{ type: 'Suspended', status: 'True' }] },
    },
    job: service(),
    podSets,
  },
  { name: 'grouped', job: service(grouped()), podSets },
]);

/** The flags of KubeRay 1.7 and of earlier versions, after each write to the service. */
function flagsWritten(stage, { dropsNewer = false } = {}) {
  const written = [];
  for (let effect; ([effect] = stage.settle(1)).length > 0 && written.length < 9;) {
    if (effect.object.kind !== 'RayService') continue;
    const { spec } = dropsNewer ? stage.set(service(), ['spec', 'suspend'], undefined) : stage.latest(service());
    written.push([spec.suspend, spec.rayClusterConfig.suspend]);
  }
  return written;
}

test.each([
  ['has spec.suspend', {}, [[false, false]], [[true, true]]],
  [
    'has it, though only the older flag holds the service',
    { isOlder: true },
    [
      [true, true],
      [false, false],
    ],
    [[true, true]],
  ],
  [
    'drops it',
    { isOlder: true, dropsNewer: true },
    [
      [undefined, true],
      [undefined, false],
    ],
    [[undefined, true]],
  ],
])('it is started and stopped where the CRD %s', (_, setting, start, stop) => {
  const stage = new Stage([rayService]);
  const created = stage.submit(service());
  expect(created.spec.suspend).toBe(true);
  if (setting.isOlder) stage.store.put(setIn(created, ['spec', 'suspend'], undefined));
  stage.settle();
  stage.admit(stage.workloads[0]);
  expect(flagsWritten(stage, setting)).toEqual(start);
  stage.evict(stage.workloads[0]);
  expect(flagsWritten(stage, setting)).toEqual(stop);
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

test.each([
  ['true', false],
  ['false', true],
])('the Workload of a deleted service with ft-enabled=%s finishes: %s', (value, finishes) => {
  const stage = new Stage([rayService]);
  const started = stage.start(withAnnotations(service(), { 'ray.io/ft-enabled': value }));
  stage.store.delete(stage.set(started, ['metadata', 'finalizers'], ['foregroundDeletion']));
  stage.settle();
  expect(isTrue(stage.workloads[0], 'Finished')).toBe(finishes);
  expect(stage.workloads[0].metadata.ownerReferences[0].blockOwnerDeletion ?? false).toBe(finishes);
});
