// JobSet, MPIJob, PyTorchJob and RayCluster. The scenarios write the statuses that each operator would.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { definitionOf } from '../harness/third-party.ts';
import { jobSet, key, mpiJob, ownedBy, pyTorchJob, rayCluster } from '../lib/jobs/builders.ts';
import { KINDS, evictSample, finishSample, jobsStatus, startSample } from '../lib/jobs/operators.ts';
import {
  PREEMPTING,
  deleteWith,
  gatesOf,
  labelled,
  preemptor,
  setActive,
  settles,
  shapeOf,
} from '../lib/jobs/steps.ts';
import { QUEUE, Workload, clusterQueue, flavor, holds, job, localQueue, pod, range } from '../lib/objects.ts';
import { jobSetJobs, pyTorchPods } from '../lib/topology/operators.ts';
import { reserves } from '../lib/topology/scaling.ts';

const crds = ['jobsets', 'mpijobs', 'pytorchjobs', 'rayclusters'];
const config = {
  integrations: {
    frameworks: [
      'batch/job',
      'pod',
      'jobset.x-k8s.io/jobset',
      'kubeflow.org/mpijob',
      'kubeflow.org/pytorchjob',
      'ray.io/raycluster',
      'kubeflow.org/jaxjob',
    ],
  },
};

const one = [1, { cpu: 1 }];

const test = suite({ config, crds });

test('a listed kind whose CRD is installed after the manager started is picked up', async ({ t }) => {
  await t.queue({ cpu: 8 });
  await t.create(definitionOf('jaxjobs'));
  const created = await t.eventually(() => t.create(KINDS.JAXJob.build('late')));
  assert.equal(created.spec.runPolicy.suspend, true);
  await t.eventually(async () => assert.equal((await t.get(created)).spec.runPolicy.suspend, false), 150);
});

for (const name of ['JobSet', 'MPIJob', 'PyTorchJob', 'RayCluster']) {
  test(`${name}: a start fills each template, and an eviction restores it and holds quota until the Pods stop`, async ({
    t,
  }) => {
    const kind = KINDS[name];
    await evictSample(t, kind, await startSample(t, kind));
  });
}

for (const name of ['JobSet', 'MPIJob', 'PyTorchJob']) {
  test(`${name}: success and failure finish the Workload and let the next one start`, async ({ t }) => {
    const kind = KINDS[name];
    await finishSample(t, kind, await startSample(t, kind));
  });
}

test('all four kinds refuse a bad queue name, and a change of queue while they run', async ({ t }) => {
  await t.queue({ cpu: 100 });
  for (const kind of [KINDS.JobSet, KINDS.MPIJob, KINDS.PyTorchJob, KINDS.RayCluster]) {
    const manifest = kind.build('sample');
    await t.refused(
      t.create({ ...manifest, metadata: { name: 'bad', labels: { [QUEUE]: 'Not_A_Name' } } }),
      /queue-name/,
    );
    await settles(t, await t.create(manifest), kind.suspended, false);
    for (const queue of ['other', null]) await t.refused(t.patch(manifest, labelled({ [QUEUE]: queue })), /queue-name/);
  }
});

test("each kind's pod sets name the labels that index its Pods", async ({ t }) => {
  const requestOf = async (kind, index) => {
    const created = await t.create(kind.build('sample'));
    return (await t.eventually(() => t.workloadOf(created))).spec.podSets[index].topologyRequest;
  };
  assert.deepEqual(await requestOf(KINDS.JobSet, 0), {
    podIndexLabel: 'batch.kubernetes.io/job-completion-index',
    subGroupIndexLabel: 'jobset.sigs.k8s.io/job-index',
    subGroupCount: 2,
  });
  for (const kind of [KINDS.MPIJob, KINDS.PyTorchJob])
    assert.deepEqual(await requestOf(kind, 1), { podIndexLabel: 'training.kubeflow.org/replica-index' });
});

test('JobSet: the Pods of each succeeded Job give their quota back', async ({ t }) => {
  const { object, workload } = await startSample(t, KINDS.JobSet);
  const next = await t.create(job('next', 'main', { cpu: 5 }));
  await t.workloadReaches(next, 'QuotaReserved', 'False');
  await t.patchStatus(object, {
    replicatedJobsStatus: [jobsStatus('workers', { active: 1, succeeded: 1 }), jobsStatus('driver', { active: 1 })],
  });
  await t.admitted(next);
  assert.deepEqual((await t.get(workload)).status.reclaimablePods, [{ name: 'workers', count: 2 }]);
});

/** A JobSet of three 16-CPU Jobs, of which two have succeeded. */
async function mostlyDone(t) {
  const cq = await t.queue({ cpu: 48 }, PREEMPTING);
  const set = await t.create(jobSet('set', 'main', { work: [[3, 1], { cpu: 16 }] }));
  await settles(t, set, ({ spec }) => spec.suspend, false);
  const report = (counts) => t.patchStatus(set, { replicatedJobsStatus: [jobsStatus('work', counts)] });
  await report({ active: 1, succeeded: 2 });
  await reserves(t, cq, 16);
  return { cq, set, report };
}

