// The writes to one worker. They follow from what the hub has stored, so they are the same after any restart.
import { Keys, isTrue, keyOf, kinds, timestamp, transitionTime, withCondition } from '@sluice/api';
import type { KubeObject, Workload } from '@sluice/api';
import { asksToBeElastic } from '../../sdk/elastic.ts';
import {
  NO_EFFECTS,
  create,
  inSequence,
  firstEffects,
  remove,
  mergeResults,
  update,
  updateStatus,
} from '../../base/effects.ts';
import type { Effect, ReconcileResult } from '../../base/effects.ts';
import { setIn } from '../../base/json.ts';
import { byOwnerUid } from '../../base/lookup.ts';
import { dropFinalizer } from '../workloads/ending.ts';
import { boundTo, newCopy, jobEndOf, newRemoteJob, whyUnusable, updatedSpec, withExtensionOf } from './copies.ts';
import { copyOn, remoteJobOn, dispatchOf, isReserving, runsOn, workersOf, type Dispatch } from './dispatch.ts';
import { remoteJobsOf, type MultiKueueContext, type WorkerCluster } from './worker-cluster.ts';
import { isReadyToDispatch, nominate } from './nomination.ts';

const GATE_ROUND_MS = 5 * 60_000;
/** A worker that edits each copy as it arrives would otherwise cause an endless loop of deletes and creates. */
const RECREATE_DELAY_MS = 30_000;

/** The writes to a worker for one owner key: a Workload's key, or the UID of a job whose Workloads share a remote job. */
export function reconcileWorker(ownerKey: string, worker: WorkerCluster, context: MultiKueueContext): ReconcileResult {
  const [namespace, name] = ownerKey.split('/');
  if (name === undefined) return { effects: releaseShared(ownerKey, worker, context) };
  const workload = context.cluster.get(kinds.Workload, name, namespace);
  const dispatch = workload && dispatchOf(workload, context);
  const found = worker.cluster?.get(kinds.Workload, name, namespace);
  const remoteJobs = remoteJobsOf(worker, ownerKey, context.jobKinds);
  // The job goes first, so that its Pods never run without quota.
  const clear = (): ReconcileResult => ({
    effects: firstEffects(
      () => remoteJobs.flatMap(remove),
      () => (found ? remove(found) : []),
      () => (found ? dropFinalizer(found) : []),
    ),
  });

  if (!dispatch || dispatch.phase === 'over') return clear();
  // Two MultiKueueClusters may point at the same cluster, so a copy seen through another one is left alone.
  if (!workersOf(dispatch, context).some((own) => own.name === worker.name)) return NO_EFFECTS;
  if (dispatch.phase === 'superseded')
    return isTrue(found, 'Finished') && remoteJobs.length === 0 ? clear() : NO_EFFECTS;
  const copy = copyOn(worker, dispatch.workload);
  if (copy !== found) return clear();
  if (dispatch.phase === 'evicted') {
    // A worker no longer manages a job whose copy it has finished early, so the hub deletes that job.
    const isFollowed = copy && (!isTrue(copy, 'Finished') || jobEndOf(copy));
    return isFollowed && runsOn(worker, dispatch) ? { effects: deactivate(copy, context.now) } : clear();
  }
  if (!isWanted(dispatch, worker, context)) return clear();
  if (!copy) return remoteJobs.length > 0 ? clear() : { effects: createCopy(dispatch, worker, context) };
  if (jobEndOf(copy)) return NO_EFFECTS;
  const spec = updatedSpec(copy, dispatch.workload);
  if (whyUnusable(copy, dispatch.workload)) {
    // On the assigned worker the copy stays, so that `reconcileHub` sees it and asks for a retry.
    if (dispatch.assigned) return NO_EFFECTS;
    const due = spec ? 0 : Date.parse(copy.metadata.creationTimestamp ?? '') + RECREATE_DELAY_MS;
    return due > context.now ? { effects: [], wakeAt: due } : clear();
  }
  return mergeResults([
    { effects: update(copy, withExtensionOf(dispatch.workload, { ...copy, spec: spec ?? copy.spec })) },
    inSequence(
      () => openGate(copy, dispatch, context),
      () => (isTrue(copy, 'Admitted') ? runJobs(dispatch, worker, remoteJobs, context) : []),
    ),
  ]);
}

function isWanted(dispatch: Dispatch, { name }: WorkerCluster, context: MultiKueueContext): boolean {
  if (dispatch.assigned) return dispatch.assigned === name;
  const stored = dispatch.workload.status?.nominatedClusterNames ?? [];
  return stored.includes(name) || (isReadyToDispatch(dispatch) && nominate(dispatch, context).names.includes(name));
}

function createCopy(dispatch: Dispatch, { name }: WorkerCluster, { configuration }: MultiKueueContext): Effect[] {
  const { workload } = dispatch;
  const { clusterName, nominatedClusterNames } = workload.status ?? {};
  const isStored = clusterName === name || nominatedClusterNames?.includes(name);
  const effects = isStored && isReadyToDispatch(dispatch) ? create(newCopy(workload, configuration)) : [];
  return effects.map((effect) => ({ ...effect, urgency: 'admit' }));
}

