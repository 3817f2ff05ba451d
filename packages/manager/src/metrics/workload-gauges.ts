// The gauges that count Workloads by what is stored of them.
import { holdsQuota, keyOf, variantOf, type LocalQueue, type Workload } from '@sluice/api';
import { getOrCreate, type QueueStats } from '@sluice/core/internal';
import type { Store } from '@sluice/kube';
import { gauges } from './catalog.ts';
import { labelText } from './exposition.ts';
import { own } from './families/own.ts';
import type { Labelling } from './labelling.ts';
import type { Registry } from './registry.ts';

/** Workloads of one LocalQueue that count towards the same series. */
interface Group {
  readonly first: Workload;
  readonly admittedTo: string | undefined;
  /** `Finished`, `Admitted`, `FinishedWithPods` for both, or why they are not admitted. */
  readonly reason: string;
  readonly cause: string;
  readonly custom: string;
  size: number;
}

function groupOf(first: Workload, custom: string): Group {
  let [reason, cause, isFinished] = ['NoReservation', 'PendingEvaluation', false];
  for (const condition of first.status?.conditions ?? []) {
    const holds = condition.status === 'True';
    if (condition.type === 'Finished') isFinished = holds;
    else if (condition.type === 'Admitted') reason = holds ? 'Admitted' : condition.reason;
    else if (condition.type === 'QuotaReserved') cause = holds ? '' : condition.reason;
  }
  const admittedTo = first.status?.admission?.clusterQueue;
  if (isFinished) reason = holdsQuota(first) ? 'FinishedWithPods' : 'Finished';
  return { first, admittedTo, reason, cause, custom, size: 1 };
}

const isAlike = (a: Group, b: Group): boolean =>
  a.reason === b.reason && a.cause === b.cause && a.admittedTo === b.admittedTo && a.custom === b.custom;

/** There are many Workloads and few ways in which they differ, so they are grouped before any text is made. */
function grouped(workloads: Iterable<Workload>, customOf: (workload: Workload) => string): Group[] {
  const byQueueName = new Map<string | undefined, Map<string | undefined, Group[]>>();
  // Reaching a Workload in memory is most of the cost, so each is visited once.
  for (const workload of workloads) {
    if (variantOf(workload)) continue;
    const { metadata, spec } = workload;
    const byNamespace = getOrCreate(byQueueName, spec.queueName, () => new Map());
    const groups = getOrCreate(byNamespace, metadata.namespace, () => []);
    const alone = groupOf(workload, customOf(workload));
    const alike = groups.find((group) => isAlike(group, alone));
    if (alike) alike.size++;
    else groups.push(alone);
  }
  return [...byQueueName.values()].flatMap((byNamespace) => [...byNamespace.values()].flat());
}

export function gaugeWorkloads(
  { workloads, localQueues }: { workloads: Store<Workload>; localQueues: Store<LocalQueue> },
  stats: QueueStats,
  registry: Registry,
  labelling: Labelling,
): void {
  const labelsOf = (workload?: Workload): Record<string, string> => labelling.customLabelsOf('Workload', workload);
  const unlabelled = labelsOf();
  for (const { object } of stats.localQueues) {
    const set = registry.recorderFor({ localQueue: keyOf(object), workload: unlabelled });
    set(gauges.admitted, {}, 0);
    set(gauges.finished, {}, 0);
  }
  for (const { object, pending } of stats.clusterQueues) {
    const clusterQueue = object.metadata.name;
    const set = registry.recorderFor({ clusterQueue, workload: unlabelled });
    set(gauges.admitted, {}, 0);
    set(gauges.finished, {}, 0);
    for (const [status, keys] of Object.entries({ active: pending.active, inadmissible: pending.inadmissible })) {
      set(gauges.pending, { status }, labelling.splitsWorkloads ? 0 : keys.length);
      if (!labelling.splitsWorkloads) continue;
      for (const key of keys)
        registry.recorderFor({ clusterQueue, workload: labelsOf(workloads.get(key)) })(gauges.pending, { status });
    }
  }

  const customOf = (workload: Workload): string => (labelling.splitsWorkloads ? labelText(labelsOf(workload)) : '');
  for (const { first, admittedTo, reason, cause, size } of grouped(workloads.values(), customOf)) {
    const localQueue = `${first.metadata.namespace}/${first.spec.queueName}`;
    const clusterQueue = admittedTo ?? localQueues.get(localQueue)?.spec.clusterQueue;
    const set = registry.recorderFor({ clusterQueue, localQueue, workload: labelsOf(first) });
    if (['Finished', 'FinishedWithPods', 'Admitted'].includes(reason)) {
      if (reason !== 'Admitted') set(gauges.finished, {}, size);
      if (reason !== 'Finished') set(gauges.admitted, {}, size);
    } else {
      const labels = { reason, underlying_cause: cause };
      set(gauges.unadmitted, labels, size);
      set(gauges.localUnadmitted, { cluster_queue: clusterQueue ?? '', ...labels }, size);
      if (cause.includes('Dependency'))
        set(own.waitingForDependencies, { cluster_queue: clusterQueue ?? '', reason: cause }, size);
    }
  }
}
