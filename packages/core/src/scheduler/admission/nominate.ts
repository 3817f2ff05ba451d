// Judging one Workload, alone, against one view of usage.
import { assignFlavors, type Assignment, type ScanStarts } from './flavors/assign.ts';
import { largestThatWorks } from './partial-admission.ts';
import { withPlacement, type PlacementCache } from './placement.ts';
import type { OverBudget } from '../policies/budgets/commitments.ts';
import type { Victim } from './preemption/trial.ts';
import { findVictims } from './preemption/victims.ts';
import type { Usage } from '../quota/usage.ts';
import type { PodSetInfo } from '../model/shapes.ts';
import type { PlacementFailure } from '../topology/placement/failure.ts';
import type { PlacementContext } from '../topology/placement/place.ts';
import type { PodSetQuota, WorkloadInfo, ReservedWorkload } from '../model/workload-info.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { Verdict } from '../model/waiting-reasons.ts';

/** All that a judgement reads. */
export interface AdmissionAttempt {
  readonly workload: WorkloadInfo;
  readonly queue: ClusterQueueState;
  readonly usage: Usage;
  /** The room on the nodes that goes with `usage`. */
  readonly nodes: PlacementContext;
  /** They hold only where that is the room that is really free. */
  readonly placementCache?: PlacementCache;
  readonly options: SchedulerOptions;
  readonly now: number;
  /** The slice that the Workload would replace. */
  readonly predecessor?: ReservedWorkload;
  /** Workloads that `usage` no longer counts. */
  readonly gone?: ReadonlySet<WorkloadInfo>;
  /** An earlier assignment whose flavors it must keep. */
  readonly pinnedTo?: readonly PodSetQuota[];
  /** Flavors that pod sets are to pass over, having found no place in them. */
  readonly skippedFlavors?: readonly PlacementFailure[];
  /** Under a budget: why it could not start with these counts of Pods, once the victims have gone. */
  readonly overBudget?: (counts: readonly number[], victims: readonly Victim[]) => OverBudget | undefined;
}

export interface Nomination {
  /** Its flavors, unless no preemption could make it fit. */
  readonly assignment?: Assignment;
  readonly victims: readonly Victim[];
  /** Why it can neither have quota nor preempt for it. */
  readonly verdict?: Verdict;
  /** Where its scans resume if this comes to nothing. */
  readonly next: ScanStarts;
}

export function nominate(attempt: AdmissionAttempt, starts: ScanStarts = []): Nomination {
  const { refusals } = attempt.workload.shape;
  if (refusals.length > 0) return { victims: [], verdict: { kind: 'invalidRequests', refusals }, next: [] };
  const nomination = nominateAt(attempt, starts, ({ podSet }) => podSet.count);
  const result = (nomination.verdict && nominateSmaller(attempt, starts, nomination)) ?? nomination;
  const isGated = attempt.workload.facts.isPreemptionGated && result.assignment?.fitFailure;
  return isGated ? { victims: [], verdict: { kind: 'preemptionGated' }, next: result.next } : result;
}

function nominateSmaller(attempt: AdmissionAttempt, starts: ScanStarts, full: Nomination): Nomination | undefined {
  const flexible = attempt.workload.shape.podSetInfos.find(
    ({ podSet: { count, minCount = count } }) => minCount < count,
  );
  if (!flexible || !attempt.options.partialAdmission) return undefined;
  const nominateWith = (count: number): Nomination =>
    nominateAt(attempt, starts, (info) => (info === flexible ? count : info.podSet.count));
  const largest = largestThatWorks(flexible.podSet.count, flexible.podSet.minCount!, (count) => {
    const nomination = nominateWith(count);
    return nomination.verdict ? undefined : nomination;
  });
  // Only its smallest size tells whether it waits for the budget or for quota, and until when.
  return largest ?? (full.verdict?.kind === 'overBudget' ? nominateWith(flexible.podSet.minCount!) : undefined);
}

/** Nobody is preempted for a budget's sake, but what those that must yield their quota would have spent is free. */
function nominateAt(attempt: AdmissionAttempt, starts: ScanStarts, countOf: (info: PodSetInfo) => number): Nomination {
  const { workload, queue, overBudget } = attempt;
  const asItIs = overBudget?.(workload.shape.podSetInfos.map(countOf), []);
  if (asItIs && !queue.mayPreempt) return { victims: [], verdict: asItIs, next: [] };
  const nomination = nominateByQuota(attempt, starts, countOf);
  const { victims, next } = nomination;
  const verdict =
    asItIs && victims.length > 0 ? overBudget?.(workload.shape.podSetInfos.map(countOf), victims) : asItIs;
  return verdict ? { victims: [], verdict, next } : nomination;
}

function nominateByQuota(
  attempt: AdmissionAttempt,
  starts: ScanStarts,
  countOf: (info: PodSetInfo) => number,
): Nomination {
  const flavors = assignFlavors(attempt, starts, countOf);
  const next = flavors.next.some(Boolean) ? flavors.next : [];
  if ('verdict' in flavors) return { victims: [], verdict: flavors.verdict, next };
  const assignment = withPlacement(attempt, flavors.assignment);
  if ('obstacles' in assignment) return { victims: [], verdict: { kind: 'doesNotFit', fitFailure: assignment }, next };
  const { fitFailure } = assignment;
  const victims = fitFailure ? findVictims(attempt, assignment) : [];
  return {
    assignment,
    victims,
    verdict: fitFailure && victims.length === 0 ? { kind: 'doesNotFit', fitFailure } : undefined,
    next,
  };
}

/**
 * Judges a Workload from each point at which its scans resume, until one works or they repeat.
 * If none works, the judgement is that of the full scan.
 */
export function nominateExhaustively(attempt: AdmissionAttempt, starts: ScanStarts = []): Nomination {
  const first = nominate(attempt, starts);
  if (!first.verdict) return first;
  const failures = new Map([[starts.join(), first]]);
  for (let { next } = first; !failures.has(next.join());) {
    const nomination = nominate(attempt, next);
    if (!nomination.verdict) return nomination;
    failures.set(next.join(), nomination);
    ({ next } = nomination);
  }
  return nominateInOtherFlavors(attempt, [...failures.values()]) ?? failures.get('') ?? nominate(attempt);
}

/** A scan ranks flavors by quota alone, so one that has no room can hide another in which preemption would work. */
function nominateInOtherFlavors(attempt: AdmissionAttempt, failures: readonly Nomination[]): Nomination | undefined {
  const obstacles = failures.flatMap(({ verdict }) =>
    verdict?.kind === 'doesNotFit' ? verdict.fitFailure.obstacles : [],
  );
  const cramped = obstacles.flatMap((obstacle) =>
    'failure' in obstacle && 'shortage' in obstacle.failure ? obstacle.failure : [],
  );
  if (cramped.length === 0) return undefined;
  const nomination = nominateExhaustively({
    ...attempt,
    skippedFlavors: [...(attempt.skippedFlavors ?? []), ...cramped],
  });
  return nomination.verdict ? undefined : nomination;
}
