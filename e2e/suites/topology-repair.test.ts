// The second pass over a Workload that holds quota: replacing a failed node.
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { PodAnnotations } from '@sluice/sandbox';

import { suite } from '../harness/suite.ts';
import { Pod, kueue } from '../lib/objects.ts';
import { handRunJob, tasJob } from '../lib/topology/jobs.ts';
import { jobPod, runByHand, started } from '../lib/topology/operators.ts';
import {
  JOB_INDEX,
  RACK,
  addNodes,
  assigned,
  evictions,
  landed,
  nodeRef,
  placement,
  podsOn,
  required,
  setReady,
  site,
  taint,
} from '../lib/topology/cluster.ts';

// Two Pods take a and b. The spare in their rack is c; z is a tighter fit in another rack.
const NODES = { 'b1/r1/a': 1, 'b1/r1/b': 1, 'b1/r1/c': { cpu: 2, spec: { unschedulable: true } }, 'b1/r2/z': 1 };
const uncordon = (t, name) => t.patch(nodeRef(t, name), { spec: { unschedulable: false } });
const keeps = (t, object, expected) =>
  t.consistently(async () => assert.equal(placement(t, await t.workloadOf(object)), expected), 4);
const withLimitsOnly = (job) => {
  job.spec.template.spec.containers[0].resources = { limits: { cpu: 1 } };
  return job;
};

async function pairOnAB(t, job = handRunJob('pair', 2, required(RACK)), start = runByHand) {
  await site(t, NODES);
  const stored = await start(t, job);
  await assigned(t, stored, 'a:1 b:1');
  await uncordon(t, 'c');
  return stored;
}

const test = suite({ crds: ['provisioningrequests'] });

test('a deleted node is replaced inside the required rack, and the other Pods run on', async ({ t }) => {
  const pair = await pairOnAB(t, tasJob('pair', 2, required(RACK)), started);
  await t.running('', 2);
  const [[survivor], [lost]] = [await podsOn(t, 'a'), await podsOn(t, 'b')];
  await t.delete(nodeRef(t, 'b'));
  await assigned(t, pair, 'a:1 c:1');
  await t.delete(lost);
  assert.equal(await landed(t, '', 2), 'a c');
  assert.equal((await podsOn(t, 'a'))[0].metadata.uid, survivor.metadata.uid);
  const repaired = await t.admitted(pair);
  assert.deepEqual([repaired.status.unhealthyNodes, evictions(repaired)], [undefined, []]);
});

test('an unready node is replaced only once its Pods have ended', async ({ t }) => {
  const pair = await pairOnAB(t);
  await setReady(t, 'b', 'False');
  await keeps(t, pair, 'a:1 b:1');
  await t.endPods(await podsOn(t, 'b'), 'Failed');
  await assigned(t, pair, 'a:1 c:1');
});

test('a node tainted NoExecute is replaced once its Pods are being deleted', async ({ t }) => {
  const pair = await pairOnAB(t, handRunJob('pair', 2, { ...required(RACK), [PodAnnotations.slowStop]: 'true' }));
  await taint(t, 'b', 'NoExecute');
  await keeps(t, pair, 'a:1 b:1');
  await t.delete((await podsOn(t, 'b'))[0]);
  await assigned(t, pair, 'a:1 c:1');
});

test('a node tainted NoSchedule before any Pod is ungated is replaced at once', async ({ t }) => {
  const pair = await pairOnAB(t, undefined, started);
  await taint(t, 'b', 'NoSchedule');
  await t.create(jobPod(pair, 1), jobPod(pair, 0));
  assert.equal(await landed(t, '', 2, JOB_INDEX), 'a c');
});

test('a taint that the Pods tolerate for good changes nothing', async ({ t }) => {
  const template = { tolerations: [{ key: 'broken', operator: 'Exists' }] };
  const pair = await pairOnAB(t, handRunJob('pair', 2, required(RACK), { template }), started);
  await taint(t, 'b', 'NoExecute');
  await keeps(t, pair, 'a:1 b:1');
});

