import { Keys } from '@sluice/api';
import { setIn, withAnnotations, withLabels } from '@sluice/core';
import { describe, expect, test } from 'vitest';
import { Stage, template } from '../src/index.ts';
import { job, kueue, ownedBy, running, settled, toy, toyKind, unqueued } from './toy.ts';

const system = {
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name: 'kube-system', labels: { 'kubernetes.io/metadata.name': 'kube-system' } },
};
const defaultQueue = kueue('LocalQueue', 'default', { spec: { clusterQueue: 'shared' } });
const defaultClass = kueue('WorkloadPriorityClass', 'default', { value: 5 });
const everything = { manageJobsWithoutQueueName: true };

test.each([
  ['a queue label', job(), {}, true],
  ['no queue label', unqueued(job()), {}, false],
  ['no queue label, where all jobs are managed', unqueued(job()), { configuration: everything }, true],
  ['no queue label, beside a default queue', unqueued(job()), { objects: [defaultQueue] }, true],
  ['a queue label in kube-system', job({ namespace: 'kube-system' }), { objects: [system] }, false],
])('a job with %s is managed: %s', (_, sample, options, managed) => {
  const stage = new Stage([toy], options);
  expect(stage.submit(sample).spec.suspend).toBe(managed || undefined);
  expect(settled(stage)).toEqual(managed ? ['waiting 2'] : []);
});

test('a request of 0.5 is stored as text, which is all that a CRD takes', () => {
  const { spec } = new Stage([toy]).submit(job({}, { template: template({ cpu: 0.5 }) }));
  expect(spec.template).toEqual(template({ cpu: '0.5' }));
});

test.each([
  [true, 'false', [`spec.template.metadata.annotations[${Keys.podSetUnconstrainedTopology}]`]],
  [true, 'true', []],
  [false, 'false', []],
])('with TASRejectFalseUnconstrainedTopology %s, unconstrained: %s is refused at %j', (isOn, value, paths) => {
  const stage = new Stage([toy], { configuration: { featureGates: { TASRejectFalseUnconstrainedTopology: isOn } } });
  const metadata = { annotations: { [Keys.podSetUnconstrainedTopology]: value } };
  expect(stage.refusedFields(job({}, { template: { ...template(), metadata } }))).toEqual(paths);
});

