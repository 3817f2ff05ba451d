import { SAME_NODE } from '../conflicts.ts';
import type { NodesInView } from '../nodes/capacity.ts';
import { exclusionOf } from '../nodes/eligibility.ts';
import { hostsIn, type Domain } from '../nodes/tree.ts';
import type { Demand, PodSetDemand } from './demand.ts';
import { domainsAt, type DomainCapacity } from './domain-capacity.ts';
import { conflictKeys, isLocalKey, limitsOf } from './limits.ts';
import { needsOf } from './measure.ts';

/** The Pods do not fit: there are too few nodes, or too few in one domain. */
export interface Shortage {
  /** The level that all the Pods must share a domain of, if there is one. */
  readonly level: string | undefined;
  /** `needed` and `fit` count slices of this many Pods. */
  readonly sliceSize: number;
  readonly needed: number;
  /** The most that fit, in the best domain of `level` or else altogether. */
  readonly fit: number;
  readonly hostsLeader: boolean;
  /** Left out where only other Workloads are in the way, since counting them visits every node. */
  readonly exclusions?: Exclusions;
}

export interface Exclusions {
  /** With those that are cordoned or not ready. */
  readonly nodes: number;
  /** Why a node takes only one of the Pods, if so. */
  readonly onePerNode?: string;
  /** How many of the nodes can take no Pod at all. */
  readonly byCause: readonly { readonly cause: string; readonly nodes: number }[];
}

export interface FailureSubject {
  readonly flavor: string;
  /** In alphabetical order. */
  readonly podSets: readonly string[];
  /** Whether there is room, and a spreading rule forbids it. */
  readonly isOverShare?: true;
}

/** Why a pod set, or a group of them, cannot be placed in a flavor. `problem` is only for showing. */
export type PlacementFailure = FailureSubject & ({ readonly shortage: Shortage } | { readonly problem: string });

export function shortageOf(root: DomainCapacity, demand: Demand): Shortage {
  const { levels, mode, workers, slice, leader } = demand;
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

const describeKey = (key: string): string => (key === SAME_NODE ? 'a host port' : 'Pod anti-affinity');

export function exclusionsOf(flavor: string, within: Domain, podSet: PodSetDemand, context: NodesInView): Exclusions {
  const { count, conflictSpec, filter } = podSet;
  const limits = limitsOf(conflictSpec, context);
  const own = count > 1 ? conflictKeys(context.capacity, conflictSpec, conflictSpec).find(isLocalKey) : undefined;
  const needs = needsOf(context.view, podSet).sort((a, b) => a.resource.localeCompare(b.resource));
  const nodes = hostsIn(within);
  const causes = nodes.flatMap(({ info, row }) => {
    const key = limits?.excludedBy.get(row);
    const lacking = needs.find(({ free, amount }) => (free[row] ?? 0) < amount);
    const other = key === undefined ? lacking && `too little ${lacking.resource}` : describeKey(key);
    return exclusionOf(info, filter) ?? other ?? [];
  });
  const outOfUse = context.capacity.outOfUseIn(flavor, within.path).map((state) => `being ${state}`);
  const groups = Map.groupBy([...causes, ...outOfUse].sort(), (cause) => cause);
  return {
    nodes: nodes.length + outOfUse.length,
    ...(own !== undefined && { onePerNode: describeKey(own) }),
    byCause: Array.from(groups, ([cause, { length }]) => ({ cause, nodes: length })),
  };
}

export function describeFailure(failure: PlacementFailure): string {
  if ('problem' in failure) return `flavor ${failure.flavor} cannot place it: ${failure.problem}`;
  const { level, sliceSize, needed, fit, hostsLeader, exclusions } = failure.shortage;
  const { nodes, byCause = [], onePerNode } = exclusions ?? {};
  if (nodes === 0) return `flavor ${failure.flavor} has no node for it`;
  const where = level ? `the best ${level} of flavor ${failure.flavor}` : `flavor ${failure.flavor}`;
  const units = sliceSize > 1 ? `slices of ${sliceSize} Pods` : 'Pods';
  const summary = hostsLeader
    ? `${where} has room for ${fit} of ${needed} ${units}${onePerNode ? `, as ${onePerNode} allows one Pod on a node` : ''}`
    : `${where} has no room for the leader`;
  const causes = byCause.map(({ cause, nodes: count }) => `${count} by ${cause}`);
  return causes.length > 0 ? `${summary} (of ${nodes} nodes, these are excluded: ${causes.join(', ')})` : summary;
}

/** Such as "2 nodes of flavor f are cordoned", for each state that keeps the Pods off nodes and that may pass. */
export function describeOutOfUse(failure: PlacementFailure): string[] {
  const byCause = ('shortage' in failure && failure.shortage.exclusions?.byCause) || [];
  return byCause.flatMap(({ cause, nodes }) => {
    const state = cause.replace(/^being /, '').replace(/^the taint /, 'tainted ');
    const [noun, verb] = nodes > 1 ? ['nodes', 'are'] : ['node', 'is'];
    return state === cause ? [] : `${nodes} ${noun} of flavor ${failure.flavor} ${verb} ${state}`;
  });
}
