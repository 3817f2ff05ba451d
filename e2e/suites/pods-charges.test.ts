// No Pod uses more than is charged for it, and nothing is charged for Pods that cannot run.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { output } from '../lib/command-line.ts';
import { key, member, podGroup, slowStop, statefulSet } from '../lib/jobs/builders.ts';
import { deleteWith, gatesOf, keepsQuota, labelled, settles, stayGated, workloadNamed } from '../lib/jobs/steps.ts';
import { Event, Pod, Workload, holds, job, pod } from '../lib/objects.ts';

const test = suite({ config: { integrations: { frameworks: ['batch/job', 'pod', 'statefulset'] } } });

const cpu = { cpu: 1 };
const uidsOf = (pods) => pods.map(({ metadata }) => metadata.uid);
const charged = (t, cq, total) =>
  settles(t, cq, ({ status }) => status.flavorsReservation[0].resources[0].total, total);
const scale = (t, replicas) =>
  t.kubectl(['scale', 'statefulset/db', `--replicas=${replicas}`, `--namespace=${t.namespace}`]);

async function resize(t, stored, amount) {
  const patch = { spec: { containers: [{ name: 'main', resources: { requests: { cpu: amount } } }] } };
  return t.api.request(
    'PATCH',
    `${await t.api.pathOf(stored)}/resize`,
    patch,
    'application/strategic-merge-patch+json',
  );
}

const warned = (t, name, reason) =>
  t.eventually(async () => {
    const events = (await t.list(Event)).filter((event) => event.type === 'Warning' && event.reason === reason);
    assert.ok(JSON.stringify(events).includes(`"name":"${name}"`), `${name} has no Warning ${reason}`);
  });

test('a Pod that names a suspending parent which it does not have is queued like any other', async ({ t }) => {
  await t.queue(cpu);
  const annotations = { [key('pod-suspending-parent')]: 'statefulset' };
  const huge = await t.create(pod('huge', 'main', { cpu: 100 }, { annotations, labels: { size: 'huge' } }));
  await t.admitted(await t.create(pod('small', 'main', cpu, { annotations })));
  await t.staysPending(huge);
  await stayGated(t, 'size=huge', 1);
});

test('the waiting Pods of a StatefulSet that is deleted without them are queued by themselves', async ({ t }) => {
  await t.queue(cpu);
  const set = await t.create(statefulSet('db', 'main', 2, cpu, { podManagementPolicy: 'Parallel' }));
  await stayGated(t, 'app=db', 2);
  await deleteWith(t, set, 'propagationPolicy=Orphan');
  await t.running('app=db', 1);
  await t.consistently(async () => {
    assert.equal((await t.list(Pod)).filter((one) => gatesOf(one).length === 0).length, 1);
  });
});

test.for([
  ['PodFitsNoRole', {}],
  ['PodExceedsRoleRequests', { annotations: { [key('role-hash')]: 'worker' } }],
])('a replacement that has grown stays gated with %s, and its group runs on', async ([reason, options], { t }) => {
  await t.queue({ cpu: 8 });
  await t.create(...podGroup('trio', 3, cpu, options));
  const [failed, ...healthy] = await t.running('group=trio', 3);
  await t.endPods([failed], 'Failed');
  await t.create(member('grown', 'trio', 3, { cpu: '1100m' }, { ...options, labels: { size: 'grown' } }));
  await warned(t, 'grown', reason);
  await stayGated(t, 'size=grown', 1);
  assert.deepEqual(uidsOf(await t.running('group=trio', 2)), uidsOf(healthy));
  await t.create(member('fitting', 'trio', 3, cpu, options));
  await t.running('group=trio', 3);
});

test('a replacement waits until the Pod that it replaces has stopped', async ({ t }) => {
  await t.queue({ cpu: 2 });
  await t.create(...podGroup('pair', 2, cpu, slowStop));
  const [leaving] = await t.running('group=pair', 2);
  await t.delete(leaving);
  await t.create(member('next', 'pair', 2, cpu, { labels: { turn: 'next' } }));
  await stayGated(t, 'turn=next', 1);
  await t.endPods([leaving], 'Failed');
  await t.running('turn=next', 1);
});

const two = { cpu: 2 };
test.for([
  ['a Job', () => job('one', 'main', two)],
  ['a plain Pod', () => pod('one', 'main', two)],
  ['a group', () => member('one', 'solo', 1, two)],
  ['a StatefulSet', () => statefulSet('one', 'main', 1, two)],
])('the Pod of %s can be resized up to its charge, and runs on', async ([, build], { t }) => {
  const cq = await t.queue({ cpu: 8 });
  await t.create(build());
  const [running] = await t.running('', 1);
  await t.refused(resize(t, running, '2100m'), /spec\.containers\[0\]\.resources\.requests\[cpu\]/);
  await t.refused(t.patch(running, labelled({ [key('podset')]: null })), /podset/);
  await resize(t, running, '500m');
  await t.consistently(async () => assert.deepEqual(uidsOf(await t.running('', 1)), uidsOf([running])));
  await resize(t, running, '2');
  await charged(t, cq, '2');
});

