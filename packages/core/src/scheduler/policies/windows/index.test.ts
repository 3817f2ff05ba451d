import { findCondition, timestamp } from '@sluice/api';
import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import { cohort, flavor, podSet, policy, queue, reservation, workload } from '../../../../test/manifests.ts';
import { LEVELS, node, RACK } from '../../../../test/topology.ts';

const HOUR = 3_600_000;
const START = Date.parse('2026-01-03T00:00:00Z');
const END = START + 4 * HOUR;
const WAITS = 'WaitingForReservation';

const inAll = (name, cpu, rest = {}) => queue(name, { default: { cpu } }, { cohortName: 'all', ...rest });
const window = (spec, name = 'r') =>
  reservation(name, { resources: { cpu: 6 }, start: timestamp(START), duration: '4h', ...spec });
const job = (name, queueName, cpu, hours?, rest = {}) =>
  workload(name, queueName, { cpu }, { maximumExecutionTimeSeconds: hours && hours * 3600, ...rest });
const clusterOf = (...manifests) => new Cluster({}, flavor('default'), ...manifests);
const at = (cluster, time) => Object.assign(cluster, { now: time }).settle();
const statusOf = (cluster, name = 'r') => cluster.scheduler.reservationStatus(name, cluster.now);
const activeOf = (cluster, name) => findCondition({ status: statusOf(cluster, name) }, 'Active');

describe('in a window', () => {
  const open = (...manifests) => {
    const cluster = clusterOf(...manifests);
    at(cluster, START);
    return cluster;
  };

  test('others keep to the rest, and a named queue passes its own limits until it closes', () => {
    const cluster = open(
      inAll('a', { nominalQuota: 1, borrowingLimit: 0 }),
      inAll('b', 9),
      window({ clusterQueues: ['a'] }),
    );
    const jobs = [job('b5', 'b', 5), job('b4', 'b', 4), job('a6', 'a', 6)];
    expect(cluster.submit(jobs).admitted.toSorted()).toEqual(['a6', 'b4']);
    expect(cluster.why('b5').reason).toBe(WAITS);
    expect(cluster.scheduler.lastingObstacleOf('default/b5')).toBeUndefined();
    expect(statusOf(cluster).waiting).toEqual({ count: 1, workloads: ['default/b5'] });
    expect(at(cluster, END)).toEqual({ admitted: [], preempted: {} });
    expect(cluster.delete('a6').settle().admitted).toEqual(['b5']);
    expect(activeOf(cluster, 'r').reason).toBe('Ended');
  });

  test('the amount is not reclaimed, and afterwards it is ordinary borrowing', () => {
    const preemption = { reclaimWithinCohort: 'Any' };
    const cluster = open(inAll('a', 0), inAll('b', 10, { preemption }), window({ clusterQueues: ['a'] }));
    expect(cluster.run(job('a6', 'a', 6)).submit(job('b8', 'b', 8)).preempted).toEqual({});
    expect(at(cluster, END).preempted).toEqual({ a6: 'InCohortReclamation' });
  });

  test('named queues share one amount', () => {
    const none = { nominalQuota: 0, borrowingLimit: 0 };
    const cluster = open(inAll('a', none), inAll('b', none), inAll('c', 10), window({ clusterQueues: ['a', 'b'] }));
    expect(cluster.submit(job('a4', 'a', 4), job('b4', 'b', 4), job('b2', 'b', 2)).admitted).toEqual(['a4', 'b2']);
    expect(cluster.why('b4').reason).toBe('WaitingForQuota');
    expect(cluster.delete('a4').settle().admitted).toEqual(['b4']);
  });

  test('quota that is not lent is set aside too', () => {
    const kept = { nominalQuota: 5, lendingLimit: 0 };
    const cluster = open(inAll('a', 0), inAll('b', kept), inAll('c', kept), window({ clusterQueues: ['a'] }));
    const jobs = [job('b4', 'b', 4), job('c1', 'c', 1), job('a6', 'a', 6)];
    expect(cluster.submit(jobs).admitted.toSorted()).toEqual(['a6', 'b4']);
  });

  test('queues outside the target keep their own quota, and cannot borrow the amount', () => {
    const targetRef = { kind: 'ClusterQueue', name: 'a' };
    const cluster = open(
      inAll('a', 8),
      inAll('b', { nominalQuota: 8, lendingLimit: 0 }),
      inAll('c', 0),
      window({ targetRef }),
    );
    expect(cluster.submit(job('c3', 'c', 3), job('c2', 'c', 2)).admitted).toEqual(['c2']);
    expect(cluster.submit(job('b8', 'b', 8), job('a1', 'a', 1)).admitted).toEqual(['b8']);
  });

  test('a job preempts within what is left', () => {
    const cluster = open(inAll('b', 10, { preemption: { withinClusterQueue: 'LowerPriority' } }), window({}));
    cluster.run(job('low', 'b', 3));
    expect(cluster.submit(job('high', 'b', 3, undefined, { priority: 1 })).preempted).toEqual({
      low: 'InClusterQueue',
    });
    expect(cluster.release('low').settle().admitted).toEqual(['high']);
  });

  test("a StrictFIFO head keeps none of the named queue's amount", () => {
    const cluster = open(
      inAll('a', 0),
      inAll('b', 10, { queueingStrategy: 'StrictFIFO' }),
      window({ clusterQueues: ['a'] }),
    );
    cluster.run(job('b3', 'b', 3));
    expect(cluster.submit(job('head', 'b', 4), job('b1', 'b', 1), job('a6', 'a', 6)).admitted).toEqual(['a6']);
  });

  test('a budget still holds a named queue', () => {
    const budget = policy('a', { budget: { period: 'Month', hours: { cpu: 1 } } });
    const cluster = open(inAll('a', 0), inAll('b', 10), budget, window({ clusterQueues: ['a'] }));
    cluster.submit(job('a6', 'a', 6, 1));
    expect(cluster.why('a6').reason).toBe('WaitingForBudget');
  });
});

