// Admission checks. The scenario plays their controller.
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { job, localQueue } from '../lib/objects.ts';
import { answer, checks, eventOn, holding, run, settles, statusBecomes, tree, work } from '../lib/scheduling.ts';

const states = async (t, object) =>
  (await t.workloadOf(object)).status.admissionChecks?.map((c) => `${c.name.replace(t.name(''), '')} ${c.state}`) ?? [];

const test = suite();

test(
  'a Job holds quota but starts only when every check is Ready, with their podSetUpdates',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    const cq = await t.queue({ cpu: 1 }, await checks(t, { budget: [], audit: [] }));
    const checked = await t.create(job('checked', 'main', { cpu: 1 }));
    await t.workloadReaches(checked, 'Admitted', 'False', 'UnsatisfiedAdmissionChecks');
    await answer(t, checked, 'budget', 'Ready', { podSetUpdates: [{ name: 'main', labels: { paid: 'yes' } }] });
    await settles(t, () => states(t, checked), ['audit Pending', 'budget Ready']);
    for (const queue of [cq, localQueue('main')])
      await statusBecomes(t, queue, { pendingWorkloads: 0, reservingWorkloads: 1, admittedWorkloads: 0 });
    assert.equal((await t.get(checked)).spec.suspend, true);
    await answer(t, checked, 'audit', 'Ready', { podSetUpdates: [{ name: 'main', annotations: { seen: 'yes' } }] });
    const [pod] = await t.running('job-name=checked,paid=yes', 1);
    assert.equal(pod.metadata.annotations.seen, 'yes');
  },
);

test('Retry evicts, resets the checks, and requeues no sooner than the delay asked for', async ({ t }) => {
  await t.queue({ cpu: 1 }, await checks(t, { budget: [], audit: [] }));
  const checked = await t.create(job('checked', 'main', { cpu: 1 }));
  await answer(t, checked, 'audit', 'Ready');
  const asked = Date.now();
  await answer(t, checked, 'budget', 'Retry', { requeueAfterSeconds: 6 });
  await t.eventually(async () => assert.ok((await t.workloadOf(checked)).status.requeueState.requeueAt));
  await t.workloadReaches(checked, 'Requeued', 'True', 'BackoffFinished');
  assert.ok(Date.now() - asked >= 5000);
  const { status } = await t.workloadReaches(checked, 'QuotaReserved');
  assert.deepEqual(
    status.admissionChecks.map((c) => [c.state, c.retryCount]),
    [
      ['Pending', undefined],
      ['Pending', 1],
    ],
  );
  assert.deepEqual(
    status.schedulingStats.evictions.map((e) => [e.reason, e.count]),
    [['AdmissionCheck', 1]],
  );
});

test(
  'Rejected deactivates even a running Job, and the check is reset',
  { tags: ['simulated-nodes'] },
  async ({ t }) => {
    await t.queue({ cpu: 1 }, await checks(t, { budget: [] }));
    const checked = await t.create(job('checked', 'main', { cpu: 1 }));
    await answer(t, checked, 'budget', 'Ready');
    await t.running('job-name=checked', 1);
    await answer(t, checked, 'budget', 'Rejected');
    const rejected = await t.workloadReaches(checked, 'Evicted', 'True', 'DeactivatedDueToAdmissionCheck');
    assert.equal(rejected.spec.active, false);
    await eventOn(t, rejected, 'AdmissionCheckRejected');
    await t.running('job-name=checked', 0);
    await holding(t);
    assert.deepEqual(await states(t, checked), ['budget Pending']);
  },
);

test('a check with onFlavors applies only to Workloads that get one of them', async ({ t }) => {
  await tree(t, {
    queues: { a: { quota: { owned: { cpu: 1 }, rented: { cpu: 1 } }, ...(await checks(t, { budget: ['rented'] })) } },
  });
  assert.deepEqual(await states(t, await run(t, work('first', 'a', 1))), []);
  const second = await t.create(work('second', 'a', 1));
  await settles(t, () => states(t, second), ['budget Pending']);
  await t.reaches(second, 'Admitted', 'False', 'UnsatisfiedAdmissionChecks');
});

test('removing a check from the queue admits what waited for it, and adding one stops nothing that runs', async ({
  t,
}) => {
  const strategy = await checks(t, { budget: [] });
  const cq = await t.queue({ cpu: 1 }, strategy);
  const checked = await t.create(work('checked', 'main', 1));
  await t.reaches(checked, 'Admitted', 'False', 'UnsatisfiedAdmissionChecks');
  await t.patch(cq, { spec: { admissionChecksStrategy: null } });
  await t.admitted(checked);
  await t.patch(cq, { spec: strategy });
  await settles(t, () => states(t, checked), ['budget Pending']);
  await t.admitted(checked);
});

test('Hold cancels a reservation that is not admitted yet', async ({ t }) => {
  const cq = await t.queue({ cpu: 2 }, await checks(t, { budget: [] }));
  const [ready, unready] = [await t.create(work('ready', 'main', 1)), await t.create(work('unready', 'main', 1))];
  await answer(t, ready, 'budget', 'Ready');
  await t.admitted(ready);
  await holding(t, 'ready', 'unready');
  await t.patch(cq, { spec: { stopPolicy: 'Hold' } });
  await t.reaches(unready, 'QuotaReserved', 'False', 'Suspended');
  await holding(t, 'ready');
});
