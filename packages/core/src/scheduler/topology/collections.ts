/** Makes a function that returns its previous result when given an equal value, so that alike objects share memory. */
export function reuseLast<T>(same: (a: T, b: T) => boolean): (value: T) => T {
  let last: T | undefined;
  return (value) => (last !== undefined && same(value, last) ? last : (last = value));
}

/** Binary search: the first index below `length` for which `isBefore` is false, or `length`. */
export function lowerBound(length: number, isBefore: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
