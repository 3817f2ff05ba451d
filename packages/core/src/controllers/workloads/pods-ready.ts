import { timestamp } from '@sluice/api';
import { backoff } from '../../base/backoff.ts';
import { deactivate } from './deactivation.ts';
import type { Draft, Rule } from './draft.ts';
import { awaitPods, evict } from './eviction.ts';
import { timeoutsOf } from './pods-ready-timeouts.ts';

export function setPodsReady(draft: Draft, ready: boolean): void {
  const present = draft.condition('PodsReady');
  const hasStarted = present?.status === 'True' || present?.reason === 'WaitForRecovery';
  const set = (holds: boolean, reason: string, message: string): void => {
    if (present?.reason !== reason) draft.set('PodsReady', holds, reason, message);
  };
  if (!draft.is('Admitted') || (!ready && !hasStarted)) awaitPods(draft);
  else if (!ready) set(false, 'WaitForRecovery', 'At least one Pod is no longer ready');
  else if (present?.reason === 'WaitForRecovery') set(true, 'Recovered', 'All Pods are ready again');
  else if (present?.status !== 'True') set(true, 'Started', 'All Pods are ready');
}

/** Adds the first `PodsReady` to a write that is made anyway. */
export const startReportingPods: Rule = (draft, { configuration, hasManagedJob }) => {
  if (configuration.featureGates.DisableWaitForPodsReady || !hasManagedJob) return;
  if (!draft.condition('PodsReady') && draft.changed) setPodsReady(draft, false);
};

/** Evicts a Workload whose Pods take too long to get ready, with a backoff that grows each time. */
export const enforcePodsReady: Rule = (draft, { configuration }) => {
  if (configuration.featureGates.DisableWaitForPodsReady) return;
  if (!draft.is('Admitted') || draft.is('Evicted') || draft.is('PodsReady')) return;
  const { timeout, recoveryTimeout } = timeoutsOf(draft.workload, configuration);
  const recovering = draft.condition('PodsReady')?.reason === 'WaitForRecovery';
  if (recovering && recoveryTimeout === 0) return;
  const limit = recovering ? recoveryTimeout : timeout;
  if (!draft.hasReached(draft.since(recovering ? 'PodsReady' : 'Admitted') + limit)) return;

  const strategy = configuration.waitForPodsReady.requeuingStrategy;
  const count = (draft.status.requeueState?.count ?? 0) + 1;
  if (count > (strategy.backoffLimitCount ?? Infinity)) {
    return deactivate(draft, 'RequeuingLimitExceeded', `its Pods did not get ready in ${count} attempts`);
  }
  const seconds = backoff(count - 1, strategy.backoffBaseSeconds, strategy.backoffMaxSeconds);
  draft.status.requeueState = { count, requeueAt: timestamp(draft.now + seconds * 1000) };
  evict(draft, {
    reason: 'PodsReadyTimeout',
    cause: recovering ? 'WaitForRecovery' : 'WaitForStart',
    message: `Not all Pods were ready within ${limit / 1000}s`,
  });
};
