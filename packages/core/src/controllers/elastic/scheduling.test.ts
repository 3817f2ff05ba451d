import { Keys, kinds } from '@sluice/api';
import { expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';

const object = (kind, name, spec, metadata?) => ({
  apiVersion: kinds[kind].apiVersion,
  kind,
  metadata: { name, ...metadata },
  spec,
});

function clusterWith(cpus, spec = {}) {
  const flavors = Object.entries(cpus).map(([name, nominalQuota]) => ({
    name,
    resources: [{ name: 'cpu', nominalQuota }],
  }));
  return new Cluster(
    {},
    flavors.map(({ name }) => object('ResourceFlavor', name, { nodeLabels: { pool: name } })),
    object('ClusterQueue', 'shared', {
      namespaceSelector: {},
      resourceGroups: [{ coveredResources: ['cpu'], flavors }],
      ...spec,
    }),
    object('LocalQueue', 'main', { clusterQueue: 'shared' }),
  );
}

function slice(name, counts, replaces?, { priority, nodeSelector } = {}) {
  const template = { spec: { nodeSelector, containers: [{ name: 'main', resources: { requests: { cpu: 1 } } }] } };
  const podSets = [counts].flat().map((count, i) => ({ name: `set${i}`, count, template }));
  const link = replaces && {
    [Keys.workloadSliceReplacementFor]: replaces.includes('/') ? replaces : `default/${replaces}`,
  };
  return object(
    'Workload',
    name,
    { queueName: 'main', podSets, priority },
    { annotations: { [Keys.elasticJob]: 'true', ...link } },
  );
}

test('unchanged pod sets are not charged twice, and no moment charges both slices or neither', () => {
  const cluster = clusterWith({ a: 6 }).run(slice('old', [1, 2, 1]));
  const [decision] = cluster.apply(slice('new', [1, 2, 3], 'old')).decide();
  expect(cluster.reserved('shared')).toEqual({ 'a/cpu': '6' });
  cluster.commit(decision);
  expect(cluster.reserved('shared')).toEqual({ 'a/cpu': '6' });
  cluster.patch('old', { conditions: { Finished: true } });
  expect(cluster.reserved('shared')).toEqual({ 'a/cpu': '6' });
});

test('the old slice is charged again if the admission of the new one is refused', () => {
  const cluster = clusterWith({ a: 6 }).run(slice('old', 2));
  cluster.apply(slice('new', 5, 'old')).decide();
  cluster.scheduler.retract('default/new');
  expect(cluster.reserved('shared')).toEqual({ 'a/cpu': '2' });
});

test.each([
  ['stored', (cluster, decision) => cluster.commit(decision), '4'],
  ['refused', (cluster) => cluster.scheduler.retract('default/new'), '5'],
])('what a replacement gives up is not free before its admission is %s', (_, resolve, reserved) => {
  const cluster = clusterWith({ a: 6 }).run(slice('old', [1, 4]));
  const [decision] = cluster.apply(slice('new', [2, 2], 'old')).decide();
  expect(cluster.reserved('shared')).toEqual({ 'a/cpu': '5' });
  resolve(cluster, decision);
  expect(cluster.reserved('shared')).toEqual({ 'a/cpu': reserved });
});

test('a Workload that waits for what a replacement gives up gets it once that is stored', () => {
  const cluster = clusterWith({ a: 6 }).run(slice('old', [1, 4]));
  const [decision] = cluster.apply(slice('new', [2, 2], 'old')).decide();
  expect(cluster.apply(slice('next', 2)).decide()).toEqual([]);
  cluster.commit(decision);
  expect(cluster.settle().admitted).toEqual(['next']);
});

test('a replacement that fits is admitted although an equal one, with a smaller predecessor, does not', () => {
  const cluster = clusterWith({ a: 5 }).run(slice('small', 1), slice('big', 3));
  expect(cluster.submit(slice('small-2', 4, 'small'), slice('big-2', 4, 'big')).admitted).toEqual(['big-2']);
});

test('a replacement keeps its flavor, also where it grows from zero', () => {
  const cluster = clusterWith({ a: 2, b: 10 }).run(slice('old', [2, 0]));
  expect(cluster.flavorsOf('old')).toEqual(['a', 'a']);
  expect(cluster.submit(slice('new', [2, 1], 'old')).admitted).toEqual([]);
});

test('a pod set of count 0 gets a flavor that suits its Pods', () => {
  const cluster = clusterWith({ a: 2, b: 2 }).run(slice('idle', 0, undefined, { nodeSelector: { pool: 'b' } }));
  expect(cluster.flavorsOf('idle')).toEqual(['b']);
});

test('growth preempts for the difference, and never its predecessor', () => {
  const cluster = clusterWith({ a: 5 }, { preemption: { withinClusterQueue: 'LowerPriority' } });
  cluster.run(slice('one', 1), slice('two', 1), slice('old', 3));
  expect(Object.keys(cluster.submit(slice('new', 4, 'old', { priority: 9 })).preempted)).toEqual(['two']);
});

test('a slice cannot name a Workload of another namespace as replaced', () => {
  const cluster = clusterWith({ a: 4 }).run(slice('old', 3));
  cluster.namespace = 'other';
  cluster.apply(
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'other' } },
    object('LocalQueue', 'main', { clusterQueue: 'shared' }),
  );
  expect(cluster.submit(slice('thief', 4, 'default/old')).admitted).toEqual([]);
  expect(cluster.submit(slice('modest', 1, 'default/old')).admitted).toEqual(['modest']);
  expect(cluster.reserved('shared')).toEqual({ 'a/cpu': '4' });
});

test('an evicted slice stays charged beside its successor until it is finished', () => {
  const cluster = clusterWith({ a: 5 }).run(slice('old', 2));
  cluster.patch('old', { conditions: { Evicted: [true, 'Preempted'] } }).run(slice('new', 3, 'old'));
  expect(cluster.reserved('shared')).toEqual({ 'a/cpu': '5' });
});

test('shrinking frees the difference at once', () => {
  const cluster = clusterWith({ a: 4 }).run(slice('old', 4));
  cluster.submit(slice('next', 3));
  expect(cluster.submit(slice('old', 1)).admitted).toEqual(['next']);
});
