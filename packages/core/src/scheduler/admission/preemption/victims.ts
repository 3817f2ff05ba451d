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

/** The Workloads that must yield for the goal to be met, or undefined if Kueue's search finds no set that would do. */
export function findVictims(attempt: AdmissionAttempt, goal: PreemptionGoal): FoundVictims | undefined {
  if (!mayFindVictims(attempt, goal)) return undefined;
  const placer = goal.topology && new Placer(goal.topology.toPlace, attempt.nodes);
  return search(attempt, goal, placer, [new Candidates(attempt, attempt.queue.tree, holdsAny(goal.contested))]);
}

/**
 * The second search, for Pods that need nodes. It takes the victims of one topology domain before any other, since
 * a borrower yields only so much. And any Workload on those nodes counts, though it may take no more than a Pod slot.
 */
export function findVictimsByDomain(attempt: AdmissionAttempt, narrow: PreemptionGoal): FoundVictims | undefined {
  const { queue, nodes, options, steps } = attempt;
  if (!narrow.topology) return findVictims(attempt, narrow);
  if (!mayFindVictims(attempt, narrow)) return undefined;
  const { toPlace } = narrow.topology;
  const ofFlavors = queue.node.root.cells.keys().filter((each) => toPlace.some(({ flavor }) => flavor === each.flavor));
  const goal = { ...narrow, contested: [...new Set([...narrow.contested, ...ofFlavors])] };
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
  if (all.length === 0) return undefined;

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
  return usage !== plannedUsage || request.every((charge) => couldGet(queue, options, workload.facts.priority, charge));
}

const holdsAny =
  (contested: readonly FlavorResource[]) =>
  ({ charges }: Allocation): boolean =>
    charges.some(({ flavorResource }) => contested.includes(flavorResource));

/** Later candidates are used only for quota: if the earlier ones have freed enough nodes, and that is all that lacks. */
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
