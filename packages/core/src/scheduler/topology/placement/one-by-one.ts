// Counting what fits takes Pods to be alike and nodes to be independent. Where each rank has a volume of its own, or Pods
// repel each other beyond one node, they are given nodes one by one. Those with the fewest to choose from go first.
import type { Stop } from '../assignment.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import type { Domain } from '../nodes/tree.ts';
import { mergeStops, stopsOf, type Assignment } from './assign.ts';
import { ChoiceFinder, type Choices, type Role, type Spot } from './choices.ts';
import type { Demand, Layer } from './demand.ts';
import { conflictsIn, domainOf, isLocalKey } from './limits.ts';
import { fitting, pool, type Gauges } from './measure.ts';

interface Slot {
  readonly role: Role;
  readonly choices: Choices;
  spot?: Spot | undefined;
}

/** By role, and then by the other Pod's role, the topology keys that keep the two apart. */
type Conflicts = Record<Role, Record<Role, readonly string[]>>;

function conflictsOf(room: NodeCapacity, { workers, leader }: Demand): Conflicts {
  const between = conflictsIn(room, workers.traits, leader?.traits);
  const among = workers.count > 1 ? conflictsIn(room, workers.traits, workers.traits) : [];
  return { workers: { workers: among, leader: between }, leader: { workers: between, leader: [] } };
}

/** What counting would overlook of a demand, if anything. */
export function subtletyOf(room: NodeCapacity, demand: Demand): string | undefined {
  if (demand.workers.reachByRank.size > 0) return 'a node that its own volumes allow';
  const { workers, leader } = conflictsOf(room, demand).workers;
  const key = [...workers, ...leader].find((one) => !isLocalKey(one));
  return key === undefined ? undefined : `a node that keeps the anti-affinity among them, by ${key}`;
}

/** The stops of its result are in the order of the ranks. */
export function placeOneByOne(
  room: NodeCapacity,
  within: Domain,
  levels: readonly string[],
  demand: Demand,
  gauges: Gauges,
): Assignment | undefined {
  const slots = slotsOf(new ChoiceFinder(room, within, levels, gauges), demand);
  if (!slots) return undefined;
  const search = new Search(gauges, conflictsOf(room, demand));
  const scarcest = scarcestOf(slots);
  const all = new Set(slots.filter(({ role }) => role === 'workers').map(({ choices }) => choices));
  const top = within.path.length;
  const deepest = demand.mode === 'unconstrained' ? top : Math.max(top, demand.level + 1);
  const layers = [demand.slice, ...demand.innerLayers].filter(({ size }) => size > 1);
  for (let depth = deepest; depth >= (demand.mode === 'required' ? deepest : top); depth--) {
    const tightestFirst = domainsOf(scarcest, within, depth)
      .map((domain) => ({ domain, pods: roomIn(domain, all) }))
      .filter(({ pods }) => pods >= demand.workers.count)
      .sort((a, b) => a.pods - b.pods);
    if (!tightestFirst.some(({ domain }) => search.fill(slots, domain, layers))) continue;
    const [workers, leader] = [stopsFor(slots, 'workers'), stopsFor(slots, 'leader')];
    const isRanked = demand.workers.reachByRank.size > 0;
    return { workers: isRanked ? workers : mergeStops(workers), leader, isRanked };
  }
  return undefined;
}

const scarcestOf = (slots: readonly Slot[]): Choices =>
  slots.reduce((best, slot) => (slot.choices.count < best.choices.count ? slot : best)).choices;

const domainsOf = ({ inside }: Choices, within: Domain, depth: number): Domain[] =>
  depth <= within.path.length ? [within] : [...new Set(inside.get(within)?.map(({ domains }) => domains[depth]!))];

const stopsFor = (slots: readonly Slot[], role: Role): Stop[] =>
  stopsOf(slots.filter((slot) => slot.role === role).map(({ spot }) => spot!.leaf.path));

/** How many workers a domain has room for, on the nodes that any of them could go to. */
function roomIn(domain: Domain, all: ReadonlySet<Choices>): number {
  const lists = Array.from(all, ({ inside }) => inside.get(domain) ?? []);
  return (lists.length === 1 ? lists[0]! : [...new Set(lists.flat())]).reduce((sum, { fit }) => sum + fit, 0);
}

