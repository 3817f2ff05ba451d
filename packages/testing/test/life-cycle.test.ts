import { createHash } from 'node:crypto';
import { Keys, findCondition, isTrue } from '@sluice/api';
import { getIn, reconcileOrphan, sameJson, setIn, withLabels } from '@sluice/core/internal';
import { describe, expect, test } from 'vitest';
import { Stage, template } from '../src/index.ts';
import { job, kueue, ownedBy, running, settled, toy } from './toy.ts';

const container = ['spec', 'template', 'spec', 'containers', 0];
const podClass = (name, value, globalDefault?) => ({
  apiVersion: 'scheduling.k8s.io/v1',
  kind: 'PriorityClass',
  metadata: { name },
  value,
  globalDefault,
});

describe('the Workload', () => {
  function workloadOf(sample, options?) {
    const stage = new Stage([toy], options);
    const { uid } = stage.submit(sample).metadata;
    stage.settle();
    return { uid, workload: stage.workloads[0], warnings: stage.reconcile().warnings.map(({ reason }) => reason) };
  }

  test.each([
    [false, 253],
    [true, 63],
  ])('with ShortWorkloadNames %s, a long name is cut to %i characters', (ShortWorkloadNames, length) => {
    const name = 'n'.repeat(253);
    const { uid, workload } = workloadOf(job({ name }), { configuration: { featureGates: { ShortWorkloadNames } } });
    const hash = createHash('sha1').update(`Toy\nexample.com\n${name}\n${uid}`).digest('hex').slice(0, 5);
    expect(workload.metadata.name).toBe(`${`toy-${name}`.slice(0, length - 6)}-${hash}`);
  });

  test("the manager's own labels are never copied", () => {
    const configuration = { integrations: { labelKeysToCopy: ['team', Keys.jobUid] } };
    const { uid, workload } = workloadOf(job({ labels: { team: 'a', other: 'b', [Keys.jobUid]: 'forged' } }), {
      configuration,
    });
    expect(workload.metadata.labels).toEqual({ team: 'a', [Keys.jobUid]: uid });
  });

  test('repeated variables of an init container collapse, and the job still starts', () => {
    const env = [{ name: 'A', value: '1' }, { name: 'B' }, { name: 'A', value: '2' }];
    const { job: started, workload } = running(
      setIn(job(), ['spec', 'template', 'spec', 'initContainers'], [{ name: 'init', env }]),
    );
    expect(workload.spec.podSets[0].template.spec.initContainers[0].env).toEqual([env[2], env[1]]);
    expect(started.spec.suspend).toBe(false);
  });

  const classes = [
    kueue('WorkloadPriorityClass', 'urgent', { value: 9 }),
    podClass('pods', 5),
    podClass('usual', 1, true),
  ];

  test.each([
    ['urgent', 'pods', 9, []],
    [undefined, 'pods', 5, []],
    [undefined, undefined, 1, []],
    ['absent', 'pods', undefined, ['WorkloadPriorityClassNotFound']],
  ])('the class label %s and the Pod class %s give the priority %s', (label, priorityClassName, priority, expected) => {
    const sample = setIn(
      withLabels(job(), { [Keys.priorityClass]: label }),
      ['spec', 'template', 'spec', 'priorityClassName'],
      priorityClassName,
    );
    const { workload, warnings } = workloadOf(sample, { objects: classes });
    expect([workload?.spec.priority, warnings]).toEqual([priority, expected]);
  });

  test.each([
    [undefined, 9],
    ['hub', 1],
  ])('from the hub %s, it has the priority %i once its job names another class', (origin, priority) => {
    const objects = [...classes, kueue('WorkloadPriorityClass', 'low', { value: 1 })];
    const { stage, job: started, workload } = running(job({ labels: { [Keys.priorityClass]: 'low' } }), { objects });
    stage.set(workload, ['metadata', 'labels', Keys.multiKueueOrigin], origin);
    stage.set(started, ['metadata', 'labels', Keys.priorityClass], 'urgent');
    stage.settle();
    expect(stage.workloads[0].spec.priority).toBe(priority);
  });

  const [label, field] = [
    ['metadata', 'labels', Keys.priorityClass],
    ['spec', 'template', 'spec', 'priorityClassName'],
  ];

  test.each([
    ['waits', undefined, label, 'urgent', 9, []],
    ['waits', 'pods', label, 'urgent', 9, []],
    ['waits', undefined, field, 'pods', 5, []],
    ['waits', 'pods', field, undefined, 1, []],
    ['waits', 'pods', field, 'absent', 5, ['PriorityClassNotFound']],
    ['has quota', 'pods', label, 'urgent', 5, ['PriorityNotChanged']],
    ['has quota', undefined, field, 'pods', 1, ['PriorityNotChanged']],
  ])(
    'of a job that %s with the Pod class %s, after setting %j to %s, has the priority %i',
    (state, before, path, value, priority, expected) => {
      const stage = new Stage([toy], { objects: classes });
      const created = stage.submit(setIn(job(), field, before));
      stage.settle();
      if (state === 'has quota') stage.mark(stage.workloads[0], 'QuotaReserved');
      stage.submit(setIn(created, path, value));
      stage.settle();
      const warnings = stage.reconcile().warnings.map(({ reason }) => reason);
      expect([stage.workloads[0].spec.priority, warnings]).toEqual([priority, expected]);
    },
  );
});

