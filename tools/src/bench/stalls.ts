// Inputs that could stall the manager, each at a tenth of its size and at its full size.
import assert from 'node:assert/strict';
import { batchJob } from '@sluice/adapter-batch-job';
import { leaderWorkerSet } from '@sluice/adapter-leaderworkerset';
import { pod } from '@sluice/adapter-pod';
import { statefulSet } from '@sluice/adapter-statefulset';
import { HOSTNAME_LABEL, Keys, findCondition, isTrue, kinds } from '@sluice/api';
import type { ConfigurationInput, KubeObject, Pod, PodTemplate, Workload } from '@sluice/api';
import { referenceTo, setIn, type Adapter } from '@sluice/core/internal';
import { Metrics } from '../../../packages/manager/src/metrics/metrics.ts';
import { pendingWorkloads } from '../../../packages/manager/src/visibility/pending.ts';
import { COSTLY, DEVICE_SETTINGS, SELECTORS, claimTemplate, deviceClass, slice } from './devices.ts';
import { milliseconds, whole, type Benchmark } from './measure.ts';
import { MeteredManager, type Cost } from './metered-manager.ts';
import { node, SETTINGS } from './nodes.ts';
import { baseObjects, queueOf, workload } from './objects.ts';

type Costs = Record<string, Cost>;

const namespace = 'bench';
const times = <T>(length: number, make: (index: number) => T): T[] => Array.from({ length }, (_, index) => make(index));
const containers = [{ name: 'main', image: 'example.com/work:1', resources: { requests: { cpu: '1' } } }];
const QUEUED = { [Keys.queueName]: 'main' };
const RUNNING = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };

class Site extends MeteredManager {
  readonly #adapters: readonly Adapter[];

  constructor(adapters: readonly Adapter[], objects: readonly KubeObject[], settings: ConfigurationInput = {}) {
    super(adapters, { integrations: { frameworks: adapters.map(({ name }) => name) }, ...settings });
    this.#adapters = adapters;
    for (const object of [...baseObjects(), ...objects]) this.put(object);
    this.onStored = (plural, object) => {
      const { metadata, spec, status } = object as Pod;
      if (plural !== 'pods' || spec.schedulingGates?.length || status?.phase !== 'Pending') return;
      const nodeName = spec.nodeSelector?.[HOSTNAME_LABEL] ?? 'node';
      this.later(50, () => this.patch(plural, metadata.name, { spec: { nodeName }, status: RUNNING }));
    };
  }

