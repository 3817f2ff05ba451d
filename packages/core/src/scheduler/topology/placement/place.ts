import { defined } from '@sluice/api';
import { endsAtHost } from '../assignment.ts';
import type { NodesInView } from '../nodes/capacity.ts';
import { hostChargesOf } from '../nodes/host-charges.ts';
import { CapacityOverlay } from '../nodes/overlay.ts';
import type { Domain, DomainTree } from '../nodes/tree.ts';
import { domainIdOf, type NodeUsage, type PodSetPlacement } from '../nodes/usage.ts';
import type { TopologyOptions } from '../options.ts';
import type { Spread } from '../spreading.ts';
import { assign, toStoredForm, type LeafAssignment } from './assign.ts';
import { choose } from './choose.ts';
import { sliceCount, topologyDemandOf, type Demand } from './demand.ts';
import { domainsAt } from './domain-capacity.ts';
import { leaderOrder } from './fill.ts';
import { exclusionsOf, shortageOf, type FailureSubject, type PlacementFailure } from './failure.ts';
import { hasConflicts } from './limits.ts';
import { fitInputsOf, measure, type Measurements } from './measure.ts';
import { perPodConstraintOf, placeOneByOne } from './one-by-one.ts';
import { placementOf, podSetDemandOf, type PodSetToPlace } from './pod-set.ts';
import { peersOf, spreadProblem, spreadRanker, type Peer } from './spread.ts';

/** All that a placement reads. */
export interface PlacementContext extends NodesInView {
  readonly options: TopologyOptions;
}

/** A brief explanation does not count the nodes that are excluded. */
type Detail = 'brief' | 'full';

/** A preemption search fails many times for each failure that it reports, so the cause is computed on demand. */
export interface Unplaced {
  /** Call this before the view changes. */
  readonly explain: (detail?: Detail) => PlacementFailure;
}

export type Placement = { readonly placements: readonly PodSetPlacement[] } | Unplaced;

/** A pod set, or a group of them, and its cached measurements. */
interface PodSetGroup {
  readonly flavor: string;
  readonly members: readonly PodSetToPlace[];
  readonly measurements: Measurements;
  /** The placements of the earlier groups when this one was measured. */
  earlier: NodeUsage;
  /** Its spreading rules, and the placements that those count. */
  readonly spreading: { readonly own: NonNullable<Spread['own']>; readonly peers: readonly Peer[] } | undefined;
}

/** Places a Workload's pod sets one after another, with no backtracking: by flavor name, then in the order given. */
export function place(members: readonly PodSetToPlace[], context: PlacementContext): Placement {
  return new Placer(members, context).place();
}

/** Places one Workload repeatedly, while preemption removes and adds others. Only changed domains are remeasured. */
export class Placer {
  readonly #context: PlacementContext & { readonly view: CapacityOverlay };
  readonly #groups: readonly PodSetGroup[];

