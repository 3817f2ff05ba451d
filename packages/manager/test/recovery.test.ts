import { batchJob } from '@sluice/adapter-batch-job';
import { defaultConfiguration, holdsQuota, InvariantError, Keys, kinds } from '@sluice/api';
import { CycleError, Scheduler } from '@sluice/core/internal';
import { ApiError, silentLog } from '@sluice/kube';
import { afterEach, expect, test, vi } from 'vitest';

import { flavor, localQueue, namespace, queue } from '../../core/test/manifests.ts';
import { Controller } from '../src/controller.ts';
import { Metrics } from '../src/metrics/metrics.ts';
import { batchJobs, Cluster, Network, Operator, seriesIn } from './cluster/index.ts';

afterEach(() => vi.restoreAllMocks());

const QUOTA = 40;
const PRIORITY = 'kueue.x-k8s.io/priority-class';
const urgent = {
  apiVersion: kinds.Workload.apiVersion,
  kind: 'WorkloadPriorityClass',
  metadata: { name: 'urgent' },
  value: 9,
};

const job = (name, queueName, labels = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, labels: { [Keys.queueName]: queueName, ...labels } },
  spec: {
    suspend: true,
    template: {
      spec: { restartPolicy: 'Never', containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }] },
    },
  },
});
const jobs = (count, prefix, queueName, labels?) =>
  Array.from({ length: count }, (_, index) => job(`${prefix}-${index}`, queueName, labels));

/** Queues `a` and `b` share no cohort. `onAdmission` takes over sending the admissions of the `first` jobs. */
async function start({ onAdmission = (send, _timeline) => send() } = {}) {
  const cluster = new Cluster(1);
  const { store, timeline, dice } = cluster;
  new Operator(cluster, batchJobs);
  cluster.faults.isOn = cluster.kubelets.podsMayEnd = false;
  const network = new Network(cluster, () => {});
  const errors = [];
  const controller = new Controller({
    configuration: defaultConfiguration(),
    adapters: [batchJob],
    transport: {
      request(request) {
        const send = () => network.request(request);
        return request.body?.status?.admission && request.path.includes('first') ? onAdmission(send, timeline) : send();
      },
      watch: (request) => network.watch(request),
    },
    clock: timeline.clockWhile(() => true),
    random: dice.random,
    log: { ...silentLog, error: (message, fields) => errors.push({ message, ...fields }) },
  });
  const metrics = new Metrics(controller.runtime);
  void controller.lead();

  const holding = (name) =>
    store.list('workloads').filter((one) => holdsQuota(one) && one.status.admission.clusterQueue === name);
  let mostHeld = 0;
  const everAdmitted = new Set();
  store.listeners.add(({ plural, after }) => {
    if (plural !== 'workloads' || !holdsQuota(after)) return;
    everAdmitted.add(after.metadata.name);
    mostHeld = Math.max(mostHeld, holding(after.status.admission.clusterQueue).length);
  });
  function wait(seconds) {
    const end = timeline.elapsed + seconds * 1000;
    return timeline.runUntil(() => end);
  }
  function create(...objects) {
    for (const object of objects.flat()) {
      const { plural, namespaced } = kinds[object.kind] ?? batchJob.kind;
      store.create(plural, { ...object, metadata: { ...object.metadata, ...(namespaced && { namespace: 'team' }) } });
    }
  }
  create(namespace('team'), flavor('f'), urgent, queue('a', { f: { cpu: QUOTA } }), queue('b', { f: { cpu: QUOTA } }));
  await wait(2);
  const series = (name) => seriesIn(metrics.scrape('standalone').toString(), name, {});
  return {
    store,
    create,
    wait,
    errors,
    everAdmitted,
    holding,
    runtime: controller.runtime,
    mostHeld: () => mostHeld,
    faults: () => series('sluice_scheduler_faults_total')[0].value,
    held: () => series('sluice_cluster_queue_held_after_fault').map(({ labels }) => labels.cluster_queue),
  };
}

/** Has a method of the scheduler do its work, and then throw whatever `faultOf` returns. */
function failAfter(method, faultOf) {
  const original = Scheduler.prototype[method];
  vi.spyOn(Scheduler.prototype, method).mockImplementation(function (...args) {
    const result = original.apply(this, args);
    const fault = faultOf(result, ...args);
    if (fault) throw fault;
    return result;
  });
}

const broken = () => new InvariantError('the test broke it');
const treeFault = (name) => new CycleError([{ name }], broken());
const after = (timeline, ms) => new Promise((resolve) => timeline.after(ms, resolve));

const networks = {
  'are slow': (send, timeline) => after(timeline, 6000).then(send),
  'are stored after the client gave up': (send, timeline) => {
    timeline.after(9000, () => send().catch(() => {}));
    return after(timeline, 2000).then(() => Promise.reject(new Error('read ECONNRESET')));
  },
  'fail for as long as they are sent': (_send, timeline) =>
    after(timeline, 2000).then(() => Promise.reject(new ApiError(500, 'InternalError', 'a webhook is down'))),
};
const faults = {
  cycle: () => treeFault('a'),
  upsert: broken,
  takeChanges: () => new TypeError('x is undefined'),
  standingOf: broken,
};

