// The writes to the hub's own objects. Setting `clusterName` is the one step that commits a job to a worker.
import { findCondition, isTrue, timestamp, type AdmissionCheckState, type Workload } from '@sluice/api';
import { reportPodsReady } from '../jobs/reporting.ts';
import { NO_EFFECTS, mergeResults, updateStatus, type Effect, type ReconcileResult } from '../../base/effects.ts';
import { setIn, unlessEmpty } from '../../base/json.ts';
import { Draft } from '../workloads/draft.ts';
import { finish } from '../workloads/eviction.ts';
import { endOf, setbackOf, updatedSpec } from './copies.ts';
import { copyOn, counterpartOn, obstacleOn, runsOn, sitesOf, type Dispatch } from './dispatch.ts';
import type { FleetContext, Site } from './fleet.ts';
import { isDue, nominate } from './nomination.ts';

/**
 * A copy's end and its job's last status come through different watches. Finishing removes the job from the worker, so
 * it waits for that status: with an adapter, until the hub's job has ended and finishes the Workload by itself.
 */
const STATUS_WAIT_MS = { withAdapter: 30_000, without: 2000 };
const LONGEST_PAUSE_SECONDS = 600;

export function reconcileHub(dispatch: Dispatch, context: FleetContext): ReconcileResult {
  const { workload, phase } = dispatch;
  if (phase === 'superseded' || isTrue(workload, 'Finished')) return NO_EFFECTS;
  const draft = new Draft(workload, context.now);
  const sites = sitesOf(dispatch, context);
  const assigned = sites.find(({ name }) => name === dispatch.assigned);
  let effects: readonly Effect[];
  if (phase === 'over') {
    draft.status.clusterName = draft.status.nominatedClusterNames = undefined;
    effects = mirror(dispatch, undefined);
  } else if (phase === 'evicted') {
    effects = watchItStop(dispatch, sites);
  } else if (assigned) {
    follow(draft, dispatch, assigned);
    effects =
      assigned.reach === 'connected'
        ? [...mirror(dispatch, assigned), ...mirrorReadiness(dispatch, assigned, context)]
        : [];
  } else {
    offer(draft, dispatch, sites, context);
    effects = mirror(dispatch, undefined);
  }
  return mergeResults([{ effects: draft.effects(), wakeAt: draft.wakeAt }, { effects }]);
}

/** Gives the hub's jobs the status of those on `site`, or that of jobs which run nowhere. */
function mirror(dispatch: Dispatch, site: Site | undefined): Effect[] {
  const delegation = dispatch.carrier?.delegation;
  return dispatch.jobs.flatMap((job) => {
    if (!delegation?.statusOf) return [];
    const status = delegation.statusOf(job, site && counterpartOn(site, job, dispatch));
    const urgency = dispatch.phase === 'live' ? 'admit' : 'act';
    return updateStatus(job, setIn(job, ['status'], status)).map((effect) => ({ ...effect, urgency }));
  });
}

/** A job whose status is not copied would never look ready on the hub, and be evicted for it. */
function mirrorReadiness({ workload, carrier }: Dispatch, site: Site, context: FleetContext): Effect[] {
  const copy = copyOn(site, workload);
  if (!copy || !carrier || carrier.delegation.statusOf || !isTrue(workload, 'Admitted')) return [];
  return reportPodsReady({ ready: findCondition(copy, 'PodsReady')?.status !== 'False' }, workload, context);
}

/** The hub releases the quota once its job shows no Pods. A worker that is only away may still be running them. */
function watchItStop(dispatch: Dispatch, sites: readonly Site[]): Effect[] {
  const running = sites.find((site) => site.reach === 'connected' && runsOn(site, dispatch));
  const isInDoubt = sites.some((site) => site.reach === 'away' && (!site.cluster || runsOn(site, dispatch)));
  return running || !isInDoubt ? mirror(dispatch, running) : [];
}

function answer(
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
  draft.hurry(state === 'Ready' ? 'admit' : 'act');
  if (state === 'Ready') draft.announce('MultiKueue', message);
  else draft.warn('MultiKueue', message);
}

/** Says what the workers refuse, and takes that back when they no longer do. */
function explain(draft: Draft, dispatch: Dispatch, sites: readonly Site[]): void {
  const { workload } = dispatch;
  const edits = (site: Site): string[] => {
    const copy = copyOn(site, workload);
    return copy?.spec.active && !updatedSpec(copy, workload)
      ? [`Cluster ${site.name} has a copy whose spec differs`]
      : [];
  };
  const message = sites.flatMap((site) => [...obstacleOn(site, dispatch), ...edits(site)]).join('; ');
  if (message || dispatch.check?.message.startsWith('Cluster ')) answer(draft, dispatch, 'Pending', message);
}

