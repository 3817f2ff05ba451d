import { Keys, keyOf, type Pod, type Workload } from '@sluice/api';
import { firstWorkloadKeyOf } from '@sluice/core/internal';
import { retry } from '@sluice/kube';
import { listPods, type ListContext } from './list.ts';

const versionsOf = (pods: readonly Pod[] | undefined): string | undefined =>
  pods?.map(({ metadata }) => metadata.resourceVersion).join();

/** The watch drops a Pod when it ends, which is some time before it is gone. This lists the Pods until they are. */
export class DeletedPods {
  readonly #context: ListContext;
  readonly #onChange: (key: string) => void;
  /** By Workload, until it gets or loses quota. */
  readonly #searches = new Map<string, { left?: readonly Pod[] }>();

  constructor(context: ListContext, onChange: (key: string) => void) {
    this.#context = context;
    this.#onChange = onChange;
  }

  /** The deleted Pods of the Workload that were left at the last list. The first call starts to find out. */
  of(workload: Workload): readonly Pod[] | undefined {
    const key = keyOf(workload);
    const known = this.#searches.get(key);
    if (known) return known.left;
    const search: { left?: readonly Pod[] } = {};
    this.#searches.set(key, search);
    const selection = { namespace: workload.metadata.namespace, labelSelector: Keys.podSet };
    const isLeft = (pod: Pod): boolean =>
      !!pod.metadata.deletionTimestamp && firstWorkloadKeyOf(pod) === firstWorkloadKeyOf(workload);
    void retry(this.#context, { firstMs: 250, longestMs: 10_000 }, async () => {
      if (this.#searches.get(key) !== search) return true;
      const left = await listPods(this.#context, selection, isLeft);
      if (left && versionsOf(left) !== versionsOf(search.left)) {
        search.left = left;
        this.#onChange(key);
      }
      return left?.length === 0;
    });
    return undefined;
  }

  forget(key: string): void {
    if (this.#searches.delete(key)) this.#onChange(key);
  }
}
