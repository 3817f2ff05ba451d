import assert from 'node:assert/strict';

import { jobSet } from '../lib/jobs/builders.ts';
import { BLOCK, JOB_INDEX, grouped, required } from '../lib/topology/cluster.ts';
import { operatorSuite } from './harness/suite.ts';
import { SMALL, preemptor, run, runnable, soon, succeed, withinQuota } from './lib/pods.ts';
import { byLabels, landsByRank } from './lib/ranks.ts';
import { isChargedFor, lifeCycle, reaches, runsOn } from './lib/scenarios.ts';
import { twoFlavors } from './lib/cluster.ts';

const test = operatorSuite(['jobset'], { frameworks: ['jobset.x-k8s.io/jobset'], crds: ['jobsets'] });

const queue = (t, roles, spec?) => t.create(runnable(jobSet('set', 'main', roles, spec)));
const kind = {
  name: 'a JobSet',
  operator: 'jobset',
  pods: 3,
  create: (t, requests, template, spec?) =>
    queue(t, { leader: [1, requests, template], workers: [[2, 1], requests, template] }, spec),
  finish: (t, _, pods) => succeed(t, pods),
};
lifeCycle(test, kind);
lifeCycle(test, {
  ...kind,
  name: 'a JobSet that starts in order',
  create: (t, requests, template) =>
    kind.create(t, requests, template, { startupPolicy: { startupPolicyOrder: 'InOrder' } }),
});

const rank = byLabels('jobset.sigs.k8s.io/job-index', JOB_INDEX);

test("a JobSet's Pods land by rank, across its Jobs", ({ t }) =>
  landsByRank(t, (slot) => queue(t, { workers: [[2, 2], slot, { annotations: required(BLOCK) }] }), rank));

test("a grouped JobSet's Pods land by rank", ({ t }) => {
  const template = { annotations: grouped(BLOCK) };
  return landsByRank(t, (slot) => queue(t, { leader: [1, slot, template], workers: [3, slot, template] }), rank, {
    offsets: ['0'],
  });
});

test('a JobSet that is admitted again, and then restarts its Jobs, is charged in full', async ({ t }) => {
  await twoFlavors(t, 3);
  await withinQuota(t, 3, async () => {
    const set = await kind.create(t, SMALL, {}, { failurePolicy: { maxRestarts: 1 } });
    const first = await runsOn(t, kind, set, 'first');
    const leader = first.filter(({ metadata }) => metadata.name.includes('leader'));
    await succeed(t, leader);
    await soon(t, async () => assert.ok((await t.workloadOf(set)).status.reclaimablePods?.length > 0));

    const urgent = await t.create(preemptor(t, 3));
    const [worker] = await run(t, 2, { rack: 'second' });
    await succeed(t, await run(t, 3, { selector: 'rival=urgent' }));
    await reaches(t, urgent, 'Finished');
    const failing = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: worker.metadata.labels['job-name'] } };
    await t.patch(failing, { spec: { activeDeadlineSeconds: 1 } });
    const pods = await run(t, 3, { selector: 'jobset.sigs.k8s.io/restart-attempt=1' });
    await isChargedFor(t, set, pods);
  });
});

function staged() {
  const set = runnable(jobSet('staged', 'main', { fetch: [1, SMALL], train: [2, SMALL] }));
  set.spec.replicatedJobs[1].dependsOn = [{ name: 'fetch', status: 'Complete' }];
  return set;
}

test('a JobSet is ready while a later stage waits for the first to complete', async ({ t }) => {
  await twoFlavors(t, 3);
  const set = await t.create(staged());
  const fetching = await run(t, 1);
  await reaches(t, set, 'PodsReady');
  await succeed(t, fetching);
  await succeed(t, await run(t, 2, { rack: 'first' }));
  assert.equal((await reaches(t, set, 'Finished', 'True', 'Succeeded')).status.schedulingStats, undefined);
});

test('a JobSet that is preempted in its second stage goes on with it on another flavor', async ({ t }) => {
  await twoFlavors(t, 3);
  await withinQuota(t, 3, async () => {
    const set = await t.create(staged());
    await succeed(t, await run(t, 1));
    await run(t, 2, { rack: 'first' });
    await t.create(preemptor(t, 3));
    await succeed(t, await run(t, 2, { rack: 'second' }));
    await reaches(t, set, 'Finished', 'True', 'Succeeded');
  });
});
