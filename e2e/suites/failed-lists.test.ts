// A list that fails is not an empty list.
/** @module-tag own-manager */
// oxlint-disable vitest/no-standalone-expect -- the rule does not know an imported `test`.
import { readFileSync, writeFileSync } from 'node:fs';

import { expect, onTestFinished } from 'vitest';

import { run, sluice } from '../harness/cli.ts';
import { replicated } from '../harness/replicas.ts';
import { definitionOf } from '../harness/third-party.ts';
import { faults } from '../kube/proxy.ts';
import { jobSet } from '../lib/jobs/builders.ts';
import { holds, job, podSet, workload } from '../lib/objects.ts';
import { setQuota } from '../lib/scheduling.ts';

const LEASE = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { namespace: 'kueue-system', name: 'c1f6bfd2.kueue.x-k8s.io' },
};
const leaderElection = { leaderElect: true, leaseDuration: '9s', renewDeadline: '6s', retryPeriod: '1s' };
const integrations = { frameworks: ['batch/job', 'jobset.x-k8s.io/jobset'] };
const base = replicated({ leaderElection, integrations }, { crds: ['jobsets'] });
const alone = { concurrent: false };

/** Each test begins with the first replica leading, and the second stopped. */
const test = base.extend({
  async leader({ t, replicas: [first, second], service }, use) {
    service.ready.delete(second);
    await second.stop('SIGTERM');
    if (!first.process.pid) await first.start();
    await service.disconnect();
    await leads(t, first);
    await use(first);
  },
  other: ({ replicas }, use) => use(replicas[1]),
});

const logOf = ({ process }) => readFileSync(process.log, 'utf8');
const holder = async (t) => (await t.api.get(LEASE))?.spec.holderIdentity;
const leads = (t, replica) =>
  t.eventually(async () => expect(logOf(replica)).toContain(`"identity":"${await holder(t)}"`), 30);
const readiness = ({ config }) =>
  fetch(`http://${config.health.healthProbeBindAddress}/readyz`).then(
    ({ status }) => status,
    () => 'down',
  );
const oneCpu = (name) => jobSet(name, 'main', { main: [1, { cpu: 1 }] });

/** Answers such requests with a bare status, as a gateway does, until the returned function is called. */
function fail({ proxy }, pattern, status = 404) {
  const mend = proxy.inject(pattern, faults.status(status), Infinity);
  onTestFinished(() => void mend());
  return mend;
}

const starts = (t, object) => t.eventually(async () => expect((await t.get(object)).spec.suspend).toBe(false), 30);

/** Starts a job, and returns a check that neither it nor its Workload has been written to since. */
async function untouched(t, object) {
  await starts(t, await t.create(object));
  await t.workloadReaches(object, 'PodsReady', 'False');
  const versions = async () =>
    [await t.get(object), await t.workloadOf(object)].map((one) => one.metadata.resourceVersion);
  const before = await versions();
  return async () => expect(await versions()).toEqual(before);
}

async function failingKinds(t, replica) {
  const series = (await t.metrics(replica)).filter(({ name, value }) => name === 'sluice_list_failing' && value > 0);
  return series.map(({ labels }) => labels.kind);
}

test('on a 404 for the first list of Workloads, it touches nothing and is not ready', alone, async ({ t, leader }) => {
  await t.queue({ cpu: 1 });
  const isUntouched = await untouched(t, job('running', 'main', { cpu: 1 }));
  await leader.stop('SIGTERM');
  const mend = fail(leader, /^GET \S+\/workloads\?/);
  leader.process.start();
  await t.eventually(async () => expect(await readiness(leader)).toBe(503), 60);
  await t.consistently(async () => expect(await readiness(leader)).toBe(503), 12);
  expect(await holder(t)).toBe('');
  mend();
  await t.eventually(async () => expect(await readiness(leader)).toBe(200), 30);
  await leads(t, leader);
  await t.consistently(isUntouched);
});

test('on a 404 for a relist, it touches nothing, is not ready, and hands over', alone, async ({ t, leader, other }) => {
  await t.queue({ cpu: 1 });
  const isUntouched = await untouched(t, job('running', 'main', { cpu: 1 }));
  await other.start();
  fail(leader, /^GET \S+\/workloads\?/);
  leader.proxy.cutWatches();
  await t.eventually(async () => expect(await readiness(leader)).toBe(503));
  expect(await failingKinds(t, leader)).toEqual(['Workload']);
  expect(await leader.process.ended).toBe(1);
  expect(logOf(leader)).toContain('Giving up the Lease, as the leader cannot list workloads');
  await leads(t, other);
  await t.consistently(isUntouched);
});

