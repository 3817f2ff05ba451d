// When a Workload that an adapter manages may give its quota back: only once no Pod of it can use that quota.
import { Keys, PODS_REMAINING, findCondition, isTrue, type Pod, type RemainingPods, type Workload } from '@sluice/api';
import { warning, type Effect, type KubeEvent, type ReconcileResult } from '../../base/effects.ts';
import { controllerOf } from '../../base/metadata.ts';
import { activeUntil, overdueAt } from '../../base/pods/activity.ts';
import { activePods, isResponsibleForPods, type PodContext } from '../../base/pods/lookup.ts';
import type { Unit } from '../../sdk/contract.ts';
import { isAnyPlaced } from '../../sdk/templates.ts';
import { editStatus, type Draft } from './draft.ts';
import { multiKueueCheck } from './multikueue-check.ts';
import { hasBeenReady } from './pods-ready.ts';

/** What a job's status says about its Pods. */
export type JobReport = Pick<Unit, 'job' | 'active' | 'acknowledged' | 'terminating' | 'outcome'>;

/** What a release waits for: Pods that exist or may yet be created, or proof that the Pod watch is not behind. */
export interface Wait {
  readonly for: 'pods' | 'watch';
  /** When the wait may end although no object has changed. */
  readonly until?: number;
}

/** An operator makes the Pods of one start in quick succession. Their timestamps have whole seconds. */
const BETWEEN_PODS_MS = 2000;

/** A MultiKueue hub runs no Pods, and no operator there looks at the job. */
export const runsLocally = (workload: Workload, { cluster }: PodContext): boolean =>
  isResponsibleForPods(workload) &&
  !workload.status?.admissionChecks?.some(({ name }) => multiKueueCheck(name, cluster));

function operatorDeadline(workload: Workload, report: JobReport | undefined, { pods, now }: PodContext): number {
  const since = (type: string): string | undefined =>
    isTrue(workload, type) ? findCondition(workload, type)?.lastTransitionTime : undefined;
  const ended = since('Evicted') ?? workload.metadata.deletionTimestamp ?? since(PODS_REMAINING);
  // A stop that is not recorded yet begins now. For a job that is gone, only the start can still be under way.
  if (!ended && report) return now + pods.operatorTimeoutMs;
  return Date.parse(ended ?? since('Admitted') ?? '') + pods.operatorTimeoutMs;
}

/** Until when to wait for an operator whose status shows that it has not seen the job's last start or stop. */
export function acknowledgementDue(workload: Workload, report: JobReport, context: PodContext): number | undefined {
  if (report.acknowledged !== false || !runsLocally(workload, context)) return undefined;
  const deadline = operatorDeadline(workload, report, context);
  return deadline > context.now ? deadline : undefined;
}

/** Until when an operator may still be creating Pods, for a job whose status does not say. */
function podCreationDeadline(workload: Workload, report: JobReport | undefined, context: PodContext): number {
  const isGated =
    workload.metadata.annotations?.[Keys.isGroupWorkload] === 'true' || controllerOf(workload)?.kind === 'Pod';
  if (isGated || hasBeenReady(workload)) return 0;
  const newest = context.pods.gone(workload)?.newest ?? Infinity;
  return Math.min(newest + BETWEEN_PODS_MS, operatorDeadline(workload, report, context));
}

/**
 * Until when to wait for the Pods of a start that an edit has cut short. Such a stop does not wait for the start to be
 * acknowledged, so the status may be that from before it. Jobs whose status counts no terminating Pods always wait so.
 */
export function interruptedStartDue(workload: Workload, unit: Unit, context: PodContext): number | undefined {
  const isSuspendedByEdit = unit.held && isAnyPlaced(unit.podSets ?? []);
  if (unit.terminating === undefined || !isSuspendedByEdit || !runsLocally(workload, context)) return undefined;
  // Reading the Pods makes a change to them trigger a reconcile, which may shorten the wait.
  context.pods.of(workload);
  const admitted = workload.status?.admission?.podSetAssignments.reduce((sum, { count = 0 }) => sum + count, 0) ?? 0;
  // Once all the Pods of that start have come and gone, there are none to wait for.
  if ((context.pods.gone(workload)?.count ?? 0) >= admitted) return undefined;
  const deadline = podCreationDeadline(workload, unit, context);
  return deadline > context.now ? deadline : undefined;
}

