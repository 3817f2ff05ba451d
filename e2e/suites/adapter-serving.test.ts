// The kinds that gate their own Pods, with `pod` itself not enabled.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import {
  LWS_GROUP,
  LWS_NAME,
  createGroup,
  deployment,
  key,
  leaderWorkerSet,
  slowStop,
  statefulSet,
} from '../lib/jobs/builders.ts';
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
import { Pod, QUEUE, Workload, holds, job, pod } from '../lib/objects.ts';

const cpu = { cpu: 1 };
const containers = (changes) => ({
  spec: { containers: [{ name: 'main', image: 'example.invalid/work:1', resources: { requests: cpu }, ...changes }] },
});
const groupWorkload = (set, group) => workloadNamed(workloadName(set, `${set.metadata.name}-${group}`));

const frameworks = ['batch/job', 'statefulset', 'deployment', 'leaderworkerset.x-k8s.io/leaderworkerset'];
const test = suite({ config: { integrations: { frameworks } }, crds: ['leaderworkersets'] });

test('a plain Pod is left alone, whatever its labels', async ({ t }) => {
  assert.deepEqual(gatesOf(await t.create(pod('plain', 'main', cpu))), []);
  await t.running('', 1);
  assert.deepEqual(await t.list(Workload), []);
});

test('StatefulSet: scaled to zero and then to a larger size, it queues for that size', async ({ t }) => {
  await t.queue({ cpu: 3 });
  const set = await t.create(statefulSet('db', 'main', 1, cpu));
  await t.running('app=db', 1);
  await t.patch(set, { spec: { replicas: 0 } });
  await t.workloadReaches(set, 'QuotaReserved', 'False', 'OnHold');
  await t.eventually(() => t.patch(set, { spec: { replicas: 3 } }));
  await t.running('app=db', 3);
  assert.deepEqual(shapeOf(await t.admitted(set)), ['main:3']);
});

test('StatefulSet: scaled up with kubectl scale, it runs no Pod beyond its quota', async ({ t }) => {
  await t.queue({ cpu: 2 });
  const set = await t.create(statefulSet('db', 'main', 2, cpu, { podManagementPolicy: 'Parallel' }));
  await t.running('app=db', 2);
  await t.kubectl(['scale', 'statefulset/db', '--replicas=3', `--namespace=${t.namespace}`]);
  await stayGated(t, 'app=db', 3);
  assert.deepEqual(shapeOf(await t.workloadReaches(set, 'QuotaReserved', 'False')), ['main:3']);
});

test('StatefulSet: one Workload covers all replicas, though its Pods start one by one', async ({ t }) => {
  await spotQueue(t, { cpu: 3 });
  const set = await t.create(statefulSet('db', 'main', 3, cpu));
  assert.equal(set.spec.template.metadata.annotations[key('pod-suspending-parent')], 'statefulset');
  const admitted = await t.admitted(set);
  assert.deepEqual([admitted.metadata.name, shapeOf(admitted)], [workloadName(set), ['main:3']]);
  assert.equal(admitted.metadata.labels[key('job-uid')], set.metadata.uid);
  assert.equal(admitted.spec.podSets[0].topologyRequest.podIndexLabel, 'apps.kubernetes.io/pod-index');
  for (const running of await t.running('app=db', 3)) {
    assertInjected(t, running, admitted, 'main');
    assert.deepEqual(
      [running.metadata.annotations[key('pod-group-name')], finalizersOf(running)],
      [admitted.metadata.name, undefined],
    );
  }
  assert.equal((await t.list(Workload)).length, 1);
});

