import { InvariantError, defined } from '@sluice/api';
import { sliceCount, unitAt, type Demand } from './demand.ts';
import { childrenOf, levelOf, type DomainCapacity } from './domain-capacity.ts';

/** What one domain is to take. */
export interface DomainShare {
  readonly capacity: DomainCapacity;
  readonly pods: number;
  readonly hasLeader: boolean;
}

export type Shares = readonly DomainShare[];

/** One way to place the whole slices, and the domain that an incomplete last slice must then stay in. */
export interface SlicePlacement {
  readonly shares: Shares;
  readonly scope: DomainCapacity;
}

/** The Pods to distribute. */
type Load = Omit<DomainShare, 'capacity'>;
type Order = (a: DomainCapacity, b: DomainCapacity) => number;

/** Required and preferred requests take the largest domains first. Unconstrained ones fill the smallest gaps first. */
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
function podsIn(capacity: DomainCapacity, demand: Demand, withLeader: boolean): number {
  const level = levelOf(capacity);
  if (level <= demand.slice.level)
    return (withLeader ? capacity.slicesWithLeader : capacity.slices) * demand.slice.size;
  const unit = unitAt(demand, level);
  return Math.floor((withLeader ? capacity.podsWithLeader : capacity.pods) / unit) * unit;
}

/** The earliest domain that can take the leader and still leave the list enough capacity for the Pods. */
function leaderHostIn(list: readonly DomainCapacity[], pods: number, demand: Demand): DomainCapacity | undefined {
  const spare = list.reduce((sum, capacity) => sum + podsIn(capacity, demand, false), -pods);
  return list.find((host) => host.hostsLeader && podsIn(host, demand, false) - podsIn(host, demand, true) <= spare);
}

/** Hands the load to domains in the order given, each taking all it can. The load must fit in the list. */
function fill(list: readonly DomainCapacity[], { pods, hasLeader }: Load, demand: Demand): DomainShare[] {
  const host = hasLeader ? leaderHostIn(list, pods, demand) : undefined;
  const queue = host ? [host, ...list.filter((other) => other !== host)] : list;
  const shares: DomainShare[] = [];
  let left = pods;
  for (const [turn, capacity] of queue.entries()) {
    const leads = capacity === host;
    const usable = podsIn(capacity, demand, leads);
    if (usable >= left) {
      const rest = { pods: left, hasLeader: leads };
      const last = demand.mode === 'unconstrained' ? capacity : tightest(queue.slice(turn), rest, demand);
      return [...shares, { capacity: last, ...rest }];
    }
    if (usable > 0 || leads) shares.push({ capacity, pods: usable, hasLeader: leads });
    left -= usable;
  }
  throw new InvariantError(`The domains that were measured to fit ${pods} Pods have no room for ${left} of them`);
}

const levelOfShares = ([first]: Shares): number => levelOf(defined(first, 'No domain was chosen').capacity);

/** Each domain hands its own share to its own children, down to `level`. */
export function handDown(shares: Shares, level: number, demand: Demand): Shares {
  if (levelOfShares(shares) >= level) return shares;
  const order = plainOrder(demand);
  const below = shares.flatMap((share) => fill(childrenOf(share.capacity).sort(order), share, demand));
  return handDown(below, level, demand);
}

/** The best fit for the load among the domains with the same score as the first, which is known to take it. */
function tightest(list: readonly DomainCapacity[], { pods, hasLeader }: Load, demand: Demand): DomainCapacity {
  return list.reduce((best, other) => {
    const usable = podsIn(other, demand, hasLeader);
    const covers = other.score === best.score && usable >= pods && (other.hostsLeader || !hasLeader);
    return covers && usable < podsIn(best, demand, hasLeader) ? other : best;
  });
}

/** Spreads the whole load over several domains. */
export function spread(domains: readonly DomainCapacity[], demand: Demand): DomainShare[] {
  const load = wholeLoad(demand);
  const host = demand.leader && leaderHostIn(domains.toSorted(leaderOrder(demand)), load.pods, demand);
  const others = domains.filter((other) => other !== host).sort(plainOrder(demand));
  return fill(host ? [host, ...others] : others, load, demand);
}

/** Descends to the slice level. At each step the children of all chosen domains compete for the whole load. */
export function narrow(shares: Shares, demand: Demand): Shares {
  if (levelOfShares(shares) >= demand.slice.level) return shares;
  const children = shares.flatMap(({ capacity }) => childrenOf(capacity));
  return narrow(fill(children.sort(plainOrder(demand)), wholeLoad(demand), demand), demand);
}
