import { createHash } from 'node:crypto';
import { Keys, isTrue, keyOf } from '@sluice/api';
import { setIn, withAnnotations, withLabels } from '@sluice/core';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Stage, podOf } from '../src/index.ts';
import { job, kueue, running, settled, toy, toyKind } from './toy.ts';

const ELASTIC = { [Keys.elasticJob]: 'true' };
const elastic = (labels?) => job({ annotations: ELASTIC, labels });

/** An elastic job that runs two Pods. `scale` and `admitLast` return the slices that result. */
function scene(labels?, options?) {
  const { stage, job: started, workload: first } = running(elastic(labels), options);
  const set = (path, value) => {
    stage.set(started, path, value);
    return settled(stage);
  };
  return {
    stage,
    first,
    set,
    stored: () => stage.latest(started),
    scale: (pods) => set(['spec', 'pods'], pods),
    admitLast: () => {
      stage.admit(stage.workloads.at(-1));
      return settled(stage);
    },
  };
}

test('the first slice is named after the generation, and its name reaches the Pods', () => {
  const { first, stored } = scene();
  const hash = createHash('sha1').update(`Toy\nexample.com\nsample\n${stored().metadata.uid}\n1`).digest('hex');
  const name = `toy-sample-${hash.slice(0, 5)}`;
  expect(first.metadata).toMatchObject({ name, annotations: { ...ELASTIC, [Keys.workloadSliceName]: name } });
  expect(stored().spec.template).toMatchObject({
    metadata: { annotations: { [Keys.workloadSliceName]: name } },
    spec: { schedulingGates: [{ name: Keys.elasticJob }] },
  });
});

test.each([
  ['that is not elastic', job(), {}],
  ['under a closed feature gate', elastic(), { featureGates: { ElasticJobsViaWorkloadSlices: false } }],
])('a job %s gets no gate and no slice name', (_, sample, configuration) => {
  const { job: started, workload } = running(sample, { configuration });
  expect(JSON.stringify([started.spec, workload])).not.toMatch(/elastic-job|slice-name/);
});

test('an elastic job that was stored without the gate is stopped when it grows', () => {
  const stage = new Stage([toy]);
  const stored = stage.store.put(elastic());
  stage.settle();
  stage.admit(stage.workloads[0]);
  stage.settle();
  stage.set(stored, ['spec', 'pods'], 3);
  expect([settled(stage), stage.latest(stored).spec.suspend]).toEqual([['waiting 3'], true]);
});

test('the old slice is finished only once the new one holds quota, and the job never stops', () => {
  const { stage, first, scale, stored } = scene();
  expect(scale(4)).toEqual(['admitted 2', 'waiting 4']);
  const second = stage.workloads[1];
  expect(second.metadata.annotations).toMatchObject({
    [Keys.workloadSliceName]: first.metadata.name,
    [Keys.workloadSliceReplacementFor]: keyOf(first),
  });
  expect(second.spec.podSets[0].template).toEqual(first.spec.podSets[0].template);
  stage.admit(second);
  stage.mark(second, 'Admitted', 'False');
  expect(settled(stage)).toEqual(['WorkloadSliceReplaced 2', 'reserved 4']);
  expect([stored().spec.suspend, stage.workloads[0].metadata.finalizers]).toEqual([false, undefined]);
  expect(stage.events.map(({ reason }) => reason)).toEqual([
    'CreatedWorkload',
    'Started',
    'CreatedWorkload',
    'WorkloadSliceReplaced',
  ]);
});

test('shrinking edits the slice, resizing edits the one that waits, and a job may grow from zero', () => {
  const { scale } = scene();
  expect(scale(0)).toEqual(['admitted 0']);
  expect(scale(6)).toEqual(['admitted 0', 'waiting 6']);
  expect(scale(3)).toEqual(['admitted 0', 'waiting 3']);
});

