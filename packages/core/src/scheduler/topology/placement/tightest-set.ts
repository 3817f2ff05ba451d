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
 * The `size` domains that cover `pods` and the leader with the least room to spare; of equal sets, the one completed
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
  const ahead = new Remainder(domains);
  /** How many selections each kind of domain has extended. A like domain would only find the same again. */
  const extended = new Map<string, number>();
  let best: Selection | undefined;

  const extend = (before: Selection, last: DomainCapacity, leads: boolean): void => {
    const total = before.pods + (leads ? last.podsWithLeader : last.pods);
    const next = { last, before, size: before.size + 1, pods: total, needsLeader: before.needsLeader && !leads };
    if (total + ahead.most(size - next.size) < pods) return;
    const key = `${next.size} ${total} ${next.needsLeader}`;
    if (next.size === size && !next.needsLeader && total < (best?.pods ?? Infinity)) best = next;
    if (next.size < size && (total < pods || next.needsLeader) && !seen.has(key)) selections.push(next);
    seen.add(key);
  };

  for (const domain of domains) {
    ahead.remove(domain);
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

/** The domains that are still to come, to tell early which selections can never be completed. */
class Remainder {
  /** How many there are of each size, largest first. */
  readonly #counts = new Map<number, number>();

  constructor(domains: readonly DomainCapacity[]) {
    for (const { pods } of domains.toSorted((a, b) => b.pods - a.pods)) {
      this.#counts.set(pods, (this.#counts.get(pods) ?? 0) + 1);
    }
  }

  remove({ pods }: DomainCapacity): void {
    this.#counts.set(pods, this.#counts.get(pods)! - 1);
  }

  /** The most Pods that so many of them hold. */
  most(domains: number): number {
    let [total, left] = [0, domains];
    for (const [pods, count] of this.#counts) {
      if (left === 0) break;
      total += pods * Math.min(count, left);
      left -= Math.min(count, left);
    }
    return total;
  }
}
