import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { flavor, NOW, pods, queue, stateOf, workload } from '../../test/states.ts';
import { explain, parseSnapshot, snapshotLines, snapshotOf } from '../index.ts';

const SECRET = 'hunter2';

function secretive(name) {
  const [podSet] = pods(2, { cpu: 3 });
  Object.assign(podSet.template.spec.containers[0], {
    image: SECRET,
    args: [SECRET],
    env: [{ name: 'TOKEN', value: SECRET }],
  });
  podSet.template.metadata = { annotations: { token: SECRET } };
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': SECRET };
  return workload(name, 'a', [podSet], { metadata: { annotations }, maximumExecutionTimeSeconds: 60 });
}

const state = stateOf([flavor('f'), queue('a', { f: { cpu: 8 } }), secretive('runs'), secretive('waits')]);
const text = [...snapshotLines(snapshotOf(state.objects, NOW, { configuration: { multiKueue: SECRET } }))].join('');

test('a snapshot holds nothing of a Pod but what bears on scheduling', () => {
  expect(JSON.stringify(state.objects)).toContain(SECRET);
  expect(text).not.toContain(SECRET);
});

test.each([
  ['a new snapshot', () => text],
  ['one whose time has an offset', () => text.replace(/("takenAt":"[^"]*)Z/, '$1+00:00')],
  ['a stored one of version 1', () => readFileSync(new URL('../../test/snapshot-v1.json', import.meta.url), 'utf8')],
])('%s gives the answer that the cluster gave', (_, read) => {
  const { objects } = parseSnapshot(read(), 'snapshot.json');
  expect(explain({ ...state, objects }, 'default/waits')).toEqual(explain(state, 'default/waits'));
});

test.each([
  [text.replace('"version":1', '"version":2'), /^snapshot.json: version: must be 1/],
  [text.slice(0, -9), /^snapshot.json: the snapshot is not valid JSON/],
  [text.replace('"nominalQuota":8', '"nominalQuota":"lots"'), /^snapshot.json: clusterqueue\/a: spec.*nominalQuota/],
])('a damaged or later one is refused (%#)', (damaged, message) => {
  expect(() => parseSnapshot(damaged, 'snapshot.json')).toThrow(message);
});

test('a snapshot keeps what rules nodes out: volumes, host ports and anti-affinity', () => {
  const HOST = 'kubernetes.io/hostname';
  const object = (kind, name, rest, metadata = {}) => ({
    apiVersion: 'v1',
    kind,
    metadata: { name, ...metadata },
    ...rest,
  });
  const nodes = ['a', 'b', 'c'].map((name) => {
    const status = { allocatable: { cpu: 8, pods: 9 }, conditions: [{ type: 'Ready', status: 'True' }] };
    return object('Node', name, { status }, { labels: { [HOST]: name, pool: 'p' } });
  });
  const shunning = (app) => ({
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: HOST, labelSelector: { matchLabels: { app } } }],
    },
  });
  const inDefault = { namespace: 'default' };
  const nodeSelectorTerms = [{ matchExpressions: [{ key: HOST, operator: 'NotIn', values: ['a'] }] }];
  const [podSet] = pods(1, { cpu: 1 });
  podSet.template.metadata = { labels: { app: 'db' } };
  podSet.template.spec.containers[0].ports = [{ containerPort: 80 }];
  Object.assign(podSet.template.spec, {
    hostNetwork: true,
    volumes: [{ persistentVolumeClaim: { claimName: 'data' } }],
  });
  const placed = stateOf([
    { ...object('Topology', 't', { spec: { levels: [{ nodeLabel: HOST }] } }), apiVersion: flavor('f').apiVersion },
    flavor('f', { topologyName: 't', nodeLabels: { pool: 'p' } }),
    queue('a', { f: { cpu: 8 } }),
    ...nodes,
    object('PersistentVolume', 'disk', { spec: { nodeAffinity: { required: { nodeSelectorTerms } } } }),
    object('PersistentVolumeClaim', 'data', { spec: { volumeName: 'disk' } }, inDefault),
    object('Pod', 'proxy', { spec: { nodeName: 'b', containers: [{ ports: [{ hostPort: 80 }] }] } }, inDefault),
    object('Pod', 'loner', { spec: { nodeName: 'c', containers: [], affinity: shunning('db') } }, inDefault),
    workload('waits', 'a', [podSet]),
  ]);
  const { objects } = parseSnapshot([...snapshotLines(snapshotOf(placed.objects, NOW))].join(''), 'snapshot.json');
  expect(JSON.stringify(explain({ ...placed, objects }, 'default/waits'))).toContain(
    '1 by Pod anti-affinity, 1 by a bound volume, 1 by a host port',
  );
});
