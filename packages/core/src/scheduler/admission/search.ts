// All the ways in which one Workload could get quota, tried within a limit of steps.
import type { AdmissionAttempt, Nomination, ScanStarts } from '../model/attempt.ts';
import { isEasedByRelease, remedyFor } from '../model/fit-failure.ts';
import { STEPS_PER_WORKLOAD } from '../model/steps.ts';
import type { Charge } from '../quota/flavor-resources.ts';
import { exceedsMax, fits, plannedUsage } from '../quota/usage.ts';
import type { PlacementFailure } from '../topology/placement/failure.ts';
import { combinationsOf, flavorOptionsOf, type FlavorOption } from './flavors/combinations.ts';
import { nominate } from './nominate.ts';
import { couldGet } from './preemption/bounds.ts';

/** Resumed flavor scans may repeat only after the least common multiple of their lengths. */
const MOST_RESUMED_SCANS = 64;
/** Kueue's search may take this much of the steps. The second one gets the rest. */
const FIRST_SEARCH_SHARE = 0.7;

const OUT_OF_REACH: Nomination = { victims: [], verdict: { kind: 'searchLimit' }, next: [] };

/**
 * Nominates a Workload as Kueue would over several cycles. If that finds nothing, a second search tries the other
 * combinations of flavors, and one topology domain at a time. If none works, the result is that of the full scan.
 */
export function nominateExhaustively(
  attempt: AdmissionAttempt,
  starts: ScanStarts = [],
  mostSteps = STEPS_PER_WORKLOAD,
): Nomination {
  const { steps } = attempt;
  const end = steps.total + mostSteps;
  const first = steps.within(mostSteps * FIRST_SEARCH_SHARE, () => nominateAsKueue(attempt, starts));
  if (first && !mayDoBetter(first)) return first;
  return steps.within(end - steps.total, () => searchAgain(attempt, first)) ?? OUT_OF_REACH;
}

const mayDoBetter = ({ verdict, mayFitElsewhere = false }: Nomination): boolean =>
  mayFitElsewhere || verdict?.kind === 'doesNotFit' || verdict?.kind === 'quotaBooked';

/** Tries each point at which the flavor scans resume, until one works or they repeat. */
function nominateAsKueue(attempt: AdmissionAttempt, starts: ScanStarts): Nomination {
  const first = nominate(attempt, starts);
  if (!first.verdict || starts.length + first.next.length === 0) return first;
  const failures = new Map([[starts.join(), first]]);
  const isHopeless =
    first.next.length > 1 && !attempt.predecessor && flavorOptionsOf(attempt).some((scan) => scan.length === 0);
  for (let { next } = first; !isHopeless && !failures.has(next.join()) && failures.size < MOST_RESUMED_SCANS;) {
    const nomination = nominate(attempt, next);
    if (!nomination.verdict) return nomination;
    failures.set(next.join(), nomination);
    ({ next } = nomination);
  }
  return failures.get('') ?? nominate(attempt);
}

/** `failure` is undefined if the first search used up its steps. */
function searchAgain(attempt: AdmissionAttempt, failure: Nomination | undefined): Nomination | undefined {
  const { workload, queue, usage, options, steps, predecessor } = attempt;
  const mayPreempt = queue.mayPreempt && !attempt.withoutPreemption;
  const hasDomains = mayPreempt && queue.topologies.size > 0;
  if (!hasDomains && queue.groups.every(({ flavors }) => flavors.length === 1)) return failure;

  // These tests count on the whole request, of which a slice needs only a part.
  const couldFit = (charge: Charge): boolean => {
    if (predecessor) return true;
    if (exceedsMax(queue.node, charge)) return false;
    if (!mayPreempt) return fits(usage, queue.node, charge);
    return usage !== plannedUsage || couldGet(queue, options, workload.facts.priority, charge);
  };
  const all = flavorOptionsOf(attempt);
  const scans = all.map((scan) => scan.filter(({ charges }) => charges.every(couldFit)));
  // Options that together have found no nodes in their flavor, whatever the other pod sets get.
  const noNodes: (readonly FlavorOption[])[] = [];
  for (const chosen of scans.some((scan) => scan.length === 0) ? [] : combinationsOf(scans, couldFit, steps)) {
    if (noNodes.some((options) => options.every((option) => chosen.includes(option)))) continue;
    const nomination = nominateWith(attempt, chosen);
    if (!nomination.verdict) return nomination;
    const placement = lastingPlacementFailure(nomination, mayPreempt);
    if (!placement) continue;
    const last = chosen.findLastIndex(({ podSets }) => podSets.some((name) => placement.podSets.includes(name)));
    const inFlavor = chosen.slice(0, last + 1).filter(({ flavor }) => flavor.object.metadata.name === placement.flavor);
    if (inFlavor.length > 0) noNodes.push(inFlavor);
  }
  return failure && truerFailure(attempt, failure, all);
}

const nominateWith = (attempt: AdmissionAttempt, chosen: readonly FlavorOption[]): Nomination =>
  nominate({ ...attempt, chosenFlavors: chosen.map(({ flavor }) => flavor) });

/** A shortage of nodes that no choice of victims could end. */
function lastingPlacementFailure({ verdict }: Nomination, mayPreempt: boolean): PlacementFailure | undefined {
  const [obstacle] = verdict?.kind === 'doesNotFit' ? verdict.fitFailure.obstacles : [];
  const isLasting = obstacle?.kind === 'unplaceable' || (obstacle?.kind === 'crowded' && !mayPreempt);
  return isLasting && 'shortage' in obstacle.failure ? obstacle.failure : undefined;
}

/** Pod sets that took one flavor may exceed what it could ever give, although in others they only have to wait. */
function truerFailure(
  attempt: AdmissionAttempt,
  failure: Nomination,
  scans: readonly (readonly FlavorOption[])[],
): Nomination {
  const { verdict } = failure;
  if (scans.length < 2 || scans.some((scan) => scan.length === 0) || verdict?.kind !== 'doesNotFit') return failure;
  if (
    !verdict.fitFailure.obstacles.some((obstacle) => remedyFor(obstacle) === 'raiseQuota') ||
    isEasedByRelease(verdict.fitFailure)
  )
    return failure;
  const [chosen] = combinationsOf(scans, (charge) => !exceedsMax(attempt.queue.node, charge), attempt.steps);
  const other = chosen && nominateWith(attempt, chosen);
  return other?.verdict ? { ...failure, verdict: other.verdict } : failure;
}
