import { expect, test } from 'vitest';
import { backoff } from './backoff.ts';

test.each([
  { earlier: 0, first: 60, want: 60 },
  { earlier: 2, first: 60, want: 240 },
  { earlier: 6, first: 60, want: 3600 },
  { earlier: 5000, first: 60, want: 3600 },
  { earlier: 5000, first: 0, want: 0 },
])('after $earlier attempts, a delay of $first is $want', ({ earlier, first, want }) => {
  expect(backoff(earlier, first, 3600)).toBe(want);
});
