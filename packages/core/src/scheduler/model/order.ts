import { ascending } from '../../base/compare.ts';
import type { WorkloadInfo } from './workload-info.ts';

type HasFacts = Pick<WorkloadInfo, 'facts'>;
type HasLocalQueue = Pick<WorkloadInfo, 'localQueue'>;

/** Higher priority, then earlier queue time, then smaller UID. */
export function byPriorityAndAge({ facts: a }: HasFacts, { facts: b }: HasFacts): number {
  return b.priority - a.priority || a.queueTime - b.queueTime || ascending(a.uid, b.uid) || ascending(a.key, b.key);
}

/** Under admission fair sharing, the LocalQueue that has used less goes first. */
export const byUsage = (a: HasLocalQueue, b: HasLocalQueue): number =>
  ascending(a.localQueue.usage, b.localQueue.usage);