describe('ancestors', () => {
  const parent = toyKind('Parent');
  const foreign = (kind, apiVersion = 'other.example.com/v1') => ({ ...job({ name: 'owner' }), apiVersion, kind });
  const external = { integrations: { externalFrameworks: ['External.v1.other.example.com'] } };

  function childOf(owners, configuration = {}) {
    const stage = new Stage([toy, parent], { configuration: { ...external, ...configuration } });
    const owner = owners.reduce((above, each) => stage.store.put(above ? ownedBy(above, each) : each), undefined);
    return { stage, owner, child: ownedBy(owner, job({ name: 'child' })) };
  }

  test.each([
    ['an enabled kind', [job({}, {}, parent)], false],
    ['an external framework', [foreign('External')], false],
    ['an enabled kind, through a ReplicaSet', [job({}, {}, parent), unqueued(foreign('ReplicaSet', 'apps/v1'))], false],
    ['an enabled kind without a queue', [unqueued(job({}, {}, parent))], true],
    ['an unknown kind', [foreign('Unknown')], true],
    ['an enabled kind, through an unknown one', [job({}, {}, parent), foreign('Unknown')], true],
  ])('a child of %s is queued itself: %s', (_, owners, queued) => {
    const { stage, child } = childOf(owners);
    const stored = stage.submit(child);
    expect(stored.spec.suspend).toBe(queued || undefined);
    stage.settle();
    expect(stage.workloads.some(({ metadata }) => metadata.labels[Keys.jobUid] === stored.metadata.uid)).toBe(queued);
  });

  test('an owner reference with a stale UID does not let a job skip the queue', () => {
    const { stage, child } = childOf([job({}, {}, parent)]);
    expect(stage.submit(setIn(child, ['metadata', 'ownerReferences', 0, 'uid'], 'stale')).spec.suspend).toBe(true);
  });

  test.each([
    ['is missing', 1, ({ stage, owner }) => stage.store.delete(owner), true],
    ['is its own owner', 1, ({ stage, owner }) => stage.store.put(ownedBy(owner, owner)), true],
    ['is 11 deep', 11, () => {}, true],
    ['is 10 deep', 10, () => {}, false],
  ])('a child whose ancestor %s', (_, depth, change, refused) => {
    const family = childOf(Array.from({ length: depth }, (_, i) => job({ name: `owner-${i}` }, {}, parent)));
    change(family);
    expect(family.stage.refusedFields(family.child)).toEqual(refused ? ['metadata.ownerReferences'] : []);
  });

  test('a child runs only while the Workload that an external framework wrote is admitted, and is not resumed', () => {
    const { stage, owner, child } = childOf([foreign('External')]);
    const podSets = [{ name: 'main', count: 2, template: {} }];
    const workload = stage.admit(stage.store.put(ownedBy(owner, kueue('Workload', 'theirs', { spec: { podSets } }))));
    stage.submit(child);
    expect(stage.settle()).toEqual([]);
    stage.mark(workload, 'Admitted', 'False');
    stage.settle();
    expect([stage.latest(child).spec.suspend, stage.events.at(-1).reason]).toEqual([true, 'Suspended']);
    stage.admit(workload);
    expect(stage.settle()).toEqual([]);
  });

  const started = { labels: { [Keys.podSet]: 'main' }, annotations: { [Keys.workload]: 'parent' } };
  test.each([
    ['of an external framework', foreign('External'), undefined, false],
    ['that was made from a started job', job({}, {}, parent), started, false],
    ['whose Pods no Workload would be charged for', job({}, {}, parent), undefined, true],
  ])('under SkipChildJobSuspension, a child %s is suspended: $3', (_, owner, metadata, suspended) => {
    const { stage, child } = childOf([owner], { featureGates: { SkipChildJobSuspension: true } });
    stage.submit(setIn(child, ['spec', 'template', 'metadata'], metadata));
    stage.settle();
    expect(stage.latest(child).spec.suspend ?? false).toBe(suspended);
  });

  const deletedAt = (deletionTimestamp) =>
    job({ name: 'deleted', deletionTimestamp, finalizers: ['a.b/c'] }, {}, parent);
  const [before, after] = ['2000-01-01T00:00:00Z', '2100-01-01T00:00:00Z'];
  test.each([
    ["after its owner's deletion", before, started, false],
    ["before its owner's deletion", after, started, true],
    ["after its owner's deletion, from no started job,", before, undefined, true],
  ])('a child that was made %s is suspended: $3', (_, time, metadata, suspended) => {
    const { stage, child } = childOf([deletedAt(time)]);
    stage.submit(setIn(child, ['spec', 'template', 'metadata'], metadata));
    stage.settle();
    expect(stage.latest(child).spec.suspend ?? false).toBe(suspended);
  });

  test.each([
    [before, started, ['other']],
    [after, started, ['other', Keys.topologyGate, Keys.elasticJob]],
    [before, undefined, ['other', Keys.topologyGate, Keys.elasticJob]],
  ])('a child of an owner that is deleted at %s, with the metadata %j, keeps the gates %j', (time, metadata, kept) => {
    const { stage, child } = childOf([deletedAt(time)]);
    const schedulingGates = ['other', Keys.topologyGate, Keys.elasticJob].map((name) => ({ name }));
    const gated = { metadata, spec: { ...template().spec, schedulingGates } };
    const created = setIn(
      setIn(child, ['spec', 'template'], gated),
      ['metadata', 'creationTimestamp'],
      '2050-01-01T00:00:00Z',
    );
    expect(stage.submit(created).spec.template.spec.schedulingGates.map(({ name }) => name)).toEqual(kept);
  });

  test('a child may clean up after an owner whose own owner has gone', () => {
    const { stage, owner, child } = childOf([job({ name: 'top' }, {}, parent), deletedAt(before)]);
    stage.store.put(setIn(owner, ['metadata', 'ownerReferences', 0, 'name'], 'gone'));
    stage.submit(setIn(child, ['spec', 'template', 'metadata'], started));
    stage.settle();
    expect(stage.latest(child).spec.suspend).toBeUndefined();
  });

  test('a child of an enabled kind gets no default queue or class', () => {
    const { stage, child } = childOf([unqueued(job({}, {}, parent))]);
    for (const object of [defaultQueue, defaultClass]) stage.store.put(object);
    expect(stage.submit(unqueued(child)).metadata.labels).toBeUndefined();
    expect(stage.submit(unqueued(job())).metadata.labels).toEqual({
      [Keys.queueName]: 'default',
      [Keys.priorityClass]: 'default',
    });
  });
});

