import { conflictsBetween, isChoosy, type Namespaces, type Traits } from '../traits.ts';
import type { Tenancy } from './footprint.ts';

/** Pods that some others must keep away from: a foreign one on its node, or the places of a pod set. */
export type Rival = {
  /** See `conflictsBetween`. */
  readonly keys: readonly string[];
} & (
  | { readonly node: string }
  | {
      readonly tenancy: Tenancy;
      /** Negative where a trial has taken it away. */
      readonly times: number;
    }
);

/** The pod sets that have places, for finding those that a Pod conflicts with. */
export class Neighbors {
  readonly #all = new Map<Tenancy, number>();
  /** Only those with anti-affinity matter to most Pods. */
  readonly #repelling = new Map<Tenancy, number>();

  count(tenancy: Tenancy, change: number): void {
    if (!tenancy.traits) return;
    const times = (this.#all.get(tenancy) ?? 0) + change;
    for (const counts of tenancy.traits.terms.length > 0 ? [this.#all, this.#repelling] : [this.#all]) {
      if (times === 0) counts.delete(tenancy);
      else counts.set(tenancy, times);
    }
  }

  rivalsOf(traits: Traits, namespaces: Namespaces): Rival[] {
    const rivals: Rival[] = [];
    for (const [tenancy, times] of isChoosy(traits) ? this.#all : this.#repelling) {
      const keys = conflictsBetween(traits, tenancy.traits!, namespaces);
      if (keys.length > 0) rivals.push({ keys, tenancy, times });
    }
    return rivals;
  }
}
