import type { NodeCapacity } from '../nodes/capacity.ts';
import { EXCLUDED, type Scorer } from '../nodes/eligibility.ts';
import type { CapacityView } from '../nodes/table.ts';
import type { Domain } from '../nodes/tree.ts';
import type { PodSetDemand, TopologyDemand } from './demand.ts';
import { capacityOf, sumUp, type DomainCapacity, type FitCounts } from './domain-capacity.ts';
import { NO_LIMIT, conflictKeys, isLocalKey, limitsOf, type Limits } from './limits.ts';

/** One resource that a Pod needs. */
export interface Need {
  readonly resource: string;
  readonly capacity: Float64Array;
  readonly amount: number;
  /** What the leader takes of it. */
  readonly leaderAmount: number;
}

/** What a demand is held against. */
export interface FitInputs {
  readonly workers: readonly Need[];
  readonly leader: readonly Need[] | undefined;
  readonly scoreForWorkers: Scorer;
  readonly scoreForLeader: Scorer | undefined;
  /** See `Limits`. */
  readonly isLocal: boolean;
}

/** Stands for the limits among the resources. */
const POD_LIMITS = '';

export function fitInputsOf(
  capacity: NodeCapacity,
  view: CapacityView,
  { workers, leader }: TopologyDemand,
): FitInputs {
  const [forWorkers, forLeader] = [
    limitsOf(capacity, view, workers.conflictSpec),
    limitsOf(capacity, view, leader?.conflictSpec),
  ];
  const displacesAll = conflictKeys(capacity, workers.conflictSpec, leader?.conflictSpec).some(isLocalKey);
  const asNeeds = (limits: Limits | undefined, leaderAmount: number): Need[] => {
    if (!limits && leaderAmount === 0) return [];
    const pods = limits?.pods ?? new Float64Array(view.column('pods').length).fill(NO_LIMIT);
    return [{ resource: POD_LIMITS, capacity: pods, amount: 1, leaderAmount }];
  };
  return {
    workers: [...needsOf(view, workers, leader), ...asNeeds(forWorkers, displacesAll ? NO_LIMIT : 0)],
    leader: leader && [...needsOf(view, leader), ...asNeeds(forLeader, 0)],
    scoreForWorkers: capacity.scorer(workers.filter),
    scoreForLeader: leader && capacity.scorer(leader.filter),
    isLocal: (forWorkers?.isLocal ?? true) && (forLeader?.isLocal ?? true),
  };
}

/** What was measured of each domain above the leaves, and how many leaves it has. It holds until their room changes. */
export type Measurements = Map<Domain, { readonly capacity: DomainCapacity; readonly leaves: number }>;

/** Counts what fits in `within` and in each domain below it, in one pass over the nodes that have no reading. */
export function measure(
  inputs: FitInputs,
  within: Domain,
  demand: TopologyDemand,
  known?: Measurements,
): DomainCapacity {
  // A Pod that comes or goes may change the limits of domains that it is not in.
  const measurements = inputs.isLocal ? known : undefined;
  const countsIn = leafCounter(inputs, demand);
  let leaves = 0;
  const visit = (domain: Domain): DomainCapacity => {
    const order = leaves;
    let measurement = measurements?.get(domain);
    if (!measurement) {
      const holdsLeaves = domain.rows.length > 0;
      const parts = holdsLeaves ? countsIn(domain) : domain.children.map(visit).filter(isOfUse);
      measurement = {
        capacity: sumUp(domain, order, parts, demand),
        leaves: holdsLeaves ? parts.length : leaves - order,
      };
      measurements?.set(domain, measurement);
    }
    leaves = order + measurement.leaves;
    return measurement.capacity;
  };
  const own = within.hosts.length > 0 ? countLeaf(within, inputs, demand) : undefined;
  return own ? capacityOf(within, 0, own) : visit(within);
}

const isOfUse = ({ parts }: DomainCapacity): boolean => parts.some(Boolean);

