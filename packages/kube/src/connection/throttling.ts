import { hasStatus } from '../client/transport.ts';
import { sleep, systemClock } from '../runtime/clock.ts';

/** As many as client-go makes. */
const mostRepeats = 10;

/**
 * Repeats a request that the server turns away with a 429, when it says to, as long as that is before the deadline.
 * Otherwise one throttled page would lose a whole list.
 */
export async function retryThrottled<T>(send: () => Promise<T>, deadline: number, signal: AbortSignal): Promise<T> {
  for (let repeats = 0; ; repeats++) {
    try {
      return await send();
    } catch (error) {
      const wait = hasStatus(error, 429) ? error.retryAfterMs : undefined;
      if (!wait || repeats === mostRepeats || performance.now() + wait >= deadline) throw error;
      await sleep(systemClock, wait, signal);
    }
  }
}