test.each(Object.keys(networks).flatMap((network) => Object.keys(faults).map((method) => [method, network])))(
  'after a fault in %s, with admissions unwritten and others in flight that %s, no quota is given twice',
  async (method, network) => {
    let [isImpaired, isArmed] = [true, false];
    const onAdmission = (send, timeline) => (isImpaired ? networks[network](send, timeline) : send());
    const manager = await start({ onAdmission });
    failAfter(method, () => isArmed && ((isArmed = false), faults[method]()));
    manager.create(jobs(QUOTA, 'second', 'late', { [PRIORITY]: 'urgent' }));
    await manager.wait(2);
    manager.create(jobs(QUOTA, 'first', 'a'));
    await manager.wait(1);
    const { waiting, inFlight } = manager.runtime.reconcilers.queue.stats().lanes.admit;
    expect([waiting, inFlight, manager.holding('a').length]).toEqual([QUOTA - 16, 16, 0]);

    // A scheduler that knew nothing of the writes in flight would give the urgent jobs the whole quota.
    isArmed = true;
    manager.create(localQueue('late', 'a'));
    await manager.wait(90);
    expect(manager.faults()).toBe(1);
    expect(manager.errors[0]).toMatchObject({ message: 'The scheduler failed.', stack: expect.any(String) });
    expect(manager.held()).toEqual([]);
    expect(manager.holding('a')).toHaveLength(QUOTA);

    isImpaired = false;
    for (const { metadata } of manager.holding('a'))
      manager.store.delete(
        'jobs',
        { namespace: 'team', name: metadata.ownerReferences[0].name },
        { propagationPolicy: 'Background' },
      );
    await manager.wait(120);
    expect(manager.everAdmitted.size).toBe(2 * QUOTA);
    expect(manager.mostHeld()).toBe(QUOTA);
  },
);

/** A manager whose scheduler fails whenever it admits to `a`, until `mend`. */
async function withFailingTree() {
  const manager = await start();
  let isBroken = true;
  failAfter(
    'cycle',
    (decisions) => isBroken && decisions?.some((one) => one.admission?.clusterQueue === 'a') && treeFault('a'),
  );
  manager.create(jobs(3, 'a', 'a'), jobs(3, 'b', 'b'));
  await manager.wait(10);
  return { ...manager, mend: () => (isBroken = false) };
}

test('a tree that fails again is held and reported, and the others go on', async () => {
  const manager = await withFailingTree();
  manager.create(job('later', 'b'));
  await manager.wait(10);
  expect([manager.holding('a').length, manager.holding('b').length]).toEqual([0, 4]);
  expect([manager.faults(), manager.held()]).toEqual([2, ['a']]);
  expect(manager.errors.at(-1)).toMatchObject({ clusterQueues: ['a'], seconds: 60 });
  expect(manager.store.list('events').filter(({ reason }) => reason === 'SchedulerFault')).toMatchObject([
    { type: 'Warning', involvedObject: { kind: 'ClusterQueue', name: 'a' } },
  ]);
});

test('a hold ends by itself, and doubles if the tree still fails', async () => {
  const manager = await withFailingTree();
  await manager.wait(60);
  expect([manager.faults(), manager.errors.at(-1).seconds]).toEqual([3, 120]);
  manager.mend();
  await manager.wait(60);
  expect(manager.holding('a')).toEqual([]);
  await manager.wait(60);
  expect([manager.holding('a').length, manager.held()]).toEqual([3, []]);
});

test('an edit of its ClusterQueue ends a hold', async () => {
  const manager = await withFailingTree();
  manager.mend();
  manager.store.patch('clusterqueues', { name: 'a' }, { spec: { queueingStrategy: 'StrictFIFO' } });
  await manager.wait(3);
  expect([manager.holding('a').length, manager.held()]).toEqual([3, []]);
});

test('an admitted Workload that no scheduler can take has its tree held, so its quota is not given again', async () => {
  const manager = await start();
  manager.create(jobs(QUOTA, 'first', 'a'));
  await manager.wait(10);
  const [{ metadata }] = manager.holding('a');
  failAfter('upsert', (_, object) => object.metadata.name === metadata.name && broken());
  manager.store.patch('workloads', metadata, { metadata: { labels: { edited: 'true' } } });
  manager.create(job('more', 'a'), job('other', 'b'));
  await manager.wait(200);
  expect([manager.mostHeld(), manager.holding('b').length, manager.held()]).toEqual([QUOTA, 1, ['a']]);
});

test('a fault in the statistics leaves the metrics that report it', async () => {
  const manager = await start();
  failAfter('stats', broken);
  expect(manager.faults()).toBe(1);
});
