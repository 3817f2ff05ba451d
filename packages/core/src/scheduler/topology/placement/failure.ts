import { SAME_NODE } from '../conflicts.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import { exclusionOf } from '../nodes/eligibility.ts';
import type { CapacityView } from '../nodes/table.ts';
import { hostsIn, type Domain } from '../nodes/tree.ts';
import type { PodSetDemand, TopologyDemand } from './demand.ts';
import { domainsAt, type DomainCapacity } from './domain-capacity.ts';
import { conflictKeys, isLocalKey, limitsOf } from './limits.ts';
import { needsOf } from './measure.ts';

/** Too few nodes, or too far apart. */
export interface Shortage {
  /** The level that all the Pods must share a domain of, if there is one. */
  readonly level: string | undefined;
  /** `needed` and `fit` count slices of this many Pods. */
  readonly sliceSize: number;
  readonly needed: number;
  /** The most that fit, in the best domain of `level` or else altogether. */
  readonly fit: number;
  readonly hostsLeader: boolean;
  /** Left out where only other Workloads are in the way, since it takes a look at every node. */
  readonly exclusions?: Exclusions;
}

export interface Exclusions {
  readonly nodes: number;
  /** Why a node takes only one of the Pods, if so. */
  readonly onePerNode?: string;
  /** How many of the nodes can take no Pod at all. */
  readonly byCause: readonly { readonly cause: string; readonly nodes: number }[];
}

/** Why a pod set, or a group of them, has no place in a flavor. */
export type PlacementFailure = {
  readonly flavor: string;
  /** In alphabetical order. */
  readonly podSets: readonly string[];
} & ({ readonly shortage: Shortage } | { readonly problem: string });

export function shortageOf(root: DomainCapacity, demand: TopologyDemand, levels: readonly string[]): Shortage {
  const { mode, workers, slice, leader } = demand;
  const hosts = domainsAt(root, mode === 'required' ? demand.level : -1, ({ hostsLeader }) => hostsLeader);
  const needed = Math.ceil(workers.count / slice.size);
  const most = hosts.reduce((best, { slicesWithLeader }) => Math.max(best, slicesWithLeader), 0);
  return {
    level: mode === 'required' ? levels[demand.level] : undefined,
    sliceSize: slice.size,
    needed,
    fit: Math.min(most, needed - 1),
    hostsLeader: !leader || hosts.length > 0,
  };
}

export function exclusionsOf(
  within: Domain,
  member: PodSetDemand,
  capacity: NodeCapacity,
  view: CapacityView,
): Exclusions {
  const limits = limitsOf(capacity, view, member.conflictSpec);
  const own =
    member.count > 1 ? conflictKeys(capacity, member.conflictSpec, member.conflictSpec).find(isLocalKey) : undefined;
  const needs = needsOf(view, member).sort((a, b) => a.resource.localeCompare(b.resource));
  const nodes = hostsIn(within);
  const causes = nodes.flatMap(({ info, row }) => {
    const lacking = needs.find((need) => (need.capacity[row] ?? 0) < need.amount);
    return (
      exclusionOf(info, member.filter) ?? limits?.causeAt(row) ?? (lacking ? `too little ${lacking.resource}` : [])
    );
  });
  const groups = Map.groupBy(causes, (cause) => cause);
  return {
    nodes: nodes.length,
    ...(own !== undefined && { onePerNode: own === SAME_NODE ? 'a host port' : 'Pod anti-affinity' }),
    byCause: [...groups.keys()].sort().map((cause) => ({ cause, nodes: groups.get(cause)!.length })),
  };
}

export function describeFailure(failure: PlacementFailure): string {
  if ('problem' in failure) return `flavor ${failure.flavor} cannot place it: ${failure.problem}`;
  const { level, sliceSize, needed, fit, hostsLeader, exclusions } = failure.shortage;
  const { nodes, byCause = [], onePerNode } = exclusions ?? {};
  if (nodes === 0) return `flavor ${failure.flavor} has no ready node for it`;
  const where = level ? `the best ${level} of flavor ${failure.flavor}` : `flavor ${failure.flavor}`;
  const units = sliceSize > 1 ? `slices of ${sliceSize} Pods` : 'Pods';
  const capacity = hostsLeader
    ? `${where} has room for ${fit} of ${needed} ${units}${onePerNode ? `, as ${onePerNode} allows one Pod on a node` : ''}`
    : `${where} has no room for the leader`;
  const causes = byCause.map(({ cause, nodes: count }) => `${count} by ${cause}`);
  return causes.length > 0 ? `${capacity} (of ${nodes} nodes, these are excluded: ${causes.join(', ')})` : capacity;
}
