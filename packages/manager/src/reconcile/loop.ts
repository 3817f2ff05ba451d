import { admissionRules, defined, describeFieldError, keyOf, type Configuration, type KubeObject } from '@sluice/api';
import { NO_EFFECTS, expandFallbacks, warning } from '@sluice/core/internal';
import type { Context, Effect, Kind, KubeEvent, ReconcileResult } from '@sluice/core/internal';
import { messageOf, WriteQueue, type Write, type WritePlan, type WriteQueueOptions } from '@sluice/kube';
import type { ApiReader } from '../cache/api-reader.ts';
import type { Cache, Change } from '../cache/cache.ts';
import { View, type LiveObjects, type LiveRead } from '../cache/view.ts';
import { Dependents } from './dependents.ts';
import { KeptPlans } from './kept-plans.ts';
import { writeOf } from './writes.ts';

/** Decides the writes for one sort of key, such as those of Workloads. */
export interface Reconciler {
  /** The kind of the private watch that caches a written object, if one does. */
  readonly writesTo?: (object: KubeObject) => Kind | undefined;
  /** The urgency of all its writes, if they have one. A key is then reconciled only when that lane has room. */
  readonly urgency?: Effect['urgency'];
  /** What the key needs next. It is called again whenever anything that it read through `cluster` has changed. */
  reconcile(key: string, context: Context & { readonly cluster: View }): ReconcileResult;
  /** Whether the result for a large job may be kept for a moment, as `KeptPlans` describes. */
  mayKeepPlan?(key: string): boolean;
  /** Called before the first reconcile, when the whole cluster is known. */
  onStart?(): void;
  /** Lets a follower forget a key that has come and gone. */
  exists?(key: string): boolean;
  /** Called for a write that can never succeed as it is. */
  onRefused?(key: string, effect: Effect, problem: string): void;
}

/** Has a key reconciled. Without the `change` that is the cause, any plan that is kept for it is discarded. */
export type Enqueue = (key: string, change?: Change) => void;

interface Options extends Omit<WriteQueueOptions, 'plan' | 'versionOf' | 'acknowledge'> {
  readonly cache: Cache;
  readonly apiReader: ApiReader;
  readonly configuration: Configuration;
  /** While this is true nothing is reconciled. Call `resume` afterwards. */
  isPaused(): boolean;
}

/** Follows each write from when it is sent until it can no longer be stored. See `Write`. */
export interface WriteObserver {
  onSent(effect: Effect): void;
  onSettled?(effect: Effect): void;
}

const READ_AGAIN_MS = 3000;
/** More than can be in flight. A key is planned again after each of its writes, so longer lists would slow large jobs. */
const WRITES_AT_ONCE = 40;

/** Runs the reconcilers, and turns their results into writes and Events. A request is a reconciler's name and a key. */
export class ReconcileLoop {
  readonly queue: WriteQueue;
  readonly #options: Options;
  readonly #reconcilers = new Map<string, Reconciler>();
  readonly #dependents = new Dependents();
  readonly #kept: KeptPlans;
  readonly #liveObjects = new Map<string, LiveObjects>();
  readonly #reading = new Set<string>();
  /** Requests that wait for a kind that cannot be listed, or for the end of a pause. */
  readonly #postponed = new Set<string>();
  readonly #warned = new Map<string, Set<string>>();
  readonly #listeners: ((effect: Effect) => void)[] = [];
  readonly #observers: WriteObserver[] = [];
  readonly #holds: { readonly applies: (effect: Effect) => boolean; readonly requests: Set<string> }[] = [];
  /** What was enqueued before `start`. Nothing may be decided from half a cluster. */
  #early: Set<string> | undefined = new Set();

