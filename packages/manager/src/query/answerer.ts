import { faultFields, HttpError, yieldTurn, type ClientContext } from '@sluice/kube';
import type { Changes } from './changes.ts';
import type { Question, Reply, ThreadData } from './protocol.ts';
import { QueryThread, type ThreadLimits } from './thread.ts';

export interface Limits extends ThreadLimits {
  readonly mostWaiting: number;
  readonly waitMs: number;
  /** The thread ends when nobody has asked for so long. */
  readonly idleMs: number;
}

const LIMITS: Limits = { mostWaiting: 64, waitMs: 30_000, workMs: 20_000, idleMs: 600_000, heapBytes: 2 ** 30 };
const UPDATE_MS = 1000;
/** The rest of the container's free memory stays the manager's. */
const SHARE_OF_FREE_MEMORY = 0.6;

/** Puts one question at a time to a thread that the first question starts, and keeps that thread's state up to date. */
export class Answerer implements Disposable {
  readonly #context: Pick<ClientContext, 'clock' | 'log'>;
  readonly #changes: Pick<Changes, 'take' | 'forget'>;
  readonly #data: ThreadData;
  readonly #limits: Limits;
  #thread: QueryThread | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #waiting = 0;
  #askedAt = 0;
  #cancelUpdate: (() => void) | undefined;
  #isDisposed = false;

  constructor(
    context: Pick<ClientContext, 'clock' | 'log'>,
    changes: Pick<Changes, 'take' | 'forget'>,
    data: ThreadData,
    limits: Partial<Limits> = {},
  ) {
    this.#context = context;
    this.#changes = changes;
    this.#data = data;
    this.#limits = { ...LIMITS, ...limits };
  }

  get isRunning(): boolean {
    return this.#thread?.hasEnded === false;
  }

  async ask(question: Question): Promise<Reply> {
    const [{ clock }, { mostWaiting, waitMs }] = [this.#context, this.#limits];
    if (this.#waiting >= mostWaiting) throw new HttpError(429, `${mostWaiting} questions wait already. Ask again.`);
    const askedAt = (this.#askedAt = clock.monotonic());
    this.#waiting++;
    return await this.#inTurn(async () => {
      if (clock.monotonic() - askedAt > waitMs)
        throw new HttpError(429, `Other questions have kept this one waiting for ${waitMs / 1000} s. Ask again.`);
      const thread = this.#thread && this.isRunning ? this.#thread : this.#start();
      await this.#update(thread);
      return thread.send(question);
    }).finally(() => this.#waiting--);
  }

  [Symbol.dispose](): void {
    this.#isDisposed = true;
    this.#stop();
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }

  #start(): QueryThread {
    if (this.#isDisposed) throw new HttpError(503, STOPPING);
    this.#stop();
    const heapBytes = Math.min(this.#limits.heapBytes, process.availableMemory() * SHARE_OF_FREE_MEMORY);
    const thread = new QueryThread(this.#context, this.#data, { ...this.#limits, heapBytes });
    this.#keepUpToDate(thread);
    return (this.#thread = thread);
  }

  #stop(): void {
    this.#cancelUpdate?.();
    this.#thread?.end(503, STOPPING);
    this.#thread = undefined;
    this.#changes.forget();
  }

  #keepUpToDate(thread: QueryThread): void {
    const { clock } = this.#context;
    const update = async (): Promise<void> => {
      if (thread !== this.#thread) return;
      if (thread.hasEnded || clock.monotonic() - this.#askedAt > this.#limits.idleMs) return this.#stop();
      this.#keepUpToDate(thread);
      await this.#update(thread);
    };
    // A thread that fails says why itself, and the next question starts another.
    this.#cancelUpdate = clock.after(UPDATE_MS, () => void this.#inTurn(update).catch(() => {}));
  }

  /** Each slice waits for the reply to the one before the last, so both threads work and the event loop turns. */
  async #update(thread: QueryThread): Promise<void> {
    let earlier: Promise<Reply> | undefined;
    try {
      for (const update of this.#changes.take()) {
        const reply = thread.send(update);
        reply.catch(() => {});
        await earlier;
        earlier = reply;
        await yieldTurn(this.#context.clock);
      }
      await earlier;
    } catch (error) {
      if (!(error instanceof HttpError)) this.#context.log.error('Cannot update the query thread.', faultFields(error));
      // Its state lacks the rest of these changes.
      this.#stop();
      throw error;
    }
  }
}

const STOPPING = 'The manager is stopping.';
