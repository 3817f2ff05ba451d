// A run keeps the default time limit that it started with. Kueue's API has no field for that, so the condition
// `TimeLimited` holds it as its message, which is stored in the same write as the admission.
import { findCondition } from '../kubernetes/conditions.ts';
import type { Workload } from './workload.ts';

/** The message of `TimeLimited` for a limit. */
export const formatRecordedLimit = (seconds: number): string => `${seconds}s`;

/** In seconds. It is Infinity if the run started with no limit, and undefined if nothing is recorded. */
export function recordedLimitOf(workload: Pick<Workload, 'status'>): number | undefined {
  const record = findCondition(workload, 'TimeLimited');
  if (!record) return undefined;
  // A stored message may have text before the value.
  return record.status === 'True' ? Number(/(\d+)s$/.exec(record.message)?.[1]) || undefined : Infinity;
}
