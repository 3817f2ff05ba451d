import { findCondition, timestamp, type Configuration, type Workload } from '@sluice/api';
import { backoff } from '../../base/backoff.ts';
import { deactivate } from './deactivation.ts';
import type { Draft, Rule } from './draft.ts';
import { awaitPods, evict } from './eviction.ts';
import { timeoutsOf } from './pods-ready-timeouts.ts';

export const WAIT_FOR_SCHEDULING = 'WaitForScheduling';

/** Whether its Pods have been ready since its admission. */
export function hasBeenReady(workload: Pick<Workload, 'status'>): boolean {
  const condition = findCondition(workload, 'PodsReady');
  return condition?.status === 'True' || condition?.reason === 'WaitForRecovery';
}

/** The reason of the condition `PodsScheduled`, unless that is left from an earlier admission. */
export const schedulingOf = (draft: Draft): string | undefined =>
  draft.since('PodsScheduled') >= draft.since('Admitted') ? draft.condition('PodsScheduled')?.reason : undefined;

export function setPodsReady(draft: Draft, ready: boolean): void {
  const present = draft.condition('PodsReady');
  const isStarting = !ready && !hasBeenReady(draft);
  const set = (holds: boolean, reason: string, message: string): void => {
    if (present?.reason !== reason) draft.set('PodsReady', holds, reason, message);
  };
  if (!draft.is('Admitted') || (isStarting && schedulingOf(draft) !== WAIT_FOR_SCHEDULING)) awaitPods(draft);
  else if (isStarting) set(false, WAIT_FOR_SCHEDULING, 'Not all Pods have a node yet');
  else if (!ready) set(false, 'WaitForRecovery', 'At least one Pod is no longer ready');
  else if (present?.reason === 'WaitForRecovery') set(true, 'Recovered', 'All Pods are ready again');
  else if (present?.status !== 'True') set(true, 'Started', 'All Pods are ready');
}

/** Adds the first `PodsReady` to a write that is made anyway. */
export const startReportingPods: Rule = (draft, { configuration, hasManagedJob }) => {
  if (configuration.featureGates.DisableWaitForPodsReady || !hasManagedJob) return;
  if (!draft.condition('PodsReady') && draft.changed) setPodsReady(draft, false);
};

/** Evicts a Workload whose Pods take too long to get ready. */
export const enforcePodsReady: Rule = (draft, { configuration }) => {
  if (configuration.featureGates.DisableWaitForPodsReady) return;
  if (!draft.is('Admitted') || draft.is('Evicted') || draft.is('PodsReady')) return;
  const { timeout, recoveryTimeout } = timeoutsOf(draft.workload, configuration);
  const reason = draft.condition('PodsReady')?.reason;
  const recovering = reason === 'WaitForRecovery';
  if (recovering && recoveryTimeout === 0) return;
  const limit = recovering ? recoveryTimeout : timeout;
  if (!draft.hasReached(draft.since(recovering ? 'PodsReady' : 'Admitted') + limit)) return;
  const cause = recovering || reason === WAIT_FOR_SCHEDULING ? reason : 'WaitForStart';
  evictAsUnready(draft, cause, `Not all Pods were ready within ${limit / 1000}s`, configuration);
};

/** Evicts with a backoff that grows each time, or deactivates once the attempts are used up. */
export function evictAsUnready(draft: Draft, cause: string, message: string, configuration: Configuration): void {
  const strategy = configuration.waitForPodsReady.requeuingStrategy;
  const count = (draft.status.requeueState?.count ?? 0) + 1;
  if (count > (strategy.backoffLimitCount ?? Infinity)) {
    return deactivate(draft, 'RequeuingLimitExceeded', `its Pods did not get ready in ${count} attempts`);
  }
  const seconds = backoff(count - 1, strategy.backoffBaseSeconds, strategy.backoffMaxSeconds);
  draft.status.requeueState = { count, requeueAt: timestamp(draft.now + seconds * 1000) };
  evict(draft, { reason: 'PodsReadyTimeout', cause, message });
}
