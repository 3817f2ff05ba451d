// What the status of each queue and Cohort says.
import { formatAmount, type FlavorUsage } from '@sluice/api';
import { roundedShare, shareOf } from '../quota/share.ts';
import type { Pair, Pairs } from '../quota/flavor-resources.ts';
import type { QuotaNode } from '../quota/tree.ts';
import { actualUsage } from '../quota/usage.ts';
import { larger } from '../../base/amounts.ts';
import { localQueueActivity } from '../model/active-condition.ts';
import type { Feeder } from '../model/local-queue.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { Queue } from '../model/cluster-queue.ts';
import type { ClusterQueueReport, CohortReport, LocalQueueReport } from '../model/standing.ts';
import type { Tally } from '../model/status-counts.ts';

type Counts = Omit<ClusterQueueReport, 'active' | 'fairSharing'>;
type Figures = (pair: Pair, amount: bigint) => { total: string; borrowed?: string };

export function shareReport(node: QuotaNode, { fairSharing }: SchedulerOptions): CohortReport {
  return { fairSharing: fairSharing && { weightedShare: roundedShare(shareOf(actualUsage, node)) } };
}

export function clusterQueueReport(queue: Queue, pairs: Pairs, options: SchedulerOptions): ClusterQueueReport {
  const figures: Figures = (pair, amount) => {
    const borrowed = queue.spec.cohortName ? larger(0n, amount - (queue.node.quotas.get(pair)?.nominal ?? 0n)) : 0n;
    return { total: formatAmount(pair.resource, amount), borrowed: formatAmount(pair.resource, borrowed) };
  };
  return {
    active: queue.activity!,
    ...countsOf(queue.tally, queue, pairs, figures),
    ...shareReport(queue.node, options),
  };
}

export function localQueueReport(feeder: Feeder, pairs: Pairs): LocalQueueReport {
  const figures: Figures = ({ resource }, amount) => ({ total: formatAmount(resource, amount) });
  return {
    active: localQueueActivity(feeder),
    ...countsOf(feeder.tally, feeder.queue!, pairs, figures),
    fairSharing: feeder.consumption && { weightedShare: 0n, admissionFairSharingStatus: feeder.consumption.status },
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
function listedPairs(tally: Tally, { resourceGroups }: Queue, pairs: Pairs): (readonly Pair[])[] {
  const isHeld = (pair: Pair): boolean => (tally.reserved.get(pair) ?? 0n) !== 0n;
  const offered = resourceGroups.flatMap(({ flavors, coveredResources }) =>
    flavors.flatMap(({ name }) => coveredResources.toSorted().map((resource) => pairs.of(name, resource))),
  );
  const dropped = [...new Set(tally.reserved.keys().filter(isHeld)).difference(new Set(offered))];
  const nameOf = ({ flavor, resource }: Pair): string => `${flavor} ${resource}`;
  dropped.sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
  const byFlavor = [...Map.groupBy([...offered, ...dropped], ({ flavor }) => flavor).values()];
  return withinLimit(byFlavor, (group) => group.some(isHeld)).map((group) => withinLimit(group, isHeld));
}

function countsOf(tally: Tally, queue: Queue, pairs: Pairs, figures: Figures): Counts {
  const listed = listedPairs(tally, queue, pairs);
  const byFlavor = (amounts: ReadonlyMap<Pair, bigint>): FlavorUsage[] =>
    listed.map((group) => ({
      name: group[0]!.flavor,
      resources: group.map((pair) => ({ name: pair.resource, ...figures(pair, amounts.get(pair) ?? 0n) })),
    }));
  return {
    pendingWorkloads: tally.pending,
    reservingWorkloads: tally.reserving,
    admittedWorkloads: tally.admitted,
    flavorsReservation: byFlavor(tally.reserved),
    flavorsUsage: byFlavor(tally.inUse),
  };
}
