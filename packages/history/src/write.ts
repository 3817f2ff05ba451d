// Every change of a run changes the daily sums by as much, in the same transaction.
import { hash } from 'node:crypto';
import { sql } from 'kysely';
import { chunksOf } from './chunks.ts';
import type { DayRow, Tables } from './database.ts';
import { forgetBefore } from './gaps.ts';
import { idOf, keyOfRun, merge, useOf, type RunRecord } from './record.ts';
import { recordOf, rowOf, storable } from './rows.ts';
import type { Condition, Place } from './select.ts';

/** Both databases limit the parameters of a statement. */
const ROWS_AT_ONCE = 500;
const MAY_CHANGE = [
  'released',
  'length_class',
  'job',
  'username',
  'local_queue',
  'cluster_queue',
  'state',
  'details',
] as const;

function hasKeyOf(rows: readonly Place[]): Condition {
  const keys = sql.join(rows.map(({ admitted, id }) => sql`(cast(${admitted} as bigint), ${id})`));
  return sql`(admitted, id) in (select column1, column2 from (values ${keys}) as wanted)`;
}

/** Says whether a run has become estimated. */
export async function saveRuns(tables: Tables, all: readonly RunRecord[]): Promise<boolean> {
  let hasEstimate = false;
  for (const runs of chunksOf(all, ROWS_AT_ONCE)) {
    const keys = runs.map((run) => ({ admitted: run.admitted, id: idOf(run) }));
    const rows = await tables.selectFrom('sluice_runs').selectAll().where(hasKeyOf(keys)).execute();
    const stored = new Map(rows.map(recordOf).map((run) => [keyOfRun(run), run]));
    const next = new Map<string, RunRecord>();
    for (const run of runs) next.set(keyOfRun(run), merge(next.get(keyOfRun(run)) ?? stored.get(keyOfRun(run)), run));
    const changes = Object.fromEntries(MAY_CHANGE.map((column) => [column, sql.ref(`excluded.${column}`)]));
    await tables
      .insertInto('sluice_runs')
      .values(Array.from(next.values(), rowOf))
      .onConflict((conflict) => conflict.columns(['admitted', 'id']).doUpdateSet(changes))
      .execute();
    await changeSums(tables, stored.values(), next.values());
    hasEstimate ||= next.entries().some(([key, run]) => run.estimated && !stored.get(key)?.estimated);
  }
  return hasEstimate;
}

/** Deletes some of the runs that were released before a time, and says whether there may be more. */
export async function deleteRuns(tables: Tables, before: number): Promise<boolean> {
  const rows = await tables
    .selectFrom('sluice_runs')
    .selectAll()
    .where('admitted', '<', before)
    .where('released', '<', before)
    .orderBy('admitted')
    .limit(ROWS_AT_ONCE)
    .execute();
  if (rows.length === 0) return false;
  await tables.deleteFrom('sluice_runs').where(hasKeyOf(rows)).execute();
  await changeSums(tables, rows.map(recordOf), []);
  await forgetBefore(tables, before);
  return rows.length === ROWS_AT_ONCE;
}

async function changeSums(tables: Tables, removed: Iterable<RunRecord>, added: Iterable<RunRecord>): Promise<void> {
  const sums = new Map<string, DayRow>();
  function add(run: RunRecord, sign: 1 | -1): void {
    if (run.released === undefined) return;
    const [username = '', local_queue = '', cluster_queue = ''] = [run.user, run.localQueue, run.clusterQueue].map(
      storable,
    );
    const labels = JSON.stringify(run.labels, Object.keys(run.labels).sort());
    for (const [day, [flavor, resource, use]] of useOf(run, 0, Infinity)) {
      const names = {
        namespace: run.namespace,
        username,
        local_queue,
        cluster_queue,
        labels,
        flavor,
        resource: storable(resource),
      };
      const id = hash('sha256', JSON.stringify(names), 'base64url').slice(0, 22);
      const sum = sums.get(`${day} ${id}`) ?? { day, id, ...names, amount_seconds: 0, terms: 0 };
      sums.set(`${day} ${id}`, { ...sum, amount_seconds: sum.amount_seconds + sign * use, terms: sum.terms + sign });
    }
  }
  for (const run of removed) add(run, -1);
  for (const run of added) add(run, 1);

  const changed = sums.values().filter((sum) => sum.terms !== 0 || sum.amount_seconds !== 0);
  for (const rows of chunksOf(changed, ROWS_AT_ONCE)) {
    await tables
      .insertInto('sluice_days')
      .values(rows)
      .onConflict((conflict) =>
        conflict.columns(['day', 'id']).doUpdateSet((eb) => ({
          amount_seconds: eb('sluice_days.amount_seconds', '+', eb.ref('excluded.amount_seconds')),
          terms: eb('sluice_days.terms', '+', eb.ref('excluded.terms')),
        })),
      )
      .execute();
    const days = [...new Set(rows.filter(({ terms }) => terms < 0).map(({ day }) => day))];
    if (days.length > 0)
      await tables.deleteFrom('sluice_days').where('day', 'in', days).where('terms', '=', 0).execute();
  }
}