test('StatefulSet: an eviction deletes its Pods, and their successors wait at the gate', async ({ t }) => {
  await t.queue({ cpu: 2 }, PREEMPTING);
  const set = await t.create(
    statefulSet('db', 'main', 2, cpu, { podManagementPolicy: 'Parallel', template: slowStop }),
  );
  const pods = await t.running('app=db', 2);
  const urgent = await preemptor(t, 1);
  await t.running('app=db', 0);
  await keepsQuota(t, await t.workloadOf(set), urgent);
  for (const stopping of pods) await deleteWith(t, stopping, 'gracePeriodSeconds=0');
  await t.admitted(urgent);
  await stayGated(t, 'app=db', 2);
  await t.delete(urgent);
  await t.running('app=db', 2);
});

test('StatefulSet: scaling to zero puts its Workload on hold, and deleting it removes the Workload', async ({ t }) => {
  await t.queue({ cpu: 2 });
  const set = await t.create(statefulSet('db', 'main', 2, cpu));
  await t.running('app=db', 2);
  await t.patch(set, { spec: { replicas: 0 } });
  const held = await t.workloadReaches(set, 'QuotaReserved', 'False', 'OnHold');
  await settles(t, set, ({ status }) => status.replicas, 0);
  await t.eventually(() => t.patch(set, { spec: { replicas: 2 } }));
  await t.running('app=db', 2);
  await t.delete(set);
  await t.gone(held);
});

test('StatefulSet: its size, requests and queue are fixed while it runs, but its image is not', async ({ t }) => {
  await t.queue({ cpu: 8 });
  const set = await t.create(statefulSet('db', 'main', 2, cpu));
  await settles(t, set, ({ status }) => status.readyReplicas, 2);
  await t.refused(t.patch(set, { spec: { replicas: 3 } }), /spec\.replicas/);
  await t.refused(
    t.patch(set, { spec: { template: containers({ resources: { requests: { cpu: 2 } } }) } }),
    /containers\[0\]\.resources\.requests/,
  );
  await t.refused(t.patch(set, labelled({ [QUEUE]: 'other' })), /queue-name/);
  await t.patch(set, { spec: { template: containers({ image: 'example.invalid/work:2' }) } });
});

test('Deployment: each Pod is queued by itself, so a part of the replicas can run', async ({ t }) => {
  await t.queue({ cpu: 2 });
  const web = await t.create(deployment('web', 'main', 3, cpu));
  assert.equal(web.spec.template.metadata.labels[QUEUE], 'main');
  const [first] = await t.running('app=web', 2);
  await t.eventually(async () => {
    const all = await t.list(Workload);
    assert.deepEqual(all.map((w) => [w.metadata.ownerReferences[0].kind, holds(w, 'Admitted')]).sort(), [
      ['Pod', false],
      ['Pod', true],
      ['Pod', true],
    ]);
  });
  await settles(t, web, ({ status }) => status.readyReplicas, 2);
  await t.refused(t.patch(web, labelled({ [QUEUE]: 'other' })), /queue-name/);
  await t.delete(first);
  await t.gone(first);
  await t.running('app=web', 2);
});

test('LeaderWorkerSet: each group has its own Workload, and only admitted groups run', async ({ t }) => {
  await spotQueue(t, { cpu: 5 });
  const set = await t.create(leaderWorkerSet('llm', 'main', { size: 3, leader: { cpu: 2 }, worker: cpu }));
  const admitted = await t.reaches(groupWorkload(set, 0), 'Admitted');
  await t.patch(set, { spec: { replicas: 2 } });
  const waiting = await t.reaches(groupWorkload(set, 1), 'QuotaReserved', 'False');
  assert.deepEqual(shapeOf(admitted), ['leader:1', 'worker:2']);
  assert.equal(admitted.metadata.labels[key('job-uid')], set.metadata.uid);
  assert.equal(waiting.metadata.annotations[key('component-workload-index')], '1');
  for (const group of [0, 1]) await createGroup(t, set, group);
  for (const running of await t.running(`${LWS_GROUP}=0`, 3))
    assertInjected(t, running, admitted, running.metadata.name.includes('leader') ? 'leader' : 'worker');
  await stayGated(t, `${LWS_GROUP}=1`, 3);
  assert.equal((await t.list(Workload)).length, 2);
});

