import { defined } from '@sluice/api';

/** Maps each watched key to the readers to notify when it changes. */
export class Subscriptions<Reader> {
  readonly #readers = new Map<string, Set<Reader>>();
  readonly #keys = new Map<Reader, Set<string>>();

  /** Replaces a reader's keys, and returns those that have no reader left. */
  set(reader: Reader, keys: ReadonlySet<string> = new Set()): string[] {
    const dropped = [...(this.#keys.get(reader)?.difference(keys) ?? [])];
    for (const key of keys) this.#readers.set(key, (this.#readers.get(key) ?? new Set()).add(reader));
    if (keys.size > 0) this.#keys.set(reader, new Set(keys));
    else this.#keys.delete(reader);
    return dropped.filter((key) => {
      const readers = defined(this.#readers.get(key), 'A watched key has no readers');
      readers.delete(reader);
      return readers.size === 0 && this.#readers.delete(key);
    });
  }

  add(reader: Reader, key: string): void {
    this.#readers.set(key, (this.#readers.get(key) ?? new Set()).add(reader));
    this.#keys.set(reader, (this.#keys.get(reader) ?? new Set()).add(key));
  }

  has(reader: Reader): boolean {
    return this.#keys.has(reader);
  }

  of(key: string): Iterable<Reader> {
    return this.#readers.get(key) ?? [];
  }
}
