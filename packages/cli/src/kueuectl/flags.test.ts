import { parseDocuments } from '@sluice/api';
import { expect, test } from 'vitest';

import { workloadRow } from './list-workloads.ts';
import { documentFormat } from './output.ts';
import { resourceGroupsOf } from './quota-flags.ts';
import { taintOf, tolerationOf } from './taint-flags.ts';

test('flavors with the same resources form a group, whatever order they name them in', () => {
  const nominalQuota = ['a:cpu=1.5;memory=1Gi', 'g:nvidia.com/gpu=8', 'b: memory=2Gi; cpu=3;'];
  expect(resourceGroupsOf({ nominalQuota, borrowingLimit: ['b:cpu=1'], lendingLimit: ['g:nvidia.com/gpu=0'] })).toEqual(
    [
      {
        coveredResources: ['cpu', 'memory'],
        flavors: [
          {
            name: 'a',
            resources: [
              { name: 'cpu', nominalQuota: '1.5' },
              { name: 'memory', nominalQuota: '1Gi' },
            ],
          },
          {
            name: 'b',
            resources: [
              { name: 'cpu', nominalQuota: '3', borrowingLimit: '1' },
              { name: 'memory', nominalQuota: '2Gi' },
            ],
          },
        ],
      },
      {
        coveredResources: ['nvidia.com/gpu'],
        flavors: [{ name: 'g', resources: [{ name: 'nvidia.com/gpu', nominalQuota: '8', lendingLimit: '0' }] }],
      },
    ],
  );
});

test.each([
  [{ nominalQuota: ['cpu=1'] }, '--nominal-quota: "cpu=1" must have the form flavor:'],
  [{ nominalQuota: ['a:cpu=1;memory'] }, '"memory" must have the form resource=amount'],
  [{ nominalQuota: ['a:memory=1GB'] }, 'memory of flavor a: "1GB" must be a quantity'],
  [{ nominalQuota: ['a:cpu=1', 'a:cpu=2'] }, 'cpu of flavor a is given twice'],
  [{ nominalQuota: ['a:cpu=1;memory=1', 'b:cpu=1'] }, 'flavor b shares a resource with an earlier one'],
  [
    { nominalQuota: ['a:cpu=1'], lendingLimit: ['a:memory=1'] },
    '--lending-limit: memory of flavor a has no --nominal-quota',
  ],
])('%j is refused', (flags, message) => {
  expect(() => resourceGroupsOf(flags)).toThrow(message);
});

test.each([
  ['a=b:NoExecute', { key: 'a', operator: 'Equal', value: 'b', effect: 'NoExecute' }],
  ['a', { key: 'a', operator: 'Exists' }],
  [':NoSchedule', { operator: 'Exists', effect: 'NoSchedule' }],
])('the toleration %s', (text, want) => {
  expect(tolerationOf(text)).toEqual(want);
});

test('a taint needs a key and a known effect', () => {
  expect(taintOf('a=b:NoSchedule')).toEqual({ key: 'a', value: 'b', effect: 'NoSchedule' });
  for (const text of ['a=b', ':NoSchedule', 'a:noschedule']) expect(() => taintOf(text)).toThrow('--node-taints');
});

test("a finished group's row names its owners, and its time ends when it finished", () => {
  const at = (minute) => new Date(minute * 60_000).toISOString();
  const conditions = [
    ['Admitted', 10],
    ['Finished', 40],
  ].map(([type, minute]) => ({ type, status: 'True', lastTransitionTime: at(minute) }));
  const ownerReferences = ['a', 'b', 'c'].map((name) => ({ apiVersion: 'v1', kind: 'Pod', name }));
  const workload = {
    metadata: { name: 'w', namespace: 'team', ownerReferences, creationTimestamp: at(0) },
    spec: { queueName: 'lq' },
    status: { conditions },
  };
  expect(workloadRow(workload, 'cq', 3, 100 * 60_000)).toEqual([
    'w',
    'pod',
    'a, b, c',
    'lq',
    'cq',
    'FINISHED',
    undefined,
    '30m',
    '100m',
    'namespace/team',
  ]);
});

test.each(['json', 'yaml', 'kyaml'])('what -o %s prints reads back as it was', async (output) => {
  const document = {
    on: 'no',
    'a: b': ['1e3', '0644', 1, true, 'two\nlines'],
    empty: { map: {}, list: [] },
    unset: undefined,
  };
  const format = await documentFormat({ output });
  expect(parseDocuments(format(document), '')).toEqual([document]);
});
