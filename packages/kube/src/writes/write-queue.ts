import type { KubeObject, ResourceType } from '../client/objects.ts';
import { ApiError } from '../client/transport.ts';
import { Alarm } from '../runtime/alarm.ts';
import { type Backoff, delayAfter } from '../runtime/backoff.ts';
import { sleep } from '../runtime/clock.ts';
import { KeyQueue } from '../runtime/key-queue.ts';
import { guarded } from '../runtime/log.ts';
import { type EventReport, Events } from './events.ts';
import { InFlightWrite, type Outcome } from './in-flight-write.ts';
import { type Lane, Lanes, lanes } from './lanes.ts';
import { type OutcomeCounts, Sender, type SenderOptions } from './sender.ts';
import { KeyState } from './key-state.ts';
import { fingerprintOf, type WritePlan, targetOf, type Write, type WriteLane } from './write.ts';

export interface WriteQueueOptions extends SenderOptions {
  /** What a key needs written, given all that is known now. It is called often, and must not wait. */
  plan(key: string): WritePlan;
  /** The cached version of the object at which a write aims, or undefined if there is none. */
  versionOf(write: Write): string | undefined;
  /** Puts an object that the server returned into the cache. */
  acknowledge(type: ResourceType, object: KubeObject): void;
}

export interface WriteStats {
  /** Keys that were touched and wait to be planned. */
  unplanned: number;
  lanes: Record<Lane, { waiting: number; inFlight: number; outcomes: OutcomeCounts }>;
  droppedEvents: number;
}

const sliceMs = 10;
const slicePlans = 500;
/** With so many writes in flight the server has work for a while, and changes are cheaper to plan in batches. */
const batchFrom = 6;
const batchMs = 15;
const resendBackoff: Backoff = { firstMs: 200, longestMs: 15_000 };
const planBackoff: Backoff = { firstMs: 1000, longestMs: 300_000 };
/** The wait for a `wakeAt` that has already passed, which would otherwise spin. */
const overdueMs = 100;

/**
 * Holds the keys that may need a write, never the writes. Each is computed by `plan` at the moment when
 * it is sent, so none is ever out of date, and many changes to one key cost one request.
 */
