import { expect, test } from 'vitest';
import { cohortTreesOf, flatten, totalsOf } from './cohort-tree.ts';

const queue = (name, cohort, nominal, used) => ({
  name,
  cohort,
  pending: 1,
  admitted: 0,
  quotas: [{ flavor: 'f', resource: 'cpu', nominal, used }],
});

test('the trees come back in cores, with Cohorts first', () => {
  const queues = [queue('alone', undefined, 2, 6), queue('b', 'c', 1, 0), queue('a', 'c', 0.1, 0.103)];
  const roots = cohortTreesOf(queues, new Map());
  expect(flatten(roots).map(({ name, pending, usages }) => ({ name, pending, ...usages.get('f cpu') }))).toMatchObject([
    { name: 'c', pending: 2, nominal: 1.1 },
    { name: 'a', borrowed: 0.003 },
    { name: 'b', lent: 0.003 },
    { name: 'alone', borrowed: 0, over: 4 },
  ]);
  expect(totalsOf(roots).get('f cpu')).toMatchObject({ nominal: 3.1, over: 4 });
});
