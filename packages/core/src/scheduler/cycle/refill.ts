// The gate FairSharingRefill: a queue that has just admitted its head competes again in the same cycle, at its new share.
import type { Head } from '../model/attempt.ts';
import { HeadFinder, type CycleContext } from './heads.ts';

/** Finds the next heads of one cycle, as many as its options allow. */
export class Refill {
  readonly #cycle: CycleContext;
  #left: number;

  constructor(cycle: CycleContext) {
    const { fairSharing, blockAdmission } = cycle.options;
    this.#cycle = cycle;
    this.#left = blockAdmission ? 0 : (fairSharing?.refills ?? 0);
  }

  /** Whether the head that was just served may be followed. A variant's siblings learn of its quota only after the cycle. */
  follows({ attempt: { workload, queue } }: Head): boolean {
    return this.#left > 0 && !!workload.quota && !workload.facts.parent && queue.pending.eqClasses.size > 0;
  }

  /** Yields wherever the cycle may pause. Returns nothing unless the queue's next head fits without preemption. */
  *next({ attempt: { queue } }: Head): Generator<void, HeadFinder | undefined, void> {
    this.#left--;
    const finder = new HeadFinder(queue, this.#cycle);
    while (!finder.step()) yield;
    if (this.#cycle.hooks.length > 0) finder.renominate();
    return finder.head?.nomination.victims.length === 0 ? finder : undefined;
  }
}
