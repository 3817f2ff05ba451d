import { HOSTNAME_LABEL, Keys } from '@sluice/api';
import { expect, test } from 'vitest';
import { Cluster } from '../../../../test/cluster.ts';
import { flavor, podSet, queue, workload } from '../../../../test/manifests.ts';

const topology = (name, ...labels) => ({
  apiVersion: 'kueue.x-k8s.io/v1beta2',
  kind: 'Topology',
  metadata: { name },
  spec: { levels: labels.map((nodeLabel) => ({ nodeLabel })) },
});
const node = (name, spec = {}, ready = 'True', pool = 'p') => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name, labels: { pool, rack: 'r', [HOSTNAME_LABEL]: name } },
  spec,
  status: { allocatable: { cpu: 4, pods: 9 }, conditions: [{ type: 'Ready', status: ready }] },
});
const taint = (key) => ({ key, effect: 'NoSchedule' });
const placed = (name, queueName) =>
  workload(name, queueName, [podSet({ cpu: 3 }, { topologyRequest: { required: 'rack' } })]);

function clusterOf(...objects) {
  const spec = { nodeLabels: { pool: 'p' }, nodeTaints: [], tolerations: [{ key: 'tolerated', operator: 'Exists' }] };
  const settings = Object.entries({ hosts: ['rack', HOSTNAME_LABEL], racks: ['rack'] }).flatMap(([name, levels]) => [
    topology(name, ...levels),
    flavor(name, { ...spec, topologyName: name }),
    ...queue(name, { [name]: { cpu: 99 } }),
  ]);
  return new Cluster({}, settings, objects);
}

const roomOf = (cluster, name) =>
  cluster.scheduler
    .roomIn(cluster.get(name, 'Topology'))
    .map(({ room, obstacles, assigned }) => ({ ...room.get('cpu'), obstacles, assigned }));

test.each([
  [node('n', { unschedulable: true }), 'cordoned'],
  [node('n', {}, 'False'), 'not ready'],
  [node('n', { taints: [taint('tolerated'), taint('repair')] }), 'tainted repair:NoSchedule'],
  [node('n', {}, 'True', 'other'), 'in no flavor of this Topology'],
])('a node on which the scheduler places nothing has no free room: %#', (object, obstacle) => {
  const cluster = clusterOf(object);
  expect(cluster.submit(placed('w', 'hosts')).admitted).toEqual([]);
  expect(roomOf(cluster, 'hosts')).toMatchObject([{ free: 0, unavailable: 4000, obstacles: [obstacle] }]);
});

test('a terminating Pod keeps its room after its Workload has gone', () => {
  const annotations = { [Keys.workload]: 'gone', [Keys.podSetRequiredTopology]: 'rack' };
  const metadata = { name: 'p', annotations, deletionTimestamp: '2026-01-01T00:00:00Z' };
  const spec = { ...podSet({ cpu: 3 }).template.spec, nodeName: 'n' };
  const cluster = clusterOf(node('n', { taints: [taint('tolerated')] }), {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata,
    spec,
  });
  expect(roomOf(cluster, 'hosts')).toMatchObject([{ free: 1000, otherPods: 3000, obstacles: [] }]);
});

test('a leaf above the hosts counts what is assigned to it, and to its hosts by another Topology', () => {
  const cluster = clusterOf(node('a'), node('b')).run(placed('on-host', 'hosts'), placed('in-rack', 'racks'));
  expect(roomOf(cluster, 'racks')).toMatchObject([
    { capacity: 8000, free: 2000, assigned: [{ workload: 'default/on-host' }, { workload: 'default/in-rack' }] },
  ]);
});
