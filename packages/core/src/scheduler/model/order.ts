import { ascending } from '../../base/compare.ts';
import type { WorkloadInfo } from './workload-info.ts';

/** Higher priority, then earlier queue time, then smaller UID. */
export function byPriorityAndAge({ facts: a }: WorkloadInfo, { facts: b }: WorkloadInfo): number {
  return b.priority - a.priority || a.queueTime - b.queueTime || ascending(a.uid, b.uid);
}

/** Under admission fair sharing, the LocalQueue that has used less goes first. */
export const byUsage = (a: WorkloadInfo, b: WorkloadInfo): number => ascending(a.localQueue.usage, b.localQueue.usage);
