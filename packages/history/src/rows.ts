// Records as rows, and back.
import { shorten } from '@sluice/api';
import type { RunRow } from './database.ts';
import { idOf, type RunRecord, type RunState } from './record.ts';

/** A run of the class N took at most 4^N seconds. */
export const LENGTH_BASE = 4;
/** The class of the runs that go on, and of those that took years. */
export const UNBOUNDED = 14;

function lengthClassOf({ admitted, released = Infinity }: RunRecord): number {
  let lengthClass = 0;
  while (lengthClass < UNBOUNDED && LENGTH_BASE ** lengthClass < released - admitted) lengthClass++;
  return lengthClass;
}

/** PostgreSQL refuses a NUL, and a long key in an index. One such name would fail every write that has it. */
export const storable = (text: string): string => shorten(text.replaceAll('\0', '\uFFFD'), 1000);

export function rowOf(run: RunRecord): RunRow {
  const {
    admitted,
    released = null,
    namespace,
    job,
    workload,
    user,
    localQueue,
    clusterQueue,
    state,
    ...details
  } = run;
  return {
    admitted,
    id: idOf(run),
    released,
    length_class: lengthClassOf(run),
    namespace,
    job: storable(job),
    workload,
    username: storable(user),
    local_queue: storable(localQueue),
    cluster_queue: storable(clusterQueue),
    state,
    details: JSON.stringify(details),
  };
}

export function recordOf(row: RunRow): RunRecord {
  const { admitted, namespace, job, workload, username: user } = row;
  const columns = {
    admitted,
    namespace,
    job,
    workload,
    user,
    localQueue: row.local_queue,
    clusterQueue: row.cluster_queue,
  };
  const end = { released: row.released ?? undefined, state: row.state as RunState };
  return Object.assign(JSON.parse(row.details) as RunRecord, columns, end);
}
