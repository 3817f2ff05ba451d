import type { TopologyOptions } from '../options.ts';
import { siteOf, type Footprint, type Tenancy } from '../nodes/footprint.ts';
import type { RoomView } from '../nodes/ledger.ts';
import type { Room } from '../nodes/capacity.ts';
import type { Domain } from '../nodes/tree.ts';
import { Trial } from '../nodes/overlay.ts';
import { assign, layoutOf, type Assignment } from './assign.ts';
import { choose } from './choose.ts';
import { demandOf, type Demand } from './demand.ts';
import { exclusionsOf, shortageOf, type PlacementFailure, type Shortage } from './failure.ts';
import { isBarred } from './limits.ts';
import { gaugesOf, measure, type Readings } from './measure.ts';
import { memberOf, type Applicant } from './member.ts';
import { placeOneByOne, subtletyOf } from './one-by-one.ts';

/** All that a placement reads. */
export interface Ground {
  readonly room: Room;
  /** The room to place in: what is free, what is vacant, or a trial over either. */
  readonly view: RoomView;
  readonly options: TopologyOptions;
}

/** A brief explanation does not count the nodes that are excluded. */
type Detail = 'brief' | 'full';

/** A victim search fails many times for each failure that it reports, so the cause is worked out on demand. */
export interface Unplaced {
  /** Call it before the view changes. */
  readonly explain: (detail?: Detail) => PlacementFailure;
}

export type Placement = { readonly tenancies: readonly Tenancy[] } | Unplaced;

/** A pod set, or a group of them, and what was measured for it. */
interface Gang {
  readonly applicants: readonly Applicant[];
  readonly readings: Readings;
  /** What the gangs before it had been given when it was measured. */
  behind: Footprint;
}

/** Places a Workload's pod sets one after another, with no backtracking: by flavor name, then in the order given. */
export function place(applicants: readonly Applicant[], ground: Ground): Placement {
  return new Prospect(applicants, ground).place();
}

/** Places one Workload again and again while others come and go. Only the domains that changed are measured anew. */
export class Prospect {
  readonly #ground: Ground & { readonly view: Trial };
  readonly #gangs: readonly Gang[];

  constructor(applicants: readonly Applicant[], ground: Ground) {
    const byFlavor = applicants
      .filter(({ count }) => count > 0)
      .sort((a, b) => (a.flavor < b.flavor ? -1 : +(a.flavor > b.flavor)));
    const groups = Map.groupBy(byFlavor, (applicant) => applicant.podSet.topologyRequest?.podSetGroupName ?? applicant);
    this.#gangs = Array.from(groups.values(), (group) => ({ applicants: group, readings: new Map(), behind: [] }));
    this.#ground = { ...ground, view: new Trial(ground.view) };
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
    const view = new Trial(this.#ground.view);
    let tenancies: Footprint = [];
    for (const gang of this.#gangs) {
      this.#forget(gang, [...gang.behind, ...tenancies]);
      gang.behind = tenancies;
      const placement = placeGang(gang, { ...this.#ground, view });
      if ('explain' in placement) return placement;
      tenancies = [...tenancies, ...placement.tenancies];
      if (gang !== this.#gangs.at(-1)) view.add(placement.tenancies);
    }
    return { tenancies };
  }

  #forget({ applicants, readings }: Gang, footprint: Footprint): void {
    const { room } = this.#ground;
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
export function hasRoomFor(footprint: Footprint, { room, view }: Ground): boolean {
  if (footprint.some((tenancy) => isBarred(tenancy, room, view))) return false;
  const after = new Trial(view);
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
  { room, view, options }: Ground,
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

function placeGang({ applicants, readings }: Gang, ground: Ground): Placement {
  const { flavor } = applicants[0]!;
  const podSets = applicants.map(({ podSet }) => podSet.name).sort();
  const refuse = (problem: string): Unplaced => ({ explain: () => ({ flavor, podSets, problem }) });
  const tree = ground.room.tree(flavor);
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
  const tenancies = members.map((member): Tenancy => {
    const leads = member === demand.leader;
    const layout = leads ? layoutOf(assignment.leader, levels) : layoutOf(assignment.workers, levels, slice);
    return { podSet: member.name, flavor, layout, size: member.size, traits: member.traits };
  });
  return { tenancies };
}
