// Flavors are chosen by quota first. Then, for those with a topology, the Pods need places.
import type { Pair } from '../quota/flavor-resources.ts';
import type { Demand, Shape } from '../model/shapes.ts';
import type { Entry } from '../model/workload-info.ts';
import type { Hearing } from './nominate.ts';
import { isExplicit } from '../topology/placement/demand.ts';
import type { PlacementFailure } from '../topology/placement/failure.ts';
import type { Applicant } from '../topology/placement/member.ts';
import { hasRoomFor, place, type Ground } from '../topology/placement/place.ts';
import { resizingOf } from '../topology/placement/resize.ts';
import type { Footprint } from '../topology/nodes/footprint.ts';
import type { Gain } from '../topology/nodes/capacity.ts';
import type { Assignment } from './flavors/assign.ts';
import type { Misfit } from '../model/fit-failure.ts';

/** The part of an assignment that concerns topology. */
export interface Siting {
  /** The Pods that need places now. */
  readonly applicants: readonly Applicant[];
  /** The room that they take: as things are if the assignment fits, or else on a cluster without Workloads. */
  readonly taken: Footprint;
  /** The pod sets that are placed only after their admission checks. */
  readonly delayed: readonly string[];
  /** All places of the Workload, if it also keeps some of the slice that it replaces. */
  readonly merge?: (taken: Footprint) => Footprint;
}

type Result = Footprint | PlacementFailure;

const hasFailed = (result: Result): result is PlacementFailure => 'podSets' in result;

/** Spares a waiting Workload the pass over all nodes until room has been gained. */
export class Precedents {
  #results = { free: new WeakMap<Shape, Map<string, Result>>(), vacant: new WeakMap<Shape, Map<string, Result>>() };

  forget(gain: Gain): void {
    this.#results.free = new WeakMap();
    if (gain !== 'workloadLeft') this.#results.vacant = new WeakMap();
  }

  recall(
    view: 'free' | 'vacant',
    { shape, placementKey }: Entry,
    applicants: readonly Applicant[],
    attempt: () => Result,
  ): Result {
    const key =
      applicants.map(({ podSet, flavor, count }) => `${podSet.name} ${flavor} ${count}`).join() + placementKey;
    const known = this.#results[view].get(shape) ?? new Map<string, Result>();
    const result = known.get(key) ?? attempt();
    // Free room that was found may be taken at any time.
    if (view === 'vacant' || hasFailed(result)) this.#results[view].set(shape, known.set(key, result));
    return result;
  }
}

/** Adds places to an assignment, or the need to preempt for them. It is a misfit if no preemption could make room. */
export function withSiting(hearing: Hearing, assignment: Assignment): Assignment | Misfit {
  const request = requestOf(hearing, assignment);
  if (!request) return assignment;
  if ('problem' in request) return misfitOf('unplaceable', request);

  const { entry, ground, precedents } = hearing;
  const tryIn = (view: 'free' | 'vacant'): Result => {
    const attempt = (): Result => {
      const placement = place(request.applicants, view === 'free' ? ground : { ...ground, view: ground.room.vacant });
      return 'explain' in placement ? placement.explain(view === 'free' ? 'brief' : 'full') : placement.tenancies;
    };
    return precedents ? precedents.recall(view, entry, request.applicants, attempt) : attempt();
  };
  let { misfit } = assignment;
  if (!misfit) {
    const taken = tryIn('free');
    if (!hasFailed(taken)) return { ...assignment, siting: { ...request, taken } };
    misfit = misfitOf('crowded', taken);
  }
  const taken = tryIn('vacant');
  if (hasFailed(taken)) return misfitOf('unplaceable', taken);

  // Whoever holds any resource of these flavors may be in the way, however much quota is free.
  const placed = assignment.allotments.filter(({ name }) =>
    request.applicants.some(({ podSet }) => podSet.name === name),
  );
  const contested = new Set<Pair>([
    ...assignment.contested,
    ...placed.flatMap(({ charges }) => charges.map(({ pair }) => pair)),
  ]);
  return { ...assignment, misfit, contested: [...contested], siting: { ...request, taken } };
}

/** The siting in other room: on the same flavors, and in the same places if those are free. */
export function resited(siting: Siting, ground: Ground, { keepsPlaces }: { keepsPlaces: boolean }): Siting | undefined {
  if (keepsPlaces && hasRoomFor(siting.taken, ground)) return siting;
  const placement = place(siting.applicants, ground);
  return 'explain' in placement ? undefined : { ...siting, taken: placement.tenancies };
}

const misfitOf = (kind: 'crowded' | 'unplaceable', failure: PlacementFailure): Misfit => ({
  podSets: failure.podSets,
  obstacles: [{ kind, flavor: failure.flavor, failure }],
});

function requestOf(
  hearing: Hearing,
  { allotments }: Assignment,
): Omit<Siting, 'taken'> | (PlacementFailure & { problem: string }) | undefined {
  const { entry, queue, ground, predecessor } = hearing;
  const { demands, gangs } = entry.shape;
  const isPlaced = ({ podSet }: Demand): boolean => queue.impliesTopology || isExplicit(podSet.topologyRequest);
  if (!ground.options.enabled || !demands.some(isPlaced)) return undefined;

  const applicants: Applicant[] = [];
  const delayed: string[] = [];
  for (const [index, demand] of demands.entries()) {
    const { podSet, size } = demand;
    const { count } = allotments[index]!;
    if (count === 0 || !isPlaced(demand)) continue;
    const charges = gangs
      .find((gang) => gang.includes(demand))!
      .flatMap((member) => allotments[demands.indexOf(member)]!.charges);
    const flavors = [...new Set(charges.map(({ pair }) => pair.flavor))].filter((name) => queue.topologies.has(name));
    const [flavor = ''] = flavors;
    const refuse = (problem: string): PlacementFailure & { problem: string } => ({
      flavor,
      podSets: [podSet.name],
      problem,
    });
    if (flavors.length === 0) return refuse('it requests no resource of a flavor that has a topology');
    if (flavors.length > 1) return refuse(`it also needs flavor ${flavors[1]}, and only one may have a topology`);
    const level = podSet.topologyRequest?.required ?? podSet.topologyRequest?.preferred;
    if (level && (predecessor || entry.facts.mayNameNoLevel)) {
      return refuse('an elastic job can neither require nor prefer a level');
    }
    if (queue.topologies.get(flavor)!.isDelayed) delayed.push(podSet.name);
    else
      applicants.push({
        podSet,
        count,
        flavor,
        size,
        updates: [],
        profile: ground.room.profileOf(entry.facts.key, podSet.name),
      });
  }
  const resizing = predecessor && resizingOf(applicants, ground.room.footprintOf(predecessor.facts.key), ground.room);
  return { applicants: resizing?.added ?? applicants, delayed, merge: resizing?.merge };
}
