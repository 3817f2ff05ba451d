import * as fc from 'fast-check';
import { expect, test } from 'vitest';

import { formatSpan } from './age.ts';
import { alignColumns } from './table.ts';
import { sanitize, sanitizeLines } from './text.ts';

test.each([
  ['an escape sequence', 'a\u001B[2Jb', String.raw`a\u001b[2Jb`],
  ['its one-byte form', 'a\u009B2J', String.raw`a\u009b2J`],
  ['a change of direction', 'a\u202Eb', String.raw`a\u202eb`],
  ['a forged line', 'ok\r\nadmitted', 'ok admitted'],
  ['other scripts', 'größe 队列', 'größe 队列'],
])('text with %s is sanitized', (_, text, want) => {
  expect(sanitize(text)).toBe(want);
});

test('sanitized JSON has the same value', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', '\\', '"', '\n', '\r', '\u001B', '\u007F', '\u009B', '\u2028') });
  const property = fc.property(text, (value) => {
    const printed = sanitizeLines(JSON.stringify({ value }, null, 2));
    expect(printed).toMatch(/^[ -~\n]*$/);
    expect(JSON.parse(printed)).toEqual({ value });
  });
  await fc.assert(property, { seed: 1 });
});

test('columns line up, and a later page keeps the widths of an earlier one', () => {
  const widths = [];
  const first = alignColumns(
    [
      ['NAME', 'N', 'WHY'],
      ['long-name', 0, undefined],
    ],
    widths,
  );
  expect([first, alignColumns([['a\tb', 12, 'x']], widths)].join('\n').split('\n')).toEqual([
    'NAME        N   WHY',
    'long-name   0',
    'a b         12   x',
  ]);
});

test.each([
  [-1, '0s'],
  [119, '119s'],
  [120, '2m'],
  [599, '9m59s'],
  [10_799, '179m'],
  [10_860, '3h1m'],
  [47 * 3600, '47h'],
  [49 * 3600, '2d1h'],
  [729 * 86_400, '729d'],
  [731 * 86_400, '2y1d'],
  [9 * 366 * 86_400, '9y'],
])('%d seconds are %s', (seconds, want) => {
  expect(formatSpan(seconds * 1000)).toBe(want);
});