test('JobSet: a restart takes the reclaimed quota back at once, even if that overdraws the queue', async ({ t }) => {
  const { cq, report } = await mostlyDone(t);
  await t.admitted(await t.create(job('next', 'main', { cpu: 32 })));
  await report({ active: 3 });
  await reserves(t, cq, 80);
});

test('JobSet: one that restarts as it is evicted releases its quota and is queued again', async ({ t }) => {
  const { set, report } = await mostlyDone(t);
  const urgent = await preemptor(t, 48);
  await settles(t, set, ({ spec }) => spec.suspend, true);
  await report({ suspended: 3 });
  await t.admitted(urgent);
  await t.delete(urgent);
  assert.equal((await t.admitted(set)).status.admission.podSetAssignments[0].resourceUsage.cpu, '48');
});

test.for([2, 3])(
  'JobSet: one that is admitted again with %i Jobs done, and then restarts them, is charged in full',
  async (succeeded, { t }) => {
    const cq = await t.queue({ cpu: 50 }, PREEMPTING);
    const set = await t.create(jobSet('set', 'main', { work: [[3, 1], { cpu: 16 }], watch: one }));
    await settles(t, set, ({ spec }) => spec.suspend, false);
    const report = (counts) => t.patchStatus(set, { replicatedJobsStatus: [jobsStatus('work', counts)] });
    await report({ succeeded });
    await reserves(t, cq, 49 - 16 * succeeded);
    const urgent = await preemptor(t, 50);
    await t.admitted(urgent);
    await t.delete(urgent);
    assert.equal((await t.admitted(set)).status.admission.podSetAssignments[0].count, 3 - succeeded);
    await settles(t, set, ({ spec }) => spec.suspend, false);
    await report({ active: 3 });
    await reserves(t, cq, 49);
  },
);

test("JobSet: the Jobs that its operator keeps through a stop lose the first flavor's selector", async ({ t }) => {
  const { object, workload } = await startSample(t, KINDS.JobSet);
  const [child] = jobSetJobs(await t.get(object), 'driver');
  await t.create(child);
  await t.running(`job-name=${child.metadata.name}`, 1);
  await t.patchStatus(object, KINDS.JobSet.running);
  await setActive(t, workload, false);
  await settles(t, object, ({ spec }) => spec.suspend, true);
  await t.patch(child, { spec: { suspend: true } });
  await t.patchStatus(object, KINDS.JobSet.stopped);
  await t.reaches(workload, 'QuotaReserved', 'False');
  const tier = t.name('reserved');
  const other = clusterQueue(t.name('other'), { [tier]: { cpu: 8 } });
  await t.create(flavor(tier, { nodeLabels: { tier } }), other, localQueue('other', other.metadata.name));
  await t.patch(object, labelled({ [QUEUE]: 'other' }));
  await settles(t, workload, ({ spec }) => spec.queueName, 'other');
  await setActive(t, workload, true);
  await settles(t, object, ({ spec }) => spec.suspend, false);
  const { nodeSelector, tolerations } = (await t.get(child)).spec.template.spec;
  assert.deepEqual([nodeSelector, tolerations], [undefined, undefined]);
});

test('PyTorchJob: it does not start again while a Pod that has ended is still there', async ({ t }) => {
  const kind = KINDS.PyTorchJob;
  const { object, workload } = await startSample(t, kind);
  const [master] = pyTorchPods(await t.get(object));
  await t.create({ ...master, metadata: { ...master.metadata, finalizers: ['example.com/cleanup'] } });
  await t.running('', 1);
  await t.patchStatus(object, kind.running);
  await setActive(t, workload, false);
  await settles(t, object, kind.suspended, true);
  await t.delete(master);
  await t.patchStatus(object, kind.stopped);
  await t.reaches(workload, 'QuotaReserved', 'False');
  await setActive(t, workload, true);
  await t.admitted(object);
  await t.consistently(async () => assert.equal(kind.suspended(await t.get(object)), true), 1.5);
  await t.patch(master, { metadata: { finalizers: null } });
  await settles(t, object, kind.suspended, false);
});

test('a job that another finalizer keeps holds its quota while its Pods run, and foreground deletion completes', async ({
  t,
}) => {
  const { object, workload } = await startSample(t, KINDS.JobSet);
  await t.patchStatus(object, KINDS.JobSet.running);
  await t.reaches(workload, 'PodsReady');
  const next = await t.create(KINDS.JobSet.build('next'));
  await t.patch(object, { metadata: { finalizers: ['example.com/cleanup'] } });
  await deleteWith(t, object, 'propagationPolicy=Foreground');
  await settles(t, object, ({ metadata }) => metadata.finalizers, ['example.com/cleanup']);
  await t.staysPending(next);
  await t.patch(object, { metadata: { finalizers: null } });
  await t.admitted(next);
  await t.gone(workload);
});