describe('matching', () => {
  test.each([
    ['a respelled quantity', [...container, 'resources', 'requests', 'cpu'], '1000m', true],
    ['an empty list', [...container, 'env'], [], true],
    ['a default', [...container, 'terminationMessagePolicy'], 'File', true],
    ['a field that Kubernetes does not know', [...container, 'novelty'], 1, true],
    ['another toleration', ['spec', 'template', 'spec', 'tolerations'], [{ operator: 'Exists' }], true],
    ['another request', [...container, 'resources', 'requests', 'cpu'], '2', false],
    ['another image', [...container, 'image'], 'other', false],
    ['Pod-level resources', ['spec', 'template', 'spec', 'resources'], { requests: { cpu: '9' } }, false],
    ['a claim', ['spec', 'template', 'spec', 'resourceClaims'], [{ name: 'gpu' }], false],
    ['another count', ['spec', 'pods'], 3, false],
  ])('a running job with %s keeps its Workload: %s', (_, path, value, keeps) => {
    const { stage, job: started } = running();
    stage.set(started, path, value);
    expect(settled(stage)).toEqual(['admitted 2']);
    expect(stage.latest(started).spec.suspend).toBe(!keeps);
    stage.set(started, ['status', 'active'], 0);
    expect(settled(stage)).toEqual([keeps ? 'admitted 2' : `waiting ${stage.latest(started).spec.pods}`]);
  });

  test("a waiting job's Workload is rewritten in place, and stays deactivated", () => {
    const stage = new Stage([toy]);
    const stored = stage.submit(job());
    stage.settle();
    const { metadata } = stage.set(stage.workloads[0], ['spec', 'active'], false);
    stage.set(stored, ['spec', 'pods'], 5);
    expect(settled(stage)).toEqual(['waiting 5']);
    expect(stage.workloads[0]).toMatchObject({ metadata: { uid: metadata.uid }, spec: { active: false } });
  });

  test('a second Workload of the job is deleted', () => {
    const { stage, workload } = running();
    const { labels, ownerReferences, namespace } = workload.metadata;
    stage.store.put({ ...workload, metadata: { name: 'twin', namespace, labels, ownerReferences }, status: undefined });
    expect(settled(stage)).toEqual(['admitted 2']);
  });
});

