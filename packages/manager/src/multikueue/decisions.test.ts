import { batchJob } from '@sluice/adapter-batch-job';
import { leaderWorkerSet } from '@sluice/adapter-leaderworkerset';
import { pod } from '@sluice/adapter-pod';
import { DependencyKeys, Keys, findCondition, hasDependencies, isTrue, keyOf, kinds } from '@sluice/api';
import { reconcileWorker } from '@sluice/core/internal';
import { manifest, template } from '@sluice/testing';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Federation, job } from '../../test/federation.ts';

const MINUTE = 60_000;
const COMPLETE = [{ type: 'Complete', status: 'True', message: 'Done' }];
const statusOf = ({ hub }) => hub.workloads[0].status;
const checkOf = (federation) => statusOf(federation).admissionChecks.find(({ name }) => name === 'workers');

function offered(options?, sample = job()) {
  const federation = new Federation(options);
  federation.hub.submit(sample);
  federation.grant();
  return federation;
}

test('the incremental dispatcher adds a step of clusters every five minutes, in their order', () => {
  const multiKueue = {
    dispatcherName: Keys.multiKueueDispatcherIncremental,
    incrementalDispatcherConfig: { stepSize: 2 },
  };
  const federation = offered({ names: ['e', 'd', 'c', 'b', 'a'], multiKueue });
  const rounds = [0, 4, 1, 5].map((minutes) => {
    federation.pass(minutes * MINUTE);
    federation.settle();
    return federation.holding(kinds.Workload).join('');
  });
  expect(rounds).toEqual(['ed', 'ed', 'edcb', 'edcba']);
});

test('no copy is made until the other checks are Ready', () => {
  const federation = offered({ otherChecks: ['budget'] });
  expect(federation.holding(kinds.Workload)).toEqual([]);
  federation.hub.set(federation.hub.workloads[0], ['status', 'admissionChecks', 0, 'state'], 'Ready');
  federation.settle();
  expect(federation.holding(kinds.Workload)).toEqual(['east', 'west']);
});

test("a worker's Workload and Job have none of the hub's dependencies", () => {
  const sample = job();
  const federation = offered(undefined, {
    ...sample,
    metadata: { ...sample.metadata, annotations: { [DependencyKeys.after]: 'job/a' } },
  });
  const { hub, workers } = federation;
  federation.reserve(workers.west);
  federation.settle();
  expect(hasDependencies(hub.workloads[0])).toBe(true);
  const remote = [workers.west.workloads[0], workers.west.store.latest(sample)];
  expect(
    remote.map(({ metadata }) =>
      Object.keys(metadata.annotations).filter((key) => Object.values(DependencyKeys).includes(key)),
    ),
  ).toEqual([[], []]);
});

test('the earliest admission wins', () => {
  const federation = offered();
  federation.reserve(federation.workers.west);
  federation.pass(1000);
  federation.reserve(federation.workers.east);
  federation.settle();
  expect([statusOf(federation).clusterName, federation.holding(kinds.Workload)]).toEqual(['west', ['west']]);
});

test('a worker that is away keeps its nomination, and one that is lost does not', () => {
  const federation = offered();
  const nominated = ['disconnected', 'lost', 'connected'].map((connectivity) => {
    federation.setConnectivity('east', connectivity);
    federation.settle();
    return statusOf(federation).nominatedClusterNames;
  });
  expect(nominated).toEqual([['east', 'west'], ['west'], ['east', 'west']]);
});

test('preemption gates open on the copy that was blocked first, and on one more every five minutes', () => {
  const federation = offered();
  const { east, west } = federation.workers;
  for (const worker of [west, east]) {
    worker.mark(worker.workloads[0], 'BlockedOnPreemptionGates');
    federation.pass(1000);
  }
  const rounds = [0, 4, 1].map((minutes) => {
    federation.pass(minutes * MINUTE);
    federation.settle();
    return [east, west].map(({ workloads }) => workloads[0].status.preemptionGates?.[0].position ?? 'Closed');
  });
  expect(rounds).toEqual([
    ['Closed', 'Open'],
    ['Closed', 'Open'],
    ['Open', 'Open'],
  ]);
});

