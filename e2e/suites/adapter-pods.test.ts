// Plain Pods and Pod groups.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { key, member, podGroup, slowStop } from '../lib/jobs/builders.ts';
import {
  PREEMPTING,
  assertInjected,
  deleteWith,
  finalizersOf,
  gatesOf,
  keepsQuota,
  labelled,
  preemptor,
  setActive,
  settles,
  shapeOf,
  spotQueue,
  stayGated,
  workloadName,
  workloadNamed,
} from '../lib/jobs/steps.ts';
import { Pod, Workload, condition, holds, job, node, pod } from '../lib/objects.ts';

const cpu = { cpu: 1 };
const annotated = (annotations) => ({ metadata: { annotations } });

const test = suite({
  config: { integrations: { frameworks: ['batch/job', 'pod'] }, featureGates: { FailureRecoveryPolicy: true } },
});

test('Pod: it is gated until admitted, and loses its finalizer when it ends', async ({ t }) => {
  await spotQueue(t, cpu);
  const first = await t.create(pod('first', 'main', cpu));
  assert.deepEqual(gatesOf(first), [key('admission'), key('topology')]);
  assert.deepEqual([first.metadata.labels[key('managed')], first.metadata.finalizers], ['true', [key('managed')]]);
  const admitted = await t.admitted(first);
  assert.deepEqual([admitted.metadata.name, shapeOf(admitted)], [workloadName(first), ['main:1']]);
  const [running] = await t.running('', 1);
  assertInjected(t, running, admitted, 'main');

  const second = await t.create(
    pod('second', 'main', cpu, { labels: { turn: 'second' }, schedulingGates: [{ name: 'example.com/own' }] }),
  );
  await stayGated(t, 'turn=second', 1);
  await t.endPods([running]);
  await t.reaches(admitted, 'Finished', 'True', 'Succeeded');
  await settles(t, first, finalizersOf, undefined);
  await settles(t, second, gatesOf, ['example.com/own']);
});

test('Pod: an eviction marks and deletes it', async ({ t }) => {
  await t.queue(cpu);
  const created = await t.create(pod('victim', 'main', cpu, slowStop));
  const running = await t.running('', 1);
  await setActive(t, await t.workloadOf(created), false);
  const marked = await settles(t, created, (stored) => Boolean(stored.metadata.deletionTimestamp), true);
  assert.equal(condition(marked, 'TerminationTarget').reason, 'WorkloadEvictedDueToDeactivated');
  await settles(t, running[0], finalizersOf, undefined);
  const next = await t.create(pod('next', 'main', cpu));
  await t.staysPending(next);
  await t.endPods(running, 'Failed');
  await t.admitted(next);
});

test('Pod: incomplete group metadata and changes to it are refused', async ({ t }) => {
  await t.refused(
    t.create(pod('a', 'main', cpu, { labels: { [key('pod-group-name')]: 'g' } })),
    /pod-group-total-count/,
  );
  await t.refused(
    t.create(pod('b', 'main', cpu, { annotations: { [key('pod-group-total-count')]: '2' } })),
    /pod-group-name/,
  );
  await t.refused(t.create(member('c', 'g', 0, cpu)), /pod-group-total-count/);
  await t.refused(
    t.create(member('d', 'g', 2, cpu, { labels: { [key('prebuilt-workload-name')]: 'other' } })),
    /prebuilt-workload-name/,
  );
  await t.refused(t.create(pod('e', undefined, cpu, { labels: { [key('managed')]: 'false' } })), /managed/);
  const created = await t.create(member('f', 'g', 2, cpu, { annotations: { [key('retriable-in-group')]: 'false' } }));
  await t.refused(t.patch(created, labelled({ [key('pod-group-name')]: 'h' })), /pod-group-name/);
  await t.refused(t.patch(created, annotated({ [key('retriable-in-group')]: 'true' })), /retriable-in-group/);
});