test('a waiting slice is never smaller than the Pods that it would take over', () => {
  const { stage, scale, stored } = scene();
  const [one] = ['a', 'b'].map((name) => stage.store.put(podOf(stored(), name, stored().spec.template)));
  scale(4);
  expect(scale(1)).toEqual(['admitted 2', 'waiting 2']);
  stage.store.delete(one);
  expect(settled(stage)).toEqual(['admitted 2', 'waiting 1']);
});

test('a Pod at its gate keeps its quota from being reclaimed', () => {
  const { stage, set, stored } = scene();
  const [one] = ['a', 'b'].map((name) => stage.store.put(podOf(stored(), name, stored().spec.template)));
  const reclaimed = () => (stage.settle(), stage.workloads[0].status.reclaimablePods);
  set(['status', 'done'], 1);
  expect(reclaimed()).toBeUndefined();
  stage.store.delete(one);
  expect(reclaimed()).toEqual([{ name: 'main', count: 1 }]);
});

test('templates that could not be restored at an eviction are restored under the successor', () => {
  const { stage, first, scale, set, stored } = scene();
  const selector = () => stored().spec.template.spec.nodeSelector;
  scale(4);
  stage.refuses = ({ next }) => next?.kind === 'Toy' && !next.spec.template.spec.nodeSelector;
  stage.evict(first);
  expect(set(['status', 'active'], 0)).toEqual(['WorkloadSliceReplaced 2', 'waiting 4']);
  expect(selector()).toBeDefined();
  stage.refuses = () => false;
  stage.settle();
  expect(selector()).toBeUndefined();
});

test('the chain keeps its name when its first slice is deleted', () => {
  const { stage, first, scale, admitLast } = scene();
  scale(3);
  admitLast();
  stage.store.delete(first);
  expect(scale(4)).toEqual(['admitted 3', 'waiting 4']);
  expect(stage.workloads[1].metadata.annotations[Keys.workloadSliceName]).toBe(first.metadata.name);
});

test('deleting the waiting slice stops nothing, and it is made again', () => {
  const { stage, scale, stored } = scene();
  scale(3);
  stage.store.delete(stage.workloads[1]);
  expect([settled(stage), stored().spec.suspend]).toEqual([['admitted 2', 'waiting 3'], false]);
});

test('a finished slice keeps its finalizer while Pods hold its quota, although another slice waits', () => {
  const { stage, first, scale } = scene();
  scale(3);
  stage.mark(first, 'PodsRemaining', 'True', 'Stopping');
  stage.mark(first, 'Finished', 'True', 'OwnerNotFound');
  stage.settle();
  expect(stage.latest(first).metadata.finalizers).toEqual([Keys.resourceInUse]);
});

test('readiness is measured against the admitted slice', () => {
  const { stage, scale, set } = scene();
  scale(4);
  set(['status', 'ready'], 2);
  expect(stage.workloads.map((slice) => isTrue(slice, 'PodsReady'))).toEqual([true, false]);
});

test.each([
  ['shrinks below what is done', 1, 1, [1]],
  ['grows, and still needs more than its slice', 5, 2, [undefined, 2]],
  ['grows, but needs less than its slice', 5, 4, [1, 4]],
])('the reclaimable counts of a job that %s', (_, pods, done, expected) => {
  const { stage, scale, set } = scene();
  set(['status', 'done'], done);
  scale(pods);
  expect(stage.workloads.map(({ status }) => status?.reclaimablePods?.[0].count)).toEqual(expected);
});

test('a job that grew and was evicted resumes at its latest size, despite stale names on its template', () => {
  const { stage, scale, set, admitLast, stored } = scene();
  scale(3);
  admitLast();
  stage.evict(stage.workloads[1]);
  expect(scale(5)).toEqual(['WorkloadSliceReplaced 2', 'admitted 3']);
  expect(set(['status', 'active'], 0)).toEqual(['WorkloadSliceReplaced 2', 'waiting 5']);
  set(['spec', 'template', 'metadata'], { annotations: { [Keys.workload]: 'old', [Keys.workloadSliceName]: 'old' } });
  expect([admitLast(), stored().spec.suspend]).toEqual([['WorkloadSliceReplaced 2', 'admitted 5'], false]);
});

