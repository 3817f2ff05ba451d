// The gauges that count Workloads by what is stored of them.
import { keyOf, type LocalQueue, type Workload } from '@sluice/api';
import type { Census } from '@sluice/core';
import type { Table } from '../runtime/table.ts';
import type { Books } from './books.ts';
import { gauges } from './catalog.ts';
import type { Labelling } from './labelling.ts';

/** `Finished`, `Admitted`, or why it is not admitted: the reason and its underlying cause. */
function stateOf({ status }: Workload): string {
  let [reason, cause] = ['NoReservation', 'PendingEvaluation'];
  for (const condition of status?.conditions ?? []) {
    const holds = condition.status === 'True';
    if (condition.type === 'Finished' && holds) return 'Finished';
    if (condition.type === 'Admitted') reason = holds ? 'Admitted' : condition.reason;
    if (condition.type === 'QuotaReserved') cause = holds ? '' : condition.reason;
  }
  return reason === 'Admitted' ? reason : `${reason} ${cause}`;
}

export function gaugeWorkloads(
  { workloads, localQueues }: { workloads: Table<Workload>; localQueues: Table<LocalQueue> },
  census: Census,
  books: Books,
  labelling: Labelling,
): void {
  const labelsOf = (workload?: Workload): Record<string, string> => labelling.customLabelsOf('Workload', workload);
  const unlabelled = labelsOf();
  for (const { object } of census.localQueues) {
    const set = books.at({ localQueue: keyOf(object), workload: unlabelled });
    set(gauges.admitted, {}, 0);
    set(gauges.finished, {}, 0);
  }
  for (const { object, pending } of census.clusterQueues) {
    const clusterQueue = object.metadata.name;
    const set = books.at({ clusterQueue, workload: unlabelled });
    set(gauges.admitted, {}, 0);
    set(gauges.finished, {}, 0);
    for (const [status, keys] of Object.entries({ active: pending.awake, inadmissible: pending.parked })) {
      set(gauges.pending, { status }, labelling.splitsWorkloads ? 0 : keys.length);
      if (!labelling.splitsWorkloads) continue;
      for (const key of keys)
        books.at({ clusterQueue, workload: labelsOf(workloads.get(key)) })(gauges.pending, { status });
    }
  }

  // There are many Workloads and few ways in which they differ, so they are grouped before any label is made.
  const groups = Map.groupBy(workloads.values(), (workload) => {
    const { metadata, spec, status } = workload;
    const custom = labelling.splitsWorkloads ? JSON.stringify(labelsOf(workload)) : '';
    return `${metadata.namespace}/${spec.queueName} ${status?.admission?.clusterQueue} ${stateOf(workload)} ${custom}`;
  });
  for (const alike of groups.values()) {
    const workload = alike[0]!;
    const localQueue = `${workload.metadata.namespace}/${workload.spec.queueName}`;
    const clusterQueue = workload.status?.admission?.clusterQueue ?? localQueues.get(localQueue)?.spec.clusterQueue;
    const set = books.at({ clusterQueue, localQueue, workload: labelsOf(workload) });
    const [reason = '', cause = ''] = stateOf(workload).split(' ');
    if (reason === 'Finished' || reason === 'Admitted') {
      set(reason === 'Finished' ? gauges.finished : gauges.admitted, {}, alike.length);
    } else {
      const labels = { reason, underlying_cause: cause };
      set(gauges.unadmitted, labels, alike.length);
      set(gauges.localUnadmitted, { cluster_queue: clusterQueue ?? '', ...labels }, alike.length);
    }
  }
}
