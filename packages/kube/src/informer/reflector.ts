import type { ClientContext, Selection } from '../client/client.ts';
import { keyOf, type KubeObject } from '../client/objects.ts';
import { messageOf } from '../runtime/log.ts';
import { Informer, type InformerOptions } from './informer.ts';
import { shareEqualParts } from './share-equal-parts.ts';
import { Store } from './store.ts';

export interface ReflectorOptions<T>
  extends ClientContext, Selection, Pick<InformerOptions, 'type' | 'onServed' | 'isRequired' | 'touch'> {
  /** The plain JSON to keep of an object, if any, and what is wrong with the object, if anything. */
  parse(stored: KubeObject): { object?: T; problem?: string };
  /** Called once for each problem of an object. */
  onUnreadable?(stored: KubeObject, problem: string): void;
  /** Called at each failure to list or watch, and at the end of one. */
  onHealth?(): void;
  /** While it fails, `listed` does not wait for it. */
  readonly isOptional?: boolean;
}

/** The state from one `start` to the next `stop`. */
interface Run {
  readonly informer: Informer;
  /** Each ends one pending call of `listed`. */
  readonly waiters: Set<() => void>;
  isListed: boolean;
  failure?: string | undefined;
}

/** A store that follows one resource of the API server, from `start` until `stop`. */
export class Reflector<T> extends Store<T> {
  /** By key, why an object does not parse. */
  readonly unreadable = new Map<string, string>();
  readonly #options: ReflectorOptions<T>;
  /** Objects that arrive together tend to be alike, as the jobs of one sweep are. */
  #last: T | undefined;
  #run: Run | undefined;

  constructor(options: ReflectorOptions<T>) {
    super();
    this.#options = options;
  }

  get informer(): Informer | undefined {
    return this.#run?.informer;
  }

  get isListed(): boolean {
    return this.#run?.isListed ?? false;
  }

  /** Why the resource cannot be listed or watched. Meanwhile the store may be incomplete, or out of date. */
  get failure(): string | undefined {
    return this.#run?.failure;
  }

  /** Whether its first list is still to come, or it has yet to catch up. */
  get isAwaited(): boolean {
    return this.#run !== undefined && !this.#isSkipped && (!this.isListed || this.#run.waiters.size > 0);
  }

  get #isSkipped(): boolean {
    return this.#options.isOptional === true && this.failure !== undefined;
  }

  start(onListed?: () => void): void {
    if (this.#run) return;
    const informer: Informer = new Informer({
      ...this.#options,
      onFailure: (error) => this.fail(messageOf(error)),
      onCurrent: () => {
        if (run.failure === undefined) return;
        run.failure = undefined;
        this.#options.onHealth?.();
      },
      onChange: (stored, key) => this.#read(stored, key),
      onDelete: ({ metadata }) => this.#drop(keyOf(metadata)),
      onSynced() {
        run.isListed = true;
        onListed?.();
      },
    });
    const run: Run = { informer, waiters: new Set(), isListed: false };
    this.#run = run;
    informer.start();
  }

  /** Resolves when the store is complete, or has stopped. With `afresh`, it must have every change up to now. */
  async listed({ afresh = false } = {}): Promise<void> {
    if (!this.#run) return;
    const { informer, waiters } = this.#run;
    const complete = afresh ? informer.catchUp() : informer.synced;
    if (this.#isSkipped) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    waiters.add(resolve);
    await Promise.race([complete, promise]);
    waiters.delete(resolve);
  }

  /** Marks the store as not to be trusted, until the informer has caught up. */
  fail(cause: string): void {
    if (!this.#run) return;
    this.#run.failure = cause;
    if (this.#isSkipped) for (const resolve of this.#run.waiters) resolve();
    this.#options.onHealth?.();
  }

  stop(): void {
    const run = this.#run;
    if (!run) return;
    this.#run = undefined;
    run.informer.stop();
    for (const resolve of run.waiters) resolve();
    if (run.failure !== undefined) this.#options.onHealth?.();
  }

  /** Stops, and removes every object. */
  clear(): void {
    this.stop();
    for (const key of this.objects.keys()) this.#drop(key);
  }

  #read(stored: KubeObject, key: string): void {
    const { object, problem } = this.#options.parse(stored);
    if (problem && problem !== this.unreadable.get(key)) this.#options.onUnreadable?.(stored, problem);
    if (problem) this.unreadable.set(key, problem);
    else this.unreadable.delete(key);
    this.#last = shareEqualParts(shareEqualParts(object, this.#last), this.get(key));
    this.put(key, this.#last);
  }

  #drop(key: string): void {
    this.unreadable.delete(key);
    this.put(key, undefined);
  }
}
