// What the scheduler can say about one Workload when it is asked. Asking changes nothing.
import { larger, mapAmounts, sum, type Amounts } from '../../base/amounts.ts';
import { explainedVerdict } from '../admission/nominate.ts';
import { nominateExhaustively } from '../admission/search.ts';
import { heldAgainst } from '../cycle/held-for-pods.ts';
import type { AdmissionAttempt, AttemptFor } from '../model/attempt.ts';
import type { FitFailure } from '../model/fit-failure.ts';
import { endOf, timeLimitOf } from '../model/time-limit.ts';
import type { HeldForPods, Verdict } from '../model/waiting-reasons.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import { StartFinder } from '../policies/backfill/reserved-start.ts';
import { pathOf } from '../quota/tree.ts';
import { free, plannedUsage } from '../quota/usage.ts';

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

export function inquire(attempt: AdmissionAttempt, attemptFor: AttemptFor): Inquiry {
  const { workload, queue, options } = attempt;
  const start = queue.settings.backfillBy ? new StartFinder().startIn(queue, attemptFor) : undefined;
  const nomination = nominateExhaustively(attempt);
  const fitFailure =
    nomination.verdict?.kind === 'doesNotFit' ? nomination.verdict.fitFailure : nomination.assignment?.fitFailure;
  const held = fitFailure && heldAgainst(fitFailure, queue);
  return {
    alone: explainedVerdict(attempt, nomination),
    fitFailure,
    heldForPods: held && held.stopping.length + held.leftOver.length > 0 ? held : undefined,
    ever: lastingObstacle(attempt),
    timeLimit: timeLimitOf(workload),
    accounts: queue.flavorResources.map((flavorResource) => {
      const cell = queue.node.cell(flavorResource);
      return {
        ...flavorResource,
        nominal: cell.quota.nominal,
        used: cell.used,
        free: larger(0n, free(plannedUsage, cell)),
      };
    }),
    peers: queue.peers.map(({ name }) => name),
    occupants: queue.reservedInTree.map((other) => ({
      key: other.facts.key,
      clusterQueue: other.quota.queue.name,
      priority: other.facts.priority,
      flavors: [...new Set(other.quota.charges.map(({ flavorResource }) => flavorResource.flavor))],
      isOver: other.facts.hasEnded,
      endsAt: endOf(other),
    })),
    pastShares: pathOf(queue.node)
      .filter(({ pastShare }) => pastShare > 0 && options.fairSharing)
      .map(({ kind, name, pastShare }) => ({ kind, name, share: pastShare })),
    reservedStart: start && { workload: start.head.attempt.workload.facts.key, time: start.time },
  };
}

/** Why the Workload would not fit on a cluster where nothing runs and no policy applies. */
export function lastingObstacle({
  workload,
  queue,
  nodes,
  options,
  now,
  steps,
}: AdmissionAttempt): Verdict | undefined {
  const empty = { usage: { used: (): bigint => 0n }, nodes: { ...nodes, view: nodes.capacity.empty }, policies: [] };
  const { verdict, assignment } = nominateExhaustively({ workload, queue, options, now, steps, ...empty });
  return assignment?.fitFailure
    ? { kind: 'doesNotFit', fitFailure: assignment.fitFailure }
    : verdict?.kind === 'searchLimit'
      ? undefined
      : verdict;
}

/** What all its Pods are charged, by resource. */
export function demandOf({ shape }: WorkloadInfo): Amounts {
  const totals = shape.podSetInfos.map(({ perPod, podSet }) =>
    mapAmounts(new Map([...perPod, ['pods', 1n]]), (amount) => amount * BigInt(podSet.count)),
  );
  return sum(...totals);
}