test('a copy that was blocked as early does not overtake one whose gate is being opened', () => {
  const { workers, context, hub } = offered();
  for (const worker of Object.values(workers)) worker.mark(worker.workloads[0], 'BlockedOnPreemptionGates');
  const workerOf = (name) => ({ ...context.workerOf(name), hasPendingStatusWrite: () => name === 'west' });
  const writesTo = (name) =>
    reconcileWorker(keyOf(hub.workloads[0]), workerOf(name), { ...context, workerOf }).effects.length;
  expect(['east', 'west'].map(writesTo)).toEqual([0, 1]);
});

test.each([
  ['connected', false],
  ['disconnected', true],
  ['lost', false],
])('evicted while its worker is %s, a Job still holds quota on the hub: %s', (connectivity, holds) => {
  const federation = offered();
  federation.grant('east');
  federation.setConnectivity('east', connectivity);
  federation.hub.set(federation.hub.workloads[0], ['spec', 'active'], false);
  federation.settle();
  expect(isTrue(federation.hub.workloads[0], 'QuotaReserved')).toBe(holds);
});

test('a Job that ended on a lost worker is not run again, if that returns before another takes it', () => {
  const federation = offered();
  federation.grant('east');
  federation.setConnectivity('east', 'lost');
  federation.workers.east.set(job(), ['status', 'conditions'], COMPLETE);
  federation.grant();
  federation.setConnectivity('east', 'connected');
  federation.settle();
  expect(findCondition(federation.hub.workloads[0], 'Finished')).toMatchObject({
    reason: 'Succeeded',
    message: 'Done',
  });
  expect([isTrue(federation.hub.latest(job()), 'Complete'), federation.holding(kinds.Workload)]).toEqual([true, []]);
});

test("a copy's end waits for its job's status, but not for ever", () => {
  const federation = offered();
  federation.grant('east');
  const { east } = federation.workers;
  east.mark(east.workloads[0], 'Finished', 'True', 'Succeeded');
  const finished = [0, MINUTE].map((ms) => {
    federation.pass(ms);
    federation.settle();
    return isTrue(federation.hub.workloads[0], 'Finished');
  });
  expect(finished).toEqual([false, true]);
});

test.each(['OutOfSync', 'OwnerNotFound'])('a copy that finishes as %s has the Job dispatched again', (reason) => {
  const federation = offered();
  federation.grant('east');
  const { east } = federation.workers;
  east.mark(east.workloads[0], 'Finished', 'True', reason);
  federation.grant('west');
  expect([checkOf(federation).retryCount, federation.holding(batchJob.kind)]).toEqual([1, ['west']]);
});

test('a Job that is out of sync on every worker waits longer each time', () => {
  const federation = offered();
  const { east } = federation.workers;
  const pauses = [0, 1, 2].map(() => {
    federation.grant('east');
    east.mark(east.workloads[0], 'Finished', 'True', 'OutOfSync');
    federation.settle();
    const { requeueAt } = statusOf(federation).requeueState ?? {};
    const seconds = requeueAt ? (Date.parse(requeueAt) - east.store.now) / 1000 : 0;
    federation.pass(MINUTE);
    return seconds;
  });
  expect(pauses).toEqual([0, 2, 4]);
});

test('a copy that its worker edits is reported, never wins, and is made again after a while', () => {
  const federation = offered();
  const { east } = federation.workers;
  east.set(east.workloads[0], ['spec', 'podSets', 0, 'count'], 9);
  federation.grant('east');
  expect(checkOf(federation)).toMatchObject({
    state: 'Pending',
    message: 'Cluster east has a copy whose spec differs',
  });
  federation.pass(MINUTE);
  federation.settle();
  expect([east.workloads[0].spec.podSets[0].count, checkOf(federation).message]).toEqual([1, '']);
});

test('the hub leaves the topology to the worker', () => {
  const federation = offered();
  const path = ['status', 'admission', 'podSetAssignments', 0, 'delayedTopologyRequest'];
  federation.hub.set(federation.hub.workloads[0], path, 'Pending');
  federation.grant('east');
  expect(statusOf(federation).admission.podSetAssignments[0].delayedTopologyRequest).toBe('Ready');
  expect(isTrue(federation.hub.workloads[0], 'Admitted')).toBe(true);
});

