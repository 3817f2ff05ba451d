import { delayAfter } from '@sluice/kube';

/** A fault this soon after the last one, or after the end of a hold, is a repeat. */
export const REPEAT_MS = 600_000;
const HOLD = { firstMs: 60_000, longestMs: 1_800_000 };

/** The ClusterQueues that are kept from scheduling, because their cohort tree has failed more than once. */
export class Holds {
  /** By ClusterQueue. Queues that failed together share a record. `until` is when the hold, if any, ends. */
  readonly #faults = new Map<string, { holds: number; until: number }>();

  /** Returns for how many milliseconds the fault has the queues held. The first gives 0, unless it `isRepeat`. */
  noteFault(clusterQueues: readonly string[], now: number, { isRepeat = false } = {}): number {
    for (const [name, { until }] of this.#faults) if (now - until > REPEAT_MS) this.#faults.delete(name);
    const earlier = clusterQueues.flatMap((name) => this.#faults.get(name) ?? []);
    const holds = earlier.reduce((most, fault) => Math.max(most, fault.holds + 1), Number(isRepeat));
    const duration = holds > 0 ? delayAfter(holds, HOLD) : 0;
    const fault = { holds, until: now + duration };
    for (const name of clusterQueues) this.#faults.set(name, fault);
    return duration;
  }

  /** Ends the hold on a queue and on those that failed with it. Returns whether there was one. */
  end(clusterQueue: string, now: number): boolean {
    const fault = this.#faults.get(clusterQueue);
    if (!fault || fault.until <= now) return false;
    fault.until = now;
    return true;
  }

  /** The queues that are held, each with the end of its hold. */
  at(now: number): Map<string, number> {
    return new Map(
      this.#faults.entries().flatMap(([name, { until }]) => (until > now ? [[name, until] as const] : [])),
    );
  }
}
