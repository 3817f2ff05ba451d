import { PODS_REMAINING, holdsQuota, isTrue, keyOf, kinds, type Pod, type Workload } from '@sluice/api';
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
import type { Adapter, Context, Index, PodLookup } from '@sluice/core/internal';
import type { Cache } from '../cache/cache.ts';
import type { ReconcileLoop } from '../reconcile/loop.ts';
import type { ListContext } from './list.ts';
import type { Store } from '@sluice/kube';
import type { View } from '../cache/view.ts';
import { Confirmations, unlabelledPodsOf } from './confirmation.ts';
import { DeletedPods } from './deleted-pods.ts';
import { PodWatch } from './watch.ts';

interface Parts extends ListContext, Pick<Context, 'configuration'> {
  readonly adapters: readonly Adapter[];
  readonly cache: Cache;
  readonly reconcilers: ReconcileLoop;
}

/** Any other Workload is found by its key, which is its lineage. */
const laterSlicesByLineage: Index<Workload> = (workload) =>
  firstWorkloadKeyOf(workload) === keyOf(workload) ? [] : [firstWorkloadKeyOf(workload)!];

const LISTED = 'Pods are listed';
const confirmationOf = (key: string): string => `Pods are confirmed for ${key}`;

/** Answers what plans ask about the Pods of a Workload. */
export class WorkloadPods {
  readonly watch: PodWatch;
  readonly #parts: Parts;
  readonly #jobKinds: ReadonlySet<string>;
  readonly #confirmations: Confirmations;
  readonly #deleted: DeletedPods;
  /** By the lineage of a Workload that holds quota. */
  readonly #newestGone = new Map<string, number>();

  constructor(parts: Parts) {
    const { adapters, cache, configuration, reconcilers } = parts;
    this.#parts = parts;
    this.#jobKinds = new Set(adapters.map(({ kind }) => typeKey(kind)));
    this.watch = new PodWatch(cache, configuration);
    const onChange = (key: string): void => reconcilers.invalidate([confirmationOf(key)]);
    this.#confirmations = new Confirmations({ ...parts, watch: this.watch, onChange });
    this.#deleted = new DeletedPods(parts, onChange);
    this.watch.listenToLists(() => reconcilers.invalidate([LISTED]));
    this.watch.listen((pod, old) => this.#notePod(pod, old));
  }

  /** Whether one of our adapters follows this kind of owner. */
  readonly isOurs = (owner: { apiVersion: string; kind: string }): boolean => this.#jobKinds.has(typeKey(owner));

  /** The Workloads of a lineage that an adapter manages. */
  workloadsOf(lineage: string): Workload[] {
    const table = this.#workloads;
    const found = [table.get(lineage), ...table.list(laterSlicesByLineage, lineage)];
    return found.filter((workload): workload is Workload => !!workload && isManaged(workload, this.isOurs));
  }

  lookup(view: View): PodLookup {
    return {
      of: (workload) => this.#tiesOf(workload).flatMap((tie) => this.watch.list(byWorkloadLink, tie, view)),
      newestGone: (workload) => this.#newestGone.get(firstWorkloadKeyOf(workload)!),
      isCurrent: (workload, since) => {
        view.dependencies.add(this.watch.isListed ? confirmationOf(keyOf(workload)) : LISTED);
        if (!this.watch.isListed || this.isUngating(workload, view)) return false;
        const hasSeenPods = this.#newestGone.has(firstWorkloadKeyOf(workload)!);
        return this.#confirmations.isConfirmed({ workload, links: this.#tiesOf(workload, true), since, hasSeenPods });
      },
      mayHaveDeletedPods: (workload) => {
        view.dependencies.add(confirmationOf(keyOf(workload)));
        return !this.#deleted.areGone(workload);
      },
      operatorTimeoutMs: OPERATOR_TIMEOUT_MS,
    };
  }

  /** Whether a write to a gated Pod may yet be stored. If so, the plan is made again once that is known. */
  isUngating(workload: Workload, view: View): boolean {
    const { reconcilers } = this.#parts;
    view.dependencies.add(confirmationOf(keyOf(workload)));
    const then = (): void => reconcilers.invalidate([confirmationOf(keyOf(workload))]);
    return this.#tiesOf(workload)
      .flatMap((tie) => this.watch.list(byWorkloadLink, tie))
      .filter(({ spec }) => spec.schedulingGates?.length)
      .some(({ metadata }) => reconcilers.queue.isInFlight({ type: kinds.Pod, ...metadata }, then));
  }

  /** Takes each change of a Workload. */
  noteWorkload(workload: Workload | undefined, old: Workload | undefined): void {
    if (!old || !holdsQuota(old)) return;
    const key = keyOf(old);
    const goesOn = holdsQuota(workload);
    if (!goesOn || isTrue(workload, PODS_REMAINING) !== isTrue(old, PODS_REMAINING)) this.#confirmations.forget(key);
    if (goesOn) return;
    this.#deleted.forget(key);
    this.watch.needAll(unlabelledPodsOf(key), false);
    const lineage = firstWorkloadKeyOf(old)!;
    if (!this.workloadsOf(lineage).some(holdsQuota)) this.#newestGone.delete(lineage);
  }

  get #workloads(): Store<Workload> {
    return this.#parts.cache.watch(kinds.Workload);
  }

  /** The jobs that a job owns, such as the Jobs of a JobSet, matter only for Pods that name no Workload. */
  #tiesOf(workload: Workload, withChildren = this.watch.isNeededFor(unlabelledPodsOf(keyOf(workload)))): string[] {
    if (!withChildren) return workloadLinksOf(workload);
    const { adapters, cache } = this.#parts;
    const tables = adapters.filter(({ kind }) => kind.kind !== 'Pod').map(({ kind }) => cache.find(kind));
    return workloadLinksOf(workload, (uid) =>
      tables.flatMap((table) => table?.list(byOwnerUid, uid) ?? []).map(({ metadata }) => metadata.uid ?? ''),
    );
  }

  #notePod(pod: Pod | undefined, old: Pod | undefined): void {
    const { clock, configuration } = this.#parts;
    const lineage = old && firstWorkloadKeyOf(old);
    if (!lineage || (pod && activeUntil(pod, configuration) === Infinity)) return;
    if (!this.workloadsOf(lineage).some(holdsQuota)) return;
    const created = Date.parse(old.metadata.creationTimestamp ?? '') || clock.now();
    this.#newestGone.set(lineage, Math.max(created, this.#newestGone.get(lineage) ?? 0));
  }
}
