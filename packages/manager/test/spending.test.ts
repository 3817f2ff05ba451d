import { batchJob } from '@sluice/adapter-batch-job';
import { defaultConfiguration, findCondition, isTrue, Keys, kinds } from '@sluice/api';
import { ApiError, silentLog } from '@sluice/kube';
import { expect, test } from 'vitest';

import { flavor, namespace, policy, queue } from '../../core/test/manifests.ts';
import { Controller } from '../src/controller.ts';
import { batchJobs, Cluster, hasEnded, Network, Operator } from './cluster/index.ts';

const BUDGET = { budget: { period: 'Month', hours: { cpu: 1000 } } };
const PRIORITY = 'kueue.x-k8s.io/priority-class';
const urgent = {
  apiVersion: kinds.Workload.apiVersion,
  kind: 'WorkloadPriorityClass',
  metadata: { name: 'urgent' },
  value: 9,
};

/** Two Pods of one CPU each, which fill the queue. */
const job = (name, labels = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, labels: { [Keys.queueName]: 'a', ...labels } },
  spec: {
    suspend: true,
    parallelism: 2,
    completions: 2,
    template: {
      spec: { restartPolicy: 'Never', containers: [{ name: 'main', resources: { requests: { cpu: '1' } } }] },
    },
  },
});

/** A cluster whose manager is killed once its write number `killAfter` is stored, and replaced a second later. */
function clusterWith(policySpec, { killAfter = Infinity, refuses = (_request) => false } = {}) {
  const cluster = new Cluster(1);
  const { store, timeline, dice, faults } = cluster;
  new Operator(cluster, batchJobs);
  faults.isOn = cluster.kubelets.podsMayEnd = false;
  let writes = 0;
  faults.strikes = (fault) => fault === 'crash' && ++writes === killAfter;
  function launch() {
    const network = new Network(cluster, () => {
      network.isAlive = false;
      timeline.after(1000, launch);
    });
    const refusal = new ApiError(403, 'Forbidden', 'no');
    const transport = {
      request: (request) => (refuses(request) ? Promise.reject(refusal) : network.request(request)),
      watch: (request) => network.watch(request),
    };
    const clock = timeline.clockWhile(() => network.isAlive);
    const options = {
      configuration: defaultConfiguration(),
      adapters: [batchJob],
      random: dice.random,
      log: silentLog,
    };
    void new Controller({ ...options, transport, clock }).lead();
  }

  const log = [];
  store.listeners.add((change) => log.push({ ...change, at: timeline.now }));
  const create = (object) => {
    const { plural, namespaced } = kinds[object.kind] ?? batchJob.kind;
    store.create(plural, { ...object, metadata: { ...object.metadata, ...(namespaced && { namespace: 'team' }) } });
  };
  const main = queue('a', { f: { cpu: 2 } }, { preemption: { withinClusterQueue: 'LowerPriority' } });
  for (const object of [namespace('team'), flavor('f'), urgent, ...main, policy('a', policySpec)]) create(object);
  launch();
  function wait(seconds) {
    const end = timeline.elapsed + seconds * 1000;
    return timeline.runUntil(() => end);
  }
  return { store, log, create, wait, writes: () => writes };
}

const first = { namespace: 'team', name: 'first' };
const workloadOf = (store) => store.list('workloads')[0].metadata;
function endPod(store) {
  const pod = store.list('pods').find((each) => !hasEnded(each));
  store.patchStatus('pods', pod.metadata, { status: { phase: 'Succeeded' } });
}

const endings = {
  'is preempted': ({ create }) => create(job('second', { [PRIORITY]: 'urgent' })),
  'is deleted': ({ store }) => store.delete('jobs', first),
  'loses its Workload': ({ store }) => store.delete('workloads', workloadOf(store)),
  'is deactivated': ({ store }) => store.patch('workloads', workloadOf(store), { spec: { active: false } }),
  'has a Pod that succeeds': ({ store }) => endPod(store),
  'finishes and leaves a Pod behind': async ({ store, wait }) => {
    const conditions = [{ type: 'Failed', status: 'True', lastTransitionTime: '2030-01-01T00:00:24Z' }];
    store.patchStatus('jobs', first, { status: { conditions } });
    await wait(12);
    store.delete('jobs', first);
  },
  'finishes and is deleted at once': ({ store }) => {
    store.listeners.add(({ plural, after }) => {
      if (plural === 'workloads' && isTrue(after, 'Finished') && store.get('jobs', first)) store.delete('jobs', first);
    });
    endPod(store);
    endPod(store);
  },
};

