import { EXCLUDED, type Scorer } from '../room/eligibility.ts';
import type { RoomView } from '../room/ledger.ts';
import type { Room } from '../room/room.ts';
import type { Domain } from '../room/tree.ts';
import { unitAt, type Demand, type Member } from './demand.ts';

/** How much of a demand fits in one domain. Without a leader to place, every domain counts as hosting it for free. */
export interface Capacity {
  readonly domain: Domain;
  /** Its place among the domains of its level, in order of their paths. */
  readonly order: number;
  /** Those that could take anything. */
  readonly children: readonly Capacity[];
  readonly pods: number;
  /** Always 0 below the slice level. */
  readonly slices: number;
  readonly hostsLeader: boolean;
  readonly podsWithLeader: number;
  readonly slicesWithLeader: number;
  /** How much the Pods' node affinity prefers it. */
  readonly score: number;
}

/** One resource that a Pod needs. */
export interface Need {
  readonly resource: string;
  readonly room: Float64Array;
  readonly amount: number;
  /** What the leader takes of it. */
  readonly leaderAmount: number;
}

interface Gauges {
  readonly workers: readonly Need[];
  readonly leader: readonly Need[] | undefined;
  readonly scoreForWorkers: Scorer;
  readonly scoreForLeader: Scorer | undefined;
}

const NO_CHILDREN: readonly Capacity[] = [];

export const levelOf = ({ domain }: Capacity): number => domain.path.length - 1;

/** The domains of a level that lie in `root`, in order of their paths, or `root` itself if it is no wider. */
export function domainsAt(root: Capacity, level: number): Capacity[] {
  const found: Capacity[] = [];
  const visit = (capacity: Capacity): void => {
    if (levelOf(capacity) >= level) found.push(capacity);
    else capacity.children.forEach(visit);
  };
  visit(root);
  return found;
}

/** What was measured of each domain above the leaves, and how many leaves it has. It holds until their room changes. */
export type Readings = Map<Domain, { readonly capacity: Capacity | undefined; readonly leaves: number }>;

/** Counts what fits in `within` and in each domain below it, in one pass over the nodes that have no reading. */
export function measure(room: Room, view: RoomView, within: Domain, demand: Demand, readings?: Readings): Capacity {
  const { workers, leader } = demand;
  const gauges: Gauges = {
    workers: needsOf(view, workers, leader),
    leader: leader && needsOf(view, leader),
    scoreForWorkers: room.scorer(workers.filter),
    scoreForLeader: leader && room.scorer(leader.filter),
  };
  let leaves = 0;
  const visit = (domain: Domain): Capacity | undefined => {
    if (domain.hosts.length > 0) return measureLeaf(domain, leaves++, gauges, demand);
    const reading = readings?.get(domain);
    if (reading) {
      leaves += reading.leaves;
      return reading.capacity;
    }
    const first = leaves;
    const children: Capacity[] = [];
    for (const child of domain.children) {
      const capacity = visit(child);
      if (capacity) children.push(capacity);
    }
    const capacity = children.length > 0 ? sumUp(domain, children, demand) : undefined;
    readings?.set(domain, { capacity, leaves: leaves - first });
    return capacity;
  };
  return visit(within) ?? sumUp(within, [], demand);
}

/** A domain's capacity, given that of its children. The leader goes where it costs the least. */
export function sumUp(domain: Domain, children: readonly Capacity[], demand: Demand): Capacity {
  const level = domain.path.length - 1;
  const unit = level < demand.slice.level ? 1 : unitAt(demand, level + 1);
  let [pods, slices, score, podsLost, slicesLost] = [0, 0, 0, Infinity, Infinity];
  for (const child of children) {
    const usable = Math.floor(child.pods / unit) * unit;
    pods += usable;
    slices += child.slices;
    score += child.score;
    if (!child.hostsLeader) continue;
    podsLost = Math.min(podsLost, usable - Math.floor(child.podsWithLeader / unit) * unit);
    slicesLost = Math.min(slicesLost, child.slices - child.slicesWithLeader);
  }
  const podsWithLeader = Math.max(0, pods - podsLost);
  const size = level === demand.slice.level ? demand.slice.size : undefined;
  return {
    domain,
    order: children[0]?.order ?? 0,
    children,
    pods,
    slices: size ? Math.floor(pods / size) : slices,
    hostsLeader: podsLost < Infinity,
    podsWithLeader,
    slicesWithLeader: size ? Math.floor(podsWithLeader / size) : Math.max(0, slices - slicesLost),
    score,
  };
}

export function needsOf(view: RoomView, { size }: Member, leader?: Member): Need[] {
  return [...size].map(([resource, amount]) => ({
    resource,
    room: view.column(resource),
    amount: Number(amount),
    leaderAmount: Number(leader?.size.get(resource) ?? 0n),
  }));
}

function measureLeaf(domain: Domain, order: number, gauges: Gauges, demand: Demand): Capacity | undefined {
  const { workers, leader, scoreForWorkers, scoreForLeader } = gauges;
  let pods = 0;
  let score = 0;
  let podsLost = leader ? Infinity : 0;
  for (const host of domain.hosts) {
    const hostScore = scoreForWorkers(host);
    const fit = hostScore === EXCLUDED ? 0 : fitting(workers, host.row, 0);
    pods += fit;
    score += Math.max(0, hostScore);
    if (leader && scoreForLeader!(host) !== EXCLUDED && fitting(leader, host.row, 0) > 0) {
      podsLost = Math.min(podsLost, fit && fit - fitting(workers, host.row, 1));
    }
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
  return { domain, order, children: NO_CHILDREN, pods, slices, hostsLeader, podsWithLeader, slicesWithLeader, score };
}

/** How many Pods fit in a row of the ledger, next to that many leaders. */
function fitting(needs: readonly Need[], row: number, leaders: number): number {
  let least = Infinity;
  for (const { room, amount, leaderAmount } of needs) {
    least = Math.min(least, ((room[row] ?? 0) - leaders * leaderAmount) / amount);
  }
  return Math.max(0, Math.floor(least));
}

/** The needs, against one row that holds the room of a whole leaf. */
function pool(needs: readonly Need[], { hosts, account }: Domain): Need[] {
  return needs.map((need) => {
    const total = hosts.reduce((sum, { row }) => sum + (need.room[row] ?? 0), need.room[account!.row] ?? 0);
    return { ...need, room: Float64Array.of(total) };
  });
}
