import { afterEach, expect, test, vi } from 'vitest';
import { calendarOf } from './calendar.ts';

afterEach(() => vi.unstubAllEnvs());

test('a day on which the clocks change is shorter, and a window is cut to the calendar', () => {
  vi.stubEnv('TZ', 'Europe/Berlin');
  const { days, placeOf } = calendarOf(Date.parse('2027-03-27T12:00:00Z'), 2);
  expect(days.map(({ width }) => Math.round(width * 47))).toEqual([24, 23]);
  expect(placeOf(0, days[1].start)).toEqual({ left: 0, width: 24 / 47 });
  expect(placeOf(Date.parse('2027-03-29T00:00:00Z'), Infinity)).toBeUndefined();
});
