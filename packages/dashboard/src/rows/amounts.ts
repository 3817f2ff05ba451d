import { parseQuantity, type Quantity, type ResourceList } from '@sluice/api';
import type { Amounts } from '../protocol.ts';

/** Loses precision, which is fine for display. */
export const numberOf = (quantity: Quantity | undefined): number => Number(parseQuantity(quantity ?? 0)) / 1e9;

export function totalOf(...lists: readonly (ResourceList | undefined)[]): Amounts {
  const totals = new Map<string, number>();
  for (const [resource, quantity] of lists.flatMap((list) => Object.entries(list ?? {}))) {
    totals.set(resource, (totals.get(resource) ?? 0) + numberOf(quantity));
  }
  return Object.fromEntries(totals);
}
