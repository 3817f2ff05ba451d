import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import { flavor, podSet, policy, queue, workload } from '../../../../test/manifests.ts';

const ONE = { cpu: 1 };
const PREEMPTS = { preemption: { withinClusterQueue: 'LowerPriority' } };

/** Its user is the first letter of its name. */
const job = (name, needs = ONE, { queue: queueName = 'q', annotations, ...spec } = {}) =>
  workload(name, queueName, needs, {
    metadata: { annotations: { 'sluice.dev/user': name[0], ...annotations } },
    ...spec,
  });
const jobs = (names, needs?, spec?) => names.split(' ').map((name) => job(name, needs, spec));
const setUp = (perUser, cpu = 10, spec = {}, settings = {}) =>
  new Cluster({}, flavor('f'), queue('q', { f: { cpu } }, spec), policy('q', { perUser, ...settings }));
const reasonOf = (cluster, name) => cluster.why(name)?.reason;

describe.each(['BestEffortFIFO', 'StrictFIFO'])('under %s', (queueingStrategy) => {
  test('a job past a limit blocks nobody, and starts when another of its user ends', () => {
    const cluster = setUp({ maxRunning: 2 }, 10, { queueingStrategy });
    expect(cluster.submit(jobs('a1 a2 a3 a4 b1')).admitted).toEqual(['a1', 'a2', 'b1']);
    expect([cluster.why('a3'), cluster.restart().settle() && cluster.why('a4')]).toEqual(
      Array(2).fill({
        reason: 'UserLimitReached',
        message: 'With it, its user would have more than the 2 running Workloads that QueuePolicy q allows each user',
      }),
    );
    expect(cluster.delete('b1').settle().admitted).toEqual([]);
    expect(cluster.delete('a1').settle().admitted).toEqual(['a3']);
  });

  test('the reason follows the limit both ways', () => {
    const cluster = setUp({ maxRunning: 1 }, 4, { queueingStrategy }).run(job('b1', { cpu: 2 }));
    cluster.submit(jobs('a2 a3', { cpu: 3 }), job('c1'));
    expect(reasonOf(cluster, 'a3')).toBe('WaitingForQuota');
    cluster.submit(job('a1', ONE, { priority: 1 }));
    expect(['a2', 'a3', 'c1'].map((name) => reasonOf(cluster, name))).toEqual([
      'UserLimitReached',
      'UserLimitReached',
      undefined,
    ]);
    cluster.delete('a1').settle();
    expect(['a2', 'a3'].map((name) => reasonOf(cluster, name))).toEqual(['WaitingForQuota', 'WaitingForQuota']);
  });

  test('one that could never be within a limit says so', () => {
    const cluster = setUp({ resources: { cpu: 2 } }, 10, { queueingStrategy });
    expect(cluster.submit(job('a1', { cpu: 3 }), job('a2')).admitted).toEqual(['a2']);
    expect(cluster.why('a1').message).toMatch(/^It can never start, .* the 2 cpu that QueuePolicy q allows/);
    expect(cluster.scheduler.lastingObstacleOf('default/a1').kind).toBe('exceedsUserLimit');
    expect(cluster.submit(policy('q', { perUser: { resources: { cpu: 4 } } })).admitted).toEqual(['a1']);
  });
});

test('many users make no more classes to try than one', () => {
  const attemptsFor = (names) => {
    const cluster = setUp({ maxRunning: 1 }, 1).run(job('z1'));
    const before = cluster.scheduler.attempts;
    cluster.submit(jobs(names));
    expect(names.split(' ').map((name) => reasonOf(cluster, name))).toEqual(Array(4).fill('WaitingForQuota'));
    return cluster.scheduler.attempts - before;
  };
  expect(attemptsFor('a1 b1 c1 d1')).toBe(attemptsFor('a1 a2 a3 a4'));
});

