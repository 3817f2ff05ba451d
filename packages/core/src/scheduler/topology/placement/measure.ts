import { assert } from '@sluice/api';
import type { NodesInView } from '../nodes/capacity.ts';
import { EXCLUDED, type Scorer } from '../nodes/eligibility.ts';
import type { CapacityView } from '../nodes/table.ts';
import type { Domain } from '../nodes/tree.ts';
import type { Demand, PodSetDemand } from './demand.ts';
import { capacityOf, sumUp, type DomainCapacity, type FitCounts } from './domain-capacity.ts';
import { NO_LIMIT, conflictKeys, isLocalKey, limitsOf, type Limits } from './limits.ts';

/** One resource that a Pod needs. */
export interface Need {
  readonly resource: string;
  /** What is left of the resource, by row of the capacity table. */
  readonly free: Float64Array;
  readonly amount: number;
  /** What the group's leader takes of the resource. */
  readonly leaderAmount: number;
}

interface RoleInputs {
  readonly needs: readonly Need[];
  readonly score: Scorer;
}

/** All that is needed to count how many Pods of a demand fit on a node. */
export interface FitInputs {
  readonly workers: RoleInputs;
  readonly leader: RoleInputs | undefined;
  /** See `Limits`. */
  readonly isLocal: boolean;
}

/** The name under which `Limits` are treated as one more resource. */
const POD_LIMITS = '';

export function fitInputsOf({ workers, leader }: Demand, nodes: NodesInView): FitInputs {
  const { capacity, view } = nodes;
  const [forWorkers, forLeader] = [limitsOf(workers.conflictSpec, nodes), limitsOf(leader?.conflictSpec, nodes)];
  const displacesAll = conflictKeys(capacity, workers.conflictSpec, leader?.conflictSpec).some(isLocalKey);
  const inputsOf = (own: PodSetDemand, needs: Need[], limits: Limits | undefined, leaderAmount: number): RoleInputs => {
    if (limits || leaderAmount > 0) {
      const free = limits?.pods ?? new Float64Array(view.column('pods').length).fill(NO_LIMIT);
      needs.push({ resource: POD_LIMITS, free, amount: 1, leaderAmount });
    }
    return { needs, score: capacity.eligibility.scorer(own.filter) };
  };
  return {
    workers: inputsOf(workers, needsOf(view, workers, leader), forWorkers, displacesAll ? NO_LIMIT : 0),
    leader: leader && inputsOf(leader, needsOf(view, leader), forLeader, 0),
    isLocal: (forWorkers?.isLocal ?? true) && (forLeader?.isLocal ?? true),
  };
}

/** The cached capacity and leaf count of each domain above the leaves. Valid until usage in the domain changes. */
export type Measurements = Map<Domain, { readonly capacity: DomainCapacity; readonly leaves: number }>;

/** Counts what fits in `within` and in each domain below it, in one pass over the domains that are not cached. */
export function measure(inputs: FitInputs, within: Domain, demand: Demand, known?: Measurements): DomainCapacity {
  // Under anti-affinity wider than a node, a Pod changes the limits of domains that it is not in.
  const cache = inputs.isLocal ? known : undefined;
  const countsIn = leafCounter(inputs, demand);
  let leaves = 0;
  const visit = (domain: Domain): DomainCapacity => {
    const order = leaves;
    let result = cache?.get(domain);
    if (!result) {
      const holdsLeaves = domain.rows.length > 0;
      const parts = holdsLeaves
        ? countsIn(domain)
        : domain.children.map(visit).filter((one) => one.parts.some(Boolean));
      result = { capacity: sumUp(domain, order, parts, demand), leaves: holdsLeaves ? parts.length : leaves - order };
      cache?.set(domain, result);
    }
    leaves = order + result.leaves;
    return result.capacity;
  };
  const own = within.hosts.length > 0 ? countLeaf(within, inputs, demand) : undefined;
  return own ? capacityOf(within, 0, own) : visit(within);
}

