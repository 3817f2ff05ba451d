import type { DomainCapacity } from './domain-capacity.ts';

/** Some of the domains, as a chain from the last one taken. */
interface Selection {
  readonly last: DomainCapacity | undefined;
  readonly before: Selection | undefined;
  readonly size: number;
  readonly pods: number;
  readonly needsLeader: boolean;
}

/**
 * The `size` domains that cover `pods` and the leader with the least to spare; of equal sets, the one completed
 * earliest in the list. It is a subset sum, so it keeps one selection for each size and total.
 */
export function tightestSet(
  domains: readonly DomainCapacity[],
  size: number,
  pods: number,
  hasLeader: boolean,
): DomainCapacity[] {
  const selections: Selection[] = [{ last: undefined, before: undefined, size: 0, pods: 0, needsLeader: hasLeader }];
  const seen = new Set<string>();
  /** How many domains of each capacity are still to come, largest first. It rules out hopeless selections early. */
  const ahead = new Map<number, number>();
  const countAhead = ({ pods }: DomainCapacity, change: number): void =>
    void ahead.set(pods, (ahead.get(pods) ?? 0) + change);
  for (const domain of domains.toSorted((a, b) => b.pods - a.pods)) countAhead(domain, 1);
  /** How many selections each kind of domain has extended. An equal domain would only repeat them. */
  const extended = new Map<string, number>();
  let best: Selection | undefined;

  const extend = (before: Selection, last: DomainCapacity, leads: boolean): void => {
    const total = before.pods + (leads ? last.podsWithLeader : last.pods);
    const next = { last, before, size: before.size + 1, pods: total, needsLeader: before.needsLeader && !leads };
    if (total + mostPods(ahead, size - next.size) < pods) return;
    const key = `${next.size} ${total} ${next.needsLeader}`;
    if (next.size === size && !next.needsLeader && total < (best?.pods ?? Infinity)) best = next;
    if (next.size < size && (total < pods || next.needsLeader) && !seen.has(key)) selections.push(next);
    seen.add(key);
  };

  for (const domain of domains) {
    countAhead(domain, -1);
    const kind = `${domain.pods} ${domain.podsWithLeader} ${domain.hostsLeader}`;
    const fresh = selections.slice(extended.get(kind));
    extended.set(kind, selections.length);
    for (const selection of fresh) extend(selection, domain, false);
    for (const selection of fresh) if (selection.needsLeader && domain.hostsLeader) extend(selection, domain, true);
  }
  const chosen: DomainCapacity[] = [];
  for (let link = best; link?.last; link = link.before) chosen.push(link.last);
  return chosen;
}

/** The most Pods that fit in a number of domains, given how many domains there are of each capacity, largest first. */
function mostPods(counts: ReadonlyMap<number, number>, domains: number): number {
  let [total, left] = [0, domains];
  for (const [pods, count] of counts) {
    if (left === 0) break;
    total += pods * Math.min(count, left);
    left -= Math.min(count, left);
  }
  return total;
}
