import { connect, type Database, type Tables } from './database.ts';
import { checkVersion, migrate } from './migrations.ts';
import type { RunsPage, RunsQuestion, UsagePage, UsageQuestion } from './questions.ts';
import { keyOfRun, type RunRecord } from './record.ts';
import { recordOf } from './rows.ts';
import { pageOfRuns } from './runs.ts';
import { selectNamespaces, selectUnreleased } from './select.ts';
import { pageOfUsage } from './usage.ts';
import { deleteRuns, saveRuns } from './write.ts';

/** A history in one database. Times are in seconds since the epoch. With SQLite, a call blocks its thread. */
export class HistoryStore implements AsyncDisposable {
  readonly #database: Database;

  private constructor(database: Database) {
    this.#database = database;
  }

  /** Opens a file or a `postgres://` URL, and creates or migrates its tables. */
  static async open(target: string): Promise<HistoryStore> {
    const database = await connect(target);
    try {
      await migrate(database);
      await database.tune();
      return new HistoryStore(database);
    } catch (error) {
      await database.tables.destroy();
      throw error;
    }
  }

  /** Adds runs, or what is new of them. With `recordedUntil`, it notes that nothing before that time is missing. */
  save(runs: readonly RunRecord[], recordedUntil?: number): Promise<void> {
    return this.#use('write', async (tables) => {
      await saveRuns(tables, runs);
      if (recordedUntil !== undefined)
        await tables.updateTable('sluice_history').set({ recorded_until: recordedUntil }).execute();
    });
  }

  /** Deletes some of the runs that were released before a time, with their hours. Says whether there may be more. */
  prune(before: number): Promise<boolean> {
    return this.#use('write', (tables) => deleteRuns(tables, before));
  }

  /** Keeps the statistics of the query planner in step with the size of the tables. */
  async analyze(): Promise<void> {
    await this.#database.tune();
  }

  /** It is 0 if no recorder has run. */
  recordedUntil(): Promise<number> {
    return this.#use('read', async (tables) => {
      const row = await tables.selectFrom('sluice_history').select('recorded_until').executeTakeFirstOrThrow();
      return row.recorded_until;
    });
  }

  /** The runs that have no end, but for those with these keys. */
  async unreleased(except: readonly string[]): Promise<RunRecord[]> {
    const known = new Set(except);
    return (await this.#use('read', selectUnreleased)).map(recordOf).filter((run) => !known.has(keyOfRun(run)));
  }

  namespaces(): Promise<string[]> {
    return this.#use('read', selectNamespaces);
  }

  runs(question: RunsQuestion, now: number): Promise<RunsPage> {
    return this.#use('read', (tables) => pageOfRuns(tables, question, now));
  }

  usage(question: UsageQuestion, now: number): Promise<UsagePage> {
    return this.#use('read', (tables) => pageOfUsage(tables, question, now));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#database.tables.destroy();
  }

  /** A newer Sluice may have migrated the database since it was opened. */
  #use<T>(mode: 'read' | 'write', work: (tables: Tables) => Promise<T>): Promise<T> {
    return this.#database[mode]((tables) => checkVersion(tables).then(() => work(tables)));
  }
}
