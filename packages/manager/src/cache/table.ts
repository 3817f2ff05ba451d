import { keyOf, type KubeObject } from '@sluice/api';
import type { Index } from '@sluice/core';
import { Multimap } from './multimap.ts';

/** Told of each change. `object` is undefined once it is gone, and `old` when it is new. */
export type Listener<T> = (object: T | undefined, old: T | undefined) => void;

interface Postings {
  readonly id: number;
  readonly keys: Multimap;
}

/** The objects of one kind. An index is built when it is first used, and kept up to date from then on. */
export class Table<T extends KubeObject> {
  readonly #name: string;
  readonly #objects = new Map<string, T>();
  readonly #indexes = new Map<Index<T>, Postings>();
  readonly #listeners: Listener<T>[] = [];

  constructor(name: string) {
    this.#name = name;
  }

  get size(): number {
    return this.#objects.size;
  }

  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  values(): MapIterator<T> {
    return this.#objects.values();
  }

  list(index: Index<T>, value: string): T[] {
    return Array.from(this.#postings(index).keys.get(value), (key) => this.#objects.get(key)!);
  }

  listen(listener: Listener<T>): void {
    this.#listeners.push(listener);
  }

  put(key: string, object: T | undefined): void {
    const old = this.#objects.get(key);
    if (!object && !old) return;
    if (object) this.#objects.set(key, object);
    else this.#objects.delete(key);
    for (const [index, { keys }] of this.#indexes) {
      const values = object ? index(object) : [];
      for (const value of new Set(old && index(old)).difference(new Set(values))) keys.delete(value, key);
      for (const value of values) keys.add(value, key);
    }
    for (const listener of this.#listeners) listener(object, old);
  }

  /** Names the answer to `get`, so that whoever asked can be told when it changes. */
  factOfKey(key: string): string {
    return `${this.#name} ${key}`;
  }

  /** Names the answer to `list`. */
  factOfList(index: Index<T>, value: string): string {
    return `${this.#name}#${this.#postings(index).id} ${value}`;
  }

  /** Every answer that the object is part of. */
  factsOf(object: T): string[] {
    const listed = this.#indexes.keys().flatMap((index) => index(object).map((value) => this.factOfList(index, value)));
    return [this.factOfKey(keyOf(object)), ...listed];
  }

  #postings(index: Index<T>): Postings {
    let postings = this.#indexes.get(index);
    if (!postings) {
      postings = { id: this.#indexes.size, keys: new Multimap() };
      for (const [key, object] of this.#objects) for (const value of index(object)) postings.keys.add(value, key);
      this.#indexes.set(index, postings);
    }
    return postings;
  }
}