/** Returns whether the job has ended on this worker. */
function conclude(draft: Draft, dispatch: Dispatch, site: Site): boolean {
  const end = site.reach === 'connected' ? endOf(copyOn(site, dispatch.workload)) : undefined;
  if (!end) return false;
  const hasStatus = ['Succeeded', 'Failed'].includes(end.reason) && runsOn(site, dispatch);
  const wait = STATUS_WAIT_MS[dispatch.carrier?.adapter ? 'withAdapter' : 'without'];
  if (!hasStatus || draft.reached(Math.max(end.at, site.since) + wait)) finish(draft, end.reason, end.message);
  return true;
}

/** Follows a Workload on the worker that it is assigned to. */
function follow(draft: Draft, dispatch: Dispatch, site: Site): void {
  const { workload, check, jobs } = dispatch;
  const retry = (why: string): void => answer(draft, dispatch, 'Retry', why);
  if (conclude(draft, dispatch, site) || (check?.state !== 'Pending' && check?.state !== 'Ready')) return;
  if (site.reach === 'lost')
    return retry(`Cluster ${site.name} has been out of reach for longer than workerLostTimeout`);
  if (site.reach === 'away') return;

  const copy = copyOn(site, workload);
  const setback = copy && setbackOf(copy, workload);
  // A worker that changes the job as it arrives will do so again.
  const willRecur = findCondition(copy, 'Finished')?.reason === 'OutOfSync' && check.retryCount;
  const pause = willRecur ? Math.min(2 ** willRecur, LONGEST_PAUSE_SECONDS) : undefined;
  if (setback) return answer(draft, dispatch, 'Retry', `Its copy on cluster ${site.name} ${setback}`, pause);
  const isRunning = isTrue(copy, 'Admitted') && runsOn(site, dispatch);
  draft.status.nominatedClusterNames = undefined;
  if (check.state === 'Ready') {
    // The members of a group come and go, and are copied as they come.
    const needsJob =
      dispatch.carrier?.adapter?.heldBy !== 'gate' && jobs.some(({ metadata }) => !metadata.deletionTimestamp);
    if (!isTrue(copy, 'Admitted') || (needsJob && !isRunning)) retry(`It no longer runs on cluster ${site.name}`);
  } else if (isRunning && obstacleOn(site, dispatch).length === 0) {
    answer(draft, dispatch, 'Ready', `Admitted by the worker cluster ${site.name}`);
    markPlaced(draft);
  } else {
    explain(draft, dispatch, [site]);
  }
}

function commit(draft: Draft, { name }: Site): void {
  draft.status.clusterName = name;
  // An apply cannot remove what an outside dispatcher wrote, but it can empty it.
  draft.status.nominatedClusterNames = [];
  draft.hurry('admit');
}

/** A worker admits a copy only once it has placed it on its topology. */
function markPlaced({ status }: Draft): void {
  const podSetAssignments = status.admission?.podSetAssignments.map((assignment) =>
    assignment.delayedTopologyRequest ? { ...assignment, delayedTopologyRequest: 'Ready' } : assignment,
  );
  status.admission = setIn(status.admission, ['podSetAssignments'], podSetAssignments);
}

/** Offers a Workload to the workers, and commits it to the one that admits it first. */
function offer(draft: Draft, dispatch: Dispatch, sites: readonly Site[], context: FleetContext): void {
  const { workload, check, objection } = dispatch;
  if (objection && check?.state === 'Pending') return answer(draft, dispatch, 'Rejected', objection);
  if (check?.state === 'Ready') return answer(draft, dispatch, 'Retry', 'It runs on no cluster');
  if (!isDue(dispatch)) return;

  const stored = workload.status?.nominatedClusterNames ?? [];
  const { names, wakeAt } = nominate(dispatch, context);
  const offered = sites.filter(({ name }) => stored.includes(name) && names.includes(name));
  const winner = offered
    .filter(({ reach }) => reach === 'connected')
    .map((site) => ({ site, at: admittedAt(copyOn(site, workload), workload) }))
    .filter(({ at }) => at < Infinity)
    .sort((a, b) => a.at - b.at)[0];
  if (winner) return commit(draft, winner.site);

  if (names.join() !== stored.join()) {
    draft.status.nominatedClusterNames = unlessEmpty([...names]);
    draft.hurry('admit');
  }
  draft.wakeAt = wakeAt;
  explain(draft, dispatch, offered);
}

/** When a copy won the right to run the job. One whose job has ended, during an outage, beats all others. */
function admittedAt(copy: Workload | undefined, workload: Workload): number {
  if (endOf(copy)) return 0;
  if (!copy || !isTrue(copy, 'Admitted') || setbackOf(copy, workload)) return Infinity;
  return Date.parse(findCondition(copy, 'Admitted')!.lastTransitionTime);
}
