import { admissionRules, describeFieldError, keyOf, type Configuration, type KubeObject } from '@sluice/api';
import { warning, type Context, type Effect, type Kind, type KubeEvent, type ReconcileResult } from '@sluice/core';
import { NO_EFFECTS, expandFallbacks } from '@sluice/core/internal';
import { messageOf, WriteQueue, type Write, type WriteQueueOptions } from '@sluice/kube';
import type { Cache } from '../cache/cache.ts';
import type { ApiReader } from '../cache/api-reader.ts';
import { Dependents } from './dependents.ts';
import { View, type LiveObjects, type LiveRead } from '../cache/view.ts';
import { writeOf } from './writes.ts';

/** One sort of thing that we keep in order, such as Workloads. */
export interface Reconciler {
  /** The kind of the private watch that keeps an object that it writes, if one does. */
  readonly writesTo?: (object: KubeObject) => Kind | undefined;
  /** The urgency of all its writes, if they have one. However often it changes, it is then planned only at its turn. */
  readonly urgency?: Effect['urgency'];
  /** What the one with this key needs next. It is asked again whenever anything that it read has changed. */
  reconcile(key: string, context: Context & { readonly cluster: View }): ReconcileResult;
  /** Called before the first plan, when the whole cluster is known. */
  onStart?(): void;
  /** Lets a follower forget a key that has come and gone. It matters for sorts that have a turnover. */
  exists?(key: string): boolean;
  /** Told of a write that can never succeed as it is. */
  onRefused?(key: string, effect: Effect, problem: string): void;
}

export interface ReconcileLoopOptions extends Omit<WriteQueueOptions, 'plan' | 'versionOf' | 'acknowledge'> {
  readonly cache: Cache;
  readonly apiReader: ApiReader;
  readonly configuration: Configuration;
}

const ASK_AGAIN_MS = 3000;

/** Turns the core's plans into writes and Events, and plans again when what they rested on changes. */
export class ReconcileLoop {
  readonly queue: WriteQueue;
  readonly #options: ReconcileLoopOptions;
  readonly #sorts = new Map<string, Reconciler>();
  readonly #readers = new Dependents();
  readonly #answers = new Map<string, LiveObjects>();
  readonly #asking = new Set<string>();
  /** Subjects that wait for a kind that cannot be listed. */
  readonly #postponed = new Set<string>();
  readonly #warned = new Map<string, Set<string>>();
  readonly #listeners: ((effect: Effect) => void)[] = [];
  readonly #holds: { readonly applies: (effect: Effect) => boolean; readonly subjects: Set<string> }[] = [];
  /** What was touched before `start`. Nothing may be decided from half a cluster. */
  #early: Set<string> | undefined = new Set();

