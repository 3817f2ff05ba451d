import { conflictsBetween, hasPortsOrAntiAffinity, type Namespaces, type ConflictSpec } from '../conflicts.ts';
import type { PodSetPlacement } from './usage.ts';

/** Pods that some others must keep away from: a foreign one on its node, or the places of a pod set. */
export type ConflictingPods = {
  /** See `conflictsBetween`. */
  readonly keys: readonly string[];
} & (
  | { readonly node: string }
  | {
      readonly placement: PodSetPlacement;
      /** Negative where a trial has taken it away. */
      readonly times: number;
    }
);

/** The pod sets that have places, for finding those that a Pod conflicts with. */
export class PlacedPodSets {
  readonly #all = new Map<PodSetPlacement, number>();
  /** Only those with anti-affinity matter to most Pods. */
  readonly #withAntiAffinity = new Map<PodSetPlacement, number>();

  count(placement: PodSetPlacement, change: number): void {
    if (!placement.conflictSpec) return;
    const times = (this.#all.get(placement) ?? 0) + change;
    for (const counts of placement.conflictSpec.terms.length > 0 ? [this.#all, this.#withAntiAffinity] : [this.#all]) {
      if (times === 0) counts.delete(placement);
      else counts.set(placement, times);
    }
  }

  conflictingPods(conflictSpec: ConflictSpec, namespaces: Namespaces): ConflictingPods[] {
    const conflicts: ConflictingPods[] = [];
    for (const [placement, times] of hasPortsOrAntiAffinity(conflictSpec) ? this.#all : this.#withAntiAffinity) {
      const keys = conflictsBetween(conflictSpec, placement.conflictSpec!, namespaces);
      if (keys.length > 0) conflicts.push({ keys, placement, times });
    }
    return conflicts;
  }
}
