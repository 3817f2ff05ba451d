import type { NodeCapacity } from '../nodes/capacity.ts';
import { CapacityOverlay } from '../nodes/overlay.ts';
import type { CapacityView } from '../nodes/table.ts';
import type { Domain } from '../nodes/tree.ts';
import { domainIdOf, type NodeUsage, type PodSetPlacement } from '../nodes/usage.ts';
import type { TopologyOptions } from '../options.ts';
import { assign, toAssignedDomains, type LeafAssignment } from './assign.ts';
import { choose } from './choose.ts';
import { topologyDemandOf, type TopologyDemand } from './demand.ts';
import { exclusionsOf, shortageOf, type PlacementFailure, type Shortage } from './failure.ts';
import { hasConflicts } from './limits.ts';
import { fitInputsOf, measure, type Measurements } from './measure.ts';
import { perPodConstraintOf, placeOneByOne } from './one-by-one.ts';
import { podSetDemandOf, type PodSetToPlace } from './pod-set.ts';

/** All that a placement reads. */
export interface PlacementContext {
  readonly capacity: NodeCapacity;
  /** The room to place in: what is free, what is vacant, or a trial over either. */
  readonly view: CapacityView;
  readonly options: TopologyOptions;
}

/** A brief explanation does not count the nodes that are excluded. */
type Detail = 'brief' | 'full';

/** A victim search fails many times for each failure that it reports, so the cause is worked out on demand. */
export interface Unplaced {
  /** Call it before the view changes. */
  readonly explain: (detail?: Detail) => PlacementFailure;
}

export type Placement = { readonly placements: readonly PodSetPlacement[] } | Unplaced;

/** A pod set, or a group of them, and what was measured for it. */
interface PodSetGroup {
  readonly podSetsToPlace: readonly PodSetToPlace[];
  readonly measurements: Measurements;
  /** What the gangs before it had been given when it was measured. */
  behind: NodeUsage;
}

/** Places a Workload's pod sets one after another, with no backtracking: by flavor name, then in the order given. */
export function place(podSetsToPlace: readonly PodSetToPlace[], context: PlacementContext): Placement {
  return new Placer(podSetsToPlace, context).place();
}

/** Places one Workload again and again while others come and go. Only the domains that changed are measured anew. */
export class Placer {
  readonly #context: PlacementContext & { readonly view: CapacityOverlay };
  readonly #groups: readonly PodSetGroup[];

