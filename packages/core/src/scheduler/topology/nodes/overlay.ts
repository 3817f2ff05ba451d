import type { ConflictSpec, Namespaces } from '../conflicts.ts';
import { PlacedPodSets, type Conflict } from './placed-pod-sets.ts';
import type { CapacityView, TableEntry } from './table.ts';
import { forEachDomain, type NodeUsage, type PodSetPlacement } from './usage.ts';

/** Node capacity as it would be with some Workloads added or removed. The base must not change while this is in use. */
export class CapacityOverlay implements CapacityView {
  readonly #base: CapacityView;
  readonly #changed = new Map<string, Float64Array>();
  readonly #podSets = new PlacedPodSets();

  constructor(base: CapacityView) {
    this.#base = base;
  }

  column(resource: string): Float64Array {
    return this.#changed.get(resource) ?? this.#base.column(resource);
  }

  entriesAt(domainId: string): readonly TableEntry[] {
    return this.#base.entriesAt(domainId);
  }

  conflictingPods(spec: ConflictSpec, namespaces: Namespaces): readonly Conflict[] {
    return [...this.#base.conflictingPods(spec, namespaces), ...this.#podSets.conflictingPods(spec, namespaces)];
  }

  timesPlaced(placement: PodSetPlacement): number {
    return this.#base.timesPlaced(placement) + this.#podSets.timesOf(placement);
  }

  add(usage: NodeUsage): void {
    this.#charge(usage, 1);
  }

  remove(usage: NodeUsage): void {
    this.#charge(usage, -1);
  }

  #charge(usage: NodeUsage, sign: number): void {
    for (const placement of usage) this.#podSets.count(placement, sign);
    forEachDomain(usage, (domainId, size, pods) => {
      for (const [resource, amount] of size) {
        let column = this.#changed.get(resource);
        if (!column) this.#changed.set(resource, (column = this.#base.column(resource).slice()));
        for (const { row } of this.entriesAt(domainId)) column[row]! -= sign * pods * Number(amount);
      }
    });
  }
}