/** Counts the leaves of a domain. Most are one node that only the ledger tells apart, and those it never visits. */
function leafCounter(inputs: FitInputs, demand: TopologyDemand): (parent: Domain) => (FitCounts | undefined)[] {
  /** By the Pods that fit, and then by how many of those the leader would cost. */
  const known: (FitCounts | undefined)[][] = [];
  return ({ rows, children }) =>
    rows.map((row, i) => {
      const score = row === undefined ? undefined : inputs.scoreForWorkers(row);
      if (score === undefined || score > 0) return countLeaf(children[i]!, inputs, demand);
      const fit = score === EXCLUDED ? 0 : fitting(inputs.workers, row!, 0);
      const lost = leaderCost(inputs, row!, fit);
      if (fit === 0 && (lost > 0 || !inputs.leader)) return undefined;
      return ((known[fit] ??= [])[Math.min(lost, fit + 1)] ??= countLeaf(children[i]!, inputs, demand));
    });
}

/** How many of the Pods that fit on a node the leader would displace. Infinity if it cannot go there. */
function leaderCost({ workers, leader, scoreForLeader }: FitInputs, row: number, fit: number): number {
  if (!leader) return 0;
  if (scoreForLeader!(row) === EXCLUDED || fitting(leader, row, 0) === 0) return Infinity;
  return fit && fit - fitting(workers, row, 1);
}

export function needsOf(view: CapacityView, { size }: PodSetDemand, leader?: PodSetDemand): Need[] {
  return [...size].map(([resource, amount]) => ({
    resource,
    capacity: view.column(resource),
    amount: Number(amount),
    leaderAmount: Number(leader?.size.get(resource) ?? 0n),
  }));
}

/** Nothing if it could take no Pod. */
function countLeaf(domain: Domain, inputs: FitInputs, demand: TopologyDemand): FitCounts | undefined {
  const { workers, leader, scoreForWorkers } = inputs;
  let pods = 0;
  let score = 0;
  let podsLost = Infinity;
  for (const { row } of domain.hosts) {
    const hostScore = scoreForWorkers(row);
    const fit = hostScore === EXCLUDED ? 0 : fitting(workers, row, 0);
    pods += fit;
    score += Math.max(0, hostScore);
    podsLost = Math.min(podsLost, leaderCost(inputs, row, fit));
  }
  let hostsLeader = podsLost < Infinity;
  let podsWithLeader = hostsLeader ? pods - podsLost : pods;
  if (domain.entry) {
    // Workloads are charged to such a leaf as a whole, so its nodes alone do not tell what is left.
    const pooled = pool(workers, domain);
    hostsLeader &&= !leader || fitting(pool(leader, domain), 0, 0) > 0;
    pods = Math.min(pods, fitting(pooled, 0, 0));
    podsWithLeader = Math.min(podsWithLeader, fitting(pooled, 0, hostsLeader ? 1 : 0));
  }
  if (pods === 0 && score === 0 && !(leader && hostsLeader)) return undefined;
  const size = domain.path.length - 1 === demand.slice.level ? demand.slice.size : Infinity;
  const slices = Math.floor(pods / size);
  const slicesWithLeader = Math.floor(podsWithLeader / size);
  return { pods, slices, hostsLeader, podsWithLeader, slicesWithLeader, score };
}

/** How many Pods fit in a row of the ledger, next to that many leaders. */
export function fitting(needs: readonly Need[], row: number, leaders: number): number {
  let least = Infinity;
  for (let i = 0; i < needs.length; i++) {
    const { capacity, amount, leaderAmount } = needs[i]!;
    const fit = ((capacity[row] ?? 0) - leaders * leaderAmount) / amount;
    if (fit < least) least = fit;
  }
  return Math.max(0, Math.floor(least));
}

/** The needs, against one row that holds the room of a whole leaf. */
export function pool(needs: readonly Need[], { hosts, entry }: Domain): Need[] {
  return needs
    .filter(({ resource }) => resource !== POD_LIMITS)
    .map((need) => {
      const total = hosts.reduce((sum, { row }) => sum + (need.capacity[row] ?? 0), need.capacity[entry!.row] ?? 0);
      return { ...need, capacity: Float64Array.of(total) };
    });
}
