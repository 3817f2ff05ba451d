import { afterEach, expect, test, vi } from 'vitest';

import { Alarm } from './alarm.ts';
import { delayAfter } from './backoff.ts';
import { sleep, systemClock } from './clock.ts';
import { KeyQueue } from './key-queue.ts';
import { RateLimit } from './rate-limit.ts';

afterEach(() => void vi.useRealTimers());

test.each([
  { failures: 1, roll: 0, want: 100 },
  { failures: 3, roll: 0, want: 400 },
  { failures: 3, roll: 1, want: 200 },
  { failures: 5000, roll: 0, want: 1000 },
])('the backoff after $failures failures with a roll of $roll is $want ms', ({ failures, roll, want }) => {
  expect(delayAfter(failures, { firstMs: 100, longestMs: 1000 }, () => roll)).toBe(want);
});

test('a rate limit lets a burst through, spaces the rest, and saves up no more than a burst', () => {
  const limit = new RateLimit(10, 2);
  expect([0, 0, 0, 0, 9000, 9000, 9000].map((now) => limit.take(now))).toEqual([0, 0, 100, 200, 0, 0, 100]);
});

test('a key queue holds each key once, and works again after it has run empty', () => {
  const queue = new KeyQueue();
  for (const key of ['a', 'b', 'a', 'c']) queue.add(key);
  queue.delete('b');
  expect([queue.shift(), queue.shift(), queue.shift()]).toEqual(['a', 'c', undefined]);
  queue.add('a');
  expect([queue.size, queue.shift()]).toEqual([1, 'a']);
});

test('a timer of more than 25 days waits its full time', () => {
  vi.useFakeTimers();
  const run = vi.fn();
  systemClock.after(2 ** 32, run);
  vi.advanceTimersByTime(2 ** 32 - 1);
  expect(run).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(run).toHaveBeenCalledOnce();
});

test('an alarm rings once, at the time that was set last', () => {
  vi.useFakeTimers();
  const rings = [];
  const start = performance.now();
  const alarm = new Alarm(systemClock, () => rings.push(performance.now() - start));
  alarm.set(start + 100);
  alarm.set(start + 300);
  vi.advanceTimersByTime(1000);
  expect([rings, alarm.isSet]).toEqual([[300], false]);
});

test('a sleep that is aborted leaves no timer', async () => {
  vi.useFakeTimers();
  const stop = new AbortController();
  const sleeping = sleep(systemClock, 60_000, stop.signal);
  stop.abort();
  await sleeping;
  expect(vi.getTimerCount()).toBe(0);
});
