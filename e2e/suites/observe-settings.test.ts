// Settings that change what is reported, and Configuration files that must not start.
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { pendingInClusterQueue, reports, simpleWorkload } from '../lib/observing.ts';
import { job, localQueue, range } from '../lib/objects.ts';

const config = {
  featureGates: { CustomMetricLabels: true, PriorityBoost: true, WorkloadLevelWaitForPodsReady: true },
  admissionFairSharing: { usageHalfLifeTime: '1h' },
  metrics: {
    localQueueMetrics: { enable: true, localQueueSelector: { matchLabels: { watched: 'yes' } } },
    customLabels: [{ name: 'tier', sourceKind: 'Workload', trackedValues: ['gold', 'silver'] }],
  },
};

const test = suite({ config });

test(
  'a LocalQueue has metrics only while it matches the selector, and resource gauges are opt-in',
  { concurrent: false },
  async ({ t }) => {
    await t.queue({ cpu: 1 });
    await t.admitted(await t.create(simpleWorkload('runs', 'main', 1)));
    const [cq, running] = [
      { cluster_queue: t.name('cq') },
      ['kueue_local_queue_reserving_active_workloads', { namespace: t.namespace }],
    ];
    await reports(t, ['kueue_admitted_active_workloads', cq, 1], running, ['kueue_cluster_queue_nominal_quota', cq]);
    await t.patch(localQueue('main'), { metadata: { labels: { watched: 'yes' } } });
    await reports(t, [...running, 1]);
    await t.patch(localQueue('main'), { metadata: { labels: { watched: 'no' } } });
    await reports(t, running);
  },
);

test(
  'a custom label follows a relabelled Workload, and leaves no count behind',
  { concurrent: false },
  async ({ t }) => {
    await t.queue({ cpu: 1 });
    const runs = await t.create({
      ...simpleWorkload('runs', 'main', 1),
      metadata: { name: 'runs', labels: { tier: 'gold' } },
    });
    const active = (labels, count) => [
      'kueue_admitted_active_workloads',
      { cluster_queue: t.name('cq'), ...labels },
      count,
    ];
    await reports(t, active({ custom_tier: 'gold' }, 1));
    await t.patch(runs, { metadata: { labels: { tier: 'silver' } } });
    await reports(t, active({ custom_tier: 'silver' }, 1), active({}, 1));
    await t.delete(runs);
    await t.eventually(async () => {
      const left = (await t.metrics()).filter(
        (m) => m.name === active()[0] && m.labels.cluster_queue === t.name('cq') && m.value !== 0,
      );
      assert.deepEqual(left, []);
    });
  },
);

test(
  'under usage-based admission the visibility API gives the same order on every call',
  { concurrent: false },
  async ({ t }) => {
    await t.queue({ cpu: 0 }, { admissionScope: { admissionMode: 'UsageBasedAdmissionFairSharing' } });
    await t.create(localQueue('side', t.name('cq')));
    await Promise.all(range(8).map((i) => t.create(simpleWorkload(`w${i}`, i % 2 ? 'main' : 'side', 1))));
    const order = async () =>
      (await t.api.request('GET', pendingInClusterQueue(t.name('cq')))).items.map((i) => i.metadata.name);
    await t.eventually(async () => assert.equal((await order()).length, 8), 45);
    const first = await order();
    await t.consistently(async () => assert.deepEqual(await order(), first));
  },
);

test(
  'the manager refuses to start on a faulty Configuration, and names the fault',
  { concurrent: false },
  async ({ t }) => {
    const faults = [
      [{ waitForPodReady: {} }, /waitForPodReady/],
      [{ featureGates: { NoSuchGate: true } }, /NoSuchGate/],
      [{ integrations: { frameworks: ['batch/jobs'] } }, /integrations\.frameworks/],
      [{ managedJobsNamespaceSelector: {} }, /managedJobsNamespaceSelector/],
      [{ multiKueue: { workerLostTimeout: '-1s' } }, /multiKueue\.workerLostTimeout/],
    ];
    await t.manager.stop();
    for (const [fields, pattern] of faults) await assert.rejects(t.manager.start(fields), pattern);
    await t.manager.start();
  },
);

test('gates that are off by default reach the webhooks and the life cycle', { concurrent: false }, async ({ t }) => {
  await t.queue({ cpu: 1 });
  const metadata = { name: 'boosted', annotations: { 'kueue.x-k8s.io/priority-boost': 'much' } };
  await t.refused(t.create({ ...simpleWorkload('boosted', 'main', 1), metadata }), /priority-boost/);
  const hasty = (timeoutSeconds) =>
    job(
      'hasty',
      'main',
      { cpu: 1 },
      {
        annotations: { 'kueue.x-k8s.io/wait-for-pods-ready': JSON.stringify({ timeoutSeconds }) },
        template: { nodeSelector: { nowhere: 'true' } },
      },
    );
  await t.refused(t.create(hasty(7201)), /wait-for-pods-ready.*from 1 to 7200/);
  await t.workloadReaches(await t.create(hasty(2)), 'Evicted', 'True', 'PodsReadyTimeout');
});
