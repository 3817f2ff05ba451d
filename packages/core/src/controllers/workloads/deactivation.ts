import type { Draft, Rule } from './draft.ts';
import { evict, evictionReasonOf, resetChecks } from './eviction.ts';

/** The first of three writes, each safe to resume at: this condition, then `spec.active: false`, then the eviction. */
export function deactivate(draft: Draft, cause: string, message: string): void {
  draft.set('DeactivationTarget', true, cause, message);
  draft.prioritize('act');
}

export const evictIfInactive: Rule = (draft) => {
  if (draft.workload.spec.active) return;
  const target = draft.is('DeactivationTarget') ? draft.condition('DeactivationTarget') : undefined;
  const message = `The Workload is deactivated${target ? `: ${target.message}` : ''}`;
  const eviction = { reason: 'Deactivated', cause: target?.reason, message };
  evict(draft, eviction);
  // An eviction that was already under way gets this reason too, because retention reads it.
  if (target) draft.set('Evicted', true, evictionReasonOf(eviction), message);
  if (target?.reason === 'MaximumExecutionTimeExceeded') draft.status.accumulatedPastExecutionTimeSeconds = undefined;
  resetChecks(draft);
  draft.unset('DeactivationTarget');
  draft.status.requeueState = undefined;
};
