import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED } from '../../test/objects.ts';
import { durationOf } from './duration.ts';

test.each([
  ['0', 0],
  ['-0s', 0],
  ['1.1s', 1100],
  ['+.5m', 30_000],
  ['-1h30m', -5_400_000],
  ['2ms', 2],
  ['1500µs', 1.5],
  ['1ns', 0.000001],
])('%s is %s ms', (text, milliseconds) => {
  expect(durationOf(text)).toBe(milliseconds);
});

test.each(['', '-', '5', 's', '1d', '5M', '1h 30m', '1h-30m', '1e3s', '3000000h'])('%j is refused', (text) => {
  expect(durationOf(text)).toBeUndefined();
});

test('terms add up, in any order', async () => {
  const units = fc.constantFrom(['ms', 1], ['s', 1000], ['m', 60_000], ['h', 3_600_000]);
  const property = fc.property(fc.array(fc.tuple(fc.nat(10_000), units), { minLength: 1 }), (terms) => {
    const text = terms.map(([count, [unit]]) => `${count}${unit}`).join('');
    expect(durationOf(text)).toBe(terms.reduce((sum, [count, [, size]]) => sum + count * size, 0));
  });
  await fc.assert(property, SEEDED);
});

test('any text is a duration exactly if it follows the grammar, and then has a value within the bound', async () => {
  const grammar = /^[+-]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h))+)$/;
  const piece = fc.constantFrom(...'017.+-smhnuµde \n'.split(''), '1s', '2h');
  const property = fc.property(fc.string({ unit: piece, maxLength: 6 }), (text) => {
    expect(Math.abs(durationOf(text)) < 2 ** 63 / 1e6).toBe(grammar.test(text));
  });
  await fc.assert(property, { ...SEEDED, numRuns: 3000 });
});

test.each(['1'.repeat(1e6), '.'.repeat(1e6), `${'9'.repeat(1e6)}s`])('a million characters are refused: %#', (text) => {
  expect(durationOf(text)).toBeUndefined();
});
