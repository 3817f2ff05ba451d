import { balance } from './balance.ts';
import { sliceCount, type TopologyDemand } from './demand.ts';
import { childrenOf, domainsAt, levelOf, type DomainCapacity, type FitCounts } from './domain-capacity.ts';
import {
  fill,
  leaderHostIn,
  leaderOrder,
  plainOrder,
  wholeLoad,
  type DomainShare,
  type SlicePlacement,
} from './fill.ts';

/** What each of the chosen domains of the slice level takes. */
export type Choice = readonly DomainShare[];

/** Chooses the domains for a demand, if it fits. */
export function choose(root: DomainCapacity, demand: TopologyDemand, balanced: boolean): Choice | undefined {
  for (const { shares, scope } of slicePlacements(root, demand, balanced)) {
    const choice = withShortSlice(narrow(shares, demand), scope, demand);
    if (choice) return choice;
  }
  return undefined;
}

/** The best first. Any but the first is needed only where a short slice finds no room. */
function* slicePlacements(root: DomainCapacity, demand: TopologyDemand, balanced: boolean): Generator<SlicePlacement> {
  const { mode } = demand;
  const load = wholeLoad(demand);
  const covers = (capacity: FitCounts): boolean =>
    capacity.hostsLeader && capacity.slicesWithLeader >= sliceCount(demand);
  if (!covers(root)) return;
  const even = balanced && mode === 'preferred' && balance(root, demand);
  if (even) yield even;

  const top = mode === 'preferred' ? 0 : demand.level;
  for (let level = demand.level; level >= top; level--) {
    // A request that may widen does so sooner than leave the nodes that it prefers.
    const hosts =
      mode === 'preferred' && root.score > 0 ? domainsAt(root, level, ({ hostsLeader }) => hostsLeader) : [];
    const leastScore = hosts.reduce((most, { score }) => Math.max(most, score), 0);
    const isNew = firstOfEach(1);
    const covering = domainsAt(root, level, (counts) => covers(counts) && counts.score >= leastScore && isNew(counts));
    for (const capacity of tightestFirst(covering, demand)) yield { shares: [{ capacity, ...load }], scope: capacity };
  }
  if (mode !== 'required')
    yield { shares: spread(domainsAt(root, top, firstOfEach(sliceCount(demand) + 1)), demand), scope: root };
}

/** Of leaves that share their counts the earlier ones always win, so only as many as could be needed are looked at. */
function firstOfEach(needed: number): (counts: FitCounts) => boolean {
  const seen = new Map<FitCounts, number>();
  return (counts) => {
    const earlier = seen.get(counts) ?? 0;
    if (earlier < needed) seen.set(counts, earlier + 1);
    return earlier < needed;
  };
}

function* tightestFirst(list: readonly DomainCapacity[], demand: TopologyDemand): Generator<DomainCapacity> {
  if (list.length === 0) return;
  const order = leaderOrder(demand, 1);
  yield list.reduce((best, other) => (order(other, best) < 0 ? other : best));
  yield* list.toSorted(order).slice(1);
}

function spread(domains: readonly DomainCapacity[], demand: TopologyDemand): DomainShare[] {
  const load = wholeLoad(demand);
  const host = demand.leader && leaderHostIn(domains.toSorted(leaderOrder(demand)), load.pods, demand);
  const others = domains.filter((other) => other !== host).sort(plainOrder(demand));
  return fill(host ? [host, ...others] : others, load, demand);
}

/** Descends to the slice level. At each step the children of all chosen domains compete for the whole load. */
function narrow(shares: readonly DomainShare[], demand: TopologyDemand): readonly DomainShare[] {
  if (levelOf(shares[0]!.capacity) >= demand.slice.level) return shares;
  const children = shares.flatMap(({ capacity }) => childrenOf(capacity));
  return narrow(fill(children.sort(plainOrder(demand)), wholeLoad(demand), demand), demand);
}

/** Adds the Pods beyond whole slices to the tightest domain that holds them all, by preference one already in use. */
function withShortSlice(
  shares: readonly DomainShare[],
  scope: DomainCapacity,
  demand: TopologyDemand,
): Choice | undefined {
  const short = demand.workers.count % demand.slice.size;
  if (short === 0) return shares;
  const used = new Set(shares.map(({ capacity }) => capacity.domain));
  const unused = domainsAt(scope, demand.slice.level)
    .filter(({ domain }) => !used.has(domain))
    .map((capacity): DomainShare => ({ capacity, pods: 0, hasLeader: false }));
  const spare = ({ capacity, pods, hasLeader }: DomainShare): number =>
    (hasLeader ? capacity.podsWithLeader : capacity.pods) - pods;
  const tightest = (list: readonly DomainShare[]): DomainShare | undefined =>
    list.filter((share) => spare(share) >= short).sort((a, b) => spare(a) - spare(b))[0];
  const home = tightest(shares) ?? tightest(unused);
  return home && [...shares.filter((share) => share !== home), { ...home, pods: home.pods + short }];
}
