import type { ClientContext } from '../client/client.ts';
import { noteAnswer, noteOutage } from '../client/outage.ts';
import { ApiError } from '../client/transport.ts';
import { delayAfter, type Backoff } from '../runtime/backoff.ts';
import type { Outcome } from './in-flight-write.ts';
import type { Lane, Lanes } from './lanes.ts';

export interface SenderOptions extends ClientContext {
  /** While this is false, nothing is sent. */
  mayWrite?(): boolean;
  /** How long the server may take over a write that is sent now. The default is 10 s. */
  timeoutMs?(): number;
}

export type OutcomeCounts = Record<Outcome['kind'], number>;

const outageBackoff: Backoff = { firstMs: 100, longestMs: 5000 };
const permissionPollMs = 100;

/** Lets requests out through the lanes, counts how they end, and holds all back while the server is in trouble. */
export class Sender {
  readonly lanes: Lanes;
  readonly counts: Record<Lane, OutcomeCounts> = { act: none(), admit: none(), report: none(), events: none() };
  readonly #options: SenderOptions;
  readonly #requests = new Set<Promise<void>>();
  #unanswered = 0;

  constructor(options: SenderOptions, lanes: Lanes) {
    this.#options = options;
    this.lanes = lanes;
  }

  get inFlight(): number {
    return this.#requests.size;
  }

  /** How long it is until the lane may send. Infinity means that a write has to end first. */
  wait(lane: Lane): number {
    if (this.#options.mayWrite?.() === false) return permissionPollMs;
    return this.lanes.wait(lane, this.#options.clock.monotonic());
  }

  send(lane: Lane, attempt: (timeoutMs: number) => Promise<Outcome>, settle: (outcome: Outcome) => void): void {
    const { clock } = this.#options;
    const sentAt = clock.monotonic();
    this.lanes.enter(lane, sentAt);
    const request = attempt(this.#options.timeoutMs?.() ?? 10_000).then((outcome) => {
      this.#requests.delete(request);
      this.lanes.leave(lane, sentAt, clock.monotonic());
      this.counts[lane][outcome.kind]++;
      this.#backOff(lane, 'error' in outcome ? outcome.error : undefined);
      settle(outcome);
    });
    this.#requests.add(request);
  }

  async settled(): Promise<void> {
    await Promise.all(this.#requests);
  }

  #backOff(lane: Lane, error: unknown): void {
    const { client, clock, random, log } = this.#options;
    const now = clock.monotonic();
    if (error === undefined || (error instanceof ApiError && error.status !== 401)) {
      this.#unanswered = 0;
      noteAnswer(client, this, log);
      if (error?.status === 429) this.lanes.pause(lane, now + (error.retryAfterMs ?? 1000));
    } else if (!this.lanes.isPaused(lane, now)) {
      // All that were in flight fail together, and count as one. One lost connection is not yet an outage.
      if (++this.#unanswered > 1) noteOutage(client, this, log, error);
      this.lanes.pause(lane, now + delayAfter(this.#unanswered, outageBackoff, random));
    }
  }
}

function none(): OutcomeCounts {
  return { stored: 0, conflict: 0, refused: 0, deferred: 0, unknown: 0 };
}
