import type { WorkloadInfo } from '../model/workload-info.ts';
import type { LocalQueueState } from '../model/local-queue.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { Changes } from '../model/standing.ts';

const noChanges = (): Changes => ({
  workloads: new Set(),
  clusterQueues: new Set(),
  localQueues: new Set(),
  cohorts: new Set(),
});

/** What has changed since the scheduler's caller, or its next cycle, last looked. */
export class ChangeLog {
  changes = noChanges();
  /** Queues whose trees need another cycle. */
  readonly dirty = new Set<ClusterQueueState>();
  attempts = 0;

  noteWorkload({ facts }: WorkloadInfo): void {
    this.changes.workloads.add(facts.key);
  }

  noteLocalQueue({ key }: LocalQueueState): void {
    this.changes.localQueues.add(key);
  }

  noteQueue(queue: ClusterQueueState): void {
    this.changes.clusterQueues.add(queue.name);
    for (let cohort = queue.node.parent; cohort; cohort = cohort.parent) this.changes.cohorts.add(cohort.name);
    this.dirty.add(queue);
  }

  take(): Changes {
    const { changes } = this;
    this.changes = noChanges();
    return changes;
  }
}