export class WriteQueue {
  readonly #options: WriteQueueOptions;
  readonly #sender: Sender;
  readonly #events: Events;
  readonly #alarm: Alarm;
  readonly #touched = new KeyQueue();
  readonly #queues: Record<WriteLane, KeyQueue> = {
    act: new KeyQueue(),
    admit: new KeyQueue(),
    report: new KeyQueue(),
  };
  readonly #states = new Map<string, KeyState>();
  readonly #writesInFlight = new Map<string, InFlightWrite>();
  #isScheduled = false;
  #isStopped = false;

  constructor(options: WriteQueueOptions) {
    this.#options = options;
    this.#sender = new Sender(
      options,
      new Lanes(
        (lane) => this.#waiting(lane),
        () => this.#events.lagMs,
      ),
    );
    this.#events = new Events(options.clock, options.random);
    this.#alarm = new Alarm(options.clock, () => this.#schedule());
  }

  /** Says that a key's plan may have changed. If it writes in one `lane` only, it is not planned before its turn. */
  touch(key: string, lane?: WriteLane): void {
    (lane ? this.#queues[lane] : this.#touched).add(key);
    this.#schedule();
  }

  record(event: EventReport): void {
    this.#events.add(event);
    this.#schedule();
  }

  /** Whether a write of a key's last plan was refused, or keeps failing. It is still tried again. */
  isFailing(key: string, write: Write): boolean {
    return this.#states.get(key)?.isFailing(fingerprintOf(write, this.#options.versionOf(write))) ?? false;
  }

  /** Whether a write to an object may yet be stored. If so, `onEnd` is called when its outcome is known. */
  isInFlight(target: Pick<Write, 'type' | 'namespace' | 'name'>, onEnd?: () => void): boolean {
    const inFlight = this.#writesInFlight.get(targetOf(target));
    if (onEnd) inFlight?.listeners.push(onEnd);
    return inFlight !== undefined;
  }

  /** Sends the writes in flight that pass a test no more, and resolves when none of them can still be stored. */
  async withdraw(applies: (write: Write) => boolean): Promise<void> {
    const withdrawn = [...this.#writesInFlight.values()].filter(({ write }) => applies(write));
    for (const inFlight of withdrawn) inFlight.isWithdrawn = true;
    await Promise.all(withdrawn.map(({ listeners }) => new Promise<void>((resolve) => listeners.push(resolve))));
  }

  /** The keys that wait for their turn in a lane, and its writes in flight. */
  backlog(lane: Lane): number {
    return this.#sender.lanes.backlog(lane);
  }

  stats(): WriteStats {
    const of = (lane: Lane): WriteStats['lanes'][Lane] => ({
      waiting: this.#waiting(lane),
      inFlight: this.#sender.lanes.inFlight[lane],
      outcomes: { ...this.#sender.counts[lane] },
    });
    return {
      unplanned: this.#touched.size,
      lanes: { act: of('act'), admit: of('admit'), report: of('report'), events: of('events') },
      droppedEvents: this.#events.dropped,
    };
  }

  /** Sends nothing more, and resolves when nothing that was sent can still be stored. */
  async stop(): Promise<void> {
    const { clock } = this.#options;
    this.#isStopped = true;
    this.#alarm.set(Infinity);
    for (const state of this.#states.values()) state.alarm.set(Infinity);
    await this.#sender.settled();
    const last = this.#writesInFlight
      .values()
      .reduce((time, inFlight) => Math.max(time, inFlight.mayCommitUntil ?? 0), 0);
    if (last > clock.monotonic()) await sleep(clock, last - clock.monotonic());
  }

  #waiting(lane: Lane): number {
    return lane === 'events' ? this.#events.size : this.#queues[lane].size;
  }

  #schedule({ atOnce = this.#sender.inFlight < batchFrom } = {}): void {
    if (this.#isScheduled || this.#isStopped) return;
    this.#isScheduled = true;
    const run = (): void => {
      this.#isScheduled = false;
      this.#runSlice();
    };
    if (atOnce) this.#options.clock.soon(run);
    else this.#options.clock.after(batchMs, run);
  }

  #runSlice(): void {
    const { clock } = this.#options;
    const end = clock.monotonic() + sliceMs;
    for (let plans = 0; plans < slicePlans && clock.monotonic() < end; plans++) {
      if (this.#isStopped || !this.#step()) return;
    }
    this.#schedule({ atOnce: true });
  }

  /** Does the most urgent thing. If there is nothing to do yet, it sets the alarm and returns false. */
  #step(): boolean {
    let leastWait = Infinity;
    for (const lane of lanes) {
      const wait = this.#waiting(lane) > 0 ? this.#sender.wait(lane) : Infinity;
      leastWait = Math.min(leastWait, wait);
      if (wait > 0) continue;
      if (lane === 'events') this.#sendEvent();
      else this.#process(this.#queues[lane].shift() as string, lane);
      return true;
    }
    const key = this.#touched.shift();
    if (key !== undefined) this.#process(key);
    else this.#alarm.set(this.#options.clock.monotonic() + leastWait);
    return key !== undefined;
  }

  /** Plans a key, sends what may go now, and queues it for the rest. `turn` is the lane that called it. */
  #process(key: string, turn?: WriteLane): void {
    const { clock, random, log } = this.#options;
    const state = this.#states.get(key) ?? new KeyState(key, new Alarm(clock, () => this.touch(key)));
    const now = clock.monotonic();
    const blocked = new Set<string>();
    const mayGo = ({ lane }: Write): boolean => {
      const isFirst = lane === turn || this.#queues[lane].size === 0;
      if (!isFirst || this.#sender.wait(lane) > 0) blocked.add(lane);
      return !blocked.has(lane);
    };

    let wakeAt = Infinity;
    const succeeded = guarded(log, 'Failed to plan the writes of a key; backing off.', { key }, () => {
      this.#resend(state, now, mayGo);
      this.#touched.delete(key);
      wakeAt = this.#sendPlan(state, now, mayGo);
    });
    state.planFailures = succeeded ? 0 : state.planFailures + 1;
    if (!succeeded) wakeAt = now + delayAfter(state.planFailures, planBackoff, random);

    for (const [lane, queue] of Object.entries(this.#queues)) {
      if (blocked.has(lane)) queue.add(key);
      else queue.delete(key);
    }
    state.alarm.set(Math.min(wakeAt, state.nextRetry(now)));
    if (state.isIdle) this.#states.delete(key);
    else this.#states.set(key, state);
  }

  /** Sends again, unchanged, each write whose outcome is unknown, until the cache shows that its object has moved on. */
  #resend(state: KeyState, now: number, mayGo: (write: Write) => boolean): void {
    for (const inFlight of state.writesInFlight) {
      if (inFlight.resendAt === undefined) continue;
      const version = this.#options.versionOf(inFlight.write);
      if (version !== inFlight.cachedVersion && inFlight.isOvertakenBy(version)) {
        this.#finish(state, inFlight);
        inFlight.write.onSettled?.();
      } else if (inFlight.resendAt <= now && mayGo(inFlight.write)) this.#send(state, inFlight);
    }
  }

  /** Returns when the plan asks to be woken, by the monotonic clock. */
  #sendPlan(state: KeyState, now: number, mayGo: (write: Write) => boolean): number {
    const versionOf = (write: Write): string | undefined => this.#options.versionOf(write);
    const { writes, wakeAt = Infinity } = this.#options.plan(state.key);
    for (const write of state.sendable(writes, versionOf, now)) {
      const other = this.#writesInFlight.get(targetOf(write));
      if (other) other.waiters.add(state.key);
      else if (mayGo(write)) this.#send(state, new InFlightWrite(write, versionOf(write)));
    }
    const delay = wakeAt - this.#options.clock.now();
    return now + (delay > 0 ? delay : overdueMs);
  }

  #send(state: KeyState, inFlight: InFlightWrite): void {
    const { client, clock } = this.#options;
    state.writesInFlight.add(inFlight);
    this.#writesInFlight.set(inFlight.target, inFlight);
    if (inFlight.attempts === 0) inFlight.write.onSent?.();
    this.#sender.send(
      inFlight.write.lane,
      (timeoutMs) => inFlight.attempt(client, clock, timeoutMs),
      (outcome) => {
        const fields = { key: state.key, object: inFlight.target, verb: inFlight.write.verb };
        if (outcome.kind === 'unknown') this.#retry(inFlight, outcome.error, fields);
        else this.#finish(state, inFlight);
        guarded(this.#options.log, 'Failed to handle the outcome of a write.', fields, () =>
          this.#report(state, inFlight, outcome, fields),
        );
        if (outcome.kind !== 'unknown') inFlight.write.onSettled?.();
        this.touch(state.key);
      },
    );
  }

  #retry(inFlight: InFlightWrite, error: unknown, fields: object): void {
    const { clock, random, log } = this.#options;
    const answer = error instanceof ApiError ? error : undefined;
    const delay = Math.max(answer?.retryAfterMs ?? 0, delayAfter(inFlight.attempts, resendBackoff, random));
    inFlight.resendAt = clock.monotonic() + delay;
    // The sender reports a server that does not answer at all.
    if (answer && inFlight.attempts === 2)
      log.warn('A write keeps failing; retrying.', { ...fields, error: answer.message });
  }

  #finish(state: KeyState, inFlight: InFlightWrite): void {
    state.writesInFlight.delete(inFlight);
    this.#writesInFlight.delete(inFlight.target);
    for (const key of inFlight.waiters) this.touch(key);
    for (const listener of inFlight.listeners) listener();
  }

  #report(state: KeyState, inFlight: InFlightWrite, outcome: Outcome, fields: object): void {
    if (outcome.kind === 'unknown' || outcome.kind === 'deferred') return;
    const { clock, random, log } = this.#options;
    const { write } = inFlight;
    // Even a stored write is held back. If it moves the cache, as it should, the next plan has another fingerprint.
    const isFirstTime = state.delayRepeat(inFlight, outcome.kind, clock.monotonic(), random);
    if (outcome.kind === 'stored') {
      if (write.verb !== 'delete') this.#options.acknowledge(write.type, outcome.object);
      if (isFirstTime) write.onStored?.(outcome.object);
    } else if (outcome.kind === 'conflict') {
      if (outcome.current) this.#options.acknowledge(write.type, outcome.current);
      if (isFirstTime && outcome.error) write.onConflict?.(outcome.error);
    } else if (isFirstTime) {
      log.warn('The API server refused a write.', { ...fields, error: outcome.error.message });
      write.onRefused?.(outcome.error);
    }
  }

  #sendEvent(): void {
    this.#sender.send(
      'events',
      (timeoutMs) => this.#events.sendNext(this.#options.client, timeoutMs),
      () => this.#schedule(),
    );
  }
}
