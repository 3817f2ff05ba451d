import type { KubeObject, ResourceType } from '@sluice/api';
import { type Kind } from '@sluice/core';
import { typeKey, type Reference } from '@sluice/core/internal';
import type { ObjectRef } from '@sluice/kube';
import { Table } from './table.ts';
import { Watch, type WatchContext, type WatchOptions } from './watch.ts';

type Typed = Pick<Reference, 'apiVersion' | 'kind'>;

export interface CacheOptions extends WatchContext {
  /** Called with the names of the answers that a change has outdated. */
  onFacts(facts: readonly string[]): void;
}

/** The watched part of the cluster, parsed once as it arrives. */
export class Cache {
  readonly #options: CacheOptions;
  /** A kind's common watch is under its type key, and a private one under its own `kind` object. */
  readonly #watches = new Map<string | Typed, Watch>();
  readonly #failing = new Set<Watch>();
  readonly #healthListeners: ((watch: Watch) => void)[] = [];
  #isStarted = false;

  constructor(options: CacheOptions) {
    this.#options = options;
  }

  /** The table of a kind. The first call for a kind sets up its watch, with that call's options. */
  watch<T extends KubeObject>(kind: Kind<T>, options: WatchOptions<T> = {}): Table<T> {
    const known = this.tableOf<T>(kind);
    if (known) return known;
    const watch = this.#add(typeKey(kind), kind, options);
    if (this.#isStarted) watch.start();
    return watch.table;
  }

  /** A watch that its owner starts and stops, beside any other of that kind. Lookups reach it through its `kind`. */
  watchPrivately<T extends KubeObject>(kind: Kind<T>, options: WatchOptions<T>): Watch<T> {
    const own = { ...kind };
    return this.#add(own, own, options);
  }

  /** All that is watched, or may be. The manager's rights to read are derived from this. */
  watches(): Pick<Watch, 'kind' | 'options' | 'failure'>[] {
    return [...this.#watches.values()];
  }

  tableOf<T extends KubeObject>(type: Typed): Table<T> | undefined {
    return this.#find(type)?.table as Table<T> | undefined;
  }

  kindOf(type: Typed): Kind | undefined {
    return this.#find(type)?.kind;
  }

  versionOf(type: ResourceType, ref: ObjectRef): string | undefined {
    return this.#find(type)?.informer?.versionOf(ref);
  }

  acknowledge(type: ResourceType, object: KubeObject): void {
    this.#find(type)?.informer?.acknowledge(object);
  }

  isFailing(type: Typed): boolean {
    return this.#failing.size > 0 && this.#find(type)?.failure !== undefined;
  }

  /** The failing watches without which nothing may be decided. */
  failingRequired(): Watch[] {
    return [...this.#failing].filter(({ options }) => !options.isIsolated);
  }

  /** Tells of each failure to list or watch a kind, and of the end of one. */
  listenToHealth(listener: (watch: Watch) => void): void {
    this.#healthListeners.push(listener);
  }

  listenToRecovery(listener: () => void): void {
    this.listenToHealth(({ failure }) => failure === undefined && listener());
  }

  /** Resolves when every kind has been listed, also those that are first watched meanwhile. An isolated one may fail instead. */
  async start(): Promise<void> {
    if (!this.#isStarted) for (const [key, watch] of this.#watches) if (typeof key === 'string') watch.start();
    this.#isStarted = true;
    const next = (): Watch | undefined => this.awaited().find(({ isListed }) => !isListed);
    for (let watch = next(); watch; watch = next()) await watch.listed();
  }

  /** The watches that `start` or `refresh` is waiting for. */
  awaited(): Watch[] {
    return [...this.#watches.values()].filter(({ isAwaited }) => isAwaited);
  }

  /** Resolves when every kind has been listed again, by a list that began after this call. */
  async refresh(): Promise<void> {
    await Promise.all(this.#watches.values().map((watch) => watch.listed({ afresh: true })));
    await this.start();
  }

  stop(): void {
    for (const watch of this.#watches.values()) watch.stop();
  }

  #add<T extends KubeObject>(key: string | Typed, kind: Kind<T>, options: WatchOptions<T>): Watch<T> {
    const table = new Table<T>(String(this.#watches.size));
    table.listen((object, old) =>
      this.#options.onFacts([object, old].flatMap((side) => (side ? table.factsOf(side) : []))),
    );
    const watch = new Watch(kind, options, table, this.#options, () => {
      if (watch.failure === undefined) this.#failing.delete(untyped);
      else this.#failing.add(untyped);
      for (const listener of this.#healthListeners) listener(untyped);
    });
    const untyped = watch as unknown as Watch;
    this.#watches.set(key, untyped);
    return watch;
  }

  #find(type: Typed): Watch | undefined {
    return this.#watches.get(type) ?? this.#watches.get(typeKey(type));
  }
}
