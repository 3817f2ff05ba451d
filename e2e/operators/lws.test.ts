import assert from 'node:assert/strict';

import { LWS_GROUP, key, leaderWorkerSet } from '../lib/jobs/builders.ts';
import { labelled } from '../lib/jobs/steps.ts';
import { Workload, priorityClass } from '../lib/objects.ts';
import { BLOCK, grouped, required } from '../lib/topology/cluster.ts';
import { operatorSuite } from './harness/suite.ts';
import { SMALL, run, runnable, soon, withinQuota } from './lib/pods.ts';
import { byLabels, landsByRank } from './lib/ranks.ts';
import { life, lifeCycle } from './lib/scenarios.ts';
import { twoFlavors } from './lib/cluster.ts';

const test = operatorSuite(['lws'], {
  frameworks: ['leaderworkerset.x-k8s.io/leaderworkerset'],
  crds: ['leaderworkersets'],
});

const queue = (t, { template, ...shape }, spec?) =>
  t.create(
    runnable(
      leaderWorkerSet('llm', 'main', { ...shape, template: { terminationGracePeriodSeconds: 30, ...template } }, spec),
    ),
  );

const kind = {
  name: 'a LeaderWorkerSet',
  operator: 'lws',
  pods: 3,
  create: (t, requests, template) => queue(t, { size: 3, leader: requests, worker: requests, template }),
};
lifeCycle(test, kind);
life(test, {
  ...kind,
  name: 'a LeaderWorkerSet whose workers wait for a ready leader',
  create: (t, worker, template) => queue(t, { size: 3, worker, template }, { startupPolicy: 'LeaderReady' }),
});

test.for([
  ['with one template', false, required(BLOCK), []],
  ['with a leader template', true, required(BLOCK), ['1']],
  ['that is grouped', true, grouped(BLOCK), []],
])('the Pods of a LeaderWorkerSet %s land by rank', ([, hasLeader, annotations, offsets], { t }) => {
  const create = (slot) =>
    queue(t, { size: 4, leader: hasLeader ? slot : undefined, worker: slot, template: { annotations } });
  return landsByRank(t, create, byLabels('leaderworkerset.sigs.k8s.io/worker-index'), { offsets });
});

test.for([1, 2])('a rollout of %i groups with a surge and no downtime ends', async (replicas, { t }) => {
  await twoFlavors(t, 2 * replicas + 2);
  await withinQuota(t, 2 * replicas + 2, async () => {
    const rolloutStrategy = { type: 'RollingUpdate', rollingUpdateConfiguration: { maxSurge: 1, maxUnavailable: 0 } };
    const set = await queue(t, { replicas, size: 2, worker: SMALL }, { rolloutStrategy });
    await run(t, 2 * replicas);
    await soon(t, () => t.reaches(set, 'Available'));
    await t.patch(set, { spec: { leaderWorkerTemplate: { workerTemplate: labelled({ release: 'next' }) } } });
    await run(t, 2 * replicas, { selector: `release=next,${LWS_GROUP}!=${replicas}` });
    await run(t, 2 * replicas);
    await soon(t, async () => assert.equal((await t.list(Workload)).length, replicas));
  });
});

test("a change of a LeaderWorkerSet's priority leaves its Pods running", async ({ t }) => {
  await twoFlavors(t, 2);
  await t.create(priorityClass(t.name('low'), 1));
  const set = await queue(t, { size: 2, worker: SMALL }, { labels: { [key('priority-class')]: t.name('low') } });
  const uids = async () => (await run(t, 2)).map(({ metadata }) => metadata.uid);
  const before = await uids();
  await t.patch(set, labelled({ [key('priority-class')]: t.name('high') }));
  await soon(t, async () => assert.equal((await t.workloadOf(set)).spec.priority, 100));
  await t.consistently(async () => assert.deepEqual(await uids(), before), 5);
});
