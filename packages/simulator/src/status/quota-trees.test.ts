import { expect, test } from 'vitest';
import { quotaTreesOf } from './quota-trees.ts';

const member = (kind, name, parent, nominal, used, limits = {}) => ({
  kind,
  name,
  parent,
  quotas: [{ flavor: 'f', resource: 'gpu', nominal: BigInt(nominal), used: BigInt(used), ...limits }],
});
const queue = (name, parent, nominal, used = 0, limits?) => member('ClusterQueue', name, parent, nominal, used, limits);
const cohort = (name, parent?, nominal = 0, limits?) => member('Cohort', name, parent, nominal, 0, limits);
const flat = (trees) => trees.flatMap((tree) => [tree, ...flat(tree.children)]);

const loansIn = (members) =>
  flat(quotaTreesOf(members)).flatMap(({ name, usage: [usage] }) =>
    ['borrowed', 'lent', 'over'].filter((kind) => usage[kind]).map((kind) => `${name} ${usage[kind]} ${kind}`),
  );

test.each([
  { name: 'a queue with no cohort borrows nothing', members: [queue('a', undefined, 2, 6)], want: ['a 4 over'] },
  {
    name: 'each lends by what it leaves idle, within its lending limit',
    members: [queue('a', 'c', 2, 6), queue('b', 'c', 8, 2), queue('d', 'c', 8, 0, { lendingLimit: 2n })],
    want: ['a 4 borrowed', 'b 3 lent', 'd 1 lent'],
  },
  {
    name: "a Cohort's own quota is used before its members'",
    members: [queue('a', 'c', 0, 5), queue('b', 'c', 8), cohort('c', undefined, 4)],
    want: ['a 5 borrowed', 'b 1 lent'],
  },
  {
    name: 'quota that is kept back is not lent, so its Cohort borrows',
    members: [
      [cohort('left', 'top'), queue('a', 'left', 2, 6), queue('kept', 'left', 4, 0, { lendingLimit: 0n })],
      [cohort('right', 'top'), queue('idle', 'right', 4)],
    ].flat(),
    want: ['left 4 borrowed', 'a 4 borrowed', 'right 4 lent', 'idle 4 lent'],
  },
  {
    name: 'one GPU is lent by one of three',
    members: [queue('a', 'c', 0, 1), queue('x', 'c', 4), queue('y', 'c', 4), queue('z', 'c', 4)],
    want: ['a 1 borrowed', 'y 1 lent'],
  },
  {
    name: 'what nobody lends is over',
    members: [queue('a', 'c', 2, 6), queue('b', 'c', 1)],
    want: ['c 3 over', 'a 1 borrowed', 'a 3 over', 'b 1 lent'],
  },
  {
    name: 'so is what passes a borrowing limit',
    members: [queue('a', 'c', 2, 6, { borrowingLimit: 1n }), queue('b', 'c', 8)],
    want: ['a 1 borrowed', 'a 3 over', 'b 4 lent'],
  },
])('$name', ({ members, want }) => {
  expect(loansIn(members)).toEqual(want);
});

test('a Cohort that is only named, one that is named as a queue is, and a cycle are each there once', () => {
  const members = [cohort('a', 'b'), cohort('b', 'a'), queue('in-cycle', 'b', 1), queue('same', 'same', 1)];
  expect(flat(quotaTreesOf(members)).map(({ name }) => name)).toEqual(['same', 'same', 'a', 'b', 'in-cycle']);
});

test('in random trees, queues borrow what others lend, and none lends more than it may', () => {
  let seed = 1;
  const below = (bound) => (seed = (seed * 48_271) % 2_147_483_647) % bound;
  for (let round = 0; round < 500; round++) {
    const limits = () => (below(3) === 0 ? { lendingLimit: BigInt(below(5)) } : {});
    const cohorts = [1, 2, 3].map((index) => cohort(`c${index}`, `c${below(index)}`, 0, limits()));
    const queues = [0, 1, 2, 3, 4, 5].map((index) => queue(`q${index}`, `c${below(4)}`, below(9), below(8), limits()));
    const leaves = flat(quotaTreesOf([...cohorts, ...queues])).filter(({ kind }) => kind === 'ClusterQueue');
    const total = (field) => leaves.reduce((sum, { usage }) => sum + usage[0][field], 0n);
    expect(total('borrowed')).toBe(total('lent'));
    for (const { name, usage } of leaves) {
      const { nominal, used, lendingLimit = nominal } = queues.find((each) => each.name === name).quotas[0];
      expect(usage[0].borrowed + usage[0].over).toBe(used > nominal ? used - nominal : 0n);
      expect(usage[0].lent).toBeLessThanOrEqual(used > nominal ? 0n : nominal - used);
      expect(usage[0].lent).toBeLessThanOrEqual(lendingLimit);
    }
  }
});