test("the hub's gated Pod never says that it is unschedulable", () => {
  const solo = manifest(pod.kind, { spec: template().spec });
  const federation = offered({ adapter: pod }, solo);
  federation.grant('east');
  const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];
  federation.workers.east.set(solo, ['status'], { phase: 'Pending', conditions });
  federation.settle();
  expect(federation.hub.latest(solo).status.conditions).toMatchObject([{ reason: 'SchedulingGated' }]);
});

test('a LeaderWorkerSet leaves its worker only with its last group', () => {
  const spec = { replicas: 2, leaderWorkerTemplate: { workerTemplate: template() } };
  const federation = offered({ adapter: leaderWorkerSet }, manifest(leaderWorkerSet.kind, { spec }));
  federation.grant('east', 'east');
  const holding = federation.hub.workloads.map((workload) => {
    federation.hub.mark(workload, 'Finished');
    federation.settle();
    return federation.holding(leaderWorkerSet.kind);
  });
  expect(holding).toEqual([['east'], []]);
});

const STEPS = {
  write(federation, _, choice) {
    const due = federation.due();
    due[choice % due.length]?.();
  },
  settle: (federation) => federation.settle(),
  reserve: (federation, name) => federation.reserve(federation.workers[name] ?? federation.hub),
  evict(federation, name) {
    const stage = federation.workers[name] ?? federation.hub;
    for (const workload of stage.workloads.filter((w) => isTrue(w, 'QuotaReserved') && !isTrue(w, 'Evicted'))) {
      const checks = workload.status.admissionChecks?.map((check) => ({ ...check, state: 'Pending' }));
      stage.set(workload, ['status'], {
        ...workload.status,
        admissionChecks: checks,
        clusterName: undefined,
        nominatedClusterNames: undefined,
      });
      stage.evict(workload);
    }
  },
  connectivity(federation, name, choice) {
    const worse = federation.connectivityOf(name) === 'connected' ? 'disconnected' : 'lost';
    if (name !== 'hub') federation.setConnectivity(name, choice % 2 ? 'connected' : worse);
  },
};
const odds = { write: 12, settle: 1, reserve: 6, evict: 2, connectivity: 2 };
const steps = fc.tuple(
  fc.oneof(...Object.entries(odds).map(([step, weight]) => ({ weight, arbitrary: fc.constant(step) }))),
  fc.constantFrom('hub', 'east', 'west'),
  fc.nat(100),
);

test('in any order of writes, evictions and outages, a Job ends up on one worker, and nothing is left behind', async () => {
  await fc.assert(
    fc.property(fc.array(steps, { maxLength: 150, size: 'max' }), (sequence) => {
      const federation = offered();
      const everLost = new Set();
      for (const [step, where, choice] of sequence) {
        STEPS[step](federation, where, choice);
        for (const name of ['east', 'west']) if (federation.connectivityOf(name) === 'lost') everLost.add(name);
        const holding = federation.holding(batchJob.kind).filter((name) => !everLost.has(name));
        expect(holding.length).toBeLessThan(2);
      }
      for (const name of ['east', 'west']) federation.setConnectivity(name, 'connected');
      for (let round = 0; round < 2; round++) federation.grant('east', 'west');
      const { clusterName } = statusOf(federation);
      expect([federation.holding(batchJob.kind), federation.holding(kinds.Workload)]).toEqual([
        [clusterName],
        [clusterName],
      ]);
      expect(federation.hub.latest(job()).status.active).toBe(1);

      federation.workers[clusterName].set(job(), ['status', 'conditions'], COMPLETE);
      federation.settle();
      expect([federation.holding(batchJob.kind), federation.holding(kinds.Workload)]).toEqual([[], []]);
      expect(isTrue(federation.hub.latest(job()), 'Complete')).toBe(true);
    }),
    { seed: 8, numRuns: 50 },
  );
}, 300_000);
