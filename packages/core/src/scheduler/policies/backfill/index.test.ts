import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import { flavor, podSet, policy, queue, workload } from '../../../../test/manifests.ts';
import { LEVELS, node } from '../../../../test/topology.ts';
import { BackfillCycle } from './index.ts';
import { StartFinder } from './reserved-start.ts';

const runs = (numRuns) => ({ seed: Number(process.env.SEED ?? 11), numRuns: Number(process.env.RUNS ?? numRuns) });

const job = (name, cpu, limit?, queueName = 'a') =>
  workload(name, queueName, { cpu }, { maximumExecutionTimeSeconds: limit });
const reserved = (cluster, name = 'a') => cluster.scheduler.policyReport(name, cluster.now).status.reservedStarts?.[0];

/** 4 of 10 CPUs are free, and `big` has 8 reserved in an hour. */
function waitingForBig(spec = {}) {
  const cluster = new Cluster({}, flavor('f'), queue('a', { f: { cpu: 10 } }, spec), policy('a', { backfill: true }));
  cluster.run(job('first', 6, 3600)).submit(job('big', 8, 60));
  return cluster;
}

test.each([
  { name: 'ends sooner', cpu: 4, limit: 600, starts: true },
  { name: 'uses only what the reservation leaves', cpu: 2, limit: undefined, starts: true },
  { name: 'would still run, and needs more than is left', cpu: 3, limit: 7200, starts: false },
  { name: 'has no limit, and needs more than is left', cpu: 3, limit: undefined, starts: false },
])('a later job that $name', ({ cpu, limit, starts }) => {
  for (const queueingStrategy of ['BestEffortFIFO', 'StrictFIFO']) {
    expect(waitingForBig({ queueingStrategy }).submit(job('later', cpu, limit)).admitted).toEqual(
      starts ? ['later'] : [],
    );
  }
});

test('the status names the reserved start, and those held back are told why', () => {
  const cluster = waitingForBig();
  cluster.submit(job('later', 3));
  const admittedAt = Date.parse(cluster.get('first').status.conditions[0].lastTransitionTime);
  expect(reserved(cluster).workload).toBe('default/big');
  expect(Date.parse(reserved(cluster).time)).toBe(admittedAt + 3_600_000);
  expect(cluster.why('later').message).toMatch(/reserved start/);
});

test('a short job passes older ones of its own size, and what is left is given only once', () => {
  const { admitted } = waitingForBig().submit(job('long-1', 2), job('long-2', 2), job('short', 2, 60));
  expect(admitted).toEqual(['long-1', 'short']);
});

test('a job that can never fit gets no reservation', () => {
  const cluster = new Cluster({}, flavor('f'), queue('a', { f: { cpu: 10 } }), policy('a', { backfill: true }));
  expect(cluster.submit(job('huge', 11), job('small', 5)).admitted).toEqual(['small']);
  expect(reserved(cluster)).toBeUndefined();
});

test('behind jobs without a limit, only jobs with one may pass', () => {
  const cluster = new Cluster({}, flavor('f'), queue('a', { f: { cpu: 10 } }), policy('a', { backfill: true }));
  cluster.run(job('endless', 6));
  expect(cluster.submit(job('big', 8), job('endless-too', 1), job('limited', 1, 9000)).admitted).toEqual(['limited']);
  expect(reserved(cluster)).toMatchObject({ workload: 'default/big', time: undefined });
});

test('a long job takes the flavor that is not reserved', () => {
  const quotas = { f: { cpu: 10 }, g: { cpu: 4 } };
  const cluster = new Cluster({}, flavor('f'), flavor('g'), queue('a', quotas), policy('a', { backfill: true }));
  cluster.run(job('first', 6, 3600)).submit(job('big', 10), job('long', 4));
  expect(cluster.flavorsOf('long')).toEqual(['g']);
});

