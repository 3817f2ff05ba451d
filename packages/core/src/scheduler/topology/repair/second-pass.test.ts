// The scheduler, the check of the Pods and the life cycle together, with each write stored at once.
import { Keys, defaultConfiguration, findCondition, isTrue } from '@sluice/api';
import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import {
  ADMITTED_AT,
  RACK,
  check,
  checkedPods,
  nodes,
  assignmentsOf,
  podSet,
  queue,
  tasFlavor,
  topology,
  work,
} from '../../../../test/topology.ts';
import { reconcileWorkload } from '../../../controllers/workloads/reconcile.ts';

const limitsOnly = (count) =>
  podSet(count, { required: RACK }, { containers: [{ resources: { limits: { cpu: 1 } } }] });

/** Runs everything for so many seconds, and returns the Workload 'train' and what it is warned of. */
function wait(cluster, seconds) {
  let warnings = [];
  for (const end = cluster.now + seconds * 1000; ; cluster.now += 100) {
    const workload = cluster.get('train');
    if (isTrue(workload, 'Admitted')) checkedPods(cluster, []);
    cluster.decide();
    const circumstances = {
      standing: cluster.scheduler.standingOf('default/train'),
      configuration: defaultConfiguration(),
      hasManagedJob: false,
    };
    const {
      effects: [effect],
      warnings: current,
    } = reconcileWorkload(workload, circumstances, cluster.now);
    if (effect)
      cluster.store(
        effect.next ?? { ...workload, status: { reclaimablePods: workload.status?.reclaimablePods, ...effect.status } },
      );
    warnings = current.map(({ reason }) => reason);
    if (cluster.now >= end) break;
  }
  const train = cluster.get('train');
  const unhealthy = train.status.unhealthyNodes?.map(({ name }) => name).join(' ');
  return {
    places: assignmentsOf(train),
    unhealthy,
    evicted: isTrue(train, 'Evicted') ? findCondition(train, 'Evicted').reason : undefined,
    admitted: isTrue(train, 'Admitted'),
    warnings,
  };
}

describe('a failed node', () => {
  const running = (spares, featureGates = {}) =>
    new Cluster({ featureGates }, topology(), tasFlavor(), queue('main'), nodes({ 'b/r/a': 1, 'b/r/b': 1, 'b/r/c': 1 }))
      .run(work('train', limitsOnly(3)))
      .apply(nodes({ 'b/r/small': '500m', 'b/other/z': 1, ...spares }));
  const unready = (cluster, ...names) =>
    cluster.apply(nodes(Object.fromEntries(names.map((name) => [`b/r/${name}`, { cpu: 1, ready: 'False' }]))));

  test('is listed, and a second later replaced by a node of the right size', () => {
    const cluster = unready(running({ 'b/r/x': 1 }), 'b');
    expect(wait(cluster, 0.5)).toMatchObject({ places: 'a:1 b:1 c:1', unhealthy: 'b' });
    expect(cluster.scheduler.wakeAt).toBe(cluster.now + 500);
    expect(wait(cluster, 1)).toMatchObject({
      places: 'a:1 c:1 x:1',
      unhealthy: undefined,
      admitted: true,
      evicted: undefined,
    });
  });

  test('that recovers first keeps its place', () => {
    const cluster = unready(running({ 'b/r/x': 1 }), 'b');
    wait(cluster, 0.5);
    expect(wait(cluster.apply(nodes({ 'b/r/b': 1 })), 2)).toMatchObject({
      places: 'a:1 b:1 c:1',
      unhealthy: undefined,
    });
  });

  test('is replaced after some Pods have succeeded', () => {
    const cluster = unready(running({ 'b/r/x': 1 }), 'b').patch('train', {
      reclaimablePods: [{ name: 'main', count: 1 }],
    });
    expect(wait(cluster, 2).places).toBe('a:1 c:1 x:1');
  });

  test.each([
    ['evicts where there is no spare', ['b'], {}, {}, { evicted: 'NodeFailures', unhealthy: undefined }],
    ['evicts beside another', ['a', 'b'], { 'b/r/x': 2 }, {}, { evicted: 'NodeFailures', unhealthy: undefined }],
    [
      'is replaced beside another if the gate says so',
      ['a', 'b'],
      { 'b/r/x': 2 },
      { TASReplaceMultipleFailedNodes: true },
      { places: 'c:1 x:2' },
    ],
    [
      'waits for a spare if the gate says so',
      ['b'],
      {},
      { TASFailedNodeReplacementFailFast: false },
      { evicted: undefined, unhealthy: 'b', warnings: ['SecondPassFailed'] },
    ],
  ])('%s', (_, failed, spares, gates, want) => {
    expect(wait(unready(running(spares, gates), ...failed), 2)).toMatchObject(want);
  });

  const decided = () => {
    const cluster = unready(running({ 'b/r/x': 1 }), 'b').delete('z', 'Node');
    wait(cluster, 0.5);
    return cluster.apply(work('other', limitsOnly(1)));
  };

  test('and an admission do not get the same spare', () => {
    const cluster = decided();
    expect(cluster.settle().admitted).toEqual([]);
    expect(wait(cluster, 0).places).toBe('a:1 c:1 x:1');
  });

  test('is not replaced in a Workload that has been evicted meanwhile, and the spare is free again', () => {
    const cluster = decided();
    cluster.decide();
    expect(cluster.patch('train', { conditions: { Evicted: true } }).settle().admitted).toEqual(['other']);
    expect(wait(cluster, 2).places).toBe('a:1 b:1 c:1');
  });
});

