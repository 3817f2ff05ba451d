import { InputError, timestamp } from '@sluice/api';
import { describeTarget, HistoryThread, isPostgres } from '@sluice/history';
import { HttpError, messageOf } from '@sluice/kube';
import { own } from '../metrics/catalog.ts';
import type { Recorder as SetMetric } from '../metrics/registry.ts';
import type { Runtime } from '../runtime.ts';
import { Recorder, type RecorderOptions, type RecorderStatus } from './recorder.ts';

export interface HistoryOptions {
  /** A file, for SQLite, or a `postgres://` URL. */
  readonly target: string;
  /** For how long a run is kept after its release. The default is for ever. */
  readonly retentionMs?: number;
}

/** A follower knows only what the database shows. */
export interface HistoryStatus extends Partial<RecorderStatus> {
  /** All from before this time is stored, or lies in a gap. */
  readonly recordedUntil?: string;
}

const MOST_QUESTIONS = 16;
const ANSWER_WITHIN_MS = 30_000;
const IDLE_MS = 600_000;
/** A leader writes every few seconds. */
const UNWRITTEN_MS = 120_000;

/** One replica's part in the history. Writes and questions have a thread each, so that neither waits for the other. */
export class History implements Disposable {
  readonly #runtime: Runtime;
  readonly #writer: HistoryThread;
  readonly #reader: HistoryThread;
  readonly #recorder: Recorder;
  readonly #isFile: boolean;
  #cancelIdle: (() => void) | undefined;

  constructor(runtime: Runtime, { target, retentionMs }: HistoryOptions, election?: RecorderOptions['election']) {
    runtime.log.info('Keeping a history.', { database: describeTarget(target) });
    this.#runtime = runtime;
    this.#isFile = !isPostgres(target);
    this.#writer = new HistoryThread(target);
    this.#reader = new HistoryThread(target);
    this.#recorder = new Recorder(runtime, this.#writer, { retentionMs, election });
    runtime.whileLeading(this.#recorder);
  }

  /** Whatever keeps the database from answering becomes an error for the caller. */
  async read<T>(ask: (reader: HistoryThread) => Promise<T>): Promise<T> {
    const [{ clock }, reader] = [this.#runtime, this.#reader];
    if (reader.waiting >= MOST_QUESTIONS)
      throw new HttpError(429, `${MOST_QUESTIONS} questions wait already. Ask again.`);
    const cancel = clock.after(ANSWER_WITHIN_MS, () =>
      reader.stop(`it gave no answer in ${ANSWER_WITHIN_MS / 1000} s`),
    );
    this.#cancelIdle?.();
    if (!this.#runtime.signal.aborted) this.#cancelIdle = clock.after(IDLE_MS, () => reader.stop());
    try {
      const mayBeStale = this.#isFile && !this.#recorder.status;
      if (mayBeStale && clock.now() - (await reader.call('progress')).recordedUntil * 1000 > UNWRITTEN_MS)
        throw new Error('this replica does not lead, and no leader writes its file. Several replicas need PostgreSQL');
      return await ask(reader);
    } catch (error) {
      if (error instanceof InputError) throw new HttpError(400, error.message);
      throw new HttpError(503, `The history's database cannot be read: ${messageOf(error)}`);
    } finally {
      cancel();
    }
  }

  async status(): Promise<HistoryStatus> {
    const { status } = this.#recorder;
    if (status?.problem) return status;
    try {
      const { recordedUntil: seconds } = await this.read((reader) => reader.call('progress'));
      return { ...status, recordedUntil: seconds > 0 ? timestamp(seconds * 1000) : undefined };
    } catch (error) {
      return { ...status, problem: messageOf(error) };
    }
  }

  gauge(set: SetMetric): void {
    const { waiting = 0, dropped = 0, problem } = this.#recorder.status ?? {};
    set(own.historyWaiting, {}, waiting);
    set(own.historyDropped, {}, dropped);
    set(own.historyFailing, {}, Number(problem !== undefined));
  }

  [Symbol.dispose](): void {
    this.#cancelIdle?.();
    this.#writer.close();
    this.#reader.close();
  }
}
