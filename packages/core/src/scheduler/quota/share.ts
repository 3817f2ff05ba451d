import { ascending } from '../../base/compare.ts';
import type { QuotaNode } from './tree.ts';
import type { Usage } from './usage.ts';

export interface Share {
  /** What it borrows of its dominant resource, in thousandths of what its parent could lend. */
  readonly ratio: number;
  /** The ratio plus the past share, divided by the weight. It is infinite for a borrower of weight 0. */
  readonly weighted: number;
}

export const NO_SHARE: Share = { ratio: 0, weighted: 0 };
const LARGEST_REPORTED = 2n ** 63n - 1n;

export function shareOf(usage: Usage, node: QuotaNode): Share {
  if (!node.parent) return NO_SHARE;
  // A node borrows few resources, so a list is faster than a map.
  const borrowed: { readonly resource: string; amount: bigint }[] = [];
  for (const cell of node.cells.values()) {
    const used = usage.used(cell);
    if (used <= cell.total) continue;
    const { resource } = cell.flavorResource;
    const known = borrowed.find((each) => each.resource === resource);
    if (known) known.amount += used - cell.total;
    else borrowed.push({ resource, amount: used - cell.total });
  }
  let ratio = 0;
  for (const { resource, amount } of borrowed) {
    const lendable = node.parent.lendable.get(resource) ?? 0n;
    if (lendable > 0n) ratio = Math.max(ratio, (Number(amount) * 1000) / Number(lendable));
  }
  return ratio === 0 ? NO_SHARE : { ratio, weighted: (ratio + node.pastShare) / node.weight };
}

export function compareShares(a: Share, b: Share): number {
  return ascending(a.weighted, b.weighted) || (a.weighted === Infinity ? ascending(a.ratio, b.ratio) : 0);
}

/** The share as a status reports it. */
export function roundedShare({ weighted }: Share): bigint {
  return weighted < LARGEST_REPORTED ? BigInt(Math.ceil(weighted)) : LARGEST_REPORTED;
}