describe('Drain', () => {
  test.each([
    { name: 'ends just before the window', before: 30, cpu: 8, hours: 30, starts: true },
    { name: 'would run into it', before: 30, cpu: 8, hours: 31, starts: false },
    { name: 'fits beside the amount', before: 30, cpu: 4, hours: 99, starts: true },
    { name: 'has no limit, early', before: 25, cpu: 8, starts: true },
    { name: 'has no limit, within drainFor', before: 24, cpu: 8, starts: false },
    { name: 'has no limit, before a shorter drainFor', before: 2, cpu: 8, drainFor: '1h', starts: true },
    { name: 'is of a named queue', before: 1, cpu: 8, clusterQueues: ['b'], starts: true },
  ])('a job that $name', ({ before, cpu, hours, starts, drainFor, clusterQueues }) => {
    const cluster = clusterOf(inAll('b', 10), window({ drainFor, clusterQueues }), job('j', 'b', cpu, hours));
    expect(at(cluster, START - before * HOUR).admitted).toEqual(starts ? ['j'] : []);
    expect(cluster.why('j')?.reason).toBe(starts ? undefined : WAITS);
  });

  test('a held job blocks nobody, and starts when another ends early or the Reservation goes', () => {
    const cluster = clusterOf(inAll('b', 10, { queueingStrategy: 'StrictFIFO' }), window({}));
    const jobs = [job('one', 'b', 3, 99), job('two', 'b', 3, 99), job('three', 'b', 3, 99), job('short', 'b', 3, 1)];
    expect(cluster.submit(jobs).admitted).toEqual(['one', 'short']);
    expect(cluster.delete('one').settle().admitted).toEqual(['two']);
    expect(cluster.delete('r', 'Reservation').settle().admitted).toEqual(['three']);
  });

  test('a job takes another flavor, or fewer Pods', () => {
    const two = queue('b', { default: { cpu: 10 }, spot: { cpu: 8 } }, { cohortName: 'all' });
    const cluster = clusterOf(flavor('spot'), two, window({})).run(job('moved', 'b', 8, 99));
    cluster.run(
      workload('fewer', 'b', [podSet({ cpu: 1 }, { count: 9, minCount: 2 })], { maximumExecutionTimeSeconds: 1e6 }),
    );
    expect([cluster.flavorsOf('moved'), cluster.reserved('b')['default/cpu']]).toEqual([['spot'], '4']);
  });

  test('it stops nothing, not even through the named queue, and names who is in the way', () => {
    const cluster = clusterOf(
      inAll('a', 0, { preemption: { reclaimWithinCohort: 'Any' } }),
      inAll('b', 0),
      inAll('c', 10),
    );
    cluster.run(job('old', 'b', 8)).submit(window({ clusterQueues: ['a'] }), job('a6', 'a', 6));
    expect(statusOf(cluster).inTheWay.workloads).toEqual(['default/old']);
    expect(at(cluster, START)).toEqual({ admitted: [], preempted: {} });
    expect(cluster.delete('old').settle().admitted).toEqual(['a6']);
  });

  test('a job that needs the amount waits for it, and is not said never to fit', () => {
    const cluster = clusterOf(
      inAll('a', { nominalQuota: 1, borrowingLimit: 0 }),
      inAll('b', 9),
      window({ clusterQueues: ['a'] }),
    );
    cluster.submit(job('a7', 'a', 7), job('a8', 'a', 8));
    expect([cluster.why('a7').reason, cluster.why('a8').reason]).toEqual([WAITS, 'ExceedsMaxQuota']);
    expect(cluster.scheduler.lastingObstacleOf('default/a7')).toBeUndefined();
    expect(cluster.scheduler.wakeAt).toBe(START);
    expect(at(cluster.restart(), START).admitted).toEqual(['a7']);
  });

  test('nobody is preempted for a run that would not end in time once its victims have stopped', () => {
    const cluster = clusterOf(inAll('b', 10, { preemption: { withinClusterQueue: 'LowerPriority' } }));
    cluster.run(job('low', 'b', 4)).apply(window({}), job('high', 'b', 8, 1, { priority: 1 }));
    expect(at(cluster, START - HOUR - 10_000).preempted).toEqual({});
  });

  test('backfill reserves no start that the window would undo', () => {
    const cluster = clusterOf(inAll('b', 10), policy('b', { backfill: true }), window({}));
    cluster.run(job('first', 'b', 5, 40));
    expect(cluster.submit(job('big', 'b', 10, 20), job('small', 'b', 4, 44)).admitted).toEqual(['small']);
  });
});

