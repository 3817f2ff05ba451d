import type { ClusterQueueState } from './cluster-queue.ts';
import type { Subclass } from './equivalence-class.ts';
import type { Verdict } from './waiting-reasons.ts';
import type { WorkloadInfo } from './workload-info.ts';

/**
 * Pending Workloads that a policy treats as one, such as those of a user. When `rankIn` or `barOf` may answer
 * differently, the policy calls `PendingQueue.review` for each subclass. See `PolicyHooks.groupOf`.
 */
export interface PendingGroup {
  readonly key: string;
  /** The pending queues keep this up to date. */
  readonly subclasses: Set<Subclass>;
  /** Of equal priorities, the lower rank goes first. */
  rankIn(queue: ClusterQueueState): number;
  /** What the policy's hook `bars` says of a member at its smallest size. */
  barOf(workload: WorkloadInfo, queue: ClusterQueueState): Verdict | undefined;
  /** Its last subclass has gone. */
  onEmpty(): void;
}