test.for([
  ['a Job', () => job('one', 'main', {})],
  ['a StatefulSet', () => statefulSet('one', 'main', 1, {})],
])("the Pod of %s starts with a LimitRange's default, and can grow back to it", async ([, build], { t }) => {
  const limits = [{ type: 'Container', defaultRequest: two }];
  await t.create({ apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'defaults' }, spec: { limits } });
  const cq = await t.queue({ cpu: 8 });
  await t.create(build());
  const [running] = await t.running('', 1);
  await charged(t, cq, '2');
  await resize(t, running, '1');
  await resize(t, running, '2');
  await t.refused(resize(t, running, '3'), /requests\[cpu\]/);
});

test('a StatefulSet that shrank is charged less, and has to queue to grow again', async ({ t }) => {
  const cq = await t.queue({ cpu: 3 });
  await t.create(statefulSet('db', 'main', 3, cpu, { podManagementPolicy: 'Parallel' }));
  const [first] = await t.running('app=db', 3);
  await scale(t, 1);
  await charged(t, cq, '1');
  assert.deepEqual(uidsOf(await t.running('app=db', 1)), uidsOf([first]));
  const other = await t.create(job('other', 'main', two));
  await t.admitted(other);
  await scale(t, 3);
  await stayGated(t, 'app=db', 3);
  await t.complete(other);
  await t.running('app=db', 3);
});

test('a namespace goes with its running, waiting and evicted groups, and its quota is free', async ({ t }) => {
  const cq = await t.queue({ cpu: 3 });
  await t.create(...podGroup('evicted', 2, cpu));
  await t.running('group=evicted', 2);
  await t.patch(workloadNamed('evicted'), { spec: { active: false } });
  await charged(t, cq, '0');
  await t.create(...podGroup('running', 2, cpu), job('beside', 'main', cpu));
  await t.running('', 3);
  await t.create(...podGroup('waiting', 2, cpu));
  await t.reaches(workloadNamed('waiting'), 'QuotaReserved', 'False');
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: t.namespace } };
  await t.delete(namespace);
  await t.gone(namespace, 60);
  await charged(t, cq, '0');
});

test('the Pods of a waiting group can be deleted, one by one', async ({ t }) => {
  await t.queue(cpu);
  const pods = podGroup('pair', 2, cpu);
  await t.create(...pods);
  const workload = await t.reaches(workloadNamed('pair'), 'QuotaReserved', 'False');
  for (const one of pods) {
    await t.delete(one);
    await t.gone(one);
  }
  await t.gone(workload);
});

test('a group whose Pods are all deleted by their user frees its quota once they have stopped', async ({ t }) => {
  const cq = await t.queue({ cpu: 2 });
  await t.create(...podGroup('pair', 2, cpu, slowStop));
  const pods = await t.running('group=pair', 2);
  for (const one of pods) await t.delete(one);
  await keepsQuota(t, workloadNamed('pair'));
  for (const one of pods) await deleteWith(t, one, 'gracePeriodSeconds=0');
  await charged(t, cq, '0');
  await t.eventually(async () => assert.deepEqual([await t.list(Pod), await t.list(Workload)], [[], []]));
});

test('an Indexed Job stays ready when one index fails for good', async ({ t }) => {
  await t.queue({ cpu: 3 });
  const indexed = job('indexed', 'main', cpu, { pods: 3, completionMode: 'Indexed', backoffLimitPerIndex: 0 });
  await t.create(indexed);
  const [lost] = await t.running('job-name=indexed', 3);
  await t.workloadReaches(indexed, 'PodsReady');
  await t.endPods([lost], 'Failed');
  await settles(t, indexed, ({ status }) => [status.failed, status.ready], [1, 2]);
  await t.workloadReaches(indexed, 'PodsReady');
  await t.consistently(async () => assert.ok(holds(await t.workloadOf(indexed), 'PodsReady')));
});

test('a Pod that runs on no quota can be resized while the manager is down', { concurrent: false }, async ({ t }) => {
  await t.create(pod('free', undefined, cpu));
  const [running] = await t.running('', 1);
  await t.manager.stop('SIGKILL');
  try {
    const { spec } = await resize(t, running, '2');
    assert.equal(spec.containers[0].resources.requests.cpu, '2');
    await t.patch(running, labelled({ size: 'larger' }));
  } finally {
    await t.manager.start();
  }
});

test('imported Pods that end give their quota back while no Pod adapter runs', { concurrent: false }, async ({ t }) => {
  await t.manager.stop('SIGTERM');
  await t.manager.start({ integrations: { frameworks: ['batch/job'] } });
  const cq = await t.queue({ cpu: 3 });
  await t.create(...['a', 'b', 'c'].map((name) => pod(name, undefined, cpu, { labels: { team: 'ours' } })));
  const [a, b, c] = await t.running('team', 3);
  await output(t, 'import --queuelabel team --queuemapping ours=main --dry-run=false');
  await charged(t, cq, '3');
  await t.refused(resize(t, c, '2'), /requests\[cpu\]/);
  await t.endPods([a]);
  await t.endPods([b], 'Failed');
  await t.workloadReaches(a, 'Finished', 'True', 'Succeeded');
  await t.workloadReaches(b, 'Finished', 'True', 'Failed');
  await charged(t, cq, '1');
});
