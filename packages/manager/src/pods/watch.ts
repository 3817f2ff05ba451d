import { Keys, PODS_NOT_ENDED, keyOf, kinds, type Configuration, type KubeObject, type Pod } from '@sluice/api';
import { trimPod, type Index, type Kind, type Lookup } from '@sluice/core/internal';
import type { Cache } from '../cache/cache.ts';
import type { StoreListener } from '@sluice/kube';
import type { Watch } from '../cache/watch.ts';

/**
 * The Pods that quota, topology, elastic jobs and recovery depend on, each watched and kept once. A start labels every Pod
 * with its pod set, and those are always watched. The rest of the cluster's are watched only while something needs them.
 */
export class PodWatch {
  readonly #labelled: Watch<Pod>;
  readonly #others: Watch<Pod>;
  readonly #needs = new Set<string>();
  readonly #listListeners: (() => void)[] = [];

  constructor(cache: Cache, { featureGates }: Configuration) {
    // Recovery also removes Pods that have ended.
    const options = { trim: trimPod, fieldSelector: featureGates.FailureRecoveryPolicy ? undefined : PODS_NOT_ENDED };
    this.#labelled = cache.watchPrivately(kinds.Pod, { ...options, labelSelector: Keys.podSet });
    this.#others = cache.watchPrivately(kinds.Pod, { ...options, labelSelector: `!${Keys.podSet}` });
  }

  /** Whether all that is needed has been listed. */
  get isListed(): boolean {
    return this.#labelled.isListed && (this.#needs.size === 0 || this.#others.isListed);
  }

  get size(): number {
    return this.#labelled.objects.size;
  }

  start(): void {
    this.#labelled.start(() => this.#announceList());
  }

  /** Says whether all Pods of the cluster are needed for one purpose. */
  needAll(purpose: string, isNeeded: boolean): void {
    if (isNeeded) this.#needs.add(purpose);
    else if (!this.#needs.delete(purpose)) return;
    if (this.#needs.size > 0) return this.#others.start(() => this.#announceList());
    const wasListing = !this.#others.isListed;
    this.#others.clear();
    if (wasListing) this.#announceList();
  }

  isNeededFor(purpose: string): boolean {
    return this.#needs.has(purpose);
  }

  /** Whether every change to a labelled Pod has arrived that was stored before this version of any object. */
  hasReached(resourceVersion = ''): boolean {
    return this.#labelled.informer?.hasReached(resourceVersion) ?? false;
  }

  get(key: string): Pod | undefined {
    return this.#labelled.get(key) ?? this.#others.get(key);
  }

  *values(): Generator<Pod> {
    yield* this.#labelled.values();
    yield* this.#others.values();
  }

  /** Given a reconcile's `cluster`, that reconcile is repeated when the answer changes. */
  list(index: Index<Pod>, value: string, cluster?: Lookup): readonly Pod[] {
    const listIn = (watch: Watch<Pod>): readonly Pod[] =>
      cluster ? cluster.list(watch.kind, index, value) : watch.list(index, value);
    const [labelled, others] = [listIn(this.#labelled), listIn(this.#others)];
    // A Pod that has just been labelled may be in both.
    return others.length === 0 ? labelled : [...labelled, ...others.filter((pod) => this.get(keyOf(pod)) === pod)];
  }

  listen(listener: StoreListener<Pod>): void {
    for (const watch of [this.#labelled, this.#others]) {
      watch.listen((_, old, key) => listener(this.get(key), old, key));
    }
  }

  /** Reports whenever `isListed` may have become true. */
  listenToLists(listener: () => void): void {
    this.#listListeners.push(listener);
  }

  /** For `Reconciler.writesTo`. */
  readonly kindOf = (object: KubeObject): Kind | undefined => {
    if (object.kind !== 'Pod') return undefined;
    return (object.metadata.labels?.[Keys.podSet] === undefined ? this.#others : this.#labelled).kind;
  };

  #announceList(): void {
    for (const listener of this.#listListeners) listener();
  }
}
