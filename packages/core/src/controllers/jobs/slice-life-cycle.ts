import {
  EXTENSION_ANNOTATION,
  defined,
  extensionOf,
  holdsQuota,
  isTrue,
  keyOf,
  reclaimedCount,
  recordedLimitOf,
  type Workload,
} from '@sluice/api';
import {
  NO_EFFECTS,
  create,
  inSequence,
  inSequenceSkippingRefused,
  mergeResults,
  normal,
  update,
  withEvent,
  type Effect,
  type ReconcileResult,
} from '../../base/effects.ts';
import { sameJson, setIn } from '../../base/json.ts';
import { withAnnotations } from '../../base/metadata.ts';
import { presentAmong } from '../../base/pods/activity.ts';
import { OUT_OF_SYNC, REPLACED, countIn, type PodContext } from '../../base/pods/lookup.ts';
import type { Unit } from '../../sdk/contract.ts';
import { chainOf, mustReleaseQuota, replaces, type Chain } from '../elastic/chain.ts';
import { Draft } from '../workloads/draft.ts';
import { dropFinalizer, finishWorkload } from '../workloads/ending.ts';
import { recordLimit } from '../workloads/time-limit.ts';
import { workloadFor } from './compose.ts';
import { reconcileUnit } from './life-cycle.ts';
import { matches } from './matching.ts';
import type { Pairing } from './pairing.ts';
import { reportReclaimable } from './reporting.ts';
import { cutToGrant, forNextSlice, limitedTo, outgrows, resized } from './slices.ts';
import { evictionCauseOf, stopThenRelease } from './stopping.ts';
import { adopt, syncJobFields } from './syncing.ts';
import { validatePodSets } from './validation.ts';

/** The next writes for an elastic job. `reconcileUnit` runs it under its current slice; this handles the others. */
export function reconcileSlices(pairing: Pairing, slices: readonly Workload[], context: PodContext): ReconcileResult {
  const chain = chainOf(slices);
  const { current, successor, obsolete } = chain;
  const { unit } = pairing;
  const under = (workload: Workload): Pairing => ({ ...pairing, unit: limitedTo(workload, unit), workload });
  const results: ReconcileResult[] = [
    { effects: obsolete.flatMap((slice) => finishObsolete(slice, slices, chain, context.now)) },
  ];

  if (!current) {
    results.push(reconcileUnit({ ...pairing, unit: forNextSlice(unit, slices, context.configuration) }, context));
  } else if (unit.outcome || unit.deleting) {
    results.push(...[current, successor].map((slice) => (slice ? reconcileUnit(under(slice), context) : NO_EFFECTS)));
  } else if (successor && mustReleaseQuota(current)) {
    results.push(handOver(unit, current, successor, context));
  } else {
    const resizable = isResizable(pairing, current);
    results.push(
      inSequence(
        () => reconcileUnit(under(current), context),
        () => (resizable && !successor ? resize(unit, current, slices, context) : []),
      ),
      successor ? syncSuccessor(under(successor), successor, current, resizable, context) : NO_EFFECTS,
    );
  }
  return mergeResults(results);
}

function isResizable({ unit, prebuilt }: Pairing, slice: Workload): boolean {
  if (prebuilt || mustReleaseQuota(slice) || isTrue(slice, 'Finished') || slice.metadata.deletionTimestamp)
    return false;
  return unit.podSets !== undefined && validatePodSets(unit.podSets).length === 0 && matches(unit, slice);
}

function resize(unit: Unit, slice: Workload, slices: readonly Workload[], context: PodContext): ReconcileResult {
  if (!isTrue(slice, 'QuotaReserved')) return { effects: update(slice, resized(slice, unit)) };
  const cutting = update(slice, cutToGrant(slice));
  if (cutting.length > 0) return { effects: cutting };
  if (!outgrows(unit, slice)) return resizeTo(resized(slice, unit, { hasQuota: true }), slice, slice, context);
  // No more than two slices are ever unfinished.
  if (slices.some((other) => other !== slice && !isTrue(other, 'Finished'))) return NO_EFFECTS;
  // A successor takes its templates from its predecessor, since a start has added to those of the job.
  const next = forNextSlice(unit, slices, context.configuration, slice);
  const grown = workloadFor(next, resized(slice, unit).spec, context.configuration);
  const successor = coveringPods(grown, slice, context).slice;
  const message = `Created Workload ${keyOf(successor)}, to replace ${keyOf(slice)}`;
  const created = normal(unit.job, 'CreatedWorkload', message);
  return { effects: withEvent(create(successor), created).map((effect) => ({ ...effect, urgency: 'admit' })) };
}

function resizeTo(wanted: Workload, slice: Workload, reserved: Workload, context: PodContext): ReconcileResult {
  if (sameJson(wanted, slice)) return NO_EFFECTS;
  const covering = coveringPods(wanted, reserved, context);
  return { effects: update(slice, covering.slice), wakeAt: covering.wakeAt };
}

