import { EXCLUDED, type Scorer } from '../nodes/eligibility.ts';
import type { CapacityView } from '../nodes/ledger.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import type { Domain } from '../nodes/tree.ts';
import { capacityOf, sumUp, type Capacity, type Counts } from './capacity.ts';
import type { Demand, Member } from './demand.ts';
import { NO_LIMIT, conflictsIn, isLocalKey, limitsOf, type Limits } from './limits.ts';

/** One resource that a Pod needs. */
export interface Need {
  readonly resource: string;
  readonly room: Float64Array;
  readonly amount: number;
  /** What the leader takes of it. */
  readonly leaderAmount: number;
}

/** What a demand is held against. */
export interface Gauges {
  readonly workers: readonly Need[];
  readonly leader: readonly Need[] | undefined;
  readonly scoreForWorkers: Scorer;
  readonly scoreForLeader: Scorer | undefined;
  /** See `Limits`. */
  readonly isLocal: boolean;
}

/** Stands for the limits among the resources. */
const LIMITS = '';

export function gaugesOf(room: NodeCapacity, view: CapacityView, { workers, leader }: Demand): Gauges {
  const [forWorkers, forLeader] = [limitsOf(room, view, workers.traits), limitsOf(room, view, leader?.traits)];
  const displacesAll = conflictsIn(room, workers.traits, leader?.traits).some(isLocalKey);
  const asNeeds = (limits: Limits | undefined, leaderAmount: number): Need[] => {
    if (!limits && leaderAmount === 0) return [];
    const pods = limits?.pods ?? new Float64Array(view.column('pods').length).fill(NO_LIMIT);
    return [{ resource: LIMITS, room: pods, amount: 1, leaderAmount }];
  };
  return {
    workers: [...needsOf(view, workers, leader), ...asNeeds(forWorkers, displacesAll ? NO_LIMIT : 0)],
    leader: leader && [...needsOf(view, leader), ...asNeeds(forLeader, 0)],
    scoreForWorkers: room.scorer(workers.filter),
    scoreForLeader: leader && room.scorer(leader.filter),
    isLocal: (forWorkers?.isLocal ?? true) && (forLeader?.isLocal ?? true),
  };
}

/** What was measured of each domain above the leaves, and how many leaves it has. It holds until their room changes. */
export type Readings = Map<Domain, { readonly capacity: Capacity; readonly leaves: number }>;

/** Counts what fits in `within` and in each domain below it, in one pass over the nodes that have no reading. */
export function measure(gauges: Gauges, within: Domain, demand: Demand, known?: Readings): Capacity {
  // A Pod that comes or goes may change the limits of domains that it is not in.
  const readings = gauges.isLocal ? known : undefined;
  const countsIn = leafCounter(gauges, demand);
  let leaves = 0;
  const visit = (domain: Domain): Capacity => {
    const order = leaves;
    let reading = readings?.get(domain);
    if (!reading) {
      const holdsLeaves = domain.rows.length > 0;
      const parts = holdsLeaves ? countsIn(domain) : domain.children.map(visit).filter(isOfUse);
      reading = { capacity: sumUp(domain, order, parts, demand), leaves: holdsLeaves ? parts.length : leaves - order };
      readings?.set(domain, reading);
    }
    leaves = order + reading.leaves;
    return reading.capacity;
  };
  const own = within.hosts.length > 0 ? countLeaf(within, gauges, demand) : undefined;
  return own ? capacityOf(within, 0, own) : visit(within);
}

const isOfUse = ({ parts }: Capacity): boolean => parts.some(Boolean);

/** Counts the leaves of a domain. Most are one node that only the ledger tells apart, and those it never visits. */
function leafCounter(gauges: Gauges, demand: Demand): (parent: Domain) => (Counts | undefined)[] {
  /** By the Pods that fit, and then by how many of those the leader would cost. */
  const known: (Counts | undefined)[][] = [];
  return ({ rows, children }) =>
    rows.map((row, i) => {
      const score = row === undefined ? undefined : gauges.scoreForWorkers(row);
      if (score === undefined || score > 0) return countLeaf(children[i]!, gauges, demand);
      const fit = score === EXCLUDED ? 0 : fitting(gauges.workers, row!, 0);
      const lost = leaderCost(gauges, row!, fit);
      if (fit === 0 && (lost > 0 || !gauges.leader)) return undefined;
      return ((known[fit] ??= [])[Math.min(lost, fit + 1)] ??= countLeaf(children[i]!, gauges, demand));
    });
}

/** How many of the Pods that fit on a node the leader would displace. Infinity if it cannot go there. */
function leaderCost({ workers, leader, scoreForLeader }: Gauges, row: number, fit: number): number {
  if (!leader) return 0;
  if (scoreForLeader!(row) === EXCLUDED || fitting(leader, row, 0) === 0) return Infinity;
  return fit && fit - fitting(workers, row, 1);
}

export function needsOf(view: CapacityView, { size }: Member, leader?: Member): Need[] {
  return [...size].map(([resource, amount]) => ({
    resource,
    room: view.column(resource),
    amount: Number(amount),
    leaderAmount: Number(leader?.size.get(resource) ?? 0n),
  }));
}

/** Nothing if it could take no Pod. */
function countLeaf(domain: Domain, gauges: Gauges, demand: Demand): Counts | undefined {
  const { workers, leader, scoreForWorkers } = gauges;
  let pods = 0;
  let score = 0;
  let podsLost = Infinity;
  for (const { row } of domain.hosts) {
    const hostScore = scoreForWorkers(row);
    const fit = hostScore === EXCLUDED ? 0 : fitting(workers, row, 0);
    pods += fit;
    score += Math.max(0, hostScore);
    podsLost = Math.min(podsLost, leaderCost(gauges, row, fit));
  }
  let hostsLeader = podsLost < Infinity;
  let podsWithLeader = hostsLeader ? pods - podsLost : pods;
  if (domain.account) {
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
    const { room, amount, leaderAmount } = needs[i]!;
    const fit = ((room[row] ?? 0) - leaders * leaderAmount) / amount;
    if (fit < least) least = fit;
  }
  return Math.max(0, Math.floor(least));
}

/** The needs, against one row that holds the room of a whole leaf. */
export function pool(needs: readonly Need[], { hosts, account }: Domain): Need[] {
  return needs
    .filter(({ resource }) => resource !== LIMITS)
    .map((need) => {
      const total = hosts.reduce((sum, { row }) => sum + (need.room[row] ?? 0), need.room[account!.row] ?? 0);
      return { ...need, room: Float64Array.of(total) };
    });
}
