import { expect, test } from 'vitest';
import { scheduleOf } from './schedule.ts';

function starts(expression, zone, from, count) {
  const next = scheduleOf(expression, zone);
  let time = Date.parse(from);
  return Array.from({ length: count }, () => new Date((time = next(time))).toISOString().slice(5, 16));
}

test.each([
  ['weekdays only', '0 20 * * 1-5', undefined, '2027-01-01T20:00Z', ['01-04T20:00', '01-05T20:00']],
  ['either kind of day', '0 0 15 * mon', 'UTC', '2027-01-10T00:00Z', ['01-11T00:00', '01-15T00:00', '01-18T00:00']],
  ['a macro', '@monthly', 'Asia/Kolkata', '2027-01-01T00:00Z', ['01-31T18:30', '02-28T18:30']],
  ['a step from a value', '50/5 3 ? * *', 'UTC', '2027-01-01T00:00Z', ['01-01T03:50', '01-01T03:55', '01-02T03:50']],
  ['the local hour in summer', '0 20 * * *', 'Europe/Berlin', '2027-03-27T00:00Z', ['03-27T19:00', '03-28T18:00']],
  ['no skipped time', '30 2 * * *', 'Europe/Berlin', '2027-03-27T00:00Z', ['03-27T01:30', '03-29T00:30']],
  ['a repeated time twice', '30 2 * * *', 'Europe/Berlin', '2027-10-31T00:00Z', ['10-31T00:30', '10-31T01:30']],
  ['across two changes', '0 12 1 12 *', 'America/New_York', '2027-01-01T00:00Z', ['12-01T17:00']],
])('a schedule has %s', (_, expression, zone, from, want) => {
  expect(starts(expression, zone, from, want.length)).toEqual(want);
});

test.each([
  ['Europe/Berlin', '2027-03-27'],
  ['Europe/Berlin', '2027-10-30'],
  ['America/Santiago', '2027-09-04'],
  ['Australia/Lord_Howe', '2027-04-03'],
])('in %s from %s it starts whenever the clocks show its time', (timeZone, day) => {
  const clock = new Intl.DateTimeFormat('en-GB', { timeZone, hour: 'numeric', minute: 'numeric', hourCycle: 'h23' });
  const times = Array.from({ length: 3 * 96 }, (_, quarter) => Date.parse(day) + quarter * 900_000);
  const due = times.filter((time) => /^0?[0-3]:(15|45)$/.test(clock.format(time)));
  const next = scheduleOf('15,45 0-3 * * *', timeZone);
  for (const time of times.filter((each) => each < due.at(-1)))
    expect(next(time)).toBe(due.find((each) => each > time));
});
