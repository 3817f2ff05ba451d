// What is particular to each kind of job under MultiKueue.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { PodAnnotations, standInDefinition } from '@sluice/sandbox';

import { definitionOf } from '../harness/third-party.ts';
import { key, leaderWorkerSet, member, ownedBy, podGroup, pyTorchJob, statefulSet } from '../lib/jobs/builders.ts';
import { KINDS } from '../lib/jobs/operators.ts';
import { gatesOf, setActive, settles, statusCondition, workloadNamed } from '../lib/jobs/steps.ts';
import { MULTIKUEUE, appears, federate, federatedSuite, placedOn } from '../lib/multikueue.ts';
import { Pod, Workload, holds, job, pod, podSet, workload } from '../lib/objects.ts';

const frameworks = [
  'batch/job',
  'pod',
  'statefulset',
  'leaderworkerset.x-k8s.io/leaderworkerset',
  'kubeflow.org/pytorchjob',
  'kubeflow.org/mpijob',
  'ray.io/raycluster',
  'ray.io/rayjob',
  'ray.io/rayservice',
  'workload.codeflare.dev/appwrapper',
  'trainer.kubeflow.org/trainjob',
];
const crds = [
  'leaderworkersets',
  'pytorchjobs',
  'mpijobs',
  'appwrappers',
  'rayclusters',
  'rayjobs',
  'rayservices',
  'trainjobs',
  'trainingruntimes',
  'clustertrainingruntimes',
];
const config = { integrations: { frameworks } };
const test = federatedSuite({ config, crds }, [config]);

test('scaling a LeaderWorkerSet down by one group leaves it in place on the worker', async ({ t, workers: [east] }) => {
  await federate(t, { east: [east, 4] });
  const serve = await t.create(leaderWorkerSet('serve', 'main', { replicas: 2, size: 1, worker: { cpu: 1 } }));
  await t.eventually(
    async () => assert.equal((await t.workloadsOf(serve)).filter((w) => holds(w, 'Admitted')).length, 2),
    30,
  );
  const { metadata } = await appears(east, serve);
  await t.patch(serve, { spec: { replicas: 1 } });
  await t.eventually(async () => assert.equal((await t.list(Workload)).length, 1));
  await t.consistently(async () => assert.equal((await east.get(serve))?.metadata.uid, metadata.uid), 6);
});

test("a gated Pod on the hub sheds the worker Pod's status once its Workload is evicted there", async ({
  t,
  workers: [east],
}) => {
  await federate(t, { east: [east, 4] });
  const solo = await t.create(
    pod('solo', 'main', { cpu: 1 }, { labels: { app: 'solo' }, annotations: { [PodAnnotations.slowStop]: 'true' } }),
  );
  await placedOn(t, solo, east);
  await t.running('app=solo', 1);
  await east.patch(east.cq, { spec: { stopPolicy: 'HoldAndDrain' } });
  await t.workloadReaches(solo, 'Admitted', 'False');
  await t.eventually(async () => {
    const mirror = await t.get(solo);
    assert.deepEqual([mirror.status.phase, holds(mirror, 'Ready')], ['Pending', false]);
  });
});

test('a LeaderWorkerSet keeps its place on the worker when one group is evicted, and grows there', async ({
  t,
  workers: [east],
}) => {
  await federate(t, { east: [east, 4] });
  const serve = await t.create(leaderWorkerSet('serve', 'main', { replicas: 2, size: 1, worker: { cpu: 1 } }));
  const admitted = (count) =>
    t.eventually(async () => {
      const all = (await t.workloadsOf(serve)).filter((w) => holds(w, 'Admitted'));
      assert.equal(all.length, count);
      return all;
    }, 30);
  const [first] = await admitted(2);
  const { metadata } = await east.get(serve);
  await setActive(t, first, false);
  await east.gone(first);
  await t.patch(serve, { spec: { replicas: 3 } });
  await admitted(2);
  const remote = await settles(east, serve, ({ spec }) => spec.replicas, 3);
  assert.equal(remote.metadata.uid, metadata.uid);
});