/** The longest that two writes take here. A run's end is decided that much before it is stored, maybe in the second before. */
const TWO_WRITES_MS = 80;

/** The CPU-seconds that stored Workloads have held, read off the store's own history, with each end moved by `shiftMs`. */
function heldUntil(log, end, shiftMs) {
  const second = (time) => Math.floor(Math.min(time, end) / 1000);
  const cpusOf = (workload) => {
    const isOver = isTrue(workload, 'Finished') && !isTrue(workload, 'PodsRemaining');
    return isTrue(workload, 'QuotaReserved') && !isOver ? 2 - (workload.status.reclaimablePods?.[0]?.count ?? 0) : 0;
  };
  return log
    .filter(({ plural }) => plural === 'workloads')
    .reduce((held, { before, after, at }) => {
      const began = cpusOf(before) === 0 && cpusOf(after) > 0;
      const time = began ? Date.parse(findCondition(after, 'QuotaReserved').lastTransitionTime) : at + shiftMs;
      return held + (cpusOf(after) - cpusOf(before)) * (second(end) - second(time));
    }, 0);
}

/** The run ends long after the last regular write of the policy's status. */
async function play(ending, options) {
  const cluster = clusterWith(BUDGET, options);
  cluster.create(job('first'));
  await cluster.wait(24.3);
  await endings[ending](cluster);
  await cluster.wait(60);
  const { spent, countedUntil } = cluster.store.get('queuepolicies', { name: 'a' }).status.budget;
  const [least, most] = [-TWO_WRITES_MS, TWO_WRITES_MS].map((ms) =>
    heldUntil(cluster.log, Date.parse(countedUntil), ms),
  );
  const counted = Math.round(Number(spent.cpu) * 3600);
  return { lost: Math.max(0, least - counted), doubled: Math.max(0, counted - most), writes: cluster.writes() };
}

test.each(Object.keys(endings))(
  'the spending of a job that %s counts once, after whichever write the manager dies',
  async (ending) => {
    const { writes } = await play(ending);
    expect(writes).toBeGreaterThan(10);
    for (let killAfter = 1; killAfter <= writes + 1; killAfter++) {
      const { lost, doubled } = await play(ending, { killAfter });
      expect({ killAfter, lost, doubled }).toEqual({ killAfter, lost: 0, doubled: 0 });
    }
  },
);

/** What is stored of Workloads and policies from a preemption until the preemptor is admitted. */
async function handOver(policySpec, options) {
  const { create, wait, log } = clusterWith(policySpec, options);
  create(job('first'));
  await wait(18.3);
  const from = log.length;
  create(job('second', { [PRIORITY]: 'urgent' }));
  await wait(30);
  const steps = log.slice(from).flatMap(({ plural, before, after }) => {
    if (plural === 'queuepolicies') return 'status';
    const [had, has] = [before, after].map((workload) => workload?.status?.admission !== undefined);
    return had === has ? [] : has ? 'admission' : 'release';
  });
  return steps.slice(0, steps.indexOf('admission') + 1);
}

test.each([
  { name: 'a budget puts one write before a release', spec: BUDGET, steps: ['status', 'release', 'admission'] },
  { name: 'a policy without a budget puts none', spec: { backfill: false }, steps: ['release', 'admission'] },
  {
    name: 'a status that is refused does not keep the quota from being freed',
    spec: BUDGET,
    refuses: ({ method, path }) => method !== 'GET' && path.includes('queuepolicies'),
    steps: ['release', 'admission'],
  },
])('$name', async ({ spec, refuses, steps }) => {
  expect(await handOver(spec, { refuses })).toEqual(steps);
});
