// Flavors are chosen by quota first. Then, for those with a topology, the Pods need places.
import type { FlavorResource } from '../quota/flavor-resources.ts';
import type { PodSetInfo, Shape } from '../model/shapes.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import type { AdmissionAttempt } from './nominate.ts';
import { isExplicit } from '../topology/placement/demand.ts';
import type { PlacementFailure } from '../topology/placement/failure.ts';
import type { PodSetToPlace } from '../topology/placement/pod-set.ts';
import { stillFits, place, type PlacementContext } from '../topology/placement/place.ts';
import { resizingOf } from '../topology/placement/resize.ts';
import type { NodeUsage } from '../topology/nodes/usage.ts';
import type { CapacityChange } from '../topology/nodes/capacity.ts';
import type { Assignment } from './flavors/assign.ts';
import type { FitFailure } from '../model/fit-failure.ts';

/** The part of an assignment that concerns topology. */
export interface TopologyPlan {
  /** The Pods that need places now. */
  readonly toPlace: readonly PodSetToPlace[];
  /** The room that they take: as things are if the assignment fits, or else on a cluster without Workloads. */
  readonly taken: NodeUsage;
  /** The pod sets that are placed only after their admission checks. */
  readonly delayed: readonly string[];
  /** All places of the Workload, if it also keeps some of the slice that it replaces. */
  readonly merge?: (taken: NodeUsage) => NodeUsage;
}

type Result = NodeUsage | PlacementFailure;

const hasFailed = (result: Result): result is PlacementFailure => 'podSets' in result;

/** Spares a waiting Workload the pass over all nodes until room has been gained. */
export class PlacementCache {
  #results = { free: new WeakMap<Shape, Map<string, Result>>(), empty: new WeakMap<Shape, Map<string, Result>>() };

  forget(change: CapacityChange): void {
    this.#results.free = new WeakMap();
    if (change !== 'workloadLeft') this.#results.empty = new WeakMap();
  }

  recall(
    view: 'free' | 'empty',
    { shape, placementKey }: WorkloadInfo,
    toPlace: readonly PodSetToPlace[],
    search: () => Result,
  ): Result {
    const key = toPlace.map(({ podSet, flavor, count }) => `${podSet.name} ${flavor} ${count}`).join() + placementKey;
    const known = this.#results[view].get(shape) ?? new Map<string, Result>();
    const result = known.get(key) ?? search();
    // Free room that was found may be taken at any time.
    if (view === 'empty' || hasFailed(result)) this.#results[view].set(shape, known.set(key, result));
    return result;
  }
}

/** Adds places to an assignment, or the need to preempt for them. It is a misfit if no preemption could make room. */
export function withPlacement(attempt: AdmissionAttempt, assignment: Assignment): Assignment | FitFailure {
  const request = requestOf(attempt, assignment);
  if (!request) return assignment;
  if ('problem' in request) return failureOf('unplaceable', request);

  const { workload, nodes, placementCache } = attempt;
  const tryIn = (view: 'free' | 'empty'): Result => {
    const search = (): Result => {
      const placement = place(request.toPlace, view === 'free' ? nodes : { ...nodes, view: nodes.capacity.empty });
      return 'explain' in placement ? placement.explain(view === 'free' ? 'brief' : 'full') : placement.placements;
    };
    return placementCache ? placementCache.recall(view, workload, request.toPlace, search) : search();
  };
  let { fitFailure } = assignment;
  if (!fitFailure) {
    const taken = tryIn('free');
    if (!hasFailed(taken)) return { ...assignment, topology: { ...request, taken } };
    fitFailure = failureOf('crowded', taken);
  }
  const taken = tryIn('empty');
  if (hasFailed(taken)) return failureOf('unplaceable', taken);

  // Whoever holds any resource of these flavors may be in the way, however much quota is free.
  const placed = assignment.podSets.filter(({ name }) => request.toPlace.some(({ podSet }) => podSet.name === name));
  const contested = new Set<FlavorResource>([
    ...assignment.contested,
    ...placed.flatMap(({ charges }) => charges.map(({ flavorResource }) => flavorResource)),
  ]);
  return { ...assignment, fitFailure, contested: [...contested], topology: { ...request, taken } };
}

/** The siting in other room: on the same flavors, and in the same places if those are free. */
export function placedAgain(
  topology: TopologyPlan,
  nodes: PlacementContext,
  { keepsPlaces }: { keepsPlaces: boolean },
): TopologyPlan | undefined {
  if (keepsPlaces && stillFits(topology.taken, nodes)) return topology;
  const placement = place(topology.toPlace, nodes);
  return 'explain' in placement ? undefined : { ...topology, taken: placement.placements };
}

const failureOf = (kind: 'crowded' | 'unplaceable', failure: PlacementFailure): FitFailure => ({
  podSets: failure.podSets,
  obstacles: [{ kind, flavor: failure.flavor, failure }],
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
  for (const [index, info] of podSetInfos.entries()) {
    const { podSet, size } = info;
    const { count } = podSets[index]!;
    if (count === 0 || !isPlaced(info)) continue;
    const charges = podSetGroups
      .find((group) => group.includes(info))!
      .flatMap((member) => podSets[podSetInfos.indexOf(member)]!.charges);
    const flavors = [...new Set(charges.map(({ flavorResource }) => flavorResource.flavor))].filter((name) =>
      queue.topologies.has(name),
    );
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
    if (queue.topologies.get(flavor)!.isDelayed) delayed.push(podSet.name);
    else
      toPlace.push({
        podSet,
        count,
        flavor,
        size,
        updates: [],
        constraints: nodes.capacity.constraintsOf(workload.facts.key, podSet.name),
      });
  }
  const resizing = predecessor && resizingOf(toPlace, nodes.capacity.usageOf(predecessor.facts.key), nodes.capacity);
  return { toPlace: resizing?.added ?? toPlace, delayed, merge: resizing?.merge };
}
