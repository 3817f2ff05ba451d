import { Keys, isTrue, kinds, type KubeObject, type PodTemplate } from '@sluice/api';
import { getIn, sameJson, setIn, type Adapter, type Effect } from '@sluice/core';
import { defaultJob } from '@sluice/core/internal';
import { describe, expect, test } from 'vitest';
import { testOddValues } from './odd-values.ts';
import { testWithOperator } from './operator.ts';
import { testRanks } from './ranks.ts';
import { admitAll, evictAll, placedTemplates, queued, running, type Sample } from './sample.ts';
import { FLAVOR, Stage } from './stage.ts';

/** Declares the tests that every adapter must pass, once for each sample. */
export function testContract(adapter: Adapter, samples: readonly Sample[]): void {
  for (const sample of samples) {
    describe(`${adapter.name}, ${sample.name}`, () => {
      testQueueing(adapter, sample);
      (adapter.heldBy === 'suspend' ? testSuspending : testGating)(adapter, sample);
      testWithOperator(adapter, sample);
      testRanks(adapter, sample);
      testOddValues(adapter, sample);
    });
  }
}

const specOf = (stage: Stage, job: KubeObject): unknown => getIn(stage.latest(job), ['spec']);

function expectPlaced(template: PodTemplate, workloadNames: readonly string[]): void {
  expect(template.spec?.nodeSelector).toMatchObject(FLAVOR.spec.nodeLabels);
  expect(template.spec?.tolerations).toEqual(expect.arrayContaining(FLAVOR.spec.tolerations));
  expect(template.metadata?.labels).toHaveProperty([Keys.podSet]);
  expect(workloadNames).toContain(template.metadata?.annotations?.[Keys.workload]);
}

function testQueueing(adapter: Adapter, sample: Sample): void {
  test('it is held at creation, and holding it again changes nothing', () => {
    const stage = new Stage([adapter], sample);
    const { job, refusals } = stage.review(sample.job);
    expect(refusals).toEqual([]);
    expect(adapter.isSuspended(job)).toBe(true);
    expect(defaultJob(adapter, job, stage.context)).toEqual(job);
  });

  test('without a queue it is left alone', () => {
    const stage = new Stage([adapter], { objects: sample.objects });
    const job = setIn(sample.job, ['metadata', 'labels', Keys.queueName], undefined);
    expect(stage.review(job)).toEqual({ job: adapter.kind.schema.parse(job), refusals: [] });
    stage.store.put(job);
    expect(stage.settle()).toEqual([]);
  });

  test('its Workload has its pod sets', () => {
    const { workloads } = queued(adapter, sample);
    expect(workloads).not.toEqual([]);
    const expected = sample.podSets.map(({ name, count }) => ({ count, ...(name !== undefined && { name }) }));
    for (const { spec } of workloads) expect(spec).toMatchObject({ queueName: 'main', podSets: expected });
  });

  test('fields that it does not know survive', () => {
    const job = setIn({ ...sample.job, novelty: 1 }, ['spec', 'novelty'], { kept: [null, 0] });
    const stage = running(adapter, { ...sample, job });
    if (adapter.heldBy === 'suspend') evictAll(stage);
    expect(stage.latest(job)).toMatchObject({ novelty: 1, spec: { novelty: { kept: [null, 0] } } });
  });
}

