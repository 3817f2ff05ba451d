import type { WorkloadInfo } from './workload-info.ts';

export const ascending = <T extends number | string>(a: T, b: T): number => (a < b ? -1 : a > b ? 1 : 0);

export const trueFirst = (a: boolean, b: boolean): number => Number(b) - Number(a);

/** Higher priority, then earlier queue time, then smaller UID. */
export function byPriorityAndAge({ facts: a }: WorkloadInfo, { facts: b }: WorkloadInfo): number {
  return b.priority - a.priority || a.queueTime - b.queueTime || ascending(a.uid, b.uid);
}

/** Under admission fair sharing, the LocalQueue that has used less goes first. */
export const byUsage = (a: WorkloadInfo, b: WorkloadInfo): number => ascending(a.localQueue.usage, b.localQueue.usage);