test("JobSet: its Jobs and their Pods run on the JobSet's quota, even with a queue label of their own", async ({
  t,
}) => {
  await t.queue({ cpu: 2 });
  const parent = await t.create(jobSet('set', 'main', { work: [2, { cpu: 1 }] }));
  await settles(t, parent, ({ spec }) => spec.suspend, false);
  const child = await t.create(
    ownedBy(parent, job('set-work-0', 'main', { cpu: 1 }, { pods: 2, template: { labels: { [QUEUE]: 'main' } } })),
  );
  assert.equal(child.spec.suspend, false);
  for (const { metadata } of await t.running('job-name=set-work-0', 2))
    assert.equal(metadata.labels[key('managed')], undefined);
  assert.equal((await t.list(Workload)).length, 1);
});

test('JobSet: a child Job that runs while the JobSet waits is suspended', async ({ t }) => {
  await t.queue({ cpu: 1 });
  const parent = await t.create(jobSet('set', 'main', { work: [2, { cpu: 1 }] }));
  await t.workloadReaches(parent, 'QuotaReserved', 'False');
  const child = await t.create(ownedBy(parent, job('set-work-0', undefined, { cpu: 1 })));
  await settles(t, child, ({ spec }) => spec.suspend, true);
  assert.deepEqual(await t.workloadsOf(child), []);
});

test('MPIJob: workers get the index offset 1 at creation only when the launcher is a worker too', async ({ t }) => {
  const offsets = async (name, spec) =>
    KINDS.MPIJob.templates(await t.create(mpiJob(name, 'main', { Launcher: one, Worker: one }, spec))).map(
      ({ metadata }) => metadata?.annotations?.[key('pod-index-offset')],
    );
  assert.deepEqual(await offsets('both', { runLauncherAsWorker: true }), [undefined, '1']);
  assert.deepEqual(await offsets('apart', {}), [undefined, undefined]);
});

test("MPIJob and PyTorchJob: priority comes from the scheduling policy, else from the first role's template", async ({
  t,
}) => {
  const [low, mid, high] = ['low', 'mid', 'high'].map(t.name);
  for (const [value, name] of [low, mid, high].entries())
    await t.create({ apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name }, value: value + 1 });
  const role = (priorityClassName) => [1, { cpu: 1 }, { priorityClassName }];
  const priorityOf = async (manifest) => {
    await t.create(manifest);
    return (await t.eventually(() => t.workloadOf(manifest))).spec.priority;
  };
  const runPolicy = { schedulingPolicy: { priorityClass: mid } };
  assert.equal(
    await priorityOf(mpiJob('policy', 'main', { Launcher: role(low), Worker: role(high) }, { runPolicy })),
    2,
  );
  assert.equal(await priorityOf(pyTorchJob('first', 'main', { Worker: role(high), Master: role(low) })), 1);
});

test('PyTorchJob: a job with no master has one pod set, and its Pods are not gated', async ({ t }) => {
  await t.queue({ cpu: 2 });
  const parent = await t.create(pyTorchJob('workers', 'main', { Worker: [2, { cpu: 1 }] }));
  assert.deepEqual(shapeOf(await t.admitted(parent)), ['worker:2']);
  assert.deepEqual(gatesOf(await t.create(ownedBy(parent, pod('workers-worker-0', 'main', { cpu: 1 })))), []);
});

test('RayCluster: it never finishes, and frees its quota when deleted', async ({ t }) => {
  const { object, workload } = await startSample(t, KINDS.RayCluster);
  const next = await t.create(KINDS.RayCluster.build('next'));
  await t.patchStatus(object, { state: 'failed' });
  await t.staysPending(next);
  assert.ok(!holds(await t.get(workload), 'Finished'));
  await t.delete(object);
  await t.admitted(next);
});

test("RayCluster: with fault tolerance, the head's requests cover the Redis cleanup Job", async ({ t }) => {
  await t.queue({ cpu: 2, memory: '2Gi' });
  const roles = { head: [1, { cpu: '100m', memory: '1Gi' }] };
  const created = await t.create(
    rayCluster('ft', 'main', roles, { gcsFaultToleranceOptions: { redisAddress: 'redis:6379' } }),
  );
  assert.deepEqual((await t.admitted(created)).status.admission.podSetAssignments[0].resourceUsage, {
    cpu: '200m',
    memory: '1Gi',
  });
});

test("RayCluster: autoscaling, a group named 'head' and more than 17 groups are refused when it is queued", async ({
  t,
}) => {
  const groups = (count) => ({ head: one, ...Object.fromEntries(range(count).map((i) => [`group${i}`, one])) });
  await t.refused(
    t.create(rayCluster('auto', 'main', groups(1), { enableInTreeAutoscaling: true })),
    /spec\.enableInTreeAutoscaling/,
  );
  await t.refused(t.create(rayCluster('twin', 'main', { first: one, head: one })), /workerGroupSpecs\[0\]\.groupName/);
  await t.refused(t.create(rayCluster('wide', 'main', groups(18))), /spec\.workerGroupSpecs/);
  await t.create(
    rayCluster('fits', 'main', groups(17)),
    rayCluster('free', undefined, groups(1), { enableInTreeAutoscaling: true }),
  );
});
