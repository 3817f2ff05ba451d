// A large history. The database makes its own rows, and indexes them afterwards, which is many times faster.
import { DatabaseSync } from 'node:sqlite';
import { HistoryStore } from '@sluice/history/store';
import { Client } from 'pg';

export const DAY = 86_400;
export const NOW = Math.floor(Date.now() / 1000);
const START = NOW - 365 * DAY;
const USERS = 1000;
export const TEAMS = 100;

type Execute = (sql: string) => Promise<Record<string, unknown>[]>;
/** SQL for a table with the column `i`, from 1 to `count`. */
type Numbers = (count: number) => string;

const ACCOUNT = `'team-' || (u % ${TEAMS}), 'user-' || u, 'main', 'queue-' || (u % ${TEAMS})`;

/** Most runs take up to an hour, one in 10 up to a day, and one in 1,000 up to a month. The last 5,000 go on. */
const insertRuns = (numbers: Numbers, count: number): string => `
  insert into sluice_runs (admitted, released, length_class, id, namespace, username, local_queue, cluster_queue, job, workload, state, details)
  select admitted, case when i <= ${count - 5000} then admitted + seconds end,
    case when i > ${count - 5000} then 14 ${Array.from({ length: 12 }, (_, n) => `when seconds <= ${4 ** n} then ${n}`).join(' ')} end,
    '00000000-0000-4000-8000-' || (100000000000 + i) || '/1', ${ACCOUNT}, 'job/train-' || i, 'job-train-' || i || '-1a2b3',
    case when i > ${count - 5000} then 'Running' when i % 997 = 0 then 'TimedOut' when i % 13 = 0 then 'Failed' else 'Succeeded' end,
    '{"workloadUid":"00000000-0000-4000-8000-' || (100000000000 + i) || '","attempt":1,"kind":"Job","priority":0,"labels":{"project":"p' || (u % 40)
      || '"},"pods":2,"charges":[["h100","cpu",16000],["h100","memory",68719476736],["h100","nvidia.com/gpu",4]],"changes":[],"submitted":'
      || (admitted - 60) || ',"estimated":false,"borrowed":false}'
  from (select i, (i * 7919) % ${USERS} as u, ${START} + i * ${365 * DAY} / ${count} as admitted,
    1 + (i * 104729) % (case when i % 1009 = 0 then ${30 * DAY} when i % 11 = 0 then ${DAY} else 3600 end) as seconds
    from ${numbers(count)}) as made`;

/** Every user has used three resources of two flavors on every day. */
const insertDays = (numbers: Numbers): string => `
  insert into sluice_days (day, id, terms, amount_seconds, namespace, username, local_queue, cluster_queue, labels, flavor, resource)
  select ${Math.floor(START / DAY)} + i / ${6 * USERS}, 'hash-of-the-names' || (10000 + i % ${6 * USERS}), 1, 1000 + i % 977, ${ACCOUNT},
    '{"project":"p' || (u % 40) || '"}', case when i % 2 = 0 then 'h100' else 'a100' end,
    case i % 3 when 0 then 'cpu' when 1 then 'memory' else 'nvidia.com/gpu' end
  from (select i, (i / 6 * 7919) % ${USERS} as u from ${numbers(366 * 6 * USERS - 1)}) as made`;

async function fill(execute: Execute, numbers: Numbers, listIndexes: string, count: number): Promise<void> {
  const indexes = (await execute(listIndexes)) as { name: string; sql: string }[];
  for (const { name } of indexes) await execute(`drop index ${name}`);
  for (const sql of [insertRuns(numbers, count), insertDays(numbers), ...indexes.map((index) => index.sql)])
    await execute(sql);
  // No leader records, and a follower would refuse a file that has fallen behind.
  await execute(`update sluice_history set recorded_until = ${NOW + DAY}`);
}

export async function fillFile(file: string, count: number): Promise<void> {
  await (await HistoryStore.open(file))[Symbol.asyncDispose]();
  using database = new DatabaseSync(file);
  const execute: Execute = (sql) => Promise.resolve(database.prepare(sql).all());
  const numbers: Numbers = (last) =>
    `(with recursive numbers (i) as (select 1 union all select i + 1 from numbers where i < ${last}) select i from numbers)`;
  database.exec('pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -1000000');
  await fill(execute, numbers, "select name, sql from sqlite_master where type = 'index' and sql is not null", count);
}

export async function fillPostgres(url: string, count: number): Promise<void> {
  await (await HistoryStore.open(url))[Symbol.asyncDispose]();
  const client = new Client(url);
  await client.connect();
  const execute: Execute = async (sql) => (await client.query<Record<string, unknown>>(sql)).rows;
  // Without the log of writes the rows are made sooner, and read just as fast.
  await execute(
    "set maintenance_work_mem = '1GB'; alter table sluice_runs set unlogged; alter table sluice_days set unlogged",
  );
  const listIndexes =
    "select indexname as name, indexdef as sql from pg_indexes where indexname like 'sluice%' and indexname not like '%key'";
  await fill(execute, (last) => `generate_series(1::bigint, ${last}) as i`, listIndexes, count);
  await execute('analyze');
  await client.end();
}