  constructor(members: readonly PodSetToPlace[], context: PlacementContext) {
    const byFlavor = members
      .filter(({ count }) => count > 0)
      .sort((a, b) => (a.flavor < b.flavor ? -1 : +(a.flavor > b.flavor)));
    const groups = Map.groupBy(byFlavor, (toPlace) => toPlace.podSet.topologyRequest?.podSetGroupName ?? toPlace);
    this.#groups = Array.from(groups.values(), (group) => {
      const { flavor } = defined(group[0], 'A pod set group has no members');
      const spread = group.find(({ constraints }) => constraints?.spread?.own)?.constraints?.spread;
      const spreading = spread?.own ? { own: spread.own, peers: peersOf(spread, flavor, context.capacity) } : undefined;
      return { flavor, members: group, measurements: new Map(), earlier: [], spreading };
    });
    this.#context = { ...context, view: new CapacityOverlay(context.view) };
  }

  /** About how many microseconds the next `place` takes. */
  get steps(): number {
    const nodes = this.#context.view.column('pods').length / 2;
    return this.#groups.reduce((sum, { members, measurements, spreading }) => {
      const hasAntiAffinity = members.some(({ constraints }) => constraints?.conflictSpec.terms.length);
      const perNode = hasAntiAffinity ? 0.3 : measurements.size > 0 ? 0.003 : 0.04;
      return members.reduce(
        (total, { count }) => total + count / 4,
        sum + 10 + nodes * perNode + (spreading ? spreading.peers.length + nodes * 0.1 : 0),
      );
    }, 0);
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
      this.#forget(group, [...group.earlier, ...placements]);
      group.earlier = placements;
      const placement = placeGroup(group, { ...this.#context, view });
      if ('explain' in placement) return placement;
      placements = [...placements, ...placement.placements];
      if (group !== this.#groups.at(-1)) view.add(placement.placements);
    }
    return { placements };
  }

  #forget({ flavor, measurements }: PodSetGroup, usage: NodeUsage): void {
    const { capacity } = this.#context;
    const tree = measurements.size > 0 && capacity.tree(flavor);
    if (!tree) return;
    for (const { assigned } of usage) {
      for (const { values } of assigned.domains) {
        const path = capacity.pathOf(tree, assigned.levels, values) ?? [];
        for (let depth = 0; depth < path.length; depth++)
          measurements.delete(tree.find(path.slice(0, depth)) ?? tree.root);
      }
    }
  }
}

/** Whether placements that were found in another view also fit in this one. */
export function stillFits(usage: NodeUsage, { capacity, view }: PlacementContext): boolean {
  if (usage.some((placement) => hasConflicts(placement, { capacity, view }))) return false;
  const after = new CapacityOverlay(view);
  after.add(usage);
  return usage.every(({ flavor, assigned: { levels, domains }, size }) =>
    domains.every(({ values }) => {
      const leaf = capacity.tree(flavor)?.find(values);
      const entries = [...view.entriesAt(domainIdOf(flavor, levels, values)), ...(leaf?.entry ? leaf.hosts : [])];
      return size.keys().every((name) => entries.reduce((sum, { row }) => sum + after.column(name)[row]!, 0) >= 0);
    }),
  );
}

/** False if Pods that did not fit still do not: they require one domain, and none in which nodes were freed can hold them. */
export function mayFitAfter(
  freed: NodeUsage,
  [only, other]: readonly PodSetToPlace[],
  context: PlacementContext,
): boolean {
  const { capacity } = context;
  const tree = only && !other && capacity.tree(only.flavor);
  if (!tree) return true;
  const demand = topologyDemandOf([podSetDemandOf(only, tree.spec, context)], tree.spec.levels);
  if (typeof demand === 'string' || demand.mode !== 'required') return true;
  const inputs = fitInputsOf(demand, context);
  // The end of a Pod with anti-affinity can open domains that it was not in.
  if (
    !inputs.isLocal ||
    freed.some(({ conflictSpec }) => conflictSpec?.terms.length) ||
    demand.workers.conflictSpec?.terms.length
  )
    return true;
  const domains = new Set<Domain | undefined>();
  for (const { flavor, assigned } of freed) {
    // Flavors share hosts, but no wider leaves. What those have of shared hosts is freed as a host charge.
    if (flavor !== only.flavor && !endsAtHost(assigned.levels)) continue;
    for (const { values } of assigned.domains) {
      const path = capacity.pathOf(tree, assigned.levels, values);
      domains.add(path && tree.find(path.slice(0, demand.level + 1)));
    }
  }
  return domains.values().some((domain) => domain && measure(inputs, domain, demand).slices >= sliceCount(demand));
}

export const unplaced = (subject: FailureSubject, problem: string): Unplaced => ({
  explain: () => ({ ...subject, problem }),
});