test.each([
  ['waits', () => {}, 'waiting 4', true],
  ['has got quota meanwhile', (stage) => stage.admit(stage.workloads[1]), 'admitted 4', false],
])(
  'an evicted slice whose successor %s stops the job, and keeps its quota until the Pods are gone',
  (_, act, state, held) => {
    const { stage, first, scale, set, stored } = scene();
    scale(4);
    stage.evict(first);
    act(stage);
    expect([settled(stage), stored().spec.suspend]).toEqual([['admitted 2', state], true]);
    expect([set(['status', 'active'], 0), stored().spec.suspend]).toEqual([['WorkloadSliceReplaced 2', state], held]);
  },
);

test('an evicted slice keeps its quota for its Pods although its successor is evicted too', () => {
  const { stage, first, scale, set } = scene();
  stage.store.now += 1000;
  scale(4);
  stage.evict(first);
  stage.evict(stage.admit(stage.workloads[1]));
  expect(settled(stage)).toEqual(['admitted 2', 'admitted 4']);
  expect(set(['status', 'active'], 0)).toEqual(['WorkloadSliceReplaced 2', 'waiting 4']);
});

test('a deactivation reaches the waiting slice', () => {
  const { stage, first, scale } = scene();
  scale(4);
  stage.set(first, ['spec', 'active'], false);
  stage.settle();
  expect(stage.workloads[1].spec.active).toBe(false);
});

test('a successor inherits the worker cluster and the time that the job has run', () => {
  const { stage, first, scale, admitLast } = scene({ [Keys.maxExecTimeSeconds]: '600' });
  stage.set(first, ['status', 'clusterName'], 'east');
  scale(4);
  expect(stage.workloads[1].status.clusterName).toBe('east');
  stage.store.now += 90_000;
  admitLast();
  expect(stage.workloads[1].status.accumulatedPastExecutionTimeSeconds).toBe(90);
});

test('a successor goes on under the default time limit that the job started with', () => {
  const { stage, first, scale, admitLast } = scene();
  const { conditions } = stage.workloads[0].status;
  const record = { ...conditions[0], type: 'TimeLimited', status: 'True', message: '600s' };
  stage.set(first, ['status', 'conditions'], [...conditions, record]);
  scale(4);
  stage.store.now += 90_000;
  admitLast();
  const { status } = stage.workloads[1];
  expect(status.accumulatedPastExecutionTimeSeconds).toBe(90);
  expect(status.conditions).toContainEqual(expect.objectContaining({ type: record.type, message: record.message }));
});

test('a successor asks for the extension that the run has been granted', () => {
  const { stage, first, scale, admitLast } = scene();
  const { conditions } = stage.workloads[0].status;
  const record = { ...conditions[0], type: 'Extended', status: 'True', message: 'Extended by 600s of 900s' };
  stage.set(first, ['status', 'conditions'], [...conditions, record]);
  scale(4);
  expect(stage.workloads[1].metadata.annotations).not.toHaveProperty(['sluice.dev/extended-by']);
  admitLast();
  expect(stage.workloads[1].metadata.annotations['sluice.dev/extended-by']).toBe('600s');
});

test('a change of class reaches both slices', () => {
  const objects = Object.entries({ low: 1, high: 9 }).map(([name, value]) =>
    kueue('WorkloadPriorityClass', name, { value }),
  );
  const { stage, scale, stored } = scene({ [Keys.priorityClass]: 'low' }, { objects });
  scale(4);
  stage.submit(withLabels(stored(), { [Keys.priorityClass]: 'high' }));
  stage.settle();
  expect(stage.workloads.map(({ spec }) => spec.priority)).toEqual([9, 9]);
});