/** Undefined if any has no choice at all. */
function slotsOf(finder: ChoiceFinder, { workers, leader }: Demand): Slot[] | undefined {
  // A search for victims asks many times, and a rank with a volume is the quickest to rule out.
  if (workers.reachByRank.values().some((reach) => finder.choicesFor('workers', reach).count === 0)) return undefined;
  const slots = Array.from({ length: workers.count }, (_, rank): Slot => {
    return { role: 'workers', choices: finder.choicesFor('workers', workers.reachByRank.get(rank)) };
  });
  return leader ? [...slots, { role: 'leader', choices: finder.choicesFor('leader') }] : slots;
}

/** Gives slots their nodes, and takes back what a failed attempt gave. */
class Search {
  readonly #gauges: Gauges;
  readonly #conflicts: Conflicts;
  readonly #filled: Slot[] = [];
  /** The Pods of each role: on a node, in a leaf, or in a domain of a topology key. */
  readonly #counts: Record<Role, Map<Spot | Domain | string, number>> = { workers: new Map(), leader: new Map() };

  constructor(gauges: Gauges, conflicts: Conflicts) {
    this.#gauges = gauges;
    this.#conflicts = conflicts;
  }

  /** Fills all of the slots inside the domain, or none. */
  fill(slots: readonly Slot[], domain: Domain, layers: readonly Layer[]): boolean {
    const before = this.#filled.length;
    if (layers.length > 0 ? this.#fillSlices(slots, domain, layers) : this.#fillSingly(slots, domain)) return true;
    for (const slot of this.#filled.splice(before)) this.#count(slot, -1);
    return false;
  }

  #fillSlices(slots: readonly Slot[], within: Domain, [layer, ...inner]: readonly Layer[]): boolean {
    const slices = Map.groupBy(slots, ({ role }, rank) => (role === 'leader' ? -1 : Math.floor(rank / layer!.size)));
    // Room only shrinks, so a domain that could not take one slice is not offered another like it.
    const untried = new Map<string, Domain[]>();
    return [...slices.values()]
      .map((slice) => ({ slice, scarcest: scarcestOf(slice) }))
      .sort((a, b) => a.scarcest.count - b.scarcest.count)
      .every(({ slice, scarcest }) => {
        const kind = slice.map(({ choices }) => choices.id).join();
        const domains = untried.get(kind) ?? domainsOf(scarcest, within, layer!.level + 1).reverse();
        untried.set(kind, domains);
        while (domains.length > 0 && !this.fill(slice, domains.at(-1)!, inner)) domains.pop();
        return domains.length > 0;
      });
  }

  #fillSingly(slots: readonly Slot[], domain: Domain): boolean {
    const passed = new Map<Choices, number>();
    const inside = ({ choices }: Slot): readonly Spot[] => choices.inside.get(domain) ?? [];
    // Where they have the same choice the leader goes first, as the workers could leave no gap of its size.
    const turn = (slot: Slot): number => 2 * inside(slot).length + Number(slot.role === 'workers');
    if (slots.some((slot) => inside(slot).length === 0)) return false;
    for (const slot of slots.toSorted((a, b) => turn(a) - turn(b))) {
      const spots = inside(slot);
      let next = passed.get(slot.choices) ?? 0;
      while (next < spots.length && !this.#admits(spots[next]!, slot.role)) next++;
      passed.set(slot.choices, next);
      slot.spot = spots[next];
      if (!slot.spot) return false;
      this.#filled.push(slot);
      this.#count(slot, 1);
    }
    return true;
  }

  #admits(spot: Spot, role: Role): boolean {
    const { workers, leader } = this.#gauges;
    const after = (one: Role, place: Spot | Domain): number =>
      (this.#counts[one].get(place) ?? 0) + Number(one === role);
    const { leaf, row } = spot;
    if (fitting(workers, row, after('leader', spot)) < after('workers', spot)) return false;
    if (leaf.account) {
      if (fitting(pool(workers, leaf), 0, after('leader', leaf)) < after('workers', leaf)) return false;
      if (role === 'leader' && fitting(pool(leader!, leaf), 0, 0) === 0) return false;
    }
    return (['workers', 'leader'] as const).every((other) =>
      namesOf(spot, this.#conflicts[role][other]).every((name) => !this.#counts[other].get(name)),
    );
  }

  #count({ role, spot }: Slot, change: number): void {
    const { workers, leader } = this.#conflicts[role];
    const counts = this.#counts[role];
    for (const place of [spot!, spot!.leaf, ...namesOf(spot!, [...workers, ...leader])])
      counts.set(place, (counts.get(place) ?? 0) + change);
  }
}

const namesOf = ({ facts }: Spot, keys: readonly string[]): string[] =>
  keys.filter((key) => domainOf(facts, key) !== undefined).map((key) => `${key}=${domainOf(facts, key)}`);
