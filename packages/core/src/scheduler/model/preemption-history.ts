import type { Entry } from './workload-info.ts';

/**
 * Who has preempted whom in one tree since a Workload last came, went or was edited there. Some mixes of policies let
 * Workloads preempt each other in a ring. Refusing a repeat ends every such ring.
 */
export class Repeats {
  readonly #victims = new Map<Entry, Set<Entry>>();

  note(preemptor: Entry, victim: Entry): void {
    this.#victims.set(preemptor, (this.#victims.get(preemptor) ?? new Set()).add(victim));
  }

  /** A victim that has yet to release its quota is no repeat. */
  includes(preemptor: Entry, candidate: Entry): boolean {
    return this.#victims.size > 0 && !candidate.isEvicted && (this.#victims.get(preemptor)?.has(candidate) ?? false);
  }

  clear(): void {
    if (this.#victims.size > 0) this.#victims.clear();
  }
}