test("a StatefulSet's Pods run on the worker, wait on the hub, and make its Workload ready", async ({
  t,
  workers: [east],
}) => {
  await federate(t, { east: [east, 4] });
  const db = await t.create(statefulSet('db', 'main', 2, { cpu: 1 }));
  await east.running('app=db', 2);
  await t.workloadReaches(db, 'PodsReady');
  assert.deepEqual(
    (await t.list(Pod)).map((p) => gatesOf(p).includes(key('admission'))),
    [true],
  );
  await t.delete(db);
  await east.gone(db);
});

test('a Pod group runs on the worker, takes a replacement there, and finishes on the hub', async ({
  t,
  workers: [east],
}) => {
  await federate(t, { east: [east, 4] });
  await t.create(...podGroup('pair', 2, { cpu: 1 }));
  const [failed] = await east.running('group=pair', 2);
  await east.endPods([failed], 'Failed');
  await t.reaches(workloadNamed('pair'), 'WaitingForReplacementPods');
  await t.create(member('spare', 'pair', 2, { cpu: 1 }));
  await east.endPods(await east.running('group=pair', 2));
  await t.reaches(workloadNamed('pair'), 'Finished', 'True', 'Succeeded');
  await t.eventually(async () => assert.deepEqual([await east.list(Pod), await east.list(Workload)], [[], []]));
});

test('a Pod group that the hub evicts stops on the worker, and runs again when it is readmitted', async ({
  t,
  workers: [east],
}) => {
  await federate(t, { east: [east, 4] });
  await t.create(...podGroup('pair', 2, { cpu: 1 }));
  await t.running('group=pair', 2);
  await setActive(t, workloadNamed('pair'), false);
  await t.reaches(workloadNamed('pair'), 'QuotaReserved', 'False');
  await t.eventually(async () => assert.deepEqual(await east.list(Pod), []));
  await setActive(t, workloadNamed('pair'), true);
  await east.running('group=pair', 2);
});

test.for(['PyTorchJob', 'MPIJob', 'TrainJob', 'RayJob', 'AppWrapper'])(
  'a %s starts on the worker, and ends on the hub',
  async (name, { t, workers: [east] }) => {
    const kind = KINDS[name];
    await federate(t, { east: [east, 8] }, { besides: { memory: '10Gi' } });
    for (const cluster of [t, east]) await cluster.create(...(kind.needs ?? []));
    const sample = await t.create(kind.build('sample'));
    assert.equal(sample.spec.managedBy ?? sample.spec.runPolicy.managedBy, MULTIKUEUE);
    await placedOn(t, sample, east);
    await settles(east, sample, (remote) => Boolean(kind.suspended(remote)), false);
    await east.patchStatus(sample, kind.succeeded);
    await t.workloadReaches(sample, 'Finished', 'True', 'Succeeded');
    await east.gone(sample);
  },
);

test('a RayCluster runs on the worker, is ready on the hub, and leaves the worker when evicted', async ({
  t,
  workers: [east],
}) => {
  const { build, suspended, running, stopped } = KINDS.RayCluster;
  await federate(t, { east: [east, 8] });
  const ray = await t.create(build('sample'));
  await placedOn(t, ray, east);
  await settles(east, ray, (remote) => Boolean(suspended(remote)), false);
  await east.patchStatus(ray, running);
  await setActive(t, await t.workloadReaches(ray, 'PodsReady'), false);
  await settles(east, ray, suspended, true);
  await east.patchStatus(ray, stopped);
  await east.gone(ray);
  await t.workloadReaches(ray, 'QuotaReserved', 'False');
});

test("an edit of a RayService's serveConfigV2 reaches the worker", async ({ t, workers: [east] }) => {
  await federate(t, { east: [east, 8] });
  const service = await t.create(KINDS.RayService.build('sample'));
  await placedOn(t, service, east);
  await t.patch(service, { spec: { serveConfigV2: 'applications: []' } });
  await settles(east, service, ({ spec }) => spec.serveConfigV2, 'applications: []');
});

