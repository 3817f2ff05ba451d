// A finished Workload whose Pods are still there stays charged for them.
import { Keys, PODS_REMAINING, findCondition, isTrue, type Pod, type Workload } from '@sluice/api';
import {
  NO_EFFECTS,
  earliest,
  inSequence,
  remove,
  mergeResults,
  update,
  warning,
  type ReconcileResult,
} from '../../base/effects.ts';
import { withFinalizer } from '../../base/metadata.ts';
import { presentAmong } from '../../base/pods/activity.ts';
import { activePods, countIn, type PodContext } from '../../base/pods/lookup.ts';
import { Draft } from './draft.ts';
import { OWNER_NOT_FOUND, dropFinalizer, goesWithFinalizer, remainingPodsReason } from './ending.ts';
import { setReclaimablePods } from './reclaimable-pods.ts';
import { noteRemainingPods, overduePodWarnings, waitAfterFinish, waitAfterStop } from './release.ts';

/** An operator that cleans up after a job has begun to by then. */
const CLEAN_UP_MS = 10_000;
/** More than can be in flight. A plan is made again after each write. */
const DELETIONS_AT_ONCE = 100;

/** The next writes for a finished Workload that an adapter manages. */
export function reconcileRemainingPods(workload: Workload, context: PodContext): ReconcileResult {
  const pods = activePods(workload, context).toArray();
  if (pods.length === 0 && !isTrue(workload, PODS_REMAINING)) return NO_EFFECTS;
  const { reason, lastTransitionTime } = findCondition(workload, 'Finished')!;
  const wait = (reason === OWNER_NOT_FOUND ? waitAfterStop : waitAfterFinish)(workload, undefined, context);
  if (!wait) {
    const effects = goesWithFinalizer(workload)
      ? dropFinalizer(workload)
      : clearRemainingPods(workload, context.now).effects;
    return { effects, warnings: overduePodWarnings(workload, context) };
  }

  const staying = pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  const warnAt = staying.length > 0 ? Date.parse(lastTransitionTime) + CLEAN_UP_MS : Infinity;
  const message = findCondition(workload, PODS_REMAINING)?.message ?? '';
  const isReported = warnAt <= context.now && findCondition(workload, PODS_REMAINING)?.reason === 'LeftOver';
  return mergeResults([
    charge(workload, pods, context),
    {
      effects: isTrue(workload, 'Evicted') ? staying.slice(0, DELETIONS_AT_ONCE).flatMap(remove) : [],
      warnings: isReported ? [warning(workload, 'PodsLeftOver', message)] : [],
      wakeAt: earliest(
        wait.until,
        presentAmong(pods, context.configuration, context.now).wakeAt,
        warnAt > context.now && warnAt < Infinity ? warnAt : undefined,
      ),
    },
  ]);
}

function charge(workload: Workload, pods: readonly Pod[], context: PodContext): ReconcileResult {
  const draft = new Draft(workload, context.now);
  noteRemainingPods(draft, remainingPodsReason(pods));
  // Pods that are being deleted will all be gone soon, and a write for each would only delay that.
  const follows = remainingPodsReason(pods) === 'LeftOver';
  return inSequence(
    () => draft.effects(),
    () => (workload.metadata.deletionTimestamp ? [] : update(workload, withFinalizer(workload, Keys.resourceInUse))),
    () =>
      follows && context.pods.isCurrent(workload, workload)
        ? setReclaimablePods(workload, ({ name, count }) => count - countIn(name, pods))
        : [],
  );
}

/** The condition stays, since its time is when the run stopped spending. */
export function clearRemainingPods(workload: Workload, now: number): ReconcileResult {
  if (!isTrue(workload, PODS_REMAINING)) return NO_EFFECTS;
  const draft = new Draft(workload, now);
  draft.set(PODS_REMAINING, false, 'PodsGone', 'No Pod is left to hold its quota');
  draft.prioritize('act');
  return { effects: draft.effects() };
}
