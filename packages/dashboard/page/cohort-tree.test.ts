import { expect, test } from 'vitest';
import { flatten, borrowedBy, cohortTreesOf } from './cohort-tree.ts';

const gpus = (nominal, used = 0, rest = {}) => [{ flavor: 'f', resource: 'gpu', nominal, used, ...rest }];
const queue = (name, cohort, ...quota) => ({ name, cohort, pending: 1, admitted: 0, quotas: gpus(...quota) });

function loansIn(queues, ...cohorts) {
  const nodes = flatten(cohortTreesOf(queues, new Map(cohorts.map((cohort) => [cohort.name, cohort]))));
  const net = ({ usages }) => usages.values().reduce((sum, usage) => sum + borrowedBy(usage) - usage.lent, 0);
  return Object.fromEntries(nodes.map((node) => [node.name, net(node)]));
}

test('borrowed quota is attributed by what each lender leaves idle, within its lending limit', () => {
  const queues = [queue('a', 'c', 2, 6), queue('b', 'c', 8, 2), queue('d', 'c', 8, 0, { lendingLimit: 2 })];
  expect(loansIn(queues)).toEqual({ c: 0, a: 4, b: -3, d: -1 });
});

test("a Cohort's own quota is used before its members'", () => {
  expect(loansIn([queue('a', 'c', 0, 5), queue('b', 'c', 8)], { name: 'c', quotas: gpus(4) })).toMatchObject({
    b: -1,
  });
});

test('borrowing between subtrees is attributed to the queues that lend', () => {
  const cohorts = ['left', 'right'].map((name) => ({ name, parent: 'top', quotas: [] }));
  const loans = loansIn([queue('a', 'left', 0, 3), queue('b', 'right', 8)], ...cohorts);
  expect(loans).toEqual({ top: 0, left: 3, a: 3, right: -3, b: -3 });
});

test('a cycle of Cohorts hides no queue', () => {
  const ring = [
    { name: 'x', parent: 'y', quotas: [] },
    { name: 'y', parent: 'x', quotas: [] },
  ];
  expect(Object.keys(loansIn([queue('a', 'y', 1), queue('alone', undefined, 1)], ...ring))).toEqual([
    'alone',
    'x',
    'y',
    'a',
  ]);
});
