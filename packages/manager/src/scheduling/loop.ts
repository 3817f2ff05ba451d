import { assert } from '@sluice/api';
import type { Changes, Decision } from '@sluice/core/internal';
import { Alarm, faultFields, guarded, KeyQueue, type Clock, type Log } from '@sluice/kube';
import type { Supervisor } from './supervisor.ts';

export interface SchedulingOptions {
  readonly supervisor: Supervisor;
  readonly clock: Clock;
  readonly log: Log;
  /** Admissions that are decided and not stored yet. */
  unwritten(): number;
  /** While this is true no cycle runs. The next change to the scheduler wakes the loop. */
  isPaused(): boolean;
}

/** For metrics and logs. Times are in milliseconds. */
interface Observer {
  /** After a cycle that tried to admit some Workload. */
  onCycle?(decisions: readonly Decision[], took: number): void;
  /** After the last of a series of such cycles. */
  onIdle?(took: number): void;
}

const SLICE_MS = 10;
const SLICE_CYCLES = 200;
/** Beyond this, deciding more only makes decisions older by the time they are stored. */
const MOST_UNWRITTEN = 300;
const PAUSE_MS = 20;
/** An edit of a queue changes all of its Workloads, and the listeners get this many at a time. */
const WORKLOADS_AT_ONCE = 2000;
/** A follower runs no cycles, and must still publish its changes, or they would pile up. */
const FOLLOWER_MS = 10_000;

/** Runs the scheduler's cycles in slices, so that watch events and webhooks get their turn between them. */
export class SchedulingLoop {
  readonly #options: SchedulingOptions;
  readonly #listeners: ((changes: Changes) => void)[] = [];
  readonly #observers: Observer[] = [];
  readonly #alarm: Alarm;
  readonly #unpublished = new KeyQueue();
  #state: 'following' | 'running' | 'stopped' = 'following';
  #startedAt: number | undefined;
  #busySince: number | undefined;
  #isDue = false;
  /** Since when, on `#ownTime`, the scheduler has had work and made no progress. */
  #stalledSince: number | undefined;

  constructor(options: SchedulingOptions) {
    this.#options = options;
    this.#alarm = new Alarm(options.clock, () => (this.isRunning ? this.#wake() : this.#runSlice()));
    const wake = (): void => this.#wake();
    options.supervisor.observe({ onChange: wake, onRebuilding: wake, onRebuilt: wake });
  }

  /** Reports, after each slice, the Workloads and queues whose status may have changed. */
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

  /** For how long work has been due without progress. Waiting for the API server does not count. */
  get stalledMs(): number {
    return this.isRunning && this.#stalledSince !== undefined ? this.#ownTime() - this.#stalledSince : 0;
  }

  start(): void {
    this.#state = 'running';
    this.#startedAt = this.#options.clock.monotonic();
    this.#wake();
  }

  /** In place of `start`: decides all that can be decided now, in one go. */
  preview(): void {
    assert(!this.#options.supervisor.isRebuilding, "the scheduler failed on the cluster's objects");
    while (this.#runCycle());
    this.#publishChanges(Infinity);
  }

  stop(): void {
    this.#state = 'stopped';
    this.#alarm.set(Infinity);
  }

  #ownTime(): number {
    return this.#options.clock.monotonic() - this.#options.supervisor.settlingMs;
  }

  #wake(afterMs = 0): void {
    const { clock } = this.#options;
    if (this.#state === 'following' && !this.#alarm.isSet)
      this.#alarm.set(clock.monotonic() + (this.#unpublished.size > 0 ? 0 : FOLLOWER_MS));
    if (!this.isRunning) return;
    this.#stalledSince ??= this.#ownTime();
    if (this.#isDue) return;
    this.#isDue = true;
    const run = (): void => {
      this.#isDue = false;
      if (this.isRunning) this.#runSlice();
    };
    if (afterMs > 0) clock.after(afterMs, run);
    else clock.soon(run);
  }

  #runSlice(): void {
    const { supervisor, log } = this.#options;
    if (this.#options.isPaused()) return;
    try {
      const hasProgressed = this.isRunning && this.#runCycles();
      this.#publishChanges();
      if (hasProgressed) this.#stalledSince = this.#isDue ? this.#ownTime() : undefined;
    } catch (error) {
      // The supervisor reports a fault of the scheduler itself, and wakes this loop after the rebuild.
      if (supervisor.isRebuilding) return;
      log.error('Failed to handle the decisions of the scheduler.', faultFields(error));
      this.#wake(PAUSE_MS);
    }
  }

  #publishChanges(most = WORKLOADS_AT_ONCE): void {
    const taken = this.#options.supervisor.read((scheduler) => scheduler.takeChanges());
    for (const key of taken.workloads) this.#unpublished.add(key);
    const changes = { ...taken, workloads: new Set(this.#unpublished.take(most)) };
    if (this.#unpublished.size > 0) this.#wake();
    // The changes are reported once, so one listener's fault must not keep them from the others.
    for (const listener of this.#listeners)
      guarded(this.#options.log, 'Failed to handle the changes of the scheduler.', {}, () => listener(changes));
  }

  /** Returns false if the scheduler had work, and neither tried a Workload nor decided anything nor came to rest. */
  #runCycles(): boolean {
    const { supervisor, clock } = this.#options;
    if (this.#options.unwritten() >= MOST_UNWRITTEN) {
      this.#wake(PAUSE_MS);
      return true;
    }
    const end = clock.monotonic() + SLICE_MS;
    const attempts = (): number => supervisor.read((scheduler) => scheduler.attempts);
    const attemptsBefore = attempts();
    let decided = 0;
    for (let cycles = 0; cycles < SLICE_CYCLES && decided < MOST_UNWRITTEN; cycles++) {
      const decisions = this.#runCycle();
      if (!decisions) {
        this.#alarm.set(clock.monotonic() + supervisor.read(({ wakeAt }) => wakeAt) - clock.now());
        return true;
      }
      decided += decisions.length;
      if (clock.monotonic() >= end || this.#options.isPaused()) break;
    }
    this.#wake();
    return decided > 0 || attempts() > attemptsBefore;
  }

  #runCycle(): Decision[] | undefined {
    const { supervisor, clock } = this.#options;
    const begun = clock.monotonic();
    const [before, decisions, after] = supervisor.read(
      (scheduler) => [scheduler.attempts, scheduler.cycle(clock.now()), scheduler.attempts] as const,
    );
    if (decisions && after > before) {
      this.#busySince ??= begun;
      for (const observer of this.#observers) observer.onCycle?.(decisions, clock.monotonic() - begun);
    } else if (!decisions && this.#busySince !== undefined) {
      for (const observer of this.#observers) observer.onIdle?.(clock.monotonic() - this.#busySince);
      this.#busySince = undefined;
    }
    return decisions;
  }
}
