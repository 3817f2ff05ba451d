// The rows of queues, joined with the Workloads that wait for them.
import { useMemo } from 'react';
import type { ClusterQueueRow, LocalQueueRow, QueueRow, WorkloadRow } from '../src/protocol.ts';
import { useTable, type Table } from './feed.ts';

export const localQueueOf = ({ namespace, localQueue }: WorkloadRow): string => `${namespace}/${localQueue}`;

export function useWaiting(): WorkloadRow[] | undefined {
  const workloads = useTable('workloads');
  return useMemo(
    () => workloads && [...workloads.rows.values()].filter(({ state }) => state === 'Waiting'),
    [workloads],
  );
}

/** A queue's status leaves out the Workloads that are not in line, and the rows those that the reader may not see. */
function withWaiting<Row extends QueueRow>(
  table: Table<Row> | undefined,
  waiting: ReadonlyMap<string | undefined, readonly WorkloadRow[]>,
): Table<Row> | undefined {
  if (!table) return undefined;
  const rows = table.rows
    .entries()
    .map(([key, row]) => [key, { ...row, pending: Math.max(row.pending, waiting.get(key)?.length ?? 0) }] as const);
  return { ...table, rows: new Map(rows) };
}

export function useLocalQueues(): Table<LocalQueueRow> | undefined {
  const [table, waiting] = [useTable('localqueues'), useWaiting()];
  return useMemo(() => withWaiting(table, Map.groupBy(waiting ?? [], localQueueOf)), [table, waiting]);
}

export function useClusterQueues(): Table<ClusterQueueRow> | undefined {
  const [table, localQueues, waiting] = [useTable('clusterqueues'), useTable('localqueues'), useWaiting()];
  return useMemo(() => {
    const clusterQueueOf = (row: WorkloadRow): string | undefined =>
      localQueues?.rows.get(localQueueOf(row))?.clusterQueue;
    return withWaiting(table, Map.groupBy(waiting ?? [], clusterQueueOf));
  }, [table, localQueues, waiting]);
}
