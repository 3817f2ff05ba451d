// Dividing a capacity among ClusterQueues and Cohorts.
import { formatAmount, nanosToAmount, parseQuantity, toAmount } from '@sluice/api';
import type { ResourceGroup, ResourceQuota } from '@sluice/api';
import { larger } from '../../base/amounts.ts';
import type { Capacity } from './capacity.ts';
import type { QueueOrCohort } from './subtrees.ts';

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

/** The resource groups that each ClusterQueue or Cohort gets in place of its own. */
export function divide(capacity: Capacity, members: readonly QueueOrCohort[]): Map<QueueOrCohort, ResourceGroup[]> {
  const byUid = members.toSorted((a, b) => ((a.metadata.uid ?? '') < (b.metadata.uid ?? '') ? -1 : 1));
  const divided = new Map(byUid.map((member) => [member, structuredClone(member.spec.resourceGroups)]));
  const quotas = [...divided].flatMap(([member, groups]) =>
    groups
      .flatMap(({ flavors }) => flavors)
      .flatMap(({ name, resources }) => resources.map((quota) => ({ member, name, quota }))),
  );
  const byFlavor = Map.groupBy(quotas, ({ name }) => name);
  for (const [flavor, totals] of capacity) {
    for (const [resource, sharing] of Map.groupBy(byFlavor.get(flavor) ?? [], ({ quota }) => quota.name)) {
      const weights = sharing.map(({ quota }) => larger(0n, parseQuantity(quota.nominalQuota)));
      const shares = apportion(wholeAmount(resource, totals.get(resource) ?? 0n), weights);
      for (const [index, { member, quota }] of sharing.entries()) setShare(quota, shares[index]!, member);
    }
  }
  return divided;
}

/** A Cohort may also lend what its members have, so only a ClusterQueue's limit is bounded by its own quota. */
function setShare(quota: ResourceQuota, share: bigint, { kind }: QueueOrCohort): void {
  quota.nominalQuota = formatAmount(quota.name, share);
  const lendsMore = quota.lendingLimit !== undefined && toAmount(quota.name, quota.lendingLimit) > share;
  if (lendsMore && kind === 'ClusterQueue') quota.lendingLimit = quota.nominalQuota;
}
