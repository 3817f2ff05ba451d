import { expect, test } from 'vitest';

import { Lanes, lanes } from './lanes.ts';

function sentAtOnce(lane, waiting, lagMs = 0) {
  const all = new Lanes(
    (other) => waiting[other] ?? 0,
    () => lagMs,
  );
  while (all.wait(lane, 0) === 0) all.enter(lane, 0);
  return all.inFlight[lane];
}

test.each([
  { name: 'an idle cluster', waiting: {}, want: [16, 16, 4, 8] },
  { name: 'many starts', waiting: { act: 100 }, want: [16, 6, 1, 1] },
  { name: 'many admissions', waiting: { admit: 100 }, want: [16, 16, 1, 1] },
  { name: 'many Events', waiting: { events: 100 }, want: [16, 16, 4, 8] },
  { name: 'overdue Events', waiting: { admit: 100 }, lagMs: 50_000, want: [16, 16, 1, 32] },
])('with $name, no lane starves and only lower ones yield', ({ waiting, lagMs, want }) => {
  expect(lanes.map((lane) => sentAtOnce(lane, waiting, lagMs))).toEqual(want);
});

test('reports stay slow through a short gap in a burst', () => {
  const waiting = { admit: 100 };
  const all = new Lanes(
    (lane) => waiting[lane] ?? 0,
    () => 0,
  );
  all.enter('report', 0);
  waiting.admit = 0;
  expect([all.wait('report', 200), all.wait('report', 600)]).toEqual([Infinity, 0]);
});

test.each([
  { lane: 'admit', took: 10, want: 0 },
  { lane: 'admit', took: 200, want: Infinity },
  { lane: 'events', took: 200, want: 0 },
])('after a write in $lane that took $took ms, a second report waits $want', ({ lane, took, want }) => {
  const all = new Lanes(
    () => 0,
    () => 0,
  );
  all.enter('report', 0);
  all.enter(lane, 0);
  all.leave(lane, 0, took);
  expect(all.wait('report', took)).toBe(want);
});

test('a pause holds a lane and those below it', () => {
  const all = new Lanes(
    () => 0,
    () => 0,
  );
  all.pause('report', 1000);
  expect(lanes.map((lane) => all.wait(lane, 400))).toEqual([0, 0, 600, 600]);
});
