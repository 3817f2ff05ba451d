// What will be free at a later time, if every Workload of a tree runs until its time limit.
import { addTo } from '../../../base/amounts.ts';
import { ascending } from '../../../base/compare.ts';
import { getOrCreate } from '../../../base/maps.ts';
import { plannedNodesOf, type Allocation } from '../../model/allocation.ts';
import type { AdmissionAttempt } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import { endOf, timeLeftOf } from '../../model/time-limit.ts';
import type { WorkloadInfo } from '../../model/workload-info.ts';
import type { FlavorResource } from '../../quota/flavor-resources.ts';
import { UsageOverlay } from '../../quota/usage.ts';
import type { NodeCapacity } from '../../topology/nodes/capacity.ts';
import type { CapacityView } from '../../topology/nodes/table.ts';
import { forEachDomain, type NodeUsage, type PodSetPlacement } from '../../topology/nodes/usage.ts';

interface Ending {
  readonly allocation: Allocation;
  readonly nodes: NodeUsage;
  readonly end: number;
  /** The last update that found it unchanged. */
  seenAt: number;
  /** Whether what it holds is counted as freed. */
  isOver: boolean;
}

/**
 * When each allocation of one tree ends, and the sums of what those free that end by some time. It is kept from cycle
 * to cycle, since few Workloads come or go between two, and the time that is asked about hardly moves.
 */
export class Endings {
  /** The earliest first. */
  #inOrder: readonly Ending[] = [];
  readonly #byWorkload = new Map<WorkloadInfo, Ending>();
  #updates = 0;
  readonly #gone = new Set<WorkloadInfo>();
  readonly #freedQuota = new Map<ClusterQueueState, Map<FlavorResource, bigint>>();
  /** By resource, and then by row of the capacity table. */
  readonly #freedNodes = new Map<string, Float64Array>();
  #rowsVersion = -1;

  /** Catches up with the tree. Returns each time at which some end, in order. A preemptor counts as if it started now. */
  update({ queue, predecessor, now, nodes: { capacity }, steps }: AdmissionAttempt): number[] {
    if (this.#rowsVersion !== capacity.rowsVersion) this.#clear();
    this.#rowsVersion = capacity.rowsVersion;
    const seenAt = ++this.#updates;
    const added: Ending[] = [];
    const see = (workload: WorkloadInfo, end: number): void => {
      const { allocation } = workload;
      if (!allocation) return;
      const known = this.#byWorkload.get(workload);
      const nodes = plannedNodesOf(workload, capacity);
      const hasSameNodes = known?.nodes === nodes || (known?.nodes.length === 0 && nodes.length === 0);
      if (hasSameNodes && known.allocation === allocation && known.end === end) known.seenAt = seenAt;
      else added.push({ allocation, nodes, end, seenAt, isOver: false });
    };
    for (const { reserved } of queue.peers)
      for (const each of reserved) if (each !== predecessor) see(each, endOf(each));
    for (const { preemptor } of queue.tree.claims) see(preemptor, now + timeLeftOf(preemptor));

    const kept: Ending[] = [];
    for (const ending of this.#inOrder) {
      if (ending.seenAt === seenAt) kept.push(ending);
      else this.#drop(ending, capacity);
    }
    for (const ending of added) this.#byWorkload.set(ending.allocation.workload, ending);
    this.#inOrder = added.length > 0 ? kept.concat(added).sort((a, b) => ascending(a.end, b.end)) : kept;
    steps.total += kept.length / 5 + added.length;

    const times: number[] = [];
    for (const { end } of this.#inOrder) if (end !== times.at(-1)) times.push(end);
    return times;
  }

  /** The attempt of the last `update` as it would be at that time. Only its `gone` is changed by later calls. */
  at(time: number, present: AdmissionAttempt): AdmissionAttempt {
    const { nodes, steps } = present;
    for (const ending of this.#inOrder) {
      if (ending.isOver === ending.end <= time) continue;
      this.#toggle(ending, nodes.capacity);
      steps.total++;
    }
    steps.total += this.#inOrder.length / 100 + this.#freedQuota.size;
    const usage = new UsageOverlay(present.usage);
    for (const [{ node }, freed] of this.#freedQuota)
      usage.remove(
        node,
        Array.from(freed, ([flavorResource, amount]) => ({ flavorResource, amount })),
      );
    const view = this.#viewAt(time, present);
    const startsAt = time < Number.MAX_VALUE ? time : undefined;
    return { ...present, startsAt, usage, nodes: { ...nodes, view }, placementCache: undefined, gone: this.#gone };
  }

  #viewAt(time: number, { nodes: { view }, steps }: AdmissionAttempt): CapacityView {
    const columns = new Map<string, Float64Array>();
    for (const [resource, freed] of this.#freedNodes) {
      const column = view.column(resource).slice();
      for (let row = 0; row < column.length; row++) column[row]! += freed[row]!;
      columns.set(resource, column);
      steps.total += column.length / 500;
    }
    const endings = this.#inOrder;
    let gone: Set<PodSetPlacement> | undefined;
    const hasGone = (placement: PodSetPlacement): boolean =>
      (gone ??= new Set(endings.flatMap(({ end, nodes }) => (end <= time ? nodes : [])))).has(placement);
    return {
      column: (resource) => columns.get(resource) ?? view.column(resource),
      entriesAt: (domainId) => view.entriesAt(domainId),
      timesPlaced: (placement) => (hasGone(placement) ? 0 : view.timesPlaced(placement)),
      conflictingPods: (spec, namespaces) =>
        view.conflictingPods(spec, namespaces).filter((each) => !('placement' in each && hasGone(each.placement))),
    };
  }

  #toggle(ending: Ending, { free }: NodeCapacity): void {
    const { workload, queue, charges } = ending.allocation;
    const isOver = (ending.isOver = !ending.isOver);
    this.#gone[isOver ? 'add' : 'delete'](workload);
    const quota = getOrCreate(this.#freedQuota, queue, () => new Map());
    for (const { flavorResource, amount } of charges) addTo(quota, flavorResource, isOver ? amount : -amount);
    forEachDomain(ending.nodes, (domainId, size, pods) => {
      const entries = free.entriesAt(domainId);
      for (const [resource, amount] of size) {
        const freed = getOrCreate(this.#freedNodes, resource, () => new Float64Array(free.column(resource).length));
        for (const { row } of entries) freed[row]! += (isOver ? pods : -pods) * Number(amount);
      }
    });
  }

  #drop(ending: Ending, capacity: NodeCapacity): void {
    if (ending.isOver) this.#toggle(ending, capacity);
    this.#byWorkload.delete(ending.allocation.workload);
  }

  #clear(): void {
    for (const ending of this.#inOrder) ending.isOver = false;
    for (const sums of [this.#gone, this.#freedQuota, this.#freedNodes]) sums.clear();
  }
}
