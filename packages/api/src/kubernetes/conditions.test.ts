import { expect, test } from 'vitest';
import { condition } from '../../test/objects.ts';
import { shorten, withCondition } from './conditions.ts';

const NOW = Date.parse('2026-02-03T04:05:06.789Z');
const stored = Object.freeze([condition('Admitted'), condition('PodsReady')]);

test.each([
  { name: 'a new reason keeps the time', type: 'Admitted', status: 'True', index: 0, time: '2026-01-01T00:00:00Z' },
  { name: 'a new status moves the time', type: 'Admitted', status: 'False', index: 0, time: '2026-02-03T04:05:06Z' },
  { name: 'a new type goes last', type: 'Finished', status: 'True', index: 2, time: '2026-02-03T04:05:06Z' },
])('$name', ({ type, status, index, time }) => {
  const change = { type, status, reason: 'Changed', message: 'It changed.' };
  expect(withCondition(stored, change, NOW)).toEqual(
    stored.toSpliced(index, 1, { ...change, lastTransitionTime: time }),
  );
});

test('a message is cut to what the CRD accepts', () => {
  const [{ message }] = withCondition(undefined, { ...condition('Evicted'), message: 'x'.repeat(40_000) }, NOW);
  expect(message).toHaveLength(32_768);
});

test.each([
  ['0123456789', '0123456789'],
  ['0123456789a', '012345 ...'],
  ['😀😀😀', '😀 ...'],
])('%s in ten bytes is %s', (message, want) => {
  expect(shorten(message, 10)).toBe(want);
});
