// The writes to the hub's own objects. Setting `clusterName` is the one step that commits a job to a worker.
import { findCondition, isTrue, keyOf, timestamp, transitionTime } from '@sluice/api';
import type { AdmissionCheckState, Workload } from '@sluice/api';
import { backoff } from '../../base/backoff.ts';
import { reportPodsReady } from '../jobs/reporting.ts';
import {
  NO_EFFECTS,
  mergeResults,
  update,
  updateStatus,
  type Effect,
  type ReconcileResult,
} from '../../base/effects.ts';
import { setIn, unlessEmpty } from '../../base/json.ts';
import { OUT_OF_SYNC } from '../../base/pods/lookup.ts';
import { Draft } from '../workloads/draft.ts';
import { finish } from '../workloads/eviction.ts';
import { jobEndOf, whyUnusable, updatedSpec } from './copies.ts';
import { copyOn, remoteJobOn, runsOn, workersOf, type Dispatch } from './dispatch.ts';
import type { MultiKueueContext, WorkerCluster } from './worker-cluster.ts';
import { isReadyToDispatch, nominate } from './nomination.ts';

/**
 * A copy's Finished condition and its job's last status arrive through different watches. Finishing the Workload removes
 * the remote job, so the hub first waits this long for that status. With an adapter, the status finishes the Workload.
 */
const STATUS_WAIT_MS = { withAdapter: 30_000, without: 2000 };
const MAX_BACKOFF_SECONDS = 600;

export function reconcileHub(dispatch: Dispatch, context: MultiKueueContext): ReconcileResult {
  const { workload, phase } = dispatch;
  if (phase === 'superseded' || isTrue(workload, 'Finished')) return NO_EFFECTS;
  const draft = new Draft(workload, context.now);
  const workers = workersOf(dispatch, context);
  const assigned = workers.find(({ name }) => name === dispatch.assigned);
  let effects: readonly Effect[];
  if (phase === 'over') {
    draft.status.clusterName = draft.status.nominatedClusterNames = undefined;
    effects = mirror(dispatch, undefined);
  } else if (phase === 'evicted') {
    effects = mirrorWhileStopping(dispatch, workers);
  } else if (assigned) {
    follow(draft, dispatch, assigned);
    const isConnected = assigned.connectivity === 'connected';
    effects = isConnected
      ? [
          ...mirror(dispatch, assigned),
          ...mirrorSize(dispatch, assigned, context),
          ...mirrorReadiness(dispatch, assigned, context),
        ]
      : [];
  } else {
    offer(draft, dispatch, workers, context);
    effects = mirror(dispatch, undefined);
  }
  return mergeResults([{ effects: draft.effects(), wakeAt: draft.wakeAt }, { effects }]);
}

/** Gives the hub's jobs the status of their remote jobs on `worker` or, without one, of jobs that run nowhere. */
function mirror(dispatch: Dispatch, worker: WorkerCluster | undefined): Effect[] {
  const delegation = dispatch.jobKind?.delegation;
  return dispatch.jobs.flatMap((job) => {
    if (!delegation?.statusOf) return [];
    const status = delegation.statusOf(job, worker && remoteJobOn(worker, job, dispatch));
    const urgency = dispatch.phase === 'live' ? 'admit' : 'act';
    return updateStatus(job, setIn(job, ['status'], status)).map((effect) => ({ ...effect, urgency }));
  });
}

function mirrorSize(dispatch: Dispatch, worker: WorkerCluster, context: MultiKueueContext): Effect[] {
  const delegation = dispatch.jobKind?.delegation;
  return dispatch.jobs.flatMap((job) => {
    const remote = delegation?.followRemote && remoteJobOn(worker, job, dispatch);
    const next = remote && worker.cluster && delegation.followRemote?.(job, remote, worker.cluster, context);
    return next ? update(job, next) : [];
  });
}

/** A job whose status is not copied would never look ready on the hub, and be evicted for it. */
function mirrorReadiness({ workload, jobKind }: Dispatch, worker: WorkerCluster, context: MultiKueueContext): Effect[] {
  const copy = copyOn(worker, workload);
  if (!copy || !jobKind || jobKind.delegation.statusOf || !isTrue(workload, 'Admitted')) return [];
  return reportPodsReady({ ready: findCondition(copy, 'PodsReady')?.status !== 'False' }, workload, context);
}

/** The hub releases the quota once its job shows no Pods. A disconnected worker may still be running them. */
function mirrorWhileStopping(dispatch: Dispatch, workers: readonly WorkerCluster[]): Effect[] {
  const running = workers.find((worker) => worker.connectivity === 'connected' && runsOn(worker, dispatch));
  const isInDoubt = workers.some(
    (worker) => worker.connectivity === 'disconnected' && (!worker.cluster || runsOn(worker, dispatch)),
  );
  return running || !isInDoubt ? mirror(dispatch, running) : [];
}

function setCheck(
  draft: Draft,
  { check }: Dispatch,
  state: AdmissionCheckState['state'],
  message: string,
  requeueAfterSeconds?: number,
): void {
  if (!check || (check.state === state && check.message === message)) return;
  const lastTransitionTime = check.state === state ? check.lastTransitionTime : timestamp(draft.now);
  const next = { ...check, state, message, lastTransitionTime, requeueAfterSeconds };
  draft.status.admissionChecks = draft.status.admissionChecks?.map((other) => (other === check ? next : other));
  if (state === 'Pending') return;
  draft.prioritize(state === 'Ready' ? 'admit' : 'act');
  if (state === 'Ready') draft.addEvent('MultiKueue', message);
  else draft.addWarningEvent('MultiKueue', message);
}

