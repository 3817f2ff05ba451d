// batch/v1 Job, and through it the rules that all kinds share.
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { SPOT, key } from '../lib/jobs/builders.ts';
import { KINDS } from '../lib/jobs/operators.ts';
import {
  PREEMPTING,
  assertInjected,
  assertRestored,
  keepsQuota,
  labelled,
  preemptor,
  setActive,
  settles,
  shapeOf,
  spotQueue,
  workloadName,
} from '../lib/jobs/steps.ts';
import { Event, QUEUE, Workload, job, localQueue, pod, podSet, priorityClass, workload } from '../lib/objects.ts';
import { eventOn } from '../lib/scheduling.ts';

const crds = ['jobsets'];
const config = { integrations: { frameworks: ['batch/job'], labelKeysToCopy: ['team'] } };

const suspended = (stored) => stored.spec.suspend;

const test = suite({ config, crds });

test("a Job's Workload has a derived name, an owner, and only the chosen labels and annotations", async ({ t }) => {
  const created = await t.create(
    job(
      'train',
      'main',
      { cpu: 1 },
      {
        parallelism: 5,
        completions: 3,
        labels: { team: 'vision', other: 'x', [key('max-exec-time-seconds')]: '600' },
        annotations: { 'provreq.kueue.x-k8s.io/maxRunDurationSeconds': '60', other: 'x' },
      },
    ),
  );
  const made = await t.eventually(() => t.workloadOf(created));
  const {
    name,
    labels,
    annotations,
    finalizers,
    ownerReferences: [owner],
  } = made.metadata;
  assert.equal(name, workloadName(created));
  assert.deepEqual(labels, { team: 'vision', [key('job-uid')]: created.metadata.uid });
  assert.deepEqual([annotations['provreq.kueue.x-k8s.io/maxRunDurationSeconds'], annotations.other], ['60', undefined]);
  assert.deepEqual(finalizers, [key('resource-in-use')]);
  assert.deepEqual([owner.uid, owner.controller, owner.blockOwnerDeletion], [created.metadata.uid, true, true]);
  assert.deepEqual(shapeOf(made), ['main:3']);
  assert.equal(made.spec.maximumExecutionTimeSeconds, 600);
  assert.deepEqual(made.spec.podSets[0].template.metadata.labels, { 'batch.kubernetes.io/job-name': 'train' });
  assert.equal(made.spec.podSets[0].topologyRequest.podIndexLabel, 'batch.kubernetes.io/job-completion-index');
});

test(
  'of variables with one name, the Workload keeps the last, in containers and init containers',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await t.queue({ cpu: 1 });
    const manifest = job('env', 'main', { cpu: 1 });
    const { spec } = manifest.spec.template;
    spec.containers[0].env = [
      { name: 'A', value: '1' },
      { name: 'B', value: '2' },
      { name: 'A', value: '3' },
    ];
    spec.initContainers = [{ ...spec.containers[0], name: 'setup' }];
    const stored = (await t.admitted(await t.create(manifest))).spec.podSets[0].template.spec;
    for (const { env } of [...stored.containers, ...stored.initContainers])
      assert.deepEqual(env, [
        { name: 'A', value: '3' },
        { name: 'B', value: '2' },
      ]);
    await t.running('job-name=env', 1);
  },
);

test(
  "a start adds to a Job's template, and an eviction takes only that away",
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await spotQueue(t, { cpu: 2 });
    const own = {
      labels: { app: 'mine' },
      nodeSelector: { 'kubernetes.io/hostname': t.name('spot') },
      tolerations: [{ key: 'own', operator: 'Exists' }],
    };
    const created = await t.create(job('train', 'main', { cpu: 1 }, { pods: 2, template: own }));
    const admitted = await t.admitted(created);
    for (const running of await t.running('app=mine', 2)) assertInjected(t, running, admitted, 'main');

    await setActive(t, admitted, false);
    await t.reaches(admitted, 'QuotaReserved', 'False');
    const stopped = await t.get(created);
    assert.equal(stopped.spec.suspend, true);
    assert.deepEqual(stopped.spec.template, created.spec.template);
    assert.equal(stopped.metadata.annotations?.[key('stopping')], undefined);

    await setActive(t, admitted, true);
    await t.running('app=mine', 2);
    await t.eventually(async () => {
      const reasons = (await t.list(Event)).filter((e) => e.involvedObject.kind === 'Job').map((e) => e.reason);
      for (const reason of ['CreatedWorkload', 'Started', 'Stopped'])
        assert.ok(reasons.includes(reason), `no ${reason} event`);
    });
  },
);

