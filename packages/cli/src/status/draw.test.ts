import { stripVTControlCharacters } from 'node:util';

import { expect, test } from 'vitest';

import { barOf, drawStatus } from './draw.ts';

const usage = (resource, used, quota, loans = {}) => [
  { flavor: 'a100', resource, used, quota, borrowed: '0', lent: '0', over: '0', ...loans },
];
const node = (name, admitted, waiting, rest) => ({
  kind: rest.children ? 'Cohort' : 'ClusterQueue',
  name,
  admitted,
  waiting,
  heldForPods: [],
  moreHeldForPods: 0,
  waiters: [],
  moreWaiters: 0,
  children: [],
  ...rest,
});
const waiter = (name) => ({ name, since: new Date(0).toISOString(), user: 'ann', why: 'No room' });

test('each queue shows its loans, its policy and the first that waits', () => {
  const policy = { names: ['short', 'all'], settings: { runtime: { max: '4h' }, backfill: true } };
  const children = [
    node('speech', 1, 0, { usage: usage('gpu', '2', '8', { lent: '4' }), policy }),
    node('vision', 2, 2, {
      usage: usage('gpu', '16', '8', { borrowed: '8' }),
      waiters: [waiter('high')],
      moreWaiters: 1,
    }),
  ];
  const roots = [
    node('research', 3, 2, { usage: usage('gpu', '18', '20'), children }),
    node('solo', 0, 0, { usage: usage('memory', '1536Mi', '1Gi', { over: '512Mi' }), inactive: 'Stopped\u001B' }),
  ];
  const lines = drawStatus({ roots, withoutQueue: [waiter('lost')], moreWithoutQueue: 0 }, 300_000);
  expect(lines.map(stripVTControlCharacters)).toEqual([
    'research (cohort)  3 admitted, 2 waiting',
    '│  a100   gpu   ██████████████████··   18 of 20',
    '├─ speech  1 admitted, 0 waiting',
    '│     a100   gpu   █████···············   2 of 8, 4 lent',
    '│     policy short, all: runtime.max 4h, backfill true',
    '└─ vision  2 admitted, 2 waiting',
    '      a100   gpu   ██████████▒▒▒▒▒▒▒▒▒▒   16 of 8, 8 borrowed',
    '      high   waits 5m   ann   No room',
    '      and 1 more',
    '',
    String.raw`solo  0 admitted, 0 waiting  inactive: Stopped\u001b`,
    '   a100   memory   █████████████▒▒▒▒▒▒▒   1.5Gi of 1Gi, 512Mi over',
    '',
    'No such queue  1 waiting',
    '   lost   waits 5m   ann   No room',
  ]);
});

test.each([
  [0n, 0n, '····················'],
  [1n, 10n ** 30n, '█···················'],
  [999n, 1000n, '███████████████████·'],
  [5n, 5n, '████████████████████'],
  [5n, 0n, '▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒'],
])('the bar of %s in %s', (used, quota, want) => {
  expect(barOf({ used, quota })).toBe(want);
});
