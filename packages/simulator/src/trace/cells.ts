// Numbers and durations as people and their programs write them. Durations are read as seconds.
import { durationOf, parseQuantity, Quantity } from '@sluice/api';
import { LARGEST_NUMBER } from './trace.ts';

/** The message completes a sentence that starts with the cell's text. */
export class BadCell extends Error {}

/** What a file's separator and header say about its cells. */
export interface Dialect {
  /** Files with semicolons come from locales that write 1.234,5. */
  readonly delimiter: string;
  /** In Slurm's output, 30:00 is half an hour. */
  readonly isSlurm: boolean;
}

export const SECONDS_IN = { milliseconds: 0.001, seconds: 1, minutes: 60, hours: 3600, days: 86_400 } as const;

/** What the heading of a column says about its bare numbers. A suffix is one of a Kubernetes quantity, such as `Gi`. */
export interface Unit {
  readonly time?: keyof typeof SECONDS_IN | 'date';
  readonly suffix?: string;
}

export type CellReader<T> = (text: string, dialect: Dialect, unit: Unit) => T;

/** Rounded to microseconds, since 1.1 * 3600 is a little more than 3960. */
export const inSeconds = (amount: number, { time = 'seconds' }: Unit): number =>
  time === 'seconds' || time === 'date' ? amount : Math.round(amount * SECONDS_IN[time] * 1e6) / 1e6;

const CLASS_NAME = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/i;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** The text with a decimal point, and without separators of thousands. */
function plainDigits(text: string, { delimiter }: Dialect): string {
  if (!/[., '\u00A0\u202F]/.test(text)) return text;
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text) || (delimiter === ';' && /^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(text))) {
    throw new BadCell('may have a decimal mark or a separator of thousands. Write it without the separator');
  }
  const [, mark] = /^[+-]?[1-9]\d{0,2}([., '\u00A0\u202F])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?$/.exec(text) ?? [];
  const isGrouped = mark !== undefined && !/^[+-]?\d+\.\d{3}$/.test(text);
  return (isGrouped ? text.replaceAll(mark, '') : text).replace(',', '.');
}

export function numberOf(text: string, dialect: Dialect): number | undefined {
  const digits = plainDigits(text.replace('\u2212', '-'), dialect);
  return NUMBER.test(digits) ? Number(digits) : undefined;
}

export function wholeOf(text: string, dialect: Dialect): number {
  // sacct shortens 2048 to 2K.
  const [, digits = text, kibi] = /^([\d.]+)(K)$/.exec(text) ?? [];
  const value = (numberOf(digits, dialect) ?? NaN) * (kibi ? 1024 : 1);
  if (Number.isInteger(value) && value >= 0 && value <= LARGEST_NUMBER) return value;
  if (kibi && !Number.isNaN(value)) throw new BadCell('has a count that sacct rounded. Run it with --noconvert');
  throw new BadCell(`is no whole number from 0 to ${LARGEST_NUMBER.toLocaleString('en')}`);
}

export function quantityOf(text: string, dialect: Dialect, { suffix = '' }: Unit): string {
  const [, digits = text, own] = /^(.*\d) ?([kmgtp]i?b|[kmgtp]i|[kKMGTP])$/is.exec(text) ?? [];
  const number = plainDigits(digits, dialect);
  const ending = own ? suffixOf(own) : NUMBER.test(number) ? suffix : '';
  // A quantity has an exponent or a suffix, and never both.
  const quantity = (ending && /e/i.test(number) ? Number(number) : number) + ending;
  if (Quantity.safeParse(quantity).success && parseQuantity(quantity) >= 0n) return quantity;
  throw new BadCell('is no quantity such as 2, 500m or 16Gi');
}

/** `GiB` and `gb` as Kubernetes writes them. A lone `m` is a thousandth. */
export function suffixOf(unit: string): string {
  if (unit === 'm') return unit;
  const letter = unit.charAt(0).toUpperCase();
  return /i/i.test(unit) ? `${letter}i` : letter.replace('K', 'k');
}

export function priorityOf(text: string, dialect: Dialect): number | string {
  const value = numberOf(text, dialect);
  if (value === undefined ? CLASS_NAME.test(text) : Number.isSafeInteger(value)) return value ?? text;
  throw new BadCell('is neither a whole number of at most 15 digits nor the name of a class');
}

export function spanOf(text: string, dialect: Dialect, unit: Unit): number {
  const seconds = secondsOf(text, dialect, unit);
  if (seconds >= 0 && seconds <= LARGEST_NUMBER) return seconds;
  throw new BadCell('is no duration between 0 and 68 years');
}

function secondsOf(text: string, dialect: Dialect, unit: Unit): number {
  const plain = numberOf(text, dialect);
  if (plain !== undefined) return inSeconds(plain, unit);
  const [, slurmDays, slurmHours] = (dialect.isSlurm && /^(\d+)-(\d+)$/.exec(text)) || [];
  if (slurmDays) return (Number(slurmDays) * 24 + Number(slurmHours)) * 3600;
  const [, days, first, second, third] =
    /^(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]\d(?:\.\d+)?)(?::([0-5]\d(?:[.,]\d+)?))?$/.exec(text) ?? [];
  if (first) {
    if (!third && !days && !dialect.isSlurm)
      throw new BadCell('may be hours or minutes. Write it as 01:30:00 or 1h30m');
    const leading = Number(first) * 60 + Number(second);
    return third || days ? Number(days ?? 0) * 86_400 + leading * 60 + Number(third?.replace(',', '.') ?? 0) : leading;
  }
  const compact = text.toLowerCase().replaceAll(' ', '').replaceAll(',', '.');
  const [, wholeDays = 0, rest = compact] = /^(\d+(?:\.\d+)?)d(.*)$/s.exec(compact) ?? [];
  const milliseconds = durationOf(rest || '0');
  if (milliseconds === undefined) throw new BadCell('is no duration such as 90, 1h30m or 01:30:00');
  return Number(wholeDays) * 86_400 + milliseconds / 1000;
}
