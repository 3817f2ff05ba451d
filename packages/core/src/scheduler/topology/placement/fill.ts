import { sliceCount, unitAt, type TopologyDemand } from './demand.ts';
import { childrenOf, levelOf, type DomainCapacity } from './domain-capacity.ts';

/** What one domain is to take. */
export interface DomainShare {
  readonly capacity: DomainCapacity;
  readonly pods: number;
  readonly hasLeader: boolean;
}

/** One way to place the whole slices, and the domain that a short slice must then stay in. */
export interface SlicePlacement {
  readonly shares: readonly DomainShare[];
  readonly scope: DomainCapacity;
}

/** What is to be handed out. */
type Load = Omit<DomainShare, 'capacity'>;
type Order = (a: DomainCapacity, b: DomainCapacity) => number;

/** Requests for closeness go to the roomiest domains first. The others fill the smallest gaps first. */
const directionOf = ({ mode }: TopologyDemand): number => (mode === 'unconstrained' ? 1 : -1);

export function plainOrder(demand: TopologyDemand): Order {
  const direction = directionOf(demand);
  return (a, b) => b.score - a.score || direction * (a.slices - b.slices) || a.pods - b.pods || a.order - b.order;
}

export function leaderOrder(demand: TopologyDemand, direction = directionOf(demand)): Order {
  return (a, b) =>
    Number(b.hostsLeader) - Number(a.hostsLeader) ||
    b.score - a.score ||
    direction * (a.slicesWithLeader - b.slicesWithLeader) ||
    a.podsWithLeader - b.podsWithLeader ||
    a.order - b.order;
}

/** All of a demand's whole slices, and its leader. */
export function wholeLoad(demand: TopologyDemand): Load {
  return { pods: sliceCount(demand) * demand.slice.size, hasLeader: demand.leader !== undefined };
}

/** How many Pods a domain can take without splitting a slice. */
function usablePods(capacity: DomainCapacity, demand: TopologyDemand, withLeader: boolean): number {
  const level = levelOf(capacity);
  if (level <= demand.slice.level)
    return (withLeader ? capacity.slicesWithLeader : capacity.slices) * demand.slice.size;
  const unit = unitAt(demand, level);
  return Math.floor((withLeader ? capacity.podsWithLeader : capacity.pods) / unit) * unit;
}

/** The earliest domain that can take the leader and still leave the list enough room for the Pods. */
export function leaderHostIn(
  list: readonly DomainCapacity[],
  pods: number,
  demand: TopologyDemand,
): DomainCapacity | undefined {
  const spare = list.reduce((sum, capacity) => sum + usablePods(capacity, demand, false), -pods);
  return list.find(
    (host) => host.hostsLeader && usablePods(host, demand, false) - usablePods(host, demand, true) <= spare,
  );
}

/** Hands the load to domains in the order given, each taking all it can. The list must have room for it. */
export function fill(
  list: readonly DomainCapacity[],
  { pods, hasLeader }: Load,
  demand: TopologyDemand,
): DomainShare[] {
  const host = hasLeader ? leaderHostIn(list, pods, demand) : undefined;
  const queue = host ? [host, ...list.filter((other) => other !== host)] : list;
  const shares: DomainShare[] = [];
  let left = pods;
  for (const [turn, capacity] of queue.entries()) {
    const leads = capacity === host;
    const usable = usablePods(capacity, demand, leads);
    if (usable >= left) {
      const rest = { pods: left, hasLeader: leads };
      const last = demand.mode === 'unconstrained' ? capacity : tightest(queue.slice(turn), rest, demand);
      return [...shares, { capacity: last, ...rest }];
    }
    if (usable > 0 || leads) shares.push({ capacity, pods: usable, hasLeader: leads });
    left -= usable;
  }
  throw new Error(`The domains that were measured to fit ${pods} Pods have no room for ${left} of them`);
}

/** Each domain hands its own share to its own children, down to `level`. */
export function handDown(
  shares: readonly DomainShare[],
  level: number,
  demand: TopologyDemand,
): readonly DomainShare[] {
  if (levelOf(shares[0]!.capacity) >= level) return shares;
  const order = plainOrder(demand);
  const below = shares.flatMap((share) => fill(childrenOf(share.capacity).sort(order), share, demand));
  return handDown(below, level, demand);
}

/** Of the domains that are preferred as much as the first, which takes the load, the first that wastes the least. */
function tightest(list: readonly DomainCapacity[], { pods, hasLeader }: Load, demand: TopologyDemand): DomainCapacity {
  return list.reduce((best, other) => {
    const usable = usablePods(other, demand, hasLeader);
    const covers = other.score === best.score && usable >= pods && (other.hostsLeader || !hasLeader);
    return covers && usable < usablePods(best, demand, hasLeader) ? other : best;
  });
}
