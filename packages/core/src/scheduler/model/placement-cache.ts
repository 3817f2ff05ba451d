import type { CapacityChange } from '../topology/nodes/capacity.ts';
import type { NodeUsage } from '../topology/nodes/usage.ts';
import type { PlacementFailure } from '../topology/placement/failure.ts';
import type { PodSetToPlace } from '../topology/placement/pod-set.ts';
import type { Shape } from './shapes.ts';
import type { WorkloadInfo } from './workload-info.ts';

export type PlacementResult = NodeUsage | PlacementFailure;

export const isPlacementFailure = (result: PlacementResult): result is PlacementFailure => 'podSets' in result;

type Results = WeakMap<Shape, Map<string, PlacementResult>>;

/** Remembers placements by shape, so that a waiting Workload does not search all nodes again until some have been freed. */
export class PlacementCache {
  readonly #results: Record<'free' | 'empty', Results> = { free: new WeakMap(), empty: new WeakMap() };

  forget(change: CapacityChange): void {
    this.#results.free = new WeakMap();
    if (change !== 'workloadLeft') this.#results.empty = new WeakMap();
  }

  recall(
    view: 'free' | 'empty',
    { shape, placementKey }: WorkloadInfo,
    toPlace: readonly PodSetToPlace[],
    search: () => PlacementResult,
  ): PlacementResult {
    const key = toPlace.map(({ podSet, flavor, count }) => `${podSet.name} ${flavor} ${count}`).join() + placementKey;
    const known = this.#results[view].get(shape) ?? new Map<string, PlacementResult>();
    const result = known.get(key) ?? search();
    // A success on free nodes is not kept, since another Workload may take them at any time.
    if (view === 'empty' || isPlacementFailure(result)) this.#results[view].set(shape, known.set(key, result));
    return result;
  }
}
