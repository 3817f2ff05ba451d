// `policy: Evict`: stops the Workloads that are in a window's way, each as late as its Pods' grace period allows.
import { timestamp } from '@sluice/api';
import { trueFirst } from '../../../base/compare.ts';
import type { PolicyEviction } from '../../model/policy.ts';
import { FOR_RESERVATION } from '../../model/standing.ts';
import type { ReservedWorkload } from '../../model/workload-info.ts';
import type { NodeCapacity } from '../../topology/nodes/capacity.ts';
import { inTheWayOf, type Demand } from './in-the-way.ts';
import { nameOf, narrowed, type Window } from './openings.ts';
import { latestEndOf, stopTimeOf } from './runs.ts';
import type { TreeWindows } from './tree-windows.ts';

/** A look goes through all that runs in the tree, so a busy one gets no more than this many. */
const LOOK_INTERVAL_MS = 1000;

const evicts = ({ setAside }: Window): boolean => setAside.calendar.evicts;

export class Evictor {
  /** When `due` should next be called, or Infinity. */
  lookAt: number;
  readonly #tree: TreeWindows;
  readonly #capacity: NodeCapacity;
  readonly #ahead: readonly (Demand & { readonly time: number })[];
  #lookedAt = -Infinity;

  constructor(tree: TreeWindows, capacity: NodeCapacity) {
    this.#tree = tree;
    this.#capacity = capacity;
    this.#ahead = tree.ahead
      .map((opening) => ({ ...opening, windows: opening.beginning.filter(evicts) }))
      .filter(({ windows }) => windows.length > 0);
    this.lookAt = this.#ahead.length > 0 || tree.present.windows.some(evicts) ? tree.present.time : Infinity;
  }

  /** Call this when a Workload has got quota, or one that holds quota has changed. */
  note(workload: ReservedWorkload): void {
    const next = this.#ahead[0]?.time ?? Infinity;
    this.lookAt = Math.min(this.lookAt, Math.max(next - stopTimeOf(workload), this.#lookedAt + LOOK_INTERVAL_MS));
  }

  due(now: number): PolicyEviction[] {
    const isFirst = this.#lookedAt === -Infinity;
    this.#lookedAt = now;
    this.lookAt = Infinity;
    const running = this.#tree.holders.filter(({ isEvicted }) => !isEvicted);
    // Nothing that would be in the way starts in an open window, so one look is enough for those.
    const victims = isFirst ? this.#inOpenWindows(running, now) : new Map<ReservedWorkload, Window>();
    const longest = running.reduce((most, workload) => Math.max(most, stopTimeOf(workload)), 0);
    for (const demand of this.#ahead) {
      if (demand.time - longest > now) {
        this.lookAt = Math.min(this.lookAt, demand.time - longest);
        break;
      }
      const outlasting = running.filter((each) => !victims.has(each) && latestEndOf(each, now) > demand.time);
      for (const [workload, window] of inTheWayOf(demand, inTimeFirst(outlasting, demand, now), this.#capacity)) {
        const time = demand.time - stopTimeOf(workload);
        if (time <= now) victims.set(workload, window);
        else this.lookAt = Math.min(this.lookAt, time);
      }
    }
    return Array.from(victims, ([workload, window]) => ({
      workload,
      reason: FOR_RESERVATION,
      message: `Evicted for the window of Reservation ${nameOf(window)} from ${timestamp(window.start)}`,
    }));
  }

  /** A draining window that has opened since then takes its share only as Workloads end by themselves. */
  #inOpenWindows(running: readonly ReservedWorkload[], now: number): Map<ReservedWorkload, Window> {
    const { present, pools } = this.#tree;
    const windows = present.windows.filter(evicts);
    if (windows.length === 0) return new Map();
    const last = Math.max(...windows.map(({ start }) => start));
    const limits = this.#tree.limitsAt(narrowed(present, ({ start }) => start <= last));
    const outlasting = running.filter((each) => latestEndOf(each, now) > now);
    return inTheWayOf({ windows, limits, pools }, outlasting, this.#capacity);
  }
}

/** A Workload that was spared when its time came could no longer stop before the window, so it is the last choice. */
function inTimeFirst(
  holders: readonly ReservedWorkload[],
  { time, windows }: Demand & { readonly time: number },
  now: number,
): ReservedWorkload[] {
  const knownSince = Math.max(...windows.map(({ setAside }) => setAside.calendar.createdAt));
  const wasSpared = (workload: ReservedWorkload): boolean =>
    now + workload.facts.gracePeriod > time && knownSince < time - stopTimeOf(workload);
  return holders.toSorted((a, b) => trueFirst(!wasSpared(a), !wasSpared(b)));
}
