// What one Workload could get if no other were waiting: its flavors, its nodes, and the victims that it needs.
import { usageWithout } from '../model/allocation.ts';
import { podCountsOf } from '../model/attempt.ts';
import type { AdmissionAttempt, Assignment, Nomination, ScanStarts, Victim } from '../model/attempt.ts';
import { firstAnswer } from '../model/policies.ts';
import { smallestCountOf, type PodSetInfo } from '../model/shapes.ts';
import type { Verdict } from '../model/waiting-reasons.ts';
import { actualUsage, fitsAll, lender, plannedUsage } from '../quota/usage.ts';
import { assignFlavors } from './flavors/assign.ts';
import { largestThatWorks } from './partial-admission.ts';
import { nominatePartOf } from './partial-growth.ts';
import { withPlacement } from './placement.ts';
import type { FoundVictims } from './preemption/trial.ts';
import { findVictims, findVictimsByDomain } from './preemption/victims.ts';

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
  if (attempt.workload.facts.leastCounts !== undefined)
    return nominatePartOf(attempt, (countOf) => nominateAt(attempt, starts, countOf));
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

const barOf = (attempt: AdmissionAttempt, podCounts: readonly number[]): Verdict | undefined =>
  firstAnswer(attempt.policies.bars, (policy) => policy.bars(attempt, podCounts));

const liftableVetoOf: typeof vetoOf = (attempt, podCounts, victims) =>
  firstAnswer(attempt.policies.veto, (policy) => policy.veto(attempt, podCounts, victims));

const vetoOf = (
  attempt: AdmissionAttempt,
  podCounts: readonly number[],
  victims: readonly Victim[],
): Verdict | undefined => barOf(attempt, podCounts) ?? liftableVetoOf(attempt, podCounts, victims);

const assignmentVetoOf = (
  attempt: AdmissionAttempt,
  assignment: Assignment,
  victims: readonly Victim[],
): Verdict | undefined =>
  firstAnswer(attempt.policies.vetoAssignment, (policy) => policy.vetoAssignment(attempt, assignment, victims));

/** Whether a policy refuses an assignment that was made earlier. */
export const isVetoed = (attempt: AdmissionAttempt, assignment: Assignment, victims: readonly Victim[]): boolean =>
  (vetoOf(attempt, podCountsOf(assignment), victims) ?? assignmentVetoOf(attempt, assignment, victims)) !== undefined;

/** Nobody is preempted to lift a policy's veto, but the victims that quota calls for may lift it. */
export function nominateAt(attempt: AdmissionAttempt, starts: ScanStarts, countOf: CountOf): Nomination {
  const podCounts = attempt.workload.shape.podSetInfos.map(countOf);
  const bar = barOf(attempt, podCounts);
  const veto = bar ?? liftableVetoOf(attempt, podCounts, []);
  if (veto && (bar || !attempt.queue.mayPreempt)) return { victims: [], verdict: veto, isVetoed: true, next: [] };
  const nomination = nominateByQuota(attempt, starts, countOf);
  const { assignment, victims, next } = nomination;
  const verdict = veto && victims.length > 0 ? liftableVetoOf(attempt, podCounts, victims) : veto;
  if (verdict) return { victims: [], verdict, isVetoed: true, next };
  const refusal = assignment && !nomination.verdict ? assignmentVetoOf(attempt, assignment, victims) : undefined;
  return refusal ? { victims: [], verdict: refusal, isVetoed: true, mayFitElsewhere: true, next } : nomination;
}

function nominateByQuota(attempt: AdmissionAttempt, starts: ScanStarts, countOf: CountOf): Nomination {
  attempt.steps.spend(2 + attempt.workload.shape.podSetInfos.length);
  const flavors = assignFlavors(attempt, starts, countOf);
  const next = flavors.next.some(Boolean) ? flavors.next : [];
  if ('verdict' in flavors) return { victims: [], verdict: flavors.verdict, next };
  const assignment = withPlacement(attempt, flavors.assignment);
  if ('obstacles' in assignment) return { victims: [], verdict: { kind: 'doesNotFit', fitFailure: assignment }, next };
  const { fitFailure } = assignment;
  if (!fitFailure) {
    // A victim holds its quota until it has gone, so its queue may have less free than is planned.
    const isInUse =
      attempt.usage === plannedUsage &&
      attempt.queue.tree.claims.size > 0 &&
      !fitsAll(actualUsage, attempt.queue.node, assignment.request);
    return isInUse ? { victims: [], verdict: { kind: 'quotaBooked' }, next } : { assignment, victims: [], next };
  }
  const isSecondSearch = attempt.chosenFlavors !== undefined;
  const found = (isSecondSearch ? findVictimsByDomain : findVictims)(attempt, assignment);
  if (!found) return { assignment, victims: [], verdict: { kind: 'doesNotFit', fitFailure }, next };
  return { assignment: withVictims(attempt, assignment, found), victims: found.victims, next };
}

/** The assignment as it will be once the victims have gone. */
function withVictims(
  { queue, usage }: AdmissionAttempt,
  assignment: Assignment,
  { victims, taken }: FoundVictims,
): Assignment {
  const after = usageWithout(
    usage,
    victims.map(({ allocation }) => allocation),
  );
  const levels = assignment.request.map(
    ({ flavorResource, amount }) => lender(after, queue.node.cell(flavorResource), amount).height,
  );
  const topology = assignment.topology && taken && { ...assignment.topology, taken };
  return { ...assignment, level: Math.max(0, ...levels), topology };
}

/** The nomination's verdict, or a more exact one from a policy. */
export function explainedVerdict(attempt: AdmissionAttempt, nomination: Nomination): Verdict | undefined {
  const { verdict } = nomination;
  return verdict && (firstAnswer(attempt.policies.explain, (policy) => policy.explain(attempt, nomination)) ?? verdict);
}