test('a reservation holds against borrowers, but not against the owner of the quota', () => {
  const member = (name, cpu) => queue(name, { f: { cpu } }, { cohortName: 'all' });
  const cluster = new Cluster({}, flavor('f'), member('a', 10), member('b', 2), policy('a', { backfill: true }));
  cluster.run(job('first', 6, 3600)).submit(job('big', 10));
  expect(cluster.submit(job('borrower', 4, 7200, 'b'), job('owner', 2, 7200, 'b')).admitted).toEqual(['owner']);
  expect(cluster.submit(job('brief', 4, 60, 'b')).admitted).toEqual(['brief']);
});

test('a long job is placed outside the reserved rack, although it would fit that better', () => {
  const apiVersion = 'kueue.x-k8s.io/v1beta2';
  const levels = LEVELS.map((nodeLabel) => ({ nodeLabel }));
  const inRack = (name, count, cpu, limit?) =>
    workload(name, 'a', [podSet({ cpu }, { count, topologyRequest: { required: 'rack' } })], {
      maximumExecutionTimeSeconds: limit,
    });
  const cluster = new Cluster(
    {},
    { apiVersion, kind: 'Topology', metadata: { name: 't' }, spec: { levels } },
    flavor('f', { topologyName: 't', nodeLabels: { block: 'b' } }),
    queue('a', { f: { cpu: 100 } }),
    policy('a', { backfill: true }),
    [node('b/r1/n1', 8), node('b/r2/n2', 4)],
  );
  cluster.run(inRack('first', 1, 6, 3600));
  expect(cluster.submit(inRack('big', 2, 4), inRack('long', 1, 2)).admitted).toEqual(['long']);
  expect(JSON.stringify(cluster.get('long').status.admission)).toContain('n2');
  expect(cluster.submit(inRack('long-2', 1, 2), inRack('long-3', 1, 2)).admitted).toEqual(['long-2']);
});

test('a start binds borrowers although the scheduler is new, and has yet to admit a job ahead of it', () => {
  const queues = Object.entries({ a: 1, b: 9 }).map(([name, cpu]) =>
    queue(name, { f: { cpu } }, { cohortName: 'all' }),
  );
  const cluster = new Cluster({}, flavor('f'), ...queues, policy('all', { backfill: true }, 'Cohort'));
  cluster.run(workload('running', 'b', { cpu: 6 }, { maximumExecutionTimeSeconds: 100 }));
  const { admitted } = cluster.submit(
    workload('large', 'b', { cpu: 8 }),
    workload('urgent', 'b', { cpu: 1 }, { maximumExecutionTimeSeconds: 10, priority: 1 }),
    workload('borrower', 'a', { cpu: 3 }),
  );
  expect(admitted).toEqual(['urgent']);
});

test('no backfilled job delays a reserved start', async () => {
  const anyJob = fc.record({
    cpu: fc.integer({ min: 1, max: 8 }),
    memory: fc.integer({ min: 1, max: 8 }),
    limit: fc.integer({ min: 1, max: 60 }),
    early: fc.nat(20),
    gap: fc.nat(8),
  });
  let promises = 0;
  await fc.assert(
    fc.property(fc.array(anyJob, { minLength: 8, maxLength: 25 }), (jobs) => {
      const quotas = { f: { cpu: 4, memory: 8 }, g: { cpu: 6, memory: 6 } };
      const lender = queue('b', { f: { cpu: 4, memory: 0 } }, { cohortName: 'all' });
      const cluster = new Cluster(
        {},
        flavor('f'),
        flavor('g'),
        lender,
        queue('a', quotas, { cohortName: 'all' }),
        policy('all', { backfill: true }, 'Cohort'),
      );
      const [ends, promised] = [new Map(), new Map()];
      const step = (now) => {
        cluster.now = now;
        for (const [name, end] of ends) if (end <= now && ends.delete(name)) cluster.delete(name);
        for (const name of cluster.settle().admitted) {
          expect(now).toBeLessThanOrEqual(promised.get(cluster.keyOf(name)) ?? Infinity);
          ends.set(name, now + Math.max(1, jobs[name].limit - jobs[name].early) * 1000);
        }
        const start = reserved(cluster, 'all');
        if (start && !promised.has(start.workload)) promised.set(start.workload, Date.parse(start.time));
      };
      const runUntil = (time) => {
        while (ends.size > 0 && Math.min(...ends.values()) <= time) step(Math.min(...ends.values()));
      };
      for (const [index, { cpu, memory, limit, gap }] of jobs.entries()) {
        const before = cluster.now + gap * 1000;
        runUntil(before);
        cluster.now = before;
        cluster.apply(workload(`${index}`, 'a', { cpu, memory }, { maximumExecutionTimeSeconds: limit }));
        step(cluster.now);
      }
      runUntil(Infinity);
      expect(cluster.scheduler.pendingInOrder('a')).toEqual([]);
      promises += promised.size;
    }),
    runs(60),
  );
  expect(promises).toBeGreaterThan(100);
});

