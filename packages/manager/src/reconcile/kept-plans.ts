import { keyOf } from '@sluice/api';
import { firstWorkloadKeyOf, type Effect, type ReconcileResult } from '@sluice/core/internal';
import type { Clock } from '@sluice/kube';
import type { Change } from '../cache/cache.ts';

export interface KeptPlansOptions {
  readonly clock: Clock;
  /** Whether the cache still has the version from which the effect was computed. */
  isCurrent(request: string, effect: Effect): boolean;
  isInFlight(effect: Effect): boolean;
  enqueue(request: string): void;
}

interface Plan {
  readonly result: ReconcileResult;
  /** The effects that are still to be done. */
  readonly effects: Set<Effect>;
  /** Whether it had so many effects that doing them pays for the next reconcile. */
  readonly isLong: boolean;
  readonly cancel: () => void;
  /** The keys of the Workloads that have changed since, and the first keys of those whose Pods have. */
  readonly changedWorkloads: Set<string>;
  readonly changedPods: Set<string | undefined>;
  isStale: boolean;
}

/** A reconcile that reads fewer objects is quick enough to repeat for every change. */
const LARGE = 200;
/** The plan of a job of 10,000 Pods is kept for half a second. */
const OBJECTS_PER_MS = 20;
const LONGEST_MS = 2000;
const OBJECTS_PER_EFFECT = 100;

/** For how long a decision stands that has read so many objects, although they change. */
export const keptMs = (objects: number): number =>
  objects < LARGE ? 0 : Math.min(LONGEST_MS, objects / OBJECTS_PER_MS);

const isStatusChange = ([object, old]: Change): boolean =>
  object?.metadata.generation !== undefined &&
  (['uid', 'generation', 'labels', 'annotations', 'ownerReferences', 'finalizers'] as const).every(
    (field) => object.metadata[field] === old?.metadata[field],
  );

/**
 * Reconciling a large job again for each change of each Pod would take quadratic time. So its result is kept for a time
 * in proportion to its size, and worked off meanwhile. To the reconciler that is the same as a watch that lags. Other
 * reconcilers see each change at once, though, so effects that could undo theirs are dropped.
 */
export class KeptPlans {
  readonly #options: KeptPlansOptions;
  readonly #plans = new Map<string, Plan>();

  constructor(options: KeptPlansOptions) {
    this.#options = options;
  }

  /** Keeps a result if it was made from so many objects. */
  keep(request: string, result: ReconcileResult, objects: number): void {
    const ms = keptMs(objects);
    if (ms === 0) return;
    const cancel = this.#options.clock.after(ms, () => {
      this.#plans.delete(request);
      if (plan.isStale) this.#options.enqueue(request);
    });
    const plan: Plan = {
      result,
      effects: new Set(result.effects),
      isLong: result.effects.length * OBJECTS_PER_EFFECT >= objects,
      cancel,
      changedWorkloads: new Set(),
      changedPods: new Set(),
      isStale: false,
    };
    this.#plans.set(request, plan);
  }

  /** Takes the cause of a request. Returns whether its plan stands as it was, so that nothing has to be done now. */
  absorbs(request: string, change: Change | undefined): boolean {
    const plan = this.#plans.get(request);
    if (!plan) return false;
    const sides = change?.filter((side) => side !== undefined) ?? [];
    const kind = sides[0]?.kind;
    if (kind === 'Pod') for (const pod of sides) plan.changedPods.add(firstWorkloadKeyOf(pod));
    else if (kind === 'Workload') for (const workload of sides) plan.changedWorkloads.add(keyOf(workload));
    else if (!change || !isStatusChange(change)) this.discard(request);
    plan.isStale = true;
    return this.#plans.has(request) && plan.effects.size === 0;
  }

  discard(request: string): void {
    this.#plans.get(request)?.cancel();
    this.#plans.delete(request);
  }

  /** What is left of a kept result, up to the effect for which `isEnough` is true. Undefined calls for a reconcile. */
  next(request: string, isEnough: (effect: Effect) => boolean): ReconcileResult | undefined {
    const plan = this.#plans.get(request);
    if (!plan) return undefined;
    const effects: Effect[] = [];
    for (const effect of plan.effects) {
      if (!this.#stands(request, effect, plan)) plan.effects.delete(effect);
      else if (effects.push(effect) && isEnough(effect)) break;
    }
    const isDue = (plan.result.wakeAt ?? Infinity) <= this.#options.clock.now();
    if (isDue || (plan.isLong && effects.length === 0)) {
      this.discard(request);
      return undefined;
    }
    // What follows an effect that was done or dropped is not in the plan.
    plan.isStale ||= plan.effects.size < plan.result.effects.length;
    return { ...plan.result, effects };
  }

  #stands(request: string, effect: Effect, { changedWorkloads, changedPods }: Plan): boolean {
    if (!this.#options.isCurrent(request, effect)) return false;
    const { object, workload } = effect;
    // No Pod may start on a Workload that has been evicted since.
    if (workload === undefined ? changedWorkloads.size > 0 : changedWorkloads.has(workload)) return false;
    // A write that lowers a Workload's charge counts on the Pods that there are when it is sent.
    const countsOnPods = effect.verb !== 'create' && object.kind === 'Workload';
    return !(countsOnPods && changedPods.has(firstWorkloadKeyOf(object))) || this.#options.isInFlight(effect);
  }
}
