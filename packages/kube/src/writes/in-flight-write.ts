import type { Client } from '../client/client.ts';
import type { KubeObject } from '../client/objects.ts';
import { ApiError, hasStatus } from '../client/transport.ts';
import type { Clock } from '../runtime/clock.ts';
import { fingerprintOf, send, targetOf, type Write } from './write.ts';

export type Outcome =
  | { kind: 'stored'; object: KubeObject }
  /** The object is not as the cache has it. `current` is how it is, if we had to look. */
  | { kind: 'conflict'; current?: KubeObject; error?: ApiError }
  | { kind: 'refused'; error: ApiError }
  /** It is not stored, and may be planned again: the server turned it away unread, or it was withdrawn. */
  | { kind: 'deferred'; error: unknown }
  | { kind: 'unknown'; error: unknown };

/** The server gives up on a write at its timeout, but etcd may already have it, and commit it later. */
const lateCommitMs = 10_000;

/** One write, from its first sending until its outcome is known. Nothing else is sent to its object meanwhile. */
export class InFlightWrite {
  readonly write: Write;
  readonly target: string;
  readonly fingerprint: string;
  readonly cachedVersion: string | undefined;
  /** The keys to plan again when it ends. */
  readonly waiters = new Set<string>();
  readonly listeners: (() => void)[] = [];
  attempts = 0;
  /** It is not sent again. Further attempts only read the object, to learn what became of the earlier ones. */
  isWithdrawn = false;
  /** When to send it again. Undefined while a request is under way. */
  resendAt: number | undefined;
  /** Until when an attempt that got no clear answer may still be stored. Undefined if there was none. */
  mayCommitUntil: number | undefined;

  constructor(write: Write, cachedVersion: string | undefined) {
    this.write = write;
    this.target = targetOf(write);
    this.fingerprint = fingerprintOf(write, cachedVersion);
    this.cachedVersion = cachedVersion;
  }

  /** Whether an object at this version, or gone, has moved on from where the write began. */
  isOvertakenBy(version: string | undefined): boolean {
    const { resourceVersion = this.cachedVersion } = this.write;
    return version !== resourceVersion;
  }

  async attempt(client: Client, clock: Clock, timeoutMs: number): Promise<Outcome> {
    this.attempts++;
    this.resendAt = undefined;
    if (this.isWithdrawn) {
      const kind = clock.monotonic() >= (this.mayCommitUntil ?? 0) ? 'deferred' : 'unknown';
      return this.#inspect(client, timeoutMs, { kind, error: undefined });
    }
    const deadline = clock.monotonic() + timeoutMs;
    try {
      return { kind: 'stored', object: await send(client, this.write, { timeoutMs }) };
    } catch (error) {
      const outcome = outcomeOf(error);
      if (outcome.kind === 'unknown') {
        this.mayCommitUntil = Math.max(this.mayCommitUntil ?? 0, deadline + lateCommitMs);
      } else if (this.mayCommitUntil !== undefined) {
        // This answer is about this attempt. Only the object can tell what became of the earlier one.
        if (outcome.kind === 'deferred') return { kind: 'unknown', error };
        const isOver = clock.monotonic() >= this.mayCommitUntil;
        return this.#inspect(client, timeoutMs, isOver ? outcome : { kind: 'unknown', error });
      }
      return outcome;
    }
  }

  async #inspect(client: Client, timeoutMs: number, ifUnchanged: Outcome): Promise<Outcome> {
    try {
      const current = await client.get(this.write.type, this.write, { timeoutMs });
      return this.isOvertakenBy(current?.metadata.resourceVersion) ? { kind: 'conflict', current } : ifUnchanged;
    } catch (error) {
      return { kind: 'unknown', error };
    }
  }
}

/**
 * Refusals that only their words give away. The API server passes on etcd's size limit and the faults of an apply
 * as a 500, and a webhook may deny with one.
 */
const refusedByMessage =
  /^(etcdserver: request is too large|rpc error: .*trying to send message larger than max|failed to create typed (patch|live) object|admission webhook ".*?" denied)/;

export function outcomeOf(error: unknown): Outcome {
  if (hasStatus(error, 404, 409, 410)) return { kind: 'conflict', error };
  if (hasStatus(error, 401, 429)) return { kind: 'deferred', error };
  if (hasStatus(error, 400, 403, 405, 413, 415, 422)) return { kind: 'refused', error };
  if (error instanceof ApiError && refusedByMessage.test(error.message)) return { kind: 'refused', error };
  return { kind: 'unknown', error };
}