test('an evicted Job keeps its quota while it reports active Pods', { tags: ['simulated-nodes'] }, async ({ t }) => {
  await spotQueue(t, { cpu: 2 }, PREEMPTING);
  const created = await t.create(job('slow', 'main', { cpu: 1 }, { pods: 2, managedBy: 'example.com/scenario' }));
  const admitted = await t.admitted(created);
  await settles(t, created, suspended, false);
  await t.patchStatus(created, { active: 2, ready: 2, startTime: created.metadata.creationTimestamp });
  await t.reaches(admitted, 'PodsReady');
  const urgent = await preemptor(t, 2);
  await t.eventually(async () => assertRestored((await t.get(created)).spec.template));
  assert.equal((await t.get(created)).status.startTime, undefined);
  await keepsQuota(t, admitted, urgent);
  await t.patchStatus(created, { active: 0, ready: 0 });
  await t.admitted(urgent);
  await t.reaches(admitted, 'Requeued', 'True', 'Preempted');
});

test(
  "a Job's outcome is the reason its Workload finishes, and the finalizer goes",
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await t.queue({ cpu: 2 });
    const good = await t.create(job('good', 'main', { cpu: 1 }));
    const bad = await t.create(job('bad', 'main', { cpu: 1 }, { backoffLimit: 0 }));
    await t.endPods(await t.running('job-name=good', 1));
    await t.endPods(await t.running('job-name=bad', 1), 'Failed');
    await t.workloadReaches(good, 'Finished', 'True', 'Succeeded');
    const failed = await t.workloadReaches(bad, 'Finished', 'True', 'Failed');
    await settles(t, failed, (stored) => stored.metadata.finalizers, undefined);
  },
);

test(
  'a Job gives back quota only for slots that no remaining completion needs',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await t.queue({ cpu: 3 });
    const wide = await t.create(job('wide', 'main', { cpu: 1 }, { parallelism: 3, completions: 4 }));
    await t.endPods((await t.running('job-name=wide', 3)).slice(0, 1));
    await settles(t, wide, (stored) => stored.status.succeeded, 1);
    const next = await t.create(job('next', 'main', { cpu: 1 }));
    await t.staysPending(next);
    await t.endPods((await t.running('job-name=wide', 3)).slice(0, 1));
    await t.admitted(next);
    assert.deepEqual((await t.workloadOf(wide)).status.reclaimablePods, [{ name: 'main', count: 1 }]);
  },
);

test('a partly admitted Job runs narrower, and gets its width back when evicted', async ({ t }) => {
  await t.queue({ cpu: 3 });
  const annotations = { [key('job-min-parallelism')]: '2', [key('job-completions-equal-parallelism')]: 'true' };
  const created = await t.create(job('flex', 'main', { cpu: 1 }, { pods: 5, completionMode: 'Indexed', annotations }));
  const width = ({ spec }) => [spec.parallelism, spec.completions];
  const admitted = await t.admitted(created);
  assert.deepEqual([admitted.spec.podSets[0].count, admitted.spec.podSets[0].minCount], [5, 2]);
  await settles(t, created, width, [3, 3]);
  await t.refused(t.patch(created, { spec: { parallelism: 2, completions: 2 } }), /spec\.parallelism/);
  await setActive(t, admitted, false);
  await settles(t, created, width, [5, 5]);
});

