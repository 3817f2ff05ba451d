// The functions that Kubernetes adds to CEL for device selectors.
import type { Environment } from '@marcbachmann/cel-js';
import type { UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { NANOS_PER_UNIT, parseQuantity, Quantity } from '@sluice/api';
import { RE2JS } from 're2js';
import { CHARACTERS_PER_STEP, PARSING_STEPS, spend } from './budget.ts';
import { addCollections } from './collections.ts';
import { addFormats } from './formats.ts';
import { addNetwork } from './network.ts';
import { addTimes } from './times.ts';
import { CelQuantity, CelVersion } from './values.ts';

function addOrder<T>(environment: Environment, type: string, compare: (a: T, b: T) => number): void {
  environment
    .registerFunction(`${type}.compareTo(${type}): int`, (a: T, b: T) => BigInt(compare(a, b)))
    .registerFunction(`${type}.isLessThan(${type}): bool`, (a: T, b: T) => compare(a, b) < 0)
    .registerFunction(`${type}.isGreaterThan(${type}): bool`, (a: T, b: T) => compare(a, b) > 0)
    .registerOperator(`${type} == ${type}`, (a: T, b: T) => compare(a, b) === 0);
}

const signOf = (value: bigint): number => Math.sign(Number(value));
const nanosIn = (value: CelQuantity | bigint): bigint =>
  typeof value === 'bigint' ? value * NANOS_PER_UNIT : value.nanos;
const isInteger = ({ nanos }: CelQuantity): boolean =>
  nanos === BigInt.asIntN(64, nanos / NANOS_PER_UNIT) * NANOS_PER_UNIT;

function addQuantities(environment: Environment): void {
  environment
    .registerType('Quantity', { ctor: CelQuantity, fields: {} })
    .registerFunction('quantity(string): Quantity', (text: string) => {
      spend(PARSING_STEPS);
      return new CelQuantity(parseQuantity(text));
    })
    .registerFunction('isQuantity(string): bool', (text: string) => Quantity.validate(text))
    .registerFunction('sign(Quantity): int', ({ nanos }: CelQuantity) => BigInt(signOf(nanos)))
    .registerFunction('Quantity.sign(): int', ({ nanos }: CelQuantity) => BigInt(signOf(nanos)))
    .registerFunction('Quantity.isInteger(): bool', isInteger)
    .registerFunction('Quantity.asApproximateFloat(): double', ({ nanos }: CelQuantity) => Number(nanos) / 1e9)
    .registerFunction('Quantity.asInteger(): int', (quantity: CelQuantity) => {
      if (!isInteger(quantity)) throw new RangeError('the quantity is not an integer');
      return quantity.nanos / NANOS_PER_UNIT;
    });
  for (const [name, sign] of [
    ['add', 1n],
    ['sub', -1n],
  ] as const) {
    const combine = (a: CelQuantity, b: CelQuantity | bigint): CelQuantity =>
      new CelQuantity(a.nanos + sign * nanosIn(b));
    for (const type of ['Quantity', 'int'])
      environment.registerFunction(`Quantity.${name}(${type}): Quantity`, combine);
  }
  addOrder<CelQuantity>(environment, 'Quantity', (a, b) => signOf(a.nanos - b.nanos));
}

/** Normalising allows a leading `v`, leading zeros, and a missing minor or patch number. */
function versionOf(text: string, normalise = false): CelVersion {
  spend(PARSING_STEPS);
  const parts = normalise ? /^v?(\d+)(?:\.(\d+)(?:\.(\d+)(.*))?)?$/.exec(text) : null;
  const [, major, minor = 0, patch = 0, rest = ''] = parts ?? [];
  const strict = parts ? `${[major, minor, patch].map(Number).join('.')}${rest}` : text;
  const version = new CelVersion(strict);
  if (!strict.startsWith(version.parsed.version)) throw new RangeError(`"${text}" is not a semantic version`);
  return version;
}

function isVersion(text: string, normalise?: boolean): boolean {
  try {
    return versionOf(text, normalise) instanceof CelVersion;
  } catch {
    spend(10 * PARSING_STEPS);
    return false;
  }
}

function addVersions(environment: Environment): void {
  environment.registerType('Semver', { ctor: CelVersion, fields: {} });
  for (const parameters of ['string', 'string, bool']) {
    environment.registerFunction(`semver(${parameters}): Semver`, versionOf);
    environment.registerFunction(`isSemver(${parameters}): bool`, isVersion);
  }
  for (const part of ['major', 'minor', 'patch'] as const) {
    environment.registerFunction(`Semver.${part}(): int`, ({ parsed }: CelVersion) => BigInt(parsed[part]));
  }
  addOrder<CelVersion>(environment, 'Semver', (a, b) => a.parsed.compare(b.parsed));
}

/** More than fit in one expression. Patterns must be literals, so one selector cannot overflow the cache. */
const MOST_PATTERNS = 1024;
const patterns = new Map<string, RE2JS>();

const LARGEST_PATTERN = 20_000;

/** Compiling spells out each `{n}`, so the size is bounded first. Only the counts of groups can multiply. */
function checkSize(source: string): void {
  let [ofGroups, ofOthers] = [1, 1];
  for (const [, group, least, most = 0] of source.matchAll(/(\))?\{(\d+)(?:,(\d*))?\}/g)) {
    const count = Math.max(1, Number(least), Number(most));
    if (group) ofGroups *= count;
    else ofOthers = Math.max(ofOthers, count);
  }
  if (source.length * ofGroups * ofOthers > LARGEST_PATTERN) throw new RangeError('the pattern repeats too much');
}

