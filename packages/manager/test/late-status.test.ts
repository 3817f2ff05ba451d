// A Job's status and the Pod watch may each be behind. Neither alone frees quota.
import { holdsQuota, Keys } from '@sluice/api';
import { silentLog } from '@sluice/kube';
import { expect, test } from 'vitest';

import { flavor, queue } from '../../core/test/manifests.ts';
import { controlledBy } from './cluster/index.ts';
import { simulatedManager } from './simulated-manager.ts';

const suspended = (status) => [{ type: 'Suspended', status, lastTransitionTime: '2030-01-01T00:00:00Z' }];
const template = {
  spec: { restartPolicy: 'Never', containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }] },
};
const job = {
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'train', labels: { [Keys.queueName]: 'main' } },
  spec: { suspend: true, parallelism: 3, completions: 3, template },
};

/** A started Job whose status is still that from before its start. */
async function started(options = {}) {
  let lags = false;
  const isSilent = ({ path }) => lags && path.endsWith('/pods');
  const manager = await simulatedManager({}, silentLog, { hasOperator: false, isSilent, ...options });
  const report = (status) => manager.patchStatus(job, { status });
  await manager.create(job);
  await report({ terminating: 0, conditions: suspended('True') });
  await manager.create(flavor('f'), queue('main', { f: { cpu: 3 } }));
  expect(manager.get(job).spec.suspend).toBe(false);
  function podOf(name) {
    const owner = manager.get(job);
    const { metadata, spec } = owner.spec.template;
    const own = { name, namespace: owner.metadata.namespace, ownerReferences: [controlledBy(owner)] };
    return { apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, ...own }, spec };
  }
  async function addPod(name) {
    const pod = podOf(name);
    await manager.create(pod);
    return pod;
  }
  return {
    ...manager,
    report,
    podOf,
    addPod,
    workload: () => manager.store.list('workloads')[0],
    lag: () => (lags = true),
  };
}

test.each([
  ['deactivated', (manager) => manager.patch(manager.workload(), { spec: { active: false } })],
  ['deprived of its Workload', (manager) => manager.delete(manager.workload())],
  ['edited', (manager) => manager.patch(job, { spec: { parallelism: 2 } })],
  [
    'suspended by hand and deactivated',
    (manager) => {
      manager.store.patch('jobs', manager.get(job).metadata, { spec: { suspend: true } });
      return manager.patch(manager.workload(), { spec: { active: false } });
    },
  ],
])('a Job that is %s keeps its quota for a Pod that neither its status nor the watch shows', async (_, end) => {
  const manager = await started();
  const { uid } = manager.workload().metadata;
  const isCharged = () => manager.store.list('workloads').some((one) => one.metadata.uid === uid && holdsQuota(one));
  manager.lag();
  const pod = await manager.addPod('unseen');
  await end(manager);
  await manager.wait(30);
  expect([manager.get(job).spec.suspend, isCharged()]).toEqual([true, true]);

  await manager.delete(pod, { gracePeriodSeconds: 0 });
  await manager.wait(2);
  expect(isCharged()).toBe(false);
});

test('the operator has 10 s from an edit that stops its Job, however long ago that was admitted', async () => {
  const manager = await started();
  await manager.report({ conditions: suspended('False') });
  await manager.wait(60);
  const { uid } = manager.workload().metadata;
  await manager.patch(job, { spec: { suspend: true, parallelism: 2 } });
  await manager.wait(6);
  expect([manager.workload().metadata.uid, holdsQuota(manager.workload())]).toEqual([uid, true]);
  await manager.wait(4);
  expect(manager.workload().metadata.uid).not.toBe(uid);
});

test('a Job whose edit is undone does not start again beside a Pod that the watch has yet to show', async () => {
  const manager = await started();
  manager.lag();
  const pod = await manager.addPod('unseen');
  await manager.report({ active: 1, conditions: suspended('False') });
  await manager.patch(job, { spec: { suspend: true, parallelism: 2 } });
  await manager.report({ active: 0, terminating: 1, conditions: suspended('True') });
  await manager.patch(job, { spec: { parallelism: 3 } });
  await manager.wait(20);
  expect(manager.get(job).spec.suspend).toBe(true);
  await manager.delete(pod, { gracePeriodSeconds: 0 });
  await manager.wait(2);
  expect(manager.get(job).spec.suspend).toBe(false);
});

