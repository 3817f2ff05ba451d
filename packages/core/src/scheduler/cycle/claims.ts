// What becomes of a claim when a victim has gone, other quota has become free, or settings or nodes have changed.
import { assignFlavors } from '../admission/flavors/assign.ts';
import { flavorOptionsOf, type FlavorOption } from '../admission/flavors/combinations.ts';
import { isVetoed, nominate, nominateAt } from '../admission/nominate.ts';
import { onlyNodeRules } from '../admission/placement.ts';
import { nominateExhaustively } from '../admission/search.ts';
import { claimKeyOf, nodesWithout, usageWithout, type Claim } from '../model/allocation.ts';
import { podCountsOf, type AdmissionAttempt, type Assignment, type TopologyPlan } from '../model/attempt.ts';
import type { QueueFlavor } from '../model/cluster-queue.ts';
import { smallestCountOf } from '../model/shapes.ts';
import { queueOf } from '../model/workload-info.ts';
import { sameCharges } from '../quota/flavor-resources.ts';
import { UsageOverlay, actualUsage, fitsAll } from '../quota/usage.ts';
import { stillFits } from '../topology/placement/place.ts';

type Lack = 'quota' | 'nodes';

export type ClaimResult =
  | { readonly kind: 'end' }
  | { readonly kind: 'keep'; readonly lacks: Lack }
  | { readonly kind: 'move'; readonly topology: TopologyPlan }
  | { readonly kind: 'admit'; readonly assignment: Assignment };

export function reviewClaim(claim: Claim, attempt: AdmissionAttempt): ClaimResult {
  const { queue, leaving, victims, assignment } = claim;
  if (!queue.isActive || attempt.predecessor !== claim.predecessor) return { kind: 'end' };
  if (!claim.isFirm && leaving.size < victims.size) return { kind: 'end' };
  if (claim.isInDoubt) {
    const result = revalidate(claim, attempt);
    if (result) return result;
  }
  const now = assignmentNow(claim, attempt);
  if (typeof now !== 'string') return { kind: 'admit', assignment: now };
  if (leaving.size > 0) return { kind: 'keep', lacks: now };

  // Its victims have gone, so the quota is its own, whatever other claims have yet to get from theirs.
  const { topology, request } = assignment;
  const hasNodes = !topology || stillFits(topology.taken, nodesWithout(attempt.nodes, [claim.preemptor]));
  const mayStart = hasNodes && fitsAll(actualUsage, queue.node, request) && !isVetoed(attempt, assignment, []);
  return mayStart ? { kind: 'admit', assignment } : { kind: 'end' };
}

/** Ends the claim if it could not start even with all its victims gone, and moves it if only other nodes would do. */
function revalidate(
  { preemptor, queue, leaving, assignment }: Claim,
  attempt: AdmissionAttempt,
): ClaimResult | undefined {
  const victims = [...leaving.keys()];
  const held = victims.flatMap(({ quota }) => quota ?? []);
  const counts = podCountsOf(assignment);
  const chosenFlavors = flavorsOf(assignment, attempt);
  const usage = usageWithout(actualUsage, held);
  const nodes = nodesWithout(attempt.nodes, [preemptor, ...victims]);
  const after = {
    ...attempt,
    usage,
    nodes,
    placementCache: undefined,
    withoutPreemption: true,
    policies: onlyNodeRules(attempt),
    chosenFlavors,
  };
  const { podSetInfos } = preemptor.shape;
  const again = chosenFlavors && nominateAt(after, [], (info) => counts[podSetInfos.indexOf(info)] ?? 0);
  const topology = again?.assignment?.topology;
  const isSame = again?.assignment && !again.verdict && sameCharges(again.assignment.request, assignment.request);
  const hasLostQuota = leaving
    .entries()
    .some(
      ([victim, taken]) => queueOf(victim).tree !== queue.tree && taken.keys().some((key) => typeof key !== 'string'),
    );
  if (!isSame || hasLostQuota || !topology !== !assignment.topology) return { kind: 'end' };
  return topology && { kind: 'move', topology };
}

/** The flavor of each scan of the assignment, unless the queue has lost one. */
function flavorsOf({ podSets }: Assignment, attempt: AdmissionAttempt): QueueFlavor[] | undefined {
  const isTaken = ({ flavor, podSets: names }: FlavorOption): boolean =>
    podSets.some(
      ({ name, charges }) =>
        names.includes(name) &&
        charges.some(({ flavorResource }) => flavor.flavorResources.get(flavorResource.resource) === flavorResource),
    );
  const flavors = flavorOptionsOf(attempt).map((scan) => scan.find(isTaken)?.flavor);
  return flavors.every((flavor) => flavor !== undefined) ? flavors : undefined;
}

/**
 * How the preemptor could start now, at no less than the size that it has claimed. While victims are leaving it keeps to its
 * flavors, or they would have stopped for nothing.
 */
function assignmentNow(
  { preemptor, queue, leaving, assignment: claimed }: Claim,
  attempt: AdmissionAttempt,
): Assignment | Lack {
  const chosenFlavors = leaving.size > 0 ? flavorsOf(claimed, attempt) : undefined;
  const alone = { ...attempt, withoutPreemption: true, placementCache: undefined, chosenFlavors };
  // While quota is short, this spares the work for each of its victims.
  const byQuota = leaving.size > 0 && assignFlavors({ ...alone, usage: actualUsage }, [], smallestCountOf);
  if (byQuota && ('verdict' in byQuota || byQuota.assignment.fitFailure)) return 'quota';

  const usage = new UsageOverlay(attempt.usage).remove(queue.node, claimed.request);
  const nodes = nodesWithout(attempt.nodes, [preemptor]);
  for (const [victim, taken] of leaving) {
    const charges = [...taken].flatMap(([key, amount]) =>
      typeof key === 'string' ? [] : { flavorResource: key, amount },
    );
    usage.add(queueOf(victim).node, charges);
    nodes.view.remove(nodes.capacity.usageOf(claimKeyOf(victim)));
  }
  attempt.steps.total += leaving.size;
  const { assignment, verdict } = (chosenFlavors ? nominate : nominateExhaustively)({ ...alone, usage, nodes });
  if (verdict?.kind === 'doesNotFit' && verdict.fitFailure.obstacles[0]?.kind === 'crowded') return 'nodes';
  if (!assignment || verdict || !fitsAll(actualUsage, queue.node, assignment.request)) return 'quota';
  const least = podCountsOf(claimed);
  return podCountsOf(assignment).every((count, index) => count >= (least[index] ?? 0)) ? assignment : 'quota';
}
