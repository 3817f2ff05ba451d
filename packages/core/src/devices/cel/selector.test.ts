import { runInNewContext } from 'node:vm';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { causeOf, compileSelector } from './selector.ts';
import { CelDevice } from './values.ts';

const A100 = {
  name: 'gpu-0',
  attributes: {
    model: { string: 'A100-SXM4' },
    index: { int: 3 },
    mig: { bool: false },
    firmware: { version: '1.10.2-rc.1' },
    'pci.example.com/root': { string: 'a'.repeat(63) + '!' },
  },
  capacity: { memory: { value: '80Gi' } },
};
const OWN = 'device.attributes["gpu.example.com"]';
const MEMORY = 'device.capacity["gpu.example.com"].memory';

function outcome(expression) {
  try {
    return compileSelector(expression)(new CelDevice('gpu.example.com', A100));
  } catch (error) {
    return causeOf(error);
  }
}

test.each([
  ['device.driver == "gpu.example.com"', true],
  [`${OWN}.model == 'A100-SXM4' && ${OWN}.index >= 3 && !${OWN}.mig`, true],
  [`${OWN}.model in ["H100", "B200"]`, false],
  [`(${OWN}.index + 1) * 2 == 8 && -${OWN}.index == -3 && 1 - (2 - 3) == 2`, true],
  ['0.1234567890123 != 0.123456789 && r"\\d" == "\\\\d" // a remark', true],
  ['device.attributes["pci.example.com"].root.startsWith("aa")', true],
  [`has(${OWN}.model) && !has(${OWN}.colour)`, true],
  ['has(device.attributes["other.example.com"].model)', false],
  ['"other.example.com" in device.attributes', false],
  [`"gpu.example.com" in device.attributes && "model" in ${OWN} && 1 in dyn([1])`, true],
  ['size(device.capacity["other.example.com"]) == 0', true],
  [`${OWN}.?colour.orValue("grey") == "grey"`, true],
  [`${OWN}.colour == "red" || ${OWN}.index == 3`, true],
  [`cel.bind(own, ${OWN}, own.mig ? false : own.index < 4)`, true],
  ['device.attributes.exists(domain, device.attributes[domain].exists(name, name == "root"))', true],
  ['[1, 2, 3].filter(n, n > 1).map(n, n * 2) == [4, 6] && {"a": 1}.a == 1', true],
  ['device.allowMultipleAllocations', false],
  [`${MEMORY}.compareTo(quantity("40Gi")) >= 0`, true],
  [`${MEMORY} == quantity("81920Mi") && ${MEMORY}.isLessThan(quantity("86G"))`, true],
  [`${MEMORY}.sub(quantity("79Gi")).add(1).asInteger() == 1073741825`, true],
  ['quantity("1500m").isInteger() || isQuantity("lots")', false],
  [`${OWN}.firmware.isGreaterThan(semver("1.9.0")) && ${OWN}.firmware.isLessThan(semver("1.10.2"))`, true],
  [`${OWN}.firmware.minor() == 10 && ${OWN}.firmware == semver("1.10.2-rc.1+build")`, true],
  ['isSemver("v1.2.3") || isSemver("1.2")', false],
  ['semver("v01.2", true) == semver("1.2.0")', true],
  [`${OWN}.model.matches("(?i)^a100") && matches(${OWN}.model, "SXM[0-9]$")`, true],
  [`${OWN}.model.find("[0-9]+") == "100" && ${OWN}.model.findAll("[0-9]+") == ["100", "4"]`, true],
  [`${OWN}.model.lowerAscii().replace("0", "$&", 1) == "a1$&0-sxm4" && "ab".charAt(1) == "b"`, true],
  // A backtracking engine would try 2^63 ways.
  ['device.attributes["pci.example.com"].root.matches("^(a+)+$")', false],
  [Array.from({ length: 100 }, (_, index) => `${OWN}.index == ${index + 4}`).join(' || '), false],
])('%s is %s', (expression, expected) => {
  expect(outcome(expression)).toBe(expected);
});

const TEN = '[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]';
const nested = (depth, wrap, core): string => (depth === 0 ? core : wrap(nested(depth - 1, wrap, core)));
const doubling = (first, double) =>
  `cel.bind(x, ${first}, ${nested(40, (inner) => `cel.bind(x, ${double}, ${inner})`, 'x == x')})`;