test('trying the jobs that are held back in every cycle, or all after every event, would change no decision', async () => {
  const anyJob = fc.record({
    cpu: fc.integer({ min: 1, max: 8 }),
    limit: fc.option(fc.integer({ min: 1, max: 40 }), { nil: undefined, freq: 20 }),
    runtime: fc.integer({ min: 1, max: 40 }),
    priority: fc.constantFrom(0, 0, 0, 1),
    queueName: fc.constantFrom('a', 'a', 'b'),
  });
  const startsOf = (jobs, withinClusterQueue, { wakesAll = false } = {}) => {
    const queues = ['a', 'b'].map((name) =>
      queue(name, { f: { cpu: 5 } }, { cohortName: 'all', preemption: { withinClusterQueue } }),
    );
    const cluster = new Cluster({}, flavor('f'), ...queues, policy('all', { backfill: true }, 'Cohort'));
    const [ends, starts] = [new Map(), []];
    for (let second = 0; second < 150; second++, cluster.now += 1000) {
      for (const [name, end] of ends) if (end <= second && ends.delete(name)) cluster.delete(name);
      const { cpu, limit, priority, queueName } = jobs[second] ?? {};
      if (cpu)
        cluster.apply(workload(`${second}`, queueName, { cpu }, { maximumExecutionTimeSeconds: limit, priority }));
      if (wakesAll) cluster.scheduler.wakeAll();
      const { admitted, preempted } = cluster.settle();
      for (const name of Object.keys(preempted)) if (ends.delete(name)) cluster.delete(name);
      for (const name of admitted) ends.set(name, second + Math.min(jobs[name].runtime, jobs[name].limit ?? Infinity));
      starts.push(admitted.toSorted());
    }
    return starts;
  };
  const property = fc.property(
    fc.array(anyJob, { minLength: 20, maxLength: 40 }),
    fc.constantFrom('Never', 'LowerPriority'),
    (jobs, preemption) => {
      const starts = startsOf(jobs, preemption);
      expect(starts).toEqual(startsOf(jobs, preemption, { wakesAll: true }));
      using _ = vi.spyOn(BackfillCycle.prototype, 'holdsBack').mockReturnValue(undefined);
      expect(starts).toEqual(startsOf(jobs, preemption));
    },
  );
  await fc.assert(property, runs(25));
});

