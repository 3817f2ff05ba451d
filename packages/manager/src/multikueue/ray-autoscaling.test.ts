import { rayCluster } from '@sluice/adapter-raycluster';
import { rayJob } from '@sluice/adapter-rayjob';
import { Keys, isTrue } from '@sluice/api';
import { setIn } from '@sluice/core';
import { manifest, template } from '@sluice/testing';
import { expect, test } from 'vitest';
import { Federation } from '../../test/federation.ts';

const REPLICAS = ['spec', 'workerGroupSpecs', 0, 'replicas'];
const cluster = {
  enableInTreeAutoscaling: true,
  headGroupSpec: { template: template() },
  workerGroupSpecs: [{ groupName: 'small', replicas: 1, template: template() }],
};

/** A job that runs on `east`, and the cluster there that its autoscaler resizes. */
function dispatched(adapter, MultiKueueRayInTreeAutoscaling = true) {
  const federation = new Federation({ names: ['east'], adapter, featureGates: { MultiKueueRayInTreeAutoscaling } });
  const [hub, east] = [federation.hub, federation.workers.east];
  const spec =
    adapter === rayJob
      ? { rayClusterSpec: cluster, shutdownAfterJobFinishes: true, submissionMode: 'HTTPMode' }
      : cluster;
  const job = hub.submit(manifest(adapter.kind, { spec }, { annotations: { [Keys.elasticJob]: 'true' } }));
  federation.grant('east');
  const remote = east.latest(job);
  // KubeRay gives a job's cluster all its labels and annotations.
  const { name, uid, namespace, labels, annotations } = remote.metadata;
  const ownerReferences = [{ apiVersion: remote.apiVersion, kind: remote.kind, name, uid, controller: true }];
  const metadata = { name: 'child', namespace, labels, annotations, ownerReferences };
  const scaled =
    adapter === rayJob
      ? east.store.put({ ...remote, kind: 'RayCluster', metadata, spec: remote.spec.rayClusterSpec })
      : remote;
  const slicesOf = (stage) =>
    stage.workloads
      .filter((slice) => !isTrue(slice, 'Finished'))
      .map((slice) => `${isTrue(slice, 'Admitted') ? 'admitted' : 'pending'} ${slice.spec.podSets[1].count}`);
  return {
    federation,
    hub,
    job,
    slices: () => [slicesOf(hub), slicesOf(east)],
    replicas: () => east.latest(scaled).spec.workerGroupSpecs[0].replicas,
    scaleTo: (replicas) => {
      east.set(scaled, REPLICAS, replicas);
      federation.settle();
    },
  };
}

test.each([rayCluster, rayJob])("the slices of a $kind.kind follow the worker's autoscaler", (adapter) => {
  const { federation, slices, replicas, scaleTo } = dispatched(adapter);
  scaleTo(4);
  expect(slices()).toEqual([['admitted 1', 'pending 4'], ['admitted 1']]);
  federation.grant('east');
  expect([slices(), replicas()]).toEqual([[['admitted 4'], ['admitted 4']], 4]);
  scaleTo(0);
  expect([slices(), replicas()]).toEqual([[['admitted 0'], ['admitted 0']], 0]);
});

test('the hub cannot set the replicas, and starts with its own again after an eviction', () => {
  const { federation, hub, job, slices, scaleTo } = dispatched(rayCluster);
  expect(hub.refusedFields(setIn(hub.latest(job), REPLICAS, 2))).toEqual(['spec.workerGroupSpecs[0].replicas']);
  scaleTo(4);
  federation.grant('east');
  hub.evict(hub.workloads.find((slice) => !isTrue(slice, 'Finished')));
  federation.settle();
  federation.pass(60_000);
  federation.settle();
  expect(slices()).toEqual([['pending 1'], []]);
});

test("without the gate the hub's size stands, and it leaves a job's cluster alone", () => {
  const { slices, replicas, scaleTo } = dispatched(rayJob, false);
  scaleTo(4);
  expect([slices(), replicas()]).toEqual([[['admitted 1'], ['admitted 1']], 4]);
});
