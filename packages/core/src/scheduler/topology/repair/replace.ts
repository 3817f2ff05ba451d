import { endsAtHost, leafOf, type AssignedDomains, type DomainAssignment } from '../assignment.ts';
import type { CapacityOverlay } from '../nodes/overlay.ts';
import { domainsFromSlots, incompleteDomains, mergeDomains, toAssignedDomains } from '../placement/assign.ts';
import { topologyDemandOf, type PodSetDemand, type TopologyDemand } from '../placement/demand.ts';
import { placeDemand, type PlacementContext, type Unplaced } from '../placement/place.ts';
import { podSetDemandOf, type PodSetToPlace } from '../placement/pod-set.ts';

/** What a replacement goes by, besides the pod set's own places. */
export interface ReplacementHints {
  /** Where the rest of its group is. */
  readonly peers?: AssignedDomains | undefined;
  /** The ranks whose Pods are on their nodes. */
  readonly running?: ReadonlySet<number> | undefined;
}

/**
 * Finds new places for the slots that a pod set has lost, by hostname, and leaves all others where they are. What it takes is added
 * to the trial.
 */
export function replaceSlots(
  toPlace: PodSetToPlace,
  assigned: AssignedDomains,
  lostSlots: ReadonlyMap<string, number>,
  context: PlacementContext & { readonly view: CapacityOverlay },
  { peers, running }: ReplacementHints = {},
): AssignedDomains | Unplaced {
  const { flavor, podSet, size, constraints } = toPlace;
  const podSets = [podSet.name];
  const refuse = (problem: string): Unplaced => ({ explain: () => ({ flavor, podSets, problem }) });
  const tree = context.capacity.tree(flavor);
  if (!tree) return refuse('its Topology does not exist');
  const { levels } = tree.spec;
  if (!endsAtHost(levels)) return refuse('its Topology no longer has a hostname level');
  const whole = topologyDemandOf([podSetDemandOf(toPlace, tree.spec, context)], levels);
  if (typeof whole === 'string') return refuse(whole);

  let domains: DomainAssignment[] = [];
  for (const { values, count: kept } of without(assigned, lostSlots).domains) {
    const hostname = values.at(-1)!;
    const path = context.capacity.pathOf(tree, assigned.levels, values);
    if (!path || !(lostSlots.has(hostname) || tree.find(path)))
      return refuse(`node ${hostname} no longer belongs to it`);
    domains.push({ values: path, count: kept });
  }

  // A Pod with volumes of its own needs the slot of its rank, so no other may shift.
  const slots =
    constraints?.ownClaims &&
    assigned.domains.flatMap(({ values, count }) => Array.from({ length: count }, () => values));
  const beside =
    peers?.domains.flatMap(({ values }) => [context.capacity.pathOf(tree, peers.levels, values) ?? []]) ?? [];
  const plain = { ...context, options: { ...context.options, balanced: false } };
  for (const [hostname, lost] of lostSlots) {
    if (lost === 0) continue;
    const ranks = slots && lostRanks(slots, hostname, lost, running);
    const { path, demand } = confine(
      whole,
      domains,
      podSetDemandOf({ ...toPlace, count: lost, ranks }, tree.spec, context),
    );
    const paths = domains.length === 0 ? domainsAround(beside, whole) : [];
    let outcome: ReturnType<typeof placeDemand> | undefined;
    for (const within of (paths.length > 0 ? paths : [path]).flatMap((one) => tree.find(one) ?? [])) {
      outcome = placeDemand(demand, within, levels, plain);
      if (typeof outcome !== 'function') break;
    }
    const assignment = outcome;
    if (!assignment) return refuse(`no other node is left in ${(paths[0] ?? path).join('/')}`);
    if (typeof assignment === 'function') return { explain: () => ({ flavor, podSets, ...assignment() }) };
    const { workers } = assignment;
    context.view.add([
      {
        podSet: podSet.name,
        flavor,
        size,
        conflictSpec: constraints?.conflictSpec,
        assigned: { levels, domains: workers },
      },
    ]);
    domains = mergeDomains([...domains, ...workers]);
    const found = workers.flatMap(({ values, count }) => Array.from({ length: count }, () => values));
    for (const [i, rank] of ranks?.entries() ?? []) slots![rank] = found[i]!;
  }
  return slots ? toAssignedDomains(domainsFromSlots(slots), levels) : toAssignedDomains(domains, levels, whole.slice);
}

/** The layout less its lost slots, which are given by hostname. */
export function without(assigned: AssignedDomains, lostSlots: ReadonlyMap<string, number>): AssignedDomains {
  const left = new Map(lostSlots);
  const domains = assigned.domains.map((domain) => {
    const lost = Math.min(domain.count, left.get(leafOf(domain)) ?? 0);
    if (lost > 0) left.set(leafOf(domain), left.get(leafOf(domain))! - lost);
    return { ...domain, count: domain.count - lost };
  });
  return { ...assigned, domains: domains.filter(({ count }) => count > 0) };
}

function lostRanks(
  slots: readonly (readonly string[])[],
  hostname: string,
  lost: number,
  running: ReadonlySet<number> = new Set(),
): number[] {
  const here = slots.flatMap((values, rank) => (values.at(-1) === hostname ? [rank] : []));
  return here.sort((a, b) => Number(running.has(a)) - Number(running.has(b))).slice(0, lost);
}

/** The domains that hold the rest of a group: of the level that it requires or, narrowest first, from the one that it prefers. */
function domainsAround(peers: readonly (readonly string[])[], { mode, level }: TopologyDemand): (readonly string[])[] {
  const depths = Array.from({ length: mode === 'required' ? 1 : level + 2 }, (_, i) => level + 1 - i);
  const paths = depths.flatMap((depth) => peers.filter(({ length }) => length > 0).map((path) => path.slice(0, depth)));
  return [...new Map(paths.map((path) => [JSON.stringify(path), path])).values()];
}

/** Where the lost Pods must go for the request to hold again, and the slices that they still have to form. */
function confine(
  whole: TopologyDemand,
  remaining: readonly DomainAssignment[],
  workers: PodSetDemand,
): { path: readonly string[]; demand: TopologyDemand } {
  const layers = [whole.slice, ...whole.innerLayers];
  const lost = workers.count;
  const hadShortSlice = whole.workers.count % whole.slice.size !== 0;

  for (const [i, layer] of [...layers.entries()].reverse()) {
    if (lost % layer.size === 0) continue;
    const incomplete = incompleteDomains(remaining, layer);
    const completed = incomplete.find(({ count }) => (count + lost) % layer.size === 0);
    // With a short slice, one domain was incomplete all along. If it is the only one, the loss was there.
    const broken = hadShortSlice && incomplete.length === 1 ? incomplete[0] : (completed ?? incomplete[0]);
    if (!broken) continue;
    const [slice = { level: remaining[0]!.values.length - 1, size: 1 }, ...innerLayers] = layers.slice(i + 1);
    return { path: broken.values, demand: { ...whole, workers, slice, innerLayers } };
  }

  const path = whole.mode === 'required' ? remaining[0]?.values.slice(0, whole.level + 1) : undefined;
  return {
    path: path ?? [],
    demand: { ...whole, workers, slice: { ...whole.slice, size: Math.min(whole.slice.size, lost) } },
  };
}
