import type { TopologyOptions } from '../options.ts';
import type { Tenancy } from '../room/footprint.ts';
import type { RoomView } from '../room/ledger.ts';
import type { Room } from '../room/room.ts';
import type { Domain } from '../room/tree.ts';
import { Trial } from '../room/trial.ts';
import { assign, layoutOf, type Assignment } from './assign.ts';
import { choose } from './choose.ts';
import { demandOf, type Demand } from './demand.ts';
import { shortageOf, type PlacementFailure, type Shortage } from './failure.ts';
import { measure } from './measure.ts';
import { memberOf, type Applicant } from './member.ts';

/** All that a placement reads. */
export interface Ground {
  readonly room: Room;
  /** The room to place in: what is free, what is vacant, or a trial over either. */
  readonly view: RoomView;
  readonly options: TopologyOptions;
}

/** A victim search fails many times for each failure that it reports, so the cause is worked out on demand. */
export interface Unplaced {
  /** Call it before the view changes. */
  readonly explain: () => PlacementFailure;
}

export type Placement = { readonly tenancies: readonly Tenancy[] } | Unplaced;

/** Places a Workload's pod sets one after another, with no backtracking: by flavor name, then in the order given. */
export function place(applicants: readonly Applicant[], ground: Ground): Placement {
  const byFlavor = applicants
    .filter(({ count }) => count > 0)
    .sort((a, b) => (a.flavor < b.flavor ? -1 : +(a.flavor > b.flavor)));
  const gangs = Map.groupBy(byFlavor, (applicant) => groupOf(applicant) ?? applicant);
  const view = new Trial(ground.view);
  const tenancies: Tenancy[] = [];
  let latest: readonly Tenancy[] = [];
  for (const gang of gangs.values()) {
    view.add(latest);
    const placement = placeGang(gang, { ...ground, view });
    if ('explain' in placement) return placement;
    latest = placement.tenancies;
    tenancies.push(...latest);
  }
  return { tenancies };
}

/** Measures, chooses and assigns. */
export function placeDemand(
  demand: Demand,
  within: Domain,
  levels: readonly string[],
  { room, view, options }: Ground,
): Assignment | (() => Shortage) {
  const capacity = measure(room, view, within, demand);
  const choice = choose(capacity, demand, options.balanced);
  return choice ? assign(choice, demand, levels) : () => shortageOf(capacity, demand, view, levels);
}

function groupOf({ podSet }: Applicant): string | undefined {
  return podSet.topologyRequest?.podSetGroupName;
}

function placeGang(gang: readonly Applicant[], ground: Ground): Placement {
  const { flavor } = gang[0]!;
  const podSets = gang.map(({ podSet }) => podSet.name).sort();
  const refuse = (problem: string): Unplaced => ({ explain: () => ({ flavor, podSets, problem }) });
  const tree = ground.room.tree(flavor);
  if (!tree) return refuse('its Topology does not exist');
  if (gang.some((other) => other.flavor !== flavor))
    return refuse('the pod sets of a group must share one topology flavor');

  const { levels } = tree.spec;
  const members = gang.map((applicant) => memberOf(applicant, tree.spec, ground.options));
  const demand = demandOf(members, levels);
  if (typeof demand === 'string') return refuse(demand);
  const assignment = placeDemand(demand, tree.root, levels, ground);
  if (typeof assignment === 'function') return { explain: () => ({ flavor, podSets, shortage: assignment() }) };

  const tenancies = members.map((member): Tenancy => {
    const leads = member === demand.leader;
    const layout = leads ? layoutOf(assignment.leader, levels) : layoutOf(assignment.workers, levels, demand.slice);
    return { podSet: member.name, flavor, layout, size: member.size };
  });
  return { tenancies };
}
