// When the life cycle frees quota, given what the operator says and which Pods there are.
import { Keys, findCondition, holdsQuota, isTrue, remainingPodsOf, timestamp } from '@sluice/api';
import { setIn } from '@sluice/core';
import { reconcileOrphan, reconcileRemainingPods, referenceTo } from '@sluice/core/internal';
import { describe, expect, test } from 'vitest';
import { Stage } from '../src/index.ts';
import { job, running, toy } from './toy.ts';

const GRACE = 30;

/** Stores a Pod of a Workload. A stage has no grace period, so a finalizer keeps one that terminates. */
function addPod(stage, { metadata: { name } }, { deletedAgo, phase, gated, ...metadata } = {}) {
  const deletion = deletedAgo !== undefined && {
    deletionTimestamp: timestamp(stage.store.now + (GRACE - deletedAgo) * 1000),
    deletionGracePeriodSeconds: GRACE,
    finalizers: ['example.com/grace'],
  };
  const marks = { labels: { [Keys.podSet]: 'main' }, annotations: { [Keys.workload]: name } };
  return stage.store.put({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'pod', namespace: 'default', ...marks, ...deletion, ...metadata },
    spec: { schedulingGates: gated && [{ name: Keys.topologyGate }] },
    status: { phase },
  });
}

/** Reconciles the job, and a Workload whose job has finished or gone. */
function holds(stage) {
  for (;;) {
    stage.settle();
    const [workload] = stage.workloads;
    const results = !workload
      ? []
      : isTrue(workload, 'Finished')
        ? [reconcileRemainingPods(workload, stage.context)]
        : [];
    if (workload) results.push(reconcileOrphan(workload, () => true, stage.context));
    const [effect] = results.flatMap(({ effects }) => effects);
    if (!effect) return holdsQuota(workload);
    stage.store.perform(effect);
  }
}

const ENDINGS = {
  evicted: ({ stage, workload }) => stage.evict(workload),
  edited: ({ stage, job: started }) => stage.set(started, ['spec', 'pods'], 3),
  finished: ({ stage, job: started }) => stage.set(started, ['status', 'outcome'], { succeeded: true, message: '' }),
  deleted: ({ stage, job: started }) => stage.store.delete(started),
  'without its Workload': ({ stage, workload }) => stage.store.delete(workload),
};

describe.each(Object.keys(ENDINGS))('a job that is %s, and whose status shows no Pod', (ending) => {
  test.each([
    ['runs', {}, true],
    ['is pending', { phase: 'Pending' }, true],
    ['terminates', { deletedAgo: 0 }, true],
    ['is past its deletionTimestamp', { deletedAgo: GRACE + 1 }, true],
    ['is a grace period past its deletionTimestamp', { deletedAgo: 2 * GRACE }, false],
    ['has succeeded', { phase: 'Succeeded' }, false],
    ['has failed', { phase: 'Failed', deletedAgo: 0 }, false],
    ['is gated', { gated: true }, false],
    ['names another Workload', { annotations: { [Keys.workload]: 'other' } }, false],
  ])('with a Pod that %s', (_, pod, keeps) => {
    const run = running();
    addPod(run.stage, run.workload, pod);
    run.stage.set(run.job, ['status', 'active'], 0);
    ENDINGS[ending](run);
    expect(holds(run.stage)).toBe(keeps);
    run.stage.set(addPod(run.stage, run.workload, pod), ['status', 'phase'], 'Failed');
    expect(holds(run.stage)).toBe(false);
  });

  test('keeps its quota for a Pod that only its owner ties to it', () => {
    const run = running();
    const ownerReferences = [{ ...referenceTo(run.job), controller: true }];
    addPod(run.stage, run.workload, { labels: undefined, annotations: undefined, ownerReferences });
    run.stage.set(run.job, ['status', 'active'], 0);
    ENDINGS[ending](run);
    expect(holds(run.stage)).toBe(true);
  });

  test('keeps none for a terminating Pod with FastQuotaReleaseInPodIntegration', () => {
    const run = running(job(), { configuration: { featureGates: { FastQuotaReleaseInPodIntegration: true } } });
    addPod(run.stage, run.workload, { deletedAgo: 0 });
    run.stage.set(run.job, ['status', 'active'], 0);
    ENDINGS[ending](run);
    expect(holds(run.stage)).toBe(false);
  });
});

