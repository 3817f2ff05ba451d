import { holdsQuota, isTrue, Keys, kinds } from '@sluice/api';
import { silentLog } from '@sluice/kube';
import { expect, test } from 'vitest';

import { flavor, queue } from '../../core/test/manifests.ts';
import { controlledBy } from './cluster/index.ts';
import { simulatedManager } from './simulated-manager.ts';

const settings = { featureGates: { ElasticJobsViaWorkloadSlices: true } };
const pool = (name) => ({ ...flavor(name), spec: { nodeLabels: { pool: name } } });
const job = {
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'train', labels: { [Keys.queueName]: 'main' }, annotations: { [Keys.elasticJob]: 'true' } },
  spec: {
    suspend: true,
    parallelism: 1,
    completions: 9,
    template: {
      spec: {
        restartPolicy: 'Never',
        schedulingGates: [{ name: Keys.elasticJob }],
        containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }],
      },
    },
  },
};

/** A job that has been started on the flavor `new`, and whose Pods the test makes. */
async function started() {
  const manager = await simulatedManager(settings, silentLog, { hasOperator: false });
  await manager.create(pool('new'), queue('main', { new: { cpu: 3 } }), job);
  async function gatesOfNewPod(name, nodeSelector) {
    const owner = manager.get(job);
    const { metadata, spec } = owner.spec.template;
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...metadata, name, ownerReferences: [controlledBy(owner)] },
      spec: { ...spec, nodeSelector },
    };
    await manager.create(pod);
    const stored = manager.get(pod);
    return stored ? (stored.spec.schedulingGates ?? []) : 'deleted';
  }
  return { ...manager, gatesOfNewPod };
}

test.each([{ pool: 'old' }, undefined])(
  'a Pod of an earlier start, with the selector %j, never runs',
  async (selector) => {
    const { gatesOfNewPod } = await started();
    expect(await gatesOfNewPod('late', selector)).toBe('deleted');
    expect(await gatesOfNewPod('next', { pool: 'new' })).toEqual([]);
  },
);

test("a Pod runs though its flavor's labels were edited since the start", async () => {
  const manager = await started();
  await manager.patch(pool('new'), { spec: { nodeLabels: { pool: 'renamed', zone: 'a' } } });
  expect(await manager.gatesOfNewPod('next', { pool: 'new' })).toEqual([]);
});

test.each([
  ['ClusterQueue', 'Hold', false],
  ['LocalQueue', 'Hold', false],
  ['ClusterQueue', 'HoldAndDrain', true],
  ['LocalQueue', 'HoldAndDrain', true],
])('a slice that waits for a check pays for the Pods when its %s is put on %s', async (kind, stopPolicy, isEvicted) => {
  const manager = await started();
  await manager.gatesOfNewPod('first', { pool: 'new' });
  const { apiVersion } = kinds.Workload;
  const check = { apiVersion, kind: 'AdmissionCheck', metadata: { name: 'check' }, spec: { controllerName: 'test' } };
  const active = {
    type: 'Active',
    status: 'True',
    reason: 'Ready',
    message: '',
    lastTransitionTime: '2030-01-01T00:00:00Z',
  };
  await manager.create(check);
  await manager.patchStatus(check, { status: { conditions: [active] } });
  const admissionChecksStrategy = { admissionChecks: [{ name: 'check' }] };
  await manager.patch({ kind: 'ClusterQueue', metadata: { name: 'main' } }, { spec: { admissionChecksStrategy } });
  await manager.patch(job, { spec: { parallelism: 2 } });
  const charged = () => manager.store.list('workloads').filter(holdsQuota);
  expect(charged().map((one) => [one.spec.podSets[0].count, isTrue(one, 'Admitted')])).toEqual([[2, false]]);

  await manager.patch({ kind, metadata: { name: 'main' } }, { spec: { stopPolicy } });
  await manager.wait(20);
  expect(charged().map((one) => isTrue(one, 'Evicted'))).toEqual([isEvicted]);
  expect(manager.get(job).spec.suspend).toBe(isEvicted);
});
