import type { WorkloadInfo } from '../model/workload-info.ts';
import { conflictsBetween, type ConflictSpec } from '../topology/conflicts.ts';
import type { WorkloadConstraints } from '../topology/constraints.ts';
import type { NodeCapacity } from '../topology/nodes/capacity.ts';
import type { WorkloadIndex } from './workload-index.ts';

/**
 * Workloads of one shape are judged as one. But their ports, anti-affinity, labels and volumes are no part of a shape,
 * so where those bear on placement they go into a key that tells the Workloads apart.
 */
export class PlacementKeys {
  readonly #capacity: NodeCapacity;
  readonly #index: WorkloadIndex;

  constructor(capacity: NodeCapacity, index: WorkloadIndex) {
    this.#capacity = capacity;
    this.#index = index;
  }

  /** Call it when the Workload has changed. */
  update(workload: WorkloadInfo): void {
    if (this.#capacity.hasTrees) this.#rekey(workload, this.#capacity.antiAffinities.all());
  }

  /** Catches up with what has changed around the Workloads. */
  refresh(): void {
    const capacity = this.#capacity;
    const changed = capacity.takeChanged();
    const added = capacity.antiAffinities.takeAdded();
    if (!capacity.hasTrees || changed.size + added.length === 0) return;
    const isAllStale = changed.has('flavors') || changed.has('namespaces');
    const antiAffinities = isAllStale ? capacity.antiAffinities.all() : added;
    for (const workload of this.#index.workloads.values()) this.#rekey(workload, antiAffinities);
  }

  #rekey(workload: WorkloadInfo, antiAffinities: readonly ConflictSpec[]): void {
    const constraints = this.#capacity.constraints.get(workload.facts.key);
    // A reservation may be taken back before any write, so only a stored admission is passed over.
    if (!constraints || (workload.quota && !workload.unstoredAdmission)) return;
    const key =
      constraints.isPlain && !constraints.isSelectedByAntiAffinity && antiAffinities.length === 0
        ? ''
        : this.#keyOf(constraints, antiAffinities);
    if (key !== workload.placementKey) this.#index.reindex([workload], () => (workload.placementKey = key));
  }

  #keyOf(constraints: WorkloadConstraints, antiAffinities: readonly ConflictSpec[]): string {
    const { namespaces, volumes } = this.#capacity;
    const podSets = [...constraints.podSets.values()];
    constraints.isSelectedByAntiAffinity ||= podSets.some(({ conflictSpec }) =>
      antiAffinities.some((other) => conflictsBetween(conflictSpec, other, namespaces).length > 0),
    );
    const parts = podSets.map((podSet) => {
      const { conflictSpec } = podSet;
      const { shared, byRank } = volumes.affinityFor(podSet);
      return [
        ...(constraints.isSelectedByAntiAffinity || conflictSpec.terms.length > 0
          ? [conflictSpec]
          : conflictSpec.ports),
        ...shared,
        ...byRank,
      ];
    });
    return parts.some(({ length }) => length > 0) ? JSON.stringify(parts) : '';
  }
}
