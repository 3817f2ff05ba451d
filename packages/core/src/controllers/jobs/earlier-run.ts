// A job starts again only once its earlier run is over. A start would overlap that run, or have the operator resume it.
import { findCondition, type Pod, type Workload } from '@sluice/api';
import { NO_EFFECTS, type ReconcileResult } from '../../base/effects.ts';
import { activeUntil, presentUntil } from '../../base/pods/activity.ts';
import type { PodContext } from '../../base/pods/lookup.ts';
import type { Unit } from '../../sdk/contract.ts';
import { runsLocally } from '../workloads/release.ts';

/** How long a Pod that is deleted with no grace period may take to go, as when it has a finalizer. */
const WITHOUT_GRACE_SECONDS = 30;

/** From when a Pod cannot be expected to go soon. */
function stuckAt({ metadata: { deletionTimestamp, deletionGracePeriodSeconds } }: Pod): number {
  if (!deletionTimestamp) return Infinity;
  return Date.parse(deletionTimestamp) + (deletionGracePeriodSeconds || WITHOUT_GRACE_SECONDS) * 1000;
}

/** A job that was never changed has never run. */
const needsOldNames = ({ job, reusesPodNames }: Unit): boolean =>
  !!reusesPodNames && (job.metadata.generation ?? 0) > 1;

/** Defined while an earlier run is not over. */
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
  if (!needsOldNames(unit) || !runsLocally(workload, context)) return undefined;
  const deleted = pods.deletedOf(workload);
  if (deleted?.length === 0) return undefined;
  // `holdForStuckPod` takes over then.
  return { effects: [], wakeAt: deleted?.map(stuckAt).find((time) => time > now) };
}

function holdAmong(pods: readonly Pod[], now: number): string | undefined {
  const name = pods.find((pod) => stuckAt(pod) <= now)?.metadata.name;
  return name && `Pod ${name} of its last run is stuck terminating. It is queued again once that Pod is gone`;
}

/** As `holdForStuckPod`, as far as the watch tells. It lacks the Pods that have ended. */
export const holdForWatchedPod = (unit: Unit, workload: Workload, { pods, now }: PodContext): string | undefined =>
  unit.held && needsOldNames(unit) ? holdAmong(pods.of(workload), now) : undefined;

/** Why a stopped job should have no quota, if it cannot start before a Pod has gone that may never go. */
export function holdForStuckPod(unit: Unit, workload: Workload, context: PodContext): string | undefined {
  if (!unit.held || !needsOldNames(unit)) return undefined;
  const watched = holdForWatchedPod(unit, workload, context);
  const reserved = findCondition(workload, 'QuotaReserved');
  const current = reserved?.reason === 'OnHold' ? reserved.message : undefined;
  // Only a Workload that is on hold, or about to start, is worth a list.
  if (watched || (current === undefined && !runsLocally(workload, context))) return watched;
  const deleted = context.pods.deletedOf(workload);
  return deleted ? holdAmong(deleted, context.now) : current;
}
