import { addTo, type Amounts, sum } from '../../../base/amounts.ts';
import type { PodSetInfo } from '../../model/shapes.ts';
import type { SchedulerOptions } from '../../model/options.ts';
import type { QueueFlavor, ClusterQueueState } from '../../model/cluster-queue.ts';

/** What pod sets draw from one resource group. All of it must come in one flavor. */
export interface GroupRequest {
  readonly flavors: readonly QueueFlavor[];
  readonly amounts: readonly (readonly [resource: string, amount: bigint])[];
}

/** What a gang needs of the resources that its ClusterQueue covers. */
export interface Needs {
  readonly byPodSet: readonly Amounts[];
  readonly byGroup: readonly GroupRequest[];
}

export function needsOf(
  group: readonly PodSetInfo[],
  counts: readonly number[],
  { groups, covered }: ClusterQueueState,
  { ignoreUndeclared }: SchedulerOptions,
): Needs | { readonly uncovered: string } {
  const byPodSet: Amounts[] = [];
  for (const [index, { perPod }] of group.entries()) {
    const count = BigInt(counts[index]!);
    const amounts = new Map<string, bigint>();
    for (const [resource, amount] of perPod) {
      if (covered.has(resource)) amounts.set(resource, amount * count);
      else if (amount * count > 0n && !ignoreUndeclared) return { uncovered: resource };
    }
    if (covered.has('pods')) addTo(amounts, 'pods', count);
    byPodSet.push(amounts);
  }
  const total = byPodSet.length === 1 ? byPodSet[0]! : sum(...byPodSet);
  const byGroup: GroupRequest[] = [];
  for (const { resources, flavors } of groups) {
    const drawn = resources.filter((resource) => total.has(resource));
    if (drawn.length > 0) byGroup.push({ flavors, amounts: drawn.map((resource) => [resource, total.get(resource)!]) });
  }
  return { byPodSet, byGroup };
}
