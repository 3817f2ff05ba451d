import { expect, test } from 'vitest';
import { compareAmounts, formatAmount, formatRanks } from './format.ts';

test.each([
  ['cpu', 0.003, '3m'],
  ['cpu', 0, '0'],
  ['cpu', 1.003, '1.003'],
  ['memory', 2 ** 29, '512 MiB'],
  ['example.com/gpu', 1200, '1,200'],
])('%s of %d is %s', (resource, amount, text) => expect(formatAmount(resource, amount)).toBe(text));

test('amounts sort by size, accelerators first', () => {
  const inOrder = [{}, { memory: 2 ** 29 }, { memory: 2 ** 41 }, { cpu: 0.5 }, { cpu: 1000 }, { 'a.io/gpu': 1 }];
  expect(inOrder.toReversed().sort(compareAmounts)).toEqual(inOrder);
});

test.each([
  [[3], 'rank 3'],
  [[0, 1, 2, 5, 7, 8], 'ranks 0–2, 5, 7–8'],
])('%j are %s', (ranks, text) => expect(formatRanks(ranks)).toBe(text));
