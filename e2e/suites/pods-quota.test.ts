// Quota is free only when no Pod of a Workload can use it.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { key, mpiJob } from '../lib/jobs/builders.ts';
import { PREEMPTING, keepsQuota, setActive, settles, statusCondition } from '../lib/jobs/steps.ts';
import { Job, Pod, condition, holds, job, pod, podSet, priorityClass, range, workload } from '../lib/objects.ts';
import { letStop, makePods, runsAtMost, slowToStop } from '../lib/pods.ts';
import { IN_USE, eventOn, finish } from '../lib/scheduling.ts';
import { reserves } from '../lib/topology/scaling.ts';

const test = suite({
  config: {
    integrations: { frameworks: ['batch/job', 'kubeflow.org/mpijob', 'pod', 'statefulset'] },
    objectRetentionPolicies: { workloads: { afterFinished: '3s' } },
  },
  crds: ['mpijobs'],
});
const alone = { concurrent: false };

const cpu = { cpu: 1 };
const next = (t, labels?) => t.create(job('next', 'main', cpu, { pods: 2, labels }));
const urgent = async (t) => ({
  [key('priority-class')]: (await t.create(priorityClass(t.name('high'), 1000))).metadata.name,
});
const remove = (propagationPolicy) => (t, first) => t.api.delete(first, { propagationPolicy });

test.for([
  [
    'preempted',
    async (t) => t.patch({ ...Job, metadata: { name: 'next' } }, { metadata: { labels: await urgent(t) } }),
  ],
  ['deactivated', async (t, first) => setActive(t, await t.workloadOf(first), false)],
  ['widened', (t, first) => t.patch(first, { spec: { parallelism: 3 } })],
  ['deleted in the background', remove('Background')],
  ['deleted in the foreground', remove('Foreground')],
])('a Job that is %s keeps its quota while its Pods terminate', async ([, stop], { t }) => {
  await runsAtMost(t, 2, async () => {
    await t.queue({ cpu: 2 }, PREEMPTING);
    const first = await t.create(job('first', 'main', cpu, { pods: 2, completions: 9, template: slowToStop() }));
    const lingering = await t.running('job-name=first', 2);
    const [held, rival] = [await t.workloadOf(first), await t.workloadReaches(await next(t), 'QuotaReserved', 'False')];
    await stop(t, first);
    await t.running('job-name=first', 0);
    await t.reaches(held, 'PodsRemaining', 'True', 'Stopping');
    await keepsQuota(t, held, rival);
    await letStop(t, lingering);
    await t.running('job-name=next', 2);
  });
});

test('so does one that reaches its time limit, also across a restart of the manager', alone, async ({ t }) => {
  await runsAtMost(t, 2, async () => {
    await t.queue({ cpu: 2 });
    const labels = { [key('max-exec-time-seconds')]: '3' };
    const first = await t.create(job('first', 'main', cpu, { pods: 2, labels, template: slowToStop() }));
    await t.admitted(first);
    const rival = await t.workloadReaches(await next(t), 'QuotaReserved', 'False');
    const held = await t.workloadReaches(first, 'Evicted');
    await t.running('job-name=first', 0);
    await t.manager.stop('SIGKILL');
    await t.manager.start();
    await keepsQuota(t, held, rival);
    await letStop(t, await t.list(Pod, 'job-name=first'));
    await t.running('job-name=next', 2);
  });
});

test('a Job whose Workload is deleted starts again only once its old Pods have gone', async ({ t }) => {
  await runsAtMost(t, 2, async () => {
    await t.queue({ cpu: 2 });
    const first = await t.create(job('first', 'main', cpu, { pods: 2, template: slowToStop() }));
    const lingering = await t.running('job-name=first', 2);
    const held = await t.workloadOf(first);
    await t.delete(held);
    await t.running('job-name=first', 0);
    await keepsQuota(t, held);
    await letStop(t, lingering);
    await t.running('job-name=first', 2);
  });
});

test('the Pods of a Job that is deleted without them stay charged', async ({ t }) => {
  const cq = await t.queue({ cpu: 2 });
  const first = await t.create(job('first', 'main', cpu, { pods: 2 }));
  const pods = await t.running('job-name=first', 2);
  const held = await t.workloadOf(first);
  await remove('Orphan')(t, first);
  await t.reaches(held, 'PodsRemaining', 'True', 'LeftOver');
  await t.staysPending(await next(t));
  await t.delete(pods[0]);
  await reserves(t, cq, 1);
  await t.delete(pods[1]);
  await t.running('job-name=next', 2);
});

test('a plain Pod keeps its quota while it terminates', async ({ t }) => {
  await runsAtMost(t, 1, async () => {
    await t.queue(cpu);
    const first = await t.create(pod('first', 'main', cpu, slowToStop()));
    await t.running('', 1);
    const second = await t.create(pod('second', 'main', cpu));
    await t.delete(first);
    await t.staysPending(second);
    await letStop(t, [first]);
    await t.admitted(second);
  });
});

