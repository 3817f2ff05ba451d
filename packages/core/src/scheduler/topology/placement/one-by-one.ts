// Counting what fits assumes identical Pods and independent nodes. Where ranks have their own volumes, or anti-affinity
// spans more than one node, Pods get their nodes one by one instead. Those with the fewest candidates go first.
import { defined } from '@sluice/api';
import type { DomainAssignment } from '../assignment.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import type { Domain } from '../nodes/tree.ts';
import type { VolumeAffinity } from '../nodes/volumes.ts';
import { fromSlots, mergeDomains, type LeafAssignment } from './assign.ts';
import { candidateFinder, type CandidateFinder, type CandidateNode, type Candidates, type Role } from './candidates.ts';
import type { Demand, Layer } from './demand.ts';
import { conflictKeys, domainOf, isLocalKey } from './limits.ts';
import { fitting, pool, type FitInputs } from './measure.ts';

/** One Pod to place. */
interface Slot {
  readonly role: Role;
  readonly candidates: Candidates;
  node?: CandidateNode | undefined;
}

/** The topology keys that keep the workers apart from each other, and from the leader. */
type ConflictKeys = Record<'among' | 'between', readonly string[]>;

const conflictKeysOf = (capacity: NodeCapacity, { workers, leader }: Demand): ConflictKeys => ({
  among: workers.count > 1 ? conflictKeys(capacity, workers.conflictSpec, workers.conflictSpec) : [],
  between: conflictKeys(capacity, workers.conflictSpec, leader?.conflictSpec),
});

/** Describes the constraint that makes a demand's Pods need placing one by one, if there is one. */
export function perPodConstraintOf(capacity: NodeCapacity, demand: Demand): string | undefined {
  if (demand.workers.volumesByRank.size > 0) return 'a node that its own volumes allow';
  const { among, between } = conflictKeysOf(capacity, demand);
  const key = [...among, ...between].find((one) => !isLocalKey(one));
  return key === undefined ? undefined : `a node that keeps the anti-affinity among them, by ${key}`;
}

export function placeOneByOne(
  capacity: NodeCapacity,
  within: Domain,
  demand: Demand,
  inputs: FitInputs,
): LeafAssignment | undefined {
  const slots = slotsOf(candidateFinder(capacity, within, demand, inputs), demand);
  if (!slots) return undefined;
  const fill = fillerOf(inputs, conflictKeysOf(capacity, demand));
  const scarcest = scarcestOf(slots);
  const all = new Set(slots.filter(({ role }) => role === 'workers').map(({ candidates }) => candidates));
  const top = within.path.length;
  const deepest = demand.mode === 'unconstrained' ? top : Math.max(top, demand.level + 1);
  const layers = [demand.slice, ...demand.innerLayers].filter(({ size }) => size > 1);
  for (let depth = deepest; depth >= (demand.mode === 'required' ? deepest : top); depth--) {
    const tightestFirst = domainsOf(scarcest, within, depth)
      .map((domain) => ({ domain, pods: workersFitting(domain, all) }))
      .filter(({ pods }) => pods >= demand.workers.count)
      .sort((a, b) => a.pods - b.pods);
    if (!tightestFirst.some(({ domain }) => fill(slots, domain, layers))) continue;
    const [workers, leader] = [assignmentsFor(slots, 'workers'), assignmentsFor(slots, 'leader')];
    const isRanked = demand.workers.volumesByRank.size > 0;
    return { workers: isRanked ? workers : mergeDomains(workers), leader, isRanked };
  }
  return undefined;
}

const scarcestOf = (slots: readonly Slot[]): Candidates =>
  slots.reduce((best, slot) => (slot.candidates.count < best.candidates.count ? slot : best)).candidates;

const domainsOf = ({ inside }: Candidates, within: Domain, depth: number): Domain[] =>
  depth <= within.path.length ? [within] : [...new Set(inside.get(within)?.map(({ domains }) => domains[depth]!))];

const nodeOf = ({ node }: Slot): CandidateNode => defined(node, 'A filled slot has no node');

const assignmentsFor = (slots: readonly Slot[], role: Role): DomainAssignment[] =>
  fromSlots(slots.filter((slot) => slot.role === role).map((slot) => nodeOf(slot).leaf.path));

/** How many workers fit in a domain, on the nodes that any of them could go to. */
function workersFitting(domain: Domain, all: ReadonlySet<Candidates>): number {
  const lists = Array.from(all, ({ inside }) => inside.get(domain) ?? []);
  return (lists.length === 1 ? lists[0]! : [...new Set(lists.flat())]).reduce((sum, { fit }) => sum + fit, 0);
}

