import { expect, test } from 'vitest';

import { parseManifests } from './manifests.ts';

const QUEUE = '{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: a}, spec: {cohortName: c}}';
const JSON_QUEUE = JSON.stringify(parseManifests(QUEUE, '')[0].object);

test.each([
  ['a byte order mark, CRLF and empty documents', `\uFEFF---\r\n---\r\n${QUEUE}\r\n---\r\n# none\r\n`],
  ['a List', `{apiVersion: v1, kind: List, items: [${QUEUE}]}\n---\n{apiVersion: v1, kind: List, items: }`],
  [
    'a list of one kind',
    '{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueueList, items: [{metadata: {name: a}, spec: {cohortName: c}}]}',
  ],
  ['a stream of JSON objects', `{"apiVersion": "v1", "kind": "List", "items": []}\n${JSON_QUEUE}\n`],
])('reads %s as the plain object', (_, text) => {
  expect(parseManifests(text, 'f.yaml')).toEqual(parseManifests(QUEUE, 'f.yaml'));
});

test.each([
  [`${QUEUE}\n---\nkind: Job`, 'f.yaml: document 2 is not a Kubernetes object: apiVersion: must be set'],
  [
    '{apiVersion: v1, kind: List, items: [{apiVersion: v1}]}',
    'document 1, items[0] is not a Kubernetes object: kind: must be set',
  ],
  ['just words', 'f.yaml: document 1 is not a Kubernetes object, but plain text'],
  [`[${QUEUE}]`, 'document 1 is not a Kubernetes object, but a list'],
])('refuses %j', (text, message) => {
  expect(() => parseManifests(text, 'f.yaml')).toThrow(message);
});
