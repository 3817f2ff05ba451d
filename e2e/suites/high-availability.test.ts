/** @module-tag own-manager */
// oxlint-disable vitest/no-standalone-expect -- the rule does not know an imported `test`.
import { readFileSync } from 'node:fs';

import { expect } from 'vitest';

import { replicated } from '../harness/replicas.ts';
import { Job, Workload, holds, job, podSet, range, workload } from '../lib/objects.ts';
import { statusBecomes } from '../lib/scheduling.ts';

const LEASE = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { namespace: 'kueue-system', name: 'c1f6bfd2.kueue.x-k8s.io' },
};
const test = replicated();
const alone = { concurrent: false };

const linesOf = ({ process }) => readFileSync(process.log, 'utf8');

/** The replica whose identity is in the Lease, and the other. */
const rolesOf = (t, replicas) =>
  t.eventually(async () => {
    const { holderIdentity } = (await t.api.get(LEASE)).spec;
    const leader = replicas.find((replica) => linesOf(replica).includes(`"identity":"${holderIdentity}"`));
    expect(leader).toBeDefined();
    return { leader, follower: replicas.find((replica) => replica !== leader) };
  }, 30);

const submit = (t, prefix, count) =>
  Promise.all(range(count).map((index) => t.create(job(`${prefix}-${index}`, 'main', { cpu: 1 }))));

const started = async (t) => (await t.list(Job)).filter(({ spec }) => !spec.suspend).map((j) => j.metadata.name);

async function expectExactlyFull(t, cq, admittedWorkloads, pendingWorkloads) {
  await t.eventually(() => statusBecomes(t, cq, { admittedWorkloads, pendingWorkloads }), 60);
  await t.eventually(async () => expect(await started(t)).toHaveLength(admittedWorkloads));
  const workloads = await t.list(Workload);
  expect(workloads).toHaveLength(admittedWorkloads + pendingWorkloads);
  expect(workloads.filter((one) => holds(one, 'QuotaReserved'))).toHaveLength(admittedWorkloads);
  expect(workloads.filter((one) => holds(one, 'Evicted'))).toEqual([]);
}

test(
  'on SIGTERM under load, a follower whose watches lag takes over and admits nothing twice',
  alone,
  async ({ t, replicas, service }) => {
    const { leader, follower } = await rolesOf(t, replicas);
    const cq = await t.queue({ cpu: 30 });
    service.ready.delete(leader);
    await service.disconnect();
    follower.proxy.freezeWatches(/^(?!.*\/leases)/);

    await submit(t, 'early', 20);
    const load = submit(t, 'late', 40);
    await t.eventually(async () => expect((await started(t)).length).toBeGreaterThan(20), 60);
    const before = await started(t);
    const signalledAt = Date.now();
    expect(await leader.stop('SIGTERM')).toBe(0);
    await load;

    expect((await rolesOf(t, replicas)).leader).toBe(follower);
    const handoverMs = Date.parse((await t.api.get(LEASE)).spec.acquireTime) - signalledAt;
    console.log(`The Lease was taken ${handoverMs} ms after SIGTERM.`);
    // Had it not been released, it would have lasted at least this long.
    expect(handoverMs).toBeLessThan(13_000);
    await expectExactlyFull(t, cq, 30, 30);
    expect(await started(t)).toEqual(expect.arrayContaining(before));

    await leader.start();
    service.ready.add(leader);
  },
);

test('a frozen leader is replaced, and on waking writes nothing and exits', alone, async ({ t, replicas, service }) => {
  const { leader, follower } = await rolesOf(t, replicas);
  const cq = await t.queue({ cpu: 10 });
  service.ready.delete(leader);
  await service.disconnect();
  await submit(t, 'early', 5);
  leader.process.signal('SIGSTOP');
  await submit(t, 'late', 15);
  await t.eventually(async () => expect((await rolesOf(t, replicas)).leader).toBe(follower), 60);
  await expectExactlyFull(t, cq, 10, 10);

  const writes = () => leader.proxy.sent(/^(?!GET)/);
  const before = writes();
  leader.process.signal('SIGCONT');
  expect(await leader.process.ended).toBe(1);
  expect(linesOf(leader)).toContain('Lost the Lease');
  expect(writes()).toEqual(before);
  await expectExactlyFull(t, cq, 10, 10);
});

test('a replica that starts and then leads lists the Workloads once', alone, async ({ t, replicas, service }) => {
  const cq = await t.queue({ cpu: 2 });
  const { leader } = await rolesOf(t, replicas);
  await submit(t, 'early', 1);
  await expectExactlyFull(t, cq, 1, 0);
  const others = range(501).map((index) => workload(`other-${index}`, 'none', [podSet('main', 1, { cpu: 1 })]));
  for (const other of others) await t.api.create({ ...other, metadata: { ...other.metadata, namespace: 'default' } });
  const lists = () => leader.proxy.sent(/^GET \S+\/workloads\?limit=500(?!.*continue)/).length;
  const before = lists();
  await leader.stop('SIGTERM');
  await service.disconnect();
  await leader.start();
  await submit(t, 'late', 2);
  await expectExactlyFull(t, cq, 2, 1);
  expect(lists() - before).toBe(1);
});
