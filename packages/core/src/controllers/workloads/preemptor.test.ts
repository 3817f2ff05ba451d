import { expect, test } from 'vitest';
import { formatPreemptor, preemptorIn, preemptorOf } from './preemptor.ts';

const at = (minute) => `2026-01-01T12:0${minute}:00Z`;
const event = (name, minute, reason = 'Preempted') => ({ reason, lastTimestamp: at(minute), related: { name } });

test.each([
  ['the newest Event', 'True', [event('old', 1), event('new', 5), event('other', 6, 'Admitted')], 'new'],
  ['nobody while only an earlier preemption has its Event', 'True', [event('old', 1)], undefined],
  ['the newest Event after a new admission too', 'False', [event('new', 2), event('old', 1)], 'new'],
])('the preemptor is %s', (_, status, events, want) => {
  const victim = { status: { conditions: [{ type: 'Preempted', status, lastTransitionTime: at(5) }] } };
  expect(preemptorOf(victim, events)?.name).toBe(want);
});

test.each(['', ', under PreemptionConfig strict'])('a message that ends in %j names its preemptor', (end) => {
  const message = `Preempted for ${formatPreemptor('team/urgent', 'main')}${end}`;
  expect(preemptorIn(message)).toEqual({ key: 'team/urgent', clusterQueue: 'main' });
});