test('on nodes and with a choice of flavors, nothing that is remembered or skipped changes a decision or a start', async () => {
  const anyJob = fc.record({
    counts: fc.oneof({ arbitrary: fc.tuple(fc.integer({ min: 1, max: 3 })), weight: 4 }, fc.constant([1, 2])),
    cpu: fc.integer({ min: 1, max: 4 }),
    hostPort: fc.constantFrom(undefined, undefined, 80),
    limit: fc.option(fc.integer({ min: 1, max: 40 }), { nil: undefined, freq: 20 }),
    runtime: fc.integer({ min: 1, max: 40 }),
    priority: fc.constantFrom(0, 0, 0, 1),
    queueName: fc.constantFrom('a', 'a', 'b'),
  });
  const anyCluster = fc.record({
    jobs: fc.array(anyJob, { minLength: 25, maxLength: 45 }),
    quota: fc.constantFrom(4, 6, 100),
    preemption: fc.record({
      withinClusterQueue: fc.constantFrom('Never', 'LowerPriority'),
      reclaimWithinCohort: fc.constantFrom('Never', 'Never', 'Any'),
    }),
    nodeComesAt: fc.nat(40),
  });
  const historyOf = ({ jobs, quota, preemption, nodeComesAt }) => {
    const levels = LEVELS.map((nodeLabel) => ({ nodeLabel }));
    const cluster = new Cluster(
      {},
      { apiVersion: 'kueue.x-k8s.io/v1beta2', kind: 'Topology', metadata: { name: 't' }, spec: { levels } },
      ...['f', 'g'].map((block) => flavor(block, { topologyName: 't', nodeLabels: { block } })),
      ...['a', 'b'].map((name) => queue(name, { f: { cpu: quota }, g: { cpu: 3 } }, { cohortName: 'all', preemption })),
      policy('all', { backfill: true }, 'Cohort'),
      ...['f/r1/n1', 'f/r1/n2', 'f/r2/n3', 'g/r3/n4', 'g/r3/n5'].map((path) => node(path, 4)),
    );
    const [ends, history] = [new Map(), []];
    for (let second = 0; second < 100; second++, cluster.now += 1000) {
      for (const [name, end] of ends) if (end <= second && ends.delete(name)) cluster.delete(name);
      if (second === nodeComesAt) cluster.apply(node('f/r2/n6', 4));
      const { counts, cpu, hostPort, limit, priority, queueName } = jobs[second] ?? {};
      const podSets = counts?.map((count, index) => {
        const made = podSet({ cpu }, { name: `s${index}`, count, topologyRequest: { required: 'rack' } });
        if (hostPort) made.template.spec.containers[0].ports = [{ containerPort: hostPort, hostPort }];
        return made;
      });
      if (podSets)
        cluster.apply(workload(`${second}`, queueName, podSets, { maximumExecutionTimeSeconds: limit, priority }));
      const { admitted, preempted } = cluster.settle();
      // Victims take a while to leave, so that claims count too.
      for (const name of Object.keys(preempted)) ends.set(name, second + 2);
      for (const name of admitted) ends.set(name, second + Math.min(jobs[name].runtime, jobs[name].limit ?? Infinity));
      history.push({
        admissions: admitted.toSorted().map((name) => [name, cluster.get(name).status.admission]),
        preempted,
        starts: cluster.scheduler.policyReport('all', cluster.now).status.reservedStarts,
      });
    }
    return history;
  };
  const startIn = Reflect.get(StartFinder.prototype, 'startIn');
  const property = fc.property(anyCluster, (given) => {
    const history = historyOf(given);
    using _cache = vi
      .spyOn(StartFinder.prototype, 'startIn')
      .mockImplementation((...all) => startIn.apply(new StartFinder(), all));
    using _skips = vi.spyOn(BackfillCycle.prototype, 'holdsBack').mockReturnValue(undefined);
    expect(history).toEqual(historyOf(given));
  });
  await fc.assert(property, runs(20));
  // Here a class that was held back, and has since lost a cycle, is ahead of the first that waits.
  await fc.assert(property, { seed: 5, path: '43', numRuns: 1 });
  // Here the first that waits will never fit, so the start is that of a later one.
  await fc.assert(property, { seed: 77, path: '63', numRuns: 1, endOnFailure: true });
});

test('the cycle pauses between the starts of many queues that one borrower is checked against', () => {
  const names = Array.from({ length: 150 }, (_, index) => `q${index}`);
  const queues = [...names, 'b'].map((name) =>
    queue(name, { f: { cpu: name === 'b' ? 0 : 10 } }, { cohortName: 'all' }),
  );
  const cluster = new Cluster({}, flavor('f'), ...queues, policy('all', { backfill: true }, 'Cohort'));
  cluster.run(...names.map((name, index) => job(`runs-${name}`, 9, 600 + index, name)));
  cluster.submit(...names.map((name) => job(`waits-${name}`, 1400, 60, name)));
  cluster.apply(job('borrower', 1, 60, 'b'));
  using startIn = vi.spyOn(StartFinder.prototype, 'startIn');
  expect(cluster.scheduler.cycle(cluster.now)).toEqual([]);
  expect(startIn.mock.calls.length).toBeGreaterThan(0);
  expect(startIn.mock.calls.length).toBeLessThan(names.length / 2);
  expect(cluster.settle().admitted).toEqual(['borrower']);
});
