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

/** The resource groups that each holder gets in place of its own. */
export function divide(capacity: Capacity, members: readonly QueueOrCohort[]): Map<QueueOrCohort, ResourceGroup[]> {
  const byUid = members.toSorted((a, b) => ((a.metadata.uid ?? '') < (b.metadata.uid ?? '') ? -1 : 1));
  const divided = new Map(byUid.map((member) => [member, structuredClone(member.spec.resourceGroups)]));
  const quotas = [...divided].flatMap(([member, groups]) =>
    groups
      .flatMap(({ flavors }) => flavors.filter(({ name }) => capacity.has(name)))
      .flatMap(({ name: flavor, resources }) => resources.map((quota) => ({ member, flavor, quota }))),
  );
  for (const sharing of Map.groupBy(quotas, ({ flavor, quota }) => `${flavor} ${quota.name}`).values()) {
    const {
      flavor,
      quota: { name: resource },
    } = sharing[0]!;
    const total = wholeAmount(resource, capacity.get(flavor)!.get(resource) ?? 0n);
    const shares = apportion(
      total,
      sharing.map(({ quota }) => larger(0n, parseQuantity(quota.nominalQuota))),
    );
    for (const [index, { member, quota }] of sharing.entries()) setShare(quota, shares[index]!, member);
  }
  return divided;
}

/** A Cohort may also lend what its members have, so only a ClusterQueue's limit is bounded by its own quota. */
function setShare(quota: ResourceQuota, share: bigint, { kind }: QueueOrCohort): void {
  quota.nominalQuota = formatAmount(quota.name, share);
  const lendsMore = quota.lendingLimit !== undefined && toAmount(quota.name, quota.lendingLimit) > share;
  if (lendsMore && kind === 'ClusterQueue') quota.lendingLimit = quota.nominalQuota;
}
