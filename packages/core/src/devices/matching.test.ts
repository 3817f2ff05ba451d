import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { firstUnmet } from './matching.ts';

/** Hall's theorem: every group of demands must have enough candidates between them. */
function canAllBeMet(demands) {
  const groups = demands.reduce((all, want) => all.flatMap((group) => [group, [...group, want]]), [[]]);
  return groups.every(
    (group) =>
      new Set(group.flatMap(({ candidates }) => candidates)).size >= group.reduce((n, { count }) => n + count, 0),
  );
}

test('demands are met exactly when some choice of devices meets them', async () => {
  const want = fc.record({
    count: fc.integer({ min: 1, max: 3 }),
    candidates: fc.shuffledSubarray([1, 2, 3, 4, 5, 6, 7, 8]),
  });
  await fc.assert(
    fc.property(fc.array(want, { maxLength: 5 }), (demands) => {
      expect(firstUnmet(demands)).toBe(demands.findIndex((_, index) => !canAllBeMet(demands.slice(0, index + 1))));
    }),
    { seed: 8, numRuns: 1000 },
  );
});