describe('starting and stopping', () => {
  test('a selector that contradicts the flavor fails the start', () => {
    const stage = new Stage([toy]);
    const stored = stage.start(
      setIn(job(), ['spec', 'template', 'spec', 'nodeSelector'], { 'example.com/pool': 'other' }),
    );
    expect([stored.spec.suspend, settled(stage)]).toEqual([true, ['FailedToStart 2']]);
  });

  test('a job that is unsuspended by hand is stopped', () => {
    const stage = new Stage([toy]);
    const stored = stage.submit(job());
    stage.settle();
    stage.set(stored, ['spec', 'suspend'], false);
    stage.settle();
    expect(stage.latest(stored).spec.suspend).toBe(true);
  });

  test.each([
    ['Preempted', true],
    ['PodsReadyTimeout', false],
  ])('after the eviction %s, quota is held until the Pods stop', (reason, requeued) => {
    const { stage, job: started, workload } = running();
    stage.evict(workload, reason);
    expect(settled(stage)).toEqual(['admitted 2']);
    stage.set(started, ['status', 'active'], 0);
    expect(settled(stage)).toEqual(['waiting 2']);
    expect(isTrue(stage.workloads[0], 'Requeued')).toBe(requeued);
  });

  test('a job that is admitted again right after its release waits for a start, and not for a recovery', () => {
    const { stage, job: started, workload } = running();
    stage.set(started, ['status', 'ready'], 2);
    stage.settle();
    stage.evict(workload);
    stage.set(started, ['status'], {});
    while (isTrue(stage.workloads[0], 'QuotaReserved')) stage.settle(1);
    stage.admit(workload);
    stage.settle();
    expect(findCondition(stage.workloads[0], 'PodsReady').reason).toBe('WaitForStart');
  });

  test('PodsReady goes from the start through a recovery', () => {
    const { stage, job: started } = running();
    const reasons = [0, 2, 1, 2].map((ready) => {
      stage.set(started, ['status', 'ready'], ready);
      stage.settle();
      return findCondition(stage.workloads[0], 'PodsReady').reason;
    });
    expect(reasons).toEqual(['WaitForStart', 'Started', 'WaitForRecovery', 'Recovered']);
  });
});

describe('a refused write', () => {
  const changes = (path) => (effect) =>
    effect.verb === 'update' && !sameJson(...[effect.object, effect.next].map((one) => getIn(one, path)));
  const TEMPLATE = ['spec', 'template'];
  const OWNERS = ['metadata', 'ownerReferences'];
  const evict = ({ stage, workload }) => stage.evict(workload);

  test.each([
    ['a restore, at an eviction', TEMPLATE, evict, ['waiting 2']],
    [
      'a restore, at a deletion of the Workload',
      TEMPLATE,
      ({ stage, workload }) => stage.store.delete(workload),
      ['waiting 2'],
    ],
    ['a restore, after an edit', TEMPLATE, (scene) => scene.stage.set(scene.job, ['spec', 'pods'], 3), ['waiting 2']],
    [
      'a restore, at an eviction after an edit',
      TEMPLATE,
      (scene) => [evict(scene), scene.stage.set(scene.job, ['spec', 'pods'], 3)],
      ['waiting 2'],
    ],
    [
      'a change of owners, in a deletion',
      OWNERS,
      (scene) => [evict(scene), scene.stage.store.delete(scene.job)],
      ['OwnerNotFound 2'],
    ],
  ])('%s, neither keeps the job running nor holds its quota', (_, path, disturb, states) => {
    const scene = running(job({ finalizers: ['example.com/cleanup'] }));
    scene.stage.refuses = changes(path);
    disturb(scene);
    scene.stage.settle();
    expect(scene.stage.latest(scene.job).spec.suspend).toBe(true);
    scene.stage.set(scene.job, ['status', 'active'], 0);
    expect(settled(scene.stage)).toEqual(states);
  });

  test('delays the new Workload of an edited job by five minutes at most', () => {
    const { stage, job: started } = running();
    stage.refuses = changes(TEMPLATE);
    stage.set(started, ['spec', 'pods'], 3);
    stage.settle();
    stage.set(started, ['status', 'active'], 0);
    expect(settled(stage)).toEqual(['waiting 2']);
    stage.store.now += 300_000;
    expect(settled(stage)).toEqual(['waiting 3']);
  });

  test('leaves the quota with a job that cannot even be suspended', () => {
    const scene = running();
    scene.stage.refuses = ({ object }) => object.kind === 'Toy';
    evict(scene);
    scene.stage.set(scene.job, ['status', 'active'], 0);
    expect(settled(scene.stage)).toEqual(['admitted 2']);
  });

  test('is made up for once it is allowed', () => {
    const scene = running();
    scene.stage.refuses = changes(TEMPLATE);
    evict(scene);
    scene.stage.set(scene.job, ['status', 'active'], 0);
    expect(settled(scene.stage)).toEqual(['waiting 2']);
    scene.stage.refuses = () => false;
    scene.stage.settle();
    expect(scene.stage.latest(scene.job).spec.template).toEqual(job().spec.template);
    expect(scene.stage.workloads[0].spec).toEqual(scene.workload.spec);
  });
});

