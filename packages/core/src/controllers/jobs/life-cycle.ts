import { Keys, PODS_REMAINING, describeFieldError, findCondition, isTrue, keyOf, kinds } from '@sluice/api';
import type { Workload, WorkloadSpec } from '@sluice/api';
import {
  NO_EFFECTS,
  create,
  inSequence,
  inSequenceSkippingRefused,
  mergeResults,
  normal,
  remove,
  update,
  warning,
  withEvent,
  withFallback,
  type ReconcileResult,
} from '../../base/effects.ts';
import { flavorsOf } from '../../base/flavors.ts';
import { setIn } from '../../base/json.ts';
import type { Context, Lookup } from '../../base/lookup.ts';
import { withFinalizer } from '../../base/metadata.ts';
import { hasEnded, presentAmong } from '../../base/pods/activity.ts';
import { activePods, mayRun, type PodContext } from '../../base/pods/lookup.ts';
import { syncPodDetails } from '../../scheduler/topology/pod-details.ts';
import type { JobPodSet, Outcome, Unit } from '../../sdk/contract.ts';
import { StartConflict } from '../../sdk/templates.ts';
import { Draft } from '../workloads/draft.ts';
import {
  dropFinalizer,
  dropFinalizerAfterPods,
  finishOrphan,
  finishWithJob,
  finishWorkload,
  remainingPodsReason,
} from '../workloads/ending.ts';
import { revokeReservation } from '../workloads/eviction.ts';
import { trackScheduling } from '../workloads/pods-scheduled.ts';
import { evictForRefusedStart } from '../workloads/refused-start.ts';
import { markStopping, releaseOrWait, waitAfterStop } from '../workloads/release.ts';
import { specOf, workloadFor } from './compose.ts';
import { holdForStuckPod, waitForEarlierRun } from './earlier-run.ts';
import { matches } from './matching.ts';
import type { Pairing } from './pairing.ts';
import { originalsOf, placementsOf } from './placements.ts';
import { priorityOf } from './priority.ts';
import { needsReclaimedPods, reportOwnCondition, reportPodsReady, reportReclaimable } from './reporting.ts';
import { NOT_ADMITTED, retryRestore, stop, stopAndDropFinalizer, stopEvicted, stopThenRelease } from './stopping.ts';
import { adopt, syncJobFields } from './syncing.ts';
import { mismatchWarning, type TakeoverContext } from './takeover.ts';
import { validatePodSets } from './validation.ts';

/** The next writes for one unit. The first rule that has something to do acts. */
export function reconcileUnit(pairing: Pairing, context: PodContext): ReconcileResult {
  const { unit, workload } = pairing;
  return mergeResults([
    { effects: unit.upkeep?.(workload) ?? [], warnings: unit.warnings, wakeAt: unit.wakeAt },
    workload ? reconcileWithWorkload(pairing, workload, context) : createWorkload(pairing, context),
  ]);
}

/** The spec of the unit's Workload, or the warnings that say why there can be none. */
function specOrWarnings(unit: Unit, podSets: readonly JobPodSet[], cluster: Lookup): WorkloadSpec | ReconcileResult {
  const warnings = validatePodSets(podSets).map((error) =>
    warning(unit.job, 'ErrWorkloadCompose', describeFieldError(error)),
  );
  if (warnings.length > 0) return { effects: [], warnings };
  const priority = priorityOf(unit, cluster);
  return 'missing' in priority ? { effects: [], warnings: [priority.missing] } : specOf(unit, podSets, priority);
}

function createWorkload({ unit, prebuilt, conflict }: Pairing, { cluster, configuration }: Context): ReconcileResult {
  if (unit.outcome || unit.deleting) return NO_EFFECTS;
  const warnings = conflict ? [conflict] : [];
  const cause = { reason: 'NoMatchingWorkload', message: 'It has no Workload' } as const;
  if (!unit.held) return { effects: stop(unit, undefined, cause), warnings };
  if (prebuilt || conflict || unit.active || unit.onHold || !unit.podSets) return { effects: [], warnings };

  const spec = specOrWarnings(unit, unit.podSets, cluster);
  if ('effects' in spec) return spec;
  const workload = workloadFor(unit, spec, configuration);
  const created = normal(unit.job, 'CreatedWorkload', `Created Workload ${keyOf(workload)}`);
  return { effects: withEvent(create(workload), created).map((effect) => ({ ...effect, urgency: 'admit' })) };
}

function reconcileWithWorkload(pairing: Pairing, workload: Workload, context: PodContext): ReconcileResult {
  const { unit } = pairing;
  if (unit.deleting) return reconcileDeletedJob(unit, workload, context);
  if (isTrue(workload, 'Finished')) return dropFinalizerAfterPods(workload, context);
  const finishing = unit.outcome && finishWith(unit.outcome, unit, workload, context);
  if (workload.metadata.deletionTimestamp) return finishing ?? stopAndDropFinalizer(unit, workload, context);
  return inSequenceSkippingRefused(
    () => adopt(unit, workload),
    () => finishing ?? reconcileUnfinished(pairing, workload, context),
  );
}

