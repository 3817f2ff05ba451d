import { ApiError } from '../client/transport.ts';
import { sleep, systemClock } from '../runtime/clock.ts';

/** As many as client-go makes. */
const mostRepeats = 10;

/**
 * Repeats a request that is answered 429 or 5xx with `Retry-After`, as long as that is before the deadline.
 * Otherwise one throttled page would lose a whole list.
 */
export async function repeatWhenTold<T>(send: () => Promise<T>, deadline: number, signal: AbortSignal): Promise<T> {
  for (let repeats = 0; ; repeats++) {
    try {
      return await send();
    } catch (error) {
      const mayPass = error instanceof ApiError && (error.status === 429 || error.status >= 500);
      const wait = mayPass ? error.retryAfterMs : undefined;
      if (wait === undefined || repeats === mostRepeats || performance.now() + wait >= deadline) throw error;
      await sleep(systemClock, wait, signal);
    }
  }
}
