import { PODS_REMAINING, defined, holdsQuota, isTrue, keyOf, kinds, type Pod, type Workload } from '@sluice/api';
import {
  OPERATOR_TIMEOUT_MS,
  activeUntil,
  byOwnerUid,
  byWorkloadLink,
  isManaged,
  firstWorkloadKeyOf,
  workloadLinksOf,
  typeKey,
} from '@sluice/core/internal';
import type { Adapter, Context, GonePods, Index, PodLookup } from '@sluice/core/internal';
import type { Cache } from '../cache/cache.ts';
import type { ReconcileLoop } from '../reconcile/loop.ts';
import type { ListContext } from './list.ts';
import type { View } from '../cache/view.ts';
import { Confirmations, unlabelledPodsOf } from './confirmation.ts';
import { DeletedPods } from './deleted-pods.ts';
import { Ungatings } from './ungatings.ts';
import { PodWatch } from './watch.ts';

interface Parts extends ListContext, Pick<Context, 'configuration'> {
  readonly adapters: readonly Adapter[];
  readonly cache: Cache;
  readonly reconcilers: ReconcileLoop;
}

/** The key that a Workload's Pods name: its own or, in an elastic job, that of the first Workload. */
export const firstKeyOf = (workload: Workload): string =>
  defined(firstWorkloadKeyOf(workload), 'a Workload has no name');

/** Any other Workload is found by its own key. */
const laterSlicesByFirstKey: Index<Workload> = (workload) =>
  firstKeyOf(workload) === keyOf(workload) ? [] : [firstKeyOf(workload)];

const LISTED = 'Pods are listed';
const confirmationOf = (key: string): string => `Pods are confirmed for ${key}`;
const ungatingOf = (firstKey: string): string => `Pods are being ungated for ${firstKey}`;

/** Answers what reconcilers ask about the Pods of a Workload. */
export class WorkloadPods {
  readonly watch: PodWatch;
  readonly #parts: Parts;
  readonly #jobKinds: ReadonlySet<string>;
  readonly #confirmations: Confirmations;
  readonly #deleted: DeletedPods;
  readonly #ungatings: Ungatings;
  /** By the first key of a Workload that holds quota. */
  readonly #gone = new Map<string, GonePods>();

  constructor(parts: Parts) {
    const { adapters, cache, configuration, reconcilers } = parts;
    this.#parts = parts;
    this.#jobKinds = new Set(adapters.map(({ kind }) => typeKey(kind)));
    this.watch = new PodWatch(cache, configuration);
    const onChange = (key: string): void => reconcilers.invalidate([confirmationOf(key)]);
    this.#confirmations = new Confirmations({ ...parts, watch: this.watch, onChange });
    this.#deleted = new DeletedPods(parts, onChange);
    this.#ungatings = new Ungatings(cache, (firstKey) => {
      this.#forgetIfFree(firstKey);
      reconcilers.invalidate([ungatingOf(firstKey)]);
    });
    reconcilers.observe(this.#ungatings);
    this.watch.listenToLists(() => reconcilers.invalidate([LISTED]));
    this.watch.listen((pod, old) => this.#notePod(pod, old));
  }

  /** Whether one of our adapters follows this kind of owner. */
  readonly isOurs = (owner: { apiVersion: string; kind: string }): boolean => this.#jobKinds.has(typeKey(owner));

  /** The Workloads with this first key that an adapter manages. */
  workloadsOf(firstKey: string): Workload[] {
    const store = this.#parts.cache.watch(kinds.Workload);
    const found = [store.get(firstKey), ...store.list(laterSlicesByFirstKey, firstKey)];
    return found.filter((workload): workload is Workload => !!workload && isManaged(workload, this.isOurs));
  }

  lookup(view: View): PodLookup {
    return {
      of: (workload) => this.#linksOf(workload).flatMap((link) => this.watch.list(byWorkloadLink, link, view)),
      gone: (workload) => this.#gone.get(firstKeyOf(workload)),
      isCurrent: (workload, since) => {
        view.dependencies.add(this.watch.isListed ? confirmationOf(keyOf(workload)) : LISTED);
        if (!this.watch.isListed || this.isUngating(workload, view)) return false;
        const firstKey = firstKeyOf(workload);
        return this.#confirmations.isConfirmed({
          workload,
          links: this.#linksOf(workload, true),
          since,
          ungatedAt: this.#ungatings.versionOf(firstKey),
          hasSeenPods: this.#gone.has(firstKey),
        });
      },
      deletedOf: (workload) => {
        view.dependencies.add(confirmationOf(keyOf(workload)));
        return this.#deleted.of(workload);
      },
      operatorTimeoutMs: OPERATOR_TIMEOUT_MS,
    };
  }

  /** Whether a write that ungates a Pod may yet be stored. If so, the reconcile is repeated once that is known. */
  isUngating(workload: Workload, view: View): boolean {
    const firstKey = firstKeyOf(workload);
    const isInFlight = this.#ungatings.isInFlight(firstKey);
    if (isInFlight) view.dependencies.add(ungatingOf(firstKey));
    return isInFlight;
  }

  /** Takes each change of a Workload. */
  noteWorkload(workload: Workload | undefined, old: Workload | undefined): void {
    if (!old) return;
    const key = keyOf(old);
    const goesOn = holdsQuota(workload);
    if (!workload || goesOn !== holdsQuota(old)) this.#deleted.forget(key);
    if (!holdsQuota(old)) return;
    if (!goesOn || isTrue(workload, PODS_REMAINING) !== isTrue(old, PODS_REMAINING)) this.#confirmations.forget(key);
    if (goesOn) return;
    this.watch.needAll(unlabelledPodsOf(key), false);
    this.#forgetIfFree(firstKeyOf(old));
  }

  #forgetIfFree(firstKey: string): void {
    if (this.workloadsOf(firstKey).some(holdsQuota)) return;
    this.#gone.delete(firstKey);
    this.#ungatings.forget(firstKey);
  }

  /** The jobs that a job owns, such as the Jobs of a JobSet, matter only for Pods that name no Workload. */
  #linksOf(workload: Workload, withChildren = this.watch.isNeededFor(unlabelledPodsOf(keyOf(workload)))): string[] {
    if (!withChildren) return workloadLinksOf(workload);
    const { adapters, cache } = this.#parts;
    const stores = adapters.filter(({ kind }) => kind.kind !== 'Pod').map(({ kind }) => cache.find(kind));
    return workloadLinksOf(workload, (uid) =>
      stores.flatMap((store) => store?.list(byOwnerUid, uid) ?? []).map(({ metadata }) => metadata.uid ?? ''),
    );
  }

  #notePod(pod: Pod | undefined, old: Pod | undefined): void {
    const { clock, configuration } = this.#parts;
    const firstKey = old && firstWorkloadKeyOf(old);
    if (!firstKey || (pod && activeUntil(pod, configuration) === Infinity)) return;
    if (!this.workloadsOf(firstKey).some(holdsQuota)) return;
    const created = Date.parse(old.metadata.creationTimestamp ?? '') || clock.now();
    const { count = 0, newest = 0 } = this.#gone.get(firstKey) ?? {};
    const wasRunning = activeUntil(old, configuration) === Infinity;
    this.#gone.set(firstKey, { count: count + Number(wasRunning), newest: Math.max(created, newest) });
  }
}
