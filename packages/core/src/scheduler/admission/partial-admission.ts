/** Binary-searches the counts from `most` down to `least` for the largest at which `tryCount` gives a result. */
export function largestThatWorks<Result>(
  most: number,
  least: number,
  tryCount: (count: number) => Result | undefined,
): Result | undefined {
  let found: Result | undefined;
  for (let [low, high] = [0, most - least + 1]; low < high;) {
    const fewer = Math.floor((low + high) / 2);
    const result = tryCount(most - fewer);
    if (result) [found, high] = [result, fewer];
    else low = fewer + 1;
  }
  return found;
}