/** Counts what fits in each leaf of a domain. Single nodes that fit the same Pods share one result, for speed. */
function leafCounter(inputs: FitInputs, demand: Demand): (parent: Domain) => (FitCounts | undefined)[] {
  /** By the Pods that fit, and then by how many of those the leader would displace. */
  const known: (FitCounts | undefined)[][] = [];
  const { needs, score: scoreOf } = inputs.workers;
  return ({ rows, children }) =>
    rows.map((row, i) => {
      const score = row === undefined ? 0 : scoreOf(row);
      if (row === undefined || score > 0) return countLeaf(children[i]!, inputs, demand);
      const fit = score === EXCLUDED ? 0 : fitting(needs, row, 0);
      const lost = leaderCost(inputs, row, fit);
      if (fit === 0 && (lost > 0 || !inputs.leader)) return undefined;
      return ((known[fit] ??= [])[Math.min(lost, fit + 1)] ??= countLeaf(children[i]!, inputs, demand));
    });
}

/** How many of the Pods that fit on a node the leader would displace. Infinity if the leader cannot go there. */
function leaderCost({ workers, leader }: FitInputs, row: number, fit: number): number {
  if (!leader) return 0;
  if (leader.score(row) === EXCLUDED || fitting(leader.needs, row, 0) === 0) return Infinity;
  return fit && fit - fitting(workers.needs, row, 1);
}

export function needsOf(view: CapacityView, { size }: PodSetDemand, leader?: PodSetDemand): Need[] {
  return [...size].map(([resource, amount]) => ({
    resource,
    free: view.column(resource),
    amount: Number(amount),
    leaderAmount: Number(leader?.size.get(resource) ?? 0n),
  }));
}

/** Undefined if the leaf can take no Pod. */
function countLeaf(domain: Domain, inputs: FitInputs, demand: Demand): FitCounts | undefined {
  const { workers, leader } = inputs;
  let pods = 0;
  let score = 0;
  let podsLost = Infinity;
  for (const { row } of domain.hosts) {
    const hostScore = workers.score(row);
    const fit = hostScore === EXCLUDED ? 0 : fitting(workers.needs, row, 0);
    pods += fit;
    score += Math.max(0, hostScore);
    podsLost = Math.min(podsLost, leaderCost(inputs, row, fit));
  }
  let hostsLeader = podsLost < Infinity;
  let podsWithLeader = hostsLeader ? pods - podsLost : pods;
  if (domain.entry) {
    // Workloads are charged to such a leaf as a whole, so its nodes alone do not tell what is left.
    const pooled = pool(workers.needs, domain);
    hostsLeader &&= !leader || fitting(pool(leader.needs, domain), 0, 0) > 0;
    pods = Math.min(pods, fitting(pooled, 0, 0));
    podsWithLeader = Math.min(podsWithLeader, fitting(pooled, 0, hostsLeader ? 1 : 0));
  }
  if (pods === 0 && score === 0 && !(leader && hostsLeader)) return undefined;
  const size = domain.path.length - 1 === demand.slice.level ? demand.slice.size : Infinity;
  const slices = Math.floor(pods / size);
  const slicesWithLeader = Math.floor(podsWithLeader / size);
  return { pods, slices, hostsLeader, podsWithLeader, slicesWithLeader, score };
}

/** How many Pods fit in a row of the capacity table, beside a number of leaders. */
export function fitting(needs: readonly Need[], row: number, leaders: number): number {
  let least = Infinity;
  for (let i = 0; i < needs.length; i++) {
    const { free, amount, leaderAmount } = needs[i]!;
    const fit = ((free[row] ?? 0) - leaders * leaderAmount) / amount;
    if (fit < least) least = fit;
  }
  return Math.max(0, Math.floor(least));
}

/** The needs, with the free capacity of a whole leaf summed into row 0. */
export function pool(needs: readonly Need[], { hosts, entry }: Domain): Need[] {
  assert(entry, 'A leaf that is a single host was pooled');
  return needs
    .filter(({ resource }) => resource !== POD_LIMITS)
    .map((need) => {
      const total = hosts.reduce((sum, { row }) => sum + (need.free[row] ?? 0), need.free[entry.row] ?? 0);
      return { ...need, free: Float64Array.of(total) };
    });
}
