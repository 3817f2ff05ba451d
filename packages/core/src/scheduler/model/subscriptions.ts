/** Who rests on which topics. */
export class Subscriptions<Reader> {
  readonly #readers = new Map<string, Set<Reader>>();
  readonly #topics = new Map<Reader, ReadonlySet<string>>();

  /** Replaces a reader's topics, and returns those that have no reader left. */
  set(reader: Reader, topics: ReadonlySet<string> = new Set()): string[] {
    const dropped = [...(this.#topics.get(reader)?.difference(topics) ?? [])];
    for (const topic of dropped) this.#readers.get(topic)!.delete(reader);
    for (const topic of topics) this.#readers.set(topic, (this.#readers.get(topic) ?? new Set()).add(reader));
    if (topics.size > 0) this.#topics.set(reader, topics);
    else this.#topics.delete(reader);
    return dropped.filter((topic) => this.#readers.get(topic)!.size === 0 && this.#readers.delete(topic));
  }

  has(reader: Reader): boolean {
    return this.#topics.has(reader);
  }

  of(topic: string): Iterable<Reader> {
    return this.#readers.get(topic) ?? [];
  }
}