describe('validation', () => {
  const label = (key) => `metadata.labels[${key}]`;

  test.each([
    [Keys.queueName, 'Not_A_Name'],
    [Keys.prebuiltWorkloadName, 'Not_A_Name'],
    [Keys.maxExecTimeSeconds, '0'],
    [Keys.maxExecTimeSeconds, '1h'],
  ])('%s: %s', (key, value) => {
    expect(new Stage([toy]).refusedFields(job({ labels: { [key]: value } }))).toEqual([label(key)]);
  });

  const classed = { [Keys.priorityClass]: 'default' };

  test.each([
    ['changing the queue', {}, { [Keys.queueName]: 'other' }, false],
    ['removing the queue', {}, { [Keys.queueName]: undefined }, false],
    ['adding a prebuilt name', {}, { [Keys.prebuiltWorkloadName]: 'made' }, false],
    ['adding a time limit', {}, { [Keys.maxExecTimeSeconds]: '60' }, false],
    ['removing the class', classed, { [Keys.priorityClass]: undefined }, true],
  ])('%s is refused while the job runs', (_, labels, change, alsoWhileHeld) => {
    const { stage, job: started } = running(job({ labels }), { objects: labels === classed ? [defaultClass] : [] });
    const field = label(Object.keys(change)[0]);
    expect(stage.refusedFields(withLabels(started, change))).toEqual([field]);
    const held = stage.set(started, ['spec', 'suspend'], true);
    expect(stage.refusedFields(withLabels(held, change))).toEqual(alsoWhileHeld ? [field] : []);
  });

  test('a class may change while the job runs, but not be added', () => {
    const change = (labels) => {
      const { stage, job: started } = running(job({ labels }), {
        objects: [kueue('WorkloadPriorityClass', 'low', { value: 1 })],
      });
      return stage.refusedFields(withLabels(started, { [Keys.priorityClass]: 'high' }));
    };
    expect([change({ [Keys.priorityClass]: 'low' }), change({})]).toEqual([[], [label(Keys.priorityClass)]]);
  });

  test('an admission gate can be removed, but not added', () => {
    const stage = new Stage([toy]);
    const stored = stage.submit(job({ annotations: { [Keys.admissionGatedBy]: 'example.com/a' } }));
    const gatedBy = (gates) => stage.refusedFields(withAnnotations(stored, { [Keys.admissionGatedBy]: gates })).length;
    expect([gatedBy(undefined), gatedBy('example.com/a,example.com/b')]).toEqual([0, 1]);
  });

  test('what was wrong already blocks no other change', () => {
    const stage = new Stage([toy]);
    const stored = stage.store.put(job({ labels: { [Keys.maxExecTimeSeconds]: 'soon' } }));
    expect(stage.refusedFields(setIn(stored, ['spec', 'suspend'], true))).toEqual([]);
  });
});
