import { keyOf, kinds } from '@sluice/api';
import { CycleError, warning, type KubeEvent, type Scheduler, type SchedulerInput } from '@sluice/core/internal';
import { Alarm, delayAfter, faultFields, guarded, retry, sleep, yieldTurn, type Clock, type Log } from '@sluice/kube';
import type { Cache } from '../cache/cache.ts';
import { Holds, REPEAT_MS } from './holds.ts';

export interface SupervisorOptions {
  readonly cache: Cache;
  readonly clock: Clock;
  readonly log: Log;
  readonly signal: AbortSignal;
  createScheduler(): Scheduler;
  /** Resolves when no write of an admission can still be stored, and the cache has those that were. */
  settleWrites(): Promise<void>;
  record(event: KubeEvent): void;
}

interface Observer {
  onChange?(): void;
  onPut?(object: SchedulerInput, exists: boolean): void;
  onFault?(): void;
  onRebuilding?(): void;
  /** The decisions that were not stored are gone, and the new scheduler has not seen what was deleted meanwhile. */
  onRebuilt?(): void;
}

type Edit<T = unknown> = (scheduler: Scheduler, now: number) => T;

const OBJECTS_AT_ONCE = 500;
const BACKOFF = { firstMs: 500, longestMs: 10_000 };

/**
 * Owns the scheduler. One that has thrown may be half-changed, so it decides nothing more, and a new one is built from
 * the cache. The writes in flight settle first, or the new scheduler would give their quota away again.
 */
export class Supervisor {
  readonly #options: SupervisorOptions;
  readonly #sources: (() => Iterable<SchedulerInput>)[] = [];
  readonly #observers: Observer[] = [];
  readonly #holds = new Holds();
  readonly #holdEnd: Alarm;
  #scheduler: Scheduler;
  #isRebuilding = false;
  /** The edits that have come since the build under way read the cache. */
  #missed: Edit[] | undefined;
  /** Recent faults that name no ClusterQueue. No hold stops those, so the rebuilds back off instead. */
  #unplaced = { count: 0, lastAt: -Infinity };
  #settling = { endedMs: 0, since: Infinity };

