import type { Draft } from './draft.ts';
import { evict, evictionReasonOf, resetChecks } from './eviction.ts';
import type { Rule } from './rule.ts';

/** The first of three writes: then `spec.active` goes, and then the Workload is evicted. A restart resumes at any. */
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
  // An eviction that was under way already takes on the cause, which retention goes by.
  if (target) draft.set('Evicted', true, evictionReasonOf(eviction), message);
  if (target?.reason === 'MaximumExecutionTimeExceeded') draft.status.accumulatedPastExecutionTimeSeconds = undefined;
  resetChecks(draft);
  draft.unset('DeactivationTarget');
  draft.status.requeueState = undefined;
};
