// Which runs a window that has yet to open bears on.
import { endOf, timeLeftOf } from '../../model/time-limit.ts';
import type { ReservedWorkload, WorkloadInfo } from '../../model/workload-info.ts';
import type { QuotaNode } from '../../quota/tree.ts';
import type { Window } from './openings.ts';

/** For storing an eviction, and for the job's operator to act on it. */
const STOP_MARGIN_MS = 5000;

/** A run that a Workload would begin. */
export interface Run {
  readonly workload: WorkloadInfo;
  readonly queue: QuotaNode;
  readonly start: number;
  /** The longest that it can take, or Infinity. */
  readonly length: number;
}

/** How long it may take from a Workload's eviction until its Pods have gone. */
export const stopTimeOf = ({ facts }: WorkloadInfo): number => facts.gracePeriod + STOP_MARGIN_MS;

/** As `endOf`. The time of one that waits for admission checks has yet to begin. */
export const latestEndOf = (workload: ReservedWorkload, now: number): number =>
  workload.facts.isAdmitted || workload.isEvicted || workload.facts.hasEnded
    ? endOf(workload)
    : now + timeLeftOf(workload);

/** Whether the run must fit beside what the window sets aside. */
export function binds({ start, end, setAside: { named, calendar } }: Window, run: Run): boolean {
  if (run.start >= end || run.start + run.length <= start || named.has(run.queue)) return false;
  // From the time at which it would be evicted again at once, it does not start.
  if (calendar.evicts) return run.start >= start - stopTimeOf(run.workload);
  return run.length < Infinity || run.start >= start - calendar.drainFor;
}
