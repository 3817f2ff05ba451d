import { Multimap } from '../runtime/multimap.ts';

/** `object` is undefined once it is gone, and `old` when it is new. */
export type StoreListener<T> = (object: T | undefined, old: T | undefined, key: string) => void;

/** The values under which an object is listed. */
type Index<T> = (object: T) => readonly string[];

/** Objects by key. An index is built when it is first used, and kept up to date from then on. */
export class Store<T> {
  readonly #objects = new Map<string, T>();
  readonly #indexes = new Map<Index<T>, Multimap>();
  readonly #listeners: StoreListener<T>[] = [];

  get objects(): ReadonlyMap<string, T> {
    return this.#objects;
  }

  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  values(): MapIterator<T> {
    return this.#objects.values();
  }

  list(index: Index<T>, value: string): T[] {
    const keys = this.#indexes.get(index) ?? this.#build(index);
    return Array.from(keys.get(value), (key) => this.#objects.get(key) as T);
  }

  listen(listener: StoreListener<T>): void {
    this.#listeners.push(listener);
  }

  /** Undefined removes the object. */
  put(key: string, object: T | undefined): void {
    const old = this.#objects.get(key);
    if (object === old) return;
    if (object === undefined) this.#objects.delete(key);
    else this.#objects.set(key, object);
    for (const [index, keys] of this.#indexes) {
      const values = object ? index(object) : [];
      for (const value of new Set(old && index(old)).difference(new Set(values))) keys.delete(value, key);
      for (const value of values) keys.add(value, key);
    }
    for (const listener of this.#listeners) listener(object, old, key);
  }

  #build(index: Index<T>): Multimap {
    const keys = new Multimap();
    for (const [key, object] of this.#objects) for (const value of index(object)) keys.add(value, key);
    this.#indexes.set(index, keys);
    return keys;
  }
}
