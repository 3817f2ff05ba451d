import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { SEEDED } from '../../test/objects.ts';
import { formatAmount, formatNanos, LARGEST_NANOS, parseQuantity, Quantity, toAmount } from './quantity.ts';

const UNIT = 10n ** 9n;

test.each([
  ['0', 0n],
  ['-0Gi', 0n],
  ['+1', UNIT],
  ['1.', UNIT],
  ['.5', UNIT / 2n],
  ['007', 7n * UNIT],
  ['100m', UNIT / 10n],
  ['1.5Gi', 1_610_612_736n * UNIT],
  ['1E', 10n ** 18n * UNIT],
  ['1E3', 1000n * UNIT],
  ['12e-3', 12_000_000n],
  ['16Ei', 2n ** 64n * UNIT],
  ['9223372036854775807', (2n ** 63n - 1n) * UNIT],
  ['0.1n', 1n],
  ['-0.1n', -1n],
  ['1.0000000001', UNIT + 1n],
  ['1e1.5', 10n * UNIT],
  [3, 3n * UNIT],
  [0.1, UNIT / 10n],
  [1e-7, 100n],
  [1e21, 10n ** 21n * UNIT],
])('%s is %s billionths', (quantity, nanos) => {
  expect(parseQuantity(quantity)).toBe(nanos);
});

test.each([
  { name: 'a huge exponent', text: '1e999999999999', want: LARGEST_NANOS },
  { name: 'an exponent past every float', text: `-1e${'9'.repeat(400)}`, want: -LARGEST_NANOS },
  { name: 'a tiny exponent', text: '1e-999999999999', want: 1n },
  { name: 'zero with a huge exponent', text: '0e999999999999', want: 0n },
  { name: 'a million digits', text: '9'.repeat(1e6), want: LARGEST_NANOS },
  { name: 'a million decimals', text: `1.${'0'.repeat(1e6)}1`, want: UNIT + 1n },
  { name: 'a million zeros', text: `1.${'0'.repeat(1e6)}Ki`, want: 1024n * UNIT },
])('$name is bounded', ({ text, want }) => {
  expect(parseQuantity(text)).toBe(want);
});

test.each(['', ' 1', '1 Gi', '1K', '1ki', '1GB', '1,5', 'Gi', '.', '1e', '--1', '1\n', NaN])(
  '%j is refused',
  (text) => {
    expect(Quantity.safeParse(text).error.issues[0].message).toContain('must be a quantity');
    expect(() => parseQuantity(text)).toThrow(RangeError);
  },
);

test.each([
  ['cpu', '1.5', 1500n, '1500m'],
  ['cpu', '100u', 1n, '1m'],
  ['cpu', 2000, 2_000_000n, '2k'],
  ['memory', '1.5Gi', 1_610_612_736n, '1536Mi'],
  ['memory', '1M', 1_000_000n, '1M'],
  ['memory', '1024k', 1_024_000n, '1000Ki'],
  ['memory', '0Gi', 0n, '0'],
  ['ephemeral-storage', '-2Ki', -2048n, '-2Ki'],
  ['hugepages-2Mi', '1024Ei', 2n ** 70n, '1024Ei'],
  ['example.com/gpu', '1Ki', 1024n, '1024'],
  ['example.com/gpu', '100m', 1n, '1'],
  ['gpu-memory', '60Gi', 60n * 2n ** 30n, '60Gi'],
  ['example.com/slots', '2Ki', 2048n, '2048'],
])('%s of %s is counted as %s and written as %s', (resource, quantity, amount, canonical) => {
  expect(toAmount(resource, quantity)).toBe(amount);
  expect(formatAmount(resource, amount)).toBe(canonical);
});

const FACTORS = [
  ...['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'].map((suffix, i) => [suffix, 1000n ** BigInt(i)]),
  ...['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'].map((suffix, i) => [suffix, 1024n ** BigInt(i + 1) * UNIT]),
  ...[-9, -1, 0, 30].map((exponent) => [`e${exponent}`, 10n ** BigInt(exponent + 9)]),
];

test('any decimal with any suffix is the exact fraction, rounded up', async () => {
  const fraction = fc.stringMatching(/^\d{0,260}$/, { size: 'max' });
  const property = fc.property(
    fc.bigInt(0n, 10n ** 60n),
    fraction,
    fc.constantFrom(...FACTORS),
    (whole, decimals, [suffix, factor]) => {
      const divisor = 10n ** BigInt(decimals.length);
      const exact = (BigInt(`${whole}${decimals}`) * factor + divisor - 1n) / divisor;
      expect(parseQuantity(`${whole}.${decimals}${suffix}`)).toBe(exact);
      expect(parseQuantity(`-${whole}.${decimals}${suffix}`)).toBe(-exact);
    },
  );
  await fc.assert(property, SEEDED);
});

test('what is formatted parses back to the same value', async () => {
  const value = fc
    .tuple(fc.bigInt(-(10n ** 50n), 10n ** 50n), fc.constantFrom(...FACTORS))
    .map(([digits, [, factor]]) => digits * factor);
  const property = fc.property(value, fc.constantFrom('cpu', 'memory', 'pods'), (amount, resource) => {
    expect(parseQuantity(formatNanos(amount))).toBe(amount);
    expect(toAmount(resource, formatAmount(resource, amount))).toBe(amount);
  });
  await fc.assert(property, SEEDED);
});

test('whatever the pattern in the CRDs lets through has a value within the bound', async () => {
  const property = fc.property(fc.stringMatching(new RegExp(Quantity.meta().pattern)), (text) => {
    expect(parseQuantity(text) ** 2n).toBeLessThanOrEqual(LARGEST_NANOS ** 2n);
  });
  await fc.assert(property, SEEDED);
});

test('the schema and the parser agree on any text, and a plain number has the value of its float', async () => {
  const piece = fc.constantFrom(...'019.+-eEmkKiG ,x\n١'.split(''), 'Gi', '00', '1');
  const property = fc.property(fc.string({ unit: piece, maxLength: 6 }), (text) => {
    let value;
    try {
      value = Number(parseQuantity(text)) / 1e9;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
    expect(value !== undefined).toBe(Quantity.safeParse(text).success);
    const float = /^[+-]?[\d.]+(e[+-]?\d)?$/i.test(text) ? Number(text) : NaN;
    expect(Math.abs(value - float) > 1e-5).toBe(false);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 3000 });
});
