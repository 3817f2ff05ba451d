import { connect, type Database, type Tables } from './database.ts';
import { gapsIn, noteBeginning, noteProgress, progressOf, type Progress } from './gaps.ts';
import { checkVersion, migrate } from './migrations.ts';
import type { Page, RunsPage, RunsQuestion, UsagePage, UsageQuestion } from './questions.ts';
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

  /** Adds runs, or what is new of them. Says whether one has become estimated. */
  save(runs: readonly RunRecord[]): Promise<boolean> {
    return this.#use('write', (tables) => saveRuns(tables, runs));
  }

  /** With `gapUntil`, the time from the last progress up to then becomes a gap. */
  noteProgress(progress: Progress, gapUntil?: number): Promise<void> {
    return this.#use('write', (tables) => noteProgress(tables, progress, gapUntil));
  }

  /** For whoever adds all the runs from a time before the first recorder's start. */
  noteBeginning(time: number): Promise<void> {
    return this.#use('write', (tables) => noteBeginning(tables, time));
  }

  /** Deletes some of the runs that were released before a time, with their hours. Says whether there may be more. */
  prune(before: number): Promise<boolean> {
    return this.#use('write', (tables) => deleteRuns(tables, before));
  }

  /** Keeps the statistics of the query planner in step with the size of the tables. */
  async analyze(): Promise<void> {
    await this.#database.tune();
  }

  progress(): Promise<Progress> {
    return this.#use('read', progressOf);
  }

  /** The runs of the Workloads with these names, in any namespace. */
  async runsNamed(workloads: readonly string[]): Promise<RunRecord[]> {
    const rows = await this.#use('read', (tables) =>
      tables.selectFrom('sluice_runs').selectAll().where('workload', 'in', workloads).execute(),
    );
    return rows.map(recordOf);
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
    return this.#answer(pageOfRuns, question, now);
  }

  usage(question: UsageQuestion, now: number): Promise<UsagePage> {
    return this.#answer(pageOfUsage, question, now);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#database.tables.destroy();
  }

  #answer<Question extends RunsQuestion | UsageQuestion, Answer extends Page>(
    pageOf: (tables: Tables, question: Question, now: number) => Promise<Answer>,
    question: Question,
    now: number,
  ): Promise<Answer> {
    return this.#use('read', async (tables) => ({
      ...(await pageOf(tables, question, now)),
      gaps: question.continue === undefined ? await gapsIn(tables, question, now) : undefined,
    }));
  }

  /** A newer Sluice may have migrated the database since it was opened. */
  #use<T>(mode: 'read' | 'write', work: (tables: Tables) => Promise<T>): Promise<T> {
    return this.#database[mode]((tables) => checkVersion(tables).then(() => work(tables)));
  }
}