  constructor(options: Options) {
    this.#options = options;
    this.queue = new WriteQueue({ ...options, ...options.cache.forWriteQueue, plan: (request) => this.#plan(request) });
    this.#kept = new KeptPlans({
      clock: options.clock,
      enqueue: (request) => this.#enqueue(request),
      isInFlight: ({ object }) => this.isWriting(object),
      isCurrent: (request, { object }) =>
        options.cache.find(this.#kindOf(request, object))?.get(keyOf(object))?.metadata.resourceVersion ===
        object.metadata.resourceVersion,
    });
    options.cache.listenToRecovery(() => this.resume());
  }

  /** Returns the function that enqueues a key. */
  add(name: string, reconciler: Reconciler): Enqueue {
    this.#reconcilers.set(name, reconciler);
    return (key, change) => this.#enqueue(`${name} ${key}`, change);
  }

  /** Reconciles a key at its turn in a lane, ahead of all that have merely changed. */
  hasten(name: string, key: string, urgency: Effect['urgency']): void {
    if (!this.#early) this.queue.touch(`${name} ${key}`, urgency);
  }

  /** Reports each write that is known to be stored. */
  listen(listener: (effect: Effect) => void): void {
    this.#listeners.push(listener);
  }

  observe(observer: WriteObserver): void {
    this.#observers.push(observer);
  }

  /** Whether a write to an object may yet be stored. If so, `onEnd` is called when its outcome is known. */
  isWriting(object: KubeObject, onEnd?: () => void): boolean {
    const { namespace, name } = object.metadata;
    return this.queue.isInFlight({ type: this.#options.cache.kindOf(object), namespace, name }, onEnd);
  }

  /** Leaves out the writes that `applies` to. Returns the function that enqueues their requests again. */
  holdBack(applies: (effect: Effect) => boolean): () => void {
    const requests = new Set<string>();
    this.#holds.push({ applies, requests });
    return () => this.#drain(requests);
  }

  start(): void {
    for (const reconciler of this.#reconcilers.values()) reconciler.onStart?.();
    for (const request of this.#early ?? []) this.queue.touch(request);
    this.#early = undefined;
  }

  resume(): void {
    this.#drain(this.#postponed);
  }

  /** In place of `start`: the results for what has been enqueued since the last call. Nothing is written. */
  async preview({ isFirst }: { isFirst: boolean }): Promise<ReconcileResult[]> {
    if (isFirst) for (const reconciler of this.#reconcilers.values()) reconciler.onStart?.();
    const due = this.#early ?? [];
    this.#early = new Set();
    return Array.fromAsync(due, (request) =>
      this.#options.apiReader.decide((view) => {
        const result = this.#reconcile(request, view);
        return view.isUnreliable ? NO_EFFECTS : result;
      }),
    );
  }

  /** Enqueues every request whose last reconcile had one of these dependencies. */
  invalidate(dependencies: readonly string[], change?: Change): void {
    const requests = new Set<string>();
    for (const dependency of dependencies) for (const request of this.#dependents.of(dependency)) requests.add(request);
    for (const request of requests) {
      this.#liveObjects.delete(request);
      this.#enqueue(request, change);
    }
  }

  record({ about, ...event }: KubeEvent): void {
    const { reason, message } = event;
    this.#options.log.debug(message, { logger: 'events', reason, kind: about.kind, object: keyOf(about) });
    this.queue.record({ object: about, ...event });
  }

  #enqueue(request: string, change?: Change): void {
    if (this.#kept.absorbs(request, change)) return;
    const [reconciler, key] = this.#resolve(request);
    if (!this.#early) return this.queue.touch(request, reconciler.urgency);
    if (reconciler.exists?.(key) ?? true) this.#early.add(request);
    else this.#early.delete(request);
  }

  #drain(requests: Set<string>): void {
    for (const request of requests) this.#enqueue(request);
    requests.clear();
  }

  #resolve(request: string): [Reconciler, key: string] {
    const split = request.indexOf(' ');
    const reconciler = defined(this.#reconcilers.get(request.slice(0, split)), 'a request names no reconciler');
    return [reconciler, request.slice(split + 1)];
  }

  #kindOf(request: string, object: KubeObject): Kind {
    return this.#resolve(request)[0].writesTo?.(object) ?? this.#options.cache.kindOf(object);
  }

  #reconcile(request: string, cluster: View): ReconcileResult {
    const { clock, configuration } = this.#options;
    const [reconciler, key] = this.#resolve(request);
    try {
      return reconciler.reconcile(key, { cluster, configuration, now: clock.now() });
    } finally {
      this.#dependents.note(request, cluster.dependencies);
    }
  }

  #plan(request: string): WritePlan {
    const { cache } = this.#options;
    if (cache.failingRequired().length > 0 || this.#options.isPaused()) return this.#postpone(request);
    const [reconciler, key] = this.#resolve(request);
    const writeFor = (effect: Effect): Write => writeOf(effect, this.#kindOf(request, effect.object));
    const isRefused = (effect: Effect): boolean =>
      problemWith(effect) !== undefined || this.queue.isFailing(request, writeFor(effect));
    const mayKeep = reconciler.mayKeepPlan?.(key) ?? false;
    if (!mayKeep) this.#kept.discard(request);
    let sendable = 0;
    const isEnough = (effect: Effect): boolean => !isRefused(effect) && ++sendable >= WRITES_AT_ONCE;

    let result = this.#kept.next(request, isEnough);
    if (!result) {
      const view = new View(cache, this.#liveObjects.get(request));
      const fresh = this.#reconcile(request, view);
      if (view.isUnreliable || this.#options.isPaused()) return this.#postpone(request);
      if (view.pendingRead) {
        void this.#readLive(request, view.pendingRead);
        return { writes: [] };
      }
      // A live object is not watched, so it is used only until the request has nothing more to write.
      if (fresh.effects.length === 0) this.#liveObjects.delete(request);
      if (mayKeep) this.#kept.keep(request, fresh, view.listed);
      sendable = 0;
      result = this.#kept.next(request, isEnough) ?? fresh;
    }

    const { effects, warnings = [], wakeAt } = result;
    const checked = expandFallbacks(effects, isRefused).map((effect) => ({ effect, problem: problemWith(effect) }));
    const invalid = checked.flatMap(({ effect, problem }) => (problem ? [refusalOf(effect, problem)] : []));
    this.#warn(request, [...warnings, ...invalid]);
    const writes = checked
      .filter(({ effect, problem }) => !problem && !this.#isHeldBack(request, effect))
      .map(({ effect }): Write => ({
        ...writeFor(effect),
        onSent: () => this.#observers.forEach((observer) => observer.onSent(effect)),
        onSettled: () => this.#observers.forEach((observer) => observer.onSettled?.(effect)),
        onStored: () => {
          effect.events?.forEach((event) => this.record(event));
          for (const listener of this.#listeners) listener(effect);
        },
        onRefused: (error) => {
          this.record(refusalOf(effect, error.message));
          reconciler.onRefused?.(key, effect, error.message);
        },
      }));
    return { writes, wakeAt };
  }

  #isHeldBack(request: string, effect: Effect): boolean {
    const hold = this.#holds.find(({ applies }) => applies(effect));
    hold?.requests.add(request);
    return hold !== undefined;
  }

  #postpone(request: string): WritePlan {
    this.#postponed.add(request);
    this.#liveObjects.delete(request);
    return { writes: [] };
  }

  async #readLive(request: string, read: LiveRead): Promise<void> {
    if (this.#reading.has(request)) return;
    const { apiReader, clock, log } = this.#options;
    this.#reading.add(request);
    // If a change discards this map meanwhile, the result is lost with it, as it may be older than that change.
    const objects: LiveObjects = this.#liveObjects.get(request) ?? new Map<string, undefined>();
    this.#liveObjects.set(request, objects);
    const done = (): void => {
      this.#reading.delete(request);
      this.#enqueue(request);
    };
    try {
      objects.set(read.id, await apiReader.read(read));
      done();
    } catch (error) {
      log.warn('Cannot read an object; retrying.', { object: read.id, key: request, error: messageOf(error) });
      clock.after(READ_AGAIN_MS, done);
    }
  }

  /** Records each warning once, for as long as the request keeps returning it. */
  #warn(request: string, warnings: readonly KubeEvent[]): void {
    const before = this.#warned.get(request);
    if (warnings.length === 0) return void this.#warned.delete(request);
    const current = new Map(warnings.map((event) => [`${event.about.metadata.uid} ${event.message}`, event]));
    for (const [id, event] of current) if (!before?.has(id)) this.record(event);
    this.#warned.set(request, new Set(current.keys()));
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