/** What to wait for before freeing the quota of a job that gets no new Pods, as one that has finished. */
export function waitAfterFinish(
  workload: Workload,
  report: JobReport | undefined,
  context: PodContext,
): Wait | undefined {
  if (!runsLocally(workload, context)) return undefined;
  const [pod] = activePods(workload, context);
  const until = pod && activeUntil(pod, context.configuration);
  if (pod) return { for: 'pods', until: until === Infinity ? undefined : until };
  // Only a status with an outcome is surely newer than every Pod. That of a suspended job may date from before its start.
  if (report?.outcome && report.terminating === false && !report.active) return undefined;
  // A gated Pod may still be ungated, until the Workload shows that its run is ending.
  if (!isTrue(workload, PODS_REMAINING) && !isTrue(workload, 'Evicted') && context.pods.of(workload).some(waitsAtGate))
    return { for: 'pods' };
  return context.pods.isCurrent(workload, report?.job ?? workload) ? undefined : { for: 'watch' };
}

const waitsAtGate = ({ metadata, spec }: Pod): boolean => !!spec.schedulingGates?.length && !metadata.deletionTimestamp;

/** What to wait for before freeing the quota of a job that was stopped or, without a `report`, is gone. */
export function waitAfterStop(
  workload: Workload,
  report: JobReport | undefined,
  context: PodContext,
): Wait | undefined {
  if (!isTrue(workload, 'QuotaReserved')) return undefined;
  if (report?.active) return { for: 'pods' };
  if (!runsLocally(workload, context)) return undefined;
  const due = report && acknowledgementDue(workload, report, context);
  const until = due ?? (report?.terminating === undefined ? podCreationDeadline(workload, report, context) : 0);
  if (until <= context.now) return waitAfterFinish(workload, report, context);
  // Reading the Pods makes a change to them trigger a reconcile, which may shorten the wait.
  context.pods.of(workload);
  return { for: 'pods', until };
}

const MESSAGES: Record<RemainingPods, string> = {
  Stopping: 'It keeps its quota until its Pods have gone',
  LeftOver: 'Its job has finished, but Pods of it still run and keep their quota. Delete them, or the job, to free it',
};

export function noteRemainingPods(draft: Draft, reason: RemainingPods): void {
  if (!draft.is(PODS_REMAINING)) draft.prioritize('act');
  draft.set(PODS_REMAINING, true, reason, MESSAGES[reason]);
}

/** Sets `PodsRemaining` on a Workload whose run ends without an eviction. */
export function markStopping(workload: Workload, now: number): Effect[] {
  if (!isResponsibleForPods(workload) || isTrue(workload, 'Evicted') || isTrue(workload, PODS_REMAINING)) return [];
  return editStatus(workload, now, (draft) => noteRemainingPods(draft, 'Stopping'));
}

/** The writes that free the quota or, with a `wait`, those that say why the quota is kept. */
export function releaseOrWait(
  wait: Wait | undefined,
  workload: Workload,
  context: PodContext,
  freeing: () => readonly Effect[],
): ReconcileResult {
  if (!wait) return { effects: freeing(), warnings: overduePodWarnings(workload, context) };
  return { effects: wait.for === 'watch' ? [] : markStopping(workload, context.now), wakeAt: wait.until };
}

export function overduePodWarnings(workload: Workload, { pods, now }: PodContext): KubeEvent[] {
  const message = 'It is still there a grace period after it should have stopped. Its quota has been freed';
  return (isResponsibleForPods(workload) ? pods.of(workload) : [])
    .filter((pod) => pod.metadata.deletionGracePeriodSeconds && overdueAt(pod) <= now)
    .map((pod) => warning(pod, 'TerminationOverdue', message));
}
