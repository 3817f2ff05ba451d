import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { FAIR_SHARING, flavor, podSet, policy, queue, workload } from '../../../test/manifests.ts';
import * as tas from '../../../test/topology.ts';

const LOWER = { preemption: { withinClusterQueue: 'LowerPriority' } };
const RECLAIMS = { preemption: { reclaimWithinCohort: 'Any' } };
const NOTHING = { admitted: [], preempted: {} };
const member = (name, cpu, spec = {}) => queue(name, { f: { cpu } }, { cohortName: 'all', ...spec });
const job = (name, queueName, cpu, priority = 0, spec = {}) =>
  workload(name, queueName, { cpu }, { priority, ...spec });

/** 8 CPUs, of which `v1` and `v2` have 3 each. `big` needs 7, and has preempted both. */
function claimed(spec = {}) {
  const cluster = new Cluster({}, flavor('f'), member('a', 8, { ...LOWER, ...spec }), member('b', 0));
  cluster.run(job('v1', 'a', 3), job('v2', 'a', 3));
  expect(Object.keys(cluster.submit(job('big', 'a', 7, 5)).preempted).sort()).toEqual(['v1', 'v2']);
  return cluster;
}

describe('a claim', () => {
  test('keeps what the first victim frees from its own queue, from others and from that victim', () => {
    const cluster = claimed().apply(job('own', 'a', 2, 5), job('other', 'b', 2, 9));
    expect(cluster.release('v1').settle()).toEqual(NOTHING);
    expect(cluster.release('v2').settle()).toEqual({ admitted: ['big'], preempted: {} });
  });

  test.each(['a', 'b'])('leaves the rest to queue %s at once', (queueName) => {
    const cluster = claimed();
    expect(cluster.submit(job('small', queueName, 1)).admitted).toEqual(['small']);
    expect(cluster.release('v1').release('v2').settle().admitted).toEqual(['big']);
  });

  test('holds up those behind it under StrictFIFO', () => {
    const cluster = claimed({ queueingStrategy: 'StrictFIFO' });
    expect(cluster.submit(job('small', 'a', 1))).toEqual(NOTHING);
    expect(cluster.delete('v1').delete('v2').settle().admitted).toEqual(['big', 'small']);
  });

  test('yields, with its victims, to a Workload that could preempt the preemptor', () => {
    const cluster = claimed();
    expect(cluster.submit(job('urgent', 'a', 8, 9))).toEqual(NOTHING);
    expect(cluster.why('big').reason).toBe('WaitingForQuota');
    expect(cluster.release('v1').release('v2').settle()).toEqual({ admitted: ['urgent'], preempted: {} });
  });

  test('gives such a Workload what is free at once', () => {
    expect(claimed().submit(job('urgent', 'a', 2, 9))).toEqual({ admitted: ['urgent'], preempted: {} });
  });

  test.each([
    ['is deleted', (cluster) => cluster.delete('big')],
    ['is deactivated', (cluster) => cluster.apply(job('big', 'a', 7, 5, { active: false }))],
    ['grows past the quota', (cluster) => cluster.apply(job('big', 'a', 9, 5))],
    ['has its queue stopped', (cluster) => cluster.apply(member('a', 8, { ...LOWER, stopPolicy: 'Hold' }))],
    ['has its quota lowered', (cluster) => cluster.apply(member('a', 6, LOWER))],
  ])('ends when the preemptor %s', (_, change) => {
    const cluster = claimed().release('v1').delete('v1');
    expect(cluster.submit(job('other', 'b', 3))).toEqual(NOTHING);
    expect(change(cluster).settle().admitted).toEqual(['other']);
  });

  test('is made again after a restart, before anything else is admitted', () => {
    const cluster = claimed()
      .apply(job('other', 'b', 2, 9))
      .release('v1')
      .restart();
    expect(cluster.settle()).toEqual(NOTHING);
    expect(cluster.release('v2').settle().admitted).toEqual(['big']);
  });

  test('shares a large victim with a second preemptor', () => {
    const cluster = new Cluster({}, flavor('f'), member('a', 9, LOWER)).run(
      job('small', 'a', 1, 1),
      job('large', 'a', 8),
    );
    expect(cluster.submit(job('p1', 'a', 4, 5), job('p2', 'a', 4, 5)).preempted).toEqual({ large: 'InClusterQueue' });
    expect(cluster.release('large').settle()).toEqual({ admitted: ['p1', 'p2'], preempted: {} });
  });

  test('does not count on what is left of the victim of another', () => {
    const cluster = new Cluster({}, flavor('f'), member('a', 14, LOWER), member('b', 0));
    cluster.run(job('large', 'a', 10, 2), job('v', 'a', 2, 1));
    cluster.submit(job('p1', 'a', 4, 2));
    expect(cluster.submit(job('p2', 'a', 1, 2), job('other', 'b', 2))).toEqual(NOTHING);
    expect(cluster.release('v').settle().admitted).toEqual(['p1']);
  });

  test.each([false, true])('stays with its victim when shares shift, with a restart: %s', (restarts) => {
    const cluster = new Cluster(
      FAIR_SHARING,
      flavor('f'),
      member('owner', 3, RECLAIMS),
      member('a', 0),
      member('b', 0),
    );
    cluster.run(job('a0', 'a', 1), job('a1', 'a', 1, 1), job('b0', 'b', 1));
    expect(cluster.submit(job('back', 'owner', 1)).preempted).toEqual({ a0: 'InCohortReclamation' });
    cluster.apply(member('b', 0, { fairSharing: { weight: '0.1' } }));
    expect((restarts ? cluster.restart() : cluster).settle()).toEqual(NOTHING);
    expect(cluster.release('a0').settle().admitted).toEqual(['back']);
  });

  test("does not take backfill's reserved start from a higher priority", () => {
    const hour = { maximumExecutionTimeSeconds: 3600 };
    const cluster = new Cluster({}, flavor('f'), member('a', 8, LOWER), policy('a', { backfill: true }));
    cluster.run(job('keeps', 'a', 4, 2000, hour), job('v', 'a', 4, 0, hour));
    cluster.submit(job('p', 'a', 2, 5, hour));
    cluster.submit(job('top', 'a', 8, 1000, hour));
    expect(cluster.scheduler.policyReport('a', cluster.now).status.reservedStarts).toMatchObject([
      { workload: 'default/top' },
    ]);
  });
});

