import type { TopologyOptions } from '../options.ts';
import { siteOf, type Footprint, type PodSetPlacement } from '../nodes/footprint.ts';
import type { CapacityView } from '../nodes/ledger.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import type { Domain } from '../nodes/tree.ts';
import { CapacityOverlay } from '../nodes/overlay.ts';
import { assign, layoutOf, type Assignment } from './assign.ts';
import { choose } from './choose.ts';
import { demandOf, type Demand } from './demand.ts';
import { exclusionsOf, shortageOf, type PlacementFailure, type Shortage } from './failure.ts';
import { isBarred } from './limits.ts';
import { gaugesOf, measure, type Readings } from './measure.ts';
import { memberOf, type PodSetToPlace } from './member.ts';
import { placeOneByOne, subtletyOf } from './one-by-one.ts';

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
interface Gang {
  readonly applicants: readonly PodSetToPlace[];
  readonly readings: Readings;
  /** What the gangs before it had been given when it was measured. */
  behind: Footprint;
}

/** Places a Workload's pod sets one after another, with no backtracking: by flavor name, then in the order given. */
export function place(applicants: readonly PodSetToPlace[], ground: PlacementContext): Placement {
  return new Placer(applicants, ground).place();
}

/** Places one Workload again and again while others come and go. Only the domains that changed are measured anew. */
export class Placer {
  readonly #ground: PlacementContext & { readonly view: CapacityOverlay };
  readonly #gangs: readonly Gang[];

  constructor(applicants: readonly PodSetToPlace[], ground: PlacementContext) {
    const byFlavor = applicants
      .filter(({ count }) => count > 0)
      .sort((a, b) => (a.flavor < b.flavor ? -1 : +(a.flavor > b.flavor)));
    const groups = Map.groupBy(byFlavor, (applicant) => applicant.podSet.topologyRequest?.podSetGroupName ?? applicant);
    this.#gangs = Array.from(groups.values(), (group) => ({ applicants: group, readings: new Map(), behind: [] }));
    this.#ground = { ...ground, view: new CapacityOverlay(ground.view) };
  }

  add(footprint: Footprint): void {
    this.#ground.view.add(footprint);
    for (const gang of this.#gangs) this.#forget(gang, footprint);
  }

  remove(footprint: Footprint): void {
    this.#ground.view.remove(footprint);
    for (const gang of this.#gangs) this.#forget(gang, footprint);
  }

  place(): Placement {
    const view = new CapacityOverlay(this.#ground.view);
    let placements: Footprint = [];
    for (const gang of this.#gangs) {
      this.#forget(gang, [...gang.behind, ...placements]);
      gang.behind = placements;
      const placement = placeGang(gang, { ...this.#ground, view });
      if ('explain' in placement) return placement;
      placements = [...placements, ...placement.placements];
      if (gang !== this.#gangs.at(-1)) view.add(placement.placements);
    }
    return { placements };
  }

  #forget({ applicants, readings }: Gang, footprint: Footprint): void {
    const { capacity: room } = this.#ground;
    const tree = readings.size > 0 && room.tree(applicants[0]!.flavor);
    if (!tree) return;
    for (const { levels, stops } of footprint.map(({ layout }) => layout)) {
      for (const { values } of stops) {
        const path = room.pathOf(tree, levels, values) ?? [];
        for (let depth = 0; depth < path.length; depth++) readings.delete(tree.find(path.slice(0, depth)) ?? tree.root);
      }
    }
  }
}

/** Whether the view has room for places that were found in another. */
export function hasRoomFor(footprint: Footprint, { capacity: room, view }: PlacementContext): boolean {
  if (footprint.some((placement) => isBarred(placement, room, view))) return false;
  const after = new CapacityOverlay(view);
  after.add(footprint);
  return footprint.every(({ flavor, layout: { levels, stops }, size }) =>
    stops.every(({ values }) => {
      const leaf = room.tree(flavor)?.find(values);
      const accounts = [...view.accountsAt(siteOf(flavor, levels, values)), ...(leaf?.account ? leaf.hosts : [])];
      return size
        .keys()
        .every((resource) => accounts.reduce((sum, { row }) => sum + after.column(resource)[row]!, 0) >= 0);
    }),
  );
}

/** Measures, chooses and assigns. */
export function placeDemand(
  demand: Demand,
  within: Domain,
  levels: readonly string[],
  { capacity: room, view, options }: PlacementContext,
  readings?: Readings,
): Assignment | ((detail?: Detail) => { shortage: Shortage } | { problem: string }) {
  const gauges = gaugesOf(room, view, demand);
  const capacity = measure(gauges, within, demand, readings);
  const choice = choose(capacity, demand, options.balanced);
  if (choice) {
    const subtlety = subtletyOf(room, demand);
    if (subtlety === undefined) return assign(choice, demand, levels);
    const where = demand.mode === 'required' ? ` in one ${levels[demand.level]}` : '';
    const problem = `not every Pod finds room${where} on ${subtlety}`;
    return placeOneByOne(room, within, levels, demand, gauges) ?? (() => ({ problem }));
  }
  return (detail = 'full') => {
    const shortage = shortageOf(capacity, demand, levels);
    const blamed = shortage.hostsLeader ? demand.workers : demand.leader!;
    return {
      shortage: detail === 'full' ? { ...shortage, exclusions: exclusionsOf(within, blamed, room, view) } : shortage,
    };
  };
}

function placeGang({ applicants, readings }: Gang, ground: PlacementContext): Placement {
  const { flavor } = applicants[0]!;
  const podSets = applicants.map(({ podSet }) => podSet.name).sort();
  const refuse = (problem: string): Unplaced => ({ explain: () => ({ flavor, podSets, problem }) });
  const tree = ground.capacity.tree(flavor);
  if (!tree) return refuse('its Topology does not exist');
  if (applicants.some((other) => other.flavor !== flavor))
    return refuse('the pod sets of a group must share one topology flavor');

  const { levels } = tree.spec;
  const members = applicants.map((applicant) => memberOf(applicant, tree.spec, ground));
  const demand = demandOf(members, levels);
  if (typeof demand === 'string') return refuse(demand);
  const assignment = placeDemand(demand, tree.root, levels, ground, readings);
  if (typeof assignment === 'function') return { explain: (detail) => ({ flavor, podSets, ...assignment(detail) }) };

  const slice = assignment.isRanked ? undefined : demand.slice;
  const placements = members.map((member): PodSetPlacement => {
    const leads = member === demand.leader;
    const layout = leads ? layoutOf(assignment.leader, levels) : layoutOf(assignment.workers, levels, slice);
    return { podSet: member.name, flavor, layout, size: member.size, traits: member.traits };
  });
  return { placements };
}
