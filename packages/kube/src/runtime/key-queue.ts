/** A first-in, first-out queue that holds each key once. */
export class KeyQueue {
  readonly #keys = new Set<string>();
  /** A new iterator would step over every deleted entry again, which makes draining quadratic. */
  readonly #head = this.#keys.values();

  get size(): number {
    return this.#keys.size;
  }

  has(key: string): boolean {
    return this.#keys.has(key);
  }

  /** A key that is already queued keeps its place. */
  add(key: string): void {
    this.#keys.add(key);
  }

  delete(key: string): void {
    this.#keys.delete(key);
  }

  /** Removes up to so many of the first keys. */
  take(most: number): string[] {
    return Array.from({ length: Math.min(most, this.size) }, () => this.shift() as string);
  }

  shift(): string | undefined {
    // An iterator that has once reached the end stays there.
    if (this.#keys.size === 0) return undefined;
    const key = this.#head.next().value as string;
    this.#keys.delete(key);
    return key;
  }
}