test("thousands of one user's different jobs are let back in parts, and decided on as a whole", () => {
  const cluster = setUp({ maxRunning: 1 }).run(job('a'));
  // The last to arrive goes first, so a decision made halfway would be a wrong one.
  cluster.submit(Array.from({ length: 2500 }, (_, index) => job(`a${index}`, ONE, { priority: index })));
  expect(cluster.delete('a').scheduler.cycle(cluster.now)).toEqual([]);
  expect(cluster.settle().admitted).toEqual(['a2499']);
  expect(['a0', 'a2498'].map((name) => reasonOf(cluster, name))).toEqual(['UserLimitReached', 'UserLimitReached']);
  expect(cluster.submit(policy('q', { perUser: { maxRunning: 2 } })).admitted).toEqual(['a2498']);
});

test("a Cohort's limits count over its queues and flavors, beside a queue's own", () => {
  const member = (name) => queue(name, { f: { cpu: 1 }, g: { cpu: 9 } }, { cohortName: 'all' });
  const cluster = new Cluster({}, flavor('f'), flavor('g'), member('q'), member('r'));
  cluster.apply(policy('all', { perUser: { resources: { cpu: 3 } } }, 'Cohort'));
  cluster.apply(policy('q', { perUser: { maxRunning: 2, resources: { cpu: 9 } } }));
  expect(cluster.submit(jobs('a1 a2 a3')).admitted).toEqual(['a1', 'a2']);
  expect(cluster.submit(jobs('a4 a5', ONE, { queue: 'r' })).admitted).toEqual(['a4']);
  expect(cluster.scheduler.policyReport('all', cluster.now).status.perUser).toEqual({ users: 1, atLimit: 1 });
  expect(cluster.delete('a4').settle().admitted).toEqual(['a5']);
});

test('jobs with no user count as their namespace, and Pods count without quota for them', () => {
  const cluster = setUp({ resources: { pods: 3 } });
  const pair = (name) => workload(name, 'q', [podSet(ONE, { count: 2 })]);
  expect(cluster.submit(pair('x'), pair('y'), job('a1')).admitted).toEqual(['x', 'a1']);
});

test('lowering a limit stops no job', () => {
  const cluster = setUp({ maxRunning: 3 }, 10, PREEMPTS).run(jobs('a1 a2 a3'));
  expect(cluster.submit(policy('q', { perUser: { maxRunning: 1 } }), job('a4'))).toEqual({
    admitted: [],
    preempted: {},
  });
  expect(cluster.delete('a1').delete('a2').settle().admitted).toEqual([]);
  expect(cluster.delete('a3').settle().admitted).toEqual(['a4']);
});

test("a job past a limit preempts nobody, not even its own user's", () => {
  const cluster = setUp({ maxRunning: 1 }, 2, PREEMPTS).run(jobs('b1 a1'));
  expect(cluster.submit(job('a2', ONE, { priority: 9 })).preempted).toEqual({});
  expect(reasonOf(cluster, 'a2')).toBe('UserLimitReached');
});

test("a preemptor's place within the limit is kept while its victims stop", () => {
  const cluster = setUp({ maxRunning: 1 }, 4, PREEMPTS).run(job('b1', { cpu: 3 }));
  expect(cluster.submit(job('a1', { cpu: 3 }, { priority: 9 })).preempted).toEqual({ b1: 'InClusterQueue' });
  expect(cluster.submit(job('a2')).admitted).toEqual([]);
  expect(cluster.restart().settle().admitted).toEqual([]);
  expect(cluster.release('b1').settle().admitted).toEqual(['a1']);
});

test('that place is given back when the preemptor goes', () => {
  const cluster = setUp({ maxRunning: 1 }, 4, PREEMPTS).run(job('b1', { cpu: 3 }));
  cluster.submit(job('a1', { cpu: 3 }, { priority: 9 }), job('a2'));
  expect(cluster.delete('a1').settle().admitted).toEqual(['a2']);
});

