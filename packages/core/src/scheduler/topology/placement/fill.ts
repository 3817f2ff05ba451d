import { childrenOf, levelOf, type Capacity } from './capacity.ts';
import { sliceCount, unitAt, type Demand } from './demand.ts';

/** What one domain is to take. */
export interface Share {
  readonly capacity: Capacity;
  readonly pods: number;
  readonly hasLeader: boolean;
}

/** One way to place the whole slices, and the domain that a short slice must then stay in. */
export interface Opening {
  readonly shares: readonly Share[];
  readonly scope: Capacity;
}

/** What is to be handed out. */
type Load = Omit<Share, 'capacity'>;
type Order = (a: Capacity, b: Capacity) => number;

/** Requests for closeness go to the roomiest domains first. The others fill the smallest gaps first. */
const directionOf = ({ mode }: Demand): number => (mode === 'unconstrained' ? 1 : -1);

export function plainOrder(demand: Demand): Order {
  const direction = directionOf(demand);
  return (a, b) => b.score - a.score || direction * (a.slices - b.slices) || a.pods - b.pods || a.order - b.order;
}

export function leaderOrder(demand: Demand, direction = directionOf(demand)): Order {
  return (a, b) =>
    Number(b.hostsLeader) - Number(a.hostsLeader) ||
    b.score - a.score ||
    direction * (a.slicesWithLeader - b.slicesWithLeader) ||
    a.podsWithLeader - b.podsWithLeader ||
    a.order - b.order;
}

/** All of a demand's whole slices, and its leader. */
export function wholeLoad(demand: Demand): Load {
  return { pods: sliceCount(demand) * demand.slice.size, hasLeader: demand.leader !== undefined };
}

/** How many Pods a domain can take without splitting a slice. */
function offerOf(capacity: Capacity, demand: Demand, withLeader: boolean): number {
  const level = levelOf(capacity);
  if (level <= demand.slice.level)
    return (withLeader ? capacity.slicesWithLeader : capacity.slices) * demand.slice.size;
  const unit = unitAt(demand, level);
  return Math.floor((withLeader ? capacity.podsWithLeader : capacity.pods) / unit) * unit;
}

/** The earliest domain that can take the leader and still leave the list enough room for the Pods. */
export function leaderHostIn(list: readonly Capacity[], pods: number, demand: Demand): Capacity | undefined {
  const spare = list.reduce((sum, capacity) => sum + offerOf(capacity, demand, false), -pods);
  return list.find((host) => host.hostsLeader && offerOf(host, demand, false) - offerOf(host, demand, true) <= spare);
}

/** Hands the load to domains in the order given, each taking all it can. The list must have room for it. */
export function fill(list: readonly Capacity[], { pods, hasLeader }: Load, demand: Demand): Share[] {
  const host = hasLeader ? leaderHostIn(list, pods, demand) : undefined;
  const queue = host ? [host, ...list.filter((other) => other !== host)] : list;
  const shares: Share[] = [];
  let left = pods;
  for (const [turn, capacity] of queue.entries()) {
    const leads = capacity === host;
    const offer = offerOf(capacity, demand, leads);
    if (offer >= left) {
      const rest = { pods: left, hasLeader: leads };
      const last = demand.mode === 'unconstrained' ? capacity : tightest(queue.slice(turn), rest, demand);
      return [...shares, { capacity: last, ...rest }];
    }
    if (offer > 0 || leads) shares.push({ capacity, pods: offer, hasLeader: leads });
    left -= offer;
  }
  throw new Error(`The domains that were measured to fit ${pods} Pods have no room for ${left} of them`);
}

/** Each domain hands its own share to its own children, down to `level`. */
export function handDown(shares: readonly Share[], level: number, demand: Demand): readonly Share[] {
  if (levelOf(shares[0]!.capacity) >= level) return shares;
  const order = plainOrder(demand);
  const below = shares.flatMap((share) => fill(childrenOf(share.capacity).sort(order), share, demand));
  return handDown(below, level, demand);
}

/** Of the domains that are preferred as much as the first, which takes the load, the first that wastes the least. */
function tightest(list: readonly Capacity[], { pods, hasLeader }: Load, demand: Demand): Capacity {
  return list.reduce((best, other) => {
    const offer = offerOf(other, demand, hasLeader);
    const covers = other.score === best.score && offer >= pods && (other.hostsLeader || !hasLeader);
    return covers && offer < offerOf(best, demand, hasLeader) ? other : best;
  });
}
