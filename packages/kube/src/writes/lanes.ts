import { RateLimit } from '../runtime/rate-limit.ts';
import type { WriteLane } from './write.ts';

export type Lane = WriteLane | 'events';
export const lanes: readonly Lane[] = ['act', 'admit', 'report', 'events'];

interface Limits {
  inFlight: number;
  pace?: RateLimit;
}

/** The lanes above one are busy when more than this many of their writes are waiting or in flight. */
const busyAbove = 8;
/** An API server that takes longer over an urgent write is overloaded, perhaps by other clients. */
const slowMs = 60;
/** A burst has short gaps, so reports and Events stay slow for this long after the last urgent backlog. */
const idleAfterMs = 500;

/** Events that are this late yield no more, and get as much room as the writes that make them. */
const overdue = { afterMs: 45_000, limits: { inFlight: 32 } };

/** Decides when each lane may send. Every lane has limits of its own, so none starves and none blocks another. */
export class Lanes {
  readonly inFlight: Record<Lane, number> = { act: 0, admit: 0, report: 0, events: 0 };
  readonly #pausedUntil: Record<Lane, number> = { act: 0, admit: 0, report: 0, events: 0 };
  readonly #waiting: (lane: Lane) => number;
  readonly #eventLagMs: () => number;
  readonly #busyUntil: Record<Lane, number> = { act: 0, admit: 0, report: 0, events: 0 };
  readonly #limits: Record<Lane, { idle: Limits; busy?: Limits }> = {
    act: { idle: { inFlight: 16 } },
    admit: { idle: { inFlight: 16 }, busy: { inFlight: 6 } },
    report: { idle: { inFlight: 4, pace: new RateLimit(250, 50) }, busy: { inFlight: 1, pace: new RateLimit(10, 1) } },
    events: { idle: { inFlight: 8, pace: new RateLimit(500, 50) }, busy: { inFlight: 1, pace: new RateLimit(5, 1) } },
  };

  constructor(waiting: (lane: Lane) => number, eventLagMs: () => number) {
    this.#eventLagMs = eventLagMs;
    this.#waiting = waiting;
  }

  backlog(lane: Lane): number {
    return this.#waiting(lane) + this.inFlight[lane];
  }

  /** How long it is until the lane may send. Infinity means that a write has to end first. */
  wait(lane: Lane, now: number): number {
    const { inFlight, pace } = this.#limitsOf(lane, now);
    if (this.inFlight[lane] >= inFlight) return Infinity;
    return Math.max(0, this.#pausedUntil[lane] - now, pace?.wait(now) ?? 0);
  }

  enter(lane: Lane, now: number): void {
    this.#limitsOf(lane, now).pace?.take(now);
    this.inFlight[lane]++;
  }

  leave(lane: Lane, sentAt: number, now: number): void {
    this.inFlight[lane]--;
    if (!this.#limits[lane].idle.pace && now - sentAt > slowMs) {
      this.#busyUntil.report = this.#busyUntil.events = now + idleAfterMs;
    }
  }

  isPaused(lane: Lane, now: number): boolean {
    return this.#pausedUntil[lane] > now;
  }

  /** Pauses a lane and those below it. */
  pause(from: Lane, until: number): void {
    for (const lane of lanes.slice(lanes.indexOf(from))) {
      this.#pausedUntil[lane] = Math.max(this.#pausedUntil[lane], until);
    }
  }

  #limitsOf(lane: Lane, now: number): Limits {
    const { idle, busy = idle } = this.#limits[lane];
    if (lane === 'events' && this.#eventLagMs() > overdue.afterMs) return overdue.limits;
    const above = lanes.slice(0, lanes.indexOf(lane)).reduce((sum, higher) => sum + this.backlog(higher), 0);
    if (above > busyAbove && busy.pace) this.#busyUntil[lane] = now + idleAfterMs;
    return above > busyAbove || now < this.#busyUntil[lane] ? busy : idle;
  }
}
