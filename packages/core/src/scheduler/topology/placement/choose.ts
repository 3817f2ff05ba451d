import { balance } from './balance.ts';
import { sliceCount, type Demand } from './demand.ts';
import { domainsAt, type DomainCapacity, type FitCounts } from './domain-capacity.ts';
import { leaderOrder, narrow, spread, wholeLoad, type DomainShare, type Shares, type SlicePlacement } from './fill.ts';

/** Chooses the domains of the slice level for a demand, and what each takes. Undefined if the demand does not fit. */
export function choose(root: DomainCapacity, demand: Demand, balanced: boolean): Shares | undefined {
  for (const { shares, scope } of slicePlacements(root, demand, balanced)) {
    const chosen = withShortSlice(narrow(shares, demand), scope, demand);
    if (chosen) return chosen;
  }
  return undefined;
}

/** Yields the best first. Later ones are needed only if an incomplete last slice does not fit beside the earlier. */
function* slicePlacements(root: DomainCapacity, demand: Demand, balanced: boolean): Generator<SlicePlacement> {
  const { mode } = demand;
  const load = wholeLoad(demand);
  const covers = (capacity: FitCounts): boolean =>
    capacity.hostsLeader && capacity.slicesWithLeader >= sliceCount(demand);
  if (!covers(root)) return;
  const even = balanced && mode === 'preferred' && balance(root, demand);
  if (even) yield even;

  const top = mode === 'preferred' ? 0 : demand.level;
  for (let level = demand.level; level >= top; level--) {
    // A preferred level widens rather than leave the nodes that the Pods' node affinity prefers.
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

/** A filter that passes only the first few leaves with the same counts, since earlier leaves always win ties. */
function firstOfEach(needed: number): (counts: FitCounts) => boolean {
  const seen = new Map<FitCounts, number>();
  return (counts) => {
    const earlier = seen.get(counts) ?? 0;
    if (earlier < needed) seen.set(counts, earlier + 1);
    return earlier < needed;
  };
}

/** The first is found without sorting, since it is nearly always the only one needed. */
function* tightestFirst(list: readonly DomainCapacity[], demand: Demand): Generator<DomainCapacity> {
  if (list.length === 0) return;
  const order = leaderOrder(demand, 1);
  yield list.reduce((best, other) => (order(other, best) < 0 ? other : best));
  yield* list.toSorted(order).slice(1);
}

/** Adds the Pods beyond whole slices to the tightest domain that holds them all, by preference one already in use. */
function withShortSlice(shares: Shares, scope: DomainCapacity, demand: Demand): Shares | undefined {
  const short = demand.workers.count % demand.slice.size;
  if (short === 0) return shares;
  const used = new Set(shares.map(({ capacity }) => capacity.domain));
  const unused = domainsAt(scope, demand.slice.level)
    .filter(({ domain }) => !used.has(domain))
    .map((capacity): DomainShare => ({ capacity, pods: 0, hasLeader: false }));
  const spare = ({ capacity, pods, hasLeader }: DomainShare): number =>
    (hasLeader ? capacity.podsWithLeader : capacity.pods) - pods;
  const tightest = (list: Shares): DomainShare | undefined =>
    list.filter((share) => spare(share) >= short).sort((a, b) => spare(a) - spare(b))[0];
  const chosen = tightest(shares) ?? tightest(unused);
  return chosen && [...shares.filter((share) => share !== chosen), { ...chosen, pods: chosen.pods + short }];
}
