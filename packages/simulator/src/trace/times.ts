// Points in time as people and their programs write them, read as seconds since 1970.
import { BadCell, inSeconds, numberOf, type Dialect, type Unit } from './cells.ts';

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const CLOCK =
  /[T ,]{1,3}(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)? ?(AM|PM)? ?(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)?$/i;
const LAST_SECOND = Date.UTC(2200, 0) / 1000;
const NO_TIME = 'is no time such as 2026-01-31T14:00:00Z, or seconds since 1970';

const ISO = /^\d{4}-\d\d-(?:[01]\d|2[0-8])T\d\d:\d\d:\d\dZ?$/;
const COMPACT =
  /^(199\d|20\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(?:[T _-]?([01]\d|2[0-3])([0-5]\d)?([0-5]\d)?(Z|[+-]\d{4})?)?$/;
const DAYS_IN_2000 = 36_526;

/** A time without a zone is UTC. */
export function timeOf(text: string, dialect: Dialect, unit: Unit): number {
  // Most cells are of this form, and every month has those days.
  const time = (ISO.test(text) && Date.parse(`${text.slice(0, 19)}Z`) / 1000) || anyTimeOf(text, dialect, unit);
  if (time >= 0 && time < LAST_SECOND) return time;
  throw new BadCell(`${NO_TIME}, before the year 2200`);
}

function anyTimeOf(text: string, dialect: Dialect, unit: Unit): number {
  const number = numberOf(text, dialect);
  if (number !== undefined && unit.time && unit.time !== 'date') return inSeconds(number, unit);
  const [, year, month, day, hour = '00', minute = '00', second = '00', zone = ''] = COMPACT.exec(text) ?? [];
  if (year && (number === undefined || number >= LAST_SECOND || (unit.time && text.length === 8)))
    return dateOf(`${year}-${month}-${day}T${hour}:${minute}:${second}${zone}`);
  if (number === undefined) return dateOf(text);
  // Thirteen digits are too many for seconds, and are what programs write for milliseconds.
  return number >= 1e12 ? number / 1000 : number;
}

/** Finds out whether all the numbers in a column, which were read as seconds, could also be dates. */
export class DateLookalikes {
  #areCompact = true;
  #areDays = true;
  #hasAny = false;
  /** Whole numbers in the range of a spreadsheet's days are more likely seconds, unless the heading says `date`. */
  #suggestsDays: boolean;

  constructor({ time }: Unit) {
    this.#suggestsDays = time === 'date';
  }

  add(text: string, seconds: number): void {
    this.#hasAny = true;
    this.#areCompact &&= text.length === 8 && Number(text) === seconds && COMPACT.test(text);
    this.#areDays &&= seconds > DAYS_IN_2000 && seconds < 2 * DAYS_IN_2000;
    this.#suggestsDays ||= !Number.isInteger(seconds);
  }

  get form(): 'compact' | 'spreadsheet' | undefined {
    if (!this.#hasAny) return undefined;
    if (this.#areCompact) return 'compact';
    return this.#areDays && this.#suggestsDays ? 'spreadsheet' : undefined;
  }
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
