import type { NodeUsage, PodSetPlacement } from '../topology/nodes/usage.ts';
import type { PlacementFailure } from '../topology/placement/failure.ts';
import { mayFitAfter, type PlacementContext } from '../topology/placement/place.ts';
import type { PodSetToPlace } from '../topology/placement/pod-set.ts';
import type { Shape } from './shapes.ts';
import type { WorkloadInfo } from './workload-info.ts';

export type PlacementResult = NodeUsage | PlacementFailure;

export const isPlacementFailure = (result: PlacementResult): result is PlacementFailure => 'podSets' in result;

interface Known {
  readonly result: PlacementResult;
  /** How much of the log of freed nodes the result accounts for. */
  readonly seen: number;
}

type Results = WeakMap<Shape, Map<string, Known>>;

/** Past this many freed domains, searching all nodes again is no more work than looking at each of those. */
const MOST_FREED = 200;

/** Remembers placements by shape, so that a waiting Workload does not search all nodes again until it may fit. */
export class PlacementCache {
  readonly #results: Record<'free' | 'empty', Results> = { free: new WeakMap(), empty: new WeakMap() };
  readonly #nodes: PlacementContext;
  #freed: PodSetPlacement[] = [];
  #freedDomains = 0;

  constructor(nodes: PlacementContext) {
    this.#nodes = nodes;
  }

  forgetAll(): void {
    this.#results.empty = new WeakMap();
    this.#forgetFree();
  }

  noteFreed(usage: NodeUsage): void {
    this.#freed.push(...usage);
    for (const { assigned } of usage) this.#freedDomains += assigned.domains.length + 1;
    if (this.#freedDomains > MOST_FREED) this.#forgetFree();
  }

  recall(
    view: 'free' | 'empty',
    { shape, placementKey }: WorkloadInfo,
    toPlace: readonly PodSetToPlace[],
    search: () => PlacementResult,
  ): PlacementResult {
    const podSets = toPlace.map(({ podSet, flavor, count }) => `${podSet.name} ${flavor} ${count}`);
    const key = podSets.join() + placementKey + (toPlace[0]?.nodeRules?.id ?? '');
    const ofShape = this.#results[view].get(shape) ?? new Map<string, Known>();
    const [known, seen] = [ofShape.get(key), this.#freed.length];
    const stands =
      known &&
      (view === 'empty' || known.seen === seen || !mayFitAfter(this.#freed.slice(known.seen), toPlace, this.#nodes));
    const result = stands ? known.result : search();
    // A success on free nodes is not kept, since another Workload may take them at any time.
    if (view === 'empty' || isPlacementFailure(result))
      this.#results[view].set(shape, ofShape.set(key, { result, seen }));
    else ofShape.delete(key);
    return result;
  }

  #forgetFree(): void {
    this.#results.free = new WeakMap();
    this.#freed = [];
    this.#freedDomains = 0;
  }
}
