// What the Workloads of a tree will still hold at each later opening, and whether another run would fit beside that.
import { getOrCreate } from '../../../base/maps.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import { endOf, timeLeftOf } from '../../model/time-limit.ts';
import { isReserved, type ReservedWorkload, type WorkloadInfo } from '../../model/workload-info.ts';
import { amountIn, type Charge, type FlavorResource } from '../../quota/flavor-resources.ts';
import { pathOf, type QuotaNode } from '../../quota/tree.ts';
import { lowerBound } from '../../topology/collections.ts';
import { excessOver, nominalOf, takes, type HeldBy, type Limit, type Pools } from './limits.ts';
import type { Window } from './openings.ts';
import { binds, type Run } from './runs.ts';
import { isUnder } from './set-aside.ts';
import { Track } from './track.ts';

/** An opening that lies ahead. */
export interface Ahead {
  readonly time: number;
  readonly beginning: readonly Window[];
  readonly windows: readonly Window[];
  readonly limits: readonly Limit[];
  readonly pools: Pools;
}

/** Quota that counts, or no longer counts, although the tracks say otherwise. */
interface Correction {
  readonly queue: QuotaNode;
  readonly charges: readonly Charge[];
  readonly end: number;
  readonly sign: bigint;
}

export class Outlook {
  readonly #ahead: readonly Ahead[];
  readonly #tracks = new Map<QuotaNode, Map<FlavorResource, Track>>();
  /** By ClusterQueue, the tracks that it counts in. */
  readonly #above = new Map<QuotaNode, Map<FlavorResource, Track[]>>();

  constructor(ahead: readonly Ahead[], queues: readonly ClusterQueueState[]) {
    this.#ahead = ahead;
    const track = (node: QuotaNode, flavorResource: FlavorResource): Track => {
      const ofNode = getOrCreate(this.#tracks, node, () => new Map());
      return getOrCreate(ofNode, flavorResource, () => new Track(ahead.length));
    };
    for (const [index, { limits, pools }] of ahead.entries()) {
      for (const { scope, flavorResource, most, unlent } of limits) {
        track(scope, flavorResource).limit(index, Number(most));
        for (const queue of unlent.keys()) track(queue, flavorResource);
      }
      for (const [flavorResource, all] of pools)
        for (const pool of all) for (const queue of pool.queues) track(queue, flavorResource);
    }
    for (const { reserved } of queues) for (const workload of reserved) this.count(workload, 1);
  }

  count(workload: ReservedWorkload, sign: 1 | -1): void {
    const outlasted = this.#outlastedBy(endOf(workload));
    if (outlasted === 0) return;
    const above = this.#tracksAbove(workload.quota.queue.node);
    for (const { flavorResource, amount } of workload.quota.charges) {
      for (const track of above.get(flavorResource) ?? []) track.add(outlasted - 1, sign * Number(amount));
    }
  }

  /** The first window beside which the run would not fit with these charges, even with the `leaving` Workloads gone. */
  barOf(
    run: Run,
    queue: ClusterQueueState,
    charges: readonly Charge[],
    leaving: readonly WorkloadInfo[],
  ): Window | undefined {
    const outlasted = this.#outlastedBy(run.start + run.length);
    if (outlasted === 0) return undefined;
    const above = this.#tracksAbove(run.queue);
    let corrections: readonly Correction[] | undefined;
    let [first, bar]: [number, Window | undefined] = [outlasted, undefined];
    for (const charge of charges) {
      const tracks = charge.amount > 0n ? above.get(charge.flavorResource) : undefined;
      if (!tracks) continue;
      let added = Number(charge.amount);
      for (const { assignment } of queue.tree.claims)
        added += Number(amountIn(assignment.request, charge.flavorResource));
      for (const track of tracks) {
        if (track.hasRoomFor(added)) continue;
        const { held, most } = track;
        for (let index = 0; index < first; index++) {
          if (held[index]! + added <= most[index]!) continue;
          const window = this.#barAt(index, run, charge, () => (corrections ??= correctionsFor(run, queue, leaving)));
          if (window) [first, bar] = [index, window];
        }
      }
    }
    return bar;
  }

  #barAt(index: number, run: Run, charge: Charge, corrections: () => readonly Correction[]): Window | undefined {
    const { time, beginning, windows, limits, pools } = this.#ahead[index]!;
    const { flavorResource, amount } = charge;
    const cause = beginning.find((window) => takes(window.setAside, flavorResource) && binds(window, run));
    if (!cause) return undefined;
    const without: HeldBy = (node) => {
      let held = BigInt(this.#tracks.get(node)?.get(flavorResource)?.held[index] ?? 0);
      for (const { queue, charges, end, sign } of corrections())
        if (end > time && isUnder(queue, node)) held += sign * amountIn(charges, flavorResource);
      return held;
    };
    const withRun: HeldBy = (node) => without(node, flavorResource) + (isUnder(run.queue, node) ? amount : 0n);
    const isInTarget = windows.some(({ setAside }) => isUnder(run.queue, setAside.target));
    // A queue outside the targets never gives up its own quota for them.
    const isWithinOwn = (): boolean =>
      outlastingIn(run.workload, flavorResource, time) + amount <= nominalOf(run.queue, flavorResource);
    const isBroken = (limit: Limit): boolean => {
      if (limit.flavorResource !== flavorResource || !isUnder(run.queue, limit.scope)) return false;
      const excess = excessOver(limit, pools, withRun);
      return excess > 0n && excess > excessOver(limit, pools, without);
    };
    return limits.some(isBroken) && (isInTarget || !isWithinOwn()) ? cause : undefined;
  }

  #outlastedBy(end: number): number {
    return lowerBound(this.#ahead.length, (index) => this.#ahead[index]!.time < end);
  }

  #tracksAbove(queue: QuotaNode): ReadonlyMap<FlavorResource, readonly Track[]> {
    let above = this.#above.get(queue);
    if (above) return above;
    this.#above.set(queue, (above = new Map<FlavorResource, Track[]>()));
    for (const node of pathOf(queue))
      for (const [flavorResource, track] of this.#tracks.get(node) ?? [])
        getOrCreate(above, flavorResource, () => []).push(track);
    return above;
  }
}

/** What the Workloads of this one's queue will still hold at that time. */
function outlastingIn({ queue }: WorkloadInfo, flavorResource: FlavorResource, time: number): bigint {
  const outlasting = queue?.reserved.values().filter((each) => endOf(each) > time) ?? [].values();
  return outlasting.reduce((sum, { quota }) => sum + amountIn(quota.charges, flavorResource), 0n);
}

/** The claims of other preemptors count as runs that start now. */
function correctionsFor(run: Run, { tree }: ClusterQueueState, leaving: readonly WorkloadInfo[]): Correction[] {
  const corrections: Correction[] = [];
  for (const { preemptor, queue, assignment } of tree.claims) {
    if (preemptor === run.workload || leaving.includes(preemptor)) continue;
    corrections.push({
      queue: queue.node,
      charges: assignment.request,
      end: run.start + timeLeftOf(preemptor),
      sign: 1n,
    });
  }
  for (const workload of leaving.filter(isReserved)) {
    const { queue, charges } = workload.quota;
    corrections.push({ queue: queue.node, charges, end: endOf(workload), sign: -1n });
  }
  return corrections;
}
