import { Keys, isLabelKey, isLabelValue, keyOf, kinds, type KubeObject, type Pod, type Workload } from '@sluice/api';
import { activeUntil, byWorkloadLink, type Context } from '@sluice/core/internal';
import { messageOf, sleep, type Client, type Clock, type Log } from '@sluice/kube';
import { NOT_ENDED, type PodWatch } from './watch.ts';

export interface ConfirmationOptions extends Pick<Context, 'configuration'> {
  readonly client: Client;
  readonly clock: Clock;
  readonly log: Log;
  readonly watch: PodWatch;
  readonly signal: AbortSignal;
  /** Called when `isConfirmed` may have another answer for the Workload with this key. */
  onAnswer(key: string): void;
}

export interface Question {
  readonly workload: Workload;
  /** The values of `byTie` that its Pods have. */
  readonly ties: readonly string[];
  /** No Pod of it has been made since this version of its job, or of itself, was stored. */
  readonly since: KubeObject;
  /** Whether the watch has shown any Pod of it. If not, its Pods may lack the label that the watch selects. */
  readonly hasSeenPods: boolean;
}

const RETRY_MS = 1000;
const POLL_MS = 10;
/** The more Pods there are, the more a list costs, and the sooner the watch moves on by itself. */
const PODS_PER_MS_OF_WAITING = 50;

/** The purpose for which a Workload whose Pods have no label has all Pods watched. */
export const unlabelledPodsOf = (key: string): string => `unlabelled ${key}`;

/** A watch that is behind looks like one with no Pods to show. This tells the two apart before quota is freed. */
export class Confirmations {
  readonly #options: ConfirmationOptions;
  readonly #asked = new Map<string, Question>();
  readonly #confirmed = new WeakSet<Question>();
  /** By namespace, the questions for its next list. One list at a time is under way for each. */
  readonly #queues = new Map<string, Question[]>();

  constructor(options: ConfirmationOptions) {
    this.#options = options;
  }

  /** Whether the watch lacks no Pod of the Workload. If that is not known, it is found out. */
  isConfirmed(question: Question): boolean {
    const key = keyOf(question.workload);
    const asked = this.#asked.get(key);
    if (asked) return this.#confirmed.has(asked);
    this.#asked.set(key, question);
    if (this.#isOvertaken(question)) this.#confirmed.add(question);
    else this.#enqueue(question);
    return this.#confirmed.has(question);
  }

  forget(key: string): void {
    if (this.#asked.delete(key)) this.#options.onAnswer(key);
  }

  #isOvertaken({ since, hasSeenPods }: Question): boolean {
    return hasSeenPods && this.#options.watch.hasReached(since);
  }

  #enqueue(question: Question): void {
    const { namespace = '' } = question.workload.metadata;
    const queue = this.#queues.get(namespace);
    if (queue) return void queue.push(question);
    this.#queues.set(namespace, [question]);
    void this.#drain(namespace);
  }

  async #drain(namespace: string): Promise<void> {
    const { clock, log, signal, watch } = this.#options;
    const queue = this.#queues.get(namespace)!;
    while (queue.length > 0 && !signal.aborted) {
      const listAt = clock.monotonic() + watch.size / PODS_PER_MS_OF_WAITING - POLL_MS;
      const isOpen = (question: Question): boolean => !this.#isOvertaken(question);
      while (clock.monotonic() < listAt && queue.some(isOpen) && !signal.aborted) await sleep(clock, POLL_MS, signal);
      const questions = queue.splice(0);
      try {
        const open = questions.filter(isOpen);
        const pods = open.length > 0 ? await this.#list(namespace, open) : new Map<string, Pod[]>();
        for (const question of questions) this.#answer(question, pods);
      } catch (error) {
        if (!signal.aborted) log.warn('Cannot list Pods; retrying.', { namespace, error: messageOf(error) });
        queue.push(...questions.filter((question) => this.#asked.get(keyOf(question.workload)) === question));
        await sleep(clock, RETRY_MS, signal);
      }
    }
    this.#queues.delete(namespace);
  }

  /** The Pods that can use the quota of any of the Workloads, by their tie. */
  async #list(namespace: string, questions: readonly Question[]): Promise<Map<string, Pod[]>> {
    const { client, clock, configuration, signal } = this.#options;
    const found = new Map(questions.flatMap(({ ties }) => ties.map((tie): [string, Pod[]] => [tie, []])));
    const selection = { namespace, labelSelector: selectorFor(questions), fieldSelector: NOT_ENDED, signal };
    for await (const { items } of client.pages<Pod>(kinds.Pod, selection)) {
      for (const pod of items.filter((item) => activeUntil(item, configuration) > clock.now())) {
        for (const tie of byWorkloadLink(pod)) found.get(tie)?.push(pod);
      }
    }
    return found;
  }

  #answer(question: Question, found: ReadonlyMap<string, readonly Pod[]>): void {
    const { clock, configuration, watch } = this.#options;
    const key = keyOf(question.workload);
    if (this.#asked.get(key) !== question) return;
    const isShown = (pod: Pod): boolean => {
      // The watch may have shown it, and its end too, while the list was on its way.
      if (pod.metadata.labels?.[Keys.podSet] !== undefined && watch.hasReached(pod)) return true;
      const shown = watch.get(keyOf(pod));
      return !!shown && shown.metadata.uid === pod.metadata.uid && activeUntil(shown, configuration) > clock.now();
    };
    const unseen = question.ties.flatMap((tie) => found.get(tie) ?? []).filter((pod) => !isShown(pod));
    if (unseen.some(({ metadata }) => metadata.labels?.[Keys.podSet] === undefined))
      watch.needAll(unlabelledPodsOf(key), true);
    if (unseen.length > 0)
      return void clock.after(RETRY_MS, () => this.#asked.get(key) === question && this.forget(key));
    this.#confirmed.add(question);
    this.#options.onAnswer(key);
  }
}

/** The labels that the Pods of all these Workloads have. */
function selectorFor(questions: readonly Question[]): string | undefined {
  const templates = questions.flatMap(({ workload }) => workload.spec.podSets.map(({ template }) => template));
  const shared = Object.entries(templates[0]?.metadata?.labels ?? {})
    .filter(([key, value]) => isLabelKey(key) && isLabelValue(value))
    .filter(([key, value]) => templates.every(({ metadata }) => metadata?.labels?.[key] === value))
    .map(([key, value]) => `${key}=${value}`);
  const started = questions.every(({ hasSeenPods }) => hasSeenPods) ? [Keys.podSet] : [];
  return [...started, ...shared].join(',') || undefined;
}
