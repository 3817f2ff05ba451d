import type { Random } from './clock.ts';

export interface Backoff {
  firstMs: number;
  longestMs: number;
}

/** The wait after the given number of failures in a row. It doubles, and `random` takes off up to half. */
export function delayAfter(failures: number, { firstMs, longestMs }: Backoff, random: Random = () => 0): number {
  return Math.min(longestMs, firstMs * 2 ** (failures - 1)) * (1 - random() / 2);
}
