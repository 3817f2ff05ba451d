// Kysely's own migrator is not used, since on SQLite it would leave a migration half done after a kill.
import type { CreateTableBuilder } from 'kysely';
import type { Database, Tables } from './database.ts';

type Migration = (tables: Tables) => Promise<void>;
type Table = CreateTableBuilder<string, string>;

const createTables: Migration = async ({ schema }) => {
  const account = ['namespace', 'username', 'local_queue', 'cluster_queue'];
  let runs: Table = schema
    .createTable('sluice_runs')
    .addColumn('admitted', 'bigint', (column) => column.notNull())
    .addColumn('released', 'bigint')
    .addColumn('length_class', 'integer', (column) => column.notNull());
  for (const name of ['id', ...account, 'job', 'workload', 'state', 'details'])
    runs = runs.addColumn(name, 'text', (column) => column.notNull());
  await runs.addPrimaryKeyConstraint('sluice_runs_key', ['admitted', 'id']).execute();
  for (const name of [...account, 'job', 'workload', 'state', 'length_class'])
    await schema.createIndex(`sluice_runs_${name}`).on('sluice_runs').columns([name, 'admitted']).execute();

  let days: Table = schema
    .createTable('sluice_days')
    .addColumn('day', 'integer', (column) => column.notNull())
    .addColumn('terms', 'integer', (column) => column.notNull())
    .addColumn('amount_seconds', 'double precision', (column) => column.notNull());
  for (const name of ['id', ...account, 'labels', 'flavor', 'resource'])
    days = days.addColumn(name, 'text', (column) => column.notNull());
  await days.addPrimaryKeyConstraint('sluice_days_key', ['day', 'id']).execute();

  await schema
    .createTable('sluice_gaps')
    .addColumn('since', 'bigint', (column) => column.primaryKey())
    .addColumn('until', 'bigint', (column) => column.notNull())
    .execute();
};

/** Each leads to the next version of the schema. One that has been released never changes. */
export const MIGRATIONS: readonly Migration[] = [createTables];

/** The version of the stored schema. A newer one than ours is refused. */
export async function checkVersion(tables: Tables, ours = MIGRATIONS.length): Promise<number> {
  const row = await tables.selectFrom('sluice_history').select('schema_version').executeTakeFirstOrThrow();
  if (row.schema_version <= ours) return row.schema_version;
  throw new Error(
    `its schema has the version ${row.schema_version}, and this Sluice knows only up to ${ours}. ` +
      'It is left untouched. Upgrade Sluice, or name another database',
  );
}

/** Brings the schema up to date, wholly or not at all. */
export async function migrate(database: Database, migrations = MIGRATIONS): Promise<void> {
  await database.write(async (tables) => {
    await tables.schema
      .createTable('sluice_history')
      .ifNotExists()
      .addColumn('schema_version', 'integer', (column) => column.notNull())
      .addColumn('begins', 'bigint', (column) => column.notNull())
      .addColumn('recorded_until', 'bigint', (column) => column.notNull())
      .addColumn('closed_term', 'integer')
      .execute();
    if (!(await tables.selectFrom('sluice_history').select('schema_version').executeTakeFirst()))
      await tables.insertInto('sluice_history').values({ schema_version: 0, begins: 0, recorded_until: 0 }).execute();
    const due = migrations.slice(await checkVersion(tables, migrations.length));
    for (const migration of due) await migration(tables);
    if (due.length > 0) await tables.updateTable('sluice_history').set({ schema_version: migrations.length }).execute();
  });
}
