import { Keys, keyOf, type Pod, type Workload } from '@sluice/api';
import { firstWorkloadKeyOf } from '@sluice/core/internal';
import { retry } from '@sluice/kube';
import { listPods, type ListContext } from './list.ts';

/** The watch drops a Pod when it ends, which is some time before it is gone. This lists the Pods until they are. */
export class DeletedPods {
  readonly #context: ListContext;
  readonly #onGone: (key: string) => void;
  /** By Workload, for as long as it holds quota. */
  readonly #searches = new Map<string, { areGone: boolean }>();

  constructor(context: ListContext, onGone: (key: string) => void) {
    this.#context = context;
    this.#onGone = onGone;
  }

  /** Whether no deleted Pod of the Workload is left. The first call starts to find out. */
  areGone(workload: Workload): boolean {
    const key = keyOf(workload);
    const known = this.#searches.get(key);
    if (known) return known.areGone;
    const search = { areGone: false };
    this.#searches.set(key, search);
    const selection = { namespace: workload.metadata.namespace, labelSelector: Keys.podSet };
    const isLeft = (pod: Pod): boolean =>
      !!pod.metadata.deletionTimestamp && firstWorkloadKeyOf(pod) === firstWorkloadKeyOf(workload);
    void retry(this.#context, { firstMs: 250, longestMs: 10_000 }, async () => {
      if (this.#searches.get(key) !== search) return true;
      search.areGone = (await listPods(this.#context, selection, isLeft))?.length === 0;
      if (search.areGone) this.#onGone(key);
      return search.areGone;
    });
    return false;
  }

  forget(key: string): void {
    if (this.#searches.delete(key)) this.#onGone(key);
  }
}
