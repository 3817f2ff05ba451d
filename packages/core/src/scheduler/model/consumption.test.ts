import { expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { flavor, localQueue, namespace, queue, workload } from '../../../test/manifests.ts';

const MINUTE = 60_000;
const BY_USAGE = { admissionScope: { admissionMode: 'UsageBasedAdmissionFairSharing' } };

function clusterWith({ cpu = 4, usageHalfLifeTime = '10m', spec = {}, resourceWeights, ...settings } = {}) {
  const config = {
    ...settings,
    admissionFairSharing: { usageHalfLifeTime, usageSamplingInterval: '10m', resourceWeights },
  };
  return new Cluster(
    config,
    flavor('f'),
    queue('q', { f: { cpu } }, { ...BY_USAGE, ...spec }),
    localQueue('a', 'q'),
    localQueue('b', 'q'),
  );
}

const jobs = (queueName, count) =>
  Array.from({ length: count }, (_, index) => workload(queueName + index, queueName, { cpu: 1 }));
const consumed = (cluster, name) =>
  cluster.scheduler.localQueueReport(`default/${name}`).fairSharing.admissionFairSharingStatus.consumedResources;

function having(consumedResources, manifest) {
  const admissionFairSharingStatus = { consumedResources, lastUpdate: '2026-01-01T00:00:00Z' };
  return { ...manifest, status: { fairSharing: { weightedShare: 0, admissionFairSharingStatus } } };
}

test('each reservation costs a penalty at once, so LocalQueues take turns', () => {
  expect(clusterWith().submit(jobs('a', 4), jobs('b', 4)).admitted).toEqual(['a0', 'b0', 'a1', 'b1']);
});

test('with the gate AdmissionFairSharing off, they go by age', () => {
  const cluster = clusterWith({ featureGates: { AdmissionFairSharing: false } });
  expect(cluster.submit(jobs('a', 4), jobs('b', 4)).admitted).toEqual(['a0', 'a1', 'a2', 'a3']);
});

test('quota counts from its reservation, though the Workload is not admitted', () => {
  const cluster = clusterWith().apply(workload('w', 'a', { cpu: 4 }));
  const [{ admission }] = cluster.decide();
  cluster.patch('w', { admission, conditions: { QuotaReserved: true } });
  cluster.scheduler.sampleUsage((cluster.now += 10 * MINUTE));
  expect(Number.parseFloat(consumed(cluster, 'a').cpu) / 1e9).toBeCloseTo(3, 1);
});

test('consumption moves halfway to what is held in each half-life', () => {
  const cluster = clusterWith().run(workload('w', 'a', { cpu: 4 }));
  const after = (minutes) => {
    cluster.scheduler.sampleUsage((cluster.now += minutes * MINUTE));
    return Number.parseFloat(consumed(cluster, 'a').cpu) / 1e9;
  };
  expect(after(10)).toBeCloseTo(3, 1);
  cluster.delete('w');
  expect(after(20)).toBeCloseTo(0.75, 1);
});

test('with a long half-life, small samples still add up', () => {
  const cluster = clusterWith({ usageHalfLifeTime: '876000h' }).run(workload('w', 'a', { cpu: '1m' }));
  for (let second = 0; second < 20_000; second++) cluster.scheduler.sampleUsage((cluster.now += 1000));
  expect(consumed(cluster, 'a')).toEqual({ cpu: '5n' });
});

test('a reservation that is taken back costs nothing', () => {
  const cluster = clusterWith({ cpu: 1 }).apply(jobs('a', 1), jobs('b', 1));
  expect(cluster.decide()).toMatchObject([{ workload: 'default/a0' }]);
  cluster.scheduler.retract('default/a0');
  expect(cluster.decide()).toMatchObject([{ workload: 'default/a0' }]);
});

test('the order resumes from the stored status, puts weight 0 last, and is the same on every call', () => {
  const cluster = clusterWith({ cpu: 0 });
  cluster.apply(localQueue('zero', 'q', { fairSharing: { weight: 0 } }), having({ cpu: 9 }, localQueue('busy', 'q')));
  cluster.submit(jobs('zero', 1), jobs('busy', 1), jobs('b', 1), jobs('a', 1));
  const order = ['b0', 'a0', 'busy0', 'zero0'].map((name) => `default/${name}`);
  expect([cluster.scheduler.pendingInOrder('q'), cluster.scheduler.pendingInOrder('q')]).toEqual([order, order]);
});

const memoryCounter = { name: 'memory', driver: 'example.com', deviceSelector: { cel: { expression: 'true' } } };
const derived = {
  resources: {
    transformations: [{ input: 'example.com/slice', outputs: { 'example.com/vram': '5Gi', 'example.com/credits': 5 } }],
    deviceClassMappings: [
      { name: 'example.com/hbm', deviceClassNames: ['gpu'], sources: [{ counter: memoryCounter }] },
    ],
  },
};

test.each([
  { stored: { memory: '7Gi' }, isLighter: true },
  { stored: { memory: '9663676416' }, isLighter: false },
  { stored: { 'ephemeral-storage': '3Gi', 'hugepages-2Mi': '4Gi' }, isLighter: true },
  { stored: { memory: '9' }, settings: { resourceWeights: { memory: 1 } }, isLighter: false },
  { stored: { 'example.com/vram': '3Gi', 'example.com/hbm': '4Gi' }, settings: derived, isLighter: true },
  { stored: { 'example.com/credits': '9' }, settings: derived, isLighter: false },
])('bytes count by the GiB unless they have a weight: $stored against 8 GPUs', ({ stored, settings, isLighter }) => {
  const cluster = clusterWith({ cpu: 0, ...settings });
  cluster.apply(having({ 'nvidia.com/gpu': '8' }, localQueue('gpus', 'q')), having(stored, localQueue('other', 'q')));
  cluster.submit(jobs('gpus', 1), jobs('other', 1));
  expect(cluster.scheduler.pendingInOrder('q')[0]).toBe(isLighter ? 'default/other0' : 'default/gpus0');
});

test('the status stays in bytes', () => {
  const cluster = clusterWith().apply(having({ memory: '1073741824' }, localQueue('stored', 'q')));
  expect(consumed(cluster, 'stored')).toEqual({ memory: '1073741824' });
});

test('same-named LocalQueues of two namespaces rank their victims by their own usage', () => {
  const cluster = clusterWith({ cpu: 2, spec: { preemption: { withinClusterQueue: 'LowerPriority' } } });
  const metadata = { namespace: 'other' };
  cluster.apply(
    namespace('other'),
    having({ cpu: 9 }, { ...localQueue('a', 'q'), metadata: { name: 'a', ...metadata } }),
  );
  cluster.submit(workload('heavy', 'a', { cpu: 1 }, { metadata }));
  cluster.run(workload('light', 'a', { cpu: 1 }));
  expect(cluster.submit(workload('w', 'b', { cpu: 1 }, { priority: 1 })).preempted).toEqual({
    heavy: 'InClusterQueue',
  });
});
