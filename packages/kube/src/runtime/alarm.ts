import type { Clock } from './clock.ts';

/** One timer that can be moved. Its times are on the monotonic clock. */
export class Alarm {
  readonly #clock: Clock;
  readonly #ring: () => void;
  #at = Infinity;
  #cancel: (() => void) | undefined;

  constructor(clock: Clock, ring: () => void) {
    this.#clock = clock;
    this.#ring = ring;
  }

  get isSet(): boolean {
    return this.#at !== Infinity;
  }

  /** Infinity turns it off. */
  set(at: number): void {
    if (at === this.#at) return;
    this.#cancel?.();
    this.#at = at;
    if (at === Infinity) return;
    this.#cancel = this.#clock.after(Math.max(1, at - this.#clock.monotonic()), () => {
      this.#at = Infinity;
      this.#ring();
    });
  }
}
