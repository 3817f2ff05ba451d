import { formatRecordedLimit } from '@sluice/api';
import { deactivate } from './deactivation.ts';
import type { Draft } from './draft.ts';
import type { Rule } from './draft.ts';

/** Stores the default limit that this run starts with, so that a later change of policy does not affect the run. */
export function recordLimit(draft: Draft, seconds = Infinity): void {
  if (seconds < Infinity) draft.set('TimeLimited', true, 'QueuePolicy', formatRecordedLimit(seconds));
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
