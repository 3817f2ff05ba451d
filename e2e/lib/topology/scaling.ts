// Steps for clusters and jobs that change their size.
import assert from 'node:assert/strict';

import { holds, kueue } from '../objects.ts';
import { ELASTIC } from './site.ts';
import { tasJob } from './jobs.ts';

// The cluster autoscaler's part.

const ProvisioningRequest = { apiVersion: 'autoscaling.x-k8s.io/v1', kind: 'ProvisioningRequest' };

/** An active provisioning check. Returns the ClusterQueue fields that apply it. */
export async function provisioningCheck(t, config) {
  const name = t.name('provision');
  const check = kueue('AdmissionCheck', name, {
    controllerName: 'kueue.x-k8s.io/provisioning-request',
    parameters: { apiGroup: 'kueue.x-k8s.io', kind: 'ProvisioningRequestConfig', name },
  });
  await t.create(kueue('ProvisioningRequestConfig', name, { provisioningClassName: 'example.com', ...config }), check);
  await t.reaches(check, 'Active');
  return { admissionChecksStrategy: { admissionChecks: [{ name }] } };
}

export async function provisioned(t, status) {
  const request = await t.eventually(
    async () => (await t.list(ProvisioningRequest))[0] ?? assert.fail('no ProvisioningRequest'),
  );
  const done = {
    type: 'Provisioned',
    status: 'True',
    reason: 'Provisioned',
    message: '',
    lastTransitionTime: new Date().toISOString(),
  };
  await t.patchStatus(request, { conditions: [done], ...status });
}

// Elastic jobs.

export const elastic = (object) => ({
  ...object,
  metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, [ELASTIC]: 'true' } },
});

export const elasticJob = (name, pods, annotations, options) =>
  elastic(tasJob(name, pods, annotations, { completions: 100, ...options }));

export const scale = (t, object, parallelism) => t.patch(object, { spec: { parallelism } });

export const scaleRay = (t, object, replicasByGroup) =>
  t.eventually(async () => {
    const {
      metadata: { resourceVersion },
      spec,
    } = await t.get(object);
    const workerGroupSpecs = spec.workerGroupSpecs.map((g) => ({
      ...g,
      replicas: replicasByGroup[g.groupName] ?? g.replicas,
    }));
    return t.patch(object, { metadata: { resourceVersion }, spec: { workerGroupSpecs } });
  });

/** Waits until the unfinished slices are as told, e.g. ['admitted 2', 'pending 5'] or ['admitted 1+3'], and returns them. */
export const liveSlices = (t, object, expected) =>
  t.eventually(async () => {
    const describe = (w) =>
      `${holds(w, 'Admitted') ? 'admitted' : 'pending'} ${w.spec.podSets.map((p) => p.count).join('+')}`;
    const live = (await t.workloadsOf(object))
      .filter((w) => !holds(w, 'Finished'))
      .sort((a, b) => describe(a).localeCompare(describe(b)));
    assert.deepEqual(live.map(describe), expected);
    return live;
  }, 25);

/** Waits until the ClusterQueue reports this many CPUs reserved, per flavor. */
export const reserves = (t, cq, ...cpus) =>
  t.eventually(async () => {
    const { flavorsReservation } = (await t.get(cq)).status;
    assert.deepEqual(
      flavorsReservation.map((f) => Number(f.resources.find((r) => r.name === 'cpu').total)),
      cpus,
    );
  });
