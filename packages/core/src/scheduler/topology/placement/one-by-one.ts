// Counting what fits takes Pods to be alike and nodes to be independent. Where each rank has a volume of its own, or Pods
// repel each other beyond one node, they are given nodes one by one. Those with the fewest to choose from go first.
import type { DomainAssignment } from '../assignment.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import type { Domain } from '../nodes/tree.ts';
import { mergeDomains, domainsFromSlots, type LeafAssignment } from './assign.ts';
import { CandidateFinder, type Candidates, type Role, type CandidateNode } from './candidates.ts';
import type { TopologyDemand, Layer } from './demand.ts';
import { conflictKeys, domainOf, isLocalKey } from './limits.ts';
import { fitting, pool, type FitInputs } from './measure.ts';

interface Slot {
  readonly role: Role;
  readonly candidates: Candidates;
  node?: CandidateNode | undefined;
}

/** By role, and then by the other Pod's role, the topology keys that keep the two apart. */
type ConflictKeys = Record<Role, Record<Role, readonly string[]>>;

function conflictKeysOf(capacity: NodeCapacity, { workers, leader }: TopologyDemand): ConflictKeys {
  const between = conflictKeys(capacity, workers.conflictSpec, leader?.conflictSpec);
  const among = workers.count > 1 ? conflictKeys(capacity, workers.conflictSpec, workers.conflictSpec) : [];
  return { workers: { workers: among, leader: between }, leader: { workers: between, leader: [] } };
}

/** What counting would overlook of a demand, if anything. */
export function perPodConstraintOf(capacity: NodeCapacity, demand: TopologyDemand): string | undefined {
  if (demand.workers.volumeAffinityByRank.size > 0) return 'a node that its own volumes allow';
  const { workers, leader } = conflictKeysOf(capacity, demand).workers;
  const key = [...workers, ...leader].find((one) => !isLocalKey(one));
  return key === undefined ? undefined : `a node that keeps the anti-affinity among them, by ${key}`;
}

/** The stops of its result are in the order of the ranks. */
export function placeOneByOne(
  capacity: NodeCapacity,
  within: Domain,
  levels: readonly string[],
  demand: TopologyDemand,
  inputs: FitInputs,
): LeafAssignment | undefined {
  const slots = slotsOf(new CandidateFinder(capacity, within, levels, inputs), demand);
  if (!slots) return undefined;
  const search = new Search(inputs, conflictKeysOf(capacity, demand));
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
    if (!tightestFirst.some(({ domain }) => search.fill(slots, domain, layers))) continue;
    const [workers, leader] = [assignmentsFor(slots, 'workers'), assignmentsFor(slots, 'leader')];
    const isRanked = demand.workers.volumeAffinityByRank.size > 0;
    return { workers: isRanked ? workers : mergeDomains(workers), leader, isRanked };
  }
  return undefined;
}

const scarcestOf = (slots: readonly Slot[]): Candidates =>
  slots.reduce((best, slot) => (slot.candidates.count < best.candidates.count ? slot : best)).candidates;

const domainsOf = ({ inside }: Candidates, within: Domain, depth: number): Domain[] =>
  depth <= within.path.length ? [within] : [...new Set(inside.get(within)?.map(({ domains }) => domains[depth]!))];

const assignmentsFor = (slots: readonly Slot[], role: Role): DomainAssignment[] =>
  domainsFromSlots(slots.filter((slot) => slot.role === role).map(({ node }) => node!.leaf.path));

/** How many workers a domain has room for, on the nodes that any of them could go to. */
function workersFitting(domain: Domain, all: ReadonlySet<Candidates>): number {
  const lists = Array.from(all, ({ inside }) => inside.get(domain) ?? []);
  return (lists.length === 1 ? lists[0]! : [...new Set(lists.flat())]).reduce((sum, { fit }) => sum + fit, 0);
}