describe('delayed placement', () => {
  function reserved(controller) {
    const checked = queue('main', undefined, { admissionChecksStrategy: { admissionChecks: [{ name: 'check' }] } });
    const cluster = new Cluster(
      {},
      topology(),
      tasFlavor(),
      check('check', controller),
      checked,
      nodes({ 'b/old/a': 2 }),
      work('train', limitsOnly(2)),
    );
    wait(cluster, 1);
    return cluster;
  }
  const ready = (cluster) => {
    const podSetUpdates = [{ name: 'main', nodeSelector: { [RACK]: 'new' } }];
    return cluster.patch('train', {
      admissionChecks: [{ name: 'check', state: 'Ready', message: '', lastTransitionTime: ADMITTED_AT, podSetUpdates }],
    });
  };

  test.each([
    [Keys.provisioningRequest, 'Pending'],
    [Keys.multiKueue, 'Pending'],
    ['example.com/budget', 'a:2'],
  ])('under a check of %s, the first pass gives %s', (controller, places) => {
    expect(wait(reserved(controller), 2)).toMatchObject({ places, admitted: false, warnings: [] });
  });

  test('keeps the quota and backs off until the nodes that the check names have come', () => {
    const cluster = ready(reserved(Keys.provisioningRequest));
    const waits = Array.from({ length: 6 }, () => {
      expect(wait(cluster, 0)).toMatchObject({ places: 'Pending', admitted: false, warnings: ['SecondPassFailed'] });
      const seconds = (cluster.scheduler.wakeAt - cluster.now) / 1000;
      if (seconds < 30) cluster.now += seconds * 1000;
      return seconds;
    });
    expect(waits).toEqual([1, 2, 4, 8, 16, 30]);
    expect(wait(cluster.apply(nodes({ 'b/new/m': 1, 'b/new/n': 1 })), 0)).toMatchObject({
      places: 'm:1 n:1',
      admitted: true,
      warnings: [],
    });
    expect(cluster.reserved('main')).toEqual({ 'tas/cpu': '2' });
  });

  test('resumes after a restart', () => {
    const restarted = new Cluster();
    for (const object of ready(reserved(Keys.provisioningRequest)).objects.values()) restarted.store(object);
    expect(wait(restarted.apply(nodes({ 'b/new/m': 2 })), 0)).toMatchObject({ places: 'm:2', admitted: true });
  });

  test('is left to the worker cluster under MultiKueue', () => {
    const cluster = ready(reserved(Keys.multiKueue)).apply(nodes({ 'b/new/m': 2 }));
    expect(wait(cluster, 2)).toMatchObject({ places: 'Pending', warnings: [] });
  });
});
