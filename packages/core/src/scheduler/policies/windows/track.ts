/** What will be held of one resource under one ClusterQueue or Cohort, at each opening. Doubles are exact up to 8 PiB. */
export class Track {
  /** The lowest limit at each opening. While `held` is within it, there is no need to work out who is exempt. */
  readonly most: Float64Array;
  /** By the last opening at which it is still held. */
  readonly #byLast: Float64Array;
  readonly #held: Float64Array;
  #isStale = false;
  #total = 0;
  #lowest = Infinity;

  constructor(openings: number) {
    this.most = new Float64Array(openings).fill(Infinity);
    this.#byLast = new Float64Array(openings);
    this.#held = new Float64Array(openings);
  }

  get held(): Float64Array {
    for (let index = this.#held.length - 1, sum = 0; this.#isStale && index >= 0; index--)
      this.#held[index] = sum += this.#byLast[index]!;
    this.#isStale = false;
    return this.#held;
  }

  limit(index: number, most: number): void {
    this.most[index] = Math.min(this.most[index]!, most);
    this.#lowest = Math.min(this.#lowest, most);
  }

  /** Counts an amount at each opening up to this one. */
  add(last: number, amount: number): void {
    this.#byLast[last]! += amount;
    this.#total += amount;
    this.#isStale = true;
  }

  /** Whether so much more is within every limit, even if nothing ends. */
  hasRoomFor(amount: number): boolean {
    return this.#total + amount <= this.#lowest;
  }
}
