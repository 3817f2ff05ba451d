// Flavors are chosen by quota first. Then, for those with a topology, the Pods need nodes.
import type { AdmissionAttempt, Assignment, TopologyPlan } from '../model/attempt.ts';
import type { FitFailure } from '../model/fit-failure.ts';
import { isPlacementFailure, type PlacementResult } from '../model/placement-cache.ts';
import { firstAnswer, NO_POLICIES, type Policies } from '../model/policies.ts';
import type { PodSetInfo } from '../model/shapes.ts';
import type { Steps } from '../model/steps.ts';
import type { FlavorResource } from '../quota/flavor-resources.ts';
import type { NodeRules } from '../topology/nodes/eligibility.ts';
import { isExplicit } from '../topology/placement/demand.ts';
import type { PlacementFailure } from '../topology/placement/failure.ts';
import { Placer, stillFits, type PlacementContext } from '../topology/placement/place.ts';
import type { PodSetToPlace } from '../topology/placement/pod-set.ts';
import { resizingOf } from '../topology/placement/resize.ts';

/** Adds nodes to an assignment, or the need to preempt for them. It fails if no preemption could free enough. */
export function withPlacement(attempt: AdmissionAttempt, assignment: Assignment): Assignment | FitFailure {
  const request = requestOf(attempt, assignment);
  if (!request) return assignment;
  if ('problem' in request) return failureOf('unplaceable', request);

  const { workload, nodes, placementCache } = attempt;
  const tryIn = (view: 'free' | 'empty'): PlacementResult => {
    const search = (): PlacementResult => {
      const placer = new Placer(request.toPlace, view === 'free' ? nodes : { ...nodes, view: nodes.capacity.empty });
      // However large the cluster, a few placements must be possible.
      attempt.steps.total += Math.min(placer.steps, attempt.steps.left / 2);
      const placement = placer.place();
      return 'explain' in placement ? placement.explain(view === 'free' ? 'brief' : 'full') : placement.placements;
    };
    // Where it may spread changes with each admission, which the cache does not follow.
    return placementCache && !isSpread(request.toPlace)
      ? placementCache.recall(view, workload, request.toPlace, search)
      : search();
  };
  let { fitFailure } = assignment;
  if (!fitFailure) {
    const taken = tryIn('free');
    if (!isPlacementFailure(taken)) return { ...assignment, topology: { ...request, taken } };
    fitFailure = failureOf('crowded', taken);
  }
  const taken = tryIn('empty');
  if (isPlacementFailure(taken)) return failureOf('unplaceable', taken);

  // Whoever holds any resource of these flavors may be in the way, however much quota is free.
  const placed = assignment.podSets.filter(({ name }) => request.toPlace.some(({ podSet }) => podSet.name === name));
  const contested = new Set<FlavorResource>([
    ...assignment.contested,
    ...placed.flatMap(({ charges }) => charges.map(({ flavorResource }) => flavorResource)),
  ]);
  return { ...assignment, fitFailure, contested: [...contested], topology: { ...request, taken } };
}

/** Places the same Pods on the same flavors in other capacity. They stay where they are if those nodes are free. */
export function placedAgain(topology: TopologyPlan, nodes: PlacementContext, steps: Steps): TopologyPlan | undefined {
  steps.total += 20;
  return !isSpread(topology.toPlace) && stillFits(topology.taken, nodes)
    ? topology
    : placedAfresh(topology, nodes, steps);
}

const isSpread = (toPlace: readonly PodSetToPlace[]): boolean =>
  toPlace.some(({ constraints }) => constraints?.spread?.own);

function placedAfresh(topology: TopologyPlan, nodes: PlacementContext, steps: Steps): TopologyPlan | undefined {
  const placer = new Placer(topology.toPlace, nodes);
  steps.total += placer.steps;
  const placement = placer.place();
  return 'explain' in placement ? undefined : { ...topology, taken: placement.placements };
}

const failureOf = (kind: 'crowded' | 'unplaceable', failure: PlacementFailure): FitFailure => ({
  podSets: failure.podSets,
  obstacles: [{ kind, flavor: failure.flavor, failure }],
});

export const nodeRulesOf = (attempt: AdmissionAttempt): NodeRules | undefined =>
  firstAnswer(attempt.policies.nodeRules, (policy) => policy.nodeRules(attempt));

/** The policies with no say but on nodes, for asking where a Workload could go. */
export const onlyNodeRules = ({ policies }: AdmissionAttempt): Policies => ({
  ...NO_POLICIES,
  nodeRules: policies.nodeRules,
});

function requestOf(
  attempt: AdmissionAttempt,
  { podSets }: Assignment,
): Omit<TopologyPlan, 'taken'> | (PlacementFailure & { problem: string }) | undefined {
  const { workload, queue, nodes, predecessor } = attempt;
  const { podSetInfos, podSetGroups } = workload.shape;
  const isPlaced = ({ podSet }: PodSetInfo): boolean => queue.impliesTopology || isExplicit(podSet.topologyRequest);
  if (!nodes.options.enabled || !podSetInfos.some(isPlaced)) return undefined;

  const toPlace: PodSetToPlace[] = [];
  const delayed: string[] = [];
  const nodeRules = nodeRulesOf(attempt);
  for (const [index, info] of podSetInfos.entries()) {
    const { podSet, size } = info;
    const { count } = podSets[index]!;
    if (count === 0 || !isPlaced(info)) continue;
    const group = podSetGroups.find((members) => members.includes(info)) ?? [];
    const charges = group.flatMap((member) => podSets[podSetInfos.indexOf(member)]!.charges);
    const used = new Set(charges.map(({ flavorResource }) => flavorResource.flavor));
    const flavors = [...used].filter((name) => queue.topologies.has(name));
    const [flavor = ''] = flavors;
    const refuse = (problem: string): PlacementFailure & { problem: string } => ({
      flavor,
      podSets: [podSet.name],
      problem,
    });
    if (flavors.length === 0) return refuse('it requests no resource of a flavor that has a topology');
    if (flavors.length > 1) return refuse(`it also needs flavor ${flavors[1]}, and only one may have a topology`);
    const level = podSet.topologyRequest?.required ?? podSet.topologyRequest?.preferred;
    if (level && (predecessor || workload.facts.mustBeUnconstrained)) {
      return refuse('an elastic job can neither require nor prefer a level');
    }
    if (queue.topologies.get(flavor)?.isDelayed) delayed.push(podSet.name);
    else
      toPlace.push({
        podSet,
        count,
        flavor,
        size,
        updates: [],
        nodeRules,
        constraints: nodes.capacity.constraintsOf(workload.facts.key, podSet.name),
      });
  }
  const resizing = predecessor && resizingOf(toPlace, nodes.capacity.usageOf(predecessor.facts.key), nodes.capacity);
  return { toPlace: resizing?.added ?? toPlace, delayed, merge: resizing?.merge };
}