function reconcileUnfinished(pairing: Pairing, workload: Workload, context: TakeoverContext): ReconcileResult {
  const { unit, prebuilt } = pairing;
  const restoring = retryRestore(unit, workload);
  if (restoring.length > 0) return { effects: restoring };
  if (matches(unit, workload, { prebuilt })) return reconcileMatching(pairing, workload, context);
  if (isBeingEvicted(workload) && !prebuilt) return stopEvicted(unit, workload, context);
  const mismatch = mismatchWarning(unit, workload, context);
  if (!mismatch) return replaceWorkload(pairing, workload, context);
  return mergeResults([reconcileMatching(pairing, workload, context), { effects: [], warnings: [mismatch] }]);
}

const isBeingEvicted = (workload: Workload): boolean =>
  isTrue(workload, 'Evicted') && isTrue(workload, 'QuotaReserved');

function finishWith(outcome: Outcome, unit: Unit, workload: Workload, context: PodContext): ReconcileResult {
  const { succeeded, message } = outcome;
  const result = finishWithJob(workload, unit, { reason: succeeded ? 'Succeeded' : 'Failed', message }, context);
  const finished = normal(unit.job, 'FinishedWorkload', `Workload ${keyOf(workload)} is finished`);
  // A refused status write must not block the Workload's deletion.
  const isFree = workload.metadata.deletionTimestamp && activePods(workload, context).next().done;
  const effects = withFallback(withEvent(result.effects, finished), isFree ? dropFinalizer(workload) : []);
  return { ...result, effects };
}

/** A job that is being deleted keeps its quota while its Pods run. Its Workload must not block the deletion. */
function reconcileDeletedJob(unit: Unit, workload: Workload, context: PodContext): ReconcileResult {
  const owners = workload.metadata.ownerReferences?.map((owner) => setIn(owner, ['blockOwnerDeletion'], undefined));
  const unblocking = update(workload, setIn(workload, ['metadata', 'ownerReferences'], owners));
  if (isTrue(workload, 'Finished')) {
    return inSequence(
      () => dropFinalizerAfterPods(workload, context),
      () => (isTrue(workload, PODS_REMAINING) ? unblocking : []),
    );
  }
  if (unit.outcome) return finishWith(unit.outcome, unit, workload, context);
  const pods = context.pods.of(workload).filter((pod) => !hasEnded(pod));
  const { present, wakeAt } = presentAmong(pods, context.configuration, context.now);
  // An operator may leave a deleted job's status as it was, and a Pod that never stops keeps the job for ever.
  const isStuck = pods.length > 0 && present.length === 0;
  if (!unit.active || isStuck || !isTrue(workload, 'QuotaReserved')) return finishOrphan(workload, context);
  const isStopping = remainingPodsReason(activePods(workload, context).toArray()) === 'Stopping';
  const marking = isStopping ? markStopping(workload, context.now) : [];
  const result = inSequenceSkippingRefused(
    () => unblocking,
    () => (isTrue(workload, 'Evicted') ? stopEvicted(unit, workload, context) : marking),
  );
  return mergeResults([result, { effects: [], wakeAt }]);
}

/** The job has changed into something that its Workload does not describe. */
function replaceWorkload({ unit, prebuilt }: Pairing, workload: Workload, context: PodContext): ReconcileResult {
  const { cluster, now } = context;
  const message = 'The job no longer matches its Workload';
  if (prebuilt || !unit.podSets || !unit.held || isTrue(workload, 'QuotaReserved')) {
    const cause = { reason: 'NoMatchingWorkload', message } as const;
    if (prebuilt) {
      const finishing = finishWorkload(workload, 'OutOfSync', message, now);
      if (!unit.held) return stopThenRelease(unit, workload, cause, context, finishing);
      return releaseOrWait(waitAfterStop(workload, unit, context), workload, context, () => finishing);
    }
    const deleted = normal(unit.job, 'DeletedWorkload', `Deleted Workload ${keyOf(workload)}, which did not match`);
    const deleting = withEvent(remove(workload), deleted);
    // Drop the finalizer first, or the deletion would also delete the Pods that are still gated.
    const unblocking = dropFinalizer(workload);
    return stopThenRelease(unit, workload, cause, context, unblocking.length > 0 ? unblocking : deleting, deleting);
  }
  const described = specOrWarnings(unit, unit.podSets, cluster);
  if ('effects' in described) return described;
  const { active, preemptionGates } = workload.spec;
  const spec = { ...described, active, preemptionGates };
  const updated = normal(unit.job, 'UpdatedWorkload', `Updated Workload ${keyOf(workload)} to match`);
  return inSequence(
    // Counts of the old pod sets would not be valid for the new ones.
    () => reportReclaimable({ ...unit, reclaimable: undefined }, workload, context),
    () => withEvent(update(workload, { ...workload, spec }), updated),
  );
}

