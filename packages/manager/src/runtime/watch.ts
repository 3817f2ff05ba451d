import { compiled, describeRefusal, keyOf, refusalsOf, type KubeObject } from '@sluice/api';
import type { Kind } from '@sluice/core';
import { Informer, type InformerOptions } from '@sluice/kube';
import { sharing } from './sharing.ts';
import type { Table } from './table.ts';

export interface WatchOptions<T> {
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** What can still be used of an object that does not parse. */
  salvage?(stored: KubeObject): T | undefined;
  /** The part of an object that is kept. A change to any other part goes unnoticed. */
  trim?(object: T): T;
  /** Told whether the cluster has the kind at all, after each list. */
  readonly onServed?: (isServed: boolean) => void;
}

export interface WatchContext extends Pick<InformerOptions, 'client' | 'clock' | 'random' | 'log'> {
  onUnreadable(object: KubeObject, problem: string): void;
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
  #run: { readonly informer: Informer; readonly end: PromiseWithResolvers<void>; isListed: boolean } | undefined;

  constructor(kind: Kind<T>, options: WatchOptions<T>, table: Table<T>, context: WatchContext) {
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

  start(onListed?: () => void): void {
    if (this.#run) return;
    const informer: Informer = new Informer({
      ...this.#context,
      type: this.kind,
      labelSelector: this.options.labelSelector,
      fieldSelector: this.options.fieldSelector,
      onServed: this.options.onServed,
      onChange: (stored) => this.#read(stored),
      onDelete: (stored) => this.#drop(keyOf(stored)),
      onSynced() {
        run.isListed = true;
        onListed?.();
      },
    });
    const run = { informer, end: Promise.withResolvers<void>(), isListed: false };
    this.#run = run;
    informer.start();
  }

  /** Resolves when the table is complete, or the watch has stopped. With `afresh`, by a list that begins now. */
  async listed({ afresh = false } = {}): Promise<void> {
    if (!this.#run) return;
    const { informer, end } = this.#run;
    await Promise.race([afresh ? informer.relist() : informer.synced, end.promise]);
  }

  stop(): void {
    this.#run?.informer.stop();
    this.#run?.end.resolve();
    this.#run = undefined;
  }

  /** Stops, and forgets all that it has read. */
  clear(): void {
    this.stop();
    for (const object of this.table.values()) this.#drop(keyOf(object));
  }

  #read(stored: KubeObject): void {
    const key = keyOf(stored);
    const { data, error } = compiled(this.kind.schema).safeParse(stored);
    if (error) {
      const problem = refusalsOf(error).map(describeRefusal).join('; ');
      if (this.#problems.get(key) !== problem) this.#context.onUnreadable(stored, problem);
      this.#problems.set(key, problem);
    } else {
      this.#problems.delete(key);
    }
    const whole = data ?? this.options.salvage?.(stored);
    const object = whole && (this.options.trim?.(whole) ?? whole);
    const old = this.table.get(key);
    this.#last = sharing(sharing(object, this.#last), old);
    if (this.#last !== old) this.table.put(key, this.#last);
  }

  #drop(key: string): void {
    this.#problems.delete(key);
    this.table.put(key, undefined);
  }
}
