/** A token bucket that hands out waiting times, in the order in which it is asked. */
export class RateLimit {
  readonly #intervalMs: number;
  readonly #burstMs: number;
  #spentUntil = -Infinity;

  constructor(perSecond: number, burst: number) {
    this.#intervalMs = 1000 / perSecond;
    this.#burstMs = Math.max(0, burst - 1) * this.#intervalMs;
  }

  /** How long it is until the next token. */
  wait(now: number): number {
    return Math.max(0, this.#spentUntil - this.#burstMs - now);
  }

  /** Takes the next token, and returns how long it is until it may be used. */
  take(now: number): number {
    const wait = this.wait(now);
    this.#spentUntil = Math.max(this.#spentUntil, now) + this.#intervalMs;
    return wait;
  }
}
