import type { KubeObject, ResourceType } from '../client/objects.ts';
import { ApiError } from '../client/transport.ts';
import { Alarm } from '../runtime/alarm.ts';
import { type Backoff, delayAfter } from '../runtime/backoff.ts';
import { sleep } from '../runtime/clock.ts';
import { KeyQueue } from '../runtime/key-queue.ts';
import { guarded } from '../runtime/log.ts';
import { type EventReport, Events } from './events.ts';
import { Flight, type Outcome } from './flight.ts';
import { type Lane, lanes } from './lanes.ts';
import { type OutcomeCounts, Sender, type SenderOptions } from './sender.ts';
import { Subject } from './subject.ts';
import { fingerprintOf, type Plan, targetOf, type Write, type WriteLane } from './write.ts';

export interface WriteQueueOptions extends SenderOptions {
  /** What a subject needs written, given all that is known now. It is called often, and must not wait. */
  plan(key: string): Plan;
  /** The cached version of the object at which a write aims, or undefined if there is none. */
  versionOf(write: Write): string | undefined;
  /** Puts an object that the server returned into the cache. */
  acknowledge(type: ResourceType, object: KubeObject): void;
}

export interface WriteStats {
  /** Subjects that were touched and wait to be planned. */
  unplanned: number;
  lanes: Record<Lane, { waiting: number; inFlight: number; outcomes: OutcomeCounts }>;
  droppedEvents: number;
}

const sliceMs = 10;
const slicePlans = 500;
/** With so many writes in flight the server has work for a while, and changes are cheaper to plan in batches. */
const gatherFrom = 6;
const gatherMs = 15;
const resendBackoff: Backoff = { firstMs: 200, longestMs: 15_000 };
const planBackoff: Backoff = { firstMs: 1000, longestMs: 300_000 };
/** The wait for a `wakeAt` that has already passed, which would otherwise spin. */
const overdueMs = 100;

/**
 * Holds the keys of subjects that may need a write, never the writes. Each is computed by `plan` at the moment when
 * it is sent, so none is ever out of date, and many changes to one subject cost one request.
 */
export class WriteQueue {
  readonly #options: WriteQueueOptions;
  readonly #sender: Sender;
  readonly #events: Events;
  readonly #alarm: Alarm;
  readonly #touched = new KeyQueue();
  readonly #lines: Record<WriteLane, KeyQueue> = { act: new KeyQueue(), admit: new KeyQueue(), report: new KeyQueue() };
  readonly #subjects = new Map<string, Subject>();
  readonly #flights = new Map<string, Flight>();
  #isScheduled = false;
  #isStopped = false;

  constructor(options: WriteQueueOptions) {
    this.#options = options;
    this.#sender = new Sender(options, (lane) => this.#waiting(lane));
    this.#events = new Events(options.clock, options.random);
    this.#alarm = new Alarm(options.clock, () => this.#schedule());
  }

  /** Says that a subject's plan may have changed. If it writes in one `lane` only, it is not planned before its turn. */
  touch(key: string, lane?: WriteLane): void {
    (lane ? this.#lines[lane] : this.#touched).add(key);
    this.#schedule();
  }

  record(event: EventReport): void {
    this.#events.add(event);
    this.#schedule();
  }

  /** Whether a write of a subject's last plan was refused, or keeps failing. It is still tried again. */
  isTurnedDown(key: string, write: Write): boolean {
    return this.#subjects.get(key)?.isTurnedDown(fingerprintOf(write, this.#options.versionOf(write))) ?? false;
  }

  /** Whether a write to an object may yet be stored. If so, `onEnd` is called when its outcome is known. */
  isInFlight(target: Pick<Write, 'type' | 'namespace' | 'name'>, onEnd: () => void): boolean {
    const flight = this.#flights.get(targetOf(target));
    flight?.listeners.push(onEnd);
    return flight !== undefined;
  }

  /** The subjects that wait for their turn in a lane, and its writes in flight. */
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
    for (const subject of this.#subjects.values()) subject.alarm.set(Infinity);
    await this.#sender.settled();
    const last = this.#flights.values().reduce((time, flight) => Math.max(time, flight.doubtUntil ?? 0), 0);
    if (last > clock.monotonic()) await sleep(clock, last - clock.monotonic());
  }

  #waiting(lane: Lane): number {
    return lane === 'events' ? this.#events.size : this.#lines[lane].size;
  }

