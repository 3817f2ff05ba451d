import type { Alarm } from '../runtime/alarm.ts';
import { type Backoff, delayAfter } from '../runtime/backoff.ts';
import type { Random } from '../runtime/clock.ts';
import type { InFlightWrite, Outcome } from './in-flight-write.ts';
import { fingerprintOf, targetOf, type Write } from './write.ts';

/** A write that there is no point in repeating yet. Any change to it, or to its object, makes it another write. */
interface RetryDelay {
  target: string;
  kind: Outcome['kind'];
  count: number;
  until: number;
}

const refusedBackoff: Backoff = { firstMs: 5000, longestMs: 300_000 };
const unmovedBackoff: Backoff = { firstMs: 500, longestMs: 300_000 };
/** The attempts after which a write that keeps failing is no longer counted on. */
const mostTrustedAttempts = 3;

/** What the queue remembers about one key between two plans. */
export class KeyState {
  readonly key: string;
  readonly alarm: Alarm;
  readonly writesInFlight = new Set<InFlightWrite>();
  planFailures = 0;
  #delays = new Map<string, RetryDelay>();

  constructor(key: string, alarm: Alarm) {
    this.key = key;
    this.alarm = alarm;
  }

  get isIdle(): boolean {
    return this.writesInFlight.size === 0 && this.#delays.size === 0 && !this.alarm.isSet;
  }

  /** The writes of a new plan that may be sent now. The delays of writes that it no longer has are forgotten. */
  sendable(writes: readonly Write[], versionOf: (write: Write) => string | undefined, now: number): readonly Write[] {
    if (this.writesInFlight.size === 0 && this.#delays.size === 0) return writes;
    const targets = new Set([...this.writesInFlight, ...this.#delays.values()].map(({ target }) => target));
    const planned = new Set<string>();
    const ready = writes.filter((write) => {
      if (!targets.has(targetOf(write))) return true;
      const fingerprint = fingerprintOf(write, versionOf(write));
      planned.add(fingerprint);
      return (this.#delays.get(fingerprint)?.until ?? now) <= now;
    });
    const sent = new Set([...this.writesInFlight].map(({ fingerprint }) => fingerprint));
    this.#delays = new Map([...this.#delays].filter(([print]) => planned.has(print) || sent.has(print)));
    // If the plan has dropped a write that may yet be stored, such as the start of a job, then its other writes, such
    // as the release of that job's quota, assume a state that may be about to end.
    return sent.isSubsetOf(planned) ? ready : [];
  }

  /** Whether the server has refused this write, or keeps failing it, as it does while a webhook is down. */
  isFailing(fingerprint: string): boolean {
    if (this.#delays.get(fingerprint)?.kind === 'refused') return true;
    return this.writesInFlight
      .values()
      .some((inFlight) => inFlight.fingerprint === fingerprint && inFlight.attempts > mostTrustedAttempts);
  }

  /** Holds back a repeat of this write, and returns false if it ended the same way last time. */
  delayRepeat({ fingerprint, target }: InFlightWrite, kind: Outcome['kind'], now: number, random: Random): boolean {
    const last = this.#delays.get(fingerprint);
    const count = last?.kind === kind ? last.count + 1 : 1;
    const delay = delayAfter(count, kind === 'refused' ? refusedBackoff : unmovedBackoff, random);
    this.#delays.set(fingerprint, { target, kind, count, until: now + delay });
    return count === 1;
  }

  /** When the next of its waits ends. */
  nextRetry(now: number): number {
    const times = [
      ...this.#delays.values().map(({ until }) => until),
      ...this.writesInFlight.values().map(({ resendAt }) => resendAt ?? Infinity),
    ];
    return times.reduce((first, time) => (time > now && time < first ? time : first), Infinity);
  }
}
