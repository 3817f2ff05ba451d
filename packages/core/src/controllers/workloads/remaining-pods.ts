// A finished Workload whose Pods are still there stays charged for them.
import { Keys, PODS_REMAINING, findCondition, holdsQuota, isTrue, keyOf, kinds, transitionTime } from '@sluice/api';
import type { Pod, Workload } from '@sluice/api';
import { NO_EFFECTS, earliest, inSequence, remove, mergeResults, update, warning } from '../../base/effects.ts';
import type { ReconcileResult } from '../../base/effects.ts';
import type { Index } from '../../base/lookup.ts';
import { withFinalizer } from '../../base/metadata.ts';
import { presentAmong } from '../../base/pods/activity.ts';
import { REPLACED, activePods, countIn, type PodContext } from '../../base/pods/lookup.ts';
import { Draft, editStatus } from './draft.ts';
import { OWNER_NOT_FOUND, dropFinalizer, goesWithFinalizer, remainingPodsReason } from './ending.ts';
import { finish } from './eviction.ts';
import { setReclaimablePods } from './reclaimable-pods.ts';
import { noteRemainingPods, overduePodWarnings, waitAfterFinish, waitAfterStop } from './release.ts';

/** How long an operator gets to start deleting a finished job's Pods, before a warning. */
const CLEAN_UP_MS = 10_000;
/** More than can be in flight. The Workload is reconciled again after each write. */
const DELETIONS_AT_ONCE = 100;

/** The next writes for a finished Workload that an adapter manages. */
export function reconcileRemainingPods(workload: Workload, context: PodContext): ReconcileResult {
  const pods = activePods(workload, context).toArray();
  if (pods.length === 0 && !isTrue(workload, PODS_REMAINING)) return NO_EFFECTS;
  const successor = finishedSuccessorOf(workload, context);
  if (successor) return handOver(workload, successor, context.now);
  const isOrphan = findCondition(workload, 'Finished')?.reason === OWNER_NOT_FOUND;
  const wait = (isOrphan ? waitAfterStop : waitAfterFinish)(workload, undefined, context);
  if (!wait) {
    const effects = goesWithFinalizer(workload)
      ? dropFinalizer(workload)
      : clearRemainingPods(workload, context.now).effects;
    return { effects, warnings: overduePodWarnings(workload, context) };
  }

  const staying = pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  const warnAt = staying.length > 0 ? transitionTime(workload, 'Finished') + CLEAN_UP_MS : undefined;
  const isOverdue = warnAt !== undefined && warnAt <= context.now;
  const remaining = findCondition(workload, PODS_REMAINING);
  const isReported = isOverdue && remaining?.reason === 'LeftOver';
  const podsChangeAt = presentAmong(pods, context.configuration, context.now).wakeAt;
  return mergeResults([
    charge(workload, pods, context),
    {
      effects: isTrue(workload, 'Evicted') ? staying.slice(0, DELETIONS_AT_ONCE).flatMap(remove) : [],
      warnings: isReported ? [warning(workload, 'PodsLeftOver', remaining.message)] : [],
      wakeAt: earliest(wait.until, podsChangeAt, isOverdue ? undefined : warnAt),
    },
  ]);
}

const byReplacedSlice: Index<Workload> = ({ metadata }) => {
  const replaced = metadata.annotations?.[Keys.workloadSliceReplacementFor];
  return replaced ? [replaced] : [];
};

/** An elastic job that ends just as it grows finishes both slices. The later one is charged for the Pods of both. */
function finishedSuccessorOf(slice: Workload, { cluster }: PodContext): Workload | undefined {
  // An evicted slice has handed nothing over.
  if (slice.metadata.annotations?.[Keys.elasticJob] !== 'true' || isTrue(slice, 'Evicted')) return undefined;
  const successors = cluster.list(kinds.Workload, byReplacedSlice, keyOf(slice));
  const queueOf = ({ status }: Workload): string | undefined => status?.admission?.clusterQueue;
  return successors.find((one) => isTrue(one, 'Finished') && holdsQuota(one) && queueOf(one) === queueOf(slice));
}

function handOver(slice: Workload, successor: Workload, now: number): ReconcileResult {
  const message = `Replaced by Workload ${keyOf(successor)}`;
  const effects = editStatus(slice, now, (draft) => {
    finish(draft, REPLACED, message);
    draft.set(PODS_REMAINING, false, REPLACED, message);
  });
  return { effects };
}

function charge(workload: Workload, pods: readonly Pod[], context: PodContext): ReconcileResult {
  const reason = remainingPodsReason(pods);
  // Pods that are being deleted will all be gone soon, and a write for each would only delay that.
  const follows = reason === 'LeftOver';
  return inSequence(
    () => editStatus(workload, context.now, (draft) => noteRemainingPods(draft, reason)),
    () => (workload.metadata.deletionTimestamp ? [] : update(workload, withFinalizer(workload, Keys.resourceInUse))),
    () =>
      follows && context.pods.isCurrent(workload, workload)
        ? setReclaimablePods(workload, ({ name, count }) => count - countIn(name, pods))
        : [],
  );
}

/** Frees the quota. The condition stays as False, because budgets read the end of the run from its time. */
export function clearRemainingPods(workload: Workload, now: number): ReconcileResult {
  if (!isTrue(workload, PODS_REMAINING)) return NO_EFFECTS;
  const draft = new Draft(workload, now);
  draft.set(PODS_REMAINING, false, 'PodsGone', 'No Pod is left to hold its quota');
  draft.prioritize('act');
  return { effects: draft.effects() };
}
