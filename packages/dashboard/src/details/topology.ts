import { Keys, type Pod, type Workload } from '@sluice/api';
import { boundPodOf, firstWorkloadKeyOf, getOrCreate, podIndexOf } from '@sluice/core/internal';
import type { LeafRoom } from '@sluice/core/internal';
import { unitOf, type Leaf, type PlacedPods } from '../protocol.ts';

interface MapSources {
  readonly pods: Iterable<Pod>;
  readonly workloads: ReadonlyMap<string, Workload>;
  isVisible(this: void, workload: string): boolean;
}

const { compare } = new Intl.Collator('en', { numeric: true });

/** The scheduler's room in each leaf, in the page's units and with the indexes of the Pods that are there. */
export function mapOf(leaves: readonly LeafRoom[], { pods, workloads, isVisible }: MapSources): Leaf[] {
  const podsOn = Map.groupBy(pods, ({ spec }) => spec.nodeName);

  function ranksOf(key: string, podSetName: string, here: readonly Pod[]): number[] {
    const workload = workloads.get(key);
    const podSet = workload?.spec.podSets.find(({ name }) => name === podSetName);
    if (!workload || !podSet) return [];
    const job = firstWorkloadKeyOf(workload);
    return here
      .filter(({ metadata }) => !metadata.deletionTimestamp && metadata.labels?.[Keys.podSet] === podSetName)
      .filter((pod) => firstWorkloadKeyOf(pod) === job)
      .flatMap((pod) => podIndexOf(pod, podSet, podSet.count) ?? [])
      .sort((a, b) => a - b);
  }

  const drawn = leaves.map(({ path, nodes, room, obstacles, assigned }): Leaf => {
    const here = nodes.flatMap((node) => podsOn.get(node) ?? []);
    const placed = new Map<string, PlacedPods>();
    for (const { workload, podSet, pods: count } of assigned) {
      const owner = (): Omit<PlacedPods, 'pods'> =>
        isVisible(workload) ? { workload, podSet, ranks: ranksOf(workload, podSet, here) } : { podSet: '', ranks: [] };
      getOrCreate(placed, `${workload} ${podSet}`, () => ({ ...owner(), pods: 0 })).pods += count;
    }
    const amounts = Array.from(room, ([resource, { capacity, free, unavailable, otherPods }]) => {
      const unit = unitOf(resource);
      const idle = { free: free / unit, unavailable: unavailable / unit };
      return [resource, { capacity: capacity / unit, otherPods: otherPods / unit, ...idle }] as const;
    });
    const terminating = here.filter((pod) => pod.metadata.deletionTimestamp && boundPodOf(pod)).length;
    return { path, room: Object.fromEntries(amounts), obstacles, terminating, placedPods: [...placed.values()] };
  });
  return drawn.sort((a, b) => compare(a.path.join(' '), b.path.join(' ')));
}
