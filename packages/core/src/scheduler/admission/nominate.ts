// Judging one Workload, alone, against one view of usage.
import { assignFlavors, type Assignment, type Starts } from './flavors/assign.ts';
import { largestThatWorks } from './partial-admission.ts';
import { withSiting, type Precedents } from './placement.ts';
import type { OverBudget } from '../policies/budgets/commitments.ts';
import type { Victim } from './preemption/trial.ts';
import { findVictims } from './preemption/victims.ts';
import type { Usage } from '../quota/usage.ts';
import type { Demand } from '../model/shapes.ts';
import type { PlacementFailure } from '../topology/placement/failure.ts';
import type { Ground } from '../topology/placement/place.ts';
import type { Allotment, Entry, Holder } from '../model/workload-info.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { Queue } from '../model/cluster-queue.ts';
import type { Verdict } from '../model/waiting-reasons.ts';

/** All that a judgement reads. */
export interface Hearing {
  readonly entry: Entry;
  readonly queue: Queue;
  readonly usage: Usage;
  /** The room on the nodes that goes with `usage`. */
  readonly ground: Ground;
  /** They hold only where that is the room that is really free. */
  readonly precedents?: Precedents;
  readonly options: SchedulerOptions;
  readonly now: number;
  /** The slice that the Workload would replace. */
  readonly predecessor?: Holder;
  /** Workloads that `usage` no longer counts. */
  readonly gone?: ReadonlySet<Entry>;
  /** An earlier assignment whose flavors it must keep. */
  readonly pins?: readonly Allotment[];
  /** Flavors that pod sets are to pass over, having found no place in them. */
  readonly shunned?: readonly PlacementFailure[];
  /** Under a budget: why it could not start with these counts of Pods, once the victims have gone. */
  readonly overBudget?: (counts: readonly number[], victims: readonly Victim[]) => OverBudget | undefined;
}

export interface Judgement {
  /** Its flavors, unless no preemption could make it fit. */
  readonly assignment?: Assignment;
  readonly victims: readonly Victim[];
  /** Why it can neither have quota nor preempt for it. */
  readonly verdict?: Verdict;
  /** Where its scans resume if this comes to nothing. */
  readonly next: Starts;
}

export function judge(hearing: Hearing, starts: Starts = []): Judgement {
  const { refusals } = hearing.entry.shape;
  if (refusals.length > 0) return { victims: [], verdict: { kind: 'invalidRequests', refusals }, next: [] };
  const judgement = judgeAt(hearing, starts, ({ podSet }) => podSet.count);
  const result = (judgement.verdict && judgeSmaller(hearing, starts, judgement)) ?? judgement;
  const isGated = hearing.entry.facts.isPreemptionGated && result.assignment?.misfit;
  return isGated ? { victims: [], verdict: { kind: 'preemptionGated' }, next: result.next } : result;
}

function judgeSmaller(hearing: Hearing, starts: Starts, full: Judgement): Judgement | undefined {
  const flexible = hearing.entry.shape.demands.find(({ podSet: { count, minCount = count } }) => minCount < count);
  if (!flexible || !hearing.options.partialAdmission) return undefined;
  const judgeWith = (count: number): Judgement =>
    judgeAt(hearing, starts, (demand) => (demand === flexible ? count : demand.podSet.count));
  const largest = largestThatWorks(flexible.podSet.count, flexible.podSet.minCount!, (count) => {
    const judgement = judgeWith(count);
    return judgement.verdict ? undefined : judgement;
  });
  // Only its smallest size tells whether it waits for the budget or for quota, and until when.
  return largest ?? (full.verdict?.kind === 'overBudget' ? judgeWith(flexible.podSet.minCount!) : undefined);
}

/** Nobody is preempted for a budget's sake, but what those that must yield their quota would have spent is free. */
function judgeAt(hearing: Hearing, starts: Starts, countOf: (demand: Demand) => number): Judgement {
  const { entry, queue, overBudget } = hearing;
  const asItIs = overBudget?.(entry.shape.demands.map(countOf), []);
  if (asItIs && !queue.mayPreempt) return { victims: [], verdict: asItIs, next: [] };
  const judgement = judgeQuota(hearing, starts, countOf);
  const { victims, next } = judgement;
  const verdict = asItIs && victims.length > 0 ? overBudget?.(entry.shape.demands.map(countOf), victims) : asItIs;
  return verdict ? { victims: [], verdict, next } : judgement;
}

function judgeQuota(hearing: Hearing, starts: Starts, countOf: (demand: Demand) => number): Judgement {
  const attempt = assignFlavors(hearing, starts, countOf);
  const next = attempt.next.some(Boolean) ? attempt.next : [];
  if ('verdict' in attempt) return { victims: [], verdict: attempt.verdict, next };
  const assignment = withSiting(hearing, attempt.assignment);
  if ('obstacles' in assignment) return { victims: [], verdict: { kind: 'doesNotFit', misfit: assignment }, next };
  const { misfit } = assignment;
  const victims = misfit ? findVictims(hearing, assignment) : [];
  return {
    assignment,
    victims,
    verdict: misfit && victims.length === 0 ? { kind: 'doesNotFit', misfit } : undefined,
    next,
  };
}

/**
 * Judges a Workload from each point at which its scans resume, until one works or they repeat.
 * If none works, the judgement is that of the full scan.
 */
export function judgeThoroughly(hearing: Hearing, starts: Starts = []): Judgement {
  const first = judge(hearing, starts);
  if (!first.verdict) return first;
  const failures = new Map([[starts.join(), first]]);
  for (let { next } = first; !failures.has(next.join());) {
    const judgement = judge(hearing, next);
    if (!judgement.verdict) return judgement;
    failures.set(next.join(), judgement);
    ({ next } = judgement);
  }
  return judgeElsewhere(hearing, [...failures.values()]) ?? failures.get('') ?? judge(hearing);
}

/** A scan ranks flavors by quota alone, so one that has no room can hide another in which preemption would work. */
function judgeElsewhere(hearing: Hearing, failures: readonly Judgement[]): Judgement | undefined {
  const obstacles = failures.flatMap(({ verdict }) => (verdict?.kind === 'doesNotFit' ? verdict.misfit.obstacles : []));
  const cramped = obstacles.flatMap((obstacle) =>
    'failure' in obstacle && 'shortage' in obstacle.failure ? obstacle.failure : [],
  );
  if (cramped.length === 0) return undefined;
  const judgement = judgeThoroughly({ ...hearing, shunned: [...(hearing.shunned ?? []), ...cramped] });
  return judgement.verdict ? undefined : judgement;
}
