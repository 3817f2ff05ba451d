// What a Workload counts for against its user's limits.
import { larger } from '../../../base/amounts.ts';
import type { Claim } from '../../model/allocation.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import { smallestCountOf } from '../../model/shapes.ts';
import { podsOf } from '../../model/totals.ts';
import type { HeldQuota, ReservedWorkload, WorkloadInfo } from '../../model/workload-info.ts';

/** An amount of a resource or, without one, a number of Workloads. */
export interface Part {
  readonly resource: string | undefined;
  readonly amount: bigint;
}

/** A resource may be in several parts, one for each flavor. */
export function totalIn(parts: readonly Part[], resource: string | undefined): bigint {
  let total = 0n;
  for (const part of parts) if (part.resource === resource) total += part.amount;
  return total;
}

/** Those of a Workload with this quota. Pods count whether or not the queue covers them. */
export function partsOf(quota: Pick<HeldQuota, 'podSets'>): Part[] {
  const parts: Part[] = [
    { resource: undefined, amount: 1n },
    { resource: 'pods', amount: BigInt(podsOf(quota)) },
  ];
  for (const { charges } of quota.podSets) {
    for (const { flavorResource, amount } of charges)
      if (flavorResource.resource !== 'pods') parts.push({ resource: flavorResource.resource, amount });
  }
  return parts;
}

/** What a Workload would count for with these counts of Pods, or by default at its smallest. */
export function neededOf(
  resource: string | undefined,
  { shape }: WorkloadInfo,
  queue: ClusterQueueState,
  counts?: readonly number[],
): bigint {
  if (resource === undefined) return 1n;
  if (resource !== 'pods' && !queue.covered.has(resource)) return 0n;
  return shape.podSetInfos.reduce((total, info, index) => {
    const each = resource === 'pods' ? 1n : (info.perPod.get(resource) ?? 0n);
    return total + each * BigInt(counts?.[index] ?? smallestCountOf(info));
  }, 0n);
}

/** What a slice of an elastic job takes over from its predecessor, and so does not add. */
export const takenOver = (predecessor: ReservedWorkload | undefined, { facts }: WorkloadInfo): Part[] | undefined =>
  predecessor && predecessor.facts.user === facts.user ? partsOf(predecessor.quota) : undefined;

export function addedBy({ preemptor, predecessor, assignment }: Claim): Part[] {
  const [parts, old] = [partsOf(assignment), takenOver(predecessor, preemptor)];
  if (!old) return parts;
  return Array.from(new Set(parts.map(({ resource }) => resource)), (resource) => ({
    resource,
    amount: larger(0n, totalIn(parts, resource) - totalIn(old, resource)),
  }));
}
