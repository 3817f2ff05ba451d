import type { Entry } from '../model/workload-info.ts';
import type { Feeder } from '../model/local-queue.ts';
import type { Queue } from '../model/cluster-queue.ts';
import type { Changes } from '../model/standing.ts';

const noChanges = (): Changes => ({
  workloads: new Set(),
  clusterQueues: new Set(),
  localQueues: new Set(),
  cohorts: new Set(),
});

/** What has changed since the scheduler's caller, or its next cycle, last looked. */
export class Journal {
  changes = noChanges();
  /** Queues whose trees need another cycle. */
  readonly stirred = new Set<Queue>();
  hearings = 0;

  noteWorkload({ facts }: Entry): void {
    this.changes.workloads.add(facts.key);
  }

  noteFeeder({ key }: Feeder): void {
    this.changes.localQueues.add(key);
  }

  noteQueue(queue: Queue): void {
    this.changes.clusterQueues.add(queue.name);
    for (let cohort = queue.node.parent; cohort; cohort = cohort.parent) this.changes.cohorts.add(cohort.name);
    this.stirred.add(queue);
  }

  take(): Changes {
    const { changes } = this;
    this.changes = noChanges();
    return changes;
  }
}