describe('Evict', () => {
  const graceful = (name, cpu, seconds, priority) =>
    workload(name, 'b', [podSet({ cpu }, { pod: { terminationGracePeriodSeconds: seconds } })], { priority });

  test('it stops the lowest priorities that it must, each in time for its grace period', () => {
    const cluster = clusterOf(inAll('b', 10), window({ policy: 'Evict' }));
    cluster.run(
      graceful('spared', 1, 30, 0),
      graceful('slow', 3, 600, 1),
      graceful('quick', 3, 30, 2),
      graceful('top', 3, 30, 3),
    );
    expect(cluster.scheduler.wakeAt).toBe(START - 605_000);
    expect(at(cluster, START - 605_000).preempted).toEqual({ slow: 'Reservation' });
    expect(cluster.release('slow').restart().settle()).toEqual({ admitted: [], preempted: {} });
    expect([cluster.why('slow').reason, cluster.scheduler.wakeAt]).toEqual([WAITS, START - 35_000]);
    expect(at(cluster, START - 35_000).preempted).toEqual({ quick: 'Reservation' });
    expect(at(cluster.release('quick'), START)).toEqual({ admitted: [], preempted: {} });
    expect(at(cluster, END).admitted).toEqual(['quick', 'slow']);
  });

  test('it spares a job that ends in time, and acts at once if it is made in its window', () => {
    const cluster = clusterOf(inAll('b', 10), window({ policy: 'Evict' })).run(job('timely', 'b', 10, 47));
    expect(at(cluster, START - 1000).preempted).toEqual({});
    cluster
      .delete('r', 'Reservation')
      .delete('timely')
      .run(job('late', 'b', 10));
    expect(cluster.submit(window({ policy: 'Evict' })).preempted).toEqual({ late: 'Reservation' });
  });

  test('it evicts nobody for a draining window that opens within its own', () => {
    const cluster = clusterOf(inAll('b', 10)).run(job('j', 'b', 6));
    cluster.apply(
      window({ policy: 'Evict', resources: { cpu: 2 } }),
      window({ start: timestamp(START + HOUR) }, 'later'),
    );
    expect([START, START + HOUR].map((time) => at(cluster, time).preempted)).toEqual([{}, {}]);
  });
});

test('what a drain still lacks is not taken from the amount that Evict has cleared', () => {
  const cluster = clusterOf(inAll('a', 0), inAll('b', 0), inAll('c', 10)).run(job('old', 'c', 6));
  const later = { resources: { cpu: 4 }, start: timestamp(START + HOUR), clusterQueues: ['a'] };
  cluster.apply(window(later, 'drain'), window({ resources: { cpu: 4 }, clusterQueues: ['b'], policy: 'Evict' }));
  at(cluster, START + HOUR);
  expect(cluster.submit(job('a1', 'a', 1), job('b4', 'b', 4))).toEqual({ admitted: ['b4'], preempted: {} });
});

test('more time is granted only up to a window that the run would be in the way of', () => {
  const cluster = clusterOf(inAll('b', 10), window({})).run(job('j', 'b', 8, 40));
  const stored = cluster.get('j');
  cluster.store({ ...stored, metadata: { ...stored.metadata, annotations: { 'sluice.dev/extended-by': '20h' } } });
  const end = cluster.now + 40 * HOUR;
  cluster.settle();
  const { granted, obstacle } = cluster.scheduler.standingOf('default/j').extension;
  expect([granted, obstacle.reason]).toEqual([(START - end) / 1000, 'Reservation']);
});

