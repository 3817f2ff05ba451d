import { findCondition, isTrue } from '@sluice/api';
import { setIn } from '@sluice/core';
import { referenceTo } from '@sluice/core/internal';
import { Stage, grouped, manifest, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { jobSet } from './index.ts';

const jobs = (name, replicas, parallelism, podTemplate = template()) => ({
  name,
  replicas,
  template: { spec: { parallelism, template: podTemplate } },
});
const set = (...replicatedJobs) => manifest(jobSet.kind, { spec: { replicatedJobs } });
const podSet = (name, count, subGroupCount) => ({
  name,
  count,
  subGroupCount,
  podIndexLabel: 'batch.kubernetes.io/job-completion-index',
  subGroupIndexLabel: 'jobset.sigs.k8s.io/job-index',
});

testContract(jobSet, [
  {
    name: 'two replicated Jobs',
    job: set(jobs('workers', 2, 3), jobs('driver', undefined, undefined)),
    podSets: [podSet('workers', 6, 2), podSet('driver', 1, 1)],
    statuses: {
      started: { conditions: [{ type: 'Suspended', status: 'False' }] },
      stopped: { conditions: [{ type: 'Suspended', status: 'True' }] },
    },
  },
  {
    name: 'grouped',
    job: set(jobs('leader', 1, 1, grouped()), jobs('workers', 1, 4, grouped())),
    podSets: [podSet('leader', 1, 1), podSet('workers', 4, 1)],
  },
]);

function running() {
  const stage = new Stage([jobSet]);
  const job = stage.start(set(jobs('work', 3, 2)));
  const report = (counts) => {
    stage.set(job, ['status', 'replicatedJobsStatus'], [{ name: 'work', ...counts }]);
    stage.settle();
    return stage.workloads[0];
  };
  return { stage, job, report };
}

test.each([
  [{ active: 3, ready: 2 }, false],
  [{ active: 3, ready: 3 }, true],
  [{ active: 1, ready: 1, succeeded: 2 }, true],
])('three Jobs that report %j are ready: %s', (counts, ready) => {
  expect(isTrue(running().report(counts), 'PodsReady')).toBe(ready);
});

test('succeeded Jobs give their quota back, and a restart takes it again', () => {
  const { report } = running();
  expect(report({ active: 1, succeeded: 2 }).status.reclaimablePods).toEqual([{ name: 'work', count: 4 }]);
  expect(report({ active: 3, succeeded: 0 }).status.reclaimablePods).toBeUndefined();
});

test('an eviction releases the quota before it corrects the reclaimable count', () => {
  const { stage, job, report } = running();
  stage.evict(report({ active: 1, succeeded: 2 }));
  stage.settle();
  stage.set(job, ['status', 'replicatedJobsStatus'], [{ name: 'work', active: 0, succeeded: 0 }]);
  stage.settle(1);
  expect(isTrue(stage.workloads[0], 'QuotaReserved')).toBe(false);
  expect(isTrue(stage.workloads[0], 'Requeued')).toBe(true);
  stage.settle();
  expect(stage.workloads[0].status.reclaimablePods).toBeUndefined();
});

test.each([
  ['Completed', 'Succeeded'],
  ['Failed', 'Failed'],
])('the condition %s finishes the Workload as %s', (type, reason) => {
  const { stage, job } = running();
  stage.set(job, ['status', 'conditions'], [{ type, status: 'True', message: 'done' }]);
  stage.settle();
  expect(findCondition(stage.workloads[0], 'Finished')).toMatchObject({ reason, message: 'done' });
});

test.each([
  [{ ready: 1, failedIndexes: '0' }, true],
  [{ ready: 1 }, false],
])('a Job that its operator does not count, with the status %j, makes it ready: %s', (status, ready) => {
  const { stage, report } = running();
  const labels = { 'jobset.sigs.k8s.io/jobset-name': 'sample', 'jobset.sigs.k8s.io/replicatedjob-name': 'work' };
  const spec = { parallelism: 2, completions: 2, completionMode: 'Indexed', template: template() };
  for (const [i, each] of [{ ready: 2 }, { ready: 2 }, status].entries()) {
    stage.store.put(
      manifest({ apiVersion: 'batch/v1', kind: 'Job' }, { spec, status: each }, { name: `j${i}`, labels }),
    );
  }
  expect(isTrue(report({ active: 3, ready: 2 }), 'PodsReady')).toBe(ready);
});

test.each([
  ['Complete', { fetch: { ready: 1 } }, true],
  ['Complete', { fetch: {} }, false],
  ['Complete', { fetch: { succeeded: 1 } }, false],
  ['Complete', { fetch: { succeeded: 1 }, train: { ready: 2 } }, true],
  ['Ready', { fetch: { ready: 1 } }, false],
  ['Ready', { fetch: { ready: 1 }, train: { ready: 2 } }, true],
])('with a stage that waits for the first to be %s, %j is ready: %s', (status, counts, ready) => {
  const stage = new Stage([jobSet]);
  const job = stage.start(set(jobs('fetch', 1, 1), { ...jobs('train', 2, 1), dependsOn: [{ name: 'fetch', status }] }));
  const reported = Object.entries(counts).map(([name, each]) => ({ name, ...each }));
  stage.set(job, ['status', 'replicatedJobsStatus'], reported);
  expect(stage.units[0].ready).toBe(ready);
});

test('an in-order startup acknowledges the start before its last stage has begun', () => {
  const { stage, job, report } = running();
  stage.set(job, ['status', 'conditions'], [{ type: 'Suspended', status: 'True' }]);
  report({ active: 1 });
  expect(stage.units[0].acknowledged).toBe(true);
});

test('a second start waits until its Jobs are suspended, and takes the first flavor out of them', () => {
  const { stage, job } = running();
  const labels = { 'jobset.sigs.k8s.io/jobset-name': 'sample', 'jobset.sigs.k8s.io/replicatedjob-name': 'work' };
  const exclusive = 'alpha.jobset.sigs.k8s.io/namespaced-job';
  const placed = setIn(job.spec.replicatedJobs[0].template.spec.template, ['spec', 'nodeSelector', exclusive], 'j');
  const child = stage.store.put(
    manifest(
      { apiVersion: 'batch/v1', kind: 'Job' },
      { spec: { template: placed }, status: { startTime: '2030-01-01T00:00:00Z' } },
      { labels, ownerReferences: [{ ...referenceTo(job), controller: true }] },
    ),
  );
  stage.evict(stage.workloads[0]);
  stage.settle();
  const flavor = { apiVersion: 'kueue.x-k8s.io/v1beta2', kind: 'ResourceFlavor', metadata: { name: 'spot' } };
  stage.set(flavor, ['spec'], { nodeLabels: { tier: 'reserved' } });
  stage.admit(stage.workloads[0]);
  stage.settle();
  expect(stage.latest(job).spec.suspend).toBe(true);
  stage.set(child, ['spec', 'suspend'], true);
  expect(
    stage
      .settle()
      .map(({ verb, object }) => `${verb} ${object.kind}`)
      .slice(0, 3),
  ).toEqual(['updateStatus Job', 'update Job', 'update JobSet']);
  expect(stage.latest(child).spec.template.spec).toEqual({ ...template().spec, nodeSelector: { [exclusive]: 'j' } });
});

test('one that was placed on a topology without its completed Jobs is queued anew when it restarts them', () => {
  const { stage, job, report } = running();
  const topologyAssignment = {
    levels: ['rack'],
    slices: [{ domainCount: 1, podCounts: { universal: 2 }, valuesPerLevel: [{ universal: 'r1' }] }],
  };
  stage.evict(report({ succeeded: 2 }));
  stage.settle();
  stage.admit(stage.workloads[0], { count: 2, topologyAssignment });
  stage.settle();
  expect(stage.latest(job).spec.suspend).toBe(false);
  expect(report({ succeeded: 0 }).status).toBeUndefined();
  expect(stage.latest(job).spec.suspend).toBe(true);
});

test.each([
  [undefined, [{ name: 'work', count: 4 }]],
  [{ maxRestarts: 1 }, undefined],
])('with the failure policy %j, it is requeued only with the reclaimable Pods %j', (failurePolicy, expected) => {
  const { stage, job, report } = running();
  stage.set(job, ['spec', 'failurePolicy'], failurePolicy);
  stage.evict(report({ succeeded: 2 }));
  while (findCondition(stage.workloads[0], 'QuotaReserved').reason !== 'PendingEvaluation')
    expect(stage.settle(1)).toHaveLength(1);
  expect(stage.workloads[0].status.reclaimablePods).toEqual(expected);
  stage.admit(stage.workloads[0]);
  expect(report({ succeeded: 2 }).status.reclaimablePods).toEqual([{ name: 'work', count: 4 }]);
});