  constructor(options: SupervisorOptions) {
    this.#options = options;
    this.#scheduler = options.createScheduler();
    this.#holdEnd = new Alarm(options.clock, () => void this.#rebuild(0));
    options.signal.addEventListener('abort', () => this.#holdEnd.set(Infinity));
  }

  /** Meanwhile `read` gets the old scheduler, on which no write may be based. */
  get isRebuilding(): boolean {
    return this.#isRebuilding;
  }

  /** For how long, in all, rebuilds have waited for the API server to settle writes. */
  get settlingMs(): number {
    const { endedMs, since } = this.#settling;
    return endedMs + Math.max(0, this.#options.clock.monotonic() - since);
  }

  /** By ClusterQueue, when its hold ends on the monotonic clock. */
  get held(): ReadonlyMap<string, number> {
    return this.#holds.at(this.#options.clock.monotonic());
  }

  observe(observer: Observer): void {
    this.#observers.push(observer);
  }

  /** Says where a rebuild finds the objects that the caller gives to `put`. A later source overrides an earlier one. */
  addSource(objects: () => Iterable<SchedulerInput>): void {
    this.#sources.push(objects);
  }

  /** All that a new scheduler is given. Workloads come last, so that none is queued twice. */
  inputs(): SchedulerInput[] {
    const [settings, workloads]: [SchedulerInput[], SchedulerInput[]] = [[], []];
    for (const source of this.#sources)
      for (const object of source()) (object.kind === 'Workload' ? workloads : settings).push(object);
    return settings.concat(workloads);
  }

  /** Gives the scheduler an object or, if it no longer `exists`, takes it away. */
  put(object: SchedulerInput, exists = true): void {
    for (const observer of this.#observers) observer.onPut?.(object, exists);
    this.change((scheduler, now) => (exists ? scheduler.upsert(object, now) : scheduler.remove(object, now)), object);
  }

  /** An edit of a ClusterQueue may remove the cause of its faults, so it ends the hold. */
  endHold(clusterQueue: string): void {
    if (this.#holds.end(clusterQueue, this.#options.clock.monotonic())) void this.#rebuild(0);
  }

  /** Never throws, so the other listeners of a watch still run. During a rebuild it returns nothing. */
  change<T>(edit: Edit<T>, about?: SchedulerInput): T | undefined {
    if (this.#isRebuilding) return void this.#missed?.push(edit);
    try {
      return edit(this.#scheduler, this.#options.clock.now());
    } catch (error) {
      this.#fail(error, this.#queuesOf(about));
      return undefined;
    } finally {
      for (const observer of this.#observers) observer.onChange?.();
    }
  }

  /** Throws what the scheduler throws. A fault `about` an object counts against the tree of its ClusterQueue. */
  read<T>(ask: (scheduler: Scheduler) => T, about?: SchedulerInput): T {
    try {
      return ask(this.#scheduler);
    } catch (error) {
      const queues = error instanceof CycleError ? error.clusterQueues : this.#queuesOf(about);
      // A held tree is still read for its status, and its faults must not stop the others each time.
      if (error instanceof CycleError || !this.#areHeld(queues)) this.#fail(error, queues);
      else this.#report(error, queues);
      throw error;
    }
  }

  #fail(error: unknown, clusterQueues: readonly string[]): void {
    this.#report(error, clusterQueues);
    if (this.#isRebuilding) return;
    const now = this.#options.clock.monotonic();
    if (clusterQueues.length > 0) this.#noteFault(clusterQueues);
    else
      this.#unplaced = { count: now - this.#unplaced.lastAt > REPEAT_MS ? 1 : this.#unplaced.count + 1, lastAt: now };
    void this.#rebuild(delayAfter(clusterQueues.length > 0 ? 1 : this.#unplaced.count, BACKOFF));
  }

  #report(error: unknown, clusterQueues: readonly string[]): void {
    const fields = faultFields(error instanceof CycleError ? error.cause : error);
    this.#options.log.error('The scheduler failed.', { clusterQueues, ...fields });
    for (const observer of this.#observers) observer.onFault?.();
  }

  #noteFault(clusterQueues: readonly string[], options?: { isRepeat: boolean }): void {
    const { cache, clock, log } = this.#options;
    if (this.#areHeld(clusterQueues)) return;
    const seconds = this.#holds.noteFault(clusterQueues, clock.monotonic(), options) / 1000;
    if (seconds === 0) return;
    log.error('The scheduler failed again on a cohort tree; holding it.', { clusterQueues, seconds });
    const message = `An internal error keeps recurring in this cohort tree, so it admits nothing for ${seconds}s, or until this ClusterQueue is edited. The manager's log has the cause`;
    for (const queue of clusterQueues.flatMap((name) => cache.watch(kinds.ClusterQueue).get(name) ?? []))
      this.#options.record(warning(queue, 'SchedulerFault', message));
  }

  async #rebuild(delayMs: number): Promise<void> {
    if (this.#isRebuilding) return;
    this.#isRebuilding = true;
    for (const observer of this.#observers) observer.onRebuilding?.();
    const { clock, log, signal } = this.#options;
    await sleep(clock, delayMs, signal);
    this.#settling.since = clock.monotonic();
    await this.#options.settleWrites();
    this.#settling = { endedMs: this.settlingMs, since: Infinity };
    await retry(this.#options, BACKOFF, async () => {
      try {
        const scheduler = await this.#build();
        if (signal.aborted) return true;
        this.#takeOver(scheduler);
      } catch (error) {
        this.#report(error, []);
        return false;
      } finally {
        this.#missed = undefined;
      }
      this.#isRebuilding = false;
      log.info('Rebuilt the scheduler from the cache.');
      for (const observer of this.#observers)
        guarded(log, 'Failed to handle a rebuild.', {}, () => observer.onRebuilt?.());
      return true;
    });
  }

  /** A Workload that the scheduler cannot take is left out. Its usage is then unknown, so its tree is held. */
  async #build(leftOut?: ReadonlySet<string>): Promise<Scheduler> {
    const { clock } = this.#options;
    const scheduler = this.#options.createScheduler();
    const objects = this.inputs();
    this.#missed = [];
    const failed = new Set<string>();
    for (const [index, object] of objects.entries()) {
      if (index % OBJECTS_AT_ONCE === 0) await yieldTurn(clock);
      const isWorkload = object.kind === 'Workload';
      if (isWorkload && leftOut?.has(keyOf(object))) continue;
      try {
        scheduler.upsert(object, clock.now());
      } catch (error) {
        if (leftOut || !isWorkload) throw error;
        failed.add(keyOf(object));
        this.#report(error, this.#queuesOf(object));
        this.#noteFault(this.#queuesOf(object), { isRepeat: true });
      }
    }
    return failed.size > 0 ? this.#build(failed) : scheduler;
  }

  #takeOver(scheduler: Scheduler): void {
    for (const edit of this.#missed ?? []) edit(scheduler, this.#options.clock.now());
    const { held } = this;
    scheduler.hold(held.keys());
    this.#holdEnd.set(held.values().reduce((first, end) => Math.min(first, end), Infinity));
    this.#scheduler = scheduler;
  }

  #areHeld(clusterQueues: readonly string[]): boolean {
    const { held } = this;
    return clusterQueues.length > 0 && clusterQueues.every((name) => held.has(name));
  }

  #queuesOf(object: SchedulerInput | undefined): string[] {
    if (object?.kind === 'ClusterQueue') return [object.metadata.name];
    if (object?.kind === 'LocalQueue') return [object.spec.clusterQueue];
    if (object?.kind !== 'Workload') return [];
    const { metadata, spec, status } = object;
    if (status?.admission) return [status.admission.clusterQueue];
    return this.#queuesOf(this.#options.cache.watch(kinds.LocalQueue).get(`${metadata.namespace}/${spec.queueName}`));
  }
}