test(
  'a new leader that cannot list ClusterQueues is not ready, and releases the Lease',
  alone,
  async ({ t, leader, other }) => {
    await other.start();
    fail(other, /^GET \S+\/clusterqueues\?limit/, 500);
    await leader.stop('SIGTERM');
    await leads(t, other);
    await t.eventually(async () => expect(await readiness(other)).toBe(503));
    expect(await other.process.ended).toBe(1);
    expect(logOf(other)).toContain('Giving up the Lease, as the leader cannot list clusterqueues');
    expect(await holder(t)).toBe('');
  },
);

test.for([
  { when: 'at the start', status: 404 },
  { when: 'for a new leader', status: 500 },
])(
  'a job kind that cannot be listed $when stops only itself',
  alone,
  async ({ when, status }, { t, leader, other, service }) => {
    const cq = await t.queue({ cpu: 1 });
    const isUntouched = await untouched(t, oneCpu('running'));
    const waiting = await t.create(oneCpu('waiting'));
    await t.workloadReaches(waiting, 'QuotaReserved', 'False');

    if (when !== 'at the start') await other.start();
    const mend = fail(other, /^GET \S+\/jobsets[/?]/, status);
    if (when === 'at the start') await other.start();
    service.ready.add(other).delete(leader);
    onTestFinished(() => void service.ready.add(leader));
    await leader.stop('SIGTERM');
    await leads(t, other);

    // The running JobSet keeps its CPU, and the waiting one, which could not start, does not take the new one.
    await setQuota(t, cq, { nominalQuota: 2 });
    await starts(t, await t.create(job('first', 'main', { cpu: 1 })));
    await t.staysPending(await t.create(job('second', 'main', { cpu: 1 })), waiting);
    expect((await t.create(oneCpu('late'))).spec.suspend).toBe(true);
    expect([await readiness(other), await failingKinds(t, other)]).toEqual([200, ['JobSet']]);
    expect(logOf(other)).toMatch(/Cannot watch a resource.*jobsets/);
    await isUntouched();

    mend();
    await setQuota(t, cq, { nominalQuota: 5 });
    for (const name of ['waiting', 'late']) await starts(t, oneCpu(name));
    expect(await failingKinds(t, other)).toEqual([]);
    await isUntouched();
  },
);

test("a gateway's 404 for one job makes no orphan of its Workload", alone, async ({ t, leader }) => {
  // Once it has started a job, its watch of them is open.
  await t.queue({ cpu: 1 });
  await starts(t, await t.create(job('seen', 'main', { cpu: 1 })));
  leader.proxy.freezeWatches(/\/jobs\?/);
  onTestFinished(() => leader.proxy.cutWatches());
  const asked = /^GET \S+\/jobs\/unseen/;
  const mend = fail(leader, asked);
  const owner = await t.create(job('unseen', undefined, { cpu: 1 }));
  const { apiVersion, kind, metadata } = owner;
  const owned = workload('owned', 'main', [podSet('main', 1, { cpu: 1 })]);
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
  // Its user is that of its owner, so it cannot be created while that cannot be read.
  await expect(t.create({ ...owned, metadata: { ...owned.metadata, ownerReferences } })).rejects.toThrow(/webhook/);
  const before = leader.proxy.sent(asked).length;
  await t.patch(await t.create(owned), { metadata: { ownerReferences } });
  await t.eventually(() => expect(leader.proxy.sent(asked).length).toBeGreaterThanOrEqual(before + 2));
  expect(holds(await t.get(owned), 'Finished')).toBe(false);
  await t.delete(owner);
  mend();
  await t.reaches(owned, 'Finished', 'True', 'OwnerNotFound');
});

test.for([
  { command: 'snapshot', plural: 'queuepolicies', says: /404/ },
  { command: 'preflight', plural: 'workloads', says: /cannot list workloads/ },
  { command: 'preflight', plural: 'jobs', says: /Job.*Cannot list them/ },
])('$command takes no 404 for $plural as an empty list', alone, async ({ command, plural, says }, { t, other }) => {
  const { kubeconfig, sandbox } = t.cluster;
  const detour = `${kubeconfig}.detour`;
  writeFileSync(detour, readFileSync(kubeconfig, 'utf8').replace(sandbox.server, other.proxy.server));
  fail(other, new RegExp(`^GET \\S+/${plural}\\?`));
  const { status, stdout, stderr } = await run([
    ...sluice,
    command,
    '--kubeconfig',
    detour,
    '--config',
    other.configFile,
  ]);
  expect(stdout + stderr).toMatch(says);
  expect(status).not.toBe(0);
});

test('a job kind whose CRD is gone is empty', alone, async ({ t, leader }) => {
  await t.queue({ cpu: 1 });
  const running = await t.create(oneCpu('running'));
  const orphan = await t.admitted(running);
  await leader.stop('SIGTERM');
  await t.delete(definitionOf('jobsets'));
  await t.gone(definitionOf('jobsets'));
  await leader.start();
  await t.reaches(orphan, 'Finished', 'True', 'OwnerNotFound');
  await starts(t, await t.create(job('next', 'main', { cpu: 1 })));
  expect(await failingKinds(t, leader)).toEqual([]);
});
