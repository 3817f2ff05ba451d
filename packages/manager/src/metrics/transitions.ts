// What a change to a stored Workload counts as. Whoever made the change, and by whichever path, it is counted once.
import { defined, findCondition, isTrue, type Workload } from '@sluice/api';
import type { Recorder } from './registry.ts';
import { counts } from './catalog.ts';

export function secondsSince(time: string | undefined, now: number): number {
  return Math.max(0, now - Date.parse(time ?? '')) / 1000 || 0;
}

export const reasonOf = (workload: Workload, type: string): string =>
  defined(findCondition(workload, type), 'a Workload lacks a condition that is true').reason;

export function countTransitions(old: Workload, next: Workload, now: number, count: Recorder): void {
  const became = (type: string): boolean => isTrue(next, type) && !isTrue(old, type);
  const since = (workload: Workload, type: string): number =>
    secondsSince(findCondition(workload, type)?.lastTransitionTime, now);
  const queuedFor = (): number =>
    isTrue(next, 'Requeued') ? since(next, 'Requeued') : secondsSince(next.metadata.creationTimestamp, now);
  const byClass = { priority_class: next.spec.priorityClassRef?.name ?? '' };

  if (became('QuotaReserved')) {
    count(counts.reserved, byClass);
    count(counts.reservationWait, byClass, queuedFor());
  }
  if (became('Admitted')) {
    count(counts.admitted, byClass);
    count(counts.subtreeAdmitted, byClass);
    if (next.status?.clusterName) count(counts.admittedOnWorker, { cluster: next.status.clusterName });
    count(counts.admissionWait, byClass, queuedFor());
    if (next.status?.admissionChecks?.length) count(counts.checksWait, byClass, since(next, 'QuotaReserved'));
  }
  if (became('PodsReady') && findCondition(old, 'PodsReady')?.reason === 'WaitForRecovery') {
    count(counts.recoveryWait, byClass, since(old, 'PodsReady'));
  } else if (became('PodsReady') && isTrue(next, 'Admitted')) {
    count(counts.readyWait, byClass, queuedFor());
    count(counts.startWait, byClass, since(next, 'Admitted'));
  }

  if (became('Evicted') && isTrue(old, 'QuotaReserved')) {
    const { reason, underlyingCause, count: times } = evictionBetween(old, next);
    const byCause = { reason, underlying_cause: underlyingCause };
    count(counts.evicted, { ...byClass, ...byCause });
    if (times === 1) count(counts.evictedOnce, { ...byClass, ...byCause });
    if (isTrue(old, 'PodsReady')) count(counts.readyUntilEvicted, byCause, since(old, 'PodsReady'));
  }
  if (isTrue(next, 'Evicted') && isTrue(old, 'QuotaReserved') && !isTrue(next, 'QuotaReserved')) {
    const reason = reasonOf(next, 'Evicted').replace(/^DeactivatedDueTo.*/, 'Deactivated');
    count(counts.evictionLatency, { reason }, since(next, 'Evicted'));
  }

  if (became('Finished')) {
    count(counts.finished, byClass);
    const earlier = next.status?.accumulatedPastExecutionTimeSeconds ?? 0;
    if (isTrue(next, 'Admitted')) count(counts.executionTime, byClass, earlier + since(next, 'Admitted'));
    if (reasonOf(next, 'Finished') === 'WorkloadSliceReplaced') count(counts.replacedSlices, {});
  }
}

interface Eviction {
  readonly reason: string;
  readonly underlyingCause: string;
  readonly count: number;
}

/** The entry of the Workload's own statistics that has risen. Another controller may evict without keeping them. */
function evictionBetween(old: Workload, next: Workload): Eviction {
  const before = old.status?.schedulingStats?.evictions ?? [];
  const isNew = ({ reason, underlyingCause, count }: Eviction): boolean =>
    !before.some(
      (entry) => entry.reason === reason && entry.underlyingCause === underlyingCause && entry.count === count,
    );
  const risen = next.status?.schedulingStats?.evictions?.find(isNew);
  return risen ?? { reason: reasonOf(next, 'Evicted'), underlyingCause: '', count: 0 };
}
