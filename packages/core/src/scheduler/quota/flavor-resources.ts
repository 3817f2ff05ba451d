import { addTo } from '../../base/amounts.ts';
import { getOrCreate } from '../../base/maps.ts';

/** One resource in one flavor. They are interned, so they compare by identity. */
export interface FlavorResource {
  readonly flavor: string;
  readonly resource: string;
}

export interface Charge {
  readonly flavorResource: FlavorResource;
  readonly amount: bigint;
}

export class FlavorResources {
  readonly #byFlavor = new Map<string, Map<string, FlavorResource>>();

  of(flavor: string, resource: string): FlavorResource {
    const byResource = getOrCreate(this.#byFlavor, flavor, () => new Map());
    return getOrCreate(byResource, resource, () => ({ flavor, resource }));
  }
}

/** Adds up charges by flavor and resource. No list may name one twice. */
export function totalOf(lists: readonly (readonly Charge[])[]): readonly Charge[] {
  if (lists.length === 1) return lists[0]!;
  const totals = new Map<FlavorResource, bigint>();
  for (const list of lists) for (const { flavorResource, amount } of list) addTo(totals, flavorResource, amount);
  return Array.from(totals, ([flavorResource, amount]) => ({ flavorResource, amount }));
}

/** `totalOf` for two short lists. */
export function addCharges(a: readonly Charge[], b: readonly Charge[]): readonly Charge[] {
  const total = [...a];
  for (const { flavorResource, amount } of b) {
    const index = total.findIndex((charge) => charge.flavorResource === flavorResource);
    total[index < 0 ? total.length : index] = { flavorResource, amount: amount + (total[index]?.amount ?? 0n) };
  }
  return total;
}

export const amountIn = (charges: readonly Charge[], wanted: FlavorResource): bigint =>
  charges.find(({ flavorResource }) => flavorResource === wanted)?.amount ?? 0n;

/** By how much some charges exceed others, where they do. */
export function surplusOver(charges: readonly Charge[], others: readonly Charge[]): Charge[] {
  return charges
    .map(({ flavorResource, amount }) => ({ flavorResource, amount: amount - amountIn(others, flavorResource) }))
    .filter(({ amount }) => amount > 0n);
}

export function sameCharges(a: readonly Charge[], b: readonly Charge[]): boolean {
  return (
    a.length === b.length &&
    a.every((x) => b.some((y) => x.flavorResource === y.flavorResource && x.amount === y.amount))
  );
}
