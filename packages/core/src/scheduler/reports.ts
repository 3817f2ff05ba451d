// What the status of each queue and Cohort says.
import { formatAmount, type FlavorUsage } from '@sluice/api';
import { roundedShare, shareOf } from '../fairness/share.ts';
import type { Pair, Pairs } from '../quota/pairs.ts';
import type { QuotaNode } from '../quota/tree.ts';
import { actualUsage } from '../quota/usage.ts';
import { larger } from '../requests/amounts.ts';
import { localQueueActivity } from './activity.ts';
import type { Feeder } from './feeder.ts';
import type { SchedulerOptions } from './options.ts';
import type { Queue } from './queue.ts';
import type { ClusterQueueReport, CohortReport, LocalQueueReport } from './standing.ts';
import type { Tally } from './tally.ts';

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

function countsOf(tally: Tally, { resourceGroups }: Queue, pairs: Pairs, figures: Figures): Counts {
  const byFlavor = (amounts: ReadonlyMap<Pair, bigint>): FlavorUsage[] =>
    resourceGroups.flatMap(({ flavors, coveredResources }) =>
      flavors.map(({ name: flavor }) => ({
        name: flavor,
        resources: coveredResources.toSorted().map((name) => {
          const pair = pairs.of(flavor, name);
          return { name, ...figures(pair, amounts.get(pair) ?? 0n) };
        }),
      })),
    );
  return {
    pendingWorkloads: tally.pending,
    reservingWorkloads: tally.reserving,
    admittedWorkloads: tally.admitted,
    flavorsReservation: byFlavor(tally.reserved),
    flavorsUsage: byFlavor(tally.inUse),
  };
}
