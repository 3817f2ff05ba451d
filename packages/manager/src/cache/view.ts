import { keyOf, type KubeObject } from '@sluice/api';
import { typeKey, type Index, type Kind, type Lookup, type Reference } from '@sluice/core/internal';
import type { Cache } from './cache.ts';
import type { Watch } from './watch.ts';

/** An object that has to be read from the API server, since the cache may lack it or keeps too little of it. */
export interface LiveRead {
  readonly id: string;
  readonly reference: Reference;
  readonly namespace: string | undefined;
}

/** By the id of a read, the object that the API server has, or undefined if it has none. */
export type LiveObjects = Map<string, KubeObject | undefined>;

/** The cluster as one decision sees it. It notes what was read, and what the cache could not supply. */
export class View implements Lookup {
  readonly dependencies = new Set<string>();
  /** The first live read that the decision lacked. If set, the decision is void. */
  pendingRead: LiveRead | undefined;
  /** Whether the decision read a kind that cannot be listed. That voids it too. */
  isUnreliable = false;
  /** How many objects the decision has listed, as a measure of its cost. */
  listed = 0;
  readonly #cache: Cache;
  readonly #liveObjects: LiveObjects | undefined;

  constructor(cache: Cache, liveObjects?: LiveObjects) {
    this.#cache = cache;
    this.#liveObjects = liveObjects;
  }

  /** Notes that the decision depends on the cache of a kind, and returns whether that can be trusted. */
  reliesOn(type: Pick<Reference, 'apiVersion' | 'kind'>): boolean {
    const isFailing = this.#cache.isFailing(type);
    this.isUnreliable ||= isFailing;
    return !isFailing;
  }

  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): T | undefined {
    const key = keyOf({ metadata: { name, namespace: kind.namespaced ? namespace : undefined } });
    return this.#read(this.#watchOf(kind), key);
  }

  list<T extends KubeObject>(kind: Kind<T>, index: Index<T>, value: string): readonly T[] {
    const watch = this.#watchOf(kind);
    this.dependencies.add(watch.dependencyOfList(index, value));
    const objects = watch.list(index, value);
    this.listed += objects.length;
    return objects;
  }

  confirm(reference: Reference, namespace?: string): KubeObject | undefined {
    const key = keyOf({ metadata: { name: reference.name, namespace } });
    this.reliesOn(reference);
    const watch = this.#cache.find(reference);
    const cached = watch && this.#read(watch, key);
    if (cached && (reference.uid === undefined || reference.uid === cached.metadata.uid)) return cached;
    return this.getLive(reference, namespace);
  }

  /** An object, less its spec and status, as the API server has it, whatever the cache holds. */
  getLive(reference: Reference, namespace?: string): KubeObject | undefined {
    const id = `${typeKey(reference)} ${keyOf({ metadata: { name: reference.name, namespace } })}`;
    if (!this.#liveObjects?.has(id)) this.pendingRead ??= { id, reference, namespace };
    return this.#liveObjects?.get(id);
  }

  #read<T extends KubeObject>(watch: Watch<T>, key: string): T | undefined {
    this.dependencies.add(watch.dependencyOfGet(key));
    return watch.get(key);
  }

  #watchOf<T extends KubeObject>(kind: Kind<T>): Watch<T> {
    const watch = this.#cache.find<T>(kind);
    if (!watch) throw new Error(`${kind.kind} is not watched. An adapter lists the kinds that it looks up in "reads".`);
    this.reliesOn(kind);
    return watch;
  }
}
