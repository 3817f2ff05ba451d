import { findCondition, kinds, withCondition } from '@sluice/api';
import type { ClusterQueue, Cohort, LocalQueue } from '@sluice/api';
import { NO_EFFECTS, sameJson, setIn } from '@sluice/core/internal';
import type {
  Changes,
  ClusterQueueReport,
  CohortReport,
  Kind,
  LocalQueueReport,
  ReconcileResult,
  Scheduler,
} from '@sluice/core/internal';
import type { Module, Runtime } from '../runtime.ts';

type Queue = ClusterQueue | LocalQueue | Cohort;
type Report = Partial<ClusterQueueReport | LocalQueueReport> & CohortReport;

/** Counts change with every admission, so a queue's status is written at most this often. */
const INTERVAL_MS = 1000;

function statusFrom({ active, fairSharing, ...counts }: Report, queue: Queue, now: number): object {
  const conditions = queue.kind === 'Cohort' ? undefined : queue.status?.conditions;
  const observedGeneration = queue.metadata.generation;
  return {
    ...queue.status,
    ...counts,
    fairSharing: fairSharing && { ...fairSharing, weightedShare: Number(fairSharing.weightedShare) },
    conditions: active && withCondition(conditions, { type: 'Active', ...active, observedGeneration }, now),
  };
}

function reconcileStatus(queue: Queue, report: Report, writtenAt: number, now: number): ReconcileResult {
  const status = statusFrom(report, queue, now);
  if (sameJson(status, queue.status ?? {})) return NO_EFFECTS;
  const changesActive = queue.kind !== 'Cohort' && findCondition(queue, 'Active')?.reason !== report.active?.reason;
  if (!changesActive && now < writtenAt + INTERVAL_MS) return { effects: [], wakeAt: writtenAt + INTERVAL_MS };
  // A share can be too large for a number to hold exactly, and rounded up it would not fit the field.
  const share = report.fairSharing?.weightedShare ?? 0n;
  const exact =
    share > Number.MAX_SAFE_INTEGER
      ? setIn(status, ['fairSharing', 'weightedShare'], JSON.rawJSON(`${share}`))
      : status;
  return {
    effects: [{ verb: 'updateStatus', object: queue, next: setIn(queue, ['status'], exact), urgency: 'report' }],
  };
}

function keepStatus<T extends Queue>(
  { cache, reconcilers, scheduling, supervisor, clock }: Runtime,
  kind: Kind<T>,
  changed: Exclude<keyof Changes, 'workloads'>,
  reportOf: (scheduler: Scheduler, key: string) => Report | undefined,
): void {
  const store = cache.watch(kind);
  const writtenAt = new Map<string, number>();
  const enqueue = reconcilers.add(`${kind.kind}/status`, {
    urgency: 'report',
    reconcile(key, { now }) {
      const queue = store.get(key);
      const report = supervisor.read((scheduler) => reportOf(scheduler, key), queue);
      return queue && report ? reconcileStatus(queue, report, writtenAt.get(key) ?? 0, now) : NO_EFFECTS;
    },
  });
  scheduling.listen((changes) => changes[changed].forEach((key) => enqueue(key)));
  store.listen((queue, old, key) => {
    if (!queue) writtenAt.delete(key);
    else if (old && !sameJson(queue.status, old.status)) writtenAt.set(key, clock.now());
    enqueue(key);
  });
}

/** Keeps the status of queues and Cohorts current, and samples their usage for admission fair sharing. */
export const queues: Module = (runtime) => {
  const { supervisor, configuration, clock, signal } = runtime;
  keepStatus(runtime, kinds.ClusterQueue, 'clusterQueues', (scheduler, name) => scheduler.clusterQueueReport(name));
  keepStatus(runtime, kinds.LocalQueue, 'localQueues', (scheduler, key) => scheduler.localQueueReport(key));
  keepStatus(runtime, kinds.Cohort, 'cohorts', (scheduler, name) => scheduler.cohortReport(name));

  const interval = configuration.admissionFairSharing?.usageSamplingInterval;
  if (!interval) return;
  const sample = (): void => {
    supervisor.change((scheduler, now) => scheduler.sampleUsage(now));
    cancel = clock.after(interval, sample);
  };
  let cancel = clock.after(interval, sample);
  signal.addEventListener('abort', () => cancel());
};
