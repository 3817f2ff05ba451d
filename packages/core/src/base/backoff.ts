/** An exponential delay: `first`, doubled for each earlier attempt, up to `longest`. */
export const backoff = (earlierAttempts: number, first: number, longest: number): number =>
  // The exponent is capped because 0 times Infinity is NaN.
  Math.min(first * 2 ** Math.min(earlierAttempts, 31), longest);
