import { Keys, PODS_NOT_ENDED, isLabelKey, isLabelValue, keyOf } from '@sluice/api';
import type { Configuration, KubeObject, Pod, Workload } from '@sluice/api';
import { activeUntil, byWorkloadLink } from '@sluice/core/internal';
import { retry, sleep } from '@sluice/kube';
import { listPods, type ListContext } from './list.ts';
import type { PodWatch } from './watch.ts';

interface Options extends ListContext {
  readonly configuration: Configuration;
  readonly watch: PodWatch;
  /** Called when `isConfirmed` may have another result for the Workload with this key. */
  onChange(key: string): void;
}

/** A request to confirm that the watch lacks no Pod of a Workload. */
interface Check {
  readonly workload: Workload;
  /** The values of `byWorkloadLink` that its Pods have. */
  readonly links: readonly string[];
  /** No Pod of the Workload has been made since this version of its job, or of itself, was stored. */
  readonly since: KubeObject;
  /** The version of the Pod that an adapter ungated last. A slow write may be stored after `since`. */
  readonly ungatedAt: string | undefined;
  /** Whether the watch has shown any of its Pods. If not, they may lack the label that the watch selects. */
  readonly hasSeenPods: boolean;
}

const RETRY_MS = 1000;
const POLL_MS = 10;
/** The more Pods there are, the more a list costs, and the sooner the watch catches up by itself. */
const PODS_PER_MS_OF_WAITING = 50;

/** The `needAll` purpose of a Workload whose Pods have no label. */
export const unlabelledPodsOf = (key: string): string => `unlabelled ${key}`;

/** A job that has changed since a check, as by a start that was stored late, may have got Pods since. */
const isOutdated = (known: Check, { since, workload, ungatedAt }: Check): boolean =>
  ungatedAt !== known.ungatedAt ||
  (since !== workload && since.metadata.resourceVersion !== known.since.metadata.resourceVersion);

/** A watch that is behind looks like one with no Pods to show. This tells the two apart before quota is freed. */
export class Confirmations {
  readonly #options: Options;
  readonly #checks = new Map<string, Check>();
  readonly #confirmed = new WeakSet<Check>();
  /** By namespace, the checks that wait for a list. One list at a time is under way for each. */
  readonly #queues = new Map<string, Set<Check>>();

  constructor(options: Options) {
    this.#options = options;
  }

  /** Whether the watch lacks no Pod of the Workload. The first call for a version of its job starts to find out. */
  isConfirmed(check: Check): boolean {
    const key = keyOf(check.workload);
    const known = this.#checks.get(key);
    if (known && !isOutdated(known, check)) return this.#confirmed.has(known);
    this.#checks.set(key, check);
    if (this.#needsList(check)) void this.#enqueue(check);
    else this.#confirmed.add(check);
    return this.#confirmed.has(check);
  }

  forget(key: string): void {
    if (this.#checks.delete(key)) this.#options.onChange(key);
  }

  readonly #needsList = ({ since, ungatedAt, hasSeenPods }: Check): boolean => {
    const { watch } = this.#options;
    if (!hasSeenPods || !watch.hasReached(since.metadata.resourceVersion)) return true;
    return ungatedAt !== undefined && !watch.hasReached(ungatedAt);
  };

  readonly #isActive = (pod: Pod): boolean => activeUntil(pod, this.#options.configuration) > this.#options.clock.now();

  #isCurrent(check: Check): boolean {
    return this.#checks.get(keyOf(check.workload)) === check;
  }

  async #enqueue(check: Check): Promise<void> {
    const { namespace = '' } = check.workload.metadata;
    if (this.#queues.get(namespace)?.add(check)) return;
    const queue = new Set([check]);
    this.#queues.set(namespace, queue);
    while (queue.size > 0 && (await retry(this.#options, RETRY_MS, () => this.#runChecks(namespace, queue))));
    this.#queues.delete(namespace);
  }

  /** Returns false if the list fails. The checks then stay in the queue. */
  async #runChecks(namespace: string, queue: Set<Check>): Promise<boolean> {
    const { clock, signal, watch } = this.#options;
    const listAt = clock.monotonic() + watch.size / PODS_PER_MS_OF_WAITING - POLL_MS;
    while (clock.monotonic() < listAt && queue.values().some(this.#needsList) && !signal.aborted)
      await sleep(clock, POLL_MS, signal);
    for (const check of queue) if (!this.#isCurrent(check)) queue.delete(check);
    const checks = [...queue];
    const open = checks.filter(this.#needsList);
    const found = new Map(open.flatMap(({ links }) => links.map((link): [string, Pod[]] => [link, []])));
    const isWanted = (pod: Pod): boolean => this.#isActive(pod) && byWorkloadLink(pod).some((link) => found.has(link));
    const selection = { namespace, labelSelector: selectorFor(open), fieldSelector: PODS_NOT_ENDED };
    const pods = open.length > 0 ? await listPods(this.#options, selection, isWanted) : [];
    if (!pods) return false;
    for (const pod of pods) for (const link of byWorkloadLink(pod)) found.get(link)?.push(pod);
    for (const check of checks) {
      queue.delete(check);
      if (this.#isCurrent(check)) this.#compare(check, found);
    }
    return true;
  }

  #compare(check: Check, listed: ReadonlyMap<string, readonly Pod[]>): void {
    const { clock, watch } = this.#options;
    const key = keyOf(check.workload);
    const isLabelled = ({ metadata }: Pod): boolean => metadata.labels?.[Keys.podSet] !== undefined;
    const isShown = (pod: Pod): boolean => {
      // The watch may have shown the Pod, and its end too, while the list was on its way.
      if (isLabelled(pod) && watch.hasReached(pod.metadata.resourceVersion)) return true;
      const shown = watch.get(keyOf(pod));
      return !!shown && shown.metadata.uid === pod.metadata.uid && this.#isActive(shown);
    };
    const unseen = check.links.flatMap((link) => listed.get(link) ?? []).filter((pod) => !isShown(pod));
    if (!unseen.every(isLabelled)) watch.needAll(unlabelledPodsOf(key), true);
    if (unseen.length > 0) return void clock.after(RETRY_MS, () => this.#isCurrent(check) && this.forget(key));
    this.#confirmed.add(check);
    this.#options.onChange(key);
  }
}

/** The labels that the Pods of all these Workloads have. */
function selectorFor(checks: readonly Check[]): string | undefined {
  const templates = checks.flatMap(({ workload }) => workload.spec.podSets.map(({ template }) => template));
  const shared = Object.entries(templates[0]?.metadata?.labels ?? {})
    .filter(([key, value]) => isLabelKey(key) && isLabelValue(value))
    .filter(([key, value]) => templates.every(({ metadata }) => metadata?.labels?.[key] === value))
    .map(([key, value]) => `${key}=${value}`);
  const started = checks.every(({ hasSeenPods }) => hasSeenPods) ? [Keys.podSet] : [];
  return [...started, ...shared].join(',') || undefined;
}