/** RE2 takes at most one step for each instruction and character. */
function patternFor(text: string, source: string): RE2JS {
  let pattern = patterns.get(source);
  if (!pattern) {
    checkSize(source);
    if (patterns.size >= MOST_PATTERNS) patterns.clear();
    patterns.set(source, (pattern = RE2JS.compile(source)));
  }
  spend(pattern.programSize() * (1 + text.length / CHARACTERS_PER_STEP));
  return pattern;
}

const matches = (text: string, source: string): boolean => patternFor(text, source).test(text);

function findAll(text: string, source: string, most = -1n): string[] {
  const found: string[] = [];
  const matcher = patternFor(text, source).matcher(text);
  while (BigInt(found.length) !== most && matcher.find()) {
    found.push(matcher.group() ?? '');
    patternFor(text, source);
  }
  return found;
}

function replace(text: string, old: string, replacement: string, most = -1n): string {
  let left = most;
  return text.replaceAll(old, () => {
    spend(1 + replacement.length / CHARACTERS_PER_STEP);
    return left === 0n ? old : (left--, replacement);
  });
}

function charAt(text: string, index: bigint): string {
  const character = [...Array.from(text), ''][Number(index)];
  if (character === undefined) throw new RangeError(`index ${index} is out of range`);
  return character;
}

/** The library's own `matches` backtracks and cannot be replaced, so calls to it are renamed to this. */
export const LINEAR_MATCHES = 'matchesInLinearTime';

function addStrings(environment: Environment): void {
  environment
    .registerFunction(`string.${LINEAR_MATCHES}(string): bool`, matches)
    .registerFunction('matches(string, string): bool', matches)
    .registerFunction(
      'string.find(string): string',
      (text: string, source: string) => findAll(text, source, 1n)[0] ?? '',
    )
    .registerFunction('string.findAll(string): list<string>', findAll)
    .registerFunction('string.findAll(string, int): list<string>', findAll)
    .registerFunction('string.replace(string, string): string', replace)
    .registerFunction('string.replace(string, string, int): string', replace)
    .registerFunction('string.charAt(int): string', charAt);
}

function signed({ value }: UnsignedInt): bigint {
  if (BigInt.asIntN(64, value) !== value) throw new RangeError('integer overflow');
  return value;
}

export function addLibrary(environment: Environment): void {
  environment.registerFunction('int(uint): int', signed);
  for (const add of [addQuantities, addVersions, addStrings, addCollections, addNetwork, addTimes, addFormats])
    add(environment);
}
