import { sameJson } from '../../base/json.ts';
import { setOrDelete } from '../../base/maps.ts';
import type { SizedPodSet } from '../topology/admitted.ts';
import { endsAtHost } from '../topology/assignment.ts';
import type { CapacityChange } from '../topology/nodes/capacity.ts';
import type { NodeFilter } from '../topology/nodes/eligibility.ts';
import { hostChargesOf } from '../topology/nodes/host-charges.ts';
import { sameAmounts } from '../topology/nodes/nodes.ts';
import type { DomainTree } from '../topology/nodes/tree.ts';
import { forEachDomain, type NodeUsage, type PodSetPlacement } from '../topology/nodes/usage.ts';
import type { PlacementContext } from '../topology/placement/place.ts';
import { podSetDemandOf } from '../topology/placement/pod-set.ts';

/** A Workload that is assigned to leaves above the hosts. */
interface Assigned {
  readonly lineage: string;
  readonly usage: NodeUsage;
  readonly podSets: readonly SizedPodSet[];
  hostCharges: NodeUsage;
}

/** Charges Workloads to the capacity, and keeps their `hostChargesOf` in step with their Pods and the nodes. */
export class SharedLeaves {
  readonly #nodes: PlacementContext;
  readonly #assigned = new Map<string, Assigned>();
  readonly #changedLineages = new Set<string>();
  #haveNodesChanged = false;
  #hasRoomChanged = false;

  constructor(nodes: PlacementContext) {
    this.#nodes = nodes;
  }

  setUsage(key: string, usage: NodeUsage, lineage = '', podSets: readonly SizedPodSet[] = []): void {
    const own = usage.some(isWide)
      ? { lineage, usage, podSets, hostCharges: this.#assigned.get(key)?.hostCharges ?? [] }
      : undefined;
    setOrDelete(this.#assigned, key, own);
    if (own) own.hostCharges = this.#hostChargesOf(key, own);
    this.#nodes.capacity.setUsage(key, own?.hostCharges.length ? [...usage, ...own.hostCharges] : usage);
    this.#hasRoomChanged = true;
  }

  noteChange(change: CapacityChange): void {
    this.#haveNodesChanged ||= change === 'nodesChanged';
    this.#hasRoomChanged = true;
  }

  /** A Pod has been bound, or has left its node. */
  notePod(lineage: string | undefined): void {
    const { capacity } = this.#nodes;
    if (this.#assigned.size === 0 || !capacity.hasSharedNodes) return;
    if (lineage !== undefined) this.#changedLineages.add(lineage);
    // A charge that moves to its Pod's node frees another.
    capacity.notifyAll('podLeft');
  }

  /** Moves the charges that changes since the last call have outdated. */
  settle(): void {
    const { capacity } = this.#nodes;
    const [haveNodesChanged, lineages] = [this.#haveNodesChanged, this.#changedLineages];
    const mayMove = this.#assigned.size > 0 && (haveNodesChanged || (this.#hasRoomChanged && capacity.hasSharedNodes));
    this.#haveNodesChanged = this.#hasRoomChanged = false;
    if (mayMove) {
      this.#move(({ lineage }) => haveNodesChanged || lineages.has(lineage));
      // Pods that are not bound yield to those that are.
      this.#move((own) => this.#lacksRoom(own));
    }
    lineages.clear();
  }

  #move(isOutdated: (own: Assigned) => boolean): void {
    const { capacity } = this.#nodes;
    for (const [key, own] of this.#assigned) {
      const hostCharges = isOutdated(own) && this.#hostChargesOf(key, own);
      if (!hostCharges || isSameUsage(hostCharges, own.hostCharges)) continue;
      own.hostCharges = hostCharges;
      capacity.setUsage(key, [...own.usage, ...hostCharges]);
      capacity.notifyAll('podLeft');
    }
  }

  /** Whether a node that it is charged to is overdrawn, or Pods of it have none. */
  #lacksRoom({ usage, hostCharges }: Assigned): boolean {
    if (hostCharges.length === 0) return false;
    const { view } = this.#nodes;
    let [overdraws, unhoused] = [false, 0];
    forEachDomain(usage.filter(isWide), (_, __, pods) => (unhoused += pods));
    const onHosts = hostCharges.filter((one) => !isWide(one) && usage.some(({ size }) => size === one.size));
    forEachDomain(onHosts, (hostname, size, pods) => {
      unhoused -= pods;
      for (const { row } of view.entriesAt(hostname))
        for (const resource of size.keys()) overdraws ||= (view.column(resource)[row] ?? 0) < 0;
    });
    return overdraws || unhoused > 0;
  }

  #hostChargesOf(key: string, { lineage, usage, podSets, hostCharges: previous }: Assigned): NodeUsage {
    const { capacity } = this.#nodes;
    const filterOf = ({ podSet: name, flavor, size }: PodSetPlacement, tree: DomainTree): NodeFilter | undefined => {
      const podSet = podSets.find((one) => one.podSet.name === name)?.podSet;
      const constraints = capacity.constraintsOf(key, name);
      const toPlace = podSet && { podSet, count: podSet.count, flavor, size, updates: [], constraints };
      return toPlace && podSetDemandOf(toPlace, tree.spec, this.#nodes).filter;
    };
    return hostChargesOf(usage, this.#nodes, filterOf, { pods: capacity.pods.of(lineage), previous });
  }
}

const isWide = ({ assigned }: PodSetPlacement): boolean => !endsAtHost(assigned.levels);

const isSameUsage = (a: NodeUsage, b: NodeUsage): boolean =>
  a.length === b.length &&
  a.every((one, i) => sameAmounts(one.size, b[i]!.size) && sameJson(one.assigned, b[i]!.assigned));
