import { type Backoff, delayAfter } from './backoff.ts';
import { type Clock, type Random, sleep } from './clock.ts';

/** Makes attempts, with a backoff between them, until one returns true. Resolves with false if the signal aborts first. */
export async function retry(
  { clock, random, signal }: { clock: Clock; random?: Random; signal: AbortSignal },
  backoff: Backoff | number,
  attempt: (failures: number) => Promise<boolean>,
): Promise<boolean> {
  for (let failures = 0; !signal.aborted;) {
    if (await attempt(failures++)) return true;
    await sleep(clock, typeof backoff === 'number' ? backoff : delayAfter(failures, backoff, random), signal);
  }
  return false;
}
