// What a Workload holds or would hold of each resource, over all flavors. `pods` count whether or not the queue covers them.
import { addTo, type Amounts } from '../../base/amounts.ts';
import type { ClusterQueueState } from './cluster-queue.ts';
import type { PodSetInfo } from './shapes.ts';
import type { HeldQuota } from './workload-info.ts';

export const podsOf = ({ podSets }: Pick<HeldQuota, 'podSets'>): number =>
  podSets.reduce((pods, { count }) => pods + count, 0);

export function amountsOf(quota: Pick<HeldQuota, 'podSets'>): Amounts {
  const amounts = new Map<string, bigint>();
  for (const { charges } of quota.podSets)
    for (const { flavorResource, amount } of charges) addTo(amounts, flavorResource.resource, amount);
  return amounts.set('pods', BigInt(podsOf(quota)));
}

/** What a Workload would hold in the queue with these counts of Pods. */
export function amountsAt(
  podSetInfos: readonly PodSetInfo[],
  counts: readonly number[],
  { covered }: ClusterQueueState,
): Amounts {
  const amounts = new Map<string, bigint>();
  for (const [index, { perPod }] of podSetInfos.entries()) {
    const count = BigInt(counts[index] ?? 0);
    for (const [resource, amount] of perPod) if (covered.has(resource)) addTo(amounts, resource, amount * count);
    addTo(amounts, 'pods', count);
  }
  return amounts;
}
