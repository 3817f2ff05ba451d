import { readFileSync } from 'node:fs';
import { defaultConfiguration, kinds, parseStored } from '@sluice/api';
import { expect, test } from 'vitest';
import { DRIVER, claimTemplate, deviceClass, exactly, slice } from '../../../core/test/devices.ts';
import { nodes, podSet as podSetOf, podSpec, tasFlavor, topology } from '../../../core/test/topology.ts';
import { flavor, NOW, pods, queue, stateOf, workload } from '../../test/states.ts';
import { explain, isSnapshot, parseSnapshot, snapshotLines, snapshotOf } from '../index.ts';
import { Model } from '../model/model.ts';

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
  [text.replace('"version":1', '"version":2,"more":1'), /^snapshot.json: version: must be 1[^;]*$/],
  [text.slice(0, -9), /^snapshot.json: the snapshot is not valid JSON: it is cut short$/],
  [text + text, /^snapshot.json:8: the snapshot is not valid JSON: more follows its end$/],
  [text.replace('"name":"f",', '"name":"f"'), /^snapshot.json:2: the snapshot is not valid JSON$/],
  [text.replace('"Snapshot"', '"Snapshoz"'), /^snapshot.json: kind: must be Snapshot$/],
  [text.replace('"version"', '"featureGatez":"","version"'), /featureGatez: unknown field/],
  [
    text.replace('"kind":"LocalQueue"', '"kind":"LocalQueux"'),
    /localqueux\/default\/a: kind: a snapshot has no LocalQueux/,
  ],
  [text.replace('v1beta2', 'v1beta3'), /a snapshot has no ResourceFlavor of kueue.x-k8s.io\/v1beta3/],
  [text.replace('"kind":"LocalQueue",', ''), /^snapshot.json: objects\[2\]: kind: must be set$/],
  [text.replace('"name":"waits",', ''), /objects\[4\]: metadata.name: must be set$/],
  [text.replace('"namespace":"default",', ''), /localqueue\/a: metadata.namespace: must be set$/],
  [text.replace('"name":"waits"', '"name":"runs"'), /workload\/default\/runs: the snapshot has it twice$/],
  [text.replace('"maximumExecution', '"maximumExecutiom'), /runs: spec.maximumExecutiomTimeSeconds: unknown field$/],
  [text.replace('"admission"', '"admissiom"'), /runs: status.admissiom: unknown field$/],
  [text.replace('"count":2', '"count":"2"'), /spec.podSets\[0\].count: must be a number$/],
  [text.replace('"count":2', '"count":-2'), /spec.podSets\[0\].count: must be at least 0$/],
  [text.replace('"creationTimestamp":"2026-01', '"creationTimestamp":"2026-13'), /creationTimestamp: must be a time/],
  [text.replace('"spec":{}', `"spec":${'['.repeat(99_999)}${']'.repeat(99_999)}`), /nested more than 100 levels deep$/],
  [text.replace('"nominalQuota":8', '"nominalQuota":"lots"'), /^snapshot.json: clusterqueue\/a: spec.*nominalQuota/],
])('a damaged or later one is refused (%#)', (damaged, message) => {
  expect(isSnapshot(damaged)).toBe(true);
  expect(() => parseSnapshot(damaged, 'snapshot.json')).toThrow(message);
});

test('a stored one of version 1 with a policy, a topology and a preempted Workload opens whole', () => {
  const stored = readFileSync(new URL('../../test/snapshot-v1-policies.json', import.meta.url), 'utf8');
  expect(parseSnapshot(stored, 'snapshot.json')).toMatchObject(JSON.parse(stored));
});

test('a Workload whose pod sets could not be read keeps its quota in a snapshot', () => {
  const stored = state.objects.find(({ metadata }) => metadata.name === 'runs');
  const { object } = parseStored(kinds.Workload, { ...stored, spec: { ...stored.spec, podSets: 'unreadable' } });
  const { objects } = parseSnapshot([...snapshotLines(snapshotOf([object], NOW))].join(''), 'snapshot.json');
  expect(objects).toMatchObject([{ spec: { podSets: [] }, status: { admission: { clusterQueue: 'a' } } }]);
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

const ofDevices = (kind, rest) => ({ apiVersion: 'resource.k8s.io/v1', kind, metadata: { name: 'x' }, ...rest });
const results = [{ driver: DRIVER, pool: 'n', device: 'A' }];
const claim = ofDevices('ResourceClaim', {
  spec: { devices: { config: [{ opaque: { parameters: SECRET } }] } },
  status: { allocation: { devices: { results } }, reservedFor: [{ resource: 'pods', name: 'p' }] },
});
const taintRule = ofDevices('DeviceTaintRule', {
  spec: { deviceSelector: {}, taint: { key: 'k', effect: 'NoSchedule' } },
});

test.each([
  ['free', [], true],
  ["held by a Pod's claim", [claim], false],
  ['tainted by a rule', [taintRule], false],
])('a snapshot knows that the only device is %s', (_, more, starts) => {
  const configuration = defaultConfiguration({
    featureGates: { KueueDRADeviceFeasibility: true, KueueDRAIntegrationDeviceTaints: true },
    resources: { deviceClassMappings: [{ name: 'gpus', deviceClassNames: ['gpu'] }] },
  });
  const published = slice('n', ['A']);
  const objects = [
    [topology(), tasFlavor(), nodes({ 'b/r/n': 8 }), queue('a', { tas: { cpu: 8, gpus: 8 } })],
    [
      deviceClass('gpu'),
      claimTemplate('one', exactly('gpu', 1)),
      { ...published, spec: { ...published.spec, nodeName: 'n' } },
    ],
    [{ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'p' }, spec: podSpec({}, { nodeName: 'n' }) }, more],
    workload('w', 'a', [podSetOf(1, undefined, { resourceClaims: [{ name: 'c', resourceClaimTemplateName: 'one' }] })]),
  ]
    .flat(2)
    .map(({ metadata, ...rest }) => {
      const { schema, namespaced } = kinds[rest.kind];
      return schema.parse({ ...rest, metadata: { ...(namespaced && { namespace: 'default' }), ...metadata } });
    });
  const saved = [...snapshotLines(snapshotOf(objects, NOW))].join('');
  expect(saved).not.toContain(SECRET);
  const model = new Model({ configuration, now: NOW, objects: parseSnapshot(saved, 'snapshot.json').objects });
  expect(model.settle().length > 0).toBe(starts);
});
