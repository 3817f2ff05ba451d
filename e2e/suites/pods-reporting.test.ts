// What the commands, the metrics and the waiting reason say while quota is held for Pods.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { join } from 'node:path';

import { suite } from '../harness/suite.ts';
import { attempt, output, rowsOf } from '../lib/command-line.ts';
import { job, pod } from '../lib/objects.ts';

const test = suite();
const SLOW_STOP = 'sandbox.sluice.dev/slow-stop';

const conditionOf = (workload, type) => workload.status.conditions.find((each) => each.type === type);
const reasonOf = async (t, object) => conditionOf(await t.workloadOf(object), 'QuotaReserved').message;

async function heldIn(t, queue) {
  const series = (await t.metrics()).filter(({ labels }) => labels.cluster_queue === queue.metadata.name);
  const held = series.filter(({ name }) => name === 'sluice_quota_held_for_pods');
  return {
    held: Object.fromEntries(held.map(({ labels, value }) => [labels.reason, value])),
    admitted: series.find(({ name }) => name === 'kueue_admitted_active_workloads').value,
  };
}

async function podFindings(t) {
  const { checks } = JSON.parse((await attempt(t, 'doctor -o json')).stdout);
  return checks
    .find(({ name }) => name === 'Pods')
    .findings.filter(({ problem }) => problem.match(`\\b${t.namespace}\\b`));
}

/** A Job that takes 2 CPUs, with one more Pod of its Workload that will outlast it, as the worker of an MPIJob does. */
async function withWorker(t, spec = {}) {
  const old = await t.create(job('old', 'main', { cpu: 2 }));
  const { metadata } = await t.admitted(old);
  const tie = {
    labels: { 'kueue.x-k8s.io/podset': 'main' },
    annotations: { 'kueue.x-k8s.io/workload': metadata.name },
  };
  return { old, worker: await t.create(pod('worker', undefined, { cpu: 2 }, { ...tie, ...spec })) };
}

test('every report mentions left-over Pods', async ({ t, expect }) => {
  const queue = await t.queue({ cpu: 3 });
  const { old, worker } = await withWorker(t);
  const next = await t.create(job('next', 'main', { cpu: 2 }));
  await t.staysPending(next);
  const { metadata } = await t.complete(old);
  await t.eventually(async () => {
    expect(await reasonOf(t, next)).toContain(`left over from ${t.namespace}/${metadata.name}`);
    expect((await t.get(queue)).status.flavorsUsage[0].resources[0].total).toBe('2');
  });

  const saved = join(t.cluster.kubeconfig, `../${t.namespace}.json`);
  await output(t, ['snapshot', saved]);
  for (const source of [[], ['-f', saved]]) {
    const answer = await output(t, ['explain', 'job/next', ...source]);
    expect(answer).toMatch(/uses 2 of its 3.*left over from job\/old.*No start time is known/s);
  }
  expect(await output(t, 'explain job/old')).toMatch(/finished .* still holds quota.*Delete them/s);
  expect(await output(t, ['status', queue.metadata.name])).toMatch(
    /2 of 3\n.*job\/old +holds .* left-over Pods\n.*job\/next +waits/,
  );
  expect(rowsOf(await output(t, 'list workload --status admitted'))).toMatchObject([{ STATUS: 'FINISHED' }]);
  expect(await podFindings(t)).toMatchObject([
    {
      problem: expect.stringContaining('1 Pod (worker) of job/old'),
      fix: expect.stringContaining('kubectl delete job/old'),
    },
  ]);
  expect(await heldIn(t, queue)).toEqual({ held: { LeftOver: 2 }, admitted: 1 });

  await t.delete(worker);
  await t.admitted(next);
  expect(await heldIn(t, queue)).toEqual({ held: {}, admitted: 1 });
  expect(await podFindings(t)).toEqual([]);
});

test('and of the stopping Pods of a deactivated job', async ({ t, expect }) => {
  const queue = await t.queue({ cpu: 3 });
  const template = { annotations: { [SLOW_STOP]: 'true' }, terminationGracePeriodSeconds: 600 };
  const old = await t.create(job('old', 'main', { cpu: 2 }, { template }));
  const [slow] = await t.running('job-name=old', 1);
  const next = await t.create(job('next', 'main', { cpu: 2 }));
  await t.staysPending(next);
  await t.patch(await t.workloadOf(old), { spec: { active: false } });
  await t.eventually(async () => expect(await reasonOf(t, next)).toMatch(/job-old-\w+, which are stopping$/));

  expect(await output(t, 'explain job/next')).toMatch(
    /once Pods have stopped.*uses 2 of its 3.*Pods of job\/old, which are stopping/s,
  );
  expect(await output(t, ['status', queue.metadata.name])).toMatch(/job\/old +holds .* which are stopping/);
  expect(await heldIn(t, queue)).toEqual({ held: { Stopping: 2 }, admitted: 1 });

  await t.patch(slow, { metadata: { annotations: { [SLOW_STOP]: null } } });
  await t.admitted(next);
});

test('the doctor reports a container that the template lacks, and it is not charged', async ({ t, expect }) => {
  const queue = await t.queue({ cpu: 3 });
  const containers = ['main', 'proxy'].map((name) => ({
    name,
    image: 'example.invalid/work:1',
    resources: { requests: { cpu: 2 } },
  }));
  await withWorker(t, { containers });
  expect(await podFindings(t)).toMatchObject([{ problem: expect.stringContaining('injected containers (proxy)') }]);
  await t.eventually(async () => expect((await t.get(queue)).status.flavorsUsage[0].resources[0].total).toBe('2'));
});

test(
  'preflight names a finished job that would be charged, and does not object',
  { concurrent: false },
  async ({ t, expect }) => {
    await t.queue({ cpu: 3 });
    const { old } = await withWorker(t);
    await t.complete(old);
    const workload = await t.workloadReaches(old, 'PodsRemaining');
    const { manager } = t.cluster;
    await manager.stop('SIGTERM');
    try {
      // As Kueue leaves it.
      await t.updateStatus(workload, ({ status }) => {
        status.conditions = status.conditions.filter(({ type }) => type !== 'PodsRemaining');
      });
      const { findings } = JSON.parse(await output(t, ['preflight', '-o', 'json', '--config', manager.configFile]));
      expect(findings).toMatchObject([{ action: 'charge', kind: 'Job', key: `${t.namespace}/old` }]);
    } finally {
      await manager.start();
    }
  },
);
