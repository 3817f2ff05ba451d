// What the scheduler can say about one Workload when it is asked. Asking changes nothing.
import type { FitFailure } from '../model/fit-failure.ts';
import { namingProtected } from '../policies/min-runtime/index.ts';
import { reserveStart } from '../policies/backfill/reserved-start.ts';
import { endOf, timeLimitOf } from '../model/time-limit.ts';
import { pathOf } from '../quota/tree.ts';
import { actualUsage, free } from '../quota/usage.ts';
import { larger, mapAmounts, sum, type Amounts } from '../../base/amounts.ts';
import { attemptFor, type Workbench } from '../cache/cache.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import { nominateExhaustively } from '../admission/nominate.ts';
import { heldAgainst } from '../cycle/held-for-pods.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { HeldForPods, Verdict } from '../model/waiting-reasons.ts';

/** One resource in one flavor, as a ClusterQueue sees it. */
export interface FlavorQuota {
  readonly flavor: string;
  readonly resource: string;
  readonly nominal: bigint;
  readonly used: bigint;
  /** With what it may borrow. */
  readonly free: bigint;
}

/** A Workload that holds quota in the same tree. */
export interface Occupant {
  readonly key: string;
  readonly clusterQueue: string;
  readonly priority: number;
  readonly flavors: readonly string[];
  /** Its run is over, so it yields to a preemptor of any priority. */
  readonly isOver: boolean;
  /** When its time limit ends it, or Infinity. Nothing ends Pods that are left over. */
  readonly endsAt: number;
}

export interface Inquiry {
  /** Why it could not have quota now even if no other Workload waited. */
  readonly alone?: Verdict;
  /** Why it could not have quota even if no other Workload ran. */
  readonly ever?: Verdict;
  /** What it lacks now, even if it could preempt for that. */
  readonly fitFailure?: FitFailure;
  readonly heldForPods?: HeldForPods;
  /** In milliseconds: its own, or that of its queue. */
  readonly timeLimit?: number;
  readonly accounts: readonly FlavorQuota[];
  /** The ClusterQueues of its tree. */
  readonly peers: readonly string[];
  readonly occupants: readonly Occupant[];
  /** What fair sharing remembers of the borrowing of its queue and the Cohorts above, in thousandths of what could be lent. */
  readonly pastShares: readonly { readonly kind: string; readonly name: string; readonly share: number }[];
  /** The start that backfill has reserved in its queue. */
  readonly reservedStart?: { readonly workload: string; readonly time: number };
}

export function inquire(workload: WorkloadInfo, queue: ClusterQueueState, bench: Workbench, now: number): Inquiry {
  const attempt = attemptFor(workload, queue, bench, now);
  const start = queue.rules.backfillBy
    ? reserveStart(queue, (first) => attemptFor(first, queue, bench, now))
    : undefined;
  const flavorResources = queue.groups.flatMap(({ flavors }) =>
    flavors.flatMap((flavor) => [...flavor.flavorResources.values()]),
  );
  const nomination = nominateExhaustively(attempt);
  const fitFailure =
    nomination.verdict?.kind === 'doesNotFit' ? nomination.verdict.fitFailure : nomination.assignment?.fitFailure;
  const held = fitFailure && heldAgainst(fitFailure, queue);
  return {
    alone: namingProtected(attempt, nomination, nominateExhaustively).verdict,
    fitFailure,
    heldForPods: held && held.stopping.length + held.leftOver.length > 0 ? held : undefined,
    ever: lastingObstacle(workload, queue, bench),
    timeLimit: timeLimitOf(workload),
    accounts: flavorResources.map((flavorResource) => {
      const cell = queue.node.cell(flavorResource);
      return {
        ...flavorResource,
        nominal: cell.quota.nominal,
        used: cell.used,
        free: larger(0n, free(actualUsage, cell)),
      };
    }),
    peers: queue.peers.map(({ name }) => name),
    occupants: queue.reservedInTree.map((holder) => ({
      key: holder.facts.key,
      clusterQueue: holder.quota.queue.name,
      priority: holder.facts.priority,
      flavors: [...new Set(holder.quota.charges.map(({ flavorResource }) => flavorResource.flavor))],
      isOver: holder.facts.hasEnded,
      endsAt: endOf(holder),
    })),
    pastShares: pathOf(queue.node)
      .filter(({ pastShare }) => pastShare > 0 && bench.options.fairSharing)
      .map(({ kind, name, pastShare }) => ({ kind, name, share: pastShare })),
    reservedStart: start && { workload: start.head.attempt.workload.facts.key, time: start.time },
  };
}

/** Judges it on a cluster where nothing runs. */
export function lastingObstacle(
  workload: WorkloadInfo,
  queue: ClusterQueueState,
  { options, topology: { nodes } }: Workbench,
): Verdict | undefined {
  const empty = { ...nodes, view: nodes.capacity.empty };
  const usage = { used: (): bigint => 0n };
  const { verdict, assignment } = nominateExhaustively({ workload, queue, usage, nodes: empty, options, now: 0 });
  return assignment?.fitFailure ? { kind: 'doesNotFit', fitFailure: assignment.fitFailure } : verdict;
}

/** What all its Pods are charged, by resource. */
export function demandOf({ shape }: WorkloadInfo): Amounts {
  const totals = shape.podSetInfos.map(({ perPod, podSet }) =>
    mapAmounts(new Map([...perPod, ['pods', 1n]]), (amount) => amount * BigInt(podSet.count)),
  );
  return sum(...totals);
}
