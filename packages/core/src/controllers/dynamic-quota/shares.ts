// Dividing a capacity among ClusterQueues and Cohorts.
import { formatAmount, nanosToAmount, parseQuantity, toAmount } from '@sluice/api';
import type { ResourceGroup, ResourceQuota } from '@sluice/api';
import { larger } from '../../base/amounts.ts';
import type { Capacity } from './capacity.ts';
import type { QuotaHolder } from './subtrees.ts';

/** Whole shares in proportion to the weights. What is left goes to the largest remainders, and among equals to the first. */
export function apportion(total: bigint, weights: readonly bigint[]): bigint[] {
  const sum = weights.reduce((a, b) => a + b, 0n);
  if (sum === 0n) return weights.map(() => 0n);
  const shares = weights.map((weight) => (total * weight) / sum);
  const left = shares.reduce((rest, share) => rest - share, total);
  const remainders = weights.map((weight, index) => ({ index, remainder: (total * weight) % sum }));
  remainders.sort((a, b) => Number(b.remainder - a.remainder));
  for (const { index } of remainders.slice(0, Number(left))) shares[index]!++;
  return shares;
}

/** Quota that does not exist must not be handed out, so this rounds down. */
const wholeAmount = (resource: string, nanos: bigint): bigint => nanosToAmount(resource, nanos + 1n) - 1n;

/** The resource groups that each holder gets in place of its own. */
export function divide(capacity: Capacity, holders: readonly QuotaHolder[]): Map<QuotaHolder, ResourceGroup[]> {
  const byUid = holders.toSorted((a, b) => ((a.metadata.uid ?? '') < (b.metadata.uid ?? '') ? -1 : 1));
  const divided = new Map(byUid.map((holder) => [holder, structuredClone(holder.spec.resourceGroups)]));
  const stakes = [...divided].flatMap(([holder, groups]) =>
    groups
      .flatMap(({ flavors }) => flavors.filter(({ name }) => capacity.has(name)))
      .flatMap(({ name: flavor, resources }) => resources.map((quota) => ({ holder, flavor, quota }))),
  );
  for (const rivals of Map.groupBy(stakes, ({ flavor, quota }) => `${flavor} ${quota.name}`).values()) {
    const {
      flavor,
      quota: { name: resource },
    } = rivals[0]!;
    const total = wholeAmount(resource, capacity.get(flavor)!.get(resource) ?? 0n);
    const shares = apportion(
      total,
      rivals.map(({ quota }) => larger(0n, parseQuantity(quota.nominalQuota))),
    );
    for (const [index, { holder, quota }] of rivals.entries()) setShare(quota, shares[index]!, holder);
  }
  return divided;
}

/** A Cohort may also lend what its members have, so only a ClusterQueue's limit is bounded by its own quota. */
function setShare(quota: ResourceQuota, share: bigint, { kind }: QuotaHolder): void {
  quota.nominalQuota = formatAmount(quota.name, share);
  const lendsMore = quota.lendingLimit !== undefined && toAmount(quota.name, quota.lendingLimit) > share;
  if (lendsMore && kind === 'ClusterQueue') quota.lendingLimit = quota.nominalQuota;
}
