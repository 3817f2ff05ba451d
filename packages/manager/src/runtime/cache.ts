import { describeRefusal, keyOf, refusalsOf, type KubeObject, type ResourceType } from '@sluice/api';
import { typeKey, type Kind, type Reference } from '@sluice/core';
import { Informer, type InformerOptions, type ObjectRef } from '@sluice/kube';
import { Table } from './table.ts';

type Typed = Pick<Reference, 'apiVersion' | 'kind'>;

export interface WatchOptions<T> {
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** What can still be used of an object that does not parse. */
  salvage?(stored: KubeObject): T | undefined;
}

export interface CacheOptions extends Pick<InformerOptions, 'client' | 'clock' | 'random' | 'log'> {
  /** Called with the names of the answers that a change has outdated. */
  onFacts(facts: readonly string[]): void;
  onUnreadable(object: KubeObject, problem: string): void;
}

interface Watched {
  readonly kind: Kind;
  readonly options: WatchOptions<KubeObject>;
  readonly table: Table<KubeObject>;
  readonly informer: Informer;
}

/** The watched part of the cluster, parsed once as it arrives. */
export class Cache {
  readonly #options: CacheOptions;
  readonly #watched = new Map<string, Watched>();
  #isStarted = false;

  constructor(options: CacheOptions) {
    this.#options = options;
  }

  /** The table of a kind. The first call for a kind sets up its watch, with that call's options. */
  watch<T extends KubeObject>(kind: Kind<T>, options: WatchOptions<T> = {}): Table<T> {
    const known = this.tableOf<T>(kind);
    if (known) return known;
    const table = new Table<KubeObject>(String(this.#watched.size));
    table.listen((object, old) =>
      this.#options.onFacts([object, old].flatMap((side) => (side ? table.factsOf(side) : []))),
    );
    const problems = new Map<string, string>();
    const informer = new Informer({
      ...this.#options,
      type: kind,
      labelSelector: options.labelSelector,
      fieldSelector: options.fieldSelector,
      onChange: (stored) => {
        const key = keyOf(stored);
        const { data, error } = kind.schema.safeParse(stored);
        if (error) {
          const problem = refusalsOf(error).map(describeRefusal).join('; ');
          if (problems.get(key) !== problem) this.#options.onUnreadable(stored, problem);
          problems.set(key, problem);
        } else {
          problems.delete(key);
        }
        table.put(key, data ?? options.salvage?.(stored));
      },
      onDelete: (stored) => {
        problems.delete(keyOf(stored));
        table.put(keyOf(stored), undefined);
      },
    });
    this.#watched.set(typeKey(kind), { kind, options, table, informer });
    if (this.#isStarted) informer.start();
    return this.tableOf<T>(kind)!;
  }

  /** All that is watched. The manager's rights to read are derived from this. */
  watches(): Pick<Watched, 'kind' | 'options'>[] {
    return [...this.#watched.values()];
  }

  tableOf<T extends KubeObject>(type: Typed): Table<T> | undefined {
    return this.#watched.get(typeKey(type))?.table as Table<T> | undefined;
  }

  kindOf(type: Typed): Kind | undefined {
    return this.#watched.get(typeKey(type))?.kind;
  }

  versionOf(type: ResourceType, ref: ObjectRef): string | undefined {
    return this.#watched.get(typeKey(type))?.informer.versionOf(ref);
  }

  acknowledge(type: ResourceType, object: KubeObject): void {
    this.#watched.get(typeKey(type))?.informer.acknowledge(object);
  }

  /** Resolves when every kind has been listed, also those that are first watched meanwhile. */
  async start(): Promise<void> {
    this.#isStarted = true;
    for (const { informer } of this.#watched.values()) informer.start();
    for (const { informer } of this.#watched.values()) await informer.synced;
  }

  /** Resolves when every kind has been listed again, by a list that began after this call. */
  async refresh(): Promise<void> {
    await Promise.all(this.#watched.values().map(({ informer }) => informer.relist()));
  }

  stop(): void {
    for (const { informer } of this.#watched.values()) informer.stop();
  }
}
