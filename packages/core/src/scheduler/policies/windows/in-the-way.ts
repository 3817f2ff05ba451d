// The fewest Workloads that must end for windows to be met. `Evict` stops them, and `Drain` names them in its status.
import { addTo } from '../../../base/amounts.ts';
import { getOrCreate } from '../../../base/maps.ts';
import type { ReservedWorkload } from '../../model/workload-info.ts';
import { amountIn, type FlavorResource } from '../../quota/flavor-resources.ts';
import type { QuotaNode } from '../../quota/tree.ts';
import type { NodeCapacity } from '../../topology/nodes/capacity.ts';
import { excessOver, nominalOf, takes, type HeldBy, type Limit, type Pools } from './limits.ts';
import type { Window } from './openings.ts';
import { isUnder } from './set-aside.ts';

/** Windows to make room for, with the limits and pools of all that are open together with them. */
export interface Demand {
  readonly windows: readonly Window[];
  readonly limits: readonly Limit[];
  readonly pools: Pools;
}

/** `holders` are all that would still hold quota, those that should go first at the front. */
export function inTheWayOf(
  { windows, limits: all, pools }: Demand,
  holders: readonly ReservedWorkload[],
  capacity: NodeCapacity,
): Map<ReservedWorkload, Window> {
  const chosen = onNodesOf(windows, holders, capacity);
  const limits = all.filter(({ flavorResource }) => windows.some(({ setAside }) => takes(setAside, flavorResource)));
  if (limits.length === 0) return chosen;

  const sums = new Map<QuotaNode, Map<FlavorResource, bigint>>();
  const count = ({ quota }: ReservedWorkload, sign: bigint): void => {
    for (let node: QuotaNode | undefined = quota.queue.node; node; node = node.parent) {
      const ofNode = getOrCreate(sums, node, () => new Map());
      for (const { flavorResource, amount } of quota.charges) addTo(ofNode, flavorResource, sign * amount);
    }
  };
  const heldBy: HeldBy = (node, flavorResource) => sums.get(node)?.get(flavorResource) ?? 0n;
  const excessOf = (limit: Limit): bigint => excessOver(limit, pools, heldBy);
  for (const holder of holders) if (!chosen.has(holder)) count(holder, 1n);

  const forQuota: ReservedWorkload[] = [];
  // Once the targets are within their limits, what is still missing has been borrowed.
  for (const limit of limits.toSorted(
    (a, b) => Number(b.isOfTarget) - Number(a.isOfTarget) || a.scope.height - b.scope.height,
  )) {
    const { scope, flavorResource, isOfTarget } = limit;
    let excess = excessOf(limit);
    for (const holder of holders) {
      if (excess <= 0n) break;
      const { node } = holder.quota.queue;
      if (chosen.has(holder) || amountIn(holder.quota.charges, flavorResource) === 0n || !isUnder(node, scope))
        continue;
      const cause = windows.find(({ setAside }) => takes(setAside, flavorResource) && !setAside.named.has(node));
      if (!cause || (!isOfTarget && heldBy(node, flavorResource) <= nominalOf(node, flavorResource))) continue;
      count(holder, -1n);
      excess = excessOf(limit);
      chosen.set(holder, cause);
      forQuota.push(holder);
    }
  }
  // What no choice could free is no cause to keep a Workload among them.
  const least = limits.map(excessOf);
  for (const holder of forQuota.reverse()) {
    count(holder, 1n);
    const isNeeded = limits.some((limit, index) => excessOf(limit) > 0n && excessOf(limit) > least[index]!);
    if (isNeeded) count(holder, -1n);
    else chosen.delete(holder);
  }
  return chosen;
}

function onNodesOf(
  windows: readonly Window[],
  holders: readonly ReservedWorkload[],
  capacity: NodeCapacity,
): Map<ReservedWorkload, Window> {
  const found = new Map<ReservedWorkload, Window>();
  for (const window of windows) {
    const { leaves, nodes, target, named } = window.setAside;
    // Another flavor may have the same nodes as its leaves.
    const hosts = nodes
      .values()
      .flatMap((name) => (capacity.node(name) ? [capacity.node(name)?.hostname ?? name] : []));
    const keys = new Set([...new Set([...leaves, ...hosts])].flatMap((leaf) => capacity.workloadsAt(leaf)));
    for (const holder of keys.size > 0 ? holders : []) {
      const { node } = holder.quota.queue;
      if (keys.has(holder.facts.key) && isUnder(node, target) && !named.has(node)) found.set(holder, window);
    }
  }
  return found;
}
