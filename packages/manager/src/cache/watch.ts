import { compiled, describeFieldError, keyOf, fieldErrorsOf, type KubeObject } from '@sluice/api';
import type { Kind } from '@sluice/core';
import { Informer, messageOf, type InformerOptions } from '@sluice/kube';
import { shareEqualParts } from './share-equal-parts.ts';
import type { Table } from './table.ts';

export interface WatchOptions<T> {
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** What can still be used of an object that does not parse. */
  salvage?(stored: KubeObject): T | undefined;
  /** The part of an object that is kept. A change to any other part goes unnoticed. */
  trim?(object: T): T;
  /** While it cannot be listed, only the plans that read it wait. Without any other kind, nothing is decided. */
  readonly isIsolated?: boolean;
  /** Told whether the cluster has the kind at all, after each list. */
  readonly onServed?: (isServed: boolean) => void;
}

export interface WatchContext extends Pick<InformerOptions, 'client' | 'clock' | 'random' | 'log'> {
  onUnreadable(object: KubeObject, problem: string): void;
  /** Whether it is a failure if the kind is not installed. Otherwise it is then empty. */
  isRequired(kind: Kind): boolean;
}

interface Run {
  readonly informer: Informer;
  /** Those who wait for a list, each with a way to end its wait. */
  readonly waiters: Set<() => void>;
  isListed: boolean;
  failure?: string | undefined;
}

/** Fills one table from the API server, from `start` until `stop`. */
export class Watch<T extends KubeObject = KubeObject> {
  readonly kind: Kind<T>;
  readonly options: WatchOptions<T>;
  readonly table: Table<T>;
  readonly #context: WatchContext;
  readonly #problems = new Map<string, string>();
  /** Objects that arrive together tend to be alike, as the jobs of one sweep are. */
  #last: T | undefined;
  readonly #onHealth: () => void;
  #run: Run | undefined;

  /** `onHealth` is called at each failure, and at the end of one. */
  constructor(kind: Kind<T>, options: WatchOptions<T>, table: Table<T>, context: WatchContext, onHealth: () => void) {
    this.#onHealth = onHealth;
    this.kind = kind;
    this.options = options;
    this.table = table;
    this.#context = context;
  }

  get informer(): Informer | undefined {
    return this.#run?.informer;
  }

  get isListed(): boolean {
    return this.#run?.isListed ?? false;
  }

  /** Why the kind cannot be listed or watched. Meanwhile the table may be incomplete, or out of date. */
  get failure(): string | undefined {
    return this.#run?.failure;
  }

  /** Whether its first list, or one that was asked for, is still to come. */
  get isAwaited(): boolean {
    return this.#run !== undefined && !this.#isExcused && (!this.isListed || this.#run.waiters.size > 0);
  }

  /** Nobody waits for an isolated kind that fails. */
  get #isExcused(): boolean {
    return this.options.isIsolated === true && this.failure !== undefined;
  }

  start(onListed?: () => void): void {
    if (this.#run) return;
    const informer: Informer = new Informer({
      ...this.#context,
      type: this.kind,
      labelSelector: this.options.labelSelector,
      fieldSelector: this.options.fieldSelector,
      onServed: this.options.onServed,
      isRequired: this.#context.isRequired(this.kind),
      onFailure: (error) => this.fail(messageOf(error)),
      onCurrent: () => {
        if (run.failure === undefined) return;
        run.failure = undefined;
        this.#onHealth();
      },
      onChange: (stored, key) => this.#read(stored, key),
      onDelete: (stored) => this.#drop(keyOf(stored)),
      onSynced() {
        run.isListed = true;
        onListed?.();
      },
    });
    const run: Run = { informer, waiters: new Set(), isListed: false };
    this.#run = run;
    informer.start();
  }

  /**
   * Resolves when the table is complete, the watch has stopped, or an isolated kind has failed. With `afresh`, only a list
   * that begins now makes it complete.
   */
  async listed({ afresh = false } = {}): Promise<void> {
    if (!this.#run) return;
    const { informer, waiters } = this.#run;
    const complete = afresh ? informer.relist() : informer.synced;
    if (this.#isExcused) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    waiters.add(resolve);
    await Promise.race([complete, promise]);
    waiters.delete(resolve);
  }

  /** Marks the table as not to be trusted, until the informer has caught up. */
  fail(cause: string): void {
    if (!this.#run) return;
    this.#run.failure = cause;
    if (this.#isExcused) for (const resolve of this.#run.waiters) resolve();
    this.#onHealth();
  }

  stop(): void {
    const run = this.#run;
    if (!run) return;
    this.#run = undefined;
    run.informer.stop();
    for (const resolve of run.waiters) resolve();
    if (run.failure !== undefined) this.#onHealth();
  }

  /** Stops, and forgets all that it has read. */
  clear(): void {
    this.stop();
    for (const object of this.table.values()) this.#drop(keyOf(object));
  }

  #read(stored: KubeObject, key: string): void {
    const { data, error } = compiled(this.kind.schema).safeParse(stored);
    if (error) {
      const problem = fieldErrorsOf(error).map(describeFieldError).join('; ');
      if (this.#problems.get(key) !== problem) this.#context.onUnreadable(stored, problem);
      this.#problems.set(key, problem);
    } else {
      this.#problems.delete(key);
    }
    const whole = data ?? this.options.salvage?.(stored);
    const object = whole && (this.options.trim?.(whole) ?? whole);
    const old = this.table.get(key);
    this.#last = shareEqualParts(shareEqualParts(object, this.#last), old);
    if (this.#last !== old) this.table.put(key, this.#last);
  }

  #drop(key: string): void {
    this.#problems.delete(key);
    this.table.put(key, undefined);
  }
}
