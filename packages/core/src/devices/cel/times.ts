// Timestamps and durations. The library has the types, but its parsers are lax or slow, and so are its time zones.
import type { Environment } from '@marcbachmann/cel-js';
import type { Duration } from '@marcbachmann/cel-js/evaluator';
import { z } from 'zod';
import { PARSING_STEPS, spend } from './budget.ts';
import { nanosOf } from './comparing.ts';

const TIMESTAMP = 'google.protobuf.Timestamp';
const DURATION = 'google.protobuf.Duration';
const DAY_MS = 86_400_000;

const DATE_TIME = z.regexes.datetime({ offset: true });

export const isDateTime = (value: unknown): value is string => typeof value === 'string' && DATE_TIME.test(value);

function timestampOf(value: unknown): Date {
  spend(PARSING_STEPS);
  const ms = typeof value === 'bigint' ? Number(value) * 1000 : isDateTime(value) ? Date.parse(value) : NaN;
  const time = value instanceof Date ? value : new Date(ms);
  if (time.getUTCFullYear() >= 1 && time.getUTCFullYear() <= 9999) return time;
  throw new RangeError('timestamp() takes seconds, or a time such as 2026-01-31T12:00:00Z');
}

const DURATION_TEXT = /^[-+]?((\d{1,19}(\.\d{0,19})?|\.\d{1,19})(ns|us|µs|ms|s|m|h)){1,8}$/;

/** The argument of `duration`, in a form that the library parses quickly. */
function checkedDuration(text: string): string {
  spend(PARSING_STEPS + text.length);
  if (/^[-+]?0$/.test(text)) return '0s';
  if (DURATION_TEXT.test(text)) return text;
  throw new RangeError(`"${text}" is not a duration`);
}

export const timestampText = (time: Date): string => time.toISOString().replace(/\.?0*Z$/, 'Z');
export const durationText = (duration: Duration): string => `${Number(nanosOf(duration)) / 1e9}s`;

/** Making a formatter takes as long as this many steps, which limits how many zones one selector can name. */
const ZONE_STEPS = 400;
const MOST_ZONES = 1024;
const zones = new Map<string, Intl.DateTimeFormat>();

function offsetIn(zone: string, time: Date): string {
  let format = zones.get(zone);
  if (!format) {
    if (zones.size >= MOST_ZONES) zones.clear();
    zones.set(zone, (format = new Intl.DateTimeFormat('en', { timeZone: zone, timeZoneName: 'longOffset' })));
  }
  return format.format(time);
}

/** The time at which UTC's clocks show what the zone's do at `time`. */
function inZone(time: Date, zone: string): Date {
  spend(ZONE_STEPS);
  const offset = zone.includes(':') ? zone : offsetIn(zone, time);
  const [, sign, hours = 0, minutes = 0] = /([-+]?)(\d\d?):(\d\d)/.exec(offset) ?? [];
  return new Date(time.getTime() + (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000);
}

function dayOfYear(time: Date): bigint {
  const sameTimeOnFirstDay = new Date(time).setUTCMonth(0, 1);
  return BigInt((time.getTime() - sameTimeOnFirstDay) / DAY_MS);
}

export function addTimes(environment: Environment): void {
  environment
    .registerFunction(`timestamp_of(dyn): ${TIMESTAMP}`, timestampOf)
    .registerFunction('checked_duration(string): string', checkedDuration)
    .registerFunction(`in_zone(${TIMESTAMP}, string): ${TIMESTAMP}`, inZone)
    .registerFunction(`${TIMESTAMP}.day_of_year(): int`, dayOfYear)
    .registerFunction(`string(${TIMESTAMP}): string`, timestampText)
    .registerFunction(`string(${DURATION}): string`, durationText)
    .registerFunction(`int(${TIMESTAMP}): int`, (time: Date) => BigInt(Math.floor(time.getTime() / 1000)))
    .registerFunction(`int(${DURATION}): int`, (duration: Duration) => nanosOf(duration));
}
