import { Keys, keyOf, kinds, type Pod, type Workload } from '@sluice/api';
import { firstWorkloadKeyOf } from '@sluice/core/internal';
import { messageOf, sleep } from '@sluice/kube';
import type { ConfirmationOptions } from './confirmation.ts';

type Options = Pick<ConfirmationOptions, 'client' | 'clock' | 'log' | 'signal' | 'onAnswer'>;

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 10_000;

/** The watch lets go of a Pod when it ends, which is some time before it is gone. This lists the Pods until they are. */
export class DeletedPods {
  readonly #options: Options;
  /** By Workload, for as long as it holds quota. */
  readonly #searches = new Map<string, { areGone: boolean }>();

  constructor(options: Options) {
    this.#options = options;
  }

  /** Whether no deleted Pod of the Workload is left. If that is not known, it is found out. */
  areGone(workload: Workload): boolean {
    const known = this.#searches.get(keyOf(workload));
    if (!known) void this.#search(workload);
    return known?.areGone ?? false;
  }

  forget(key: string): void {
    if (this.#searches.delete(key)) this.#options.onAnswer(key);
  }

  async #search(workload: Workload): Promise<void> {
    const { clock, log, signal } = this.#options;
    const [key, search] = [keyOf(workload), { areGone: false }];
    this.#searches.set(key, search);
    for (let delay = FIRST_RETRY_MS; this.#searches.get(key) === search && !signal.aborted; delay *= 2) {
      try {
        search.areGone = !(await this.#isAnyLeft(workload));
        if (search.areGone) return this.#options.onAnswer(key);
      } catch (error) {
        if (!signal.aborted) log.warn('Cannot list Pods; retrying.', { workload: key, error: messageOf(error) });
      }
      await sleep(clock, Math.min(delay, LAST_RETRY_MS), signal);
    }
  }

  async #isAnyLeft(workload: Workload): Promise<boolean> {
    const { client, signal } = this.#options;
    const selection = { namespace: workload.metadata.namespace, labelSelector: Keys.podSet, signal };
    for await (const { items } of client.pages<Pod>(kinds.Pod, selection)) {
      if (
        items.some((pod) => pod.metadata.deletionTimestamp && firstWorkloadKeyOf(pod) === firstWorkloadKeyOf(workload))
      )
        return true;
    }
    return false;
  }
}
