import { parseQuantity, type ResourceList } from '@sluice/api';

/** Exact values by resource name. */
export type Amounts = ReadonlyMap<string, bigint>;

export const larger = (a: bigint, b: bigint): bigint => (a > b ? a : b);
export const smaller = (a: bigint, b: bigint): bigint => (a < b ? a : b);

/** The values of a resource list, in billionths. */
export function nanosOf(list: ResourceList | undefined): Amounts {
  return new Map(Object.entries(list ?? {}).map(([resource, quantity]) => [resource, parseQuantity(quantity)]));
}

export function addTo<Key>(totals: Map<Key, bigint>, key: Key, amount: bigint): void {
  totals.set(key, (totals.get(key) ?? 0n) + amount);
}

/** Every name of the lists, with `combine` deciding where several have it. */
export function merge(lists: readonly Amounts[], combine: (a: bigint, b: bigint) => bigint): Map<string, bigint> {
  const merged = new Map<string, bigint>();
  for (const list of lists) {
    for (const [resource, amount] of list) {
      const earlier = merged.get(resource);
      merged.set(resource, earlier === undefined ? amount : combine(earlier, amount));
    }
  }
  return merged;
}

export const sum = (...lists: Amounts[]): Map<string, bigint> => merge(lists, (a, b) => a + b);
export const largest = (...lists: Amounts[]): Map<string, bigint> => merge(lists, larger);
export const firstStated = (...lists: Amounts[]): Map<string, bigint> => merge(lists, (first) => first);

export function mapAmounts(amounts: Amounts, change: (amount: bigint, resource: string) => bigint): Amounts {
  return new Map([...amounts].map(([resource, amount]) => [resource, change(amount, resource)]));
}
