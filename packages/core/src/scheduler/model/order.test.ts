import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import { flavor, namespace, localQueue, queue, workload } from '../../../test/manifests.ts';

const clusterWith = (spec = {}, config = {}) => new Cluster(config, flavor('f'), queue('q', { f: { cpu: 4 } }, spec));
const job = (name, cpu, spec) => workload(name, 'q', { cpu }, spec);
const STRICT = { queueingStrategy: 'StrictFIFO' };
const pending = (cluster) => cluster.scheduler.pendingInOrder('q').map((key) => key.split('/')[1]);

test('higher priority goes first, then the older, then the smaller UID', () => {
  const born = (uid) => ({ metadata: { uid, creationTimestamp: '2025-01-01T00:00:00Z' } });
  const workloads = [job('young', 1), job('z', 1, born('z')), job('a', 1, born('a')), job('high', 1, { priority: 1 })];
  const cluster = clusterWith().apply(workloads);
  expect(pending(cluster)).toEqual(['high', 'a', 'z', 'young']);
  expect(cluster.settle().admitted).toEqual(['high', 'a', 'z', 'young']);
});

test.each([
  ['Eviction', 'PodsReadyTimeout', ['second', 'first']],
  ['Creation', 'PodsReadyTimeout', ['first', 'second']],
  ['Creation', 'AdmissionCheck', ['second', 'first']],
  ['Eviction', 'Preempted', ['first', 'second']],
])('with the timestamp %s, an eviction for %s gives the order %j', (timestamp, reason, want) => {
  const cluster = clusterWith({}, { waitForPodsReady: { requeuingStrategy: { timestamp } } });
  cluster.apply(job('first', 9), job('second', 9)).now += 5000;
  expect(pending(cluster.patch('first', { conditions: { Evicted: [true, reason] } }))).toEqual(want);
});

test('a priority boost counts behind its gate', () => {
  const boosted = job('boosted', 9, { metadata: { annotations: { 'kueue.x-k8s.io/priority-boost': '5' } } });
  const orderWith = (PriorityBoost) =>
    pending(clusterWith({}, { featureGates: { PriorityBoost } }).apply(job('old', 9), boosted));
  expect([orderWith(true)[0], orderWith(false)[0]]).toEqual(['boosted', 'old']);
});

describe('StrictFIFO', () => {
  test('a head that does not fit holds up the rest, which say so', () => {
    const cluster = clusterWith(STRICT);
    expect(cluster.submit(job('large', 5), job('small', 1)).admitted).toEqual([]);
    expect([cluster.why('large').reason, cluster.why('small').reason]).toEqual(['ExceedsMaxQuota', 'WaitingForQuota']);
  });

  test('a Workload from an unselected namespace does not, and returns when that matches', () => {
    const cluster = clusterWith({ ...STRICT, namespaceSelector: { matchLabels: { team: 'a' } } });
    const inOther = { metadata: { namespace: 'other' } };
    cluster.apply(namespace('default', { team: 'a' }), namespace('other'));
    cluster.apply({ ...localQueue('q', 'q'), metadata: { name: 'q', namespace: 'other' } });
    expect(cluster.submit(job('stranger', 1, inOther), job('member', 1)).admitted).toEqual(['member']);
    expect(cluster.why('other/stranger').reason).toBe('Misconfigured');
    expect(cluster.submit(namespace('other', { team: 'a' })).admitted).toEqual(['stranger']);
  });

  test('a head that waits for lent quota keeps what is free from borrowers', () => {
    const cluster = clusterWith({ ...STRICT, cohortName: 'c' }).apply(
      queue('b', { f: { cpu: 0 } }, { cohortName: 'c' }),
    );
    cluster.run(workload('borrower', 'b', { cpu: 2 })).submit(job('owner', 4));
    expect(cluster.submit(workload('another', 'b', { cpu: 1 })).admitted).toEqual([]);
    expect(cluster.delete('borrower').settle().admitted).toEqual(['owner']);
  });
});

describe('BestEffortFIFO', () => {
  test('freed quota goes to the parked before a newcomer of lower priority', () => {
    const cluster = clusterWith().run(job('running', 4));
    cluster.submit(job('inadmissible', 4, { priority: 1 }));
    expect(cluster.delete('running').submit(job('newcomer', 1)).admitted).toEqual(['inadmissible']);
  });

  test('parked Workloads count as pending, and leave with their LocalQueue', () => {
    const cluster = clusterWith();
    cluster.submit(job('a', 5), job('b', 5));
    expect(cluster.scheduler.clusterQueueReport('q').pendingWorkloads).toBe(2);
    cluster.delete('q', 'LocalQueue');
    expect(cluster.scheduler.clusterQueueReport('q').pendingWorkloads).toBe(0);
    expect(cluster.why('b')).toEqual({ reason: 'Misconfigured', message: 'LocalQueue q does not exist' });
  });

  test('many alike that find no victims, and a stream of releases, do not starve one behind them', () => {
    const cluster = clusterWith({ preemption: { withinClusterQueue: 'LowerPriority' } }).run(job('running', 3));
    cluster.submit(Array.from({ length: 500 }, (_, index) => job(`large-${index}`, 4)));
    for (const name of ['a', 'b', 'c']) {
      cluster.apply(job(name, 1));
      expect(cluster.scheduler.cycle(cluster.now)).toMatchObject([{ workload: `default/${name}` }]);
      cluster.delete(name);
    }
    expect(cluster.why('large-499').reason).toBe('WaitingForQuota');
  });

  test('a new priority brings a parked Workload back', () => {
    const cluster = clusterWith({ preemption: { withinClusterQueue: 'LowerPriority' } }).run(job('running', 4));
    cluster.submit(job('inadmissible', 4));
    expect(cluster.submit(job('inadmissible', 4, { priority: 1 })).preempted).toEqual({ running: 'InClusterQueue' });
  });

  test('an older Workload of a parked shape keeps its right to preempt a newer one', () => {
    const cluster = clusterWith({ preemption: { withinClusterQueue: 'LowerOrNewerEqualPriority' } }).run(
      job('running', 4),
    );
    cluster.submit(job('younger', 4));
    const older = job('older', 4, { metadata: { creationTimestamp: '2025-01-01T00:00:00Z' } });
    expect(cluster.submit(older).preempted).toEqual({ running: 'InClusterQueue' });
  });

  test('a reason is not reported again while its cause stays the same', () => {
    const cluster = clusterWith().run(job('a', 2), job('b', 2));
    cluster.submit(job('inadmissible', 3));
    cluster.scheduler.takeChanges();
    cluster.delete('a').scheduler.wakeAll();
    cluster.settle();
    expect([...cluster.scheduler.takeChanges().workloads]).toEqual(['default/a']);
  });
});
