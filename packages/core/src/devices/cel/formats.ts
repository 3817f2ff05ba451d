// Kubernetes' named formats of strings, and CEL's `format` and `strings.quote`.
import { Optional, type Environment } from '@marcbachmann/cel-js';
import { Duration, UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue } from '@sluice/api';
import { z } from 'zod';
import { PARSING_STEPS, spend } from './budget.ts';
import { entriesOf } from './comparing.ts';
import { parseUrl } from './network.ts';
import { durationText, isDateTime, timestampText } from './times.ts';

type Test = (text: string) => boolean;

const isDns1035Label: Test = (text) => isDnsLabel(text) && /^[a-z]/.test(text);
/** A prefix may end in a dash. */
const asPrefix =
  (test: Test): Test =>
  (text) =>
    test(text.replace(/.-$/, 'a'));

export const FORMATS: ReadonlyMap<string, Test> = new Map<string, Test>([
  ['dns1123Label', isDnsLabel],
  ['dns1123Subdomain', isDnsSubdomain],
  ['dns1035Label', isDns1035Label],
  ['dns1123LabelPrefix', asPrefix(isDnsLabel)],
  ['dns1123SubdomainPrefix', asPrefix(isDnsSubdomain)],
  ['dns1035LabelPrefix', asPrefix(isDns1035Label)],
  ['qualifiedName', isLabelKey],
  ['labelValue', isLabelValue],
  ['uri', (text) => parseUrl(text) !== undefined],
  ['uuid', (text) => /^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i.test(text)],
  ['byte', (text) => text !== '' && z.regexes.base64.test(text)],
  ['date', (text) => z.regexes.date.test(text)],
  ['datetime', isDateTime],
]);

class CelFormat {
  readonly identity: string;

  constructor(name: string) {
    this.identity = name;
  }
}

function validate({ identity }: CelFormat, text: string): Optional {
  spend(PARSING_STEPS);
  return Optional.of(FORMATS.get(identity)?.(text) ? undefined : [`is not a valid ${identity}`]);
}

const ESCAPES = new Map(
  Array.from('\u0007\b\f\n\r\t\v\\"', (character, index) => [character, `\\${'abfnrtv\\"'[index]}`]),
);

function quote(text: string): string {
  spend(text.length / 4);
  return `"${Array.from(text, (character) => ESCAPES.get(character) ?? character).join('')}"`;
}

function textOf(value: unknown): string {
  spend(1);
  if (typeof value !== 'object' || value === null || value instanceof UnsignedInt) return String(value);
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if (value instanceof Date) return timestampText(value);
  if (value instanceof Duration) return durationText(value);
  if (Array.isArray(value)) return `[${value.map(literalOf).join(', ')}]`;
  const entries = entriesOf(value)?.map(([key, inner]) => `${literalOf(key)}:${literalOf(inner)}`);
  if (!entries) throw new TypeError('%s cannot show such a value');
  return `{${entries.sort().join(', ')}}`;
}

/** Within a list or a map, a value is shown as it would be written. */
function literalOf(value: unknown): string {
  if (typeof value === 'string') return quote(value);
  if (typeof value === 'number') return value.toFixed(6);
  if (value instanceof Uint8Array) return `b${quote(textOf(value))}`;
  if (value instanceof Date) return `timestamp(${quote(textOf(value))})`;
  return value instanceof Duration ? `duration(${quote(textOf(value))})` : textOf(value);
}

const RADIXES: Readonly<Record<string, number>> = { b: 2, o: 8, d: 10, x: 16 };

function clauseOf(verb: string, precision: number, value: unknown): string {
  const [integer, radix] = [value instanceof UnsignedInt ? value.value : value, RADIXES[verb]];
  if (verb === 's') return textOf(value);
  if (verb === 'X') return clauseOf('x', precision, value).toUpperCase();
  if (typeof integer === 'bigint' && radix) return integer.toString(radix);
  if (verb === 'b' && typeof value === 'boolean') return String(Number(value));
  if (verb === 'x' && (typeof value === 'string' || value instanceof Uint8Array))
    return Buffer.from(value).toString('hex');
  const number = typeof value === 'string' && /^(NaN|-?Infinity)$/.test(value) ? Number(value) : value;
  if ((verb !== 'f' && verb !== 'e') || typeof number !== 'number')
    throw new TypeError(`%${verb} cannot show such a value`);
  // Kubernetes prints numbers as American English does, and takes the precision of %e for a width.
  if (verb === 'e') return (nameOf(number) ?? scientific(number)).padStart(precision);
  return (
    nameOf(number) ?? number.toFixed(precision).replace(/\d+/, (whole) => whole.replaceAll(/\B(?=(\d{3})+$)/g, ','))
  );
}

const nameOf = (number: number): string | undefined =>
  Number.isFinite(number) ? undefined : String(number).replace('Infinity', '∞');

function scientific(number: number): string {
  const [digits, exponent] = number.toExponential(6).split('e');
  const raised = String(Math.abs(Number(exponent)))
    .padStart(2, '0')
    .replaceAll(/\d/g, (digit) => '⁰¹²³⁴⁵⁶⁷⁸⁹'.charAt(Number(digit)));
  return `${digits}×10${Number(exponent) < 0 ? '⁻' : ''}${raised}`;
}

function format(template: string, values: readonly unknown[]): string {
  let next = 0;
  return template.replaceAll(/%(?:\.(\d{1,2}))?(.?)/gs, (_, precision: string | undefined, verb: string) => {
    spend(PARSING_STEPS);
    if (verb === '%') return verb;
    if (next >= values.length) throw new RangeError('format() has too few values');
    return clauseOf(verb, Number(precision ?? 6), values[next++]);
  });
}

export function addFormats(environment: Environment): void {
  environment
    .registerType('Format', { ctor: CelFormat, fields: {} })
    .registerFunction('format_named(string): optional<Format>', (name: string) =>
      Optional.of(FORMATS.has(name) ? new CelFormat(name) : undefined),
    )
    .registerFunction('Format.validate(string): optional<list<string>>', validate)
    .registerFunction('strings_quote(string): string', quote)
    .registerFunction('string.format(list): string', format);
  for (const name of FORMATS.keys())
    environment.registerFunction(`format_${name}(): Format`, () => new CelFormat(name));
}
