import type { KubeObject } from '@sluice/api';
import type { Changes, Scheduler, SchedulerInput } from '@sluice/core';
import { messageOf, type Clock, type Log } from '@sluice/kube';
import type { Table } from './table.ts';

export interface SchedulingOptions {
  readonly scheduler: Scheduler;
  readonly clock: Clock;
  readonly log: Log;
  /** Admissions that are decided and not stored yet. */
  unwritten(): number;
}

const SLICE_MS = 10;
const SLICE_CYCLES = 200;
/** Beyond this, deciding more only makes decisions older by the time they are stored. */
const MOST_UNWRITTEN = 300;
const PAUSE_MS = 20;
const AFTER_FAULT_MS = 1000;

/** Runs the scheduler's cycles in slices, so that watch events and webhooks get their turn between them. */
export class Scheduling {
  readonly scheduler: Scheduler;
  readonly #options: SchedulingOptions;
  readonly #listeners: ((changes: Changes) => void)[] = [];
  #isRunning = false;
  #isDue = false;
  #cancelAlarm: (() => void) | undefined;

  constructor(options: SchedulingOptions) {
    this.scheduler = options.scheduler;
    this.#options = options;
  }

  /** Keeps the scheduler up to date with a table. */
  follow<T extends KubeObject & SchedulerInput>(table: Table<T>): void {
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

  start(): void {
    this.#isRunning = true;
    this.#wake();
  }

  stop(): void {
    this.#isRunning = false;
    this.#cancelAlarm?.();
  }

  #wake(afterMs = 0): void {
    if (!this.#isRunning || this.#isDue) return;
    this.#isDue = true;
    const run = (): void => {
      this.#isDue = false;
      if (this.#isRunning) this.#runSlice();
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
      this.#wake(AFTER_FAULT_MS);
    }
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
      const decisions = this.scheduler.cycle(clock.now());
      if (!decisions) return true;
      decided += decisions.length;
      if (clock.monotonic() >= end) break;
    }
    return false;
  }
}
