// Balanced placement: as few domains as possible, and the smallest share among them as large as possible.
import { sliceCount, type Demand } from './demand.ts';
import { childrenOf, domainsAt, sumUp, type DomainCapacity } from './domain-capacity.ts';
import { handDown, leaderOrder, plainOrder, wholeLoad, type DomainShare, type SlicePlacement } from './fill.ts';
import { tightestSet } from './tightest-set.ts';

/** The children of one domain, without those that are too small for a share of `threshold` slices. */
interface Candidate {
  readonly scope: DomainCapacity;
  readonly siblings: readonly DomainCapacity[];
  readonly threshold: number;
  readonly siblingsNeeded: number;
}

export function balance(root: DomainCapacity, demand: Demand): SlicePlacement | undefined {
  const [best] = domainsAt(root, demand.level - 1)
    .flatMap((scope) => candidateIn(scope, demand) ?? [])
    .sort((a, b) => b.threshold - a.threshold || a.siblingsNeeded - b.siblingsNeeded);
  if (!best) return undefined;
  const siblings = unitsAreChildren(demand)
    ? tightestCover(best.siblings.toSorted(evenestFirst), demand)
    : best.siblings;
  const units = unitsOf(siblings, demand).toSorted((a, b) => a.order - b.order);
  const shares = shareOut(tightestCover(units, demand), best.threshold, demand);
  return shares && { shares: handDown(shares, demand.slice.level, demand), scope: best.scope };
}

/** Pods are balanced over units: the domains one level below the requested one, unless slices are at that level. */
const unitsAreChildren = ({ level, slice }: Demand): boolean => level < slice.level;

function unitsOf(siblings: readonly DomainCapacity[], demand: Demand): readonly DomainCapacity[] {
  return unitsAreChildren(demand) ? siblings.flatMap((sibling) => childrenOf(sibling)) : siblings;
}

function candidateIn(scope: DomainCapacity, demand: Demand): Candidate | undefined {
  const taken = greedily(unitsOf(childrenOf(scope), demand), demand);
  const [first, last] = [taken[0], taken.at(-1)];
  if (!first || !last) return undefined;
  const besideLeader = demand.leader ? first.slicesWithLeader : Infinity;
  const highest = Math.min(Math.floor(sliceCount(demand) / taken.length), last.slices, besideLeader);
  for (const threshold of new Set([highest, Math.min(highest, last.slicesWithLeader)])) {
    const siblings = threshold > 0 ? pruned(childrenOf(scope), threshold, demand) : [];
    const siblingsNeeded = greedily(siblings, demand).length;
    if (siblingsNeeded > 0) return { scope, siblings, threshold, siblingsNeeded };
  }
  return undefined;
}

/** The largest domains that cover the demand, the leader's first. Empty if all together do not. */
function greedily(domains: readonly DomainCapacity[], demand: Demand): DomainCapacity[] {
  const host = demand.leader && domains.toSorted(leaderOrder(demand))[0];
  if (demand.leader && !host?.hostsLeader) return [];
  const taken = host ? [host] : [];
  let left = sliceCount(demand) - (host?.slicesWithLeader ?? 0);
  for (const capacity of domains.toSorted(plainOrder(demand))) {
    if (left <= 0) break;
    if (capacity === host || capacity.slices === 0) continue;
    taken.push(capacity);
    left -= capacity.slices;
  }
  return left > 0 ? [] : taken;
}

function pruned(siblings: readonly DomainCapacity[], threshold: number, demand: Demand): DomainCapacity[] {
  const largeEnough = (domains: readonly DomainCapacity[]): DomainCapacity[] =>
    domains
      .filter(({ slices }) => slices >= threshold)
      .map((capacity) =>
        capacity.slicesWithLeader >= threshold
          ? capacity
          : { ...capacity, hostsLeader: false, podsWithLeader: 0, slicesWithLeader: 0 },
      );
  const recounted = (sibling: DomainCapacity): DomainCapacity =>
    sumUp(sibling.domain, sibling.order, largeEnough(childrenOf(sibling)), demand);
  return largeEnough(siblings.map((sibling) => (sibling.parts.length > 0 ? recounted(sibling) : sibling)));
}

function tightestCover(domains: readonly DomainCapacity[], demand: Demand): readonly DomainCapacity[] {
  const { pods, hasLeader } = wholeLoad(demand);
  return tightestSet(domains, greedily(domains, demand).length, pods, hasLeader);
}

function evenestFirst(a: DomainCapacity, b: DomainCapacity): number {
  return (
    Number(b.hostsLeader) - Number(a.hostsLeader) ||
    b.slicesWithLeader - a.slicesWithLeader ||
    entropyOf(b) - entropyOf(a) ||
    a.order - b.order
  );
}

function entropyOf(capacity: DomainCapacity): number {
  const { pods } = capacity;
  return childrenOf(capacity).reduce((sum, child) => sum - (child.pods / pods) * Math.log2(child.pods / pods), 0);
}

/** Gives each unit the threshold, and the rest to the largest. */
function shareOut(units: readonly DomainCapacity[], threshold: number, demand: Demand): DomainShare[] | undefined {
  let extra = sliceCount(demand) - units.length * threshold;
  if (extra < 0) return undefined;
  const shares = units.toSorted(leaderOrder(demand)).map((capacity, turn): DomainShare => {
    const hasLeader = demand.leader !== undefined && turn === 0;
    const more = Math.min(extra, (hasLeader ? capacity.slicesWithLeader : capacity.slices) - threshold);
    extra -= more;
    return { capacity, pods: (threshold + more) * demand.slice.size, hasLeader };
  });
  return extra === 0 ? shares : undefined;
}
