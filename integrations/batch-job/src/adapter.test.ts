import { Keys, findCondition, isTrue, kinds } from '@sluice/api';
import { sameJson, setIn } from '@sluice/core';
import { Stage, manifest, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { COMPLETION_INDEX_LABEL as podIndexLabel, batchJob } from './index.ts';

const job = (spec = {}, annotations = {}) =>
  manifest(batchJob.kind, { spec: { template: template(), ...spec } }, { annotations });

const partial = { [Keys.jobMinParallelism]: '2' };
const following = { ...partial, [Keys.jobCompletionsEqualParallelism]: 'true' };
const indexed = (count) => ({ completionMode: 'Indexed', parallelism: count, completions: count });

testContract(batchJob, [
  { name: 'one Pod', job: job(), podSets: [{ name: 'main', count: 1, podIndexLabel }] },
  {
    name: 'fewer completions than parallelism',
    job: job({ parallelism: 5, completions: 3 }),
    podSets: [{ name: 'main', count: 3, podIndexLabel }],
  },
  { name: 'a minimum', job: job(indexed(4), following), podSets: [{ name: 'main', count: 4, podIndexLabel }] },
]);

function started(sample, assigned?) {
  const stage = new Stage([batchJob]);
  stage.start(sample, assigned);
  return stage;
}

const ending = (type) => [{ type, status: 'True' }];
test.each([
  ['no success yet', { parallelism: 3, completions: 5 }, {}, 0],
  ['enough work left for all', { parallelism: 3, completions: 5 }, { succeeded: 2 }, 0],
  ['one completion left', { parallelism: 3, completions: 5 }, { succeeded: 4 }, 2],
  ['a work queue', { parallelism: 3 }, { succeeded: 1 }, 1],
  ['one Pod at a time', { parallelism: 1, completions: 2 }, { succeeded: 1 }, 0],
  ['more parallelism than completions', { parallelism: 9, completions: 3 }, { succeeded: 1 }, 1],
  ['ended indexes', indexed(6), { completedIndexes: '0,2-3', failedIndexes: '5' }, 4],
  ['indexes past a lowered end', indexed(3), { succeeded: 4, completedIndexes: '2-5' }, 1],
  ['a failure that waits for a Pod', { parallelism: 3 }, { terminating: 1, conditions: ending('FailureTarget') }, 3],
  [
    'a success that waits for a Pod',
    { parallelism: 3 },
    { terminating: 1, conditions: ending('SuccessCriteriaMet') },
    3,
  ],
])('reclaimable Pods with %s', (_, spec, status, expected) => {
  const stage = started(job(spec));
  stage.set(job(), ['status'], status);
  expect(stage.units[0].reclaimable).toEqual({ main: expected });
});

test.each([
  [{ ready: 2 }, false],
  [{ ready: 1, succeeded: 1, uncountedTerminatedPods: { succeeded: ['a'] } }, true],
])('three Pods with the status %j are ready: %s', (status, ready) => {
  const stage = started(job({ parallelism: 3 }));
  stage.set(job(), ['status'], status);
  expect(stage.units[0].ready).toBe(ready);
});

const lossy = { completionMode: 'Indexed', backoffLimitPerIndex: 0 };
test.each([
  [{ ...lossy, completions: 3 }, { ready: 2, failed: 1, failedIndexes: '1' }, true],
  [{ ...lossy, completions: 3 }, { ready: 1, failed: 1, failedIndexes: '1' }, false],
  [{ ...lossy, completions: 9 }, { ready: 2, failed: 1, failedIndexes: '1' }, false],
  [{ ...lossy, completions: 9 }, { ready: 1, succeeded: 1, failed: 7, failedIndexes: '0,2-7' }, true],
  [{ completions: 3 }, { ready: 2, active: 3, failed: 1 }, false],
  [{ completions: undefined }, { ready: 1, active: 1, succeeded: 1, failed: 1 }, true],
  [{ completions: undefined }, { ready: 1, active: 2, succeeded: 1 }, false],
  [{ completions: 3 }, { failed: 1, conditions: [{ type: 'FailureTarget', status: 'True' }] }, true],
  [{ completions: 3 }, { succeeded: 1, conditions: [{ type: 'SuccessCriteriaMet', status: 'True' }] }, true],
])('Pods that will never run do not count: %j with the status %j is ready: %s', (spec, status, ready) => {
  const stage = started(job({ parallelism: 3, ...spec }));
  stage.set(job(), ['status'], status);
  expect(stage.units[0].ready).toBe(ready);
});

test('a stop clears the start time before it restores the template, and keeps the generated labels', () => {
  const labels = { 'controller-uid': 'u', app: 'x' };
  const stage = started(job({ template: { ...template(), metadata: { labels } } }));
  expect(stage.workloads[0].spec.podSets[0].template.metadata.labels).toEqual({ app: 'x' });
  stage.set(job(), ['status'], { startTime: '2030-01-01T00:00:00Z', active: 1 });
  stage.evict(stage.workloads[0]);
  const writes = stage.settle().filter(({ object }) => object.kind === 'Job');
  expect(writes.map(({ verb }) => verb)).toEqual(['update', 'updateStatus', 'update']);
  expect(writes[0].next.spec.template).toEqual(writes[0].object.spec.template);
  expect(stage.latest(job()).spec.template.metadata).toEqual({ labels });
  expect(stage.events.filter(({ reason }) => reason === 'Stopped')).toHaveLength(1);
  expect(isTrue(stage.workloads[0], 'QuotaReserved')).toBe(true);
});

test('a stop under a prebuilt Workload keeps the labels that the API server demands', () => {
  const labels = { 'batch.kubernetes.io/job-name': 'sample', picked: 'yes' };
  const stage = new Stage([batchJob]);
  const podSets = [{ name: 'theirs', template: template() }];
  const workload = stage.admit(stage.store.put(manifest(kinds.Workload, { spec: { podSets } }, { name: 'made' })));
  const spec = { selector: { matchLabels: { picked: 'yes' } }, template: { ...template(), metadata: { labels } } };
  stage.submit(job(spec, { [Keys.prebuiltWorkloadName]: 'made' }));
  stage.settle();
  expect(stage.latest(job()).spec.suspend).toBe(false);
  stage.evict(workload);
  stage.settle();
  expect(stage.latest(job()).spec).toEqual({ ...spec, suspend: true });
});

test.each([
  ['parallelism', { parallelism: 4, completions: 8 }, partial, { parallelism: 3, completions: 8 }],
  ['completions too', indexed(4), following, { parallelism: 3, completions: 3 }],
  ['parallelism, down to the minimum', { parallelism: 4 }, partial, { parallelism: 2 }],
])('a partial admission lowers %s, and a stop sets it back', (_, spec, annotations, lowered) => {
  const stage = started(job(spec, annotations), { count: lowered.parallelism });
  expect(stage.latest(job()).spec).toMatchObject({ ...lowered, suspend: false });
  stage.evict(stage.workloads[0]);
  stage.settle();
  expect(stage.latest(job()).spec).toMatchObject({ ...spec, suspend: true });
});

const minimum = `metadata.annotations[${Keys.jobMinParallelism}]`;
const follows = `metadata.annotations[${Keys.jobCompletionsEqualParallelism}]`;

test.each([
  ['a minimum of 0', job({ parallelism: 4 }, { [Keys.jobMinParallelism]: '0' }), minimum],
  ['a minimum that is no number', job({ parallelism: 4 }, { [Keys.jobMinParallelism]: 'two' }), minimum],
  ['a minimum of all Pods', job({ parallelism: 2 }, partial), minimum],
  ['following completions without indexes', job({ parallelism: 4, completions: 4 }, following), follows],
  ['following completions that differ', job({ ...indexed(4), completions: 5 }, following), follows],
])('refuses %s', (_, sample, field) => {
  expect(new Stage([batchJob]).refusedFields(sample)).toEqual([field]);
});

test('nobody else resizes a running Job that has a minimum', () => {
  const stage = started(job({ parallelism: 4 }, partial));
  expect(stage.refusedFields(setIn(stage.latest(job()), ['spec', 'parallelism'], 3))).toEqual(['spec.parallelism']);
});

const elastic = { [Keys.elasticJob]: 'true' };
const requiring = { ...template(), metadata: { annotations: { [Keys.podSetRequiredTopology]: 'rack' } } };

test.each([
  [job({ parallelism: 4 }, { ...elastic, ...partial }), minimum],
  [job({ template: requiring }, elastic), `spec.template.metadata.annotations[${Keys.podSetRequiredTopology}]`],
])('field error %# of an elastic Job', (sample, field) => {
  expect(new Stage([batchJob]).refusedFields(sample)).toEqual([field]);
});

test.each([
  ['many completions left', 100, 2],
  ['one completion left', 6, 1],
])(
  'an elastic Job that shrinks below its successes, with %s, is charged for the Pods that it needs',
  (_, completions, charged) => {
    const stage = started(job({ parallelism: 6, completions }, elastic));
    stage.set(job(), ['status'], { succeeded: 5 });
    stage.settle();
    stage.set(job(), ['spec', 'parallelism'], 2);
    stage.settle();
    const [{ spec, status }] = stage.workloads;
    expect(spec.podSets[0].count - (status.reclaimablePods?.[0].count ?? 0)).toBe(charged);
  },
);

test('a stop whose restore is refused frees the quota, keeps the Workload, and ends once it is allowed', () => {
  const stage = new Stage([batchJob]);
  const started = stage.start(job());
  const { metadata } = stage.evict(stage.workloads[0]);
  stage.refuses = ({ next }) => next?.kind === 'Job' && !sameJson(next.spec.template, started.spec.template);
  stage.settle();
  expect(stage.workloads.map((one) => [one.metadata.uid, isTrue(one, 'QuotaReserved')])).toEqual([
    [metadata.uid, false],
  ]);
  stage.refuses = () => false;
  stage.settle();
  expect(stage.latest(started).spec.template).toEqual(job().spec.template);
  expect(batchJob.isSuspended(stage.latest(started))).toBe(true);
});

const refuseRestoring = (stage, { spec }) =>
  (stage.refuses = ({ next }) => next?.kind === 'Job' && !sameJson(next.spec.template, spec.template));
const deleteWorkload = (stage) => stage.store.perform({ verb: 'delete', object: stage.workloads[0] });

test.each([
  ['is deleted', deleteWorkload],
  ['no longer matches', (stage) => stage.set(job(), ['spec', 'parallelism'], 2)],
])('a Workload that %s waits without quota for a refused restore', (_, end) => {
  const stage = new Stage([batchJob]);
  refuseRestoring(stage, stage.start(job()));
  const [{ metadata }] = stage.workloads;
  end(stage);
  stage.settle();
  expect(stage.workloads.map((one) => [one.metadata.uid, findCondition(one, 'QuotaReserved').reason])).toEqual([
    [metadata.uid, 'OnHold'],
  ]);
  stage.refuses = () => false;
  stage.settle();
  expect(stage.latest(job()).spec.template).toEqual(job().spec.template);
  expect(stage.workloads.map((one) => one.metadata.uid === metadata.uid)).toEqual([false]);
});

test('it waits no longer than five minutes', () => {
  const stage = new Stage([batchJob]);
  refuseRestoring(stage, stage.start(job()));
  const [{ metadata }] = stage.workloads;
  deleteWorkload(stage);
  stage.settle();
  expect(stage.reconcile().wakeAt).toBe(stage.store.now + 300_000);
  stage.store.now += 300_000;
  stage.settle();
  expect(stage.workloads.map((one) => one.metadata.uid)).not.toContain(metadata.uid);
});

test('a Workload that has lost its finalizer gets it back before its job starts', () => {
  const stage = new Stage([batchJob]);
  stage.submit(job());
  stage.settle();
  stage.set(stage.admit(stage.workloads[0]), ['metadata', 'finalizers'], undefined);
  const [first, second] = stage.settle();
  expect(first.next.metadata.finalizers).toEqual([Keys.resourceInUse]);
  expect(second.next.spec.suspend).toBe(false);
});

test.each([
  [undefined, false],
  ['FailureTarget', true],
  ['SuccessCriteriaMet', true],
])('whether the stop of a Job with the condition %s counts as acknowledged', (type, acknowledged) => {
  const stage = started(job());
  stage.set(job(), ['status'], { conditions: type ? [{ type, status: 'True' }] : [] });
  stage.set(job(), ['spec', 'suspend'], true);
  expect(stage.units[0].acknowledged).toBe(acknowledged);
});
