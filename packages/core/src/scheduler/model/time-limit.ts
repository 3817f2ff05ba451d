// How long a Workload may run. Times are in milliseconds.
import type { ReservedWorkload, WorkloadInfo } from './workload-info.ts';

/** Its own time limit, or else the default that its run started or would start with. It counts over all its runs. */
export function timeLimitOf({ facts, queue }: WorkloadInfo): number | undefined {
  const { timeLimit = facts.recordedLimit, admittedAt = Infinity } = facts;
  if (timeLimit !== undefined) return timeLimit < Infinity ? timeLimit : undefined;
  const fallback = queue?.settings.defaultTimeLimit;
  return fallback && admittedAt >= fallback.since ? fallback.limit : undefined;
}

/** What its run has been granted beyond that. */
export const grantedTo = ({ facts, unstoredExtension }: WorkloadInfo): number =>
  unstoredExtension ? unstoredExtension.granted * 1000 : facts.extension;

/** The longest that its present or next run can take. */
export const timeLeftOf = (workload: WorkloadInfo): number =>
  (timeLimitOf(workload) ?? Infinity) + grantedTo(workload) - workload.facts.timeUsed;

/** When it was admitted or, while it waits for admission checks, when it got quota. */
export const startOf = ({ facts, quota }: ReservedWorkload): number => facts.admittedAt ?? quota.since;

/** When it is due to give its quota back. An evicted one is overdue, and no limit ends the Pods that a job left behind. */
export function endOf(workload: ReservedWorkload): number {
  if (workload.isEvicted) return startOf(workload);
  return workload.facts.hasEnded ? Infinity : startOf(workload) + timeLeftOf(workload);
}
