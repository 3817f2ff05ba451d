import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { LocalQueueState } from '../model/local-queue.ts';
import type { Changes } from '../model/standing.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';

const noChanges = (): Changes => ({
  workloads: new Set(),
  clusterQueues: new Set(),
  localQueues: new Set(),
  cohorts: new Set(),
});

/** What has changed since the Scheduler's caller last asked, and which trees need another cycle. */
export class ChangeLog {
  changes = noChanges();
  /** Queues whose trees need another cycle. */
  readonly dirty = new Set<ClusterQueueState>();
  /** When queues become dirty although nothing changes. */
  readonly #timers = new Map<ClusterQueueState, number>();
  /** How many times a cycle has tried a Workload. */
  attempts = 0;

  get nextTimer(): number {
    return this.#timers.values().reduce((a, b) => Math.min(a, b), Infinity);
  }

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

  /** Has the Workloads that failed in the queue's tree tried again, as far as their retry conditions pass. */
  retry(queue: ClusterQueueState): void {
    queue.tree.noteChange();
    this.dirty.add(queue);
  }

  setTimer(queue: ClusterQueueState, time: number): void {
    this.#timers.set(queue, Math.min(time, this.#timers.get(queue) ?? Infinity));
  }

  fireTimers(now: number): void {
    for (const [queue, time] of this.#timers) if (time <= now && this.#timers.delete(queue)) this.retry(queue);
  }

  take(): Changes {
    const { changes } = this;
    this.changes = noChanges();
    return changes;
  }
}
