import type { Traits } from '../traits.ts';

/** The distinct anti-affinities of the Pods that are on nodes or have places. */
export class Repellers {
  readonly #known = new Map<string, { readonly traits: Traits; users: number }>();
  readonly #added = new Set<Traits>();

  count(traits: Traits | undefined, change: 1 | -1): void {
    if (!traits?.terms.length) return;
    const text = JSON.stringify([traits.namespace, traits.terms]);
    const known = this.#known.get(text) ?? { traits, users: 0 };
    if (known.users === 0) this.#added.add(traits);
    known.users += change;
    if (known.users > 0) return void this.#known.set(text, known);
    this.#known.delete(text);
    this.#added.delete(known.traits);
  }

  all(): Traits[] {
    return Array.from(this.#known.values(), ({ traits }) => traits);
  }

  /** Those that have come since the last call. */
  takeAdded(): Traits[] {
    const added = [...this.#added];
    this.#added.clear();
    return added;
  }
}