describe('an operator that lags', () => {
  const suspended = (status) => ({ conditions: [{ type: 'Suspended', status }] });
  function evicted(status) {
    const { stage, job: started, workload } = running();
    stage.operatorTimeoutMs = 10_000;
    stage.mark(workload, 'PodsReady');
    stage.set(started, ['status'], status);
    stage.evict(workload);
    const state = (next?) => {
      if (next) stage.set(started, ['status'], next);
      return [holds(stage), stage.latest(started).spec.suspend];
    };
    return { stage, started, state };
  }

  test('has to see the start before the stop, and the stop before the release', () => {
    const { state } = evicted(suspended('True'));
    expect(state()).toEqual([true, false]);
    expect(state(suspended('False'))).toEqual([true, true]);
    expect(state(suspended('True'))).toEqual([false, true]);
  });

  test('may say what it has seen by the generation', () => {
    const { stage, started, state } = evicted({ observedGeneration: 1 });
    expect(state()).toEqual([true, true]);
    expect(state({ observedGeneration: stage.latest(started).metadata.generation })).toEqual([false, true]);
  });

  test('is waited for until 10 s after the eviction', () => {
    const { stage, state } = evicted(suspended('True'));
    expect(stage.reconcile().wakeAt).toBe(stage.store.now + 10_000);
    stage.store.now += 10_000;
    expect(state()).toEqual([false, true]);
  });
});

describe('a finished job with a Pod left over', () => {
  function finished() {
    const run = running();
    const pod = addPod(run.stage, run.workload);
    ENDINGS.finished(run);
    holds(run.stage);
    return { ...run, pod };
  }

  test('is charged for that Pod alone, and keeps its finalizer', () => {
    const [workload] = finished().stage.workloads;
    expect([remainingPodsOf(workload), workload.status.reclaimablePods, workload.metadata.finalizers]).toEqual([
      'LeftOver',
      [{ name: 'main', count: 1 }],
      [Keys.resourceInUse],
    ]);
  });

  test('loses the Pod when it is evicted, and is not requeued', () => {
    const { stage, workload, pod } = finished();
    stage.evict(workload);
    expect([holds(stage), stage.store.latest(pod), findCondition(stage.workloads[0], 'Requeued')]).toEqual([
      false,
      undefined,
      undefined,
    ]);
  });
});

test('Pods that the job will not need again are given back only once they have gone', () => {
  const { stage, job: started, workload } = running();
  const pods = ['a', 'b'].map((name) => addPod(stage, workload, { name }));
  stage.set(started, ['status', 'done'], 1);
  const reclaimable = () => (stage.settle(), stage.workloads[0].status.reclaimablePods);
  expect(reclaimable()).toBeUndefined();
  stage.store.delete(pods[0]);
  expect(reclaimable()).toEqual([{ name: 'main', count: 1 }]);
});

test('a job whose start is refused gives its quota back after 30 s, and backs off', () => {
  const stage = new Stage([toy]);
  stage.refuses = ({ verb, object }) => verb === 'update' && object.kind === 'Toy';
  stage.start(job());
  expect(holds(stage)).toBe(true);
  stage.store.now += 30_000;
  expect(holds(stage)).toBe(false);
  const [workload] = stage.workloads;
  expect([findCondition(workload, 'Evicted').reason, workload.status.requeueState.requeueAt]).toEqual([
    'StartRefused',
    timestamp(stage.store.now + 60_000),
  ]);
});

test.each([
  ['more Pods', ['spec', 'pods'], 3, true],
  ['fewer Pods', ['spec', 'pods'], 1, false],
  ['more CPU', ['spec', 'template', 'spec', 'containers', 0, 'resources', 'requests', 'cpu'], '9', true],
])('an edit of a running job that asks for %s is stored with the job suspended: %#', (_, path, value, isSuspended) => {
  const { stage, job: started } = running();
  expect(stage.review(setIn(started, path, value)).job.spec.suspend).toBe(isSuspended);
});
