import { TopologyAssignment } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { BLOCK, HOST, RACK, assignedFrom } from '../../../test/topology.ts';
import { readAssignment, writeAssignment } from './assignment.ts';

const hosts = (names: string[]) => ({ levels: [HOST], domains: names.map((name) => ({ values: [name], count: 1 })) });
const numbered = (prefix: string, count: number) => Array.from({ length: count }, (_, i) => `${prefix}${i}`);

test.each([
  ['one host', 'a:2', { universal: 'a' }],
  ['nothing in common', 'a:1 b:1', { individual: { roots: ['a', 'b'] } }],
  ['a prefix and a suffix', 'n01.x:1 n13.x:1', { individual: { prefix: 'n', roots: ['01', '13'], suffix: '.x' } }],
  ['a prefix that yields to the suffix', 'aa:1 aaa:1', { individual: { roots: ['', 'a'], suffix: 'aa' } }],
])('writes %s', (_, text, values) => {
  expect(writeAssignment(assignedFrom(text)).slices.map(({ valuesPerLevel }) => valuesPerLevel)).toEqual([[values]]);
});

test('states a level or a count once where all domains share it', () => {
  expect(writeAssignment(assignedFrom('b1/r1:2 b1/r2:3', [BLOCK, RACK])).slices).toEqual([
    {
      domainCount: 2,
      valuesPerLevel: [{ universal: 'b1' }, { individual: { prefix: 'r', roots: ['1', '2'] } }],
      podCounts: { individual: [2, 3] },
    },
  ]);
});

test.each([
  ['few hosts of two pools', ['gpu-pool-1', 'cpu-pool-1'], [2]],
  ['many hosts of two pools', [...numbered('gpu-pool-a-', 30), ...numbered('spare-b-', 20)], [30, 20]],
  [
    'more pools than there may be slices',
    numbered('p', 1500).flatMap((pool) => numbered(`${pool}-long-name-of-a-pool-`, 9)),
    [13_500],
  ],
  ['more hosts than one slice holds', numbered('n', 100_001), [100_000, 1]],
])('cuts %s', (_, names, sizes) => {
  expect(writeAssignment(hosts(names)).slices.map(({ domainCount }) => domainCount)).toEqual(sizes);
});

test('reads one domain that is repeated only once', () => {
  const slices = [{ domainCount: 1e9, valuesPerLevel: [{ universal: 'a' }], podCounts: { universal: 2 } }];
  expect(readAssignment({ levels: [HOST], slices }).domains).toEqual([{ values: ['a'], count: 2e9 }]);
});

test('any assignment is stored validly and read back as it was', async () => {
  const value = fc.string({ unit: fc.constantFrom('a', 'b', '-', 'long-pool-name-'), maxLength: 4 });
  const assigned = fc.constantFrom([HOST], [RACK], [BLOCK, RACK]).chain((levels) => {
    const values = fc.array(value, { minLength: levels.length, maxLength: levels.length });
    const domain = fc.record({ values, count: fc.integer({ min: 1, max: 3 }) });
    return fc.record({
      levels: fc.constant(levels),
      domains: fc.uniqueArray(domain, {
        selector: (one) => one.values.join(),
        minLength: 1,
        maxLength: 40,
        size: 'max',
      }),
    });
  });
  await fc.assert(
    fc.property(assigned, (original) => {
      expect(readAssignment(TopologyAssignment.parse(writeAssignment(original)))).toEqual(original);
    }),
    { seed: 5, numRuns: 500 },
  );
});
