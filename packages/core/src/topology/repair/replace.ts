import { endsAtHost, type Layout, type Stop } from '../assignment.ts';
import { incompleteDomains, layoutOf, mergeStops } from '../placement/assign.ts';
import { demandOf, type Demand } from '../placement/demand.ts';
import { memberOf, type Applicant } from '../placement/member.ts';
import { placeDemand, type Ground, type Unplaced } from '../placement/place.ts';
import type { Trial } from '../room/trial.ts';

/**
 * Finds new places for the slots that a pod set has lost, by hostname, and leaves all others where they are. What it takes is added
 * to the trial.
 */
export function replaceSlots(
  applicant: Applicant,
  layout: Layout,
  losses: ReadonlyMap<string, number>,
  ground: Ground & { readonly view: Trial },
): Layout | Unplaced {
  const { flavor, podSet, size } = applicant;
  const podSets = [podSet.name];
  const refuse = (problem: string): Unplaced => ({ explain: () => ({ flavor, podSets, problem }) });
  const tree = ground.room.tree(flavor);
  if (!tree) return refuse('its Topology does not exist');
  const { levels } = tree.spec;
  if (!endsAtHost(levels)) return refuse('its Topology no longer has a hostname level');
  const whole = demandOf([memberOf(applicant, tree.spec, ground.options)], levels);
  if (typeof whole === 'string') return refuse(whole);

  let stops: Stop[] = [];
  for (const { values, count } of layout.stops) {
    const hostname = values.at(-1)!;
    const kept = count - (losses.get(hostname) ?? 0);
    if (kept <= 0) continue;
    const path = ground.room.pathOf(tree, layout.levels, values);
    if (!path || !(losses.has(hostname) || tree.find(path))) return refuse(`node ${hostname} no longer belongs to it`);
    stops.push({ values: path, count: kept });
  }

  for (const lost of losses.values()) {
    if (lost === 0) continue;
    const { path, demand } = confine(whole, stops, lost);
    const within = tree.find(path);
    if (!within) return refuse(`no other node is left in ${path.join('/')}`);
    const assignment = placeDemand(demand, within, levels, {
      ...ground,
      options: { ...ground.options, balanced: false },
    });
    if (typeof assignment === 'function') return { explain: () => ({ flavor, podSets, shortage: assignment() }) };
    ground.view.add([{ podSet: podSet.name, flavor, size, layout: { levels, stops: assignment.workers } }]);
    stops = mergeStops([...stops, ...assignment.workers]);
  }
  return layoutOf(stops, levels, whole.slice);
}

/** Where the lost Pods must go for the request to hold again, and the slices that they still have to form. */
function confine(whole: Demand, remaining: readonly Stop[], lost: number): { path: readonly string[]; demand: Demand } {
  const layers = [whole.slice, ...whole.innerLayers];
  const workers = { ...whole.workers, count: lost };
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