test('a Job that an edit suspends just after its start keeps its quota for the Pods that are about to come', async () => {
  const manager = await started();
  const { uid } = manager.workload().metadata;
  await manager.patch(job, { spec: { suspend: true, parallelism: 4, completions: 4 } });
  await manager.wait(6);
  expect([manager.workload().metadata.uid, holdsQuota(manager.workload())]).toEqual([uid, true]);
  await manager.wait(4);
  expect(manager.workload().metadata.uid).not.toBe(uid);
});

test.each([
  [2, 'a while longer', true],
  [3, 'no longer', false],
])('once %i of its 3 Pods have come and gone, an edited Job keeps its quota %s', async (count, _, isKept) => {
  const manager = await started();
  const { uid } = manager.workload().metadata;
  await manager.patch(job, { spec: { suspend: true, parallelism: 4, completions: 4 } });
  // Without a pause between them, so that the last was made a moment ago.
  const pods = Array.from({ length: count }, (_, index) => manager.store.create('pods', manager.podOf(`p${index}`)));
  for (const { metadata } of pods) manager.store.delete('pods', metadata, { gracePeriodSeconds: 0 });
  await manager.wait(0.5);
  expect(manager.workload().metadata.uid === uid).toBe(isKept);
});

test('a release that failed asks for the Pods again if the Job has changed since', async () => {
  let releases = 0;
  const isRelease = ({ body }) => body?.status?.conditions?.some(({ type }) => type === 'Requeued');
  const manager = await started({ delayOf: (request) => (isRelease(request) && ++releases === 1 ? 20_000 : 0) });
  manager.lag();
  await manager.patch(manager.workload(), { spec: { active: false } });
  await manager.wait(10);
  expect(releases).toBe(1);

  await manager.addPod('late');
  await manager.report({ terminating: 1 });
  await manager.patch(manager.workload(), { metadata: { labels: { conflicts: 'true' } } });
  await manager.wait(30);
  expect(holdsQuota(manager.workload())).toBe(true);
});

/** A Job whose last Pod has been deleted, and takes long to stop. */
async function withTerminatingPod({ lags }) {
  const manager = await started();
  const pod = await manager.addPod('last');
  if (lags) manager.lag();
  // No kubelet stops a Pod on a node that is not ready.
  const stored = manager.get(pod);
  await manager.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'slow' } });
  manager.store.bind(
    { ...stored, spec: { ...stored.spec, nodeSelector: { 'kubernetes.io/hostname': 'slow' } } },
    'slow',
    stored.status,
  );
  await manager.delete(pod);
  const reclaimed = () => manager.workload().status.reclaimablePods?.[0].count ?? 0;
  return { ...manager, pod, reclaimed };
}

test.each([
  ['the watch', { lags: false, terminating: 0 }, 1],
  ['its status', { lags: true, terminating: 1 }, 0],
  ['both', { lags: false, terminating: 1 }, 1],
])('a Job keeps quota for the replacement of a terminating Pod that is shown by %s', async (_, how, reclaimed) => {
  const manager = await withTerminatingPod(how);
  await manager.report({ succeeded: 2, active: 1, terminating: how.terminating, conditions: suspended('False') });
  expect(manager.get(manager.pod).metadata.deletionTimestamp).toBeDefined();
  expect(manager.reclaimed()).toBe(reclaimed);

  await manager.delete(manager.pod, { gracePeriodSeconds: 0 });
  await manager.report({ terminating: 0 });
  expect(manager.reclaimed()).toBe(2);
});

test('a Job whose deletion waits for a Pod that never stops holds no quota by its last status', async () => {
  const manager = await withTerminatingPod({ lags: false });
  await manager.report({ active: 1, conditions: suspended('False') });
  await manager.delete(job, { propagationPolicy: 'Foreground' });
  const isCharged = () => manager.store.list('workloads').some(holdsQuota);
  await manager.wait(40);
  expect(isCharged()).toBe(true);
  await manager.wait(20);
  expect([manager.get(job).status.active, isCharged()]).toEqual([1, false]);
});

test('a Pod that never stops keeps no quota for a replacement once it is overdue', async () => {
  const manager = await withTerminatingPod({ lags: false });
  await manager.report({ succeeded: 2, active: 1, terminating: 1, conditions: suspended('False') });
  await manager.wait(60);
  expect(manager.reclaimed()).toBe(2);
});