/** Deactivates the copy, so that the worker stops the job and reports when its Pods are gone. */
function deactivate(copy: Workload, now: number): Effect[] {
  if (!copy.spec.active || isTrue(copy, 'Finished')) return [];
  const message = 'It was evicted on the hub';
  const target = { type: 'DeactivationTarget', status: 'True', reason: 'EvictedOnManagerCluster', message } as const;
  return updateStatus(copy, setIn(copy, ['status', 'conditions'], withCondition(copy.status?.conditions, target, now)));
}

/** Only one worker at a time may preempt for a Workload, since only one will run it. */
function openGate(copy: Workload, dispatch: Dispatch, context: MultiKueueContext): ReconcileResult {
  const openedAt = ({ status }: Workload): number | undefined => {
    const gate = status?.preemptionGates?.find(({ name, position }) => name === Keys.multiKueue && position === 'Open');
    return gate && Date.parse(gate.lastTransitionTime);
  };
  const isBlocked = (one: Workload): boolean => isTrue(one, 'BlockedOnPreemptionGates') && openedAt(one) === undefined;
  if (!isBlocked(copy)) return NO_EFFECTS;
  const blockedAt = (one: Workload): number => transitionTime(one, 'BlockedOnPreemptionGates');
  const offers = workersOf(dispatch, context).flatMap((worker) => {
    const one =
      worker.connectivity === 'connected' && isWanted(dispatch, worker, context) && copyOn(worker, dispatch.workload);
    return one ? [{ worker, one }] : [];
  });
  const blocked = offers.filter(({ one }) => isBlocked(one)).sort((a, b) => blockedAt(a.one) - blockedAt(b.one));
  // A gate that is being opened stays first, even if a copy that was blocked earlier shows up meanwhile.
  const first = blocked.find(({ worker }) => worker.hasPendingStatusWrite(keyOf(copy))) ?? blocked[0];
  if (first?.one !== copy) return NO_EFFECTS;
  const due = Math.max(...offers.map(({ one }) => (openedAt(one) ?? -Infinity) + GATE_ROUND_MS));
  if (due > context.now) return { effects: [], wakeAt: due };
  const gates = [{ name: Keys.multiKueue, position: 'Open', lastTransitionTime: timestamp(context.now) }];
  return { effects: updateStatus(copy, setIn(copy, ['status', 'preemptionGates'], gates)) };
}

/** Creates, updates and deletes jobs on the assigned worker to match the hub's. */
function runJobs(
  dispatch: Dispatch,
  worker: WorkerCluster,
  remoteJobs: readonly KubeObject[],
  context: MultiKueueContext,
): Effect[] {
  const { workload, jobKind, check } = dispatch;
  if (!jobKind || dispatch.jobs.length === 0 || dispatch.assigned !== worker.name) return [];
  const { adapter, delegation } = jobKind;
  const jobs = dispatch.jobs.filter(({ metadata }) => !metadata.deletionTimestamp);
  const remotes = new Map(jobs.map((job) => [job, remoteJobOn(worker, job, dispatch)]));
  const runsElsewhere = workersOf(dispatch, context).some(
    (other) => other.name !== worker.name && other.connectivity !== 'lost' && runsOn(other, dispatch),
  );
  // A job that the hub has started carries the hub's flavors, and cannot be copied any more.
  const mayCreate = !runsElsewhere && (check?.state === 'Pending' || adapter?.heldBy === 'gate');
  const synced = (job: KubeObject, remote: KubeObject): KubeObject => {
    const edited = delegation.forward?.(job, remote) ?? remote;
    if (!asksToBeElastic(workload)) return edited;
    // A job that has grown keeps its size on the worker until its next slice is admitted there.
    const hasQuota = adapter?.podSets(job, context)?.every(({ count }, i) => count === workload.spec.podSets[i]?.count);
    return hasQuota ? boundTo(workload, delegation.resize?.(job, edited) ?? edited, jobKind) : edited;
  };
  const wanted = new Set(remotes.values());
  const effects = [...remotes].flatMap(([job, remote]) => {
    if (remote) return update(remote, synced(job, remote));
    if (!mayCreate || delegation.hasEnded?.(job)) return [];
    return create(newRemoteJob(job, workload, jobKind, context.configuration));
  });
  return [...remoteJobs.filter((remote) => !wanted.has(remote)).flatMap(remove), ...effects];
}

/** A remote job that several Workloads share is deleted with the last of them. */
function releaseShared(uid: string, worker: WorkerCluster, context: MultiKueueContext): Effect[] {
  const needsIt = (workload: Workload): boolean => {
    const dispatch = isReserving(workload) ? dispatchOf(workload, context) : undefined;
    if (!dispatch) return false;
    const isOwn = workersOf(dispatch, context).some(({ name }) => name === worker.name);
    return !isOwn || dispatch.phase === 'evicted' || dispatch.assigned === worker.name;
  };
  const isNeeded = context.cluster.list(kinds.Workload, byOwnerUid, uid).some(needsIt);
  return isNeeded ? [] : remoteJobsOf(worker, uid, context.jobKinds).flatMap(remove);
}

/** The owner keys to reconcile when a Workload of the hub changes. */
export const ownerKeysOf = (workload: Workload): string[] => [
  keyOf(workload),
  ...(workload.metadata.annotations?.[Keys.componentWorkloadIndex] === undefined ? [] : byOwnerUid(workload)),
];