test.each([
  ['a syntax error', 'device.driver ==', /Unexpected/],
  ['an unknown field', 'device.colour == "red"', /colour/],
  ['another type', 'device.driver', /gives string, not bool/],
  ['an attribute of another type', `${OWN}.model`, /does not give a bool/],
  ['a missing attribute', `${OWN}.colour == "red"`, /No such key: colour/],
  ['a bad quantity', 'quantity("lots").isInteger()', /must be a quantity/],
  ['a bad pattern', 'device.driver.matches("(")', /missing closing/],
  ['a computed pattern', 'device.driver.matches(device.driver)', /must be a literal/],
  ['a computed time zone', 'timestamp(0).getHours(device.driver) == 1', /must be a literal/],
  ['too deep a nesting', `${'('.repeat(251)}true${')'.repeat(251)}`, /maxDepth \(250\)/],
  ['too long a text', `"${'a'.repeat(10_240)}" == ""`, /longer than 10240/],
  ['deep nesting', nested(300, (inner) => `(${inner})`, 'true'), /maxDepth/],
  ['nested loops', nested(20, (inner) => `${TEN}.all(n, ${inner})`, 'true'), /more than 2000 steps/],
  [
    'loops that swallow errors',
    nested(20, (inner) => `${TEN}.exists(n, ${inner} || false)`, '1 / 0 == 1'),
    /2000 steps/,
  ],
  ['a swallowed limit', `${nested(5, (inner) => `${TEN}.all(n, ${inner})`, 'true')} || true`, /2000 steps/],
  ['a string that doubles', doubling('"ab"', 'x + x'), /2000 steps/],
  ['a string that squares', doubling('"ab"', 'x.replace("", x)'), /2000 steps/],
  ['a list that doubles', doubling('dyn([1])', 'dyn([x, x])'), /2000 steps/],
  ['a map that doubles', doubling('dyn(1)', 'dyn({"a": optional.of(x), "b": optional.of(x)})'), /2000 steps/],
  ['a huge pattern', 'device.driver.matches("(a?){1000}(b?){1000}")', /repeats too much/],
  ['a slow pattern', 'device.driver.matches("(a?){1000}")', /2000 steps/],
])('%s is refused', (_, expression, cause) => {
  expect(outcome(expression)).toMatch(cause);
});

const { claim } = fc.letrec((tie) => {
  const join = (left, operators, right) =>
    fc.tuple(tie(left), fc.constantFrom(...operators), tie(right)).map((parts) => parts.join(' '));
  const within = (before, kind) => tie(kind).map((text) => `${before}(${String(text)})`);
  const shallow = { maxDepth: 3, depthIdentifier: 'expression' };
  return {
    sum: fc.oneof(
      shallow,
      fc.nat(9).map(String),
      join('sum', ['+', '-', '*'], 'sum'),
      within('', 'sum'),
      within('-', 'sum'),
    ),
    claim: fc.oneof(
      shallow,
      join('sum', ['<', '>=', '==', '!='], 'sum'),
      join('claim', ['&&', '||'], 'claim'),
      within('!', 'claim'),
      fc.tuple(tie('claim'), tie('claim'), tie('claim')).map(([a, b, c]) => ['(', a, '?', b, ':', c, ')'].join(' ')),
    ),
  };
});

// Metering rewrites the source, and must not change what it means. JavaScript reads these operators as CEL does.
test('any arithmetic and logic gives what JavaScript gives', async () => {
  await fc.assert(
    fc.property(claim, (expression) => {
      expect(outcome(expression)).toBe(runInNewContext(expression));
    }),
    { seed: 13, numRuns: 300 },
  );
});

test('any run of tokens gives a bool or a short reason, and no fault of our own', async () => {
  const token = fc.constantFrom(
    ...'()[]{}.,?:!-"\'\\'.split(''),
    ' in ',
    ' == ',
    ' || ',
    'device',
    OWN,
    MEMORY,
    'true',
    '1',
    '"a"',
    '.all(x, ',
    'has(',
    'x',
  );
  const property = fc.property(fc.string({ unit: token }), (expression) => {
    expect(String(outcome(expression))).toMatch(
      /^(?!.*(Cannot read|is not a function|is not iterable|call stack)).{1,256}$/s,
    );
  });
  await fc.assert(property, { seed: 13, numRuns: 2000 });
});
