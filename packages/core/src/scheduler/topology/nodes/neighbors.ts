import { conflictsBetween, isChoosy, type Namespaces, type Traits } from '../traits.ts';
import type { PodSetPlacement } from './footprint.ts';

/** Pods that some others must keep away from: a foreign one on its node, or the places of a pod set. */
export type Rival = {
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
export class Neighbors {
  readonly #all = new Map<PodSetPlacement, number>();
  /** Only those with anti-affinity matter to most Pods. */
  readonly #repelling = new Map<PodSetPlacement, number>();

  count(placement: PodSetPlacement, change: number): void {
    if (!placement.traits) return;
    const times = (this.#all.get(placement) ?? 0) + change;
    for (const counts of placement.traits.terms.length > 0 ? [this.#all, this.#repelling] : [this.#all]) {
      if (times === 0) counts.delete(placement);
      else counts.set(placement, times);
    }
  }

  rivalsOf(traits: Traits, namespaces: Namespaces): Rival[] {
    const rivals: Rival[] = [];
    for (const [placement, times] of isChoosy(traits) ? this.#all : this.#repelling) {
      const keys = conflictsBetween(traits, placement.traits!, namespaces);
      if (keys.length > 0) rivals.push({ keys, placement, times });
    }
    return rivals;
  }
}
