// Finds the runs of a period, so that the cost follows the answer and not the size of the history.
import { sql, type RawBuilder } from 'kysely';
import type { RunRow, Tables } from './database.ts';
import type { Filter, RunsQuestion } from './questions.ts';
import { LENGTH_BASE, storable, UNBOUNDED } from './rows.ts';

export type Condition = RawBuilder<boolean>;
export type Place = Pick<RunRow, 'admitted' | 'id'>;

export const allOf = (conditions: readonly (Condition | false | undefined)[]): Condition =>
  sql`(${sql.join([sql`1 = 1`, ...conditions.filter((condition) => !!condition)], sql` and `)})`;

async function hasRuns(tables: Tables, clusterQueue: string): Promise<boolean> {
  // A range in this order makes PostgreSQL use the index, also where it expects many rows.
  const next = await tables
    .selectFrom('sluice_runs')
    .select('cluster_queue')
    .where('cluster_queue', '>=', clusterQueue)
    .orderBy('cluster_queue')
    .limit(1)
    .executeTakeFirst();
  return next?.cluster_queue === clusterQueue;
}

/** All of a question but its period. */
export async function conditionOf(tables: Tables, question: Filter & Partial<RunsQuestion>): Promise<Condition> {
  const { namespaces, user, queue, state, job, workload } = question;
  const equals = (column: keyof RunRow, value: string | undefined): Condition | false =>
    value !== undefined && sql`${sql.ref(column)} = ${storable(value)}`;
  const isClusterQueue = queue !== undefined && (await hasRuns(tables, storable(queue)));
  return allOf([
    namespaces && (namespaces.length > 0 ? sql`namespace in (${sql.join(namespaces.map(storable))})` : sql`1 = 0`),
    equals('username', user),
    equals(isClusterQueue ? 'cluster_queue' : 'local_queue', queue),
    equals('state', state),
    equals('job', job),
    equals('workload', workload),
  ]);
}

/** Admitted before a time, and not released by then. Each class of length needs only a short range of the index. */
function underWayAt(time: number): Condition {
  const ranges = Array.from({ length: UNBOUNDED + 1 }, (_, lengthClass) => {
    const earliest = lengthClass === UNBOUNDED ? 0 : time - LENGTH_BASE ** lengthClass;
    return sql`(length_class = ${lengthClass} and admitted >= ${earliest} and admitted < ${time})`;
  });
  return sql`(${sql.join(ranges, sql` or `)}) and (released is null or released > ${time})`;
}

/** The last admitted come first. */
export async function selectRuns(
  tables: Tables,
  condition: Condition,
  { namespaces, since, until }: Filter,
  limit: number,
  after?: Place,
): Promise<RunRow[]> {
  const end = Math.min(until ?? Infinity, (after?.admitted ?? Infinity) + 1);
  const wanted = allOf([
    condition,
    end < Infinity && sql`admitted < ${end}`,
    after && sql`not (admitted = ${after.admitted} and id >= ${after.id})`,
  ]);
  const inPeriod = tables
    .selectFrom('sluice_runs')
    .where(allOf([wanted, since !== undefined && sql`admitted >= ${since}`]));
  // SQLite would sort all the runs of several namespaces. It finds where the page ends from the index alone.
  const isMerged = namespaces !== undefined && namespaces.length > 1;
  const last = isMerged
    ? await inPeriod
        .select('admitted')
        .orderBy('admitted', 'desc')
        .limit(1)
        .offset(limit - 1)
        .executeTakeFirst()
    : undefined;
  const within = await (last ? inPeriod.where('admitted', '>=', last.admitted) : inPeriod)
    .selectAll()
    .orderBy('admitted', 'desc')
    .orderBy('id', 'desc')
    .limit(limit)
    .execute();
  if (since === undefined || within.length === limit) return within;
  // Materialized, so that no planner prefers the index of a filter, and reads all that is older.
  const earlier = await tables
    .with(
      (name) => name('under_way').materialized(),
      (inner) => inner.selectFrom('sluice_runs').selectAll().where(underWayAt(since)),
    )
    .selectFrom('under_way')
    .selectAll()
    .where(wanted)
    .orderBy('admitted', 'desc')
    .orderBy('id', 'desc')
    .limit(limit - within.length)
    .execute();
  return [...within, ...earlier];
}

export function selectUnreleased(tables: Tables, condition: Condition = allOf([])): Promise<RunRow[]> {
  return tables
    .with(
      (name) => name('unreleased').materialized(),
      (inner) => inner.selectFrom('sluice_runs').selectAll().where('length_class', '=', UNBOUNDED),
    )
    .selectFrom('unreleased')
    .selectAll()
    .where('released', 'is', null)
    .where(condition)
    .execute();
}

/** One step in the index for each namespace. */
export async function selectNamespaces(tables: Tables): Promise<string[]> {
  const { rows } = await sql<{ name: string }>`with recursive names (name) as (
      select min(namespace) from sluice_runs
      union all select (select min(namespace) from sluice_runs where namespace > name) from names where name is not null
    ) select name from names where name is not null`.execute(tables);
  return rows.map(({ name }) => name);
}
