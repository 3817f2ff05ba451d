import { Stage, newAllocations, type Claim } from './allocation.ts';
import { Borrowers } from './borrowers.ts';
import type { ClusterQueueState } from './cluster-queue.ts';
import { PreemptionHistory } from './preemption-history.ts';
import { isUnclaimedVictim, type WorkloadInfo } from './workload-info.ts';

/** What the ClusterQueues of one Cohort tree share. When the tree is rebuilt, they get a new one. */
export class TreeState {
  readonly queues: readonly ClusterQueueState[];
  /** It changes whenever a Workload that failed in this tree might now succeed. */
  version = 0;
  /** How often quota has been given back, and how often nodes that no claim was waiting for have. */
  readonly releases = { quota: 0, nodes: 0 };
  readonly claims = new Set<Claim>();
  /** The allocations of Workloads that are leaving or have finished. */
  readonly ending = newAllocations();
  /** Victims that no claim counted on when they last changed. The next cycle offers them to those that wait. */
  readonly unclaimed = new Set<WorkloadInfo>();
  readonly borrowers: Borrowers;
  readonly preemptions = new PreemptionHistory();

  constructor(queues: readonly ClusterQueueState[], isFair: boolean) {
    this.queues = queues;
    this.borrowers = new Borrowers(queues, isFair, ({ allocations }) => allocations);
    for (const queue of queues) {
      for (const claim of queue.claims) {
        claim.isInDoubt = true;
        this.claims.add(claim);
      }
      for (const allocation of queue.allocations.values()) {
        if (allocation.stage >= Stage.Running) break;
        this.ending.add(allocation);
        if (isUnclaimedVictim(allocation.workload)) this.unclaimed.add(allocation.workload);
      }
    }
  }

  noteRelease(): void {
    this.releases.quota++;
    this.releases.nodes++;
  }

  noteChange(): void {
    this.version++;
  }
}
