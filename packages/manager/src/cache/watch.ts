import { keyOf, parseStored, type KubeObject } from '@sluice/api';
import type { Index, Kind } from '@sluice/core';
import { getOrCreate } from '@sluice/core/internal';
import { Reflector, type ReflectorOptions } from '@sluice/kube';

type Chosen = 'labelSelector' | 'fieldSelector' | 'onServed' | 'isOptional';

/** While a kind that `isOptional` cannot be listed, only the reconciles that read it wait. Any other stops them all. */
export interface WatchOptions<T> extends Pick<ReflectorOptions<T>, Chosen> {
  /** The part of an object that is kept. A change to any other part goes unnoticed. */
  trim?(this: void, object: T): T;
}

export type WatchContext = Omit<ReflectorOptions<never>, Chosen | 'type' | 'parse'>;

let watches = 0;

/** The parsed objects of one kind. It names each read as a dependency, so that a change finds who must read again. */
export class Watch<T extends KubeObject = KubeObject> extends Reflector<T> {
  readonly kind: Kind<T>;
  readonly isOptional: boolean;
  readonly #id = watches++;
  readonly #indexIds = new Map<Index<T>, number>();

  constructor(kind: Kind<T>, options: WatchOptions<T>, context: WatchContext) {
    super({ ...context, ...options, type: kind, parse: (stored) => parseStored(kind, stored, options.trim) });
    this.kind = kind;
    this.isOptional = options.isOptional ?? false;
  }

  dependencyOfGet(key: string): string {
    return `${this.#id} ${key}`;
  }

  dependencyOfList(index: Index<T>, value: string): string {
    return `${this.#id}#${getOrCreate(this.#indexIds, index, () => this.#indexIds.size)} ${value}`;
  }

  /** Every read whose result has the object in it. */
  dependenciesOn(object: T): string[] {
    const lists = this.#indexIds.keys().flatMap((index) => index(object).map((at) => this.dependencyOfList(index, at)));
    return [this.dependencyOfGet(keyOf(object)), ...lists];
  }
}
