// Orders the domains that could take a pod set by its spreading rules, and drops those that a Required rule forbids.
import { matchesSelector, parseQuantity } from '@sluice/api';
import { getOrCreate } from '../../../base/maps.ts';
import type { NodeCapacity, NodesInView } from '../nodes/capacity.ts';
import type { Domain, DomainTree } from '../nodes/tree.ts';
import type { PodSetPlacement } from '../nodes/usage.ts';
import { WHOLE, type Spread, type SpreadRule } from '../spreading.ts';
import type { Demand } from './demand.ts';

/** The placement of another Workload, or of its claim, that counts against a pod set. */
export interface Peer {
  readonly workload: string;
  readonly placement: PodSetPlacement;
}

export function peersOf({ workload: self, unit, own }: Spread, flavor: string, capacity: NodeCapacity): Peer[] {
  const namespace = self.slice(0, self.indexOf('/') + 1);
  const selector = typeof own === 'object' ? own.selector : undefined;
  const peers: Peer[] = [];
  for (const [key, usage] of selector ? capacity.usages : []) {
    const [workload = self] = key.startsWith(namespace) ? key.split(' ') : [];
    for (const placement of workload === self ? [] : usage) {
      const theirs = placement.conflictSpec && capacity.constraintsOf(workload, placement.podSet)?.spread;
      if (placement.flavor === flavor && theirs?.unit === unit && matchesSelector(selector, theirs.labels))
        peers.push({ workload, placement });
    }
  }
  return peers;
}

/** Why the rules cannot be followed in this topology. A Preferred rule for a level that it lacks is skipped. */
export function spreadProblem(rules: readonly SpreadRule[], { levels, level, mode }: Demand): string | undefined {
  if (mode !== 'required') return 'spreading needs a required level';
  for (const { topologyKey, enforcementMode } of rules) {
    if (!levels.includes(topologyKey) && enforcementMode === 'Required')
      return `it has no level ${topologyKey} to spread over`;
    if (levels.indexOf(topologyKey) > level)
      return `it cannot spread over ${topologyKey}, which is below its required level`;
  }
  return undefined;
}

/**
 * Ranks a domain, the lowest first, or forbids it. At each rule's level, from the top: one that the group uses and that is
 * within its share; then an unused one; then the least used of the others. A share is that of the domain above.
 */
export function spreadRanker(
  rules: readonly SpreadRule[],
  peers: readonly Peer[],
  tree: DomainTree,
  { capacity, view }: NodesInView,
): (domain: Domain) => number | undefined {
  const workloadsIn = new Map<string, Set<string>>();
  for (const { workload, placement } of peers) {
    const { levels, domains } = placement.assigned;
    for (const { values } of view.timesPlaced(placement) > 0 ? domains : []) {
      const path = capacity.pathOf(tree, levels, values);
      for (let depth = 0; depth <= (path?.length ?? -1); depth++)
        getOrCreate(workloadsIn, path?.slice(0, depth).join('/') ?? '', () => new Set()).add(workload);
    }
  }
  const countAt = ({ path }: Domain, depth: number): number =>
    workloadsIn.get(path.slice(0, depth).join('/'))?.size ?? 0;
  const applied = tree.spec.levels.flatMap((key, level) =>
    rules
      .filter(({ topologyKey }) => topologyKey === key)
      .map((rule) => ({
        level,
        most: parseQuantity(rule.maxShareAllowingPlacement),
        isRequired: rule.enforcementMode === 'Required',
      })),
  );
  return (domain) => {
    let rank = 0;
    for (const { level, most, isRequired } of applied) {
      const count = countAt(domain, level + 1);
      const isOver = BigInt(count) * WHOLE > most * BigInt(countAt(domain, level));
      if (isOver && isRequired) return undefined;
      rank = rank * (peers.length + 2) + (isOver ? 1 + count : Number(count === 0));
    }
    return rank;
  };
}
