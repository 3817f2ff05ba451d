// The manager's view of nodes and Pods: when it watches them, what it ignores, and what survives its death.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import assert from 'node:assert/strict';

import { PodAnnotations } from '@sluice/sandbox';

import { suite } from '../harness/suite.ts';
import { Workload, condition, range } from '../lib/objects.ts';
import { tasJob } from '../lib/topology/jobs.ts';
import { RACK, assigned, evictions, landed, nodeRef, required, site, tasFlavor } from '../lib/topology/cluster.ts';

const test = suite();
const alone = { concurrent: false };

/** How many watches of nodes the API server is serving. Kubernetes' own components have some too. */
async function nodeWatches(t) {
  const metrics = await t.kubectl(['get', '--raw=/metrics']);
  return Number(
    /^apiserver_longrunning_requests\{.*resource="nodes",scope="cluster".*verb="WATCH".* (\d+)$/m.exec(metrics)[1],
  );
}

test('nodes are watched only while a flavor has a topology', alone, async ({ t }) => {
  await t.queue({ cpu: 1 });
  await t.complete(await t.create(tasJob('plain', 1)));
  const others = await nodeWatches(t);
  const flavor = await t.create(tasFlavor(t, 'tas'));
  await t.eventually(async () => assert.equal(await nodeWatches(t), others + 1));
  await t.delete(flavor);
  await t.eventually(async () => assert.equal(await nodeWatches(t), others));
});

test('a restart neither forgets nor leaks node capacity, and repairs what failed meanwhile', alone, async ({ t }) => {
  await site(t, { 'b1/r1/a': 1, 'b1/r1/b': 1, 'b1/r1/c': 1, 'b1/r2/y': 1, 'b1/r2/z': 1 });
  const ending = await t.create(tasJob('ending', 2, required(RACK)));
  assert.equal(await landed(t, 'job-name=ending', 2), 'y z');
  const lasting = await t.create(tasJob('lasting', 2, required(RACK)));
  assert.equal(await landed(t, 'job-name=lasting', 2), 'a b');
  const next = await t.create(tasJob('next', 2, required(RACK)));
  await t.staysPending(next);
  const last = await t.create(tasJob('last', 2, required(RACK)));
  await t.staysPending(last);
  const cq = { apiVersion: Workload.apiVersion, kind: 'ClusterQueue', metadata: { name: t.name('main') } };
  const active = condition(await t.get(cq), 'Active');

  await t.manager.stop('SIGKILL');
  await t.endPods(await t.running('job-name=ending', 2));
  await t.reaches(ending, 'Complete');
  await t.delete(nodeRef(t, 'b'));
  await t.manager.start();

  await assigned(t, lasting, 'a:1 c:1');
  assert.equal(await landed(t, 'job-name=next', 2), 'y z');
  await t.staysPending(last);
  assert.deepEqual(evictions(await t.admitted(lasting)), []);
  assert.deepEqual(condition(await t.get(cq), 'Active'), active);
});

test('heartbeats cause no write', async ({ t }) => {
  await site(t, { 'b1/r1/a': 1 });
  await t.admitted(await t.create(tasJob('running', 1, required(RACK))));
  await t.running('', 1);
  await t.staysPending(await t.create(tasJob('waiting', 1, required(RACK))));
  const versions = async () => (await t.list(Workload)).map(({ metadata }) => metadata.resourceVersion);
  const before = await versions();
  for (const beat of range(10)) {
    const lastHeartbeatTime = new Date(Date.now() + beat * 1000).toISOString();
    await t.patchStatus(nodeRef(t, 'a'), { conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime }] });
  }
  await t.consistently(async () => assert.deepEqual(await versions(), before));
});

test('a Pod that is still terminating uses node capacity even after its Workload has been forced to go', async ({
  t,
}) => {
  await site(t, { 'b1/r1/a': 2 });
  const old = await t.create(tasJob('old', 2, { ...required(RACK), [PodAnnotations.slowStop]: 'true' }));
  const pods = await t.running('', 2);
  const held = await t.workloadOf(old);
  await t.delete(old);
  await t.eventually(async () => assert.ok((await t.get(held)).metadata.deletionTimestamp));
  await t.patch(held, { metadata: { finalizers: null } });
  await t.eventually(async () => assert.deepEqual(await t.list(Workload), []));
  const next = await t.create(tasJob('next', 2, required(RACK)));
  await t.staysPending(next);
  await t.endPods(pods, 'Failed');
  assert.equal(await landed(t, 'job-name=next', 2), 'a a');
});