function reconcileMatching(pairing: Pairing, workload: Workload, context: PodContext): ReconcileResult {
  const { unit } = pairing;
  const { cluster, now } = context;
  // Stopping and releasing come before any report, so that no refused write can hold them up.
  if (isBeingEvicted(workload)) {
    // If the suspension is refused the job runs on, and needs less quota as its Pods complete.
    const reclaiming = unit.pause?.().length ? reportReclaimable(unit, workload, context) : NO_EFFECTS;
    return mergeResults([stopEvicted(unit, workload, context), reclaiming]);
  }
  // The edit or hold that began a stop has been undone. The next start must know of every Pod that is still stopping.
  const resumes = unit.held && !unit.onHold && isTrue(workload, PODS_REMAINING);
  if (resumes && !context.pods.isCurrent(workload, unit.job)) return NO_EFFECTS;
  const isAllowed = unit.held || (unit.elastic ? mayRun(workload) : isTrue(workload, 'Admitted'));
  return inSequence(
    () => (isAllowed ? [] : stop(unit, workload, NOT_ADMITTED)),
    () => reportOwnCondition(unit, workload, now),
    () => syncOnHold(unit, workload, context),
    () => reportReclaimable(unit, workload, context),
    () => start(unit, workload, context),
    () => reportPodsReady(unit, workload, context),
    () => trackScheduling(workload, context),
    () => syncJobFields(pairing, workload, cluster),
    () => deleteAfterRetention(unit, workload, context),
    () => syncPodDetails(unit.podSets, workload),
  );
}

function syncOnHold(unit: Unit, workload: Workload, context: PodContext): ReconcileResult {
  const onHold = unit.onHold ?? holdForStuckPod(unit, workload, context);
  const draft = new Draft(workload, context.now);
  const isOnHold = draft.condition('QuotaReserved')?.reason === 'OnHold';
  if (onHold && !isOnHold && workload.spec.active) {
    revokeReservation(draft, 'OnHold', onHold);
    return releaseOrWait(waitAfterStop(workload, unit, context), workload, context, () => draft.effects());
  }
  if (!onHold && isOnHold && !needsReclaimedPods(unit, workload))
    revokeReservation(draft, 'PendingEvaluation', 'The Workload is waiting for its turn');
  // PodsRemaining is stale if the edit or hold that began a stop has been undone.
  if (!onHold) draft.unset(PODS_REMAINING);
  return { effects: draft.effects() };
}

function start(unit: Unit, workload: Workload, context: PodContext): ReconcileResult {
  const { cluster, now } = context;
  const { admission, admissionChecks = [] } = workload.status ?? {};
  if (!admission || !workload.spec.active || unit.onHold || isTrue(workload, 'Evicted')) return NO_EFFECTS;
  if (!isTrue(workload, 'Admitted')) {
    const pending = admissionChecks.filter(({ state, message }) => state === 'Pending' && message);
    const message = pending.map((check) => `${check.name}: ${check.message}`).join('; ');
    return { effects: [], warnings: message ? [normal(unit.job, 'UpdatedAdmissionCheck', message)] : [] };
  }
  if (unit.startsHere && workload.status?.clusterName) return NO_EFFECTS;
  const wait = unit.held ? waitForEarlierRun(unit, workload, context) : undefined;
  if (wait) return wait;
  const flavors = admission.podSetAssignments?.flatMap(flavorsOf);
  const missing = flavors?.find((name) => !cluster.get(kinds.ResourceFlavor, name));
  if (missing) {
    const message = `It cannot start more Pods while ResourceFlavor ${missing} is missing`;
    return { effects: [], warnings: [warning(unit.job, 'FlavorNotFound', message)] };
  }
  try {
    const started = normal(unit.job, 'Started', `Admitted by ClusterQueue ${admission.clusterQueue}`);
    const starting = withEvent(unit.start(placementsOf(unit, workload, cluster), originalsOf(unit, workload)), started);
    // Add the finalizer first. If the Workload has been deleted meanwhile, that fails and the job does not start.
    return inSequence(
      () => (starting.length > 0 ? update(workload, withFinalizer(workload, Keys.resourceInUse)) : []),
      () => (unit.held && starting.length > 0 ? withFallback(starting, evictForRefusedStart(workload, now)) : starting),
    );
  } catch (error) {
    if (!(error instanceof StartConflict)) throw error;
    const message = `The job cannot start: ${error.message}`;
    // Finishing frees the quota, which a job that already runs is still using.
    if (!unit.held) return { effects: [], warnings: [warning(unit.job, 'FailedToStart', message)] };
    return { effects: finishWorkload(workload, 'FailedToStart', message, now) };
  }
}

/** Deletes a job that we deactivated, once its retention time is over. */
function deleteAfterRetention(unit: Unit, workload: Workload, { configuration, now }: Context): ReconcileResult {
  const retention = configuration.objectRetentionPolicies?.workloads?.afterDeactivatedByKueue;
  const evicted = findCondition(workload, 'Evicted');
  if (retention === undefined || workload.spec.active || !evicted?.reason.startsWith('DeactivatedDueTo'))
    return NO_EFFECTS;
  const due = Date.parse(evicted.lastTransitionTime) + retention;
  if (due > now) return { effects: [], wakeAt: due };
  const deleted = normal(workload, 'Deleted', `Deleted its job ${retention / 1000}s after it was deactivated`);
  return { effects: withEvent(remove(unit.group ? workload : unit.job), deleted) };
}
