import { Keys, defined, findCondition, isTrue, type Workload } from '@sluice/api';
import {
  earliest,
  inSequenceSkippingRefused,
  mergeResults,
  normal,
  withEvent,
  withFallback,
  type Effect,
  type ReconcileResult,
} from '../../base/effects.ts';
import type { PodContext } from '../../base/pods/lookup.ts';
import type { Stop, Unit } from '../../sdk/contract.ts';
import { isAnyPlaced } from '../../sdk/templates.ts';
import { Draft } from '../workloads/draft.ts';
import { dropFinalizer } from '../workloads/ending.ts';
import { release, revokeReservation } from '../workloads/eviction.ts';
import {
  acknowledgementDue,
  interruptedStartDue,
  markStopping,
  releaseOrWait,
  waitAfterStop,
} from '../workloads/release.ts';
import { holdForWatchedPod } from './earlier-run.ts';
import { originalsOf } from './placements.ts';
import { needsReclaimedPods, reportOwnCondition } from './reporting.ts';

export type Cause = Pick<Stop, 'reason' | 'message'>;

export const NOT_ADMITTED: Cause = { reason: 'NotAdmitted', message: 'It is not admitted' };
const RESTORE_TIMEOUT_MS = 300_000;

export function evictionCauseOf(workload: Workload): Cause {
  const { reason, message } = defined(findCondition(workload, 'Evicted'), 'An evicted Workload has the condition');
  return { reason: `WorkloadEvictedDueTo${reason}`, message };
}

/**
 * The next writes of a stop or, once it is done, `next`. If restoring the templates is refused, the job is only
 * suspended, and `meanwhile` is written in place of `next`.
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

  // A stop of several writes records one Event.
  const isUnderWay = unit.job.metadata.annotations?.[Keys.stopping] === 'true';
  const repeats = isUnderWay || effects.some(({ verb }) => verb === 'updateStatus');
  const withStoppedEvent = (writes: readonly Effect[]): readonly Effect[] =>
    unit.held || unit.recordsStops || repeats ? writes : withEvent(writes, normal(unit.job, 'Stopped', cause.message));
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
  // Wait until the operator has seen the start, or its status from before could pass for that after the stop.
  const due = acknowledgementDue(workload, unit, context) ?? interruptedStartDue(workload, unit, context);
  if (due) return { effects: marking, wakeAt: due };
  const isStopped = (unit.pause?.() ?? unit.stop({ ...cause, podSets: undefined })).length === 0;
  if (!isStopped) return { effects: [...stop(unit, workload, cause), ...marking] };
  const wait = waitAfterStop(workload, unit, context);
  return mergeResults([
    { effects: wait ? stop(unit, workload, cause) : [] },
    releaseOrWait(wait, workload, context, () => stop(unit, workload, cause, next, meanwhile)),
  ]);
}

/** A deleted Workload has the only copy of the original templates, so it stays a while for them to be restored. */
export function stopAndDropFinalizer(unit: Unit, workload: Workload, context: PodContext): ReconcileResult {
  const cause = { reason: 'WorkloadDeleted', message: 'Its Workload was deleted' } as const;
  const deletedAt = defined(workload.metadata.deletionTimestamp, 'The Workload is being deleted');
  const due = Date.parse(deletedAt) + RESTORE_TIMEOUT_MS;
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
    // The adapter's condition may keep the Workload from being requeued, so it is stored before the release.
    () => reportOwnCondition(unit, workload, context.now),
    () => {
      const draft = new Draft(workload, context.now);
      release(draft, unit.requeues);
      // Otherwise it could preempt others for a start that cannot come yet.
      const hold = needsReclaimedPods(unit, workload)
        ? 'It is queued again once it asks for all its Pods'
        : holdForWatchedPod(unit, workload, context);
      if (workload.spec.active && hold) draft.set('QuotaReserved', false, 'OnHold', hold);
      return draft.effects();
    },
  );
  return stopThenRelease(unit, workload, evictionCauseOf(workload), context, releasing);
}

/** Retries restoring the templates of a job whose quota was released without that. */
export function retryRestore(unit: Unit, workload: Workload): readonly Effect[] {
  if (isTrue(workload, 'QuotaReserved') || unit.pause?.().length !== 0) return [];
  // Restoring templates that hold no start would undo their user's edits.
  if (!unit.placesOutsideTemplates && !isAnyPlaced(unit.podSets ?? [])) return [];
  if (isTrue(workload, 'Evicted')) return stop(unit, workload, evictionCauseOf(workload));
  // A replacement slice has no Evicted condition: its predecessor was the one evicted.
  const isSuccessor = workload.metadata.annotations?.[Keys.workloadSliceReplacementFor] !== undefined;
  return isSuccessor ? stop(unit, workload, NOT_ADMITTED) : [];
}