  #schedule({ atOnce = this.#sender.inFlight < gatherFrom } = {}): void {
    if (this.#isScheduled || this.#isStopped) return;
    this.#isScheduled = true;
    const run = (): void => {
      this.#isScheduled = false;
      this.#runSlice();
    };
    if (atOnce) this.#options.clock.soon(run);
    else this.#options.clock.after(gatherMs, run);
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
      else this.#visit(this.#lines[lane].shift() as string, lane);
      return true;
    }
    const key = this.#touched.shift();
    if (key !== undefined) this.#visit(key);
    else this.#alarm.set(this.#options.clock.monotonic() + leastWait);
    return key !== undefined;
  }

  /** Plans a subject, sends what may go now, and puts it in line for the rest. `turn` is the lane that called it. */
  #visit(key: string, turn?: WriteLane): void {
    const { clock, random, log } = this.#options;
    const subject = this.#subjects.get(key) ?? new Subject(key, new Alarm(clock, () => this.touch(key)));
    const now = clock.monotonic();
    const blocked = new Set<string>();
    const mayGo = ({ lane }: Write): boolean => {
      const isFirst = lane === turn || this.#lines[lane].size === 0;
      if (!isFirst || this.#sender.wait(lane) > 0) blocked.add(lane);
      return !blocked.has(lane);
    };

    let wakeAt = Infinity;
    const succeeded = guarded(log, 'Failed to plan the writes of a subject; backing off.', { subject: key }, () => {
      this.#resend(subject, now, mayGo);
      this.#touched.delete(key);
      wakeAt = this.#sendPlan(subject, now, mayGo);
    });
    subject.planFailures = succeeded ? 0 : subject.planFailures + 1;
    if (!succeeded) wakeAt = now + delayAfter(subject.planFailures, planBackoff, random);

    for (const [lane, line] of Object.entries(this.#lines)) {
      if (blocked.has(lane)) line.add(key);
      else line.delete(key);
    }
    subject.alarm.set(Math.min(wakeAt, subject.nextRetry(now)));
    if (subject.isIdle) this.#subjects.delete(key);
    else this.#subjects.set(key, subject);
  }

  /** Sends again, unchanged, each write whose outcome is unknown, until the cache shows that its object has moved on. */
  #resend(subject: Subject, now: number, mayGo: (write: Write) => boolean): void {
    for (const flight of subject.flights) {
      if (flight.resendAt === undefined) continue;
      const version = this.#options.versionOf(flight.write);
      if (version !== flight.cachedVersion && flight.isOvertakenBy(version)) this.#land(subject, flight);
      else if (flight.resendAt <= now && mayGo(flight.write)) this.#send(subject, flight);
    }
  }

  /** Returns when the plan asks to be woken, by the monotonic clock. */
  #sendPlan(subject: Subject, now: number, mayGo: (write: Write) => boolean): number {
    const versionOf = (write: Write): string | undefined => this.#options.versionOf(write);
    const { writes, wakeAt = Infinity } = this.#options.plan(subject.key);
    for (const write of subject.sendable(writes, versionOf, now)) {
      const other = this.#flights.get(targetOf(write));
      if (other) other.waiters.add(subject.key);
      else if (mayGo(write)) this.#send(subject, new Flight(write, versionOf(write)));
    }
    const delay = wakeAt - this.#options.clock.now();
    return now + (delay > 0 ? delay : overdueMs);
  }

  #send(subject: Subject, flight: Flight): void {
    const { client, clock } = this.#options;
    subject.flights.add(flight);
    this.#flights.set(flight.target, flight);
    this.#sender.send(
      flight.write.lane,
      (timeoutMs) => flight.attempt(client, clock, timeoutMs),
      (outcome) => {
        const fields = { subject: subject.key, object: flight.target, verb: flight.write.verb };
        if (outcome.kind === 'unknown') this.#retry(flight, outcome.error, fields);
        else this.#land(subject, flight);
        guarded(this.#options.log, 'Failed to handle the outcome of a write.', fields, () =>
          this.#report(subject, flight, outcome, fields),
        );
        this.touch(subject.key);
      },
    );
  }

  #retry(flight: Flight, error: unknown, fields: object): void {
    const { clock, random, log } = this.#options;
    const answer = error instanceof ApiError ? error : undefined;
    const delay = Math.max(answer?.retryAfterMs ?? 0, delayAfter(flight.attempts, resendBackoff, random));
    flight.resendAt = clock.monotonic() + delay;
    // The sender reports a server that does not answer at all.
    if (answer && flight.attempts === 2)
      log.warn('A write keeps failing; retrying.', { ...fields, error: answer.message });
  }

  #land(subject: Subject, flight: Flight): void {
    subject.flights.delete(flight);
    this.#flights.delete(flight.target);
    for (const key of flight.waiters) this.touch(key);
    for (const listener of flight.listeners) listener();
  }

  #report(subject: Subject, flight: Flight, outcome: Outcome, fields: object): void {
    if (outcome.kind === 'unknown' || outcome.kind === 'deferred') return;
    const { clock, random, log } = this.#options;
    const { write } = flight;
    // Even a stored write is held back. If it moves the cache, as it should, the next plan has another fingerprint.
    const isNews = subject.setBack(flight, outcome.kind, clock.monotonic(), random);
    if (outcome.kind === 'stored') {
      if (write.verb !== 'delete') this.#options.acknowledge(write.type, outcome.object);
      if (isNews) write.onStored?.(outcome.object);
    } else if (outcome.kind === 'conflict') {
      if (outcome.current) this.#options.acknowledge(write.type, outcome.current);
      if (isNews && outcome.error) write.onConflict?.(outcome.error);
    } else if (isNews) {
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
