import { endsAtHost, type Layout, type Stop } from '../assignment.ts';
import { incompleteDomains, layoutOf, mergeStops, stopsOf } from '../placement/assign.ts';
import { demandOf, type Demand, type Member } from '../placement/demand.ts';
import { memberOf, type PodSetToPlace } from '../placement/member.ts';
import { placeDemand, type PlacementContext, type Unplaced } from '../placement/place.ts';
import { leafOf } from '../../../controllers/topology/seating.ts';
import type { CapacityOverlay } from '../nodes/overlay.ts';

/** What a replacement goes by, besides the pod set's own places. */
export interface Bearings {
  /** Where the rest of its group is. */
  readonly peers?: Layout | undefined;
  /** The ranks whose Pods are on their nodes. */
  readonly atWork?: ReadonlySet<number> | undefined;
}

/**
 * Finds new places for the slots that a pod set has lost, by hostname, and leaves all others where they are. What it takes is added
 * to the trial.
 */
export function replaceSlots(
  applicant: PodSetToPlace,
  layout: Layout,
  losses: ReadonlyMap<string, number>,
  ground: PlacementContext & { readonly view: CapacityOverlay },
  { peers, atWork }: Bearings = {},
): Layout | Unplaced {
  const { flavor, podSet, size, profile } = applicant;
  const podSets = [podSet.name];
  const refuse = (problem: string): Unplaced => ({ explain: () => ({ flavor, podSets, problem }) });
  const tree = ground.capacity.tree(flavor);
  if (!tree) return refuse('its Topology does not exist');
  const { levels } = tree.spec;
  if (!endsAtHost(levels)) return refuse('its Topology no longer has a hostname level');
  const whole = demandOf([memberOf(applicant, tree.spec, ground)], levels);
  if (typeof whole === 'string') return refuse(whole);

  let stops: Stop[] = [];
  for (const { values, count: kept } of without(layout, losses).stops) {
    const hostname = values.at(-1)!;
    const path = ground.capacity.pathOf(tree, layout.levels, values);
    if (!path || !(losses.has(hostname) || tree.find(path))) return refuse(`node ${hostname} no longer belongs to it`);
    stops.push({ values: path, count: kept });
  }

  // A Pod with volumes of its own needs the slot of its rank, so no other may shift.
  const slots =
    profile?.ownClaims && layout.stops.flatMap(({ values, count }) => Array.from({ length: count }, () => values));
  const beside = peers?.stops.flatMap(({ values }) => [ground.capacity.pathOf(tree, peers.levels, values) ?? []]) ?? [];
  const plain = { ...ground, options: { ...ground.options, balanced: false } };
  for (const [hostname, lost] of losses) {
    if (lost === 0) continue;
    const ranks = slots && lostRanks(slots, hostname, lost, atWork);
    const { path, demand } = confine(whole, stops, memberOf({ ...applicant, count: lost, ranks }, tree.spec, ground));
    const paths = stops.length === 0 ? domainsAround(beside, whole) : [];
    let outcome: ReturnType<typeof placeDemand> | undefined;
    for (const within of (paths.length > 0 ? paths : [path]).flatMap((one) => tree.find(one) ?? [])) {
      outcome = placeDemand(demand, within, levels, plain);
      if (typeof outcome !== 'function') break;
    }
    const assignment = outcome;
    if (!assignment) return refuse(`no other node is left in ${(paths[0] ?? path).join('/')}`);
    if (typeof assignment === 'function') return { explain: () => ({ flavor, podSets, ...assignment() }) };
    const { workers } = assignment;
    ground.view.add([
      { podSet: podSet.name, flavor, size, traits: profile?.traits, layout: { levels, stops: workers } },
    ]);
    stops = mergeStops([...stops, ...workers]);
    const found = workers.flatMap(({ values, count }) => Array.from({ length: count }, () => values));
    for (const [i, rank] of ranks?.entries() ?? []) slots![rank] = found[i]!;
  }
  return slots ? layoutOf(stopsOf(slots), levels) : layoutOf(stops, levels, whole.slice);
}

/** The layout less its lost slots, which are given by hostname. */
export function without(layout: Layout, losses: ReadonlyMap<string, number>): Layout {
  const left = new Map(losses);
  const stops = layout.stops.map((stop) => {
    const lost = Math.min(stop.count, left.get(leafOf(stop)) ?? 0);
    if (lost > 0) left.set(leafOf(stop), left.get(leafOf(stop))! - lost);
    return { ...stop, count: stop.count - lost };
  });
  return { ...layout, stops: stops.filter(({ count }) => count > 0) };
}

function lostRanks(
  slots: readonly (readonly string[])[],
  hostname: string,
  lost: number,
  atWork: ReadonlySet<number> = new Set(),
): number[] {
  const here = slots.flatMap((values, rank) => (values.at(-1) === hostname ? [rank] : []));
  return here.sort((a, b) => Number(atWork.has(a)) - Number(atWork.has(b))).slice(0, lost);
}

/** The domains that hold the rest of a group: of the level that it requires or, narrowest first, from the one that it prefers. */
function domainsAround(peers: readonly (readonly string[])[], { mode, level }: Demand): (readonly string[])[] {
  const depths = Array.from({ length: mode === 'required' ? 1 : level + 2 }, (_, i) => level + 1 - i);
  const paths = depths.flatMap((depth) => peers.filter(({ length }) => length > 0).map((path) => path.slice(0, depth)));
  return [...new Map(paths.map((path) => [JSON.stringify(path), path])).values()];
}

/** Where the lost Pods must go for the request to hold again, and the slices that they still have to form. */
function confine(
  whole: Demand,
  remaining: readonly Stop[],
  workers: Member,
): { path: readonly string[]; demand: Demand } {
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
