import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { shareEqualParts } from './share-equal-parts.ts';

test('equal parts are shared, also within a list that differs', () => {
  const podOf = (seed) => ({ volumes: [{ name: 'data' }], env: [{ name: 'HOME' }, { name: 'SEED', value: seed }] });
  const model = podOf('1');
  const shared = shareEqualParts(podOf('2'), model);
  expect(shared).toEqual(podOf('2'));
  expect(shared.volumes).toBe(model.volumes);
  expect(shared.env[0]).toBe(model.env[0]);
  expect(shareEqualParts(podOf('1'), model)).toBe(model);
});

test('nesting as deep as the API server allows does no harm', () => {
  const text = `${'['.repeat(10_000)}${']'.repeat(10_000)}`;
  expect(shareEqualParts(JSON.parse(text), JSON.parse(text))).toHaveLength(1);
});

test('neither value changes its meaning', async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(0, '0', null),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('0', 'a', 'constructor'), tie('value'), { noNullPrototype: true }),
    ),
  }));
  const holds = (fresh, model) => {
    const before = JSON.stringify(model);
    expect(shareEqualParts(structuredClone(fresh), model)).toEqual(fresh);
    expect(JSON.stringify(model)).toBe(before);
  };
  await fc.assert(fc.property(value, value, holds), { seed: 1, numRuns: 2000 });
});
