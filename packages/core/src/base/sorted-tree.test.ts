import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { SortedTree } from './sorted-tree.ts';

const steps = fc.array(
  fc.record({ action: fc.constantFrom('set', 'set', 'delete'), key: fc.nat(40), size: fc.nat(20) }),
  {
    minLength: 50,
    maxLength: 200,
  },
);

test('it answers as a sorted list would, after any changes', async () => {
  const property = fc.property(steps, (all) => {
    const tree = new SortedTree((a, b) => a.key - b.key, { of: ({ size }) => size, combine: Math.min });
    const items = new Map();
    for (const { action, key, size } of all) {
      const known = items.get(key);
      if (action === 'delete') {
        if (items.delete(key)) tree.delete(known);
      } else if (known) {
        tree.touch(Object.assign(known, { size }));
      } else {
        tree.add(items.set(key, { key, size }).get(key));
      }
      const list = [...items.values()].sort((a, b) => a.key - b.key);
      const before = list.filter((item) => item.key < key).map((item) => item.size);
      expect([...tree.values()]).toEqual(list);
      expect(tree.first).toBe(list[0]);
      expect(tree.summaryWhile((item) => item.key < key) ?? Infinity).toBe(Math.min(...before));
      const isPast = (item) => item.key > key / 2;
      expect([...tree.values(isPast)]).toEqual(list.filter(isPast));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
