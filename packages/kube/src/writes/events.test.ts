import { expect, test } from 'vitest';

import { systemClock } from '../runtime/clock.ts';
import { Events, mostWaitingEvents } from './events.ts';

const report = (message) => ({ object: { metadata: { name: 'a' } }, type: 'Normal', reason: 'Tested', message });

test('repeats are merged, and past the limit Events are dropped and counted', () => {
  const events = new Events(systemClock, Math.random);
  for (let index = 0; index < 3; index++) events.add(report('again'));
  expect(events.size).toBe(1);
  for (let index = 0; index <= mostWaitingEvents; index++) events.add(report(`${index}`));
  expect([events.size, events.dropped]).toEqual([mostWaitingEvents, 2]);
});

test('the lag is the wait of the Event that was last sent, until none waits', async () => {
  let now = 0;
  const events = new Events({ ...systemClock, monotonic: () => now }, Math.random);
  for (const message of ['first', 'second', 'first', 'third']) {
    events.add(report(message));
    now += 1000;
  }
  const lags = [];
  while (events.size > 0) {
    await events.sendNext({ create: async () => ({}) }, 1000);
    lags.push(events.lagMs);
  }
  expect(lags).toEqual([4000, 3000, 0]);
});
