import { addTo } from '../../base/amounts.ts';

/** One resource in one flavor. Pairs are interned, so they compare by identity. */
export interface Pair {
  readonly flavor: string;
  readonly resource: string;
}

export interface Charge {
  readonly pair: Pair;
  readonly amount: bigint;
}

export class Pairs {
  readonly #byFlavor = new Map<string, Map<string, Pair>>();

  of(flavor: string, resource: string): Pair {
    let byResource = this.#byFlavor.get(flavor);
    if (!byResource) this.#byFlavor.set(flavor, (byResource = new Map<string, Pair>()));
    let pair = byResource.get(resource);
    if (!pair) byResource.set(resource, (pair = { flavor, resource }));
    return pair;
  }
}

/** One charge for each pair. No list may name a pair twice. */
export function totalOf(lists: readonly (readonly Charge[])[]): readonly Charge[] {
  if (lists.length === 1) return lists[0]!;
  const totals = new Map<Pair, bigint>();
  for (const list of lists) for (const { pair, amount } of list) addTo(totals, pair, amount);
  return Array.from(totals, ([pair, amount]) => ({ pair, amount }));
}

/** By how much some charges exceed others, where they do. */
export function surplusOver(charges: readonly Charge[], others: readonly Charge[]): Charge[] {
  return charges
    .map(({ pair, amount }) => ({ pair, amount: amount - (others.find((other) => other.pair === pair)?.amount ?? 0n) }))
    .filter(({ amount }) => amount > 0n);
}

export function sameCharges(a: readonly Charge[], b: readonly Charge[]): boolean {
  return a.length === b.length && a.every((x) => b.some((y) => x.pair === y.pair && x.amount === y.amount));
}
