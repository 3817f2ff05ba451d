// What the values of flags may be.
import { Option, InvalidArgumentError } from 'commander';

/** For a flag that may be repeated. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** For a flag that may be repeated, and that also takes several values with commas between them. */
export function commaList(value: string, earlier: string[] = []): string[] {
  const items = value.split(',').map((item) => item.trim());
  return [...earlier, ...items.filter(Boolean)];
}

/** As `commaList`, for `key=value,key=value`. */
export function pairList(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const pairs = commaList(value).map((pair): [string, string] => {
    const [, key, text = ''] = /^([^=]+)=(.*)$/.exec(pair) ?? [];
    if (!key) throw new InvalidArgumentError(`${JSON.stringify(pair)} must have the form key=value.`);
    return [key.trim(), text.trim()];
  });
  return { ...earlier, ...Object.fromEntries(pairs) };
}

/** For `--flag=true` and `--flag=false`. */
export function trueOrFalse(value: string): boolean {
  if (/^(true|t|1)$/i.test(value)) return true;
  if (/^(false|f|0)$/i.test(value)) return false;
  throw new InvalidArgumentError('It must be true or false.');
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

export const outputOption = (description: string, ...formats: string[]): Option =>
  new Option('-o, --output <format>', description).choices(formats);
