import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED } from '../../test/objects.ts';
import { isEquivalent } from './equivalence.ts';

test.each([
  [{ metadata: { creationTimestamp: null }, env: [], tty: false, image: '' }, {}, true],
  [{ requests: { cpu: 0.5, memory: '1024Mi' } }, { requests: { memory: '1Gi', cpu: '500m' } }, true],
  [{ requests: { cpu: 1 } }, { requests: { cpu: 2 } }, false],
  [{ requests: { cpu: 0 } }, {}, false],
  [{ nodeSelector: { worker: '' } }, {}, false],
  [{ nodeSelector: {}, labels: null }, {}, true],
  [{ labels: { limits: '1000m' } }, { labels: { limits: '1' } }, false],
  [{ value: '1000m' }, { value: '1' }, false],
  [{ args: ['a', 'b'] }, { args: ['b', 'a'] }, false],
  [{ containers: [{}] }, { containers: [] }, false],
  [{ a: {} }, { a: 'b' }, false],
])('%j against %j is %s', (left, right, want) => {
  expect([isEquivalent(left, right), isEquivalent(right, left)]).toEqual([want, want]);
});

test('any value is equivalent to its copy', async () => {
  const property = fc.property(fc.json(), (json) => {
    expect(isEquivalent(JSON.parse(json), JSON.parse(json))).toBe(true);
  });
  await fc.assert(property, SEEDED);
});
