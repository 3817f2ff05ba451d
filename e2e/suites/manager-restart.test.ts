// The API server is the only store, so a manager may die at any time.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { startManager } from '@sluice/sandbox';

import { sluice } from '../harness/cli.ts';
import { suite } from '../harness/suite.ts';
import { Job, Pod, Workload, condition, holds, job, priorityClass, range } from '../lib/objects.ts';
import { classedJob, settles, statusBecomes } from '../lib/scheduling.ts';

const test = suite();
const alone = { concurrent: false };

const startedJobs = async (t) =>
  (await t.list(Job)).filter((j) => !j.spec.suspend && !holds(j, 'Complete')).map((j) => j.metadata.name);

test('SIGKILL while Jobs wait and run loses nothing and admits nothing twice', alone, async ({ t }) => {
  const cq = await t.queue({ cpu: 2 });
  const [ending, lasting, next, last] = ['ending', 'lasting', 'next', 'last'].map((name) =>
    job(name, 'main', { cpu: 1 }),
  );
  await t.create(ending, lasting);
  const pods = await t.running('job-name', 2);
  await t.staysPending(await t.create(next));
  await t.staysPending(await t.create(last));
  const identities = async () => ({
    workloads: (await t.list(Workload)).map((w) => w.metadata.uid),
    admittedAt: condition(await t.workloadOf(lasting), 'Admitted').lastTransitionTime,
    pods: (await t.list(Pod, 'job-name=lasting')).map((p) => [p.metadata.uid, p.status.phase]),
  });
  const before = await identities();

  await t.manager.stop('SIGKILL');
  await t.endPods(pods.filter((p) => p.metadata.labels['job-name'] === 'ending'));
  await t.reaches(ending, 'Complete');
  await t.manager.start();

  await settles(t, () => startedJobs(t), ['lasting', 'next']);
  await statusBecomes(t, cq, { admittedWorkloads: 2, pendingWorkloads: 1 });
  assert.deepEqual(await identities(), before);
  await t.complete(next);
  await settles(t, () => startedJobs(t), ['last', 'lasting']);
});

test('SIGKILL in the middle of a burst of Jobs never overdraws the queue', alone, async ({ t }) => {
  const cq = await t.queue({ cpu: 10 });
  await Promise.all(range(30).map((i) => t.create(job(`job-${i}`, 'main', { cpu: 1 }))));
  await t.manager.stop('SIGKILL');
  const startedBefore = await startedJobs(t);
  await t.manager.start();

  await statusBecomes(t, cq, { admittedWorkloads: 10, pendingWorkloads: 20 });
  await settles(t, async () => (await startedJobs(t)).length, 10);
  const started = await startedJobs(t);
  assert.deepEqual(
    startedBefore.filter((name) => !started.includes(name)),
    [],
  );
  assert.equal((await t.list(Workload)).length, 30);
  assert.equal((await t.list(Pod)).length, 10);
});

test('after a restart an edited priority stays, and the others follow their class', alone, async ({ t }) => {
  const [steady, raised] = ['steady', 'raised'].map((name) => priorityClass(t.name(name), 10));
  const jobs = ['steady', 'raised', 'raised'].map((name, index) => classedJob(t, `job-${index}`, 'none', name));
  await t.create(steady, raised, ...jobs);
  const workloads = await t.eventually(() => Promise.all(jobs.map((one) => t.workloadOf(one))));
  const priorities = () => Promise.all(workloads.map(async (one) => (await t.get(one)).spec.priority));
  for (const edited of workloads.slice(0, 2)) await t.patch(edited, { spec: { priority: 77 } });

  await t.manager.stop();
  await t.patch(raised, { value: 20 });
  await t.manager.start();
  await settles(t, priorities, [77, 77, 20]);
  await t.patch(raised, { value: 30 });
  await settles(t, priorities, [77, 30, 30]);
});

// It leaves another manager running, so it comes last.
test(
  'with kubectl and the manager on one kubeconfig, a queued Job is still suspended at creation',
  alone,
  async ({ t }) => {
    const { sandbox, kubeconfig } = t.cluster;
    assert.equal(await t.manager.stop('SIGTERM'), 0);
    await startManager(sandbox, {
      name: 'shared-user',
      command: [...sluice, 'run', '--local', '--take-over'],
      kubeconfig,
    });
    await t.queue({ cpu: 1 });

    const created = await t.kubectl(['create', '--filename=-', '--output=json'], job('big', 'main', { cpu: 2 }));
    assert.equal(JSON.parse(created).spec.suspend, true);
    await t.staysPending(JSON.parse(created));
  },
);