  constructor(podSetsToPlace: readonly PodSetToPlace[], context: PlacementContext) {
    const byFlavor = podSetsToPlace
      .filter(({ count }) => count > 0)
      .sort((a, b) => (a.flavor < b.flavor ? -1 : +(a.flavor > b.flavor)));
    const groups = Map.groupBy(byFlavor, (toPlace) => toPlace.podSet.topologyRequest?.podSetGroupName ?? toPlace);
    this.#groups = Array.from(groups.values(), (group) => ({
      podSetsToPlace: group,
      measurements: new Map(),
      behind: [],
    }));
    this.#context = { ...context, view: new CapacityOverlay(context.view) };
  }

  add(usage: NodeUsage): void {
    this.#context.view.add(usage);
    for (const group of this.#groups) this.#forget(group, usage);
  }

  remove(usage: NodeUsage): void {
    this.#context.view.remove(usage);
    for (const group of this.#groups) this.#forget(group, usage);
  }

  place(): Placement {
    const view = new CapacityOverlay(this.#context.view);
    let placements: NodeUsage = [];
    for (const group of this.#groups) {
      this.#forget(group, [...group.behind, ...placements]);
      group.behind = placements;
      const placement = placeGroup(group, { ...this.#context, view });
      if ('explain' in placement) return placement;
      placements = [...placements, ...placement.placements];
      if (group !== this.#groups.at(-1)) view.add(placement.placements);
    }
    return { placements };
  }

  #forget({ podSetsToPlace, measurements }: PodSetGroup, usage: NodeUsage): void {
    const { capacity } = this.#context;
    const tree = measurements.size > 0 && capacity.tree(podSetsToPlace[0]!.flavor);
    if (!tree) return;
    for (const { levels, domains } of usage.map(({ assigned }) => assigned)) {
      for (const { values } of domains) {
        const path = capacity.pathOf(tree, levels, values) ?? [];
        for (let depth = 0; depth < path.length; depth++)
          measurements.delete(tree.find(path.slice(0, depth)) ?? tree.root);
      }
    }
  }
}

/** Whether the view has room for places that were found in another. */
export function stillFits(usage: NodeUsage, { capacity, view }: PlacementContext): boolean {
  if (usage.some((placement) => hasConflicts(placement, capacity, view))) return false;
  const after = new CapacityOverlay(view);
  after.add(usage);
  return usage.every(({ flavor, assigned: { levels, domains }, size }) =>
    domains.every(({ values }) => {
      const leaf = capacity.tree(flavor)?.find(values);
      const entries = [...view.entriesAt(domainIdOf(flavor, levels, values)), ...(leaf?.entry ? leaf.hosts : [])];
      return size
        .keys()
        .every((resource) => entries.reduce((sum, { row }) => sum + after.column(resource)[row]!, 0) >= 0);
    }),
  );
}

/** Measures, chooses and assigns. */
export function placeDemand(
  demand: TopologyDemand,
  within: Domain,
  levels: readonly string[],
  { capacity, view, options }: PlacementContext,
  measurements?: Measurements,
): LeafAssignment | ((detail?: Detail) => { shortage: Shortage } | { problem: string }) {
  const inputs = fitInputsOf(capacity, view, demand);
  const measured = measure(inputs, within, demand, measurements);
  const choice = choose(measured, demand, options.balanced);
  if (choice) {
    const constraint = perPodConstraintOf(capacity, demand);
    if (constraint === undefined) return assign(choice, demand, levels);
    const where = demand.mode === 'required' ? ` in one ${levels[demand.level]}` : '';
    const problem = `not every Pod finds room${where} on ${constraint}`;
    return placeOneByOne(capacity, within, levels, demand, inputs) ?? (() => ({ problem }));
  }
  return (detail = 'full') => {
    const shortage = shortageOf(measured, demand, levels);
    const blamed = shortage.hostsLeader ? demand.workers : demand.leader!;
    return {
      shortage:
        detail === 'full' ? { ...shortage, exclusions: exclusionsOf(within, blamed, capacity, view) } : shortage,
    };
  };
}

function placeGroup({ podSetsToPlace, measurements }: PodSetGroup, context: PlacementContext): Placement {
  const { flavor } = podSetsToPlace[0]!;
  const podSets = podSetsToPlace.map(({ podSet }) => podSet.name).sort();
  const refuse = (problem: string): Unplaced => ({ explain: () => ({ flavor, podSets, problem }) });
  const tree = context.capacity.tree(flavor);
  if (!tree) return refuse('its Topology does not exist');
  if (podSetsToPlace.some((other) => other.flavor !== flavor))
    return refuse('the pod sets of a group must share one topology flavor');

  const { levels } = tree.spec;
  const members = podSetsToPlace.map((toPlace) => podSetDemandOf(toPlace, tree.spec, context));
  const demand = topologyDemandOf(members, levels);
  if (typeof demand === 'string') return refuse(demand);
  const assignment = placeDemand(demand, tree.root, levels, context, measurements);
  if (typeof assignment === 'function') return { explain: (detail) => ({ flavor, podSets, ...assignment(detail) }) };

  const slice = assignment.isRanked ? undefined : demand.slice;
  const placements = members.map((member): PodSetPlacement => {
    const leads = member === demand.leader;
    const assigned = leads
      ? toAssignedDomains(assignment.leader, levels)
      : toAssignedDomains(assignment.workers, levels, slice);
    return { podSet: member.name, flavor, assigned, size: member.size, conflictSpec: member.conflictSpec };
  });
  return { placements };
}
