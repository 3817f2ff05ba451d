import { setTimeout } from 'node:timers/promises';

import { LeaderElection } from '@sluice/kube';

import { test } from './fixture.ts';
import { faults } from './proxy.ts';

const leases = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases', namespaced: true };
const brief = { leaseDurationMs: 4000, renewDeadlineMs: 3000, retryPeriodMs: 200 };

function stand({ t, onTestFinished }, identity, options = {}) {
  const election = new LeaderElection({ ...t.parts, ...t.ref('lead'), identity, ...brief, ...options });
  onTestFinished(() => election.stop());
  election.start();
  return election;
}

test('a released Lease passes at once, without a follower having to poll', async ({ t, expect, onTestFinished }) => {
  const hours = { leaseDurationMs: 3e7, renewDeadlineMs: 2e7, retryPeriodMs: 1e7 };
  const first = stand({ t, onTestFinished }, 'first', hours);
  await first.won;
  const second = stand({ t, onTestFinished }, 'second', hours);
  await expect.poll(() => t.logged).toContain('Following.');
  await first.stop();
  await second.won;
  expect(first.isLeading()).toBe(false);
  const { spec } = await t.admin.get(leases, t.ref('lead'));
  expect(spec).toMatchObject({ holderIdentity: 'second', leaseTransitions: 1 });
});

test('a leader that is cut off ends, with its writes, before another begins', async ({ t, expect, onTestFinished }) => {
  const first = stand({ t, onTestFinished }, 'first');
  await first.won;
  const second = stand({ t, onTestFinished }, 'second', { client: t.admin });
  t.proxy.inject(/leases/, faults.silence, Infinity);
  await first.lost;
  const lastWriteEndsAt = performance.now() + first.writeTimeoutMs();
  expect([first.isLeading(), second.isLeading()]).toEqual([false, false]);
  await second.won;
  expect(performance.now()).toBeGreaterThan(lastWriteEndsAt);
});

test('a leader that was frozen knows it before any timer has run', async ({ t, expect, onTestFinished }) => {
  let frozenMs = 0;
  const clock = { ...t.parts.clock, monotonic: () => performance.now() + frozenMs };
  const leader = stand({ t, onTestFinished }, 'only', { clock });
  await leader.won;
  frozenMs = brief.renewDeadlineMs;
  expect(leader.isLeading()).toBe(false);
  frozenMs = brief.leaseDurationMs;
  await leader.lost;
});

test('a leader that was frozen while it read the Lease does not renew it', async ({ t, expect, onTestFinished }) => {
  let frozenMs = 0;
  const clock = { ...t.parts.clock, monotonic: () => performance.now() + frozenMs };
  const leader = stand({ t, onTestFinished }, 'only', { clock, leaseDurationMs: 60_000, renewDeadlineMs: 30_000 });
  await leader.won;
  let renewals;
  t.proxy.inject(/^GET \S+leases\/lead/, ({ pass }) => {
    frozenMs = 31_000;
    renewals = t.proxy.sent(/^PUT/).length;
    return pass();
  });
  t.proxy.inject(/^PUT/, faults.status(500));
  await leader.lost;
  expect(t.proxy.sent(/^PUT/)).toHaveLength(renewals);
});

test('a leader survives a renewal whose response is lost', async ({ t, expect, onTestFinished }) => {
  const leader = stand({ t, onTestFinished }, 'only', { leaseDurationMs: 60_000, renewDeadlineMs: 30_000 });
  await leader.won;
  t.proxy.inject(/^PUT/, faults.lostResponse);
  await expect.poll(() => t.proxy.sent(/^PUT/).length).toBeGreaterThan(3);
  expect(leader.isLeading()).toBe(true);
});

test('a follower sees renewals also after versions have gone back', async ({ t, expect, onTestFinished }) => {
  const leader = stand({ t, onTestFinished }, 'first', { client: t.admin });
  await leader.won;
  // This is how the Lease looked before etcd was restored from a backup.
  const lease = await t.admin.get(leases, t.ref('lead'));
  const future = JSON.stringify({ ...lease, metadata: { ...lease.metadata, resourceVersion: '999999999' } });
  t.proxy.inject(/leases\/lead/, ({ response }) => response.setHeader('content-type', 'application/json').end(future));
  const follower = stand({ t, onTestFinished }, 'second');
  await setTimeout(brief.leaseDurationMs + 1000);
  expect([leader.isLeading(), follower.isLeading()]).toEqual([true, false]);
});

const defaults = { leaseDurationMs: undefined, renewDeadlineMs: undefined, retryPeriodMs: undefined };

test.for([2800, 4500])(
  'at %i ms of latency a leader renews with one write',
  async (ms, { t, expect, onTestFinished }) => {
    const leader = stand({ t, onTestFinished }, 'only', defaults);
    await leader.won;
    const reads = t.proxy.sent(/^GET \S+leases\/lead/).length;
    const mend = t.proxy.inject(/leases/, faults.delay(ms), Infinity);
    expect(await Promise.race([leader.lost, setTimeout(20_000, 'kept')])).toBe('kept');
    expect(t.proxy.sent(/^GET \S+leases\/lead/)).toHaveLength(reads);
    mend();
  },
);

test('a leader whose renewal is overdue stops writing, and goes on once it succeeds', async ({
  t,
  expect,
  onTestFinished,
}) => {
  const leader = stand({ t, onTestFinished }, 'only', {
    leaseDurationMs: 9000,
    renewDeadlineMs: 5000,
    retryPeriodMs: 3000,
  });
  await leader.won;
  const mend = t.proxy.inject(/leases/, faults.status(500), Infinity);
  await expect.poll(() => leader.isLeading()).toBe(false);
  mend();
  await expect.poll(() => leader.isLeading()).toBe(true);
});

test.for([
  ['edited', (t) => t.admin.patch(leases, t.ref('lead'), { metadata: { labels: { a: 'b' } } })],
  ['deleted', (t) => t.admin.delete(leases, t.ref('lead'))],
])('a leader keeps a Lease that is %s', async ([, change], { t, expect, onTestFinished }) => {
  const leader = stand({ t, onTestFinished }, 'only');
  await leader.won;
  await change(t);
  expect(await Promise.race([leader.lost, setTimeout(brief.leaseDurationMs, 'kept')])).toBe('kept');
});

test('a leader does not write over another holder', async ({ t, expect, onTestFinished }) => {
  const leader = stand({ t, onTestFinished }, 'first');
  await leader.won;
  await t.admin.patch(leases, t.ref('lead'), { spec: { holderIdentity: 'second' } });
  await leader.lost;
  expect(t.logged).toContain('Lost the Lease: "second" holds it now.');
  expect((await t.admin.get(leases, t.ref('lead'))).spec.holderIdentity).toBe('second');
});
