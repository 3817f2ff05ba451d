import { z } from 'zod';

const NUMBER = String.raw`(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))`;
const SYNTAX = new RegExp(String.raw`^(\+|-)?${NUMBER}(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?${NUMBER}))?$`);
const EXPECTED = 'must be a quantity such as 2, 500m or 1.5Gi';

/** A Kubernetes quantity as it was written. `parseQuantity` gives its value. */
export const Quantity = z
  .union([z.string().regex(SYNTAX, EXPECTED), z.number()], EXPECTED)
  .meta({ 'x-kubernetes-int-or-string': true, pattern: SYNTAX.source });
export type Quantity = z.infer<typeof Quantity>;

const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
export const NANOS_PER_UNIT = 1_000_000_000n;
const NANOS_PER_MILLI = 1_000_000n;
const MEBI = 1024n * 1024n;

const LARGEST_EXPONENT = 109;
/** 10^100 units. Anything larger counts as this, so that `1e999999999` costs no time. */
export const LARGEST_NANOS = 10n ** BigInt(LARGEST_EXPONENT);
/** Later digits can only decide whether a value up to the largest is rounded up. */
const SIGNIFICANT_DIGITS = 200;

const PARTS = /^([+-]?)(\d*)\.?(\d*)(.*)$/;
/** Nearly every quantity is a short whole number with a suffix, which takes one multiplication. */
const PLAIN = /^(\d{1,18})([KMGTPE]i|[numkMGTPE]?)$/;
const NANOS_PER_SUFFIX = new Map([
  ...BINARY_SUFFIXES.map((suffix, power) => [suffix, NANOS_PER_UNIT * 1024n ** BigInt(power)] as const),
  ...DECIMAL_SUFFIXES.map((suffix, power) => [suffix, 1000n ** BigInt(power)] as const),
]);

/**
 * The exact value in billionths, rounded away from zero as Kubernetes does.
 * It throws only on what the `Quantity` schema refuses.
 */
export function parseQuantity(quantity: Quantity): bigint {
  if (Number.isSafeInteger(quantity)) return BigInt(quantity) * NANOS_PER_UNIT;
  const text = String(quantity);
  const plain = PLAIN.exec(text);
  const unit = plain && NANOS_PER_SUFFIX.get(plain[2]!);
  if (unit) return BigInt(plain[1]!) * unit;
  if (!SYNTAX.test(text)) throw new RangeError(`${JSON.stringify(text)} ${EXPECTED}`);
  const [, sign, whole = '', fraction = '', suffix = ''] = PARTS.exec(text) ?? [];
  const binaryPower = BINARY_SUFFIXES.indexOf(suffix);
  const nanos =
    binaryPower > 0
      ? scale(whole + fraction, 9 - fraction.length, 1024n ** BigInt(binaryPower))
      : scale(whole + fraction, 9 - fraction.length + exponentOf(suffix), 1n);
  return sign === '-' ? -nanos : nanos;
}

function exponentOf(suffix: string): number {
  const index = DECIMAL_SUFFIXES.indexOf(suffix);
  // The pattern in the CRDs lets a fractional exponent through, so a stored object may have one.
  return index >= 0 ? 3 * index - 9 : Math.trunc(Number(suffix.slice(1)));
}

/** digits × 10^exponent × factor, rounded up and capped. */
function scale(allDigits: string, exponent: number, factor: bigint): bigint {
  const digits = allDigits.replace(/^0+/, '');
  if (digits === '') return 0n;
  const magnitude = digits.length + exponent;
  if (magnitude > LARGEST_EXPONENT) return LARGEST_NANOS;
  if (magnitude < -LARGEST_EXPONENT) return 1n;

  const kept = digits.slice(0, SIGNIFICANT_DIGITS) + (/[1-9]/.test(digits.slice(SIGNIFICANT_DIGITS)) ? '1' : '');
  const shift = magnitude - kept.length;
  const value = BigInt(kept) * factor;
  const nanos = shift >= 0 ? value * 10n ** BigInt(shift) : divideRoundingUp(value, 10n ** BigInt(-shift));
  return nanos < LARGEST_NANOS ? nanos : LARGEST_NANOS;
}

function divideRoundingUp(value: bigint, divisor: bigint): bigint {
  return (value < 0n ? value - divisor + 1n : value + divisor - 1n) / divisor;
}

function nanosPerAmount(resource: string): bigint {
  return resource === 'cpu' ? NANOS_PER_MILLI : NANOS_PER_UNIT;
}

/** The integer that quota is counted in: thousandths for `cpu` and whole units for the rest, rounded up. */
export function toAmount(resource: string, quantity: Quantity): bigint {
  return nanosToAmount(resource, parseQuantity(quantity));
}

/** As `toAmount`, for a value that `parseQuantity` gave. */
export function nanosToAmount(resource: string, nanos: bigint): bigint {
  return divideRoundingUp(nanos, nanosPerAmount(resource));
}

/** Whether Kubernetes itself measures this resource in bytes. */
export function isInBytes(resource: string): boolean {
  return resource === 'memory' || resource === 'ephemeral-storage' || resource.startsWith('hugepages-');
}

/**
 * The canonical quantity for an amount. Bytes take a binary suffix where one is exact. So do whole mebibytes of a
 * resource that may be bytes, such as a device's memory, where that is shorter.
 */
export function formatAmount(resource: string, amount: bigint): string {
  if (isInBytes(resource) && amount % 1024n === 0n) return withLargestSuffix(amount, 1024n, BINARY_SUFFIXES);
  const decimal = formatNanos(amount * nanosPerAmount(resource));
  if (resource === 'cpu' || amount % MEBI !== 0n) return decimal;
  const binary = withLargestSuffix(amount, 1024n, BINARY_SUFFIXES);
  return binary.length < decimal.length ? binary : decimal;
}

/** The canonical decimal quantity for a value in billionths, such as `1500m` or `1k`. */
export function formatNanos(nanos: bigint): string {
  return withLargestSuffix(nanos, 1000n, DECIMAL_SUFFIXES);
}

function withLargestSuffix(value: bigint, step: bigint, suffixes: readonly string[]): string {
  if (value === 0n) return '0';
  let rest = value;
  let index = 0;
  for (; index < suffixes.length - 1 && rest % step === 0n; index++) rest /= step;
  return `${rest}${suffixes[index]}`;
}