test('edits to a waiting Job reach its Workload in place', async ({ t }) => {
  await t.queue({ cpu: 2 });
  await t.create(priorityClass(t.name('high'), 100));
  const created = await t.create(job('big', 'typo', { cpu: 1 }, { pods: 4 }));
  const waiting = await t.eventually(() => t.workloadOf(created));
  await t.patch(created, labelled({ [QUEUE]: 'main', [key('priority-class')]: t.name('high') }));
  await settles(t, waiting, ({ spec }) => [spec.queueName, spec.priority], ['main', 100]);
  await t.patch(created, { spec: { parallelism: 2 } });
  assert.equal((await t.admitted(created)).metadata.uid, waiting.metadata.uid);
});

test(
  'a running Job that is widened is stopped and queues again with a new Workload',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await spotQueue(t, { cpu: 2 });
    const created = await t.create(job('grow', 'main', { cpu: 1 }, { parallelism: 1, completions: 10 }));
    const first = await t.admitted(created);
    await t.running('job-name=grow', 1);
    await t.patch(created, { spec: { parallelism: 3 } });
    const second = await t.workloadReaches(created, 'QuotaReserved', 'False');
    assert.notEqual(second.metadata.uid, first.metadata.uid);
    assert.deepEqual(shapeOf(second), ['main:3']);
    assertRestored(second.spec.podSets[0].template);
    await t.running('job-name=grow', 0);
  },
);

test('a Job that is resumed by hand without quota is suspended again', { tags: ['simulated-nodes'] }, async ({ t }) => {
  await t.queue({ cpu: 1 });
  const created = await t.create(job('eager', 'main', { cpu: 2 }));
  await t.workloadReaches(created, 'QuotaReserved', 'False');
  await t.patch(created, { spec: { suspend: false } });
  await settles(t, created, suspended, true);
  await t.running('job-name=eager', 0);
});

test(
  "deleting a running Job's Workload restarts the Job under a new one",
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await spotQueue(t, { cpu: 1 });
    const created = await t.create(job('again', 'main', { cpu: 1 }));
    await t.running('job-name=again', 1);
    const first = await t.workloadOf(created);
    await t.delete(first);
    await t.eventually(async () => assert.notEqual((await t.workloadOf(created)).metadata.uid, first.metadata.uid));
    assertRestored((await t.admitted(created)).spec.podSets[0].template);
    assert.deepEqual((await settles(t, created, suspended, false)).spec.template.spec.tolerations, [SPOT]);
  },
);

test('a start that would overwrite a label of the template fails the Workload', async ({ t }) => {
  await t.queue({ cpu: 1 });
  const created = await t.create(
    job('clash', 'main', { cpu: 1 }, { template: { labels: { [key('local-queue-name')]: 'other' } } }),
  );
  await t.workloadReaches(created, 'Finished', 'True', 'FailedToStart');
  assert.equal((await t.get(created)).spec.suspend, true);
});

test(
  'a Job waits for its prebuilt Workload and adopts it, unless the two differ',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await t.queue({ cpu: 8 });
    const prebuilt = (name) => ({ labels: { [key('prebuilt-workload-name')]: name } });
    const created = await t.create(job('same', 'main', { cpu: 1 }, prebuilt('mine')));
    await t.consistently(async () => assert.deepEqual(await t.list(Workload), []), 1);
    const sets = (count) => [{ ...podSet('main', count, {}), template: { spec: created.spec.template.spec } }];
    await t.create(workload('mine', 'main', sets(1)));
    await t.running('job-name=same', 1);
    const { metadata } = await t.workloadOf(created);
    assert.deepEqual([metadata.name, metadata.labels[key('job-uid')]], ['mine', created.metadata.uid]);

    const wrong = await t.create(workload('wrong', 'main', sets(2)));
    const other = await t.create(job('other', 'main', { cpu: 1 }, prebuilt('wrong')));
    await t.reaches(wrong, 'Finished', 'True', 'OutOfSync');
    assert.equal((await t.get(other)).spec.suspend, true);
  },
);