test('LeaderWorkerSet: only workers beside an ungrouped leader template get the index offset 1', async ({ t }) => {
  const offsetOf = async (name, options) =>
    (await t.create(leaderWorkerSet(name, 'main', { size: 3, worker: cpu, ...options }))).spec.leaderWorkerTemplate
      .workerTemplate.metadata.annotations[key('pod-index-offset')];
  const template = {
    annotations: { [key('podset-required-topology')]: 'rack', [key('podset-group-name')]: 'together' },
  };
  assert.equal(await offsetOf('led', { leader: cpu }), '1');
  assert.equal(await offsetOf('grouped', { leader: cpu, template }), undefined);
  assert.equal(await offsetOf('alike', {}), undefined);
  assert.deepEqual(
    shapeOf(await t.eventually(() => t.workloadOf({ kind: 'LeaderWorkerSet', metadata: { name: 'alike' } }))),
    ['main:3'],
  );
});

test('LeaderWorkerSet: evicting one group leaves the other running', async ({ t }) => {
  await t.queue({ cpu: 4 });
  const set = await t.create(leaderWorkerSet('llm', 'main', { replicas: 2, size: 2, worker: cpu, template: slowStop }));
  for (const group of [0, 1]) await createGroup(t, set, group);
  const pods = await t.running(LWS_NAME, 4);
  const uidsIn = (list, group) => list.filter((p) => p.metadata.labels[LWS_GROUP] === group).map((p) => p.metadata.uid);
  const evicted = await setActive(t, groupWorkload(set, 1), false);
  await t.running(`${LWS_GROUP}=1`, 0);
  await keepsQuota(t, evicted);
  for (const stopping of await t.list(Pod, `${LWS_GROUP}=1`)) await deleteWith(t, stopping, 'gracePeriodSeconds=0');
  await t.reaches(evicted, 'QuotaReserved', 'False');
  await stayGated(t, `${LWS_GROUP}=1`, 2);
  assert.deepEqual(uidsIn(await t.running(LWS_NAME, 2), '0'), uidsIn(pods, '0'));
});

test('LeaderWorkerSet: scaling down deletes the last Workloads, and deleting it deletes the rest', async ({ t }) => {
  await t.queue({ cpu: 6 });
  const set = await t.create(leaderWorkerSet('llm', 'main', { replicas: 3, size: 2, worker: cpu }));
  for (const group of [0, 1, 2]) await t.reaches(groupWorkload(set, group), 'Admitted');
  await t.patch(set, { spec: { replicas: 1 } });
  for (const group of [1, 2]) await t.gone(groupWorkload(set, group));
  await t.admitted(await t.create(job('next', 'main', { cpu: 4 })));
  await t.reaches(groupWorkload(set, 0), 'Admitted');
  await t.delete(set);
  await t.gone(groupWorkload(set, 0));
});

test('LeaderWorkerSet: changes of group size or requests, and absurd replica counts, are refused', async ({ t }) => {
  const set = await t.create(leaderWorkerSet('llm', 'main', { size: 2, worker: cpu }));
  const edit = (leaderWorkerTemplate) => t.patch(set, { spec: { leaderWorkerTemplate } });
  await t.refused(edit({ size: 3 }), /leaderWorkerTemplate\.size/);
  await t.refused(
    edit({ workerTemplate: containers({ resources: { requests: { cpu: 2 } } }) }),
    /workerTemplate\.spec\.containers\[0\]\.resources/,
  );
  await t.refused(t.patch(set, labelled({ [QUEUE]: null })), /queue-name/);
  for (const replicas of [-1, 1_000_001]) await t.refused(t.patch(set, { spec: { replicas } }), /spec\.replicas/);
  await edit({ workerTemplate: containers({ image: 'example.invalid/work:2' }) });
});
