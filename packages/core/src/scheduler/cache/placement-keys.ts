import type { WorkloadInfo } from '../model/workload-info.ts';
import { conflictsBetween, type ConflictSpec } from '../topology/conflicts.ts';
import type { WorkloadConstraints } from '../topology/constraints.ts';
import type { NodeCapacity } from '../topology/nodes/capacity.ts';
import type { WorkloadIndex } from './workload-index.ts';

/**
 * Pending Workloads of one shape share an admission attempt. A shape leaves out ports, anti-affinity, labels and
 * volumes, so where those affect placement they go into a key that tells the Workloads apart.
 */
export class PlacementKeys {
  readonly #capacity: NodeCapacity;
  readonly #index: WorkloadIndex;

  constructor(capacity: NodeCapacity, index: WorkloadIndex) {
    this.#capacity = capacity;
    this.#index = index;
  }

  /** Call this when the Workload has changed. */
  update(workload: WorkloadInfo): void {
    if (this.#capacity.hasTrees) this.#rekey(workload, this.#capacity.antiAffinities.all());
  }

  /** Recomputes the keys after a change of flavors, namespaces, volumes or other Pods' anti-affinity. */
  refresh(): void {
    const capacity = this.#capacity;
    const changed = capacity.takeChanged();
    const added = capacity.antiAffinities.takeAdded();
    if (!capacity.hasTrees || changed.size + added.length === 0) return;
    const isAllStale = changed.has('flavors') || changed.has('namespaces');
    const antiAffinities = isAllStale ? capacity.antiAffinities.all() : added;
    for (const workload of this.#index.workloads.values()) this.#rekey(workload, antiAffinities);
  }

  #rekey(workload: WorkloadInfo, others: readonly ConflictSpec[]): void {
    const constraints = this.#capacity.constraints.get(workload.facts.key);
    // A reservation may be taken back before any write, so only a Workload with a stored admission is skipped.
    if (!constraints || (workload.quota && !workload.unstoredAdmission)) return;
    const isPlain = constraints.isPlain && !constraints.isSelectedByAntiAffinity && others.length === 0;
    const key = isPlain ? '' : this.#keyOf(constraints, others);
    if (key !== workload.placementKey) this.#index.reindex([workload], () => (workload.placementKey = key));
  }

  #keyOf(constraints: WorkloadConstraints, others: readonly ConflictSpec[]): string {
    const { namespaces, volumes } = this.#capacity;
    const podSets = [...constraints.podSets.values()];
    constraints.isSelectedByAntiAffinity ||= podSets.some(({ conflictSpec }) =>
      others.some((other) => conflictsBetween(conflictSpec, other, namespaces).length > 0),
    );
    const parts = podSets.map((podSet) => {
      const { conflictSpec, spread } = podSet;
      const spreading = spread?.own ? [conflictSpec.namespace, spread.own] : [];
      const { shared, byRank } = volumes.affinityFor(podSet);
      const hasAntiAffinity = constraints.isSelectedByAntiAffinity || conflictSpec.terms.length > 0;
      return [...(hasAntiAffinity ? [conflictSpec] : conflictSpec.ports), ...spreading, ...shared, ...byRank];
    });
    return parts.some(({ length }) => length > 0) ? JSON.stringify(parts) : '';
  }
}
