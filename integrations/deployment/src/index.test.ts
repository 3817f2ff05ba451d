import { Keys, kinds } from '@sluice/api';
import { setIn } from '@sluice/core';
import { referenceTo } from '@sluice/core/internal';
import { Stage, manifest, podOf, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { deployment } from './index.ts';

const web = manifest(deployment.kind, { spec: { replicas: 2, template: template() } }, { uid: 'web-uid' });
const replicaSet = manifest(
  { apiVersion: 'apps/v1', kind: 'ReplicaSet' },
  {},
  { uid: 'replicas-uid', ownerReferences: [{ ...referenceTo(web), controller: true }] },
);
const pods = ({ spec }) => ['a', 'b'].map((name) => podOf(replicaSet, name, spec.template));

testContract(deployment, [
  {
    name: 'two replicas',
    job: web,
    objects: [replicaSet],
    pods,
    podSets: [{ name: 'main', count: 1, podIndexLabel: Keys.podGroupPodIndex }],
  },
]);

test("each Pod has no finalizer, and a Workload with the Deployment's UID", () => {
  const stage = new Stage([deployment], { objects: [replicaSet] });
  for (const pod of pods(stage.submit(web))) expect(stage.submit(pod).metadata.finalizers).toBeUndefined();
  stage.settle();
  expect(stage.workloads.map(({ metadata }) => metadata.labels[Keys.jobUid])).toEqual(['web-uid', 'web-uid']);
});

test.each([
  [0, 'default'],
  [1, undefined],
])('with %i ready replicas, an update gives it and its Pods the priority class %s', (readyReplicas, expected) => {
  const stage = new Stage([deployment], { objects: [replicaSet] });
  stage.set(stage.submit(web), ['status'], { readyReplicas });
  stage.store.put(manifest(kinds.WorkloadPriorityClass, { value: 1 }, { name: 'default', namespace: undefined }));
  const updated = stage.submit(setIn(stage.latest(web), ['spec', 'replicas'], 3));
  const classes = [updated, stage.submit(pods(updated)[0])].map(({ metadata }) => metadata.labels[Keys.priorityClass]);
  expect(classes).toEqual([expected, expected]);
});