/** Undefined if the volumes of some rank allow no node. */
function slotsOf(find: CandidateFinder, { workers: { count, volumesByRank }, leader }: Demand): Slot[] | undefined {
  // A preemption search asks many times, and a rank with a volume is the quickest to rule out.
  if (volumesByRank.values().some((volumes) => find('workers', volumes).count === 0)) return undefined;
  const slotOf = (role: Role, volumes?: VolumeAffinity): Slot => ({ role, candidates: find(role, volumes) });
  const slots = Array.from({ length: count }, (_, rank) => slotOf('workers', volumesByRank.get(rank)));
  return leader ? [...slots, slotOf('leader')] : slots;
}

/** Gives all the slots nodes inside the domain, or none of them. */
type Fill = (slots: readonly Slot[], domain: Domain, layers: readonly Layer[]) => boolean;

/** The result remembers the nodes that it has given out, and undoes the choices of a failed attempt. */
function fillerOf({ workers, leader }: FitInputs, { among, between }: ConflictKeys): Fill {
  const filled: Slot[] = [];
  /** The Pods of each role: on a node, in a leaf, or in a domain of a topology key. */
  const counts: Record<Role, Map<object | string, number>> = { workers: new Map(), leader: new Map() };

  function fill(slots: readonly Slot[], domain: Domain, [layer, ...inner]: readonly Layer[]): boolean {
    const before = filled.length;
    if (layer ? fillSlices(slots, domain, layer, inner) : fillSingly(slots, domain)) return true;
    for (const slot of filled.splice(before)) count(slot, -1);
    return false;
  }

  function fillSlices(slots: readonly Slot[], within: Domain, layer: Layer, inner: readonly Layer[]): boolean {
    const slices = Map.groupBy(slots, ({ role }, rank) => (role === 'leader' ? -1 : Math.floor(rank / layer.size)));
    // Free capacity only shrinks, so a domain that could not take a slice is not tried for an identical one.
    const untried = new Map<string, Domain[]>();
    return [...slices.values()]
      .map((slice) => ({ slice, scarcest: scarcestOf(slice) }))
      .sort((a, b) => a.scarcest.count - b.scarcest.count)
      .every(({ slice, scarcest }) => {
        const kind = slice.map(({ candidates }) => candidates.id).join();
        const domains = untried.get(kind) ?? domainsOf(scarcest, within, layer.level + 1).reverse();
        untried.set(kind, domains);
        while (domains.length > 0 && !fill(slice, domains[domains.length - 1]!, inner)) domains.pop();
        return domains.length > 0;
      });
  }

  function fillSingly(slots: readonly Slot[], domain: Domain): boolean {
    const passed = new Map<Candidates, number>();
    const inside = ({ candidates }: Slot): readonly CandidateNode[] => candidates.inside.get(domain) ?? [];
    // With as many candidates, the leader goes first, as the workers could leave no gap of its size.
    const turn = (slot: Slot): number => 2 * inside(slot).length + Number(slot.role === 'workers');
    if (slots.some((slot) => inside(slot).length === 0)) return false;
    for (const slot of slots.toSorted((a, b) => turn(a) - turn(b))) {
      const nodes = inside(slot);
      let next = passed.get(slot.candidates) ?? 0;
      while (next < nodes.length && !admits(nodes[next]!, slot.role)) next++;
      passed.set(slot.candidates, next);
      slot.node = nodes[next];
      if (!slot.node) return false;
      filled.push(slot);
      count(slot, 1);
    }
    return true;
  }

  function admits(node: CandidateNode, role: Role): boolean {
    const after = (one: Role, place: CandidateNode | Domain): number =>
      (counts[one].get(place) ?? 0) + Number(one === role);
    const { leaf, row } = node;
    if (fitting(workers.needs, row, after('leader', node)) < after('workers', node)) return false;
    if (leaf.entry) {
      if (fitting(pool(workers.needs, leaf), 0, after('leader', leaf)) < after('workers', leaf)) return false;
      if (leader && role === 'leader' && fitting(pool(leader.needs, leaf), 0, 0) === 0) return false;
    }
    const isTaken = (by: Role, keys: readonly string[]): boolean =>
      namesOf(node, keys).some((id) => counts[by].get(id));
    if (role === 'leader') return !isTaken('workers', between);
    return !isTaken('workers', among) && !isTaken('leader', between);
  }

  function count(slot: Slot, change: number): void {
    const [{ role }, node] = [slot, nodeOf(slot)];
    const keys = role === 'leader' ? between : [...among, ...between];
    for (const place of [node, node.leaf, ...namesOf(node, keys)])
      counts[role].set(place, (counts[role].get(place) ?? 0) + change);
  }
  return fill;
}

const namesOf = ({ info }: CandidateNode, keys: readonly string[]): string[] =>
  keys.filter((key) => domainOf(info, key) !== undefined).map((key) => `${key}=${domainOf(info, key)}`);
