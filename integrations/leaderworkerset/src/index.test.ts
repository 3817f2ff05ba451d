import { Keys, isTrue, kinds } from '@sluice/api';
import { setIn, withAnnotations, withLabels, workloadNameOf } from '@sluice/core';
import { Stage, grouped, manifest, podOf, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { leaderWorkerSet } from './index.ts';
import { LEADER_PATH, PodKeys } from './leader-worker-set.ts';

const set = (templates = {}, spec = {}, metadata = {}) =>
  manifest(
    leaderWorkerSet.kind,
    { spec: { replicas: 2, leaderWorkerTemplate: { size: 3, workerTemplate: template(), ...templates }, ...spec } },
    metadata,
  );

function pods(stored) {
  const { workerTemplate, leaderTemplate = workerTemplate } = stored.spec.leaderWorkerTemplate;
  const worker = withAnnotations(workerTemplate, { [PodKeys.leaderName]: 'leader' });
  return ['0', '1'].flatMap((group) =>
    [leaderTemplate, worker, worker].map((role, i) =>
      podOf(stored, `p${group}-${i}`, withLabels(role, { [PodKeys.name]: 'sample', [PodKeys.groupIndex]: group })),
    ),
  );
}

const leader = { name: 'leader', count: 1 };
const workers = { name: 'worker', count: 2, podIndexLabel: PodKeys.workerIndex, firstIndex: 1 };
testContract(leaderWorkerSet, [
  { name: 'one template', job: set(), pods, podSets: [{ name: 'main', count: 3, podIndexLabel: PodKeys.workerIndex }] },
  {
    name: 'a leader',
    job: set({ leaderTemplate: template() }),
    pods,
    podSets: [leader, { ...workers, storedOffset: '1' }],
  },
  {
    name: 'a grouped leader',
    job: set({ leaderTemplate: grouped(), workerTemplate: grouped() }),
    pods,
    podSets: [leader, workers],
  },
]);

function queued(sample) {
  const stage = new Stage([leaderWorkerSet]);
  stage.submit(sample);
  stage.settle();
  return stage;
}

const indexesOf = (stage) => stage.workloads.map(({ metadata }) => metadata.annotations[Keys.componentWorkloadIndex]);

test.each([
  [1, 1, ['0', '1', '2']],
  ['50%', 1, ['0', '1', '2']],
  ['0%', 1, ['0', '1']],
  [1, 2, ['0', '1', '2']],
])('with maxSurge %j and %i of 2 groups updated, the groups %j are queued', (maxSurge, updatedReplicas, indexes) => {
  const stage = queued(set({}, { rolloutStrategy: { rollingUpdateConfiguration: { maxSurge } } }));
  stage.set(set(), ['status'], { replicas: 3, updatedReplicas });
  stage.settle();
  expect(indexesOf(stage)).toEqual(indexes);
});

test('a group that is scaled away keeps its quota until its Pods have stopped', () => {
  const stage = queued(set());
  for (const pod of pods(stage.latest(set()))) stage.submit(setIn(pod, ['metadata', 'finalizers'], ['kubelet']));
  for (const workload of stage.workloads) stage.admit(workload);
  stage.settle();
  for (const pod of stage.store.all(kinds.Pod)) {
    stage.set(stage.set(pod, ['status', 'phase'], 'Running'), ['metadata', 'deletionGracePeriodSeconds'], 30);
  }
  stage.set(set(), ['spec', 'replicas'], 1);
  stage.settle();
  expect(stage.workloads.map((workload) => isTrue(workload, 'QuotaReserved'))).toEqual([true, true]);
  const stopping = stage.store.all(kinds.Pod).filter(({ metadata }) => metadata.deletionTimestamp);
  expect(stopping.map(({ metadata }) => metadata.name)).toEqual(['p1-0', 'p1-1', 'p1-2']);
  for (const pod of stopping) stage.set(pod, ['status', 'phase'], 'Failed');
  stage.settle();
  expect(indexesOf(stage)).toEqual(['0']);
});

test('its queue can change until a group has quota', () => {
  const stage = queued(set());
  const moved = withLabels(stage.latest(set()), { [Keys.queueName]: 'other' });
  expect(stage.refusedFields(moved)).toEqual([]);
  stage.admit(stage.workloads[1]);
  expect(stage.refusedFields(moved)).toEqual([`metadata.labels[${Keys.queueName}]`]);
});

test('scaling down removes a finished Workload too', () => {
  const stage = queued(set());
  stage.mark(stage.workloads[1], 'Finished');
  stage.set(set(), ['spec', 'replicas'], 1);
  stage.settle();
  expect(indexesOf(stage)).toEqual(['0']);
});

test('a million groups are queued a hundred at a time', () => {
  const stage = new Stage([leaderWorkerSet]);
  stage.submit(set({}, { replicas: 1_000_000 }));
  expect(stage.reconcile().effects).toHaveLength(100);
});

test("the Workload's templates keep no label of the operator's but the name", () => {
  const labels = { [PodKeys.name]: 'sample', [PodKeys.groupIndex]: '0', app: 'llm' };
  const [podSet] = queued(set({ workerTemplate: withLabels(template(), labels) })).workloads[0].spec.podSets;
  expect(podSet.template.metadata.labels).toEqual({ [PodKeys.name]: 'sample', app: 'llm', [Keys.queueName]: 'main' });
});

test('a leader template cannot be added', () => {
  const stage = queued(set());
  expect(stage.refusedFields(setIn(stage.latest(set()), LEADER_PATH, template()))).toEqual([
    'spec.leaderWorkerTemplate.leaderTemplate',
  ]);
});

test("on a worker cluster it makes no Workload, and waits for the hub's", () => {
  const fromHub = {
    labels: { [Keys.multiKueueOrigin]: 'hub' },
    annotations: { [Keys.multiKueueOriginUid]: 'hub-uid' },
  };
  const stage = queued(set({}, {}, fromHub));
  expect(stage.workloads).toEqual([]);
  const onHub = workloadNameOf(set({}, {}, { uid: 'hub-uid' }), stage.context.configuration, 'sample-0');
  expect(stage.units[0].workloadName).toBe(onHub);
});

test('its groups do not share a prebuilt Workload that its label names', () => {
  const stage = queued(set({}, {}, { labels: { [Keys.prebuiltWorkloadName]: 'one' } }));
  expect(indexesOf(stage)).toEqual(['0', '1']);
});

test('a replacement waits while the Pod that it replaces is terminating', () => {
  const stage = queued(set());
  const [first, ...others] = pods(stage.latest(set()));
  for (const pod of [setIn(first, ['metadata', 'finalizers'], ['kubelet']), ...others]) stage.submit(pod);
  for (const workload of stage.workloads) stage.admit(workload);
  stage.settle();
  stage.store.delete(
    stage.set(stage.set(first, ['status', 'phase'], 'Running'), ['metadata', 'deletionGracePeriodSeconds'], 30),
  );
  const next = stage.submit(setIn(first, ['metadata', 'name'], 'next'));
  stage.settle();
  expect(stage.latest(next).spec.schedulingGates).toContainEqual({ name: Keys.admissionGate });
  stage.set(first, ['metadata', 'finalizers'], undefined);
  stage.settle();
  expect(stage.latest(next).spec.schedulingGates).toBeUndefined();
});

test('a surge group runs on while the status misses a leader, and goes with its own', () => {
  const stage = queued(set({}, { replicas: 1, rolloutStrategy: { rollingUpdateConfiguration: { maxSurge: 1 } } }));
  stage.set(set(), ['status'], { replicas: 2 });
  const [surgeLeader] = pods(stage.latest(set()))
    .slice(3)
    .map((pod) => stage.submit(pod));
  stage.settle();
  stage.admit(stage.workloads[1]);
  stage.set(set(), ['status'], { replicas: 1, updatedReplicas: 1 });
  stage.settle();
  expect(stage.store.all(kinds.Pod).map(({ spec }) => spec.schedulingGates)).toEqual([undefined, undefined, undefined]);
  stage.store.delete(surgeLeader);
  stage.settle();
  expect(indexesOf(stage)).toEqual(['0']);
});

test('a new priority class reaches the Workloads, and leaves the templates as they are', () => {
  const objects = Object.entries({ low: 1, high: 9 }).map(([name, value]) => ({
    apiVersion: kinds.WorkloadPriorityClass.apiVersion,
    kind: 'WorkloadPriorityClass',
    metadata: { name },
    value,
  }));
  const stage = new Stage([leaderWorkerSet], { objects });
  const started = stage.start(set({ leaderTemplate: template() }, {}, { labels: { [Keys.priorityClass]: 'low' } }));
  expect(stage.submit(withLabels(started, { [Keys.priorityClass]: 'high' })).spec).toEqual(started.spec);
  stage.settle();
  expect(stage.workloads.map(({ spec }) => spec.priority)).toEqual([9, 9]);
});

const ofLeader = { statefulSet: 'sample', start: 1, count: 1 };
const ofWorkers = { statefulSet: 'sample-1', start: 1, count: 2 };
test.each([
  ['one template', {}, [[ofLeader, ofWorkers]]],
  ['a leader', { leaderTemplate: template() }, [[ofLeader], [ofWorkers]]],
])('with %s, a group names the StatefulSets that make its claims', (_, templates, want) => {
  const stage = queued(set({ ...templates, volumeClaimTemplates: [{ metadata: { name: 'data' } }] }));
  const details = JSON.parse(
    stage.workloads[indexesOf(stage).indexOf('1')].metadata.annotations['sluice.dev/pod-details'],
  );
  expect(Object.values(details)).toEqual(want.map((ordinals) => ({ claims: { templates: ['data'], ordinals } })));
});
