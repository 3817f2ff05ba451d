import { ascending } from '../../base/compare.ts';
import type { WorkloadInfo } from './workload-info.ts';

type HasFacts = Pick<WorkloadInfo, 'facts'>;
type HasLocalQueue = Pick<WorkloadInfo, 'localQueue'>;

/** Higher priority, then earlier queue time, then smaller UID. */
export function byPriorityAndAge({ facts: a }: HasFacts, { facts: b }: HasFacts): number {
  return b.priority - a.priority || a.queueTime - b.queueTime || ascending(a.uid, b.uid) || ascending(a.key, b.key);
}

/** Where a Workload stands in its queue. */
export type Place = Pick<WorkloadInfo, 'facts' | 'localQueue' | 'rank'>;

export const placeOf = ({ facts, localQueue, rank }: Place): Place => ({ facts, localQueue, rank });

/** The order within one queue: as `byPriorityAndAge`, but a policy's rank comes before age. */
export const byPlace = (a: Place, b: Place): number =>
  (a.rank !== b.rank && a.facts.priority === b.facts.priority ? a.rank - b.rank : 0) || byPriorityAndAge(a, b);

/** Under admission fair sharing, the LocalQueue that has used less goes first. */
export const byUsage = (a: HasLocalQueue, b: HasLocalQueue): number =>
  ascending(a.localQueue.usage, b.localQueue.usage);
