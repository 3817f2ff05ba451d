import {
  EXTENDED,
  PODS_REMAINING,
  defined,
  extensionOf,
  timestamp,
  type AdmissionCheckState,
  type Workload,
} from '@sluice/api';
import type { Effect } from '../../base/effects.ts';
import { FOR_RESERVATION } from '../../scheduler/model/standing.ts';
import { editStatus, type Draft } from './draft.ts';

export interface Eviction {
  readonly reason: string;
  /** The `underlyingCause` in `status.schedulingStats`. */
  readonly cause?: string;
  readonly message: string;
}

export const FLAVOR_MIGRATION = 'FlavorMigration';
export const VARIANT_EVICTED = 'VariantEvicted';
export const MISPLACED_PODS = 'MisplacedPods';

/** After these, a Workload is requeued at once. After any other eviction it waits for the cause to end. */
const REQUEUED_AT_ONCE = new Set([
  'Preempted',
  FOR_RESERVATION,
  'NodeFailures',
  FLAVOR_MIGRATION,
  VARIANT_EVICTED,
  MISPLACED_PODS,
]);

export const evictionReasonOf = ({ reason, cause }: Eviction): string =>
  reason === 'Deactivated' && cause ? `DeactivatedDueTo${cause}` : reason;

/** Asks the Workload's job to stop. Its quota stays until `release`. Evicting twice does nothing. */
export function evict(draft: Draft, eviction: Eviction): void {
  if (draft.is('Evicted')) return;
  const reason = evictionReasonOf(eviction);
  draft.set('Evicted', true, reason, eviction.message);
  count(draft, eviction);
  resetChecks(draft);
  draft.status.clusterName = undefined;
  draft.status.nominatedClusterNames = undefined;
  draft.status.unhealthyNodes = undefined;
  draft.prioritize('act');
  if (draft.is('QuotaReserved')) draft.addEvent(`EvictedDueTo${reason}`, eviction.message);
}

function count({ status }: Draft, { reason, cause: underlyingCause = '' }: Eviction): void {
  const all = status.schedulingStats?.evictions ?? [];
  const same = all.find((entry) => entry.reason === reason && entry.underlyingCause === underlyingCause);
  const evictions = same
    ? all.map((entry) => (entry === same ? { ...entry, count: entry.count + 1 } : entry))
    : [...all, { reason, underlyingCause, count: 1 }];
  status.schedulingStats = { evictions };
}

export function resetChecks({ status, now }: Draft): void {
  const reset = (check: AdmissionCheckState): AdmissionCheckState => ({
    name: check.name,
    state: 'Pending',
    message: `Reset to Pending; it was ${check.state}`,
    lastTransitionTime: timestamp(now),
    retryCount: check.state === 'Retry' ? (check.retryCount ?? 0) + 1 : undefined,
  });
  status.admissionChecks = status.admissionChecks?.map((check) => (check.state === 'Pending' ? check : reset(check)));
}

/** Takes quota away without an eviction. The checks' results were for that quota, so they are reset. */
export function revokeReservation(draft: Draft, reason: string, message: string): void {
  unreserve(draft, reason, message);
  resetChecks(draft);
}

function unreserve(draft: Draft, reason: string, message: string): void {
  draft.status.admission = undefined;
  draft.unset(PODS_REMAINING);
  draft.set('QuotaReserved', false, reason, message);
  unadmit(draft);
  draft.prioritize('act');
}

export function unadmit(draft: Draft): void {
  // The time limit starts over once it has been hit.
  const expired = draft.condition('Evicted')?.reason === 'DeactivatedDueToMaximumExecutionTimeExceeded';
  if (draft.is('Admitted') && !expired) {
    const seconds = Math.max(0, Math.floor((draft.now - draft.since('Admitted')) / 1000));
    const total = (draft.status.accumulatedPastExecutionTimeSeconds ?? 0) + seconds;
    // The next run has no extension, so time that one paid for would leave it none at all.
    draft.status.accumulatedPastExecutionTimeSeconds = total - Math.min(total, extensionOf(draft)?.granted ?? 0);
  }
  // PodsReady is reset in this write. A separate one could land after the next admission, which would then look ready.
  if (draft.is('Admitted') && draft.condition('PodsReady')) awaitPods(draft);
  if (draft.is('PodsScheduled')) draft.set('PodsScheduled', false, 'WaitForStart', 'The Workload is not admitted');
  draft.set('Admitted', false, 'NoReservation', 'The Workload has no quota');
  draft.unset('TimeLimited');
  draft.unset(EXTENDED);
}

export function awaitPods(draft: Draft): void {
  if (draft.condition('PodsReady')?.reason === 'WaitForStart') return;
  draft.set('PodsReady', false, 'WaitForStart', 'Not all Pods are ready yet');
}

/** Gives back the quota of an evicted Workload whose Pods have stopped. */
export function release(draft: Draft, requeues = true): void {
  const { reason, message } = defined(draft.condition('Evicted'), 'A Workload is released without an eviction');
  unreserve(draft, draft.workload.spec.active ? 'PendingEvaluation' : 'Deactivated', message);
  // Waits are counted from this condition, which would otherwise keep the time of an earlier eviction.
  draft.unset('Requeued');
  draft.set('Requeued', requeues && REQUEUED_AT_ONCE.has(reason), reason, message);
}

/** `release` as a write of its own. */
export const releaseQuota = (workload: Workload, now: number): Effect[] => editStatus(workload, now, release);

export function finish(draft: Draft, reason: string, message: string): void {
  draft.set('Finished', true, reason, message);
  draft.prioritize('act');
}
