import * as fc from 'fast-check';
import { expect, test } from 'vitest';

import { mergePatch } from './merge-patch.ts';

test.each([
  { name: 'nothing for equal objects', before: { a: { b: [1] } }, after: { a: { b: [1] } }, want: undefined },
  { name: 'only the changed leaf', before: { a: { b: 1, c: 2 } }, after: { a: { b: 1, c: 3 } }, want: { a: { c: 3 } } },
  { name: 'null for a removed field', before: { a: 1, b: 2 }, after: { b: 2 }, want: { a: null } },
  { name: 'nothing between null and absent', before: { a: null }, after: { b: undefined }, want: undefined },
  { name: 'a changed list whole', before: { a: [1, 2] }, after: { a: [1, 3] }, want: { a: [1, 3] } },
  {
    name: 'nothing for lists that are sent alike',
    before: { a: [{}] },
    after: { a: [{ b: undefined }] },
    want: undefined,
  },
  { name: 'false, zero and empty text', before: {}, after: { a: false, b: 0, c: '' }, want: { a: false, b: 0, c: '' } },
  { name: 'no inherited field', before: {}, after: { constructor: 'x' }, want: { constructor: 'x' } },
])('holds $name', ({ before, after, want }) => {
  expect(mergePatch(before, after)).toEqual(want);
});

test('an exact number is sent whole', () => {
  const patch = mergePatch({ size: JSON.rawJSON('1') }, { size: JSON.rawJSON('9007199254740993') });
  expect(JSON.stringify(patch)).toBe('{"size":9007199254740993}');
});

const isFields = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

function applied(target, patch) {
  if (!isFields(patch)) return patch;
  const result = isFields(target) ? { ...target } : {};
  for (const [field, change] of Object.entries(patch)) {
    if (change === null) delete result[field];
    else result[field] = applied(result[field], change);
  }
  return result;
}

test('applying the patch gives the second object', async () => {
  const { fields } = fc.letrec((tie) => ({
    fields: fc.dictionary(fc.constantFrom('a', 'b', 'c'), tie('value'), { noNullPrototype: true }),
    value: fc.oneof({ maxDepth: 3 }, fc.nat(2), fc.array(fc.nat(1), { maxLength: 2 }), tie('fields')),
  }));
  const holds = (before, after) => {
    expect(applied(before, mergePatch(before, after) ?? {})).toEqual(after);
  };
  await fc.assert(fc.property(fields, fields, holds), { seed: 1, numRuns: 500 });
});