  put<T extends KubeObject>(object: T): KubeObject {
    const all = [...Object.values(kinds), ...this.#adapters.map(({ kind }) => kind)];
    return this.store(all.find(({ kind }) => kind === object.kind)!.plural, object);
  }

  patch(plural: string, name: string, patch: object): void {
    this.store(plural, { ...patch, metadata: { name, namespace } });
  }

  /** Makes so many changes, at 1,000 a second. */
  stream(count: number, change: (index: number) => unknown, isDone: () => boolean): Promise<Cost> {
    let made = 0;
    const next = (): void => {
      for (const end = Math.min(count, made + 10); made < end; made++) change(made);
      if (made < count) this.later(10, next);
    };
    this.later(0, next);
    return this.settle(undefined, () => made === count && isDone());
  }

  start(): Promise<Cost> {
    const { runtime } = this.controller;
    return this.settle(
      () => this.controller.lead(),
      () => runtime.scheduling.isRunning && runtime.reconcilers.queue.stats().unplanned === 0,
    );
  }

  count(condition: string): number {
    return this.all<Workload>('workloads').filter((one) => isTrue(one, condition)).length;
  }

  running(): number {
    return this.all<Pod>('pods').filter(({ status }) => status?.phase === 'Running').length;
  }
}

/** A Pod as the webhook leaves it. */
function gatedPod(name: string, labels: object, annotations: object, more: object = {}): Pod {
  const metadata = {
    name,
    namespace,
    labels: { [Keys.managed]: 'true', ...labels },
    annotations: { [Keys.roleHash]: 'main', ...annotations },
    ...more,
  };
  const spec = { containers, schedulingGates: [{ name: Keys.admissionGate }, { name: Keys.topologyGate }] };
  return { apiVersion: 'v1', kind: 'Pod', metadata, spec, status: { phase: 'Pending' } };
}

/** Creates the Pods, which are called `p-0` and so on, waits until all run, and has one succeed. */
async function runPods(site: Site, size: number, podAt: (index: number) => Pod): Promise<Costs> {
  const started = await site.stream(
    size,
    (index) => site.put(podAt(index)),
    () => site.running() === size,
  );
  await site.settle();
  await site.settle();
  const ended = await site.stream(
    1,
    () => site.patch('pods', 'p-0', { status: { phase: 'Succeeded' } }),
    () => true,
  );
  return { 'from the first Pod until all run': started, 'one Pod ends': ended };
}

async function podGroup(size: number): Promise<Costs> {
  const site = new Site([pod], queueOf('main', size));
  await site.start();
  const [labels, annotations] = [{ ...QUEUED, [Keys.podGroupName]: 'group' }, { [Keys.podGroupTotalCount]: `${size}` }];
  const costs = await runPods(site, size, (i) =>
    gatedPod(`p-${i}`, labels, annotations, { finalizers: [Keys.managed] }),
  );
  const ended = await site.stream(
    size,
    (index) => site.patch('pods', `p-${index}`, { status: { phase: 'Succeeded' } }),
    () => site.all('pods').every(({ metadata }) => !metadata.finalizers?.length),
  );
  assert.equal(site.count('Finished'), 1);
  return { ...costs, 'all end': ended };
}

async function placedJob(size: number): Promise<Costs> {
  const site = new Site([batchJob], [...SETTINGS, ...times(size / 8, (index) => node(index))]);
  await site.start();
  const annotations = { [Keys.podSetUnconstrainedTopology]: 'true' };
  const template = { metadata: { annotations }, spec: { containers } };
  const spec = { suspend: true, parallelism: size, completions: size, completionMode: 'Indexed', template };
  const metadata = { name: 'job', namespace, labels: { [Keys.queueName]: 'gpu' } };
  type Job = KubeObject & { spec: { suspend: boolean; template: PodTemplate } };
  const job = (): Job => site.all<Job>('jobs')[0]!;
  const submit = (): unknown => site.put({ apiVersion: 'batch/v1', kind: 'Job', metadata, spec });
  const admitted = await site.stream(1, submit, () => !job().spec.suspend);
  const { metadata: own, spec: podSpec = {} } = job().spec.template;
  const ownerReferences = [{ ...referenceTo(job()), controller: true }];
  const costs = await runPods(site, size, (index) => {
    const labels = { ...own?.labels, 'batch.kubernetes.io/job-completion-index': `${index}` };
    const metadata = { ...own, name: `p-${index}`, namespace, labels, ownerReferences };
    return { apiVersion: 'v1', kind: 'Pod', metadata, spec: podSpec, status: { phase: 'Pending' } };
  });
  return { admission: admitted, ...costs };
}

async function serving(
  adapter: Adapter,
  size: number,
  specOf: (template: object) => object,
  labelsAt: (index: number) => object,
): Promise<Costs> {
  const site = new Site([adapter], queueOf('main', size));
  await site.start();
  const annotations = { [Keys.podSuspendingParent]: adapter.name, [Keys.podGroupServing]: 'true' };
  const { apiVersion, kind } = adapter.kind;
  const spec = specOf({ metadata: { annotations }, spec: { containers } });
  const set = site.put({ apiVersion, kind, metadata: { name: 'set', namespace, labels: QUEUED }, spec });
  const ownerReferences = [{ ...referenceTo(set), controller: true }];
  return runPods(site, size, (index) => gatedPod(`p-${index}`, labelsAt(index), annotations, { ownerReferences }));
}

const largeStatefulSet = (size: number): Promise<Costs> =>
  serving(
    statefulSet,
    size,
    (template) => ({ replicas: size, template }),
    () => ({}),
  );

const largeLeaderWorkerSet = (size: number): Promise<Costs> =>
  serving(
    leaderWorkerSet,
    size,
    (workerTemplate) => ({ replicas: size / 10, leaderWorkerTemplate: { size: 10, workerTemplate } }),
    (index) => ({
      'leaderworkerset.sigs.k8s.io/name': 'set',
      'leaderworkerset.sigs.k8s.io/group-index': `${Math.floor(index / 10)}`,
    }),
  );

async function backlog(size: number): Promise<Costs> {
  const site = new Site([], [...queueOf('main', 0), ...times(size, (i) => workload(i, 'main', 1, (i * 7919) % 13))]);
  const { runtime } = site.controller;
  const metrics = new Metrics(runtime);
  const isPlanned = (): boolean => runtime.reconcilers.queue.stats().unplanned === 0;
  const edit = (object: KubeObject): Promise<Cost> => site.stream(1, () => site.put(object), isPlanned);
  const limits = [{ type: 'Container', default: { 'ephemeral-storage': '1Gi' } }];
  const range = { apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'defaults', namespace }, spec: { limits } };
  const parameters = new URLSearchParams({ offset: `${size - 1000}` });
  return {
    'the first list': await site.start(),
    'a scrape': await site.settle(() => metrics.scrapeInSlices('leader')),
    'the last page of the queue': await site.settle(() => pendingWorkloads(runtime, { name: 'main', parameters })),
    'a namespace edit': await edit(setIn(baseObjects()[0], ['metadata', 'labels'], { team: 'a' })),
    'a ClusterQueue edit': await edit(queueOf('main', 1, { queueingStrategy: 'StrictFIFO' })[0]),
    'a new LimitRange': await edit(range),
  };
}