  constructor(options: ReconcileLoopOptions) {
    const { cache } = options;
    this.#options = options;
    this.queue = new WriteQueue({
      ...options,
      plan: (subject) => this.#plan(subject),
      ...cache.forWriteQueue,
    });
    cache.listenToRecovery(() => {
      for (const subject of this.#postponed) this.#enqueue(subject);
      this.#postponed.clear();
    });
  }

  /** Returns the function that asks for a key to be planned. */
  add(name: string, subjects: Reconciler): (key: string) => void {
    this.#sorts.set(name, subjects);
    return (key) => this.#enqueue(`${name} ${key}`);
  }

  /** Tells of each write that is known to be stored. */
  listen(listener: (effect: Effect) => void): void {
    this.#listeners.push(listener);
  }

  /** Whether a write to an object may yet be stored. If so, `onEnd` is called when its outcome is known. */
  isWriting(object: KubeObject, onEnd: () => void): boolean {
    const { namespace, name } = object.metadata;
    return this.queue.isInFlight({ type: this.#options.cache.kindOf(object), namespace, name }, onEnd);
  }

  /** Leaves out of every plan the writes that `applies` to. Returns the function that has their subjects planned again. */
  holdBack(applies: (effect: Effect) => boolean): () => void {
    const subjects = new Set<string>();
    this.#holds.push({ applies, subjects });
    return () => {
      const held = [...subjects];
      subjects.clear();
      for (const subject of held) this.#enqueue(subject);
    };
  }

  start(): void {
    for (const subjects of this.#sorts.values()) subjects.onStart?.();
    for (const subject of this.#early ?? []) this.queue.touch(subject);
    this.#early = undefined;
  }

  /** In place of `start`: the plans of what has been touched since the last call. Nothing is written. */
  async preview({ isFirst }: { isFirst: boolean }): Promise<ReconcileResult[]> {
    const { apiReader, clock, configuration } = this.#options;
    if (isFirst) for (const subjects of this.#sorts.values()) subjects.onStart?.();
    const due = this.#early ?? [];
    this.#early = new Set();
    const plans: ReconcileResult[] = [];
    for (const subject of due) {
      const [subjects, key] = this.#resolve(subject);
      const decide = (cluster: View): ReconcileResult => {
        const plan = subjects.reconcile(key, { cluster, configuration, now: clock.now() });
        this.#readers.note(subject, cluster.dependencies);
        return cluster.isUnreliable ? NO_EFFECTS : plan;
      };
      plans.push(await apiReader.decide(decide));
    }
    return plans;
  }

  invalidate(facts: readonly string[]): void {
    for (const fact of facts) {
      for (const subject of this.#readers.of(fact)) {
        this.#answers.delete(subject);
        this.#enqueue(subject);
      }
    }
  }

  record({ about, ...event }: KubeEvent): void {
    this.#options.log.debug(event.message, {
      logger: 'events',
      reason: event.reason,
      kind: about.kind,
      object: keyOf(about),
    });
    this.queue.record({ object: about, ...event });
  }

  #enqueue(subject: string): void {
    const [subjects, key] = this.#resolve(subject);
    if (!this.#early) return this.queue.touch(subject, subjects.urgency);
    if (subjects.exists?.(key) ?? true) this.#early.add(subject);
    else this.#early.delete(subject);
  }

  #resolve(subject: string): [Reconciler, key: string] {
    const split = subject.indexOf(' ');
    return [this.#sorts.get(subject.slice(0, split))!, subject.slice(split + 1)];
  }

  #plan(subject: string): { writes: Write[]; wakeAt?: number } {
    const { cache, clock, configuration } = this.#options;
    const [subjects, key] = this.#resolve(subject);
    if (cache.failingRequired().length > 0) return this.#postpone(subject);
    const view = new View(cache, this.#answers.get(subject));
    let plan: ReconcileResult;
    try {
      plan = subjects.reconcile(key, { cluster: view, configuration, now: clock.now() });
    } finally {
      this.#readers.note(subject, view.dependencies);
    }
    if (view.isUnreliable) return this.#postpone(subject);
    if (view.pendingRead) {
      void this.#ask(subject, view.pendingRead);
      return { writes: [] };
    }
    // An answer is not watched, so it serves only until the subject is at rest.
    if (plan.effects.length === 0) this.#answers.delete(subject);

    const writeFor = (effect: Effect): Write =>
      writeOf(effect, subjects.writesTo?.(effect.object) ?? cache.kindOf(effect.object));
    const isRefused = (effect: Effect): boolean =>
      problemWith(effect) !== undefined || this.queue.isFailing(subject, writeFor(effect));
    const checked = expandFallbacks(plan.effects, isRefused).map((effect) => ({
      effect,
      problem: problemWith(effect),
    }));
    const invalid = checked.flatMap(({ effect, problem }) => (problem ? [refusalOf(effect, problem)] : []));
    this.#warn(subject, [...(plan.warnings ?? []), ...invalid]);
    const writes = checked
      .filter(({ effect, problem }) => !problem && !this.#isHeldBack(subject, effect))
      .map(({ effect }): Write => ({
        ...writeFor(effect),
        onStored: () => {
          effect.events?.forEach((event) => this.record(event));
          for (const listener of this.#listeners) listener(effect);
        },
        onRefused: (error) => {
          this.record(refusalOf(effect, error.message));
          subjects.onRefused?.(key, effect, error.message);
        },
      }));
    return { writes, wakeAt: plan.wakeAt };
  }

  #isHeldBack(subject: string, effect: Effect): boolean {
    const hold = this.#holds.find(({ applies }) => applies(effect));
    hold?.subjects.add(subject);
    return hold !== undefined;
  }

  #postpone(subject: string): { writes: Write[] } {
    this.#postponed.add(subject);
    this.#answers.delete(subject);
    return { writes: [] };
  }

  async #ask(subject: string, question: LiveRead): Promise<void> {
    if (this.#asking.has(subject)) return;
    const { apiReader, clock, log } = this.#options;
    this.#asking.add(subject);
    // If a change clears the answers meanwhile, this one is lost with them, as it may be older than that change.
    const answers: LiveObjects = this.#answers.get(subject) ?? new Map<string, undefined>();
    this.#answers.set(subject, answers);
    const done = (): void => {
      this.#asking.delete(subject);
      this.#enqueue(subject);
    };
    try {
      answers.set(question.id, await apiReader.read(question));
      done();
    } catch (error) {
      log.warn('Cannot read an object; retrying.', { object: question.id, subject, error: messageOf(error) });
      clock.after(ASK_AGAIN_MS, done);
    }
  }

  #warn(subject: string, warnings: readonly KubeEvent[]): void {
    const before = this.#warned.get(subject);
    if (warnings.length === 0) return void this.#warned.delete(subject);
    const current = new Map(warnings.map((event) => [`${event.about.metadata.uid} ${event.message}`, event]));
    for (const [id, event] of current) if (!before?.has(id)) this.record(event);
    this.#warned.set(subject, new Set(current.keys()));
  }
}

/** Our own writes skip our webhooks, so what is made of users' input is checked here instead. */
function problemWith(effect: Effect): string | undefined {
  if (effect.verb !== 'create' && effect.verb !== 'update') return undefined;
  const rule = admissionRules.find(({ type }) => type.kind === effect.object.kind);
  const [object, old] = effect.verb === 'create' ? [effect.object] : [effect.next, effect.object];
  return rule?.refusals(object, old, { byManager: true }).map(describeFieldError).join('; ') || undefined;
}

/** An object that was never created cannot carry an Event, so its job does. */
function refusalOf({ verb, object, events }: Effect, problem: string): KubeEvent {
  const about = (verb === 'create' && events?.[0]?.about) || object;
  return warning(about, 'WriteRefused', `Cannot write ${object.kind} ${keyOf(object)}: ${problem}`);
}
