import type { Profile } from '../topology/profile.ts';
import type { NodeCapacity } from '../topology/nodes/capacity.ts';
import { conflictsBetween, type Traits } from '../topology/traits.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import type { WorkloadIndex } from './workload-index.ts';

/**
 * Workloads of one shape are judged as one. But their ports, anti-affinity, labels and volumes are no part of a shape,
 * so where those bear on placement they go into a key that tells the Workloads apart.
 */
export class PlacementKeys {
  readonly #room: NodeCapacity;
  readonly #index: WorkloadIndex;

  constructor(room: NodeCapacity, index: WorkloadIndex) {
    this.#room = room;
    this.#index = index;
  }

  /** Call it when the Workload has changed. */
  update(workload: WorkloadInfo): void {
    if (this.#room.hasTrees) this.#rekey(workload, this.#room.repellers.all());
  }

  /** Catches up with what has changed around the Workloads. */
  refresh(): void {
    const room = this.#room;
    const changed = room.takeChanged();
    const added = room.repellers.takeAdded();
    if (!room.hasTrees || changed.size + added.length === 0) return;
    const isAllStale = changed.has('flavors') || changed.has('namespaces');
    const repellers = isAllStale ? room.repellers.all() : added;
    for (const workload of this.#index.workloads.values()) this.#rekey(workload, repellers);
  }

  #rekey(workload: WorkloadInfo, repellers: readonly Traits[]): void {
    const profile = this.#room.profiles.get(workload.facts.key);
    // A reservation may be taken back before any write, so only a stored admission is passed over.
    if (!profile || (workload.quota && !workload.unstoredAdmission)) return;
    const key = profile.isPlain && !profile.isRepelled && repellers.length === 0 ? '' : this.#keyOf(profile, repellers);
    if (key !== workload.placementKey) this.#index.reindex([workload], () => (workload.placementKey = key));
  }

  #keyOf(profile: Profile, repellers: readonly Traits[]): string {
    const { namespaces, volumes } = this.#room;
    const podSets = [...profile.podSets.values()];
    profile.isRepelled ||= podSets.some(({ traits }) =>
      repellers.some((other) => conflictsBetween(traits, other, namespaces).length > 0),
    );
    const parts = podSets.map((podSet) => {
      const { traits } = podSet;
      const { shared, byRank } = volumes.mountsOf(podSet);
      return [...(profile.isRepelled || traits.terms.length > 0 ? [traits] : traits.ports), ...shared, ...byRank];
    });
    return parts.some(({ length }) => length > 0) ? JSON.stringify(parts) : '';
  }
}