describe('a job that is being deleted', () => {
  function deleting(featureGates = {}) {
    const scene = running(job({ finalizers: ['example.com/cleanup'] }), { configuration: { featureGates } });
    scene.stage.store.delete(scene.job);
    return scene;
  }

  test('keeps its quota until it is inactive, and is not queued again', () => {
    const { stage, job: started } = deleting();
    expect(settled(stage)).toEqual(['admitted 2']);
    stage.set(started, ['status', 'active'], 0);
    expect(settled(stage)).toEqual(['OwnerNotFound 2']);
    expect(stage.workloads[0].metadata.finalizers).toBeUndefined();
  });

  test('is not held up by its Workload in a foreground deletion', () => {
    const { stage, workload } = deleting();
    stage.store.delete(workload);
    expect(settled(stage)).toEqual(['admitted 2']);
    expect(stage.workloads[0].metadata.ownerReferences[0].blockOwnerDeletion).toBeUndefined();
  });

  test.each([
    [true, 'OwnerNotFound 2'],
    [false, 'admitted 2'],
  ])(
    'loses its finalizer once it is gone: with FinishOrphanedWorkloads %s, as %s',
    (FinishOrphanedWorkloads, state) => {
      const { stage, job: started } = deleting({ FinishOrphanedWorkloads });
      stage.set(started, ['metadata', 'finalizers'], undefined);
      const due = () => reconcileOrphan(stage.workloads[0], () => true, stage.context).effects[0];
      for (let effect = due(); effect; effect = due()) stage.store.perform(effect);
      expect([settled(stage), stage.workloads[0].metadata.finalizers]).toEqual([[state], undefined]);
    },
  );
});

describe('a prebuilt Workload', () => {
  const made = (count = 2, podTemplate = template()) =>
    kueue('Workload', 'made', {
      spec: { queueName: 'main', podSets: [{ name: 'theirs', count, template: podTemplate }] },
    });
  const user = (metadata = {}) => job({ annotations: { [Keys.prebuiltWorkloadName]: 'made' }, ...metadata });

  test('may differ from the job in how its Pods are numbered', () => {
    const stage = new Stage([toy]);
    stage.admit(stage.store.put(setIn(made(), ['spec', 'podSets', 0, 'topologyRequest'], { podIndexLabel: 'i' })));
    stage.submit(user());
    expect(settled(stage)).toEqual(['admitted 2']);
  });

  test('is waited for, adopted and run under', () => {
    const stage = new Stage([toy]);
    const { metadata } = stage.submit(user());
    expect(settled(stage)).toEqual([]);
    stage.admit(stage.store.put(made()));
    expect(settled(stage)).toEqual(['admitted 2']);
    expect(stage.workloads[0].metadata).toMatchObject({
      labels: { [Keys.jobUid]: metadata.uid },
      ownerReferences: [{ uid: metadata.uid, controller: true }],
    });
    expect(stage.latest(user()).spec).toMatchObject({
      suspend: false,
      template: { spec: { nodeSelector: expect.anything() } },
    });
  });

  test.each([
    ['is too small', (stage) => stage.admit(stage.store.put(made(1))), 'OutOfSync 1'],
    ['asks for less', (stage) => stage.admit(stage.store.put(made(2, template({ cpu: '1m' })))), 'OutOfSync 2'],
    [
      'asks for a rack, which the job does not,',
      (stage) =>
        stage.admit(stage.store.put(setIn(made(), ['spec', 'podSets', 0, 'topologyRequest'], { required: 'rack' }))),
      'OutOfSync 2',
    ],
    ['has finished', (stage) => stage.mark(stage.admit(stage.store.put(made())), 'Finished'), 'Finished 2'],
    [
      "is another job's",
      (stage) => stage.admit(stage.store.put(ownedBy(stage.store.put({ ...job(), kind: 'Other' }), made()))),
      'admitted 2',
    ],
  ])('that %s starts nothing', (_, prepare, state) => {
    const stage = new Stage([toy]);
    prepare(stage);
    stage.submit(user());
    expect([settled(stage), stage.latest(user()).spec.suspend]).toEqual([[state], true]);
  });
});
