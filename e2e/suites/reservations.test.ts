// Reservations in the running manager, and through the commands and the dashboard. The tests run in order.
/** @module-tag own-manager */
/** @module-tag simulated-nodes */
import { readFileSync } from 'node:fs';

import { parseDocuments } from '@sluice/api';

import { launchBrowser, openTab } from '../harness/browser.ts';
import { repository, run, sluice } from '../harness/cli.ts';
import { serve } from '../harness/dashboard.ts';
import { suite } from '../harness/suite.ts';
import { HOSTNAME, clusterQueue, condition, flavor, job, localQueue, node, range, topology } from '../lib/objects.ts';

const test = suite();
const inOrder = { concurrent: false };
const [GPU, RACK] = ['nvidia.com/gpu', 'example.com/rack'];
const [, example] = /```yaml\n(.*?)```/s.exec(readFileSync(`${repository}docs/reservations.md`, 'utf8'));
const [deadline, firmware] = parseDocuments(example, 'reservations.md');

const inSeconds = (seconds) => `${new Date(Date.now() + seconds * 1000).toISOString().slice(0, 19)}Z`;
const edited = (reservation, spec) => ({ ...reservation, spec: { ...reservation.spec, ...spec } });
const waits = (t, object) => t.workloadReaches(object, 'QuotaReserved', 'False', 'WaitingForReservation');

test(
  "the manual's example drains for a team, and its window opens across a restart",
  inOrder,
  async ({ t, expect }) => {
    const ask = async (...args) => (await run([...sluice, ...args, `--kubeconfig=${t.cluster.kubeconfig}`])).stdout;
    const gang = (name, queue, pods) => job(name, queue, { [GPU]: 8 }, { pods });
    const cohort = { cohortName: 'research' };
    await t.create(
      ...range(12).map((i) => node(`n${i}`, { pool: 'h100', [RACK]: `r${i >> 1}` }, { [GPU]: 8, pods: 10 })),
      topology('racks', [RACK, HOSTNAME]),
      flavor('h100', { nodeLabels: { pool: 'h100' }, topologyName: 'racks' }),
      clusterQueue('vision', { h100: { [GPU]: { nominalQuota: 16, borrowingLimit: 0 } } }, cohort),
      clusterQueue('speech', { h100: { [GPU]: 80 } }, cohort),
      localQueue('vision', 'vision'),
      localQueue('speech', 'speech'),
    );
    await t.refused(t.create(edited(firmware, { schedule: '0 25 * * *' })), /spec.schedule: is out of range/);
    await t.refused(t.create(edited(firmware, { timeZone: 'Berlin' })), /spec.timeZone: must be the name/);
    const old = await t.create(gang('old', 'speech', 5));
    await t.admitted(old);
    await t.create(deadline, firmware);
    expect((await t.reaches(firmware, 'Active')).status.nodes).toBe(2);

    // The example's own dates pass, and its Saturday may be today.
    await t.patch(deadline, { spec: { start: inSeconds(3600) } });
    await t.patch(firmware, { spec: { schedule: `0 6 * * ${(new Date().getUTCDay() + 3) % 7}` } });
    await t.eventually(async () => expect((await t.get(deadline)).status.inTheWay.count).toBe(1));
    const [held, own] = [await t.create(gang('held', 'speech', 1)), await t.create(gang('train', 'vision', 7))];
    await Promise.all([waits(t, held), waits(t, own)]);
    const [explanation, findings] = await Promise.all([ask('explain', 'job/train', '-n', t.namespace), ask('doctor')]);
    expect(explanation).toMatch(/Expected start: by .*, when the window of Reservation deadline-week opens/);
    expect(findings).toMatch(/job-old.* in the way of Reservation deadline-week/);
    await t.eventually(async () => {
      const labels = expect.objectContaining({ reservation: 'deadline-week', state: 'waiting' });
      expect(await t.metrics()).toContainEqual({ name: 'sluice_reservation_workloads', labels, value: 2 });
    });

    using dashboard = await serve(t.cluster.kubeconfig);
    await using browser = await launchBrowser();
    await using tab = await openTab(browser, dashboard.url);
    await tab.page.goto('/reservations');
    await tab.shows(/job\/held.*job\/train.*In its way: 1.*job\/old/, '#reservation-deadline-week');
    expect(await tab.page.locator('.track .window').count()).toBe(2);
    expect([await tab.violations(), tab.errors]).toEqual([[], []]);

    await t.patch(deadline, { spec: { start: inSeconds(3) } });
    await t.manager.stop('SIGKILL');
    await t.manager.start();
    await t.admitted(own);
    await t.reaches(deadline, 'Open');
    await waits(t, held);
    expect(condition(await t.workloadOf(old), 'Evicted')).toBeUndefined();
  },
);

test('Evict stops a job before the window, and it runs again afterwards', inOrder, async ({ t, expect }) => {
  await t.queue({ cpu: 2 });
  await t.create(node('plain', {}, { cpu: 4, pods: 10 }));
  const manifest = job('victim', 'main', { cpu: 2 });
  manifest.spec.template.spec.terminationGracePeriodSeconds = 1;
  const victim = await t.create(manifest);
  await t.running('job-name=victim', 1);
  const targetRef = { kind: 'ClusterQueue', name: t.name('cq') };
  const spec = { targetRef, flavor: t.name('default'), resources: { cpu: 1 }, start: inSeconds(7), duration: '2s' };
  const window = await t.create({ ...firmware, metadata: { name: 'brief' }, spec: { ...spec, policy: 'Evict' } });
  const evicted = condition(await waits(t, victim), 'Evicted');
  expect(evicted.reason).toBe('Reservation');
  expect(Date.parse(evicted.lastTransitionTime)).toBeLessThan(Date.parse(spec.start));
  const again = condition(await t.admitted(victim), 'Admitted');
  expect(Date.parse(again.lastTransitionTime)).toBeGreaterThanOrEqual(Date.parse(spec.start) + 2000);
  await t.reaches(window, 'Active', 'False', 'Ended');
});

test('a manager runs without the CRD', inOrder, async ({ t }) => {
  await t.manager.stop('SIGKILL');
  await t.kubectl(['delete', 'crd', 'reservations.sluice.dev']);
  await t.manager.start();
  await t.queue({ cpu: 1 });
  await t.admitted(await t.create(job('plain', 'main', { cpu: 1 })));
});
