import { expect, test } from 'vitest';
import { FAILING, TRUE } from '../../../test/cel-cases.ts';
import { causeOf, compileSelector } from './selector.ts';
import { CelDevice } from './values.ts';

const attributes = {
  model: { string: 'A100' },
  index: { int: 3 },
  address: { string: '10.1.2.3' },
  links: { ints: [1, 2] },
  firmware: { versions: ['1.2.3'] },
};
const OWN = 'device.attributes["gpu.example.com"]';

function outcome(expression) {
  try {
    return compileSelector(expression)(new CelDevice('gpu.example.com', { name: 'gpu', attributes }));
  } catch (error) {
    return causeOf(error);
  }
}

test.each([
  ...TRUE,
  '!["b", "a"].isSorted() && ["a", "c", "b"].max() == "c" && ["a", "b"].indexOf("b") == 1',
  `sets.contains(["A100", "H100"], [${OWN}.model]) && [${OWN}.index, ${OWN}.index].sum() == 6`,
  `cidr("10.0.0.0/8").containsIP(${OWN}.address) && ip(${OWN}.address).family() == 4`,
  `${OWN}.model.indexOf("1") == 1 && ${OWN}.links.indexOf(2) == 1 && ${OWN}.links.max() == 2`,
  `${OWN}.links.includes(2) && !${OWN}.links.includes(3) && ${OWN}.model.includes("A100")`,
  `${OWN}.firmware.includes(semver("1.2.3"))`,
  `device.attributes.exists(domain, fields, fields.exists(name, value, name == "index" && value == 3))`,
  `${OWN}.?model.optMap(model, model.size()).orValue(0) == 4`,
  `[?${OWN}.?model, ?${OWN}[?"absent"]] == ["A100"] // [?x]`,
  `"%s-%d".format([${OWN}.model, ${OWN}.index]) == "A100-3"`,
])('%s', (expression) => {
  expect(outcome(expression)).toBe(true);
});

test.each(FAILING)('%s fails', (expression, cause) => {
  expect(outcome(expression)).toMatch(cause);
});

const doubling = (first, double) =>
  `cel.bind(x, ${first}, ${`cel.bind(x, ${double}, `.repeat(40)}x == x${')'.repeat(41)}`;

test.each([
  ['a long range', 'lists.range(1000000000).size() > 0'],
  ['a long sort', 'lists.range(600).map(n, n * 7 % 600).sort().size() > 0'],
  ['loops with two variables', `${'[1, 2, 3, 4].all(i, n, '.repeat(20)}true${')'.repeat(20)}`],
  ['a map that doubles', doubling('dyn(1)', 'dyn({"a": 1, "b": 2}.transformMap(k, v, x))')],
  ['a map with numbers as keys that doubles', doubling('dyn(1)', 'dyn({1: x, 2: x})')],
  ['a list that doubles', doubling('dyn([1])', 'dyn([1, 2].transformList(i, n, x))')],
  ['a text that doubles', doubling('"ab"', '"%x".format([x])')],
  ['quotes that double', doubling('"ab"', 'strings.quote(x)')],
  ['a long duration', `duration("${'1'.repeat(9000)}") > duration("1s")`],
  ['a long URL', `cel.bind(u, url("/${'a'.repeat(4000)}"), lists.range(200).all(n, u == u))`],
  ['many time zones', 'lists.range(9).all(n, timestamp(n).getHours("Asia/Tokyo") == 9)'],
])('%s runs into the limit', (_, expression) => {
  expect(outcome(expression)).toMatch(/more than 2000 steps/);
});
