import { stripVTControlCharacters } from 'node:util';

import { expect, test } from 'vitest';

import { barOf, drawForest } from './draw.ts';
import { clusterQueueFacts, cohortFacts } from './facts.ts';
import { forestOf } from './forest.ts';

const groups = (name, nominalQuota) => [{ flavors: [{ name: 'a100', resources: [{ name, nominalQuota }] }] }];
const cohort = (name, parentName, quota?) =>
  cohortFacts({ metadata: { name }, spec: { parentName, resourceGroups: quota && groups('gpu', quota) } });
const queue = (name, cohortName, [resource, total, quota], status = {}) =>
  clusterQueueFacts({
    metadata: { name },
    spec: { cohortName, resourceGroups: groups(resource, quota) },
    status: {
      conditions: [{ type: 'Active', status: 'True' }],
      flavorsReservation: [{ name: 'a100', resources: [{ name: resource, total }] }],
      ...status,
    },
  });
const waiter = (name, localQueue, priority) => ({
  name,
  localQueue,
  priority,
  since: new Date(0).toISOString(),
  why: 'No room',
});

function drawn(nodes, waiters = []) {
  const forest = forestOf({ nodes, waiters, clusterQueueNames: new Map([['ns/main', 'vision']]) });
  return drawForest(forest, { now: 300_000, waiting: 1 }).map(stripVTControlCharacters);
}

test('a Cohort sums its subtree, and each queue names the first that waits', () => {
  const stopped = { conditions: [{ type: 'Active', status: 'False', message: 'Stopped\u001B' }] };
  const nodes = [
    queue('vision', 'research', ['gpu', 16, 8], { admittedWorkloads: 2, pendingWorkloads: 2 }),
    queue('speech', 'research', ['gpu', 2, 8], { admittedWorkloads: 1 }),
    cohort('research', undefined, 4),
    queue('solo', undefined, ['memory', '1536Mi', '6Gi'], stopped),
  ];
  expect(
    drawn(nodes, [waiter('low', 'ns/main', 0), waiter('high', 'ns/main', 9), waiter('lost', 'ns/typo', 0)]),
  ).toEqual([
    'research (cohort)  3 admitted, 2 waiting',
    '│  a100   gpu   ██████████████████··   18 of 20',
    '├─ speech  1 admitted, 0 waiting',
    '│     a100   gpu   █████···············   2 of 8',
    '└─ vision  2 admitted, 2 waiting',
    '      a100   gpu   ██████████▒▒▒▒▒▒▒▒▒▒   16 of 8, 8 borrowed',
    '      high   waits 5m   No room',
    '      and 1 more',
    '',
    String.raw`solo  0 admitted, 0 waiting  inactive: Stopped\u001b`,
    '   a100   memory   █████···············   1.5Gi of 6Gi',
    '',
    'No such queue  1 waiting',
    '   lost   waits 5m   No room',
  ]);
});

test('a Cohort that is only named, one that is named as a queue is, and a cycle are each drawn once', () => {
  const nodes = [
    cohort('a', 'b'),
    cohort('b', 'a'),
    queue('in-cycle', 'b', ['gpu', 0, 1]),
    queue('same', 'same', ['gpu', 0, 1]),
  ];
  expect(drawn(nodes).flatMap((line) => /^(.*)  \d+ admitted/.exec(line)?.[1] ?? [])).toEqual([
    'same (cohort)',
    '└─ same',
    'a (cohort)',
    '└─ b (cohort)',
    '   └─ in-cycle',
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
