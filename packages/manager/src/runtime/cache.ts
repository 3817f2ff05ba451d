import type { KubeObject, ResourceType } from '@sluice/api';
import { typeKey, type Kind, type Reference } from '@sluice/core';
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
  watches(): Pick<Watch, 'kind' | 'options'>[] {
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

  /** Resolves when every kind has been listed, also those that are first watched meanwhile. */
  async start(): Promise<void> {
    if (!this.#isStarted) for (const [key, watch] of this.#watches) if (typeof key === 'string') watch.start();
    this.#isStarted = true;
    for (let [watch] = this.unlisted(); watch; [watch] = this.unlisted()) await watch.listed();
  }

  unlisted(): Watch[] {
    return [...this.#watches.values()].filter(({ informer, isListed }) => informer && !isListed);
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
    const watch = new Watch(kind, options, table, this.#options);
    this.#watches.set(key, watch as unknown as Watch);
    return watch;
  }

  #find(type: Typed): Watch | undefined {
    return this.#watches.get(type) ?? this.#watches.get(typeKey(type));
  }
}
