import { Keys, PODS_REMAINING, holdsQuota, isTrue, transitionTime } from '@sluice/api';
import type { Condition, Configuration, Pod, RemainingPods, Workload } from '@sluice/api';
import {
  NO_EFFECTS,
  firstEffects,
  normal,
  withEvent,
  remove,
  inSequenceSkippingRefused,
  update,
} from '../../base/effects.ts';
import type { Effect, ReconcileResult } from '../../base/effects.ts';
import { withoutFinalizer } from '../../base/metadata.ts';
import { activePods, type PodContext } from '../../base/pods/lookup.ts';
import { Draft } from './draft.ts';
import { finish } from './eviction.ts';
import { noteRemainingPods, overduePodWarnings, releaseOrWait, waitAfterFinish, waitAfterStop } from './release.ts';
import type { JobReport, Wait } from './release.ts';

type End = Pick<Condition, 'reason' | 'message'>;

/** The reason of a Workload that is finished because its job is gone. */
export const OWNER_NOT_FOUND = 'OwnerNotFound';

export const dropFinalizer = (workload: Workload): Effect[] =>
  update(workload, withoutFinalizer(workload, Keys.resourceInUse));

/** Whether dropping our finalizer deletes the Workload, which frees its quota without another write. */
export const goesWithFinalizer = ({ metadata }: Workload): boolean =>
  metadata.deletionTimestamp !== undefined && metadata.finalizers?.join() === Keys.resourceInUse;

export const remainingPodsReason = (pods: readonly Pod[]): RemainingPods =>
  pods.every(({ metadata }) => metadata.deletionTimestamp) ? 'Stopping' : 'LeftOver';

/** Finishes a Workload. That frees its quota, unless `remaining` says why Pods keep it. */
export function finishWorkload(
  workload: Workload,
  reason: string,
  message: string,
  now: number,
  remaining?: RemainingPods,
): Effect[] {
  if (isTrue(workload, 'Finished')) return [];
  const draft = new Draft(workload, now);
  finish(draft, reason, message);
  if (remaining) noteRemainingPods(draft, remaining);
  else draft.unset(PODS_REMAINING);
  return draft.effects();
}

/** Finishes the Workload of a job that has ended by itself. */
export function finishWithJob(workload: Workload, report: JobReport, end: End, context: PodContext): ReconcileResult {
  return finishAfter(waitAfterFinish(workload, report, context), workload, end, context);
}

function finishAfter(wait: Wait | undefined, workload: Workload, end: End, context: PodContext): ReconcileResult {
  if (wait?.for === 'watch') return NO_EFFECTS;
  const remaining = wait && remainingPodsReason(activePods(workload, context).toArray());
  const effects = finishWorkload(workload, end.reason, end.message, context.now, remaining);
  return { effects, warnings: wait ? [] : overduePodWarnings(workload, context) };
}

/** Drops the finalizer of a Workload that no job needs any more, once its Pods have gone. */
export function dropFinalizerAfterPods(workload: Workload, context: PodContext): ReconcileResult {
  if (!isTrue(workload, 'Finished')) {
    return releaseOrWait(waitAfterStop(workload, undefined, context), workload, context, () => dropFinalizer(workload));
  }
  const effects = holdsQuota(workload) ? [] : dropFinalizer(workload);
  // Another controller may have finished the Workload without checking its Pods.
  return effects.length > 0 && activePods(workload, context).next().done ? { effects } : NO_EFFECTS;
}

/** Finishes a Workload whose job is gone, and drops its finalizer. */
export function finishOrphan(workload: Workload, context: PodContext): ReconcileResult {
  if (isTrue(workload, 'Finished') || !context.configuration.featureGates.FinishOrphanedWorkloads)
    return dropFinalizerAfterPods(workload, context);
  const wait = waitAfterStop(workload, undefined, context);
  const end = { reason: OWNER_NOT_FOUND, message: "The Workload's job is gone" };
  const result = finishAfter(wait, workload, end, context);
  if (wait) return result;
  return inSequenceSkippingRefused(
    () => (goesWithFinalizer(workload) ? { ...result, effects: [] } : result),
    () => dropFinalizer(workload),
  );
}

/** Deletes a finished Workload once its retention time is over. */
export function deleteAfterRetention(workload: Workload, configuration: Configuration, now: number): ReconcileResult {
  const retention = configuration.objectRetentionPolicies?.workloads?.afterFinished;
  if (retention === undefined || holdsQuota(workload)) return NO_EFFECTS;
  const due = transitionTime(workload, 'Finished') + retention;
  if (due > now) return { effects: [], wakeAt: due };
  const deleted = normal(workload, 'Deleted', `Deleted ${retention / 1000}s after it finished`);
  const effects = firstEffects(
    () => dropFinalizer(workload),
    () => withEvent(remove(workload), deleted),
  );
  return { effects: effects.map((effect) => ({ ...effect, urgency: 'report' })) };
}
