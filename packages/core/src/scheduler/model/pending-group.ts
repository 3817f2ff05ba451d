import type { ClusterQueueState } from './cluster-queue.ts';
import type { EquivalenceClass } from './pending-queue.ts';

/**
 * Pending Workloads that a policy treats as one, such as those of a user. They have classes of their own, in any queue,
 * so the policy can wake or move them without a look at the rest. See `PolicyHooks.groupOf`.
 */
export interface PendingGroup {
  readonly key: string;
  /** The pending queues keep this up to date. */
  readonly eqClasses: Set<EquivalenceClass>;
  /** Of equal priorities, the lower rank goes first. When it changes, call `PendingQueue.resort` for each class. */
  rankIn(queue: ClusterQueueState): number;
  /** Its last class has gone. */
  onEmpty(): void;
}
