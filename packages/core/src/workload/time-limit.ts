import { deactivate } from './deactivation.ts';
import type { Rule } from './rule.ts';

export const enforceTimeLimit: Rule = (draft, { standing }) => {
  const limit = draft.workload.spec.maximumExecutionTimeSeconds ?? standing.timeLimitSeconds;
  if (limit === undefined || !draft.is('Admitted')) return;
  const secondsLeft = limit - (draft.status.accumulatedPastExecutionTimeSeconds ?? 0);
  if (!draft.reached(draft.since('Admitted') + secondsLeft * 1000)) return;
  const message = `it ran for its maximum execution time of ${limit}s`;
  deactivate(draft, 'MaximumExecutionTimeExceeded', message);
  draft.warn('MaximumExecutionTimeExceeded', `The Workload is deactivated: ${message}`);
};