test('a Job that is preempted just after its start never runs beside its preemptor', async ({ t }) => {
  await runsAtMost(t, 10, async () => {
    const labels = await urgent(t);
    await t.queue({ cpu: 10 }, PREEMPTING);
    for (const round of range(3)) {
      const low = await t.create(job(`low${round}`, 'main', cpu, { pods: 10 }));
      while ((await t.get(low)).spec.suspend);
      const high = await t.create(job(`high${round}`, 'main', cpu, { pods: 10, labels }));
      await t.running(`job-name=high${round}`, 10);
      for (const each of [low, high]) await t.delete(each);
      await t.eventually(async () => assert.equal((await t.list(Pod)).length, 0), 60);
    }
  });
});

test('a Job that is resumed by hand gets no Pod', async ({ t }) => {
  await t.queue(cpu);
  const eager = await t.create(job('eager', 'main', { cpu: 2 }));
  assert.equal((await t.patch(eager, { spec: { suspend: false } })).spec.suspend, true);
});

test('a Pod that outlives its deletion by its grace period holds nothing more, and gets a Warning', async ({ t }) => {
  await t.queue({ cpu: 2 }, PREEMPTING);
  await t.create(job('first', 'main', cpu, { template: slowToStop(2) }));
  const [stuck] = await t.running('job-name=first', 1);
  const admitted = await t.admitted(await next(t, await urgent(t)));
  const { deletionTimestamp } = (await t.get(stuck)).metadata;
  assert.ok(Date.parse(condition(admitted, 'Admitted').lastTransitionTime) >= Date.parse(deletionTimestamp) + 2000);
  assert.equal((await eventOn(t, stuck, 'TerminationOverdue')).type, 'Warning');
});

test('a Job that cannot be suspended gives back what its Pods no longer need', async ({ t }) => {
  const cq = await t.queue({ cpu: 2 });
  const stubborn = await t.create(job('stubborn', 'main', cpu, { pods: 2 }));
  const pods = await t.running('job-name=stubborn', 2);
  const policy = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: t.name('frozen') } };
  const resourceRules = [{ apiGroups: ['batch'], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['jobs'] }];
  const validations = [{ expression: `object.metadata.namespace != "${t.namespace}"` }];
  await t.create(
    { ...policy, kind: 'ValidatingAdmissionPolicy', spec: { matchConstraints: { resourceRules }, validations } },
    {
      ...policy,
      kind: 'ValidatingAdmissionPolicyBinding',
      spec: { policyName: policy.metadata.name, validationActions: ['Deny'] },
    },
  );
  await t.eventually(() => t.refused(t.patch(stubborn, { metadata: { labels: { tried: 'yes' } } }), /denied/));
  await setActive(t, await t.workloadOf(stubborn), false);
  await eventOn(t, stubborn, 'WriteRefused');
  await reserves(t, cq, 2);
  await t.endPods([pods[0]]);
  await reserves(t, cq, 1);
  await t.endPods([pods[1]]);
  await reserves(t, cq, 0);
});

test('a partly admitted Job is charged for just the Pods that remain', async ({ t }) => {
  const cq = await t.queue({ cpu: 6 });
  await t.create(job('wide', 'main', cpu, { pods: 8, annotations: { [key('job-min-parallelism')]: '2' } }));
  await t.endPods(await t.running('job-name=wide', 6));
  await t.running('job-name=wide', 2);
  await reserves(t, cq, 2);
});

test('a Job whose annotations are at the size limit holds no quota, and says why', async ({ t }) => {
  const cq = await t.queue(cpu);
  const template = { annotations: { notes: 'x'.repeat(256 * 1024 - 'notes'.length) } };
  const ended = await t.workloadReaches(await t.create(job('wordy', 'main', cpu, { template })), 'Finished');
  assert.match(condition(ended, 'Finished').message, /annotations would be larger than/);
  await reserves(t, cq, 0);
});

test('a second Workload that claims a running Job is deleted', async ({ t }) => {
  await t.queue({ cpu: 4 });
  const first = await t.create(job('first', 'main', cpu));
  const [running] = await t.running('job-name=first', 1);
  const own = await t.workloadOf(first);
  const twin = { ...workload('twin', 'main', own.spec.podSets) };
  twin.metadata.ownerReferences = own.metadata.ownerReferences;
  await t.gone(await t.create(twin));
  assert.equal((await t.workloadOf(first)).metadata.uid, own.metadata.uid);
  assert.equal((await t.running('job-name=first', 1))[0].metadata.uid, running.metadata.uid);
});

test('a Workload that no adapter manages frees its quota when it is deactivated, whatever Pods name it', async ({
  t,
}) => {
  const cq = await t.queue(cpu);
  const bare = await t.admitted(await t.create(workload('bare', 'main', [podSet('main', 1, cpu)])));
  const marks = { labels: { [key('podset')]: 'main' }, annotations: { [key('workload')]: 'bare' } };
  await t.create(pod('theirs', undefined, cpu, marks));
  await t.running('', 1);
  await reserves(t, cq, 1);
  await setActive(t, bare, false);
  await reserves(t, cq, 0);
});