test('Pod group: it gets one Workload when its last Pod arrives, with a pod set for each shape', async ({ t }) => {
  await spotQueue(t, { cpu: 4 });
  const boss = await t.create(member('w0', 'team', 3, cpu), member('boss', 'team', 3, { cpu: 2 }));
  await stayGated(t, 'group=team', 2);
  assert.deepEqual(await t.list(Workload), []);
  const last = member('w1', 'team', 3, cpu);
  last.spec.containers[0].args = ['arguments are no part of a shape'];
  const worker = await t.create(last);

  const admitted = await t.reaches(workloadNamed('team'), 'Admitted');
  const roleOf = ({ metadata }) => metadata.annotations[key('role-hash')];
  assert.deepEqual(shapeOf(admitted).sort(), [`${roleOf(boss)}:1`, `${roleOf(worker)}:2`].sort());
  assert.equal(admitted.metadata.annotations[key('is-group-workload')], 'true');
  assert.deepEqual(admitted.metadata.ownerReferences.map((owner) => [owner.name, Boolean(owner.controller)]).sort(), [
    ['boss', false],
    ['w0', false],
    ['w1', false],
  ]);
  for (const running of await t.running('group=team', 3)) assertInjected(t, running, admitted, roleOf(running));
});

test('Pod group: each succeeded Pod gives its quota back, and the last one finishes the Workload', async ({ t }) => {
  await t.queue({ cpu: 2 });
  await t.create(...podGroup('pair', 2, cpu));
  const [first, second] = await t.running('group=pair', 2);
  const next = await t.create(job('next', 'main', cpu));
  await t.workloadReaches(next, 'QuotaReserved', 'False');
  await t.endPods([first]);
  await t.admitted(next);
  assert.deepEqual(finalizersOf(await t.get(first)), [key('managed')]);
  await t.endPods([second]);
  await t.reaches(workloadNamed('pair'), 'Finished', 'True', 'Succeeded');
  for (const ended of [first, second]) await settles(t, ended, finalizersOf, undefined);
});

test('Pod group: a failed Pod keeps its quota and its finalizer until it is replaced', async ({ t }) => {
  await t.queue({ cpu: 2 });
  await t.create(...podGroup('pair', 2, cpu));
  const [failed] = await t.running('group=pair', 2);
  await t.endPods([failed], 'Failed');
  const waiting = await t.reaches(workloadNamed('pair'), 'WaitingForReplacementPods', 'True', 'PodsFailed');
  await keepsQuota(t, waiting);
  assert.deepEqual(finalizersOf(await t.get(failed)), [key('managed')]);
  await t.create(member('spare', 'pair', 2, cpu));
  await t.running('group=pair', 2);
  await t.reaches(waiting, 'WaitingForReplacementPods', 'False');
  await settles(t, failed, finalizersOf, undefined);
});

test('Pod group: with an unretriable Pod, it finishes once every Pod has ended', async ({ t }) => {
  await t.queue({ cpu: 2 });
  await t.create(
    member('a', 'pair', 2, cpu, { annotations: { [key('retriable-in-group')]: 'false' } }),
    member('b', 'pair', 2, cpu),
  );
  const [a, b] = await t.running('group=pair', 2);
  await t.endPods([a], 'Failed');
  assert.ok(!holds(await t.reaches(workloadNamed('pair'), 'WaitingForReplacementPods'), 'Finished'));
  await t.endPods([b], 'Failed');
  await t.reaches(workloadNamed('pair'), 'Finished', 'True', 'Failed');
  await settles(t, a, finalizersOf, undefined);
});

test('Pod group: a Pod beyond the total count is deleted', async ({ t }) => {
  await t.queue({ cpu: 8 });
  await t.create(...podGroup('pair', 2, cpu));
  await t.running('group=pair', 2);
  await t.gone(await t.create(member('extra', 'pair', 2, cpu)));
  assert.deepEqual(
    (await t.running('group=pair', 2)).map((p) => p.metadata.name),
    ['pair-0', 'pair-1'],
  );
});

test('Pod group: an evicted one holds its quota while a Pod still runs', async ({ t }) => {
  await t.queue({ cpu: 2 }, PREEMPTING);
  await t.create(...podGroup('pair', 2, cpu, slowStop));
  const [first, second] = await t.running('group=pair', 2);
  const [group, urgent] = [workloadNamed('pair'), await preemptor(t, 1)];
  await t.running('group=pair', 0);
  await t.endPods([first], 'Failed');
  await keepsQuota(t, group, urgent);
  await t.endPods([second], 'Failed');
  await t.admitted(urgent);
  await t.reaches(group, 'WaitingForReplacementPods');
});

