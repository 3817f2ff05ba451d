// What the scheduler has to say in the log.
import { defined, kinds } from '@sluice/api';
import { describeVerdict, type Scheduler } from '@sluice/core';
import type { Log } from '@sluice/kube';
import type { Runtime } from '../runtime.ts';

const logger = 'scheduler';
const REASONS = 3;
const SNAPSHOTS = 5;

/** A line for each decision, and for each Workload whose reason for waiting has changed. */
export function logScheduling({ cache, scheduling, supervisor, configuration, log }: Runtime): void {
  const write = log.at(configuration.featureGates.LogLevelForSchedulerMainLoop ? 3 : 2);
  if (!write) return;
  scheduling.observe({
    onCycle(decisions) {
      for (const decision of decisions) {
        const about = { logger, workload: decision.workload };
        if (decision.kind === 'reserve')
          write('Workload was given quota.', { ...about, clusterQueue: decision.admission.clusterQueue });
        else if (decision.kind === 'evict') write('Workload is evicted.', { ...about, reason: decision.reason });
        else write('Workload is preempted.', { ...about, reason: decision.reason, preemptor: decision.preemptor.key });
      }
    },
  });

  const logged = new Map<string, string>();
  supervisor.observe({ onRebuilt: () => logged.clear() });
  scheduling.listen(({ workloads, clusterQueues }) => {
    for (const workload of workloads) {
      const { verdict, queue } =
        supervisor.read((scheduler) => scheduler.standingOf(workload), cache.watch(kinds.Workload).get(workload)) ?? {};
      if (!verdict) logged.delete(workload);
      if (!verdict || !scheduling.isRunning || logged.get(workload) === verdict.kind) continue;
      logged.set(workload, verdict.kind);
      const { reason, message } = describeVerdict(verdict);
      const fields = { logger, workload, clusterQueue: queue?.clusterQueue?.metadata.name, reason };
      write('Workload is skipped from admission.', { ...fields, message: log.at(REASONS) && message });
    }
    for (const clusterQueue of log.at(SNAPSHOTS) ? clusterQueues : []) {
      const report = supervisor.read((scheduler) => scheduler.clusterQueueReport(clusterQueue));
      log.at(SNAPSHOTS)?.('ClusterQueue has changed.', { logger, clusterQueue, ...report });
    }
  });
}

/** For SIGUSR2: every ClusterQueue, with its usage and what waits in it, in order. */
export function dumpQueues(scheduler: Scheduler, log: Log): void {
  const { clusterQueues } = scheduler.stats();
  log.info('Dumping the queues.', { logger, clusterQueues: clusterQueues.length });
  for (const { object, pending } of clusterQueues) {
    const clusterQueue = object.metadata.name;
    const inadmissible = new Set(pending.inadmissible);
    const inOrder = Object.groupBy(
      defined(scheduler.pendingInOrder(clusterQueue), 'a counted ClusterQueue has no pending queue'),
      (key) => (inadmissible.has(key) ? 'inadmissible' : 'queued'),
    );
    log.info('ClusterQueue.', { logger, clusterQueue, ...scheduler.clusterQueueReport(clusterQueue), ...inOrder });
  }
}