async function manyQueues(size: number): Promise<Costs> {
  const queues = times(size, (index) => queueOf(`q${index}`, 1, { cohortName: `c${index % 20}` })).flat();
  const workloads = times(50 * size, (index) => workload(index, `q${index % size}`, 1));
  const site = new Site([], [...queues, ...workloads], { metrics: { enableClusterQueueResources: true } });
  const metrics = new Metrics(site.controller.runtime);
  const start = await site.start();
  await site.settle(undefined, () => site.count('Admitted') === size);
  const scrape = (): Promise<Cost> => site.settle(() => metrics.scrapeInSlices('leader'));
  return { 'the first list': start, 'the first scrape': await scrape(), 'the next': await scrape() };
}

async function selectors(size: number): Promise<Costs> {
  const resourceGroups = [
    {
      coveredResources: ['cpu', 'memory', 'gpus'],
      flavors: [
        { name: 'default', resources: ['cpu', 'memory', 'gpus'].map((name) => ({ name, nominalQuota: '1E' })) },
      ],
    },
  ];
  const objects = [...queueOf('main', 0, { resourceGroups }), deviceClass(), ...times(size / 8, (i) => slice(i))];
  const site = new Site([], objects, DEVICE_SETTINGS);
  await site.start();
  let made = 0;
  function submit(...claims: string[][]): void {
    const templates = claims.map((expressions, i) => site.put(claimTemplate(`claim-${made}-${i}`, expressions)));
    const named = templates.map(({ metadata: { name } }) => ({ name, resourceClaimTemplateName: name }));
    site.put(setIn(workload(made++, 'main', 1), ['spec', 'podSets', 0, 'template', 'spec', 'resourceClaims'], named));
  }
  const isIdle = (): boolean => site.controller.runtime.devices.charger.isIdle;
  const after = (count: number, change: (index: number) => unknown): Promise<Cost> =>
    site.stream(count, change, isIdle);
  const usual = Object.values(SELECTORS);
  const distinct = (expression: string, id: number): string => `${expression} && ${id} >= 0`;
  const costs = {
    'four usual selectors': await after(1, () => submit(usual)),
    'one more with those': await after(1, () => submit(usual)),
    '320 costly selectors': await after(1, () =>
      submit(...times(10, (claim) => times(32, (i) => distinct(COSTLY, claim * 32 + i)))),
    ),
    '320 usual selectors': await after(1, () =>
      submit(...times(10, (claim) => times(32, (i) => distinct(usual[0]!, claim * 32 + i)))),
    ),
    '20 Workloads just under the limit': await after(20, (id) =>
      submit(times(16, (i) => distinct(usual[0]!, 1000 + id * 16 + i))),
    ),
    'one slice changes under those': await after(1, () => site.put(slice(1, 7))),
    'a tenth of the slices change': await after(Math.ceil(size / 80), (index) => site.put(slice(index, 6))),
  };
  const refused = site
    .all<Workload>('workloads')
    .filter((one) => /too many steps/.test(findCondition(one, 'Requeued')?.message ?? ''));
  assert.deepEqual([site.count('Admitted'), refused.length], [22, 2]);
  return {
    ...costs,
    'a Workload and template a device': await after(size, () => submit([usual[0]!])),
    'one slice changes under all': await after(1, () => site.put(slice(1, 5))),
  };
}

const benchmark = (name: string, things: string, size: number, run: (size: number) => Promise<Costs>): Benchmark => ({
  name: `stalls-${name}`,
  about: `the whole manager with ${whole(size / 10)} and ${whole(size)} ${things}`,
  onRequest: true,
  async run() {
    const [small, large] = [await run(size / 10), await run(size)];
    const figures = Object.entries(large).map(([label, { ms, longestTurn }]) => {
      const tenth = small[label]!.ms;
      const growth =
        `${milliseconds(tenth)} and ${milliseconds(ms)}` + (tenth >= 10 ? ` (${(ms / tenth).toFixed(1)} times)` : '');
      return [label, `${growth}; longest turn ${milliseconds(longestTurn)}`] as const;
    });
    return Object.fromEntries(figures);
  },
});

export const stallBenchmarks: readonly Benchmark[] = [
  benchmark('devices', 'devices', 10_000, selectors),
  benchmark('pod-group', 'Pods in one group', 10_000, podGroup),
  benchmark('topology', 'Pods in one Job, on a topology', 10_000, placedJob),
  benchmark('statefulset', 'Pods in one StatefulSet', 10_000, largeStatefulSet),
  benchmark('leaderworkerset', 'Pods in one LeaderWorkerSet, in groups of 10', 10_000, largeLeaderWorkerSet),
  benchmark('backlog', 'Workloads that wait in one queue', 100_000, backlog),
  benchmark('queues', 'queues of 50 Workloads each', 1000, manyQueues),
];
