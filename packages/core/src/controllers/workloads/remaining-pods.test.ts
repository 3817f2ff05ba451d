import { Keys, defaultConfiguration, holdsQuota, isTrue, kinds, remainingPodsOf, timestamp } from '@sluice/api';
import { expect, test } from 'vitest';
import { MemoryLookup } from '../../base/memory-lookup.ts';
import { NO_PODS } from '../../base/pods/lookup.ts';
import { reconcileOrphan } from '../jobs/orphans.ts';
import { finishWithJob } from './ending.ts';
import { reconcileWorkload } from './reconcile.ts';
import { reconcileRemainingPods } from './remaining-pods.ts';

const now = Date.UTC(2030, 0, 1);
const owner = { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'job', uid: 'job' };

const workload = (...conditions) => ({
  kind: 'Workload',
  metadata: {
    name: 'job',
    namespace: 'team',
    labels: { [Keys.jobUid]: 'job' },
    finalizers: [Keys.resourceInUse],
    ownerReferences: [owner],
  },
  spec: { active: true, podSets: [{ name: 'main', count: 3 }] },
  status: {
    admission: { clusterQueue: 'main', podSetAssignments: [{ name: 'main', count: 3 }] },
    conditions: ['QuotaReserved', 'Admitted', ...conditions].map((type) => ({
      type,
      status: 'True',
      reason: type,
      lastTransitionTime: timestamp(now),
    })),
  },
});

const running = { metadata: {}, spec: {} };
const gated = { metadata: {}, spec: { schedulingGates: [{ name: Keys.topologyGate }] } };

const contextOf = (pods, isCurrent = true) => ({
  now,
  configuration: defaultConfiguration(),
  cluster: new MemoryLookup(),
  pods: { ...NO_PODS, of: () => pods, isCurrent: () => isCurrent },
});
const after = (before, { effects: [{ status }] }) => ({ ...before, status: { ...before.status, ...status } });

test('a finished Workload is charged less only once the watch is known to show all its Pods', () => {
  const finished = workload('Finished');
  const marked = after(finished, reconcileRemainingPods(finished, contextOf([running])));
  expect(reconcileRemainingPods(marked, contextOf([running], false)).effects).toEqual([]);
  const { status } = after(marked, reconcileRemainingPods(marked, contextOf([running])));
  expect(status.reclaimablePods).toEqual([{ name: 'main', count: 2 }]);
});

test('a job that finishes with a Pod at its gate keeps its quota in that write, as the gate may be lifted meanwhile', () => {
  const outcome = { reason: 'Succeeded', message: '' };
  const finished = after(workload(), finishWithJob(workload(), { active: false }, outcome, contextOf([gated])));
  expect(remainingPodsOf(finished)).toBe('Stopping');
  expect(remainingPodsOf(after(finished, reconcileRemainingPods(finished, contextOf([gated]))))).toBeUndefined();
});

test('the Workload of a StatefulSet that has gone and left its Pods is finished, and charged for them', () => {
  const result = reconcileOrphan(workload(), () => true, contextOf([running]));
  expect(isTrue(after(workload(), result), 'Finished')).toBe(true);
  expect(remainingPodsOf(after(workload(), result))).toBe('LeftOver');
});

test('a finished Workload is looked at again when one of its Pods becomes overdue', () => {
  const stuck = { metadata: { deletionTimestamp: timestamp(now), deletionGracePeriodSeconds: 3 }, spec: {} };
  expect(reconcileRemainingPods(workload('Finished'), contextOf([running, stuck])).wakeAt).toBe(now + 3000);
});

test('an evicted Workload that reaches its time limit keeps its quota through the deactivation', () => {
  const evicted = workload('Evicted');
  evicted.spec.maximumExecutionTimeSeconds = 1;
  const context = { standing: { queue: {} }, configuration: defaultConfiguration(), hasManagedJob: true };
  const next = after(evicted, reconcileWorkload(evicted, context, now + 5000));
  expect([isTrue(next, 'DeactivationTarget'), remainingPodsOf(next)]).toEqual([true, 'Stopping']);
});

test('of two slices that a job finished as it grew, only the later one keeps quota for its Pods', () => {
  const slice = (name, annotations = {}) => {
    const finished = workload('Finished', 'PodsRemaining');
    const metadata = { ...finished.metadata, name, annotations: { [Keys.elasticJob]: 'true', ...annotations } };
    return { ...finished, apiVersion: kinds.Workload.apiVersion, metadata };
  };
  const slices = [slice('old'), slice('new', { [Keys.workloadSliceReplacementFor]: 'team/old' })];
  const context = contextOf([running]);
  for (const one of slices) context.cluster.set(one);
  const [old, next] = slices.map((one) => after(one, reconcileRemainingPods(one, context)));
  expect([holdsQuota(old), holdsQuota(next)]).toEqual([false, true]);
  expect(reconcileRemainingPods(old, context).effects).toEqual([]);
});
