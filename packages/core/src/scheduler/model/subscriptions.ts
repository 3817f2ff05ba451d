/** Who rests on which topics. */
export class Subscriptions<Reader> {
  readonly #readers = new Map<string, Set<Reader>>();
  readonly #dependencies = new Map<Reader, ReadonlySet<string>>();

  /** Replaces a reader's topics, and returns those that have no reader left. */
  set(reader: Reader, dependencies: ReadonlySet<string> = new Set()): string[] {
    const dropped = [...(this.#dependencies.get(reader)?.difference(dependencies) ?? [])];
    for (const dependency of dropped) this.#readers.get(dependency)!.delete(reader);
    for (const dependency of dependencies)
      this.#readers.set(dependency, (this.#readers.get(dependency) ?? new Set()).add(reader));
    if (dependencies.size > 0) this.#dependencies.set(reader, dependencies);
    else this.#dependencies.delete(reader);
    return dropped.filter(
      (dependency) => this.#readers.get(dependency)!.size === 0 && this.#readers.delete(dependency),
    );
  }

  has(reader: Reader): boolean {
    return this.#dependencies.has(reader);
  }

  of(dependency: string): Iterable<Reader> {
    return this.#readers.get(dependency) ?? [];
  }
}