test('an ungated Pod that is still unbound when its node fails is marked Failed', async ({ t }) => {
  const pair = await pairOnAB(
    t,
    handRunJob('pair', 2, required(RACK), { template: { schedulerName: 'slow' } }),
    started,
  );
  const stuck = await t.create(jobPod(pair, 1));
  await t.eventually(async () => assert.equal((await t.get(stuck)).spec.schedulingGates, undefined));
  await setReady(t, 'b', 'False');
  const failed = await t.reaches(stuck, 'TerminatedByKueue', 'True', 'UnschedulableOnAssignedNode');
  assert.equal(failed.status.phase, 'Failed');
  await assigned(t, pair, 'a:1 c:1');
});

test('after a swap that shifts the ranks, the new Pod goes to the free slot and not to the occupied one', async ({
  t,
}) => {
  const pair = await pairOnAB(t);
  await setReady(t, 'a', 'False');
  await t.endPods(await podsOn(t, 'a'), 'Failed');
  await assigned(t, pair, 'b:1 c:1');
  await t.create(jobPod(pair, 0, '-again'));
  assert.equal(await landed(t, '', 2, JOB_INDEX), 'c b');
});

test('with no spare in the required rack the Workload is evicted and placed anew', async ({ t }) => {
  await site(t, { 'b1/r1/a': 1, 'b1/r1/b': 1, 'b1/r2/y': 4 });
  const pair = await t.create(tasJob('pair', 2, required(RACK)));
  assert.equal(await landed(t, '', 2), 'a b');
  await t.delete(nodeRef(t, 'b'));
  await t.eventually(async () => assert.equal(await landed(t, '', 2), 'y y'), 30);
  const again = await t.admitted(pair);
  assert.deepEqual([evictions(again), again.status.unhealthyNodes], [['NodeFailures'], undefined]);
});

test('a new Pod gets another node while its peer runs on under a NoSchedule taint', async ({ t }) => {
  await site(t, { 'b1/r1/a': 2, 'b1/r1/c': { cpu: 2, spec: { unschedulable: true } } });
  const pair = await runByHand(t, handRunJob('pair', 2, required(RACK)));
  await uncordon(t, 'c');
  await taint(t, 'a', 'NoSchedule');
  await t.endPods(await t.running(`${JOB_INDEX}=1`, 1), 'Failed');
  await keeps(t, pair, 'a:2');
  await t.create(jobPod(pair, 1, '-again'));
  assert.equal(await landed(t, '', 2, JOB_INDEX), 'a c');
  await keeps(t, pair, 'a:1 c:1');
  assert.deepEqual(evictions(await t.admitted(pair)), []);
});

test('a Pod that states only limits is replaced by its real size', async ({ t }) => {
  const pair = await pairOnAB(t, withLimitsOnly(handRunJob('pair', 2, required(RACK))), started);
  await addNodes(t, { 'b1/r1/b2': { cpu: '500m' } });
  await t.delete(nodeRef(t, 'b'));
  await assigned(t, pair, 'a:1 c:1');
});

test('under a check that adds no nodes, placement comes with the quota', async ({ t }) => {
  const check = await t.create(kueue('AdmissionCheck', t.name('budget'), { controllerName: 'example.com/budget' }));
  const active = {
    type: 'Active',
    status: 'True',
    reason: 'Active',
    message: '',
    lastTransitionTime: new Date().toISOString(),
  };
  await t.patchStatus(check, { conditions: [active] });
  await site(
    t,
    { 'b1/r1/a': 2 },
    { queue: { admissionChecksStrategy: { admissionChecks: [{ name: t.name('budget') }] } } },
  );
  const reserved = await t.workloadReaches(await t.create(tasJob('train', 2, required(RACK))), 'QuotaReserved');
  assert.equal(placement(t, reserved), 'a:2');
  assert.equal(reserved.status.admission.podSetAssignments[0].delayedTopologyRequest, undefined);
  await t.staysPending(await t.create(tasJob('next', 1, required(RACK))));
  assert.deepEqual(await t.list(Pod), []);
});
