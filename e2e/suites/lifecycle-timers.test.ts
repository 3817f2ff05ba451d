// waitForPodsReady's timeouts, and retention.
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { condition, job } from '../lib/objects.ts';
import { finish, run, work } from '../lib/scheduling.ts';

const config = {
  waitForPodsReady: {
    timeout: '6s',
    recoveryTimeout: '5s',
    requeuingStrategy: { backoffBaseSeconds: 4, backoffLimitCount: 1 },
  },
  objectRetentionPolicies: { workloads: { afterFinished: '4s', afterDeactivatedByKueue: '8s' } },
};

const evictions = ({ status }) => status.schedulingStats.evictions.map((e) => [e.reason, e.underlyingCause, e.count]);

const test = suite({ config });

test(
  'a Job whose Pods never get ready is evicted, backs off, and is deactivated at the limit',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await t.queue({ cpu: 1 });
    const stuck = await run(
      t,
      job('stuck', 'main', { cpu: 1 }, { template: { annotations: { 'sandbox.sluice.dev/never-ready': 'true' } } }),
    );
    const evicted = await t.reaches(stuck, 'Requeued', 'False', 'PodsReadyTimeout');
    const { count, requeueAt } = evicted.status.requeueState;
    assert.equal(count, 1);
    assert.ok(
      Math.abs(Date.parse(requeueAt) - Date.parse(condition(evicted, 'Evicted').lastTransitionTime) - 4000) <= 1000,
    );
    await t.reaches(stuck, 'Requeued', 'True', 'BackoffFinished');
    const given = await t.reaches(stuck, 'Evicted', 'True', 'DeactivatedDueToRequeuingLimitExceeded');
    assert.equal(given.spec.active, false);
    assert.deepEqual(evictions(given), [
      ['PodsReadyTimeout', 'WaitForStart', 1],
      ['Deactivated', 'RequeuingLimitExceeded', 1],
    ]);
  },
);

test(
  'a Job that loses a ready Pod may recover, and is evicted if it does not',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await t.queue({ cpu: 1 });
    const shaky = await run(t, job('shaky', 'main', { cpu: 1 }));
    await t.reaches(shaky, 'PodsReady', 'True', 'Started');
    const [pod] = await t.running('job-name=shaky', 1);
    await t.setPodState(pod, 'Running', false);
    await t.reaches(shaky, 'PodsReady', 'False', 'WaitForRecovery');
    await t.setPodState(pod, 'Running', true);
    await t.reaches(shaky, 'PodsReady', 'True', 'Recovered');
    await t.setPodState(pod, 'Running', false);
    assert.deepEqual(evictions(await t.reaches(shaky, 'Evicted', 'True', 'PodsReadyTimeout')), [
      ['PodsReadyTimeout', 'WaitForRecovery', 1],
    ]);
  },
);

test('a finished Workload is deleted after its retention time', async ({ t }) => {
  await t.queue({ cpu: 1 });
  const done = await run(t, work('done', 'main', 1));
  await finish(t, 'done');
  await t.consistently(async () => assert.ok(await t.get(done)), 1.5);
  await t.gone(done);
});

test('a Job that the manager deactivated is deleted in time, and one that a user deactivated stays', async ({ t }) => {
  await t.queue({ cpu: 2 });
  const [paused, expired] = [
    job('paused', 'main', { cpu: 1 }),
    job('expired', 'main', { cpu: 1 }, { labels: { 'kueue.x-k8s.io/max-exec-time-seconds': '2' } }),
  ];
  await t.patch(await run(t, paused), { spec: { active: false } });
  await run(t, expired);
  await t.gone(expired, 25);
  assert.ok(await t.get(paused));
});
