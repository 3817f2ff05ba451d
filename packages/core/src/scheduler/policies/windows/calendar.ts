import {
  checkReservation,
  describeFieldError,
  durationOf,
  scheduleOf,
  type Reservation,
  type Schedule,
} from '@sluice/api';
import { createdAt } from '../../model/policy.ts';

/** From `start` until just before `end`, in milliseconds since the epoch. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** How many windows of a schedule are known ahead. Overlaps beyond them are not seen yet. */
const WINDOWS_AHEAD = 32;
const DEFAULT_DRAIN = '24h';

/** The windows of one Reservation. They follow from its spec and the time alone, so a restart loses nothing. */
export class Calendar {
  readonly object: Reservation;
  readonly name: string;
  readonly createdAt: number;
  readonly drainFor: number;
  /** What is wrong with a spec that got past the webhook. It then has no window. */
  readonly problem: string | undefined;
  /** The window that is open, if any, and those after it. They do not overlap. */
  spans: readonly Span[] = [];
  /** When a window next opens or closes, or Infinity. */
  nextEdge = Infinity;
  /** When one last did while this scheduler ran. */
  lastEdge = -Infinity;
  readonly #duration: number;
  readonly #startAfter: Schedule;

  constructor(object: Reservation, now: number) {
    const { start = '', schedule, timeZone, duration, drainFor = DEFAULT_DRAIN } = object.spec;
    this.object = object;
    this.name = object.metadata.name;
    this.createdAt = createdAt(object);
    this.drainFor = durationOf(drainFor) ?? 0;
    this.problem = [...checkReservation(object.spec)].map(describeFieldError).join('; ') || undefined;
    this.#duration = durationOf(duration) ?? 0;
    const only = this.problem ? Infinity : Math.floor(Date.parse(start) / 1000) * 1000;
    this.#startAfter =
      schedule && !this.problem ? scheduleOf(schedule, timeZone) : (after) => (only > after ? only : Infinity);
    this.#fill(now);
  }

  get evicts(): boolean {
    return this.object.spec.policy === 'Evict';
  }

  /** Returns whether a window has opened or closed. */
  advance(now: number): boolean {
    if (now < this.nextEdge) return false;
    this.lastEdge = this.nextEdge;
    this.#fill(now);
    return true;
  }

  #fill(now: number): void {
    const spans = this.spans.filter(({ end }) => end > now);
    const last = spans.at(-1);
    let start = last ? this.#startAfter(last.start) : this.#firstStart(now);
    while (start < Infinity && spans.length < WINDOWS_AHEAD) {
      // A window that would outlast the next start runs on as that window, and does not add to it.
      const next = this.#startAfter(start);
      spans.push({ start, end: Math.min(start + this.#duration, next) });
      start = next;
    }
    const [first] = (this.spans = spans);
    this.nextEdge = !first ? Infinity : first.start > now ? first.start : first.end;
  }

  /** The last start whose window is open now, or else the next one. */
  #firstStart(now: number): number {
    let start = this.#startAfter(now - this.#duration);
    // There may be very many starts within one duration, so the search halves the time.
    for (let high = now; start < high;) {
      const middle = Math.floor((start + high) / 2);
      const next = this.#startAfter(middle);
      if (next <= now) start = next;
      else high = middle;
    }
    return start;
  }
}