test('partial admission takes what the limit leaves', () => {
  const cluster = setUp({ resources: { cpu: 5 } }).run(job('a1', { cpu: 2 }));
  cluster.run(job('a2', [podSet(ONE, { count: 8, minCount: 2 })]));
  expect(cluster.get('a2').status.admission.podSetAssignments[0].count).toBe(3);
});

test('an elastic job counts once, and grows only within the limit', () => {
  const slice = (name, count, replaced?) =>
    job(name, [podSet(ONE, { count })], {
      annotations: {
        'kueue.x-k8s.io/elastic-job': 'true',
        ...(replaced && { 'kueue.x-k8s.io/workload-slice-replacement-for': `default/${replaced}` }),
      },
    });
  const featureGates = { ElasticJobsViaWorkloadSlices: true };
  const cluster = new Cluster({ featureGates }, flavor('f'), queue('q', { f: { cpu: 10 } }));
  cluster.apply(policy('q', { perUser: { maxRunning: 2, resources: { cpu: 5 } } })).run(job('a0'), slice('a1', 2));
  expect(cluster.submit(slice('a2', 4, 'a1')).admitted).toEqual(['a2']);
  expect(cluster.delete('a1').submit(slice('a3', 5, 'a2')).admitted).toEqual([]);
  expect(cluster.delete('a0').settle().admitted).toEqual(['a3']);
});

test('a job past a limit has no reserved start', () => {
  const cluster = setUp({ maxRunning: 1 }, 4, {}, { backfill: true, runtime: { default: '1h' } });
  cluster.run(job('a1', { cpu: 2 }));
  const long = job('b1', ONE, { maximumExecutionTimeSeconds: 9000 });
  expect(cluster.submit(job('a2', { cpu: 4 }), long).admitted).toEqual(['b1']);
  expect(cluster.scheduler.policyReport('q', cluster.now).status.reservedStarts).toBeUndefined();
});

describe('with takeTurns', () => {
  test.each(['BestEffortFIFO', 'StrictFIFO'])('the user who holds least goes first under %s', (queueingStrategy) => {
    const cluster = setUp({ takeTurns: true }, 6, { queueingStrategy });
    const outcome = cluster.submit(jobs('a1 a2 a3 a4 b1 b2 b3 c1'), job('a5', ONE, { priority: 1 }));
    expect(outcome.admitted).toEqual(['a5', 'b1', 'c1', 'a1', 'b2', 'a2']);
    expect(cluster.restart().scheduler.pendingInOrder('q')).toEqual(['default/b3', 'default/a3', 'default/a4']);
    expect(cluster.delete('c1').settle().admitted).toEqual(['b3']);
  });

  test('what a user holds is the largest part of any resource', () => {
    const cluster = new Cluster({}, flavor('f'), queue('q', { f: { cpu: 100, gpu: 4 } }));
    cluster
      .apply(policy('q', { perUser: { takeTurns: true } }))
      .run(job('a1', { cpu: 1, gpu: 2 }), job('b1', { cpu: 40 }));
    expect(cluster.submit(jobs('a2 b2', { cpu: 50 })).admitted).toEqual(['b2']);
  });

  test('what a user holds counts in a queue that has switched turns off, too', () => {
    const member = (name) => queue(name, { f: { cpu: 1 } }, { cohortName: 'all' });
    const cluster = new Cluster({}, flavor('f'), member('q'), member('r'));
    cluster.apply(
      policy('all', { perUser: { takeTurns: true } }, 'Cohort'),
      policy('r', { perUser: { takeTurns: false } }),
    );
    expect(cluster.run(job('a1', ONE, { queue: 'r' })).submit(jobs('a2 b1')).admitted).toEqual(['b1']);
  });

  test('an older job does not take a turn back by preempting', () => {
    const cluster = setUp({ takeTurns: true }, 2, { preemption: { withinClusterQueue: 'LowerOrNewerEqualPriority' } });
    expect(cluster.submit(jobs('a1 a2 b1'))).toEqual({ admitted: ['a1', 'b1'], preempted: {} });
  });
});
