// What the status of each queue and Cohort says.
import { formatAmount, type FlavorUsage } from '@sluice/api';
import { larger } from '../../base/amounts.ts';
import { localQueueCondition } from '../model/active-condition.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { LocalQueueState } from '../model/local-queue.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { ClusterQueueReport, CohortReport, LocalQueueReport } from '../model/standing.ts';
import type { StatusCounts } from '../model/status-counts.ts';
import type { FlavorResource, FlavorResources } from '../quota/flavor-resources.ts';
import { roundedShare, shareOf } from '../quota/share.ts';
import type { QuotaNode } from '../quota/tree.ts';
import { actualUsage } from '../quota/usage.ts';

type Counts = Omit<ClusterQueueReport, 'active' | 'fairSharing'>;
type FormatUsage = (flavorResource: FlavorResource, amount: bigint) => { total: string; borrowed?: string };

export function shareReport(node: QuotaNode, { fairSharing }: SchedulerOptions): CohortReport {
  return { fairSharing: fairSharing && { weightedShare: roundedShare(shareOf(actualUsage, node)) } };
}

export function clusterQueueReport(
  queue: ClusterQueueState,
  flavorResources: FlavorResources,
  options: SchedulerOptions,
): ClusterQueueReport | undefined {
  if (!queue.object || !queue.activeCondition) return undefined;
  const format: FormatUsage = (flavorResource, amount) => {
    const borrowed = queue.spec.cohortName
      ? larger(0n, amount - (queue.node.quotas.get(flavorResource)?.nominal ?? 0n))
      : 0n;
    return {
      total: formatAmount(flavorResource.resource, amount),
      borrowed: formatAmount(flavorResource.resource, borrowed),
    };
  };
  return {
    active: queue.activeCondition,
    ...countsOf(queue.counts, queue, flavorResources, format),
    ...shareReport(queue.node, options),
  };
}

export function localQueueReport(
  localQueue: LocalQueueState,
  flavorResources: FlavorResources,
): LocalQueueReport | undefined {
  if (!localQueue.queue) return undefined;
  const format: FormatUsage = ({ resource }, amount) => ({ total: formatAmount(resource, amount) });
  return {
    active: localQueueCondition(localQueue),
    ...countsOf(localQueue.counts, localQueue.queue, flavorResources, format),
    fairSharing: localQueue.consumption && {
      weightedShare: 0n,
      admissionFairSharingStatus: localQueue.consumption.status,
    },
  };
}

/** A status can list no more flavors than this, and no more resources for each. */
const MOST_LISTED = 64;

function withinLimit<T>(items: readonly T[], isHeld: (item: T) => boolean): readonly T[] {
  if (items.length <= MOST_LISTED) return items;
  const kept = new Set([...items.filter(isHeld), ...items.filter((item) => !isHeld(item))].slice(0, MOST_LISTED));
  return items.filter((item) => kept.has(item));
}

/** By flavor, what the queue has quota for, and then what was taken out of it and is still held. */
function listedResources(
  counts: StatusCounts,
  { resourceGroups }: ClusterQueueState,
  flavorResources: FlavorResources,
): (readonly FlavorResource[])[] {
  const isHeld = (flavorResource: FlavorResource): boolean => (counts.reserved.get(flavorResource) ?? 0n) !== 0n;
  const offered = resourceGroups.flatMap(({ flavors, coveredResources }) =>
    flavors.flatMap(({ name }) => coveredResources.toSorted().map((resource) => flavorResources.of(name, resource))),
  );
  const dropped = [...new Set(counts.reserved.keys().filter(isHeld)).difference(new Set(offered))];
  const nameOf = ({ flavor, resource }: FlavorResource): string => `${flavor} ${resource}`;
  dropped.sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
  const byFlavor = [...Map.groupBy([...offered, ...dropped], ({ flavor }) => flavor).values()];
  return withinLimit(byFlavor, (group) => group.some(isHeld)).map((group) => withinLimit(group, isHeld));
}

function countsOf(
  counts: StatusCounts,
  queue: ClusterQueueState,
  flavorResources: FlavorResources,
  format: FormatUsage,
): Counts {
  const listed = listedResources(counts, queue, flavorResources);
  const byFlavor = (amounts: ReadonlyMap<FlavorResource, bigint>): FlavorUsage[] =>
    listed.map((group) => ({
      name: group[0]!.flavor,
      resources: group.map((flavorResource) => ({
        name: flavorResource.resource,
        ...format(flavorResource, amounts.get(flavorResource) ?? 0n),
      })),
    }));
  return {
    pendingWorkloads: counts.pending,
    reservingWorkloads: counts.reserving,
    admittedWorkloads: counts.admitted,
    flavorsReservation: byFlavor(counts.reserved),
    flavorsUsage: byFlavor(counts.inUse),
  };
}
