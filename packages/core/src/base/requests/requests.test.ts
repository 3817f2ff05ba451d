import { expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { flavor, podSet, queue, workload } from '../../../test/manifests.ts';

const container = (resources, rest = {}) => ({ name: 'c', resources, ...rest });
const cpu = (amount) => ({ requests: { cpu: amount } });
const sidecar = (amount) => container(cpu(amount), { restartPolicy: 'Always' });
const limitRange = (name, ...limits) => ({
  apiVersion: 'v1',
  kind: 'LimitRange',
  metadata: { name },
  spec: { limits },
});
const gvisor = (amount) => ({
  apiVersion: 'node.k8s.io/v1',
  kind: 'RuntimeClass',
  metadata: { name: 'gvisor' },
  overhead: { podFixed: { cpu: amount } },
});
const roomy = [flavor('f'), ...queue('q', { f: { cpu: '1E', memory: '100E', credits: '1k' } })];
const usageOf = (cluster) => cluster.get('w').status?.admission?.podSetAssignments[0].resourceUsage;

test.each([
  {
    name: 'containers add up',
    pod: { containers: [container(cpu(1)), container(cpu('500m'))] },
    want: { cpu: '1500m' },
  },
  {
    name: 'a limit stands in for a request',
    pod: { containers: [container({ limits: { cpu: 2 } })] },
    want: { cpu: '2' },
  },
  { name: 'a large init container decides', pod: { initContainers: [container(cpu(3))] }, want: { cpu: '3' } },
  { name: 'a sidecar runs beside the containers', pod: { initContainers: [sidecar(2)] }, want: { cpu: '3' } },
  {
    name: 'an init container runs beside earlier sidecars only',
    pod: { initContainers: [sidecar(1), container(cpu(5)), sidecar(2)] },
    want: { cpu: '6' },
  },
  { name: 'a pod-level request replaces the sum', pod: { resources: cpu(4) }, want: { cpu: '4' } },
  { name: 'a pod-level request is at least the sum', pod: { resources: cpu('100m') }, want: { cpu: '1' } },
  { name: 'overhead counts', pod: { overhead: { cpu: '250m' } }, want: { cpu: '1250m' } },
  { name: 'a RuntimeClass adds overhead', pod: { runtimeClassName: 'gvisor' }, with: [gvisor(1)], want: { cpu: '2' } },
  { name: 'a missing RuntimeClass adds none', pod: { runtimeClassName: 'gvisor' }, want: { cpu: '1' } },
  {
    name: 'fractions round up for each Pod',
    requests: { cpu: '1u', memory: '100m' },
    count: 3,
    want: { cpu: '3m', memory: '3' },
  },
  { name: 'bytes take a binary suffix', requests: { memory: '0.5Gi' }, count: 3, want: { memory: '1536Mi' } },
  { name: 'a negative request mints no quota', requests: { cpu: -5 }, want: { cpu: '0' } },
  { name: 'none of an uncovered resource is skipped', requests: { cpu: 1, gpu: 0 }, want: { cpu: '1' } },
  {
    name: 'the first LimitRange default fills a missing request',
    with: [
      limitRange('b', { type: 'Container', defaultRequest: { memory: '2Gi' } }),
      limitRange('a', { type: 'Container', defaultRequest: { memory: '1Gi' } }),
    ],
    want: { cpu: '1', memory: '1Gi' },
  },
  {
    name: 'a stated limit goes before a LimitRange default',
    pod: { containers: [container({ limits: { cpu: 2 } })] },
    with: [limitRange('a', { type: 'Container', defaultRequest: { cpu: 1 } })],
    want: { cpu: '2' },
  },
  {
    name: 'an excluded resource is not charged, but still is transformed',
    requests: { 'example.com/gpu': 2, 'example.com/slices': 3 },
    resources: {
      excludeResourcePrefixes: ['example.com/'],
      transformations: [{ input: 'example.com/gpu', multiplyBy: 'example.com/slices', outputs: { credits: 10 } }],
    },
    want: { credits: '60' },
  },
  {
    name: 'outputs add to what is retained, and a replaced input goes',
    requests: { cpu: 1, gpu: 2 },
    resources: { transformations: [{ input: 'gpu', strategy: 'Replace', outputs: { cpu: '500m', credits: 1 } }] },
    want: { cpu: '2', credits: '2' },
  },
  {
    name: 'IgnoreUndeclared skips what the queue does not cover',
    requests: { cpu: 1, gpu: 2 },
    resources: { quotaCheckStrategy: 'IgnoreUndeclared' },
    want: { cpu: '1' },
  },
  {
    name: 'the largest amount is exact',
    requests: { memory: `${2n ** 63n - 1n}` },
    want: { memory: '9223372036854775807' },
  },
])('$name', ({ requests = { cpu: 1 }, pod, count, with: objects = [], resources, want }) => {
  const cluster = new Cluster({ resources }, roomy, objects);
  cluster.submit(workload('w', 'q', [podSet(requests, { pod, count })]));
  expect(usageOf(cluster)).toEqual(want);
});

test.each([
  { name: 'a request above its limit', resources: { ...cpu(2), limits: { cpu: 1 } }, says: 'above its limit of 1' },
  {
    name: 'a container above the max',
    limit: { type: 'Container', max: { cpu: 1 } },
    says: 'above the LimitRange max',
  },
  { name: 'a Pod below the min', limit: { type: 'Pod', min: { cpu: 3 } }, says: 'below the LimitRange min' },
])('$name is Misconfigured', ({ resources = cpu(2), limit, says }) => {
  const cluster = new Cluster({}, roomy, limit ? limitRange('a', limit) : []);
  cluster.submit(workload('w', 'q', [podSet({}, { pod: { containers: [container(resources)] } })]));
  expect(cluster.why('w')).toEqual({ reason: 'Misconfigured', message: expect.stringContaining(says) });
});

test('a total too large to store takes no quota, and is not retried', () => {
  const cluster = new Cluster({}, roomy);
  expect(cluster.submit(workload('w', 'q', [podSet({ memory: '5E' }, { count: 2 })])).admitted).toEqual([]);
  expect(cluster.why('w').reason).toBe('UnrecordableResourceUsage');
  expect(cluster.scheduler.cycle(cluster.now)).toBeUndefined();
});

test('sums past 2^63 do not wrap', () => {
  const cluster = new Cluster({}, flavor('f'), queue('q', { f: { memory: '20E' } }));
  const huge = ['a', 'b', 'c'].map((name) => workload(name, 'q', { memory: '9E' }));
  expect(cluster.submit(huge).admitted).toEqual(['a', 'b']);
  expect(cluster.reserved('q')).toEqual({ 'f/memory': '17578125000000000Ki' });
});

test('a pod set whose requests are all skipped does not hold up the next', () => {
  const cluster = new Cluster({ resources: { quotaCheckStrategy: 'IgnoreUndeclared' } }, roomy);
  cluster.submit(workload('w', 'q', [podSet({ gpu: 1 }, { name: 'a' }), podSet({ cpu: 1 }, { name: 'b' })]));
  expect(cluster.flavorsOf('w')).toEqual([undefined, 'f']);
});

test('a Workload with only limits is admitted once an edit makes it fit', () => {
  const limited = (amount) =>
    workload('w', 'q', [podSet({}, { pod: { containers: [container({ limits: { cpu: amount } })] } })]);
  const cluster = new Cluster({}, flavor('f'), queue('q', { f: { cpu: 2 } }));
  expect(cluster.submit(limited(3)).admitted).toEqual([]);
  expect(cluster.submit(limited(2)).admitted).toEqual(['w']);
});

test('a waiting Workload follows its defaults, and one that has quota keeps its charge', () => {
  const cluster = new Cluster({}, flavor('f'), queue('q', { f: { cpu: 2 } }), gvisor(2));
  cluster.submit(workload('w', 'q', [podSet({ cpu: 1 }, { pod: { runtimeClassName: 'gvisor' } })]));
  expect(cluster.submit(gvisor(1)).admitted).toEqual(['w']);
  cluster.submit(gvisor(0));
  expect(cluster.reserved('q')).toEqual({ 'f/cpu': '2' });
});

test('requests after a backoff still include limits, defaults and overhead', () => {
  const cluster = new Cluster(
    {},
    roomy,
    gvisor(1),
    limitRange('a', { type: 'Container', defaultRequest: { memory: '1Gi' } }),
  );
  const pod = { runtimeClassName: 'gvisor', containers: [container({ limits: { cpu: 2 } })] };
  cluster.run(workload('w', 'q', [podSet({}, { pod })]));
  cluster.patch('w', { requeueState: { requeueAt: '2030-01-01T00:00:00Z' } }).release('w');
  expect(cluster.settle().admitted).toEqual([]);
  cluster.patch('w', { requeueState: undefined }).settle();
  expect(usageOf(cluster)).toEqual({ cpu: '3', memory: '1Gi' });
});

test('reclaimable Pods lower the charge, which returns even beyond the quota', () => {
  const cluster = new Cluster({}, flavor('f'), queue('q', { f: { cpu: 3 } }));
  cluster.run(workload('w', 'q', [podSet({ cpu: 1 }, { count: 3 })])).submit(workload('next', 'q', { cpu: 2 }));
  expect(cluster.patch('w', { reclaimablePods: [{ name: 'main', count: 2 }] }).settle().admitted).toEqual(['next']);
  expect(cluster.patch('w', { reclaimablePods: [] }).reserved('q')).toEqual({ 'f/cpu': '5' });
});