/** Counts what fits in each domain inside `within`, chooses domains, and hands their Pods down to the leaves. */
export function placeDemand(
  subject: FailureSubject,
  demand: Demand,
  within: Domain,
  context: PlacementContext,
  measurements?: Measurements,
): LeafAssignment | Unplaced {
  const inputs = fitInputsOf(demand, context);
  const measured = measure(inputs, within, demand, measurements);
  const shares = choose(measured, demand, context.options.balanced);
  if (shares) {
    const constraint = perPodConstraintOf(context.capacity, demand);
    if (constraint === undefined) return assign(shares, demand);
    const where = demand.mode === 'required' ? ` in one ${demand.levels[demand.level]}` : '';
    const problem = `not every Pod finds room${where} on ${constraint}`;
    return placeOneByOne(context.capacity, within, demand, inputs) ?? unplaced(subject, problem);
  }
  const explain = (detail: Detail = 'full'): PlacementFailure => {
    const shortage = shortageOf(measured, demand);
    if (detail === 'brief') return { ...subject, shortage };
    const blamed = demand.leader && !shortage.hostsLeader ? demand.leader : demand.workers;
    return { ...subject, shortage: { ...shortage, exclusions: exclusionsOf(subject.flavor, within, blamed, context) } };
  };
  return { explain };
}

/** Tries the domains that its spreading rules allow, if it has any: in their order, and then the tightest first. */
function placeSpread(
  subject: FailureSubject,
  demand: Demand,
  tree: DomainTree,
  context: PlacementContext,
  { measurements, spreading }: PodSetGroup,
): LeafAssignment | Unplaced {
  if (!spreading) return placeDemand(subject, demand, tree.root, context, measurements);
  const { own, peers } = spreading;
  if (typeof own === 'string') return unplaced(subject, own);
  const problem = spreadProblem(own.rules, demand);
  if (problem) return unplaced(subject, problem);

  const measured = measure(fitInputsOf(demand, context), tree.root, demand, measurements);
  const roomy = domainsAt(
    measured,
    demand.level,
    (one) => one.hostsLeader && one.slicesWithLeader >= sliceCount(demand),
  );
  const [rankOf, tighter] = [spreadRanker(own.rules, peers, tree, context), leaderOrder(demand, 1)];
  const allowed = roomy.flatMap((capacity) => {
    const rank = rankOf(capacity.domain);
    return rank === undefined ? [] : { capacity, rank };
  });
  for (const { capacity } of allowed.sort((a, b) => a.rank - b.rank || tighter(a.capacity, b.capacity))) {
    const result = placeDemand(subject, demand, capacity.domain, context);
    if (!('explain' in result)) return result;
  }
  if (allowed.length < roomy.length)
    return unplaced(
      { ...subject, isOverShare: true },
      'the domains with room are over their share of its spreading group',
    );
  // No domain has room, and this says by how much.
  return placeDemand(subject, demand, tree.root, context, measurements);
}

function placeGroup(group: PodSetGroup, context: PlacementContext): Placement {
  const { flavor, members } = group;
  const subject = { flavor, podSets: members.map(({ podSet }) => podSet.name).sort() };
  const tree = context.capacity.tree(flavor);
  if (!tree) return unplaced(subject, 'its Topology does not exist');
  if (members.some((other) => other.flavor !== flavor))
    return unplaced(subject, 'the pod sets of a group must share one topology flavor');

  const demands = members.map((member) => podSetDemandOf(member, tree.spec, context));
  const demand = topologyDemandOf(demands, tree.spec.levels);
  if (typeof demand === 'string') return unplaced(subject, demand);
  const result = placeSpread(subject, demand, tree, context, group);
  if ('explain' in result) return result;

  const leader = toStoredForm(result.leader, demand.levels);
  const workers = toStoredForm(result.workers, demand.levels, result.isRanked ? undefined : demand.slice);
  const placements = members.map((one, i) => placementOf(one, demands[i] === demand.leader ? leader : workers));
  const hostCharges = hostChargesOf(placements, context, (one) => demands[placements.indexOf(one)]?.filter);
  return { placements: [...placements, ...hostCharges] };
}
