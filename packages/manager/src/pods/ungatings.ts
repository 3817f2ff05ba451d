import { keyOf, kinds, type KubeObject, type Pod } from '@sluice/api';
import { firstWorkloadKeyOf, type Effect } from '@sluice/core/internal';
import { isLater } from '@sluice/kube';
import type { Cache } from '../cache/cache.ts';
import type { WriteObserver } from '../reconcile/loop.ts';

const gatesOf = (pod: KubeObject): number => (pod as Pod).spec.schedulingGates?.length ?? 0;

/** The first key of the Workload whose Pod a write takes a gate from, if it does. */
const ungatedFor = (effect: Effect): string | undefined =>
  effect.verb === 'update' && effect.object.kind === 'Pod' && gatesOf(effect.next) < gatesOf(effect.object)
    ? firstWorkloadKeyOf(effect.next)
    : undefined;

/**
 * The writes that ungate Pods, by the first key of their Workload. The Pod watch cannot tell of them: an adapter's Pod
 * gets the label that the watch selects, and the name of its Workload, only with that write.
 */
export class Ungatings implements WriteObserver {
  readonly #cache: Cache;
  readonly #onSettled: (firstKey: string) => void;
  readonly #inFlight = new Map<string, number>();
  readonly #versions = new Map<string, string>();

  constructor(cache: Cache, onSettled: (firstKey: string) => void) {
    this.#cache = cache;
    this.#onSettled = onSettled;
  }

  isInFlight(firstKey: string): boolean {
    return this.#inFlight.has(firstKey);
  }

  /** A `resourceVersion` that the Pod watch must reach to show every Pod that an adapter has ungated. */
  versionOf(firstKey: string): string | undefined {
    return this.#versions.get(firstKey);
  }

  forget(firstKey: string): void {
    this.#versions.delete(firstKey);
  }

  onSent(effect: Effect): void {
    const firstKey = ungatedFor(effect);
    if (firstKey) this.#inFlight.set(firstKey, (this.#inFlight.get(firstKey) ?? 0) + 1);
  }

  onSettled(effect: Effect): void {
    const firstKey = ungatedFor(effect);
    if (!firstKey) return;
    // The result of an adapter's write goes to the adapters' cache, and that of any other to the Pod watch itself.
    const pod = this.#cache.find(kinds.Pod)?.get(keyOf(effect.object));
    const version = pod && gatesOf(pod) === 0 ? pod.metadata.resourceVersion : undefined;
    if (version && isLater(version, this.#versions.get(firstKey) ?? '0')) this.#versions.set(firstKey, version);
    const left = (this.#inFlight.get(firstKey) ?? 0) - 1;
    if (left > 0) return void this.#inFlight.set(firstKey, left);
    this.#inFlight.delete(firstKey);
    this.#onSettled(firstKey);
  }
}
