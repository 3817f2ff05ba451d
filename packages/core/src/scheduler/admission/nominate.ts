// What one Workload could get if no other were waiting: its flavors, its nodes, and the victims that it needs.
import type { AdmissionAttempt, Nomination, ScanStarts, Victim } from '../model/attempt.ts';
import { firstAnswer } from '../model/policy.ts';
import { smallestCountOf, type PodSetInfo } from '../model/shapes.ts';
import type { Verdict } from '../model/waiting-reasons.ts';
import { assignFlavors } from './flavors/assign.ts';
import { largestThatWorks } from './partial-admission.ts';
import { withPlacement } from './placement.ts';
import { findVictims } from './preemption/victims.ts';

type CountOf = (info: PodSetInfo) => number;

export function nominate(attempt: AdmissionAttempt, starts: ScanStarts = []): Nomination {
  const { shape, facts } = attempt.workload;
  if (shape.errors.length > 0)
    return { victims: [], verdict: { kind: 'invalidRequests', errors: shape.errors }, next: [] };
  const full = nominateAt(attempt, starts, ({ podSet }) => podSet.count);
  const result = (full.verdict && nominateSmaller(attempt, starts, full)) ?? full;
  const isGated = facts.isPreemptionGated && result.assignment?.fitFailure;
  return isGated ? { victims: [], verdict: { kind: 'preemptionGated' }, next: result.next } : result;
}

/** Partial admission: the largest count of the pod set with a `minCount` that fits or finds victims. */
function nominateSmaller(attempt: AdmissionAttempt, starts: ScanStarts, full: Nomination): Nomination | undefined {
  const flexible = attempt.workload.shape.podSetInfos.find((info) => smallestCountOf(info) < info.podSet.count);
  if (!flexible || !attempt.options.partialAdmission) return undefined;
  const nominateWith = (count: number): Nomination =>
    nominateAt(attempt, starts, (info) => (info === flexible ? count : info.podSet.count));
  const largest = largestThatWorks(flexible.podSet.count, smallestCountOf(flexible), (count) => {
    const nomination = nominateWith(count);
    return nomination.verdict ? undefined : nomination;
  });
  // Only its smallest size tells whether it waits for the policy or for quota, and until when.
  return largest ?? (full.isVetoed ? nominateWith(smallestCountOf(flexible)) : undefined);
}

export const vetoOf = (
  attempt: AdmissionAttempt,
  podCounts: readonly number[],
  victims: readonly Victim[],
): Verdict | undefined => firstAnswer(attempt.policies, (policy) => policy.veto?.(attempt, podCounts, victims));

/** Nobody is preempted to lift a policy's veto, but the victims that quota calls for may lift it. */
function nominateAt(attempt: AdmissionAttempt, starts: ScanStarts, countOf: CountOf): Nomination {
  const podCounts = attempt.workload.shape.podSetInfos.map(countOf);
  const veto = vetoOf(attempt, podCounts, []);
  if (veto && !attempt.queue.mayPreempt) return { victims: [], verdict: veto, isVetoed: true, next: [] };
  const nomination = nominateByQuota(attempt, starts, countOf);
  const { victims, next } = nomination;
  const verdict = veto && victims.length > 0 ? vetoOf(attempt, podCounts, victims) : veto;
  return verdict ? { victims: [], verdict, isVetoed: true, next } : nomination;
}

function nominateByQuota(attempt: AdmissionAttempt, starts: ScanStarts, countOf: CountOf): Nomination {
  const flavors = assignFlavors(attempt, starts, countOf);
  const next = flavors.next.some(Boolean) ? flavors.next : [];
  if ('verdict' in flavors) return { victims: [], verdict: flavors.verdict, next };
  const assignment = withPlacement(attempt, flavors.assignment);
  if ('obstacles' in assignment) return { victims: [], verdict: { kind: 'doesNotFit', fitFailure: assignment }, next };
  const { fitFailure } = assignment;
  const victims = fitFailure ? findVictims(attempt, assignment) : [];
  const verdict = fitFailure && victims.length === 0 ? ({ kind: 'doesNotFit', fitFailure } as const) : undefined;
  return { assignment, victims, verdict, next };
}

/**
 * Nominates a Workload from each point at which its flavor scans resume, until one works or they repeat.
 * If none works, the result is that of the full scan.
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

/** A scan ranks flavors by quota alone, so one whose nodes are full can hide another in which preemption would work. */
function nominateInOtherFlavors(attempt: AdmissionAttempt, failures: readonly Nomination[]): Nomination | undefined {
  const full = failures
    .flatMap(({ verdict }) => (verdict?.kind === 'doesNotFit' ? verdict.fitFailure.obstacles : []))
    .flatMap((obstacle) => ('failure' in obstacle && 'shortage' in obstacle.failure ? obstacle.failure : []));
  if (full.length === 0) return undefined;
  const nomination = nominateExhaustively({ ...attempt, skippedFlavors: [...(attempt.skippedFlavors ?? []), ...full] });
  return nomination.verdict ? undefined : nomination;
}

/** The nomination's verdict, or a more exact one from a policy. */
export function explainedVerdict(attempt: AdmissionAttempt, nomination: Nomination): Verdict | undefined {
  const { verdict } = nomination;
  return verdict && (firstAnswer(attempt.policies, (policy) => policy.explain?.(attempt, nomination)) ?? verdict);
}