function testSuspending(adapter: Adapter, sample: Sample): void {
  const exactSpec = (stage: Stage): unknown => (sample.respelled ? undefined : specOf(stage, sample.job));

  function evictWithoutRestoring(stage: Stage): void {
    const isPausing = (effect: Effect): boolean =>
      stage.units
        .flatMap((unit) => unit.pause?.() ?? [])
        .some((pause) => sameJson(getIn(pause, ['next']), getIn(effect, ['next'])));
    stage.refuses = (effect) => effect.object.kind === adapter.kind.kind && !isPausing(effect);
    evictAll(stage);
    stage.refuses = () => false;
  }

  test('a start places every pod set, and keeps the Workload', () => {
    const stage = queued(adapter, sample);
    const [workload] = stage.workloads;
    admitAll(stage);
    const started = stage.latest(sample.job);
    expect(adapter.isSuspended(started)).toBe(false);
    expect(stage.workloads.map(({ metadata }) => metadata.uid)).toEqual([workload?.metadata.uid]);
    const templates = placedTemplates(adapter, sample, stage);
    expect(templates).toHaveLength(sample.podSets.length);
    for (const template of templates) expectPlaced(template, [workload?.metadata.name ?? '']);
  });

  test('a stop undoes a start after any of its writes, and gives the quota back', () => {
    for (let writes = 0, more = true; more; writes++) {
      const stage = queued(adapter, sample);
      const before = adapter.podSets(stage.latest(sample.job), stage.context);
      const spec = exactSpec(stage);
      more = admitAll(stage, writes) === writes;
      evictAll(stage);
      const stopped = stage.latest(sample.job);
      expect(adapter.isSuspended(stopped)).toBe(true);
      expect(adapter.podSets(stopped, stage.context)).toEqual(before);
      expect(exactSpec(stage)).toEqual(spec);
      expect(stage.workloads.map((workload) => isTrue(workload, 'QuotaReserved'))).toEqual([false]);
    }
  });

  test('a second start leaves it as the first did, even if it cuts into the stop', () => {
    for (let writes = 0, more = true; more; writes++) {
      const stage = running(adapter, sample);
      const started = specOf(stage, sample.job);
      more = evictAll(stage, writes) === writes;
      admitAll(stage);
      expect(specOf(stage, sample.job)).toEqual(started);
    }
  });

  test('it is suspended and gives the quota back though no other change to it is allowed', () => {
    const stage = running(adapter, sample);
    evictWithoutRestoring(stage);
    expect(stage.units.flatMap((unit) => unit.pause?.() ?? [])).toEqual([]);
    expect(stage.workloads.map((workload) => isTrue(workload, 'QuotaReserved'))).toEqual([false]);
  });

  test('a start that could not be undone, after any of its writes, is undone once that is allowed', () => {
    for (let writes = 0, more = true; more; writes++) {
      const stage = queued(adapter, sample);
      const spec = exactSpec(stage);
      more = admitAll(stage, writes) === writes;
      evictWithoutRestoring(stage);
      stage.settle();
      expect(exactSpec(stage)).toEqual(spec);
    }
  });

  test('a start leaves nothing of an earlier one that could not be undone', () => {
    const stage = queued(adapter, sample);
    const startOn = (nodeLabels: Record<string, string>): unknown => {
      stage.set(FLAVOR, ['spec', 'nodeLabels'], nodeLabels);
      admitAll(stage);
      return specOf(stage, sample.job);
    };
    const started = startOn(FLAVOR.spec.nodeLabels);
    evictAll(stage);
    startOn({ 'example.com/pool': 'reserved', 'example.com/zone': 'east' });
    evictWithoutRestoring(stage);
    expect(startOn(FLAVOR.spec.nodeLabels)).toEqual(started);
  });

  test('it is stopped and queued anew when its Workload is deleted', () => {
    const stage = queued(adapter, sample);
    const [workload] = stage.workloads;
    admitAll(stage);
    for (const each of stage.workloads) stage.store.delete(each);
    stage.settle();
    expect(adapter.isSuspended(stage.latest(sample.job))).toBe(true);
    expect(stage.workloads.map(({ spec, status }) => [spec, status])).toEqual([[workload?.spec, undefined]]);
  });
}

function testGating(adapter: Adapter, sample: Sample): void {
  const ungatedPods = (stage: Stage): PodTemplate[] =>
    stage.store
      .all(kinds.Pod)
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .filter(({ spec }) => !spec?.schedulingGates?.some(({ name }) => name === Keys.admissionGate));

  test('its Pods run only from admission to eviction', () => {
    const stage = queued(adapter, sample);
    expect(stage.store.all(kinds.Pod)).not.toEqual([]);
    expect(ungatedPods(stage)).toEqual([]);
    admitAll(stage);
    const workloadNames = stage.workloads.map(({ metadata }) => metadata.name);
    expect(ungatedPods(stage)).toHaveLength(stage.store.all(kinds.Pod).length);
    for (const pod of ungatedPods(stage)) expectPlaced(pod, workloadNames);
    evictAll(stage);
    expect(ungatedPods(stage)).toEqual([]);
  });

  test('an eviction after any write of a start stops its Pods, and gives the quota back', () => {
    for (let writes = 0, more = true; more; writes++) {
      const stage = queued(adapter, sample);
      more = admitAll(stage, writes) === writes;
      evictAll(stage);
      expect(ungatedPods(stage)).toEqual([]);
      // A Pod that is gone leaves its Workload to the garbage collector.
      const owned = stage.workloads.filter(({ metadata }) =>
        metadata.ownerReferences?.some((owner) => stage.store.confirm(owner, metadata.namespace)),
      );
      expect(owned.filter((one) => isTrue(one, 'QuotaReserved') && !isTrue(one, 'Finished'))).toEqual([]);
    }
  });

  test('deleting its Workloads stops its Pods, and leaves no finalizer', () => {
    const stage = running(adapter, sample);
    for (const workload of stage.workloads) stage.store.delete(workload);
    stage.settle();
    expect(stage.store.all(kinds.Pod)).toEqual([]);
  });
}
