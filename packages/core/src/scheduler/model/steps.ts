// Work is counted in steps and not in time, so that a run can be replayed. A step takes about a microsecond.

/** The most that the search for one Workload's flavors, nodes and victims may take. */
export const STEPS_PER_WORKLOAD = 40_000;
/** A cycle pauses after this many, so that its caller can answer webhooks and renew its Lease. */
export const STEPS_PER_PAUSE = 5000;

/** Thrown through a search that has used up its steps. One instance serves all, since a stack trace is costly. */
const OUT_OF_STEPS = new Error('The search has used up its steps');

export class Steps {
  total = 0;
  /** The total at which the search under way must end. */
  #limit = Infinity;

  get left(): number {
    return this.#limit - this.total;
  }

  spend(steps: number): void {
    if ((this.total += steps) > this.#limit) throw OUT_OF_STEPS;
  }

  /** Returns undefined if the search needs more than so many steps. */
  within<Result>(most: number, search: () => Result): Result | undefined {
    const outer = this.#limit;
    this.#limit = this.total + most;
    try {
      return search();
    } catch (error) {
      if (error === OUT_OF_STEPS) return undefined;
      throw error;
    } finally {
      this.#limit = outer;
    }
  }
}
