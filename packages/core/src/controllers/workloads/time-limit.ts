// A run keeps the default time limit that it started with. The condition `TimeLimited` records it, since a condition
// can be stored in the same write as the admission, and Kueue's API has no field for it.
import { findCondition, type Workload } from '@sluice/api';
import { deactivate } from './deactivation.ts';
import type { Draft } from './draft.ts';
import type { Rule } from './rule.ts';

/** In seconds. It is Infinity if the run started with no limit, and undefined if nothing is recorded. */
export function recordedLimitOf(workload: Pick<Workload, 'status'>): number | undefined {
  const record = findCondition(workload, 'TimeLimited');
  if (!record) return undefined;
  return record.status === 'True' ? Number(/(\d+)s$/.exec(record.message)?.[1]) || undefined : Infinity;
}

export function recordLimit(draft: Draft, seconds = Infinity): void {
  if (seconds < Infinity) draft.set('TimeLimited', true, 'QueuePolicy', `The default time limit is ${seconds}s`);
  else draft.set('TimeLimited', false, 'NoDefault', 'There was no default time limit when this run started');
  draft.prioritize('admit');
}

export const enforceTimeLimit: Rule = (draft, { standing }) => {
  if (!draft.is('Admitted')) return;
  if (standing.lacksLimitRecord) recordLimit(draft, standing.timeLimitSeconds);
  const limit = draft.workload.spec.maximumExecutionTimeSeconds ?? standing.timeLimitSeconds;
  if (limit === undefined) return;
  const secondsLeft = limit - (draft.status.accumulatedPastExecutionTimeSeconds ?? 0);
  if (!draft.hasReached(draft.since('Admitted') + secondsLeft * 1000)) return;
  const message = `it ran for its maximum execution time of ${limit}s`;
  deactivate(draft, 'MaximumExecutionTimeExceeded', message);
  draft.addWarningEvent('MaximumExecutionTimeExceeded', `The Workload is deactivated: ${message}`);
};
