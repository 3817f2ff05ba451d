import { defined } from '@sluice/api';
import { addTo, sum, type Amounts } from '../../../base/amounts.ts';
import type { ClusterQueueState, QueueFlavor } from '../../model/cluster-queue.ts';
import type { SchedulerOptions } from '../../model/options.ts';
import type { PodSetInfo } from '../../model/shapes.ts';
import type { Charge } from '../../quota/flavor-resources.ts';

/** What pod sets request from one resource group. All of it must come in one flavor. */
export interface GroupRequest {
  readonly flavors: readonly QueueFlavor[];
  readonly amounts: readonly (readonly [resource: string, amount: bigint])[];
}

/** What a group of pod sets needs of the resources that its ClusterQueue covers. */
export interface Needs {
  readonly byPodSet: readonly { readonly info: PodSetInfo; readonly count: number; readonly amounts: Amounts }[];
  readonly byGroup: readonly GroupRequest[];
}

export function needsOf(
  group: readonly PodSetInfo[],
  countOf: (info: PodSetInfo) => number,
  { groups, covered }: ClusterQueueState,
  { ignoreUndeclared }: SchedulerOptions,
): Needs | { readonly uncovered: string } {
  const byPodSet: Needs['byPodSet'][number][] = [];
  for (const info of group) {
    const count = countOf(info);
    const [pods, amounts] = [BigInt(count), new Map<string, bigint>()];
    for (const [resource, amount] of info.perPod) {
      if (covered.has(resource)) amounts.set(resource, amount * pods);
      else if (amount * pods > 0n && !ignoreUndeclared) return { uncovered: resource };
    }
    if (covered.has('pods')) addTo(amounts, 'pods', pods);
    byPodSet.push({ info, count, amounts });
  }
  const total = byPodSet.length === 1 ? byPodSet[0]!.amounts : sum(...byPodSet.map(({ amounts }) => amounts));
  const byGroup: GroupRequest[] = [];
  for (const { resources, flavors } of groups) {
    const amounts: [string, bigint][] = [];
    for (const resource of resources) {
      const amount = total.get(resource);
      if (amount !== undefined) amounts.push([resource, amount]);
    }
    if (amounts.length > 0) byGroup.push({ flavors, amounts });
  }
  return { byPodSet, byGroup };
}

export const chargesIn = ({ flavorResources }: QueueFlavor, amounts: GroupRequest['amounts']): Charge[] =>
  amounts.map(([resource, amount]) => ({
    flavorResource: defined(flavorResources.get(resource), 'A flavor lacks a resource of its resource group'),
    amount,
  }));