test('an elastic Job grows and shrinks in place on its worker', async ({ t, workers: [east] }) => {
  await federate(t, { east: [east, 4] });
  const annotations = { [key('elastic-job')]: 'true' };
  const train = await t.create(job('train', 'main', { cpu: 1 }, { completions: 100, annotations }));
  const [first] = await east.running('job-name=train', 1);
  await t.patch(train, { spec: { parallelism: 3 } });
  const grown = await east.running('job-name=train', 3);
  assert.ok(
    grown.some(({ metadata }) => metadata.uid === first.metadata.uid),
    'it was restarted',
  );
  await t.patch(train, { spec: { parallelism: 2 } });
  await east.running('job-name=train', 2);
  await t.eventually(async () =>
    assert.deepEqual(
      (await east.list(Workload)).map(({ spec }) => spec.podSets[0].count),
      [2],
    ),
  );
  await t.delete(train);
  await east.gone(train);
});

test(
  "an external framework's job is sent to the worker, and its status and end come back",
  { concurrent: false },
  async ({ t, workers: [east] }) => {
    const type = { apiVersion: 'example.com/v1', kind: 'Pipeline' };
    for (const { cluster } of [t, east])
      await cluster.sandbox.define(standInDefinition({ ...type, plural: 'pipelines', namespaced: true }));
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'pipelines' } };
    await t.create(
      { ...rbac, kind: 'ClusterRole', rules: [{ apiGroups: ['example.com'], resources: ['*'], verbs: ['*'] }] },
      {
        ...rbac,
        kind: 'ClusterRoleBinding',
        roleRef: { kind: 'ClusterRole', name: 'pipelines' },
        subjects: [{ kind: 'Group', name: 'system:serviceaccounts' }],
      },
    );
    await t.manager.stop();
    await t.manager.start({ multiKueue: { externalFrameworks: [{ name: 'Pipeline.v1.example.com' }] } });
    await federate(t, { east: [east, 4] });
    const etl = await t.create({ ...type, metadata: { name: 'etl' }, spec: { managedBy: MULTIKUEUE, steps: 3 } });
    const queued = await t.create(ownedBy(etl, workload('etl', 'main', [podSet('main', 1, { cpu: 1 })])));
    assert.deepEqual((await appears(east, etl, 30)).spec, { steps: 3 });
    await east.patchStatus(etl, { done: 3 });
    await east.updateStatus(queued, ({ status }) =>
      status.conditions.push({ ...statusCondition('Finished'), reason: 'Succeeded' }),
    );
    await t.reaches(queued, 'Finished', 'True', 'Succeeded');
    assert.deepEqual((await t.get(etl)).status, { done: 3 });
    await east.gone(etl);
  },
);

test(
  'a hub that cannot list a kind removes none of its jobs from a worker',
  { concurrent: false },
  async ({ t, workers: [east] }) => {
    await federate(t, { east: [east, 4] });
    const train = await t.create(pyTorchJob('train', 'main', { Master: [1, { cpu: 1 }] }));
    const admitted = await t.admitted(train);
    const { metadata } = await appears(east, train);
    const definition = definitionOf('pytorchjobs');
    const serve = (served) =>
      t.patch(definition, { spec: { versions: definition.spec.versions.map((one) => ({ ...one, served })) } });
    const isLeftAlone = async () => {
      assert.equal((await east.get(train))?.metadata.uid, metadata.uid);
      assert.deepEqual((await t.get(admitted)).status.admission, admitted.status.admission);
      assert.ok(!holds(await t.get(admitted), 'Finished'));
    };

    await t.manager.stop();
    await serve(false);
    await t.eventually(() => assert.rejects(t.get(train)));
    await t.manager.start();
    await placedOn(t, await t.create(job('other', 'main', { cpu: 1 })), east);
    await t.consistently(isLeftAlone);
    await serve(true);
    await t.eventually(async () => {
      assert.ok((await t.metrics()).every(({ name, value }) => name !== 'sluice_list_failing' || value === 0));
    }, 30);
    await t.consistently(isLeftAlone);
  },
);
