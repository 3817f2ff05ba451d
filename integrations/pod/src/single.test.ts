import { Keys, findCondition, isTrue, kinds } from '@sluice/api';
import { setIn, withAnnotations, withLabels } from '@sluice/core';
import { Stage, manifest, podOf, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { ownedPods } from './adapter.ts';
import { pod } from './index.ts';
import { reshapedFields, shapeHashOf } from './role.ts';

const plain = (metadata = {}, spec = {}) => manifest(pod.kind, { spec: { ...template().spec, ...spec } }, metadata);
const gatesOf = ({ spec }) => spec.schedulingGates?.map(({ name }) => name);

testContract(pod, [
  { name: 'a plain Pod', job: plain(), podSets: [{ name: 'main', count: 1, podIndexLabel: Keys.podGroupPodIndex }] },
]);

function started(sample = plain(), assigned?) {
  const stage = new Stage([pod]);
  stage.submit(sample);
  stage.settle();
  stage.admit(stage.workloads[0], assigned);
  stage.settle();
  return stage;
}

test('its own gates stay, and the topology gate only where it is placed on a topology', () => {
  const own = plain({}, { schedulingGates: [{ name: 'example.com/own' }] });
  expect(gatesOf(new Stage([pod]).submit(own))).toEqual(['example.com/own', Keys.admissionGate, Keys.topologyGate]);
  expect(gatesOf(started(own).latest(own))).toEqual(['example.com/own']);
  const slice = { domainCount: 1, valuesPerLevel: [{ universal: 'a' }], podCounts: { universal: 1 } };
  const placed = started(own, { topologyAssignment: { levels: ['rack'], slices: [slice] } });
  expect(gatesOf(placed.latest(own))).toEqual(['example.com/own', Keys.topologyGate]);
});

test("its Workload has its topology request, and none of the Pod's metadata", () => {
  const [podSet] = started(plain({ annotations: { [Keys.podSetRequiredTopology]: 'rack' } })).workloads[0].spec.podSets;
  expect([podSet.topologyRequest.required, podSet.template.metadata]).toEqual(['rack', undefined]);
});

test.each(['Succeeded', 'Failed'])('when it has %s its Workload says so, even if it is deleted at once', (phase) => {
  const stage = started(plain({ finalizers: ['example.com/other'] }));
  stage.store.delete(stage.set(plain(), ['status', 'phase'], phase));
  stage.settle();
  expect(findCondition(stage.workloads[0], 'Finished').reason).toBe(phase);
  expect(stage.latest(plain()).metadata.finalizers).toEqual(['example.com/other']);
});

test('an eviction says why on the Pod, before deleting it', () => {
  const stage = started(plain({ finalizers: ['example.com/other'] }));
  stage.evict(stage.workloads[0]);
  stage.settle();
  expect(findCondition(stage.latest(plain()), 'TerminationTarget').reason).toBe('WorkloadEvictedDueToPreempted');
});

test('one that is evicted while still gated is spared, and queues again', () => {
  const stage = new Stage([pod]);
  stage.submit(plain());
  stage.settle();
  stage.evict(stage.admit(stage.workloads[0]));
  stage.settle();
  expect(stage.latest(plain()).metadata.deletionTimestamp).toBeUndefined();
  expect(isTrue(stage.workloads[0], 'Requeued')).toBe(true);
});

test('a gated one that is edited while quota is reserved gets a new Workload, and is not deleted', () => {
  const stage = new Stage([pod]);
  stage.submit(plain());
  stage.settle();
  stage.mark(stage.workloads[0], 'QuotaReserved');
  stage.set(plain(), ['spec', 'containers', 0, 'image'], 'other');
  stage.settle();
  expect(stage.workloads.map(({ spec }) => spec.podSets[0].template.spec.containers[0].image)).toEqual(['other']);
  expect(stage.latest(plain()).metadata.deletionTimestamp).toBeUndefined();
});

test('it loses its finalizer though its namespace is no longer managed', () => {
  const stage = started();
  stage.set(stage.store.get(kinds.Namespace, 'default'), ['metadata', 'labels'], {
    'kubernetes.io/metadata.name': 'kube-system',
  });
  stage.store.delete(plain());
  stage.settle();
  expect(stage.store.all(kinds.Pod)).toEqual([]);
});

test('a Pod that got past the webhook is left alone', () => {
  const stage = new Stage([pod], { objects: [plain()] });
  expect(stage.settle()).toEqual([]);
});

test('the index label is copied from the label that an annotation names', () => {
  const indexed = plain({ labels: { rank: '3' }, annotations: { [Keys.podGroupPodIndexLabel]: 'rank' } });
  expect(new Stage([pod]).submit(indexed).metadata.labels[Keys.podGroupPodIndex]).toBe('3');
});

test('the implied adapter holds only the Pods of a parent', () => {
  const stage = new Stage([ownedPods]);
  expect(gatesOf(stage.submit(plain()))).toBeUndefined();
  const foreign = withAnnotations(template(), { [Keys.podSuspendingParent]: 'example.com/other' });
  const held = stage.submit(podOf(plain(), 'child', foreign));
  expect(gatesOf(held)).toEqual([Keys.admissionGate, Keys.topologyGate]);
  expect([held.metadata.labels, held.metadata.finalizers]).toEqual([undefined, undefined]);
});

const inGroup = { [Keys.podGroupName]: 'g', [Keys.podGroupTotalCount]: '2' };
test.each([
  [{ labels: { [Keys.managed]: 'false', [Keys.queueName]: '' } }, `metadata.labels[${Keys.managed}]`],
  [{ labels: { [Keys.podGroupName]: 'g' } }, `metadata.annotations[${Keys.podGroupTotalCount}]`],
  [{ annotations: { ...inGroup, [Keys.podGroupTotalCount]: '0' } }, `metadata.annotations[${Keys.podGroupTotalCount}]`],
  [{ annotations: { [Keys.podGroupTotalCount]: '2' } }, `metadata.labels[${Keys.podGroupName}]`],
  [{ annotations: { ...inGroup, [Keys.podGroupName]: 'Not a name' } }, `metadata.annotations[${Keys.podGroupName}]`],
  [
    { annotations: { ...inGroup, [Keys.prebuiltWorkloadName]: 'h' } },
    `metadata.annotations[${Keys.prebuiltWorkloadName}]`,
  ],
])('%j is refused', (metadata, field) => {
  expect(new Stage([pod]).refusedFields(plain(metadata))).toEqual([field]);
});

test('a Pod cannot leave its group or our sight, or become retriable again', () => {
  const stage = new Stage([pod]);
  const stored = stage.submit(plain({ annotations: { ...inGroup, [Keys.retriableInGroup]: 'false' } }));
  const edited = withAnnotations(stored, { [Keys.podGroupName]: 'h', [Keys.retriableInGroup]: undefined });
  expect(stage.refusedFields(withLabels(edited, { [Keys.managed]: undefined }))).toEqual([
    `metadata.labels[${Keys.managed}]`,
    `metadata.annotations[${Keys.podGroupName}]`,
    `metadata.annotations[${Keys.retriableInGroup}]`,
  ]);
});

const { spec } = template({ cpu: '1', memory: '1Gi' });
const main = ['containers', 0];
test.each([
  [[...main, 'image'], 'other', []],
  [[...main, 'resources', 'requests'], { memory: '1024Mi', cpu: '1000m' }, []],
  [[...main, 'resources', 'limits'], { cpu: '2' }, []],
  [[...main, 'resources', 'limits'], { 'example.com/gpu': '8' }, ['spec.containers[0].resources.requests']],
  [[...main, 'ports'], [{ containerPort: 80 }], ['spec.containers[0].ports']],
  [['initContainers'], spec.containers, ['spec.initContainers']],
  [['resources'], { requests: { cpu: '4' } }, ['spec.resources']],
  [['nodeSelector'], { pool: 'a' }, ['spec.nodeSelector']],
])('setting %j to %j reshapes %j', (path, value, fields) => {
  expect(reshapedFields(spec, setIn(spec, path, value), ['spec'])).toEqual(fields);
});

test('a role hash ignores the command and the order of requests', () => {
  const alike = setIn(template({ memory: '1Gi', cpu: '1' }).spec, [...main, 'args'], ['x']);
  expect(shapeHashOf(alike)).toBe(shapeHashOf(spec));
  expect(shapeHashOf(template().spec)).not.toBe(shapeHashOf(spec));
});

test("a running Pod that Kueue's importer has labelled keeps its Workload, and is left alone until it has one", () => {
  const stage = started();
  const [workload] = stage.workloads;
  stage.set(plain(), ['metadata', 'finalizers'], undefined);
  const imported = stage.set(plain(), ['metadata', 'annotations'], undefined);
  stage.settle();
  expect(stage.workloads).toEqual([workload]);
  expect(new Stage([pod], { objects: [imported] }).reconcile().effects).toEqual([]);
  stage.set(plain(), ['status', 'phase'], 'Succeeded');
  stage.settle();
  expect(findCondition(stage.workloads[0], 'Finished').reason).toBe('Succeeded');
});

const parent = { [Keys.podSuspendingParent]: 'statefulset' };
const withParents = { configuration: { integrations: { frameworks: ['pod', 'statefulset'] } } };

test.each([
  [{ annotations: parent }],
  [{ annotations: { [Keys.podSuspendingParent]: 'example.com/other' } }],
  [{ annotations: { ...parent, [Keys.podGroupServing]: 'true' }, labels: { [Keys.managed]: 'true' } }],
  [{ annotations: parent, labels: { [Keys.managed]: 'true' } }],
])('a Pod with %j and no owner is queued like any other', (metadata) => {
  const stage = new Stage([pod], withParents);
  stage.submit(plain(metadata));
  stage.settle();
  expect(stage.workloads.map((one) => one.spec.queueName)).toEqual(['main']);
  stage.store.now += 60_000;
  expect(stage.settle()).toEqual([]);
  expect(gatesOf(stage.latest(plain()))).toContain(Keys.admissionGate);
});

const unqueued = (framework, spec?) =>
  withLabels(plain({ annotations: { [Keys.podSuspendingParent]: framework } }, spec), { [Keys.queueName]: undefined });

test.each([
  ['alone', {}, {}],
  ['alone, behind a gate that it came with', { schedulingGates: [{ name: Keys.admissionGate }] }, {}],
  ['in a group', {}, { [Keys.podGroupName]: 'g', [Keys.podGroupTotalCount]: '1' }],
])('a Pod with no owner waits until the parent that it names queues it %s', (_, spec, annotations) => {
  const stage = new Stage([pod], withParents);
  const held = stage.submit(unqueued('example.com/other', spec));
  stage.settle();
  expect([gatesOf(held), stage.workloads]).toEqual([[Keys.admissionGate, Keys.topologyGate], []]);

  stage.submit(withAnnotations(withLabels(held, { [Keys.managed]: 'true', [Keys.queueName]: 'main' }), annotations));
  stage.settle();
  expect(gatesOf(stage.latest(held))).toContain(Keys.admissionGate);
  stage.admit(stage.workloads[0]);
  stage.settle();
  expect(gatesOf(stage.latest(held))).toBeUndefined();
});

test('a Pod with no owner and no queue that names a StatefulSet goes to the default queue', () => {
  const queue = manifest(kinds.LocalQueue, { spec: { clusterQueue: 'main' } }, { name: 'default' });
  const stage = new Stage([pod], { ...withParents, objects: [queue] });
  stage.submit(unqueued('statefulset'));
  stage.store.now += 60_000;
  stage.settle();
  expect(stage.workloads.map((one) => one.spec.queueName)).toEqual(['default']);
});

test.each([
  ['of another kind', manifest({ apiVersion: 'v1', kind: 'ConfigMap' }, {}, { uid: 'u' })],
  [
    'in no queue',
    withLabels(manifest({ apiVersion: 'apps/v1', kind: 'StatefulSet' }, {}, { uid: 'u' }), {
      [Keys.queueName]: undefined,
    }),
  ],
])('a Pod that names a parent, and whose owner is %s, is queued by itself', (_, owner) => {
  const stage = new Stage([pod], { ...withParents, objects: [owner] });
  const child = stage.submit(podOf(owner, 'child', plain({ annotations: parent })));
  stage.store.now += 60_000;
  stage.settle();
  expect(stage.workloads.map((one) => one.spec.queueName)).toEqual(['main']);
  expect(gatesOf(stage.latest(child))).toContain(Keys.admissionGate);
});

test.each([
  [{ ...parent, [Keys.podGroupServing]: 'true' }, [Keys.podSuspendingParent, Keys.podGroupServing]],
  [{ [Keys.roleHash]: undefined }, [Keys.roleHash]],
  [inGroup, [Keys.podGroupName]],
])('once it has started, it cannot be given the annotations %j', (annotations, keys) => {
  const stage = started();
  expect(stage.refusedFields(withAnnotations(stage.latest(plain()), annotations))).toEqual(
    keys.map((key) => `metadata.annotations[${key}]`),
  );
});

test.each([
  ['500m', 1],
  ['2', 0],
])('resized to %s past the webhook, %i Pod is left', (cpu, left) => {
  const stage = started();
  stage.set(plain(), ['spec', ...main, 'resources', 'requests', 'cpu'], cpu);
  stage.settle();
  expect(stage.store.all(kinds.Pod)).toHaveLength(left);
});