describe('on nodes', () => {
  const inRack = { required: tas.RACK };
  const gang = (name, count, spec = {}, requests = { cpu: 1 }) =>
    tas.work(name, tas.podSet(count, inRack, { requests }), spec);
  const team = (name, quotas, spec) => tas.queue(name, [{ tas: quotas }], { cohortName: 'all', ...spec });
  const site = (hosts, config, ...rest) =>
    new Cluster(config, tas.topology(), tas.tasFlavor(), tas.nodes(hosts), ...rest);

  function claimedRack(hosts = { 'b/r/a': 1, 'b/r/b': 1 }) {
    const cluster = site(hosts, {}, team('main', { cpu: 9 }, LOWER), team('other', { cpu: 9 }));
    cluster.run(gang('v1', 1), gang('v2', 1)).submit(gang('big', 2, { priority: 5 }));
    return cluster.release('v1').delete('v1');
  }

  test('the node that the first victim frees is kept', () => {
    const cluster = claimedRack();
    expect(cluster.submit(gang('late', 1, { queueName: 'other' }))).toEqual(NOTHING);
    expect(cluster.release('v2').settle().admitted).toEqual(['big']);
  });

  test('what the claim leaves of a node may be used', () => {
    const cluster = site({ 'b/r/a': 8 }, {}, team('main', { cpu: 99 }, LOWER), team('other', { cpu: 9 }));
    cluster.run(gang('v', 4)).submit(gang('big', 6, { priority: 5 }));
    expect(
      cluster.submit(gang('three', 3, { queueName: 'other' }), gang('two', 2, { queueName: 'other' })).admitted,
    ).toEqual(['two']);
    expect(cluster.release('v').settle().admitted).toEqual(['big']);
  });

  test('the claim ends when one of its nodes is lost', () => {
    const cluster = claimedRack();
    const [lost] = tas.assignmentsOf(cluster.get('v2')).split(':');
    cluster.submit(gang('late', 1, { queueName: 'other' }));
    expect(cluster.delete(lost, 'Node').settle().admitted).toEqual(['late']);
  });

  test('a Workload that takes only a Pod slot is a victim too', () => {
    const cluster = site({ 'b/r/a': { cpu: 16, gpu: 8, pods: 2 } }, {}, team('main', { cpu: 100, gpu: 8 }, LOWER));
    cluster.run(gang('gpus', 1, {}, { gpu: 8 }), gang('cpus', 1));
    expect(Object.keys(cluster.submit(gang('high', 2, { priority: 9 }, { gpu: 4 })).preempted).sort()).toEqual([
      'cpus',
      'gpus',
    ]);
  });

  test.each([{}, FAIR_SHARING])(
    'an owner takes a whole rack from a borrower that fills the racks in turn: %j',
    (config) => {
      const hosts = { 'b/r1/a': 1, 'b/r2/b': 1, 'b/r1/c': 1, 'b/r2/d': 1 };
      const cluster = site(hosts, config, team('main', { cpu: 2 }, RECLAIMS), team('other', { cpu: 2 }));
      for (const name of ['a', 'b', 'c', 'd']) {
        const pinned = tas.podSet(1, inRack, { nodeSelector: { [tas.HOST]: name } });
        cluster.run(tas.work(name, pinned, { queueName: 'other' }));
      }
      const victims = Object.keys(cluster.submit(gang('rack', 2)).preempted).sort();
      expect([
        ['a', 'c'],
        ['b', 'd'],
      ]).toContainEqual(victims);
      for (const victim of victims) cluster.release(victim);
      expect(cluster.settle().admitted).toEqual(['rack']);
    },
  );
});

describe('a job whose pod sets must take different flavors', () => {
  const sets = [podSet({ gpu: 8 }, { name: 'master' }), podSet({ gpu: 8 }, { name: 'workers', count: 2 })];
  const running = () =>
    new Cluster({}, flavor('large'), flavor('small'), queue('a', { large: { gpu: 16 }, small: { gpu: 8 } }, LOWER)).run(
      workload('first', 'a', sets),
    );

  test('preempts its twin of lower priority', () => {
    const cluster = running();
    expect(cluster.submit(workload('twin', 'a', sets, { priority: 1 })).preempted).toEqual({ first: 'InClusterQueue' });
    expect(cluster.release('first').settle().admitted).toEqual(['twin']);
  });

  test('waits for its twin of the same priority, and is not told that it is too large', () => {
    const cluster = running();
    cluster.submit(workload('twin', 'a', sets));
    expect(cluster.why('twin').reason).toBe('WaitingForQuota');
  });
});
