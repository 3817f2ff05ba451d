// Times and spans as people type them.
import { InvalidArgumentError } from 'commander';

const DAY_MS = 86_400_000;
const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS, w: 7 * DAY_MS };
const LONGEST_MS = 36_500 * DAY_MS;
const DATE = /^(\d{4}-\d\d)(?:-(\d\d)(?:[t ](\d\d:\d\d)(:\d\d)?(?:\.\d+)? ?(z|[+-]\d\d:\d\d)?)?)?$/;

function millisecondsOf(text: string): number | undefined {
  if (!/^(\d+(\.\d+)?[smhdw])+$/.test(text)) return undefined;
  const total = text
    .matchAll(/([\d.]+)(\w)/g)
    .reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0);
  return total <= LONGEST_MS ? total : undefined;
}

/** In milliseconds. */
export function span(text: string): number {
  const milliseconds = millisecondsOf(text.trim());
  if (milliseconds) return milliseconds;
  throw new InvalidArgumentError('It must be a span such as 90d, 12h or 4w.');
}

function dateOf(text: string): number | undefined {
  const [, month, day = '01', minute = '00:00', second = ':00', zone = 'z'] = DATE.exec(text) ?? [];
  const time = Date.parse(`${month}-${day}T${minute}${second}${zone.toUpperCase()}`);
  // JavaScript takes the 30th of February for a day in March.
  return month && time >= 0 && new Date(`${month}-${day}`).getUTCDate() === Number(day) ? time : undefined;
}

/** A date or a span before now, as Kubernetes writes times. */
export function pastTime(text: string, now = Date.now()): string {
  const typed = text.trim().toLowerCase();
  const today = now - (now % DAY_MS);
  const words = new Map(Object.entries({ now, today, yesterday: today - DAY_MS }));
  // `3M` is more likely months than minutes.
  const ago = millisecondsOf(text.includes('M') ? '' : typed);
  const time = words.get(typed) ?? (ago === undefined ? dateOf(typed) : Math.max(0, now - ago));
  if (time !== undefined) return `${new Date(time).toISOString().slice(0, 19)}Z`;
  throw new InvalidArgumentError(
    'It must be a date such as 2027-01-31, 2027-01 or 2027-01-31T14:00 (in UTC, unless it ends like +01:00), ' +
      'a span before now such as 7d, 12h or 30m, or today, yesterday or now.',
  );
}
