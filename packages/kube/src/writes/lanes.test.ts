import { expect, test } from 'vitest';

import { Lanes, lanes } from './lanes.ts';

function sentAtOnce(lane, waiting) {
  const all = new Lanes((other) => waiting[other] ?? 0);
  while (all.wait(lane, 0) === 0) all.enter(lane, 0);
  return all.inFlight[lane];
}

test.each([
  { name: 'a calm cluster', waiting: {}, want: [16, 16, 8, 4] },
  { name: 'many starts', waiting: { act: 100 }, want: [16, 6, 1, 1] },
  { name: 'many admissions', waiting: { admit: 100 }, want: [16, 16, 1, 1] },
  { name: 'many Events', waiting: { events: 100 }, want: [16, 16, 8, 4] },
])('with $name, no lane starves and only lower ones yield', ({ waiting, want }) => {
  expect(lanes.map((lane) => sentAtOnce(lane, waiting))).toEqual(want);
});

test('a pause holds a lane and those below it', () => {
  const all = new Lanes(() => 0);
  all.pause('report', 1000);
  expect(lanes.map((lane) => all.wait(lane, 400))).toEqual([0, 0, 600, 600]);
});
