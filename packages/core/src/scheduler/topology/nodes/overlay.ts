import type { Namespaces, Traits } from '../traits.ts';
import { forEachSite, type Footprint } from './footprint.ts';
import type { Account, CapacityView } from './ledger.ts';
import { Neighbors, type Rival } from './neighbors.ts';

/** The room as it would be with some Workloads added or removed. What it is laid over must not change meanwhile. */
export class CapacityOverlay implements CapacityView {
  readonly #base: CapacityView;
  readonly #changed = new Map<string, Float64Array>();
  readonly #neighbors = new Neighbors();

  constructor(base: CapacityView) {
    this.#base = base;
  }

  column(resource: string): Float64Array {
    return this.#changed.get(resource) ?? this.#base.column(resource);
  }

  accountsAt(site: string): readonly Account[] {
    return this.#base.accountsAt(site);
  }

  rivalsOf(traits: Traits, namespaces: Namespaces): readonly Rival[] {
    return [...this.#base.rivalsOf(traits, namespaces), ...this.#neighbors.rivalsOf(traits, namespaces)];
  }

  add(footprint: Footprint): void {
    this.#charge(footprint, 1);
  }

  remove(footprint: Footprint): void {
    this.#charge(footprint, -1);
  }

  #charge(footprint: Footprint, sign: number): void {
    for (const placement of footprint) this.#neighbors.count(placement, sign);
    forEachSite(footprint, (site, size, pods) => {
      for (const [resource, amount] of size) {
        const column = this.#changed.get(resource) ?? this.#copy(resource);
        for (const { row } of this.accountsAt(site)) column[row]! -= sign * pods * Number(amount);
      }
    });
  }

  #copy(resource: string): Float64Array {
    const column = this.#base.column(resource).slice();
    this.#changed.set(resource, column);
    return column;
  }
}