/** Sets the Pending check's message to the workers' current problems with the Workload, or clears it. */
function explain(draft: Draft, dispatch: Dispatch, workers: readonly WorkerCluster[]): void {
  const { workload } = dispatch;
  const problems: string[] = [];
  for (const worker of workers) {
    const [error, copy] = [worker.createErrorOf(keyOf(workload)), copyOn(worker, workload)];
    if (error) problems.push(`Cluster ${worker.name} refuses it: ${error}`);
    if (copy?.spec.active && !updatedSpec(copy, workload))
      problems.push(`Cluster ${worker.name} has a copy whose spec differs`);
  }
  setCheck(draft, dispatch, 'Pending', problems.join('; '));
}

/** Returns whether the job has ended on this worker. */
function finishIfEnded(draft: Draft, dispatch: Dispatch, worker: WorkerCluster): boolean {
  const end = worker.connectivity === 'connected' ? jobEndOf(copyOn(worker, dispatch.workload)) : undefined;
  if (!end) return false;
  const hasStatus = ['Succeeded', 'Failed'].includes(end.reason) && runsOn(worker, dispatch);
  const wait = STATUS_WAIT_MS[dispatch.jobKind?.adapter ? 'withAdapter' : 'without'];
  if (!hasStatus || draft.hasReached(Math.max(end.at, worker.since) + wait)) finish(draft, end.reason, end.message);
  return true;
}

/** Follows a Workload on the worker that it is assigned to. */
function follow(draft: Draft, dispatch: Dispatch, worker: WorkerCluster): void {
  const { workload, check, jobs } = dispatch;
  const retry = (why: string): void => setCheck(draft, dispatch, 'Retry', why);
  if (finishIfEnded(draft, dispatch, worker) || (check?.state !== 'Pending' && check?.state !== 'Ready')) return;
  if (worker.connectivity === 'lost')
    return retry(`Cluster ${worker.name} has been out of reach for longer than workerLostTimeout`);
  if (worker.connectivity === 'disconnected') return;

  const copy = copyOn(worker, workload);
  const problem = copy && whyUnusable(copy, workload);
  // A worker that mutates the job on creation will do so again, so these retries back off.
  const repeats = findCondition(copy, 'Finished')?.reason === OUT_OF_SYNC && check.retryCount;
  const pause = repeats ? backoff(repeats, 1, MAX_BACKOFF_SECONDS) : undefined;
  if (problem) return setCheck(draft, dispatch, 'Retry', `Its copy on cluster ${worker.name} ${problem}`, pause);
  const isRunning = isTrue(copy, 'Admitted') && runsOn(worker, dispatch);
  draft.status.nominatedClusterNames = undefined;
  if (check.state === 'Ready') {
    // The Pods of a group are copied as they are created, so the worker may have none for a while.
    const needsJob =
      dispatch.jobKind?.adapter?.heldBy !== 'gate' && jobs.some(({ metadata }) => !metadata.deletionTimestamp);
    if (!isTrue(copy, 'Admitted') || (needsJob && !isRunning)) retry(`It no longer runs on cluster ${worker.name}`);
  } else if (isRunning && !worker.createErrorOf(keyOf(workload))) {
    setCheck(draft, dispatch, 'Ready', `Admitted by the worker cluster ${worker.name}`);
    markPlaced(draft);
  } else {
    explain(draft, dispatch, [worker]);
  }
}

function commit(draft: Draft, { name }: WorkerCluster): void {
  draft.status.clusterName = name;
  // An apply cannot remove what an outside dispatcher wrote, but it can empty it.
  draft.status.nominatedClusterNames = [];
  draft.prioritize('admit');
}

/** A worker admits a copy only once it has placed it on its topology. */
function markPlaced({ status }: Draft): void {
  const podSetAssignments = status.admission?.podSetAssignments.map((assignment) =>
    assignment.delayedTopologyRequest ? { ...assignment, delayedTopologyRequest: 'Ready' } : assignment,
  );
  status.admission = setIn(status.admission, ['podSetAssignments'], podSetAssignments);
}

/** Offers a Workload to the workers, and commits it to the one that admits it first. */
function offer(draft: Draft, dispatch: Dispatch, workers: readonly WorkerCluster[], context: MultiKueueContext): void {
  const { workload, check, rejection } = dispatch;
  if (rejection && check?.state === 'Pending') return setCheck(draft, dispatch, 'Rejected', rejection);
  if (check?.state === 'Ready') return setCheck(draft, dispatch, 'Retry', 'It runs on no cluster');
  if (!isReadyToDispatch(dispatch)) return;

  const stored = workload.status?.nominatedClusterNames ?? [];
  const { names, wakeAt } = nominate(dispatch, context);
  const offered = workers.filter(({ name }) => stored.includes(name) && names.includes(name));
  const winner = offered
    .filter(({ connectivity }) => connectivity === 'connected')
    .map((worker) => ({ worker, at: admittedAt(copyOn(worker, workload), workload) }))
    .filter(({ at }) => at < Infinity)
    .sort((a, b) => a.at - b.at)[0];
  if (winner) return commit(draft, winner.worker);

  if (names.join() !== stored.join()) {
    draft.status.nominatedClusterNames = unlessEmpty([...names]);
    draft.prioritize('admit');
  }
  draft.wakeAt = wakeAt;
  explain(draft, dispatch, offered);
}

/** When a copy was admitted, or Infinity. A copy whose job has ended, during an outage, comes before all others. */
function admittedAt(copy: Workload | undefined, workload: Workload): number {
  if (jobEndOf(copy)) return 0;
  if (!copy || !isTrue(copy, 'Admitted') || whyUnusable(copy, workload)) return Infinity;
  return transitionTime(copy, 'Admitted');
}
