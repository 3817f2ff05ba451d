import { Keys, findCondition, isTrue, type Workload } from '@sluice/api';
import {
  NO_EFFECTS,
  earliest,
  inSequenceSkippingRefused,
  mergeResults,
  normal,
  withEvent,
  withFallback,
  type Effect,
  type ReconcileResult,
} from '../../base/effects.ts';
import { activeUntil, presentUntil } from '../../base/pods/activity.ts';
import type { PodContext } from '../../base/pods/lookup.ts';
import type { Stop, Unit } from '../../sdk/contract.ts';
import { isAnyPlaced } from '../../sdk/templates.ts';
import { Draft } from '../workloads/draft.ts';
import { dropFinalizer } from '../workloads/ending.ts';
import { release, revokeReservation } from '../workloads/eviction.ts';
import { acknowledgementDue, markStopping, runsLocally, releaseOrWait, waitAfterStop } from '../workloads/release.ts';
import { originalsOf } from './placements.ts';
import { needsReclaimedPods, reportOwnCondition } from './reporting.ts';

export type Cause = Pick<Stop, 'reason' | 'message'>;

const RESTORE_TIMEOUT_MS = 300_000;

export function evictionCauseOf(workload: Workload): Cause {
  const { reason, message } = findCondition(workload, 'Evicted')!;
  return { reason: `WorkloadEvictedDueTo${reason}`, message };
}

/**
 * The next writes of a stop, and once it is done those of `next`. If the templates cannot be restored, the job is only
 * suspended, and those of `meanwhile` go ahead.
 */
export function stop(
  unit: Unit,
  workload: Workload | undefined,
  cause: Cause,
  next: readonly Effect[] = [],
  meanwhile: readonly Effect[] = next,
): readonly Effect[] {
  const effects = unit.stop({ ...cause, podSets: workload && originalsOf(unit, workload) });
  if (effects.length === 0) return next;

  // A stop of several writes is announced once.
  const isUnderWay = unit.job.metadata.annotations?.[Keys.stopping] === 'true';
  const repeats = isUnderWay || effects.some(({ verb }) => verb === 'updateStatus');
  const withStoppedEvent = (writes: readonly Effect[]): readonly Effect[] =>
    unit.held || repeats ? writes : withEvent(writes, normal(unit.job, 'Stopped', cause.message));
  const pausing = unit.pause?.();
  if (!pausing) return withStoppedEvent(effects);
  return withFallback(withStoppedEvent(effects), pausing.length > 0 ? withStoppedEvent(pausing) : meanwhile);
}

/** As `stop`, where `next` and `meanwhile` free the Workload's quota. They wait until no Pod can be using it. */
export function stopThenRelease(
  unit: Unit,
  workload: Workload,
  cause: Cause,
  context: PodContext,
  next: readonly Effect[],
  meanwhile: readonly Effect[] = next,
): ReconcileResult {
  const marking = markStopping(workload, context.now);
  // Unless the operator has seen the start, nothing would tell its status after the stop from that before the start.
  const due = acknowledgementDue(workload, unit, context);
  if (due) return { effects: marking, wakeAt: due };
  const isStopped = (unit.pause?.() ?? unit.stop({ ...cause, podSets: undefined })).length === 0;
  if (!isStopped) return { effects: [...stop(unit, workload, cause), ...marking] };
  const wait = waitAfterStop(workload, unit, context);
  return mergeResults([
    { effects: wait ? stop(unit, workload, cause) : [] },
    releaseOrWait(wait, workload, context, () => stop(unit, workload, cause, next, meanwhile)),
  ]);
}

/** A Workload that is being deleted has the only copy of the templates as they were, so it waits a while for their return. */
export function stopAndDropFinalizer(unit: Unit, workload: Workload, context: PodContext): ReconcileResult {
  const cause = { reason: 'WorkloadDeleted', message: 'Its Workload was deleted' } as const;
  const due = Date.parse(workload.metadata.deletionTimestamp!) + RESTORE_TIMEOUT_MS;
  if (context.now >= due) return stopThenRelease(unit, workload, cause, context, dropFinalizer(workload));
  const draft = new Draft(workload, context.now);
  const isQueued = workload.spec.active && draft.condition('QuotaReserved')?.reason !== 'OnHold';
  if (isQueued || draft.is('QuotaReserved'))
    revokeReservation(draft, 'OnHold', "It goes once its job's templates have been restored");
  const result = stopThenRelease(unit, workload, cause, context, dropFinalizer(workload), draft.effects());
  return { ...result, wakeAt: earliest(result.wakeAt, due) };
}

/** Stops an evicted job, and gives its quota back once no Pod can be using it. */
export function stopEvicted(unit: Unit, workload: Workload, context: PodContext): ReconcileResult {
  const { effects: releasing } = inSequenceSkippingRefused(
    // It may keep the Workload out of line, so it is stored before the release.
    () => reportOwnCondition(unit, workload, context.now),
    () => {
      const draft = new Draft(workload, context.now);
      release(draft, unit.requeues);
      if (workload.spec.active && needsReclaimedPods(unit, workload))
        draft.set('QuotaReserved', false, 'OnHold', 'It is queued again once it asks for all its Pods');
      return draft.effects();
    },
  );
  return stopThenRelease(unit, workload, evictionCauseOf(workload), context, releasing);
}

/** Goes on trying to restore the templates of a job whose quota went back without that. */
export function retryRestore(unit: Unit, workload: Workload): readonly Effect[] {
  if (isTrue(workload, 'QuotaReserved') || unit.pause?.().length !== 0 || !isAnyPlaced(unit.podSets ?? [])) return [];
  if (isTrue(workload, 'Evicted')) return stop(unit, workload, evictionCauseOf(workload));
  // The slice that was evicted has made way for this one.
  const isSuccessor = workload.metadata.annotations?.[Keys.workloadSliceReplacementFor] !== undefined;
  return isSuccessor ? stop(unit, workload, { reason: 'NotAdmitted', message: 'It is not admitted' }) : [];
}

/** Set while an earlier run is not over. A start would run beside it, or have the operator go on with it. */
export function waitForEarlierRun(unit: Unit, workload: Workload, context: PodContext): ReconcileResult | undefined {
  const { pods, configuration, now } = context;
  if (unit.stopPending && runsLocally(workload, context)) return NO_EFFECTS;
  // An operator takes a Pod that still terminates for a failure of the new run, even if its quota was freed early.
  const until = pods
    .of(workload)
    .values()
    .map((pod) => (unit.pause ? presentUntil(pod) : activeUntil(pod, configuration)))
    .find((time) => time > now);
  if (until !== undefined) return { effects: [], wakeAt: until < Infinity ? until : undefined };
  const mayHaveRun = (unit.job.metadata.generation ?? 0) > 1 && runsLocally(workload, context);
  return unit.reusesPodNames && mayHaveRun && pods.mayHaveDeletedPods(workload) ? NO_EFFECTS : undefined;
}
