import type { ConflictSpec, Namespaces } from '../conflicts.ts';
import { PlacedPodSets, type ConflictingPods } from './placed-pod-sets.ts';
import type { CapacityView, TableEntry } from './table.ts';
import { forEachDomain, type NodeUsage } from './usage.ts';

/** The room as it would be with some Workloads added or removed. What it is laid over must not change meanwhile. */
export class CapacityOverlay implements CapacityView {
  readonly #base: CapacityView;
  readonly #changed = new Map<string, Float64Array>();
  readonly #placedPodSets = new PlacedPodSets();

  constructor(base: CapacityView) {
    this.#base = base;
  }

  column(resource: string): Float64Array {
    return this.#changed.get(resource) ?? this.#base.column(resource);
  }

  entriesAt(domainId: string): readonly TableEntry[] {
    return this.#base.entriesAt(domainId);
  }

  conflictingPods(conflictSpec: ConflictSpec, namespaces: Namespaces): readonly ConflictingPods[] {
    return [
      ...this.#base.conflictingPods(conflictSpec, namespaces),
      ...this.#placedPodSets.conflictingPods(conflictSpec, namespaces),
    ];
  }

  add(usage: NodeUsage): void {
    this.#charge(usage, 1);
  }

  remove(usage: NodeUsage): void {
    this.#charge(usage, -1);
  }

  #charge(usage: NodeUsage, sign: number): void {
    for (const placement of usage) this.#placedPodSets.count(placement, sign);
    forEachDomain(usage, (domainId, size, pods) => {
      for (const [resource, amount] of size) {
        const column = this.#changed.get(resource) ?? this.#copy(resource);
        for (const { row } of this.entriesAt(domainId)) column[row]! -= sign * pods * Number(amount);
      }
    });
  }

  #copy(resource: string): Float64Array {
    const column = this.#base.column(resource).slice();
    this.#changed.set(resource, column);
    return column;
  }
}
