import type { Layout } from '../../scheduler/topology/assignment.ts';
import { isGated, leafOf, targetOf, versionOf, type Party, type Promises } from './seating.ts';

/** The layout cut down to `count` slots, if it has more. Those that Pods have stay, and then the first of the others. */
export function shrunk({ layout, pods }: Party, promises: Promises, count: number): Layout | undefined {
  const total = layout.stops.reduce((sum, stop) => sum + stop.count, 0);
  if (total <= count) return undefined;
  const byLeaf = Map.groupBy(pods, (pod) => (isGated(pod) ? promises.get(versionOf(pod)) : targetOf(pod, layout)));
  const taken = layout.stops.map((stop) => byLeaf.get(leafOf(stop))?.splice(0, stop.count).length ?? 0);
  let spare = Math.max(0, count - taken.reduce((sum, each) => sum + each, 0));
  const stops = layout.stops.map((stop, index) => {
    const free = Math.min(spare, stop.count - taken[index]!);
    spare -= free;
    return { ...stop, count: taken[index]! + free };
  });
  const isSmaller = stops.some((stop, index) => stop.count < layout.stops[index]!.count);
  return isSmaller ? { ...layout, stops: stops.filter((stop) => stop.count > 0) } : undefined;
}
