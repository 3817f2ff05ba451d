// Numbers, durations and times as people and their programs write them. Times and durations are read as seconds.
import { durationOf } from '@sluice/api';

/** The message completes a sentence that starts with the cell's text. */
export class BadCell extends Error {}

/** What a file's separator and header say about its cells. */
export interface Dialect {
  /** Files with semicolons come from locales that write 1.234,5. */
  readonly delimiter: string;
  /** In Slurm's output, 30:00 is half an hour. */
  readonly isSlurm: boolean;
}

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** The text with a decimal point, and without separators of thousands. */
export function plainDigits(text: string, { delimiter }: Dialect): string {
  if (!/[., '\u00A0\u202F]/.test(text)) return text;
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text) || (delimiter === ';' && /^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(text))) {
    throw new BadCell('may have a decimal mark or a separator of thousands. Write it without the separator');
  }
  const [, mark] = /^[+-]?[1-9]\d{0,2}([., '\u00A0\u202F])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?$/.exec(text) ?? [];
  const isGrouped = mark !== undefined && !/^[+-]?\d+\.\d{3}$/.test(text);
  return (isGrouped ? text.replaceAll(mark, '') : text).replace(',', '.');
}

export function numberOf(text: string, dialect: Dialect): number | undefined {
  const digits = plainDigits(text, dialect);
  return NUMBER.test(digits) ? Number(digits) : undefined;
}

export function secondsOf(text: string, dialect: Dialect): number {
  const plain = numberOf(text, dialect);
  if (plain !== undefined) return plain;
  const [, days, first, second, third] =
    /^(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]\d(?:\.\d+)?)(?::([0-5]\d(?:[.,]\d+)?))?$/.exec(text) ?? [];
  if (first) {
    if (!third && !days && !dialect.isSlurm)
      throw new BadCell('may be hours or minutes. Write it as 01:30:00 or 1h30m');
    const parts = third || days ? [first, second, third?.replace(',', '.') ?? 0] : [0, first, second];
    return parts.reduce<number>((total, part) => total * 60 + Number(part), 0) + Number(days ?? 0) * 86_400;
  }
  const compact = text.toLowerCase().replaceAll(' ', '').replaceAll(',', '.');
  const [, wholeDays = 0, rest = compact] = /^(\d+(?:\.\d+)?)d(.*)$/s.exec(compact) ?? [];
  const milliseconds = durationOf(rest || '0');
  if (milliseconds === undefined) throw new BadCell('is no duration such as 90, 1h30m or 01:30:00');
  return Number(wholeDays) * 86_400 + milliseconds / 1000;
}

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const CLOCK =
  /[T ,]{1,3}(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)? ?(AM|PM)? ?(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)?$/i;
const LAST_SECOND = Date.UTC(2200, 0) / 1000;
const NO_TIME = 'is no time such as 2026-01-31T14:00:00Z, or seconds since 1970';

/** A time without a zone is UTC. */
export function timeOf(text: string, dialect: Dialect): number {
  const time = numberOf(text, dialect) ?? dateOf(text);
  if (time >= 0 && time < LAST_SECOND) return time;
  throw new BadCell(NO_TIME);
}

function dateOf(text: string): number {
  const clock = CLOCK.exec(text);
  const [, hour = '0', minute = 0, second = 0, half, sign, zoneHours = 0, zoneMinutes = 0] = clock ?? [];
  const [year, month, day] = dayOf(text.slice(0, clock?.index));
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  const date = new Date(Date.UTC(year, month - 1, day, hours, Number(minute), Number(second)));
  if (date.getUTCMonth() !== month - 1 || date.getUTCDate() !== day) throw new BadCell('is not in the calendar');
  return date.getTime() / 1000 - (sign === '-' ? -60 : 60) * (Number(zoneHours) * 60 + Number(zoneMinutes));
}

function dayOf(text: string): [year: number, month: number, day: number] {
  const parts = text.split(/[-/., ]+/);
  const named = parts.findIndex((part) => MONTHS.includes(part.slice(0, 3).toLowerCase()));
  const [a = NaN, b = NaN, c = NaN] = parts.map((part, index) =>
    index === named ? MONTHS.indexOf(part.slice(0, 3).toLowerCase()) + 1 : Number(part || NaN),
  );
  if (parts.length !== 3 || Number.isNaN(a + b + c)) throw new BadCell(NO_TIME);
  if (a > 999) return [a, b, c];
  if (c > 999 && (named === 1 || (named < 0 && (a > 12 || a === b || text.includes('.'))))) return [c, b, a];
  if (c > 999 && (named === 0 || b > 12)) return [c, a, b];
  throw new BadCell('is ambiguous: the order of day, month and year is unknown. Write dates as 2026-01-31');
}
