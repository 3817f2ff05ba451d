import {
  endsAtHost,
  hostnameOf,
  leafOf,
  type AssignedDomains,
  type DomainAssignment,
  type DomainPath,
} from '../assignment.ts';
import type { CapacityOverlay } from '../nodes/overlay.ts';
import { fromSlots, incompleteDomains, mergeDomains, toStoredForm, type LeafAssignment } from '../placement/assign.ts';
import { topologyDemandOf, type Demand, type PodSetDemand } from '../placement/demand.ts';
import { placeDemand, unplaced, type PlacementContext, type Unplaced } from '../placement/place.ts';
import { placementOf, podSetDemandOf, type PodSetToPlace } from '../placement/pod-set.ts';

interface ReplacementHints {
  /** Where the other pod set of the group is. */
  readonly peers?: AssignedDomains | undefined;
  /** The ranks whose Pods are bound to their nodes. */
  readonly running?: ReadonlySet<number> | undefined;
}

/** Moves a pod set's lost slots, given by hostname, to other nodes, and adds those to the overlay. The rest stay. */
export function replaceSlots(
  toPlace: PodSetToPlace,
  assigned: AssignedDomains,
  lostSlots: ReadonlyMap<string, number>,
  context: PlacementContext & { readonly view: CapacityOverlay },
  { peers, running = new Set() }: ReplacementHints = {},
): AssignedDomains | Unplaced {
  const { capacity, view, options } = context;
  const subject = { flavor: toPlace.flavor, podSets: [toPlace.podSet.name] };
  const tree = capacity.tree(toPlace.flavor);
  if (!tree) return unplaced(subject, 'its Topology does not exist');
  const { levels } = tree.spec;
  if (!endsAtHost(levels)) return unplaced(subject, 'its Topology no longer has a hostname level');
  const whole = topologyDemandOf([podSetDemandOf(toPlace, tree.spec, context)], levels);
  if (typeof whole === 'string') return unplaced(subject, whole);

  let domains: DomainAssignment[] = [];
  for (const { values, count } of withoutSlots(assigned, lostSlots).domains) {
    const [hostname, path] = [hostnameOf(values), capacity.pathOf(tree, assigned.levels, values)];
    if (!path || !(lostSlots.has(hostname) || tree.find(path)))
      return unplaced(subject, `node ${hostname} no longer belongs to it`);
    domains.push({ values: path, count });
  }

  // A Pod with volumes of its own needs the slot of its rank, so no other slot may shift.
  const slots = toPlace.constraints?.ownClaims && slotsOf(assigned.domains);
  const beside = peers?.domains.map(({ values }) => capacity.pathOf(tree, peers.levels, values) ?? []) ?? [];
  const unbalanced = { ...context, options: { ...options, balanced: false } };
  for (const [hostname, count] of lostSlots) {
    if (count === 0) continue;
    const ranks = slots && ranksOn(hostname, slots, running).slice(0, count);
    const workers = podSetDemandOf({ ...toPlace, count, ranks }, tree.spec, context);
    const [path, demand] = confine(whole, domains, workers);
    const [first = path, ...others] = domains.length === 0 ? domainsAround(beside, whole) : [];
    let result: LeafAssignment | Unplaced = unplaced(subject, `no other node is left in ${first.join('/')}`);
    for (const within of [first, ...others].flatMap((one) => tree.find(one) ?? [])) {
      result = placeDemand(subject, demand, within, unbalanced);
      if (!('explain' in result)) break;
    }
    if ('explain' in result) return result;
    view.add([placementOf(toPlace, { levels, domains: result.workers })]);
    domains = mergeDomains([...domains, ...result.workers]);
    const found = slotsOf(result.workers);
    if (slots && ranks) for (const [i, rank] of ranks.entries()) slots[rank] = found[i]!;
  }
  return slots ? toStoredForm(fromSlots(slots), levels) : toStoredForm(domains, levels, whole.slice);
}

/** The leaf of each rank. */
const slotsOf = (domains: readonly DomainAssignment[]): DomainPath[] =>
  domains.flatMap(({ values, count }) => Array.from({ length: count }, () => values));

/** The assignment without some of its slots, whose numbers are given by leaf. */
export function withoutSlots(assigned: AssignedDomains, slots: ReadonlyMap<string, number>): AssignedDomains {
  const left = new Map(slots);
  const domains = assigned.domains.map((domain) => {
    const lost = left.get(leafOf(domain)) ?? 0;
    if (lost > 0) left.set(leafOf(domain), Math.max(0, lost - domain.count));
    return { ...domain, count: domain.count - lost };
  });
  return { ...assigned, domains: domains.filter(({ count }) => count > 0) };
}

/** The ranks that are assigned to a host, with the running ones last. */
function ranksOn(hostname: string, slots: readonly DomainPath[], running: ReadonlySet<number>): number[] {
  const ranks = slots.flatMap((values, rank) => (values.at(-1) === hostname ? [rank] : []));
  return ranks.sort((a, b) => Number(running.has(a)) - Number(running.has(b)));
}

/** The domains that contain the rest of a group: at its required level, or from its preferred level upwards. */
function domainsAround(peers: readonly DomainPath[], { mode, level }: Demand): DomainPath[] {
  const depths = Array.from({ length: mode === 'required' ? 1 : level + 2 }, (_, i) => level + 1 - i);
  const paths = depths.flatMap((depth) => peers.filter(({ length }) => length > 0).map((path) => path.slice(0, depth)));
  return [...new Map(paths.map((path) => [JSON.stringify(path), path])).values()];
}

/** The domain that the lost Pods must go to for the request to hold again, and the slices that they must still form. */
function confine(whole: Demand, remaining: readonly DomainAssignment[], workers: PodSetDemand): [DomainPath, Demand] {
  const layers = [whole.slice, ...whole.innerLayers];
  const lost = workers.count;
  const hadShortSlice = whole.workers.count % whole.slice.size !== 0;

  for (const [i, layer] of [...layers.entries()].reverse()) {
    if (lost % layer.size === 0) continue;
    const incomplete = incompleteDomains(remaining, layer);
    const completed = incomplete.find(({ count }) => (count + lost) % layer.size === 0);
    // With an incomplete last slice, one domain was incomplete all along. If it is the only one, the loss was there.
    const broken = hadShortSlice && incomplete.length === 1 ? incomplete[0] : (completed ?? incomplete[0]);
    if (!broken) continue;
    const [slice = { level: whole.levels.length - 1, size: 1 }, ...innerLayers] = layers.slice(i + 1);
    return [broken.values, { ...whole, workers, slice, innerLayers }];
  }

  const path = whole.mode === 'required' ? remaining[0]?.values.slice(0, whole.level + 1) : undefined;
  const slice = { ...whole.slice, size: Math.min(whole.slice.size, lost) };
  return [path ?? [], { ...whole, workers, slice }];
}
