import { timestamp, type Workload } from '@sluice/api';
import { backoff } from '../../base/backoff.ts';
import type { Effect } from '../../base/effects.ts';
import { Draft } from './draft.ts';
import { evict } from './eviction.ts';

export const START_REFUSED = 'StartRefused';

/** How long a refused start is retried: enough for another webhook to restart. */
const START_RETRY_MS = 30_000;
const FIRST_BACKOFF_MS = 60_000;
const LONGEST_BACKOFF_MS = 3_600_000;

/** Evicts a Workload whose job the API server will not let start, so that others can use its quota meanwhile. */
export function evictForRefusedStart(workload: Workload, now: number): Effect[] {
  const draft = new Draft(workload, now);
  if (now < draft.since('Admitted') + START_RETRY_MS) return [];
  const earlier = workload.status?.schedulingStats?.evictions?.find(({ reason }) => reason === START_REFUSED);
  const delay = backoff(earlier?.count ?? 0, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS);
  draft.status.requeueState = { ...draft.status.requeueState, requeueAt: timestamp(now + delay) };
  const message = "The API server refuses the write that starts the job. The job's Warning WriteRefused has the cause";
  evict(draft, { reason: START_REFUSED, message });
  return draft.effects();
}