/** Raises the slice's counts to the Pods that exist under `reserved`. `wakeAt` is when one stops counting. */
function coveringPods(
  slice: Workload,
  reserved: Workload,
  { pods, configuration, now }: PodContext,
): { slice: Workload; wakeAt: number | undefined } {
  // A gated Pod counts too, since the write that ungates it may be under way.
  const { present, wakeAt } = presentAmong(pods.of(reserved), configuration, now);
  const podSets = slice.spec.podSets.map((podSet, index) => {
    const granted = defined(reserved.spec.podSets[index], 'The slices of a chain have the same pod sets');
    const held = countIn(podSet.name, present);
    // It is not charged for its reclaimable Pods, so those come on top.
    const needed = held && Math.min(granted.count, held + reclaimedCount(slice, podSet.name));
    return { ...podSet, count: Math.max(podSet.count, needed) };
  });
  return { slice: setIn(slice, ['spec', 'podSets'], podSets), wakeAt };
}

/** Keeps a waiting slice in step with its job. */
function syncSuccessor(
  pairing: Pairing,
  slice: Workload,
  predecessor: Workload,
  resizable: boolean,
  context: PodContext,
): ReconcileResult {
  return inSequence(
    () => adopt(pairing.unit, slice),
    () => reportReclaimable(pairing.unit, slice, context),
    () => (resizable ? resizeTo(resized(slice, pairing.unit), slice, predecessor, context) : []),
    () => syncJobFields(pairing, slice, context.cluster),
    () => inherit(slice, predecessor, context.now),
  );
}

/** A successor keeps the worker cluster and, once it has quota, the job's time limit, extension and time so far. */
function inherit(slice: Workload, predecessor: Workload, now: number): readonly Effect[] {
  const [draft, before] = [new Draft(slice, now), new Draft(predecessor, now)];
  const granted = before.is('Evicted') ? 0 : extensionOf(predecessor)?.granted;
  const hasAsked = slice.metadata.annotations?.[EXTENSION_ANNOTATION] !== undefined || extensionOf(slice);
  if (granted && draft.is('QuotaReserved') && !hasAsked)
    return update(slice, withAnnotations(slice, { [EXTENSION_ANNOTATION]: `${granted}s` }));
  if (!draft.status.nominatedClusterNames?.length) draft.status.clusterName ??= before.status.clusterName;
  const limit = recordedLimitOf(predecessor);
  if (draft.is('QuotaReserved') && before.is('Admitted') && limit !== recordedLimitOf(slice)) recordLimit(draft, limit);
  if (draft.is('QuotaReserved') && (slice.spec.maximumExecutionTimeSeconds !== undefined || before.is('TimeLimited'))) {
    const seconds = before.is('Admitted') ? Math.max(0, Math.floor((now - before.since('Admitted')) / 1000)) : 0;
    const total = seconds + (before.status.accumulatedPastExecutionTimeSeconds ?? 0);
    draft.status.accumulatedPastExecutionTimeSeconds ??= total || undefined;
  }
  draft.prioritize('admit');
  return draft.effects();
}

/** When the current slice is evicted the whole job stops, and its successor then waits for the full size. */
function handOver(unit: Unit, leaving: Workload, successor: Workload, context: PodContext): ReconcileResult {
  // A deactivation has to reach the successor, or the job would start again.
  const deactivating = leaving.spec.active ? [] : update(successor, setIn(successor, ['spec', 'active'], false));
  if (!isTrue(leaving, 'Evicted')) return { effects: deactivating };
  const finishing = deactivating.length > 0 ? [] : finishAsReplaced(leaving, successor, context.now);
  const stopping = stopThenRelease(unit, leaving, evictionCauseOf(leaving), context, finishing);
  return mergeResults([{ effects: deactivating }, stopping]);
}

function finishObsolete(slice: Workload, slices: readonly Workload[], chain: Chain, now: number): readonly Effect[] {
  // It holds quota for its remaining Pods, and would go with its finalizer.
  if (isTrue(slice, 'Finished') && holdsQuota(slice)) return [];
  if (isTrue(slice, 'Finished') || slice.metadata.deletionTimestamp) return dropFinalizer(slice);
  const successor = slices.find((other) => replaces(other, slice));
  const message = `Its job goes on under ${chain.current?.metadata.name}`;
  if (!successor) return finishWorkload(slice, OUT_OF_SYNC, message, now);
  return inSequenceSkippingRefused(
    () => (isTrue(successor, 'Finished') ? [] : inherit(successor, slice, now)),
    () => finishAsReplaced(slice, successor, now),
  ).effects;
}

function finishAsReplaced(slice: Workload, successor: Workload, now: number): readonly Effect[] {
  const message = `Replaced by Workload ${keyOf(successor)}`;
  return withEvent(finishWorkload(slice, REPLACED, message, now), normal(slice, REPLACED, message));
}
