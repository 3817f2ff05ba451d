// Schedules as a CronJob has them. Times are in milliseconds since the epoch.
import { Cron } from 'croner';

/** The first start after a time, or Infinity. */
export type Schedule = (after: number) => number;

const VALUE = String.raw`(\d+|[a-z]{3})`;
const RANGE = String.raw`([*?]|${VALUE}(-${VALUE})?)(/\d+)?`;
const FIELD = `${RANGE}(,${RANGE})*`;
/** The library also reads seconds, years, `L`, `W` and `#`, which a CronJob refuses. */
const SYNTAX = new RegExp(
  String.raw`^(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|${FIELD}(\s+${FIELD}){4})$`,
  'i',
);
/** No zone changes its offset and changes it back within this time. */
const WEEK = 7 * 86_400_000;

/** Reads the fields as times in UTC. Throws if one is out of range. */
const cronOf = (expression: string): Cron => new Cron(expression.trim(), { utcOffset: 0, sloppyRanges: true });

/** What is wrong with a schedule, if anything. */
export function problemOfSchedule(expression: string): string | undefined {
  if (/^\s*(CRON_)?TZ=/.test(expression)) return 'must not name a zone. Set spec.timeZone';
  if (!SYNTAX.test(expression.trim())) return 'must be five cron fields such as "0 20 * * 1-5", or one such as @daily';
  try {
    return cronOf(expression).nextRun(new Date(0)) ? undefined : 'names no day that exists';
  } catch (error) {
    return `is out of range: ${(error as Error).message.replace(/^\w+: /, '')}`;
  }
}

const formatIn = (timeZone: string): Intl.DateTimeFormat =>
  new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });

/** Whether it is a name of the IANA database, such as `Europe/Berlin`. */
export function isTimeZone(name: string): boolean {
  try {
    return /^[a-z]/i.test(name) && formatIn(name) !== undefined;
  } catch {
    return false;
  }
}

/**
 * It starts at every instant at which the zone's clocks show a time that matches. So, as with a CronJob, a time that
 * the clocks skip has no start, and one that they repeat has two. The expression and the zone must be valid.
 */
export function scheduleOf(expression: string, timeZone = 'UTC'): Schedule {
  const [cron, format] = [cronOf(expression), formatIn(timeZone)];
  const offsetAt = (time: number): number => {
    const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(time)) ?? [];
    return (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
  };
  /** The last instant up to `until` before the zone leaves the offset that it has at `from`. */
  const endOfOffset = (offset: number, from: number, until: number): number => {
    let [low, high] = [from, from];
    while (offsetAt((high = Math.min(low + WEEK, until))) === offset) if ((low = high) === until) return until;
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (offsetAt(middle) === offset) low = middle;
      else high = middle;
    }
    return low;
  };
  return (after) => {
    for (let from = Math.floor(after); ;) {
      const offset = offsetAt(from + 1);
      const time = (cron.nextRun(new Date(from + offset))?.getTime() ?? Infinity) - offset;
      from = time < Infinity ? endOfOffset(offset, from + 1, time) : time;
      if (from === time) return time;
    }
  };
}
