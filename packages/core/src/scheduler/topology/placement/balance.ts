// Balanced placement: as few domains as possible, and the smallest share among them as large as possible.
import { childrenOf, domainsAt, sumUp, type Capacity } from './capacity.ts';
import { sliceCount, type Demand } from './demand.ts';
import { handDown, leaderOrder, plainOrder, wholeLoad, type Opening, type Share } from './fill.ts';
import { leanestSet } from './leanest-set.ts';

/** The children of one domain, less all that is too small for a share of `threshold` slices. */
interface Candidate {
  readonly scope: Capacity;
  readonly siblings: readonly Capacity[];
  readonly threshold: number;
  readonly siblingsNeeded: number;
}

export function balance(root: Capacity, demand: Demand): Opening | undefined {
  const [best] = domainsAt(root, demand.level - 1)
    .flatMap((scope) => candidateIn(scope, demand) ?? [])
    .sort((a, b) => b.threshold - a.threshold || a.siblingsNeeded - b.siblingsNeeded);
  if (!best) return undefined;
  const siblings = unitsAreChildren(demand) ? leanest(best.siblings.toSorted(evenestFirst), demand) : best.siblings;
  const units = unitsOf(siblings, demand).toSorted((a, b) => a.order - b.order);
  const shares = shareOut(leanest(units, demand), best.threshold, demand);
  return shares && { shares: handDown(shares, demand.slice.level, demand), scope: best.scope };
}

const unitsAreChildren = ({ level, slice }: Demand): boolean => level < slice.level;

function unitsOf(siblings: readonly Capacity[], demand: Demand): readonly Capacity[] {
  return unitsAreChildren(demand) ? siblings.flatMap((sibling) => childrenOf(sibling)) : siblings;
}

function candidateIn(scope: Capacity, demand: Demand): Candidate | undefined {
  const taken = greedily(unitsOf(childrenOf(scope), demand), demand);
  const last = taken.at(-1);
  if (!last) return undefined;
  const besideLeader = demand.leader ? taken[0]!.slicesWithLeader : Infinity;
  const highest = Math.min(Math.floor(sliceCount(demand) / taken.length), last.slices, besideLeader);
  for (const threshold of new Set([highest, Math.min(highest, last.slicesWithLeader)])) {
    const siblings = threshold > 0 ? pruned(childrenOf(scope), threshold, demand) : [];
    const siblingsNeeded = greedily(siblings, demand).length;
    if (siblingsNeeded > 0) return { scope, siblings, threshold, siblingsNeeded };
  }
  return undefined;
}

/** The roomiest domains that cover the demand, the leader's first. None if all together do not. */
function greedily(domains: readonly Capacity[], demand: Demand): Capacity[] {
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

function pruned(siblings: readonly Capacity[], threshold: number, demand: Demand): Capacity[] {
  const largeEnough = (domains: readonly Capacity[]): Capacity[] =>
    domains
      .filter(({ slices }) => slices >= threshold)
      .map((capacity) =>
        capacity.slicesWithLeader >= threshold
          ? capacity
          : { ...capacity, hostsLeader: false, podsWithLeader: 0, slicesWithLeader: 0 },
      );
  const recounted = (sibling: Capacity): Capacity =>
    sumUp(sibling.domain, sibling.order, largeEnough(childrenOf(sibling)), demand);
  return largeEnough(siblings.map((sibling) => (sibling.parts.length > 0 ? recounted(sibling) : sibling)));
}

function leanest(domains: readonly Capacity[], demand: Demand): readonly Capacity[] {
  const { pods, hasLeader } = wholeLoad(demand);
  return leanestSet(domains, greedily(domains, demand).length, pods, hasLeader);
}

function evenestFirst(a: Capacity, b: Capacity): number {
  return (
    Number(b.hostsLeader) - Number(a.hostsLeader) ||
    b.slicesWithLeader - a.slicesWithLeader ||
    entropyOf(b) - entropyOf(a) ||
    a.order - b.order
  );
}

function entropyOf(capacity: Capacity): number {
  const { pods } = capacity;
  return childrenOf(capacity).reduce((sum, child) => sum - (child.pods / pods) * Math.log2(child.pods / pods), 0);
}

/** Gives each unit the threshold, and the rest to the roomiest. */
function shareOut(units: readonly Capacity[], threshold: number, demand: Demand): Share[] | undefined {
  let extra = sliceCount(demand) - units.length * threshold;
  if (extra < 0) return undefined;
  const shares = units.toSorted(leaderOrder(demand)).map((capacity, turn): Share => {
    const hasLeader = demand.leader !== undefined && turn === 0;
    const more = Math.min(extra, (hasLeader ? capacity.slicesWithLeader : capacity.slices) - threshold);
    extra -= more;
    return { capacity, pods: (threshold + more) * demand.slice.size, hasLeader };
  });
  return extra === 0 ? shares : undefined;
}