/** An MPIJob of a launcher and two workers that has been started. The scenario plays its operator. */
async function startedMpiJob(t, labels?) {
  const manifest = mpiJob('mpi', 'main', { Launcher: [1, cpu], Worker: [2, cpu] });
  Object.assign(manifest.metadata.labels, labels);
  const started = await settles(t, await t.create(manifest), ({ spec }) => spec.runPolicy.suspend, false);
  const { template } = started.spec.mpiReplicaSpecs.Worker;
  return { started, template, held: await t.workloadOf(started) };
}
const succeed = (t, started) => t.patchStatus(started, { conditions: [statusCondition('Succeeded')] });

test('the workers of a finished job are charged, past retention too, until they are deleted', async ({ t }) => {
  const cq = await t.queue({ cpu: 3 });
  const { started, template, held } = await startedMpiJob(t);
  const workers = await makePods(t, started, 'worker', template, 2);
  await succeed(t, started);
  await t.reaches(held, 'Finished', 'True', 'Succeeded');
  await reserves(t, cq, 2);
  await t.staysPending(await next(t));
  assert.match((await eventOn(t, held, 'PodsLeftOver')).message, /Delete them/);
  assert.ok((await t.get(held)).metadata.finalizers.includes(IN_USE));
  for (const worker of workers) await t.delete(worker);
  await t.running('job-name=next', 2);
  await t.gone(held);
});

test('a preemptor of any priority has them deleted, and the finished job is not requeued', async ({ t }) => {
  await runsAtMost(t, 3, async () => {
    await t.queue({ cpu: 3 }, PREEMPTING);
    const { started, template, held } = await startedMpiJob(t, await urgent(t));
    const workers = await makePods(t, started, 'worker', template, 2);
    await succeed(t, started);
    await t.reaches(held, 'PodsRemaining', 'True', 'LeftOver');
    await next(t);
    await t.running('job-name=next', 2);
    for (const worker of workers) assert.equal(await t.get(worker), undefined);
    await t.consistently(async () => assert.ok((await t.workloadsOf(started)).every((one) => holds(one, 'Finished'))));
  });
});

test('Pods that only their owner ties to a job are charged too', async ({ t }) => {
  const cq = await t.queue({ cpu: 3 });
  const { started, template, held } = await startedMpiJob(t);
  const workers = await makePods(t, started, 'worker', { spec: template.spec }, 2);
  await succeed(t, started);
  await t.reaches(held, 'PodsRemaining', 'True', 'LeftOver');
  await t.staysPending(await next(t));
  for (const worker of workers) await t.delete(worker);
  await t.running('job-name=next', 2);
  await reserves(t, cq, 2);
});

test('a Workload that someone else finishes stays charged for its Pods', async ({ t }) => {
  await runsAtMost(t, 2, async () => {
    await t.queue({ cpu: 2 });
    const first = await t.create(job('first', 'main', cpu, { pods: 2 }));
    await t.running('job-name=first', 2);
    const [held, rival] = [await t.workloadOf(first), await t.workloadReaches(await next(t), 'QuotaReserved', 'False')];
    await finish(t, held.metadata.name);
    await t.reaches(held, 'PodsRemaining', 'True', 'LeftOver');
    await keepsQuota(t, held, rival);
  });
});

test('a stop covers the Pods that an operator is about to make', async ({ t }) => {
  await t.queue({ cpu: 3 });
  const { started, template, held } = await startedMpiJob(t);
  const rival = await t.workloadReaches(await next(t), 'QuotaReserved', 'False');
  await setActive(t, held, false);
  await settles(t, started, ({ spec }) => spec.runPolicy.suspend, true);
  await keepsQuota(t, held, rival);
  const workers = await makePods(t, started, 'worker', template, 2);
  await keepsQuota(t, held, rival);
  for (const worker of workers) await t.delete(worker);
  await t.running('job-name=next', 2);
});

test(
  'a Pod that comes after the release is charged, also after a restart, and its job waits for it',
  alone,
  async ({ t }) => {
    const cq = await t.queue({ cpu: 4 });
    const { started, template, held } = await startedMpiJob(t);
    await setActive(t, held, false);
    await t.reaches(held, 'QuotaReserved', 'False');
    const [late] = await makePods(t, started, 'worker', template, 1);
    await reserves(t, cq, 1);
    await t.running('', 1);
    await t.manager.stop('SIGKILL');
    await t.manager.start();
    await setActive(t, held, true);
    await reserves(t, cq, 4);
    await t.consistently(async () => assert.equal((await t.get(started)).spec.runPolicy.suspend, true));
    await t.delete(late);
    await reserves(t, cq, 3);
    await settles(t, started, ({ spec }) => spec.runPolicy.suspend, false);
  },
);
