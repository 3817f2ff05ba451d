/** Time and scheduling, handed in so that a simulation can replace them. */
export interface Clock {
  /** Milliseconds since the epoch. It may jump, so it is for timestamps and not for deadlines. */
  now(): number;
  /** Milliseconds since an arbitrary moment. It never goes back. */
  monotonic(): number;
  /** Runs once after a delay, unless the returned function is called first. */
  after(ms: number, run: () => void): () => void;
  /** Runs once pending I/O has had its turn. */
  soon(run: () => void): void;
}

/** Returns a number in [0, 1), as `Math.random` does. */
export type Random = () => number;

/** Node runs a timer at once if its delay is longer than this. */
const longestTimerMs = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  after(ms, run) {
    let timer: NodeJS.Timeout;
    const wait = (left: number): void => {
      timer =
        left > longestTimerMs
          ? setTimeout(wait, longestTimerMs, left - longestTimerMs)
          : setTimeout(run, Math.max(0, Math.ceil(left)));
    };
    wait(ms);
    return () => clearTimeout(timer);
  },
  soon: (run) => void setImmediate(run),
};

/** Resolves after a delay, or as soon as the signal aborts. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const wake = (): void => {
      cancel();
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const cancel = clock.after(ms, wake);
    signal?.addEventListener('abort', wake);
  });
}

export function yieldTurn(clock: Clock): Promise<void> {
  return new Promise((resolve) => clock.soon(resolve));
}
