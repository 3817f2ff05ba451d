import type { KubeObject } from '@sluice/api';
import type { Changes, Decision, Scheduler, SchedulerInput } from '@sluice/core/internal';
import { messageOf, type Clock, type Log, type Store } from '@sluice/kube';

export interface SchedulingOptions {
  readonly scheduler: Scheduler;
  readonly clock: Clock;
  readonly log: Log;
  /** Admissions that are decided and not stored yet. */
  unwritten(): number;
}

/** For metrics and logs. Times are in milliseconds. */
export interface Observer {
  /** After a cycle in which some Workload was judged. */
  onCycle?(decisions: readonly Decision[], took: number): void;
  /** When such cycles have come to an end. */
  onRest?(took: number): void;
  onFault?(): void;
}

const SLICE_MS = 10;
const SLICE_CYCLES = 200;
/** Beyond this, deciding more only makes decisions older by the time they are stored. */
const MOST_UNWRITTEN = 300;
const PAUSE_MS = 20;
const AFTER_FAULT_MS = 1000;
/** A follower runs no cycles, and must still pass its changes on, or they would pile up. */
const FOLLOWER_MS = 10_000;

/** Runs the scheduler's cycles in slices, so that watch events and webhooks get their turn between them. */
export class SchedulingLoop {
  readonly scheduler: Scheduler;
  readonly #options: SchedulingOptions;
  readonly #listeners: ((changes: Changes) => void)[] = [];
  readonly #observers: Observer[] = [];
  #state: 'following' | 'running' | 'stopped' = 'following';
  #startedAt: number | undefined;
  #busySince: number | undefined;
  #isDue = false;
  #cancelAlarm: (() => void) | undefined;

  constructor(options: SchedulingOptions) {
    this.scheduler = options.scheduler;
    this.#options = options;
  }

  /** Keeps the scheduler up to date with a table. */
  follow<T extends KubeObject & SchedulerInput>(table: Store<T>): void {
    table.listen((object, old) =>
      this.change((scheduler, now) => (object ? scheduler.upsert(object, now) : scheduler.remove(old!, now))),
    );
  }

  /** The one way to change what the scheduler knows. */
  change(edit: (scheduler: Scheduler, now: number) => void): void {
    edit(this.scheduler, this.#options.clock.now());
    this.#wake();
  }

  listen(listener: (changes: Changes) => void): void {
    this.#listeners.push(listener);
  }

  observe(observer: Observer): void {
    this.#observers.push(observer);
  }

  get isRunning(): boolean {
    return this.#state === 'running';
  }

  /** For how long this replica has been deciding. */
  get runningMs(): number {
    return this.#startedAt === undefined ? 0 : this.#options.clock.monotonic() - this.#startedAt;
  }

  start(): void {
    this.#state = 'running';
    this.#startedAt = this.#options.clock.monotonic();
    this.#cancelAlarm?.();
    this.#wake();
  }

  /** In place of `start`: decides all that can be decided now, in one go. */
  preview(): void {
    while (this.scheduler.cycle(this.#options.clock.now()));
    this.#passChangesOn();
  }

  stop(): void {
    this.#state = 'stopped';
    this.#cancelAlarm?.();
  }

  #wake(afterMs = 0): void {
    if (this.#state === 'following') {
      this.#cancelAlarm ??= this.#options.clock.after(FOLLOWER_MS, () => {
        this.#cancelAlarm = undefined;
        this.#passChangesOn();
      });
    }
    if (!this.isRunning || this.#isDue) return;
    this.#isDue = true;
    const run = (): void => {
      this.#isDue = false;
      if (this.isRunning) this.#runSlice();
    };
    if (afterMs > 0) this.#options.clock.after(afterMs, run);
    else this.#options.clock.soon(run);
  }

  #runSlice(): void {
    try {
      if (this.#options.unwritten() >= MOST_UNWRITTEN) this.#wake(PAUSE_MS);
      else if (!this.#runCycles()) this.#wake();
      else this.#setAlarm();
    } catch (error) {
      const stack = error instanceof Error ? error.stack : undefined;
      this.#options.log.error('A scheduling cycle failed.', { error: messageOf(error), stack });
      for (const observer of this.#observers) observer.onFault?.();
      this.#wake(AFTER_FAULT_MS);
    }
    this.#passChangesOn();
  }

  #passChangesOn(): void {
    const changes = this.scheduler.takeChanges();
    for (const listener of this.#listeners) listener(changes);
  }

  #setAlarm(): void {
    const { clock } = this.#options;
    const delay = this.scheduler.wakeAt - clock.now();
    this.#cancelAlarm?.();
    this.#cancelAlarm = delay < Infinity ? clock.after(Math.max(1, delay), () => this.#wake()) : undefined;
  }

  /** Returns whether the scheduler has come to rest. */
  #runCycles(): boolean {
    const { clock } = this.#options;
    const end = clock.monotonic() + SLICE_MS;
    for (let cycles = 0, decided = 0; cycles < SLICE_CYCLES && decided < MOST_UNWRITTEN; cycles++) {
      const decisions = this.#runCycle();
      if (!decisions) return true;
      decided += decisions.length;
      if (clock.monotonic() >= end) break;
    }
    return false;
  }

  #runCycle(): Decision[] | undefined {
    const { clock } = this.#options;
    const [begun, { attempts }] = [clock.monotonic(), this.scheduler];
    const decisions = this.scheduler.cycle(clock.now());
    if (decisions && this.scheduler.attempts > attempts) {
      this.#busySince ??= begun;
      for (const observer of this.#observers) observer.onCycle?.(decisions, clock.monotonic() - begun);
    } else if (!decisions && this.#busySince !== undefined) {
      for (const observer of this.#observers) observer.onRest?.(clock.monotonic() - this.#busySince);
      this.#busySince = undefined;
    }
    return decisions;
  }
}