test('the end of the job finishes both slices', () => {
  const { scale, set } = scene();
  scale(4);
  expect(set(['status', 'outcome'], { succeeded: true, message: '' })).toEqual(['Succeeded 2', 'Succeeded 4']);
});

test.each([
  ['another image', 'image', 'other', false],
  ['larger Pods', 'resources', { requests: { cpu: '2' } }, true],
])('a running job with %s is stopped: %s', (_, field, value, stopped) => {
  const { set, stored } = scene();
  set(['spec', 'template', 'spec', 'containers', 0, field], value);
  expect(stored().spec.suspend).toBe(stopped);
});

test('a job moves on to each slice that is prebuilt for it, and makes none', () => {
  const { stage, first, scale, stored } = scene();
  stage.submit(withAnnotations(stored(), { [Keys.prebuiltWorkloadName]: 'made' }));
  expect(scale(4)).toEqual(['admitted 2']);
  const made = kueue('Workload', 'made', { spec: setIn(first.spec, ['podSets', 0, 'count'], 4) });
  stage.admit(stage.store.put(withAnnotations(made, { ...ELASTIC, [Keys.workloadSliceReplacementFor]: keyOf(first) })));
  expect([settled(stage), stored().spec.suspend]).toEqual([['WorkloadSliceReplaced 2', 'admitted 4'], false]);
});

test('what would let a job grow past its quota is refused', () => {
  const { stage, stored } = scene();
  const annotation = `metadata.annotations[${Keys.elasticJob}]`;
  const gates = ['spec', 'template', 'spec', 'schedulingGates'];
  expect(stage.refusedFields(withAnnotations(stored(), { [Keys.elasticJob]: undefined }))).toEqual([annotation]);
  expect(stage.refusedFields(setIn(stored(), gates, undefined))).toEqual([gates.join('.')]);
  const rigid = toyKind('Rigid');
  expect(new Stage([rigid]).refusedFields(job({ annotations: ELASTIC }, {}, rigid))).toEqual([annotation]);
});

test('whatever happens between any two writes, the chain comes to one slice of the right size', async () => {
  const step = fc.record({
    act: fc.constantFrom('scale', 'admit', 'evict', 'drain', 'delete'),
    n: fc.nat(6),
    writes: fc.nat(3),
  });
  const property = fc.property(fc.array(step, { maxLength: 25 }), (steps) => {
    const { stage, stored } = scene();
    const live = () => stage.workloads.filter((slice) => !isTrue(slice, 'Finished'));
    const acts = {
      scale: (n) => stage.set(stored(), ['spec', 'pods'], n),
      admit: () =>
        live()
          .filter((slice) => !isTrue(slice, 'QuotaReserved'))
          .map((slice) => stage.admit(slice)),
      evict: () =>
        live()
          .filter((slice) => isTrue(slice, 'QuotaReserved'))
          .slice(-1)
          .map((slice) => stage.evict(slice)),
      drain: () => stage.set(stored(), ['status', 'active'], stored().spec.suspend ? 0 : 1),
      delete: (n) => stage.workloads.slice(n, n + 1).map((slice) => stage.store.delete(slice)),
    };
    for (const { act, n, writes } of steps) {
      acts[act](n);
      stage.settle(writes);
      expect(live().filter(({ metadata }) => !metadata.deletionTimestamp).length).toBeLessThanOrEqual(2);
    }
    for (const act of ['drain', 'admit', 'drain', 'admit', 'admit']) {
      stage.settle();
      acts[act]();
    }
    const states = settled(stage).filter((state) => !/^(WorkloadSliceReplaced|OutOfSync)/.test(state));
    expect([states, stored().spec.suspend]).toEqual([[`admitted ${stored().spec.pods}`], false]);
    expect(stage.workloads.filter(({ metadata }) => metadata.finalizers)).toEqual(live());
  });
  await fc.assert(property, { seed: 20, numRuns: 100 });
});
