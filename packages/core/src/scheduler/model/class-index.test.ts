import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ClassIndex } from './class-index.ts';

const [CPU, MEMORY] = [{ resource: 'cpu' }, { resource: 'memory' }];
const amounts = fc.tuple(fc.bigInt(1n, 100n), fc.bigInt(1n, 100n));
const anyCondition = fc.record({
  flavor: fc.constantFrom('f', 'g'),
  charges: amounts.map((both) => [CPU, MEMORY].map((flavorResource, i) => ({ flavorResource, amount: both[i] }))),
  heldBack: fc.option(fc.nat(100), { nil: undefined, freq: 2 }),
  priority: fc.constant(0),
});
const anyStep = fc.record({
  queueTime: fc.nat(80),
  isDeleted: fc.constantFrom(false, false, false, true),
  conditions: fc.array(anyCondition, { maxLength: 2 }),
  free: amounts,
  longest: fc.nat(100),
  after: fc.integer({ min: -40, max: 60 }),
});

test('it finds the class that a walk through the queue would, after any changes', async () => {
  const property = fc.property(fc.array(anyStep, { minLength: 100, maxLength: 200 }), (steps) => {
    const [index, classes] = [new ClassIndex(), []];
    for (const { queueTime, isDeleted, conditions, free, longest, after } of steps) {
      const known = classes[queueTime];
      const place = { facts: { priority: 0, queueTime, uid: '', key: '' } };
      if (!known) index.add((classes[queueTime] = { place, isInadmissible: true, conditions }));
      else if (!isDeleted) index.touch(Object.assign(known, { conditions }));
      else {
        index.delete(known);
        classes[queueTime] = undefined;
      }
      const passes = ({ charges, heldBack = 0 }) =>
        heldBack <= longest && charges.every(({ amount }, i) => amount <= free[i] / 2n);
      const isPast = (eqClass) => eqClass.place.facts.queueTime > after;
      expect(index.find(passes, isPast)).toBe(
        classes.find((each) => each && isPast(each) && each.conditions.some(passes)),
      );
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
