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
