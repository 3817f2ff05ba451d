import { Keys, findCondition, isTrue, kinds } from '@sluice/api';
import { setIn, withAnnotations, withLabels } from '@sluice/core';
import { referenceTo } from '@sluice/core/internal';
import { Stage, manifest, podOf, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { statefulSet } from './index.ts';

const set = manifest(statefulSet.kind, { spec: { replicas: 2, template: template() } });
const pods = (stored) =>
  Array.from({ length: stored.spec.replicas }, (_, i) => podOf(stored, `p${i}`, stored.spec.template));

testContract(statefulSet, [
  {
    name: 'two replicas',
    job: set,
    pods,
    podSets: [{ name: 'main', count: 2, podIndexLabel: 'apps.kubernetes.io/pod-index' }],
  },
]);

const gates = (stage) => stage.store.all(kinds.Pod).map(({ spec }) => !!spec.schedulingGates);
const scaled = (stage, replicas) => setIn(stage.latest(set), ['spec', 'replicas'], replicas);
const counts = (stage) => stage.workloads.map(({ spec }) => spec.podSets[0].count);

function queued() {
  const stage = new Stage([statefulSet]);
  for (const pod of pods(stage.submit(set))) stage.submit(pod);
  stage.settle();
  return stage;
}

function running() {
  const stage = queued();
  stage.admit(stage.workloads[0]);
  stage.settle();
  for (const pod of stage.store.all(kinds.Pod)) stage.set(pod, ['status', 'phase'], 'Running');
  return stage;
}

function deletePods(stage) {
  for (const pod of stage.store.all(kinds.Pod)) stage.store.delete(pod);
  stage.settle();
}

test.each([1, 5])('scaled to 0 and then to %i, it queues for that size', (replicas) => {
  const stage = running();
  stage.submit(scaled(stage, 0));
  stage.settle();
  expect(stage.refusedFields(scaled(stage, replicas))).toEqual(['spec.replicas']);
  deletePods(stage);
  expect(findCondition(stage.workloads[0], 'QuotaReserved')).toMatchObject({ status: 'False', reason: 'OnHold' });
  stage.submit(scaled(stage, replicas));
  stage.settle();
  expect([counts(stage), findCondition(stage.workloads[0], 'QuotaReserved').reason]).toEqual([
    [replicas],
    'PendingEvaluation',
  ]);
});

test.each(['Ready', 'Retry', 'Rejected'])('scaled to 0, it asks a check anew that said %s', (state) => {
  const stage = running();
  const check = { name: 'capacity', state, message: '', lastTransitionTime: '2030-01-01T00:00:00Z' };
  stage.set(stage.workloads[0], ['status', 'admissionChecks'], [check]);
  stage.submit(scaled(stage, 0));
  deletePods(stage);
  expect(stage.workloads[0].status.admissionChecks).toMatchObject([{ name: 'capacity', state: 'Pending' }]);
});

test('scaled to 0, it keeps its quota for Pods that are started but do not run yet', () => {
  const stage = queued();
  stage.admit(stage.workloads[0]);
  stage.settle();
  stage.submit(scaled(stage, 0));
  stage.settle();
  expect(findCondition(stage.workloads[0], 'QuotaReserved').status).toBe('True');
  deletePods(stage);
  expect(findCondition(stage.workloads[0], 'QuotaReserved').reason).toBe('OnHold');
});

test('scaled past the webhook, it keeps running when smaller and queues anew when larger', () => {
  const stage = running();
  stage.store.put(scaled(stage, 1));
  stage.settle();
  expect([counts(stage), gates(stage)]).toEqual([[2], [false, false]]);
  stage.store.put(scaled(stage, 3));
  stage.settle();
  expect([counts(stage), gates(stage), stage.workloads[0].status]).toEqual([[3], [], undefined]);
});

test('one that shrank gives back its quota, and queues anew to grow again', () => {
  const stage = running();
  stage.store.put(scaled(stage, 1));
  stage.store.delete(stage.store.all(kinds.Pod)[1]);
  stage.settle();
  expect(stage.workloads[0].status.reclaimablePods).toEqual([{ name: 'main', count: 1 }]);
  stage.submit(pods(stage.store.put(scaled(stage, 2)))[1]);
  stage.settle();
  expect([counts(stage), gates(stage), stage.workloads[0].status]).toEqual([[2], [true], undefined]);
});

test.each([
  [
    'a container that a webhook injected',
    ['containers'],
    ['proxy', 'main'].flatMap((name) => template({ cpu: '1' }, name).spec.containers),
    false,
  ],
  ['the default of a LimitRange', ['containers', 0, 'resources', 'requests', 'memory'], '1Gi', false],
  ['a renamed container', ['containers', 0, 'name'], 'other', false],
  ['a renamed and larger container', ['containers'], template({ cpu: '2' }, 'other').spec.containers, true],
  ['more memory than is charged', ['containers', 0, 'resources', 'requests', 'memory'], '2Gi', true],
])('a Pod with %s starts only if it is within its charge', (_, path, value, gated) => {
  const stage = queued();
  stage.set(stage.store.all(kinds.Pod)[1], ['spec', ...path], value);
  stage.admit(stage.workloads[0], { resourceUsage: { cpu: '2', memory: '2Gi' } });
  stage.settle();
  expect(gates(stage)).toEqual([false, gated]);
});

test("it does not run on another StatefulSet's Workload by calling it prebuilt", () => {
  const stage = running();
  const annotations = { [Keys.prebuiltWorkloadName]: stage.workloads[0].metadata.name };
  const rival = stage.submit({ ...set, metadata: { ...set.metadata, name: 'rival', annotations } });
  stage.submit(podOf(rival, 'rival-0', rival.spec.template));
  stage.settle();
  expect(gates(stage)).toEqual([false, false, true]);
  expect(stage.reconcile().warnings.map(({ reason }) => reason)).toEqual(['WorkloadNotOwned']);
});

test('an evicted one with no Pods left releases its quota', () => {
  const stage = running();
  deletePods(stage);
  stage.evict(stage.workloads[0]);
  stage.settle();
  expect(isTrue(stage.workloads[0], 'QuotaReserved')).toBe(false);
});

test('a new image keeps the Workload, and never ungates a Pod that waits', () => {
  const stage = queued();
  const before = stage.workloads;
  stage.submit(setIn(stage.latest(set), ['spec', 'template', 'spec', 'containers', 0, 'image'], 'other'));
  stage.settle();
  expect([stage.workloads, gates(stage)]).toEqual([before, [true, true]]);
});

test('its queue can change until it has quota, and its gated Pods follow', () => {
  const stage = queued();
  const moved = (queue) => withLabels(stage.latest(set), { [Keys.queueName]: queue });
  stage.submit(moved('other'));
  stage.settle();
  expect(stage.workloads[0].spec.queueName).toBe('other');
  expect(stage.store.all(kinds.Pod).map(({ metadata }) => metadata.labels[Keys.queueName])).toEqual(['other', 'other']);
  expect(stage.refusedFields(moved(undefined))).toEqual([`metadata.labels[${Keys.queueName}]`]);
  stage.admit(stage.workloads[0]);
  expect(stage.refusedFields(moved('third'))).toEqual([`metadata.labels[${Keys.queueName}]`]);
});

test('a Workload that Kueue has shared among the Pods is taken over as it is', () => {
  const stage = running();
  const owners = [...stage.store.all(kinds.Pod), stage.latest(set)].map(referenceTo);
  stage.set(stage.workloads[0], ['metadata', 'ownerReferences'], owners);
  expect(stage.settle()).toEqual([]);
});

test('the gated Pods of one that is deleted without them are queued by themselves', () => {
  const stage = queued();
  stage.store.delete(set);
  stage.store.now += 60_000;
  stage.settle();
  expect(gates(stage)).toEqual([true, true]);
  for (const pod of stage.store.all(kinds.Pod)) stage.set(pod, ['metadata', 'ownerReferences'], undefined);
  stage.settle();
  const own = stage.workloads.filter(({ metadata }) => metadata.ownerReferences[0].kind === 'Pod');
  expect([gates(stage), own.map(({ spec }) => spec.queueName)]).toEqual([
    [true, true],
    ['main', 'main'],
  ]);
  stage.admit(own[0]);
  stage.settle();
  expect(gates(stage)).toEqual([false, true]);
});

test("another framework's StatefulSet is left alone, if it has an owner", () => {
  const stage = new Stage([statefulSet]);
  const ownerReferences = [{ apiVersion: 'example.com/v1', kind: 'Other', name: 'other', uid: 'u', controller: true }];
  const bare = setIn(set, ['spec', 'template'], withAnnotations(template(), { [Keys.podSuspendingParent]: 'other' }));
  expect(stage.review(bare).job.spec.template.metadata.annotations[Keys.podSuspendingParent]).toBe('statefulset');
  const foreign = setIn(bare, ['metadata', 'ownerReferences'], ownerReferences);
  expect(stage.submit(foreign).spec).toEqual(foreign.spec);
  expect(stage.settle()).toEqual([]);
});

test("its Workload has its Pods' labels and claims, and its Pods are ranked from their first ordinal", () => {
  const spec = {
    replicas: 2,
    template: withLabels(template(), { app: 'db' }),
    ordinals: { start: 5 },
    volumeClaimTemplates: [{ metadata: { name: 'data' } }],
  };
  const stage = new Stage([statefulSet]);
  for (const pod of pods(stage.submit(manifest(statefulSet.kind, { spec })))) stage.submit(pod);
  stage.settle();
  expect(JSON.parse(stage.workloads[0].metadata.annotations['sluice.dev/pod-details']).main).toMatchObject({
    labels: { app: 'db' },
    claims: { templates: ['data'], ordinals: [{ statefulSet: 'sample', start: 5, count: 2 }] },
  });
  expect(stage.store.all(kinds.Pod).map(({ metadata }) => metadata.annotations[Keys.podIndexOffset])).toEqual([
    '5',
    '5',
  ]);
});

test('a Workload that was made without its claims is given them', () => {
  const stage = queued();
  stage.set(set, ['spec', 'volumeClaimTemplates'], [{ metadata: { name: 'data' } }]);
  stage.settle();
  expect(stage.workloads[0].metadata.annotations['sluice.dev/pod-details']).toContain('"templates":["data"]');
});
