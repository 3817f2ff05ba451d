// The tables, and all that differs between SQLite and PostgreSQL.
import { DatabaseSync, type SQLInputValue } from 'node:sqlite';
import { Kysely, PostgresDialect, SqliteDialect, sql, type Dialect, type SqliteStatement } from 'kysely';
import { isPostgres } from './target.ts';

export interface RunRow {
  admitted: number;
  id: string;
  released: number | null;
  /** Its class of length, by which an index finds the runs under way at some time. */
  length_class: number;
  namespace: string;
  job: string;
  workload: string;
  username: string;
  local_queue: string;
  cluster_queue: string;
  state: string;
  /** The rest of the record, as JSON. */
  details: string;
}

/** What the runs that have ended used on one UTC day. */
export interface DayRow extends Pick<RunRow, 'namespace' | 'username' | 'local_queue' | 'cluster_queue'> {
  day: number;
  /** A hash of the columns of text, which together may be too long for an index. */
  id: string;
  labels: string;
  flavor: string;
  resource: string;
  amount_seconds: number;
  /** How many terms the sum has. The row goes with the last. */
  terms: number;
}

/** The only row of its table. */
export interface HistoryRow {
  schema_version: number;
  /** When the first recorder started, or up to when runs have been deleted for their age. */
  begins: number;
  recorded_until: number;
  closed_term: number | null;
}

export type Tables = Kysely<{
  sluice_history: HistoryRow;
  sluice_gaps: { since: number; until: number };
  sluice_runs: RunRow;
  sluice_days: DayRow;
}>;

export interface Database {
  readonly tables: Tables;
  /** Runs once the schema is known to be ours. */
  tune(): Promise<unknown>;
  /** A transaction that sees one state of the database. */
  read<T>(work: (tables: Tables) => Promise<T>): Promise<T>;
  /** A transaction beside which no other writes. */
  write<T>(work: (tables: Tables) => Promise<T>): Promise<T>;
}

export const connect = async (target: string): Promise<Database> =>
  isPostgres(target) ? await postgres(target) : sqlite(target);

const tablesIn = (dialect: Dialect): Tables => new Kysely({ dialect });

function sqlite(file: string): Database {
  const database = new DatabaseSync(file, { timeout: 5000 });
  const prepare = (text: string): SqliteStatement => {
    const statement = database.prepare(text);
    const columns = statement.columns().map(({ name }) => name);
    // The objects that node:sqlite makes are slow both to make and to read.
    statement.setReturnArrays(true);
    function rowOf(cells: Record<number, unknown>): object {
      const row: Record<string, unknown> = {};
      columns.forEach((name, index) => (row[name] = cells[index]));
      return row;
    }
    return {
      reader: columns.length > 0,
      all: (values) => statement.all(...(values as SQLInputValue[])).map(rowOf),
      run: (values) => statement.run(...(values as SQLInputValue[])),
      iterate: (values) => statement.iterate(...(values as SQLInputValue[])).map(rowOf),
    };
  };
  const tables = tablesIn(new SqliteDialect({ database: { prepare, close: () => database.close() } }));
  const transaction =
    (begin: string): Database['read'] =>
    (work) =>
      tables.connection().execute(async (connection) => {
        database.exec(begin);
        try {
          const result = await work(connection);
          database.exec('commit');
          return result;
        } finally {
          // On a full disk SQLite has rolled back by itself.
          if (database.isTransaction) database.exec('rollback');
        }
      });
  return {
    tables,
    async tune() {
      // The manager's container has no folder for temporary files.
      for (const setting of ['journal_mode = wal', 'synchronous = normal', 'temp_store = memory', 'optimize = 0x10012'])
        await sql.raw(`pragma ${setting}`).execute(tables);
    },
    read: transaction('begin'),
    write: transaction('begin immediate'),
  };
}

const TIMEOUT_MS = 30_000;
/** The word "sluice" as a number. */
const WRITE_LOCK = 0x73_6c_75_69_63_65;

async function postgres(connectionString: string): Promise<Database> {
  const { Pool, TypeOverrides, types } = await import('pg');
  const numbers = new TypeOverrides();
  numbers.setTypeParser(types.builtins.INT8, Number);
  const limits = { max: 2, connectionTimeoutMillis: 5000, query_timeout: TIMEOUT_MS + 5000, keepAlive: true };
  const pool = new Pool({ connectionString, types: numbers, application_name: 'sluice', ...limits });
  // A lost connection also fails the next query, which is where it is reported.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const tables = tablesIn(new PostgresDialect({ pool }));
  // They are set for each transaction, since a connection pooler takes none at the start.
  const settings = sql`select set_config('statement_timeout', ${`${TIMEOUT_MS}`}, true),
    set_config('idle_in_transaction_session_timeout', ${`${TIMEOUT_MS}`}, true), set_config('jit', 'off', true)`;
  return {
    tables,
    tune: () => Promise.resolve(),
    read: (work) =>
      tables
        .transaction()
        .setIsolationLevel('repeatable read')
        .execute((transaction) => settings.execute(transaction).then(() => work(transaction))),
    write: (work) =>
      tables.transaction().execute(async (transaction) => {
        await settings.execute(transaction);
        await sql`select pg_advisory_xact_lock(${WRITE_LOCK})`.execute(transaction);
        return await work(transaction);
      }),
  };
}
