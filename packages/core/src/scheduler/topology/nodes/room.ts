// The room that placement sees on the nodes of a Topology, and why the rest is not free.
import { tolerates, type ResourceFlavor, type Topology } from '@sluice/api';
import { getOrCreate } from '../../../base/maps.ts';
import { endsAtHost, type DomainPath } from '../assignment.ts';
import type { NodeCapacity } from './capacity.ts';
import { isHostCharge } from './host-charges.ts';
import { describeTaint, labelOf, outOfUseAs, type NodeInfo } from './nodes.ts';
import type { Host } from './tree.ts';
import { domainIdOf } from './usage.ts';

/** Of one resource, in thousandths for `cpu` and otherwise in whole units. */
export interface Room {
  capacity: number;
  free: number;
  /** What nothing uses, on nodes that have an obstacle. */
  unavailable: number;
  /** What is taken by Pods that no Workload's assignment covers. */
  otherPods: number;
}

export interface AssignedPods {
  readonly workload: string;
  readonly podSet: string;
  readonly pods: number;
}

/** A domain of the lowest level, which is usually one node. */
export interface LeafRoom {
  readonly path: DomainPath;
  readonly nodes: readonly string[];
  readonly room: ReadonlyMap<string, Room>;
  /** Why nodes take no Pods, such as `cordoned`. */
  readonly obstacles: readonly string[];
  readonly assigned: readonly AssignedPods[];
}

/** `flavors` are those that name the Topology. */
export function roomIn(capacity: NodeCapacity, { spec }: Topology, flavors: readonly ResourceFlavor[]): LeafRoom[] {
  const levels = spec.levels.map(({ nodeLabel }) => nodeLabel);
  const leaves = new Map<string, { path: DomainPath; hosts: Host[] }>();
  for (const host of capacity.hosts) {
    const path = levels.map((level) => labelOf(host.info, level));
    if (path.every((value) => value !== undefined))
      getOrCreate(leaves, path.join('/'), () => ({ path, hosts: [] })).hosts.push(host);
  }

  function obstacleOn(node: NodeInfo): string | undefined {
    const own = flavors.filter(({ metadata }) => capacity.tree(metadata.name)?.pathOf(node));
    // A flavor's `nodeTaints` are tolerated by every job that gets it.
    const taints = own.map(({ spec: { tolerations = [], nodeTaints = [] } }) =>
      node.taints.find(
        (taint) => !tolerates(tolerations, taint) && !nodeTaints.map(describeTaint).includes(describeTaint(taint)),
      ),
    );
    const taint = taints.every(Boolean) ? taints[0] : undefined;
    const untolerated = taint && `tainted ${describeTaint(taint)}`;
    return outOfUseAs(node) ?? (own.length === 0 ? 'in no flavor of this Topology' : untolerated);
  }

  const assignedAt = assignmentsIn(capacity);
  return Array.from(leaves.values(), ({ path, hosts }) => {
    const room = new Map<string, Room>();
    const obstacles = new Set<string>();
    for (const { info, row } of hosts) {
      const obstacle = obstacleOn(info);
      if (obstacle) obstacles.add(obstacle);
      for (const [resource, amount] of info.allocatable) {
        if (amount === 0n) continue;
        const sums = getOrCreate(room, resource, () => ({ capacity: 0, free: 0, unavailable: 0, otherPods: 0 }));
        sums.capacity += Number(amount);
        sums[obstacle ? 'unavailable' : 'free'] += Math.max(0, capacity.free.column(resource)[row] ?? 0);
        sums.otherPods += Number(amount) - (capacity.empty.column(resource)[row] ?? 0);
      }
    }
    // A leaf above the hosts is charged as a whole, in a row of its own that is never positive.
    const wide = endsAtHost(levels) ? [] : flavors.map(({ metadata }) => domainIdOf(metadata.name, levels, path));
    for (const { row } of wide.flatMap((id) => capacity.free.entriesAt(id))) {
      for (const [resource, sums] of room)
        sums.free = Math.max(0, sums.free + (capacity.free.column(resource)[row] ?? 0));
    }
    const ids = new Set([...hosts.map(({ info }) => info.hostname), ...wide]);
    const assigned = [...ids].flatMap((id) => assignedAt.get(id) ?? []);
    return { path, nodes: hosts.map(({ info }) => info.name), room, obstacles: [...obstacles], assigned };
  });
}

/** By `domainIdOf`. */
function assignmentsIn({ usages }: NodeCapacity): Map<string, AssignedPods[]> {
  const all = new Map<string, AssignedPods[]>();
  for (const [workload, usage] of usages) {
    for (const { podSet, flavor, assigned } of usage.filter((one) => !isHostCharge(one))) {
      for (const { values, count: pods } of assigned.domains)
        if (pods > 0)
          getOrCreate(all, domainIdOf(flavor, assigned.levels, values), () => []).push({ workload, podSet, pods });
    }
  }
  return all;
}