describe('nodes', () => {
  const topology = { apiVersion: 'kueue.x-k8s.io/v1beta2', kind: 'Topology', metadata: { name: 't' } };
  const racks = (levels, ...manifests) =>
    new Cluster(
      {},
      { ...topology, spec: { levels: levels.map((nodeLabel) => ({ nodeLabel })) } },
      flavor('default', { topologyName: 't', nodeLabels: { pool: 'p' } }),
      ['r1/n1', 'r2/n2'].map((path) => node(`b/${path}`, { cpu: 4, labels: { pool: 'p' } })),
      inAll('a', { nominalQuota: 0, borrowingLimit: 0 }),
      inAll('b', 8),
      ...manifests,
    );
  const rack = (name, spec = {}) => window({ resources: undefined, nodeSelector: { [RACK]: name }, ...spec });
  const placeOf = (cluster, name) =>
    JSON.stringify(cluster.get(name).status.admission)
      .match(/[nr]\d/g)
      .at(-1)[1];

  test.each([[LEVELS], [LEVELS.slice(0, 2)]])('only what ends in time goes to nodes that drain, on %j', (levels) => {
    const cluster = racks(levels, rack('r1')).run(job('long', 'b', 4, 99));
    expect(cluster.submit(job('held', 'b', 4, 99), job('short', 'b', 2, 1)).admitted).toEqual(['short']);
    expect([placeOf(cluster, 'long'), placeOf(cluster, 'short')]).toEqual(['2', '1']);
    expect(cluster.delete('short').settle().admitted).toEqual([]);
    expect(cluster.why('held').reason).toBe(WAITS);
    expect([START, END].map((time) => at(cluster, time).admitted)).toEqual([[], ['held']]);
  });

  test('Evict clears only those nodes, and a named queue gets them with their quota', () => {
    const cluster = racks(LEVELS, rack('r2', { policy: 'Evict', clusterQueues: ['a'] }));
    cluster.run(job('on1', 'b', 4), job('on2', 'b', 4));
    expect(at(cluster, START - 35_000).preempted).toEqual({ on2: 'Reservation' });
    at(cluster.delete('on1').delete('on2'), START);
    expect(placeOf(cluster.run(job('own', 'a', 4)), 'own')).toBe('2');
    expect(statusOf(cluster)).toMatchObject({ nodes: 1, resources: { cpu: '4' } });
  });

  test('it follows the nodes', () => {
    const cluster = racks(LEVELS, rack('r3'));
    expect(activeOf(cluster, 'r').reason).toBe('NodesNotFound');
    cluster.submit(node('b/r3/n3', { cpu: 8, labels: { pool: 'p' } }), job('wide', 'b', 8, 99));
    expect([activeOf(cluster, 'r').reason, cluster.why('wide').reason]).toEqual(['Ready', WAITS]);
  });
});

describe('the status', () => {
  test.each([
    ['TargetNotFound', { targetRef: { kind: 'ClusterQueue', name: 'x' } }],
    ['FlavorNotFound', { flavor: 'x' }],
    ['ExceedsQuota', { resources: { cpu: 11 } }],
    ['ExceedsQuota', { resources: { memory: 1 } }],
    ['ClusterQueueNotFound', { clusterQueues: ['x'] }],
    ['TopologyNotFound', { resources: undefined, nodeSelector: {} }],
    ['Invalid', { start: undefined, schedule: 'often' }],
  ])('says %s, and the Reservation holds nothing', (reason, spec) => {
    const cluster = clusterOf(inAll('b', 10), window(spec)).run(job('j', 'b', 10, 99));
    expect(activeOf(cluster, 'r')).toMatchObject({ status: 'False', reason });
  });

  test('windows that overlap add up, and the older one wins', () => {
    const nightly = { start: undefined, schedule: '0 2 * * *', duration: '1h' };
    const cluster = clusterOf(cohort('all', { default: { cpu: 10 } }), inAll('b', 0), window({}, 'z'));
    cluster.apply(
      window({ ...nightly, resources: { cpu: 3 } }, 'y'),
      window({ ...nightly, resources: { cpu: 2 } }, 'x'),
    );
    expect(
      statusOf(cluster, 'x')
        .windows.slice(0, 4)
        .map(({ unmet }) => unmet),
    ).toEqual([
      undefined,
      undefined,
      'The older Reservations z, y take 9 of the 10 cpu of Cohort all in that window',
      undefined,
    ]);
    expect(cluster.submit(job('two', 'b', 2, 99), job('one', 'b', 1, 99)).admitted).toEqual(['one']);
    at(cluster, START);
    expect(['z', 'y', 'x'].map((name) => activeOf(cluster, name).reason)).toEqual(['Ready', 'Ready', 'Overlaps']);
  });

  test('a window that outlasts the next start does not add to itself', () => {
    const cluster = clusterOf(inAll('b', 10), window({ start: undefined, schedule: '* * * * *', duration: '72h' }));
    expect(cluster.submit(job('j', 'b', 4)).admitted).toEqual(['j']);
    expect(statusOf(cluster).nextWindow).toEqual({ start: '2026-01-01T00:00:00Z', end: '2026-01-01T00:01:00Z' });
  });
});
