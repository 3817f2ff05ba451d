import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';
import { InputError } from '@sluice/api/errors';
import type { HistoryStore } from './store.ts';

type Method = Extract<keyof HistoryStore, string>;
type Arguments<Name extends Method> = Parameters<HistoryStore[Name]>;
type Result<Name extends Method> = Awaited<ReturnType<HistoryStore[Name]>>;

/** Values go as JSON, which is cheaper than a structured clone. */
export type Call = readonly [method: Method, argumentsAsJson: string];
export type Reply = { readonly json: string } | { readonly problem: string; readonly isInputError: boolean };

const ENTRY = new URL(`./worker${extname(import.meta.filename)}`, import.meta.url);

/** A store in a thread of its own, which takes one call at a time. The first call starts it, also after `stop`. */
export class HistoryThread {
  readonly #target: string;
  #isClosed = false;
  #running: { readonly worker: Worker; readonly awaited: PromiseWithResolvers<string>[] } | undefined;

  constructor(target: string) {
    this.#target = target;
  }

  /** How many calls have no result yet. */
  get waiting(): number {
    return this.#running?.awaited.length ?? 0;
  }

  async call<Name extends Method>(method: Name, ...args: Arguments<Name>): Promise<Result<Name>> {
    return JSON.parse(await this.json(method, ...args)) as Result<Name>;
  }

  /** As `call`, but the result is left as JSON. */
  json<Name extends Method>(method: Name, ...args: Arguments<Name>): Promise<string> {
    if (this.#isClosed) return Promise.reject(new Error('it has been closed'));
    const { worker, awaited } = (this.#running ??= this.#start());
    const result = Promise.withResolvers<string>();
    awaited.push(result);
    worker.postMessage([method, JSON.stringify(args)] satisfies Call);
    return result.promise;
  }

  /** Calls that have no result yet fail with this cause. */
  stop(cause = 'it has been closed'): void {
    for (const { reject } of this.#running?.awaited.splice(0) ?? []) reject(new Error(cause));
    void this.#running?.worker.terminate();
    this.#running = undefined;
  }

  /** Stops for good. */
  close(): void {
    this.#isClosed = true;
    this.stop();
  }

  #start(): { worker: Worker; awaited: PromiseWithResolvers<string>[] } {
    const worker = new Worker(ENTRY, { workerData: this.#target, name: 'history' });
    const awaited: PromiseWithResolvers<string>[] = [];
    worker.on('message', (reply: Reply) => {
      const call = awaited.shift();
      if ('json' in reply) call?.resolve(reply.json);
      else call?.reject(new (reply.isInputError ? InputError : Error)(reply.problem));
    });
    worker.on('error', ({ message }: Error) => this.#running?.worker === worker && this.stop(message));
    return { worker, awaited };
  }
}