test("a LocalQueue named 'default' takes Jobs that name no queue, and they cannot leave it", async ({ t }) => {
  await t.queue({ cpu: 1 });
  await t.reaches(await t.create(localQueue('default', t.name('cq'))), 'Active');
  const created = await t.create(job('plain', undefined, { cpu: 2 }));
  assert.deepEqual([created.metadata.labels[QUEUE], created.spec.suspend], ['default', true]);
  await t.refused(t.patch(created, labelled({ [QUEUE]: null })), /queue-name/);
  assert.equal((await t.create(job('named', 'main', { cpu: 1 }))).metadata.labels[QUEUE], 'main');
});

test('a running Job cannot change its queue, time limit or prebuilt Workload, or gain a priority class', async ({
  t,
}) => {
  await t.queue({ cpu: 1 });
  const created = await t.create(job('fixed', 'main', { cpu: 1 }));
  await settles(t, created, suspended, false);
  const edits = [
    ['queue-name', 'other'],
    ['queue-name', null],
    ['max-exec-time-seconds', '5'],
    ['prebuilt-workload-name', 'x'],
    ['priority-class', 'x'],
  ];
  for (const [name, value] of edits)
    await t.refused(t.patch(created, labelled({ [key(name)]: value })), new RegExp(name));
  await t.patch(created, labelled({ team: 'any' }));
  // Clients tell refusals apart by these, which are Kueue's.
  await assert.rejects(t.patch(created, labelled({ [QUEUE]: 'other' })), { status: 403, reason: 'Forbidden' });
  const moving = t.patch(await t.workloadOf(created), { spec: { queueName: 'other' } });
  await assert.rejects(moving, { status: 422, reason: 'Invalid' });
});

test('a Job with a malformed limit, minimum or prebuilt name is refused', async ({ t }) => {
  const refused = (name, value, where) =>
    t.refused(t.create(job('bad', 'main', { cpu: 1 }, { pods: 3, [where]: { [key(name)]: value } })), new RegExp(name));
  for (const value of ['0', 'soon']) await refused('max-exec-time-seconds', value, 'labels');
  for (const value of ['0', '3', 'few']) await refused('job-min-parallelism', value, 'annotations');
  await refused('job-completions-equal-parallelism', 'true', 'annotations');
  await refused('prebuilt-workload-name', 'Not_A_Name', 'labels');
});

test(
  'kinds that are not listed in integrations.frameworks are left alone',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await t.queue({ cpu: 1 });
    const set = await t.create(KINDS.JobSet.build('free'));
    assert.ok(!set.spec.suspend);
    const free = await t.create(pod('free', 'main', { cpu: 4 }), pod('odd', 'Not_A_Name', { cpu: 4 }));
    assert.equal(free.metadata.finalizers, undefined);
    await t.running(QUEUE, 2);
    await t.consistently(async () => assert.deepEqual(await t.list(Workload), []), 1);
  },
);

test('a Job whose template a policy will not let be restored still gives its quota back', async ({ t }) => {
  await spotQueue(t, { cpu: 2 }, PREEMPTING);
  const train = await t.create(job('train', 'main', { cpu: 2 }));
  await t.running('job-name=train', 1);
  const header = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: t.name('frozen') } };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': t.namespace } },
    resourceRules: [{ apiGroups: ['batch'], apiVersions: ['v1'], resources: ['jobs'], operations: ['UPDATE'] }],
  };
  const expression = "has(object.spec.template.spec.nodeSelector) && !('probe' in object.metadata.labels)";
  const binding = await t.create(
    { ...header, kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints, validations: [{ expression }] } },
    {
      ...header,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: t.name('frozen'), validationActions: ['Deny'] },
    },
  );
  const probe = async () =>
    t.api.client.patch(await t.api.typeOf(train), train.metadata, labelled({ probe: 'true' }), { dryRun: true });
  await t.eventually(() => t.refused(probe(), /frozen/));

  await t.admitted(await preemptor(t, 2));
  await eventOn(t, train, 'WriteRefused');
  assert.equal((await t.get(train)).spec.template.spec.nodeSelector.pool, t.name('spot'));
  await t.delete(binding);
  await t.eventually(async () => assertRestored((await t.get(train)).spec.template), 60);
});