test('Pod group: deleting its Workload removes every Pod', async ({ t }) => {
  await t.queue({ cpu: 2 });
  await t.create(...podGroup('pair', 2, cpu));
  const pods = await t.running('group=pair', 2);
  await t.endPods(pods.slice(0, 1));
  await t.delete(workloadNamed('pair'));
  for (const object of [...pods, workloadNamed('pair')]) await t.gone(object);
});

test('Pod group: with fast admission, the first Pod reserves quota for all', async ({ t }) => {
  await t.queue({ cpu: 3 });
  const [first, ...rest] = podGroup('fast', 3, cpu, { annotations: { [key('pod-group-fast-admission')]: 'true' } });
  await t.create(first);
  await t.running('group=fast', 1);
  const group = await t.reaches(workloadNamed('fast'), 'PodsReady', 'False');
  assert.deepEqual(
    group.status.admission.podSetAssignments.map((a) => [a.count, a.resourceUsage.cpu]),
    [[3, '3']],
  );
  await t.create(...rest);
  await t.running('group=fast', 3);
  await t.reaches(group, 'PodsReady');
});

test('Pod group: a serving one neither finishes nor gives quota back when its Pods succeed', async ({ t }) => {
  await t.queue({ cpu: 2 });
  await t.create(...podGroup('serve', 2, cpu, { annotations: { [key('pod-group-serving')]: 'true' } }));
  await t.endPods(await t.running('group=serve', 2));
  await t.staysPending(await t.create(job('next', 'main', cpu)));
  assert.ok(!holds(await t.get(workloadNamed('serve')), 'Finished'));
});

test('Pod group: the Pods of an evicted serving one make way for their namesakes', async ({ t }) => {
  await t.queue({ cpu: 2 }, PREEMPTING);
  const annotations = { ...slowStop.annotations, [key('pod-group-serving')]: 'true' };
  const pods = podGroup('serve', 2, cpu, { ...slowStop, annotations });
  await t.create(...pods);
  const [first, second] = await t.running('group=serve', 2);
  const urgent = await preemptor(t, 2);
  await t.running('group=serve', 0);
  for (const [stopping, phase] of [
    [first, 'Succeeded'],
    [second, 'Failed'],
  ]) {
    await t.endPods([stopping], phase);
    await settles(t, stopping, finalizersOf, undefined);
    await deleteWith(t, stopping, 'gracePeriodSeconds=0');
    await t.create(pods.find(({ metadata }) => metadata.name === stopping.metadata.name));
  }
  await t.admitted(urgent);
  await stayGated(t, 'group=serve', 2);
  await t.delete(urgent);
  await t.running('group=serve', 2);
});

test(
  'Pod group: one whose Pods are all being deleted gets no new Workload after a restart',
  { concurrent: false },
  async ({ t }) => {
    await t.queue({ cpu: 2 });
    await t.create(...podGroup('pair', 2, cpu, slowStop));
    const pods = await t.running('group=pair', 2);
    await t.manager.stop();
    for (const running of pods) await t.delete(running);
    await t.delete(await t.patch(workloadNamed('pair'), { metadata: { finalizers: null } }));
    await t.manager.start();
    for (const stopping of pods) await settles(t, stopping, finalizersOf, undefined);
    await t.consistently(async () => assert.deepEqual(await t.list(Workload), []));
  },
);

test('with FailureRecoveryPolicy, only a Pod that allows it is forced off an unreachable node', async ({ t }) => {
  const { metadata } = await t.create(node(t.name('lost'), {}, cpu, { unschedulable: true }));
  const stranded = (name, annotations) =>
    pod(
      name,
      undefined,
      {},
      {
        nodeName: metadata.name,
        terminationGracePeriodSeconds: 1,
        annotations: { ...slowStop.annotations, ...annotations },
      },
    );
  const pods = [stranded('safe', { [key('safe-to-forcefully-delete')]: 'true' }), stranded('other')];
  await t.create(...pods);
  await t.running('', 2);
  for (const each of pods) await t.delete(each);
  await t.patch(
    { apiVersion: 'v1', kind: 'Node', metadata },
    { spec: { taints: [{ key: 'node.kubernetes.io/unreachable', effect: 'NoSchedule' }] } },
  );
  await t.consistently(async () => assert.equal((await t.list(Pod)).length, 2));
  await t.gone(pods[0], 80);
  assert.equal((await t.get(pods[1])).status.phase, 'Running');
});
