import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';
import { faultFields, HttpError, type ClientContext } from '@sluice/kube';
import type { Question, Reply, ThreadData, Update } from './protocol.ts';

export interface ThreadLimits {
  /** For one question or update. */
  readonly workMs: number;
  readonly heapBytes: number;
}

const CHECK_MS = 100;
const MEBIBYTE = 2 ** 20;
const ENTRY = new URL(`./worker${extname(import.meta.filename)}`, import.meta.url);

/** One worker thread, which is ended as soon as it passes a limit. It replies to its messages in their order. */
export class QueryThread {
  readonly #context: Pick<ClientContext, 'clock' | 'log'>;
  readonly #limits: ThreadLimits;
  readonly #worker: Worker;
  readonly #awaited: PromiseWithResolvers<Reply>[] = [];
  #workingSince = 0;
  #cancelCheck: (() => void) | undefined;
  #end: HttpError | undefined;

  constructor(context: Pick<ClientContext, 'clock' | 'log'>, workerData: ThreadData, limits: ThreadLimits) {
    this.#context = context;
    this.#limits = limits;
    this.#worker = new Worker(ENTRY, { workerData, name: 'query' });
    this.#worker.on('message', (reply: Reply) => {
      this.#workingSince = context.clock.monotonic();
      this.#awaited.shift()?.resolve(reply);
    });
    this.#worker.on('error', (error) => context.log.error('The query thread failed.', faultFields(error)));
    this.#worker.on('exit', () =>
      this.end(503, "The thread that answers has failed. The manager's log has the cause."),
    );
  }

  get hasEnded(): boolean {
    return this.#end !== undefined;
  }

  send(message: Update | Question): Promise<Reply> {
    if (this.#end) return Promise.reject(this.#end);
    const reply = Promise.withResolvers<Reply>();
    if (this.#awaited.push(reply) === 1) this.#workingSince = this.#context.clock.monotonic();
    this.#worker.postMessage(message);
    this.#cancelCheck ??= this.#context.clock.after(CHECK_MS, () => this.#check());
    return reply.promise;
  }

  /** What it has not answered is refused with this status. */
  end(status: number, message: string): void {
    this.#end ??= new HttpError(status, message);
    this.#cancelCheck?.();
    for (const { reject } of this.#awaited.splice(0)) reject(this.#end);
    void this.#worker.terminate();
  }

  /** Its memory is polled, since `--max-old-space-size` overrides a worker's `resourceLimits`. */
  #check(): void {
    const [{ clock }, { workMs, heapBytes }] = [this.#context, this.#limits];
    this.#cancelCheck = this.#awaited.length > 0 ? clock.after(CHECK_MS, () => this.#check()) : undefined;
    if (this.#awaited.length > 0 && clock.monotonic() - this.#workingSince > workMs)
      return this.#giveUp(504, `The answer would take the manager more than ${workMs / 1000} s.`);
    const limit = `The answer would take the manager more than ${Math.round(heapBytes / MEBIBYTE)} MiB of memory.`;
    this.#worker.getHeapStatistics().then(
      ({ total_physical_size: size }) => size > heapBytes && this.#giveUp(503, limit),
      // It has not started yet, or has ended.
      () => {},
    );
  }

  #giveUp(status: number, message: string): void {
    if (!this.#end) this.#context.log.warn('Ended the query thread.', { cause: message });
    this.end(status, message);
  }
}
