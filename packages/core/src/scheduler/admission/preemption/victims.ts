// The search for victims: `candidates.ts` says who may be one, `classic.ts` and `fair.ts` in which order they are taken, and
// `trial.ts` when that is enough.
import { Stage, plannedNodesOf, type Allocation } from '../../model/allocation.ts';
import type { AdmissionAttempt } from '../../model/attempt.ts';
import type { FlavorResource } from '../../quota/flavor-resources.ts';
import { isBorrowing, plannedUsage } from '../../quota/usage.ts';
import { Placer } from '../../topology/placement/place.ts';
import { couldGet } from './bounds.ts';
import { Candidates, sourceOf } from './candidates.ts';
import { classicVictims } from './classic.ts';
import { candidatesByDomain } from './domains.ts';
import { fairVictims } from './fair.ts';
import type { FoundVictims, PreemptionGoal } from './trial.ts';

/** The Workloads that must yield for the goal to be met, or undefined if none is found. This is the first search of `../search.ts`. */
export function findVictims(attempt: AdmissionAttempt, goal: PreemptionGoal): FoundVictims | undefined {
  if (!mayFindVictims(attempt, goal)) return undefined;
  const placer = goal.topology && new Placer(goal.topology.toPlace, attempt.nodes);
  return search(attempt, goal, placer, [new Candidates(attempt, attempt.queue.tree, holdsAny(goal.contested))]);
}

/**
 * The second search, for Pods that need nodes. It takes the victims of one topology domain before any other, since
 * a borrower yields only so much. And any Workload on those nodes counts, though it may take no more than a Pod slot.
 */
export function findVictimsByDomain(attempt: AdmissionAttempt, first: PreemptionGoal): FoundVictims | undefined {
  const { queue, nodes, options, steps } = attempt;
  if (!first.topology) return findVictims(attempt, first);
  if (!mayFindVictims(attempt, first)) return undefined;
  const { toPlace } = first.topology;
  const ofFlavors = queue.node.root.cells.keys().filter((each) => toPlace.some(({ flavor }) => flavor === each.flavor));
  // Any resource of the flavor can be what fills a node, so each counts as contested.
  const goal = { ...first, contested: [...new Set([...first.contested, ...ofFlavors])] };
  const holdsContested = holdsAny(goal.contested);
  const isInTheWay = (allocation: Allocation): boolean =>
    holdsContested(allocation) || plannedNodesOf(allocation.workload, nodes.capacity).length > 0;
  const everyone = new Candidates(attempt, queue.tree, isInTheWay);
  const all = [
    ...everyone.ending(Stage.Leaving),
    ...everyone.ending(Stage.Finished),
    ...everyone.runningInBorrowers(({ node }) => goal.contested.some((each) => isBorrowing(attempt.usage, node, each))),
    ...everyone.runningIn(queue),
  ];
  if (all.length === 0 && !queue.preemptionConfig) return undefined;

  const placer = new Placer(toPlace, nodes);
  for (const inDomain of candidatesByDomain(all, toPlace, nodes, steps)) {
    steps.spend(inDomain.length);
    const local = new Candidates(attempt, sourceOf(inDomain, options.fairSharing !== undefined), isInTheWay);
    const found = search(attempt, goal, placer, [local, everyone]);
    if (found) return found;
  }
  return search(attempt, goal, placer, [everyone]);
}

function mayFindVictims(attempt: AdmissionAttempt, { request }: PreemptionGoal): boolean {
  const { workload, queue, usage, options, withoutPreemption } = attempt;
  if (!queue.mayPreempt || withoutPreemption) return false;
  // `couldGet` reads the planned usage, so it cannot speak for an attempt that supposes another.
  return usage !== plannedUsage || request.every((charge) => couldGet(queue, options, workload.facts.priority, charge));
}

const holdsAny =
  (contested: readonly FlavorResource[]) =>
  ({ charges }: Allocation): boolean =>
    charges.some(({ flavorResource }) => contested.includes(flavorResource));

/** A later round of candidates is used only if the earlier ones have freed enough nodes, and quota is still short. */
function search(
  attempt: AdmissionAttempt,
  goal: PreemptionGoal,
  placer: Placer | undefined,
  rounds: readonly Candidates[],
): FoundVictims | undefined {
  const { fairSharing } = attempt.options;
  attempt.steps.spend(3);
  return fairSharing
    ? fairVictims(attempt, goal, placer, rounds, fairSharing)
    : classicVictims(attempt, goal, placer, rounds);
}
