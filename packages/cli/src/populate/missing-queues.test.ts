import { expect, test } from 'vitest';

import { parseSettings } from '../files/settings.ts';
import { missingQueuesIn } from './missing-queues.ts';
import { PopulatorSettings } from './settings.ts';

const settings = (text) => parseSettings(PopulatorSettings, text, 'p.yaml');
const namespaces = new Map(
  ['a', 'b', 'kube-system'].map((name) => [name, { 'kubernetes.io/metadata.name': name, team: name }]),
);
const clusterQueues = new Map(
  [
    { name: 'all', created: '2', selector: {} },
    { name: 'only-a', created: '1', selector: { matchLabels: { team: 'a' } } },
    { name: 'nobody', created: '0', selector: undefined },
  ].map((queue) => [queue.name, queue]),
);

test.each([
  ['the older queue gets the name', '', {}, ['a/default only-a', 'a/default all only-a', 'b/default all']],
  [
    'what exists is left alone',
    'localQueueName: q',
    { 'a/q': 'only-a', 'b/q': 'other' },
    ['a/q all only-a', 'b/q all other'],
  ],
  [
    'each under its own name',
    '\uFEFF---\r\nlocalQueueNameMode: AsClusterQueue\r\n',
    {},
    ['a/only-a only-a', 'a/all all', 'b/all all'],
  ],
  ['both selectors must match', 'managedJobsNamespaceSelector: {matchLabels: {team: b}}', {}, ['b/default all']],
])('%s', (_, text, existing, want) => {
  const missingQueues = missingQueuesIn(
    { clusterQueues, namespaces, localQueues: new Map(Object.entries(existing)) },
    settings(text),
  );
  expect(
    missingQueues.map(({ namespace, name, clusterQueue, takenBy = '' }) =>
      `${namespace}/${name} ${clusterQueue.name} ${takenBy}`.trim(),
    ),
  ).toEqual(want);
});

test.each([
  ['localQueueName: Main', 'p.yaml: localQueueName: must be lower-case'],
  ['{localQueueName: a, localQueueNameMode: AsClusterQueue}', 'p.yaml: localQueueName: cannot be set'],
  [
    'managedJobsNamespaceSelector: {matchLabel: {a: b}}',
    'p.yaml: managedJobsNamespaceSelector.matchLabel: unknown field',
  ],
  [
    'managedJobsNamespaceSelector: {matchExpressions: [{key: a, operator: NotIn}]}',
    'matchExpressions[0].values: must have entries',
  ],
])('refuses %s', (text, message) => {
  expect(() => settings(text)).toThrow(message);
});