/** Undefined if any has no choice at all. */
function slotsOf(finder: CandidateFinder, { workers, leader }: TopologyDemand): Slot[] | undefined {
  // A search for victims asks many times, and a rank with a volume is the quickest to rule out.
  if (
    workers.volumeAffinityByRank
      .values()
      .some((volumeAffinity) => finder.candidatesFor('workers', volumeAffinity).count === 0)
  )
    return undefined;
  const slots = Array.from({ length: workers.count }, (_, rank): Slot => {
    return { role: 'workers', candidates: finder.candidatesFor('workers', workers.volumeAffinityByRank.get(rank)) };
  });
  return leader ? [...slots, { role: 'leader', candidates: finder.candidatesFor('leader') }] : slots;
}

/** Gives slots their nodes, and takes back what a failed attempt gave. */
class Search {
  readonly #inputs: FitInputs;
  readonly #conflicts: ConflictKeys;
  readonly #filled: Slot[] = [];
  /** The Pods of each role: on a node, in a leaf, or in a domain of a topology key. */
  readonly #counts: Record<Role, Map<CandidateNode | Domain | string, number>> = {
    workers: new Map(),
    leader: new Map(),
  };

  constructor(inputs: FitInputs, conflicts: ConflictKeys) {
    this.#inputs = inputs;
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
        const kind = slice.map(({ candidates }) => candidates.id).join();
        const domains = untried.get(kind) ?? domainsOf(scarcest, within, layer!.level + 1).reverse();
        untried.set(kind, domains);
        while (domains.length > 0 && !this.fill(slice, domains.at(-1)!, inner)) domains.pop();
        return domains.length > 0;
      });
  }

  #fillSingly(slots: readonly Slot[], domain: Domain): boolean {
    const passed = new Map<Candidates, number>();
    const inside = ({ candidates }: Slot): readonly CandidateNode[] => candidates.inside.get(domain) ?? [];
    // Where they have the same choice the leader goes first, as the workers could leave no gap of its size.
    const turn = (slot: Slot): number => 2 * inside(slot).length + Number(slot.role === 'workers');
    if (slots.some((slot) => inside(slot).length === 0)) return false;
    for (const slot of slots.toSorted((a, b) => turn(a) - turn(b))) {
      const nodes = inside(slot);
      let next = passed.get(slot.candidates) ?? 0;
      while (next < nodes.length && !this.#admits(nodes[next]!, slot.role)) next++;
      passed.set(slot.candidates, next);
      slot.node = nodes[next];
      if (!slot.node) return false;
      this.#filled.push(slot);
      this.#count(slot, 1);
    }
    return true;
  }

  #admits(node: CandidateNode, role: Role): boolean {
    const { workers, leader } = this.#inputs;
    const after = (one: Role, place: CandidateNode | Domain): number =>
      (this.#counts[one].get(place) ?? 0) + Number(one === role);
    const { leaf, row } = node;
    if (fitting(workers, row, after('leader', node)) < after('workers', node)) return false;
    if (leaf.entry) {
      if (fitting(pool(workers, leaf), 0, after('leader', leaf)) < after('workers', leaf)) return false;
      if (role === 'leader' && fitting(pool(leader!, leaf), 0, 0) === 0) return false;
    }
    return (['workers', 'leader'] as const).every((other) =>
      namesOf(node, this.#conflicts[role][other]).every((name) => !this.#counts[other].get(name)),
    );
  }

  #count({ role, node }: Slot, change: number): void {
    const { workers, leader } = this.#conflicts[role];
    const counts = this.#counts[role];
    for (const place of [node!, node!.leaf, ...namesOf(node!, [...workers, ...leader])])
      counts.set(place, (counts.get(place) ?? 0) + change);
  }
}

const namesOf = ({ info }: CandidateNode, keys: readonly string[]): string[] =>
  keys.filter((key) => domainOf(info, key) !== undefined).map((key) => `${key}=${domainOf(info, key)}`);
