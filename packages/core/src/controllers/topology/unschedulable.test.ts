// Repairs, from the check of the Pods to the stored Workload.
import { Keys, Pod, defaultConfiguration, findCondition, isTrue, timestamp } from '@sluice/api';
import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import {
  HOST,
  RACK,
  checkedPods,
  nodes,
  assignmentsOf,
  podSet,
  queue,
  tasFlavor,
  topology,
  work,
} from '../../../test/topology.ts';
import { bound, claimsOf, withDetails } from '../../../test/volumes.ts';
import { trimPod } from '../pods/trim.ts';
import { reconcileWorkload } from '../workloads/reconcile.ts';

const RANKED = { required: RACK, podIndexLabel: 'index' };
const FULL = "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) didn't match Pod's node affinity/selector.";
const NO_CLAIM = '0/3 nodes are available: persistentvolumeclaim "data" not found.';
const CONTROLLER = { apiVersion: 'batch/v1', kind: 'Job', name: 'train', uid: 'job', controller: true };

/** The Workload 'train' is admitted on the first nodes. The spares come later. */
function running(first, spares, workload) {
  const cluster = new Cluster({}, topology(), tasFlavor(), nodes(first), queue('main')).run(workload);
  return Object.assign(cluster.apply(nodes(spares)), { pods: [], failed: [] });
}

/** A Pod that runs on its host or, with a cause, has been refused there from now on. */
function add(cluster, index, host, cause, { owners = [CONTROLLER], annotations } = {}) {
  const lastTransitionTime = timestamp(cluster.now);
  const message = `${cause} preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.`;
  const pod = Pod.parse({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `p${index}-${host}`,
      labels: { [Keys.podSet]: 'main', index: String(index) },
      annotations: { [Keys.workload]: 'train', [Keys.podSetRequiredTopology]: RACK, ...annotations },
      ownerReferences: owners,
    },
    spec: { nodeSelector: { [HOST]: host }, nodeName: cause ? undefined : host },
    status: {
      conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message, lastTransitionTime }],
    },
  });
  cluster.pods.push(trimPod(pod));
}

function wait(cluster, seconds) {
  const store = (workload, effect) => effect && cluster.store(effect.next ?? { ...workload, status: effect.status });
  for (const end = cluster.now + seconds * 1000; cluster.now < end; cluster.now += 250) {
    if (isTrue(cluster.get('train'), 'Evicted')) break;
    const { due, effects } = checkedPods(cluster, cluster.pods);
    store(cluster.get('train'), effects[0]);
    cluster.failed.push(...due.keys().map(({ metadata }) => metadata.name));
    cluster.pods = cluster.pods.filter((pod) => !due.has(pod));
    cluster.decide();
    const standing = cluster.scheduler.standingOf('default/train');
    const circumstances = { standing, configuration: defaultConfiguration(), hasManagedJob: false };
    store(cluster.get('train'), reconcileWorkload(cluster.get('train'), circumstances, cluster.now).effects[0]);
  }
  const train = cluster.get('train');
  return {
    places: isTrue(train, 'Evicted') ? 'evicted' : assignmentsOf(train),
    failed: cluster.failed.join(' '),
    why: findCondition(train, 'PodsUnschedulable')?.message,
  };
}

describe('a pinned Pod that stays unschedulable', () => {
  const twoPods = (spares) => running({ 'b/r/a': 1, 'b/r/b': 1 }, spares, work('train', podSet(2, RANKED)));

  test('gets another node after a minute, and never one that refused it', () => {
    const cluster = twoPods({ 'b/r/c': 1 });
    add(cluster, 0, 'a');
    add(cluster, 1, 'b', FULL);
    expect(wait(cluster, 59)).toEqual({ places: 'a:1 b:1', failed: '', why: undefined });
    expect(wait(cluster, 5)).toEqual({ places: 'a:1 c:1', failed: 'p1-b', why: undefined });
    add(cluster.restart(), 1, 'c', FULL);
    const stuck = wait(cluster, 120);
    expect(stuck).toMatchObject({ places: 'a:1 c:1', failed: 'p1-b' });
    expect(stuck.why).toMatch(
      /^Pod p1-c is pinned to c, .*Insufficient cpu.*selector\. No other .*2 by having refused a Pod/,
    );
    expect(wait(cluster.apply(nodes({ 'b/r/d': 1 })), 2)).toEqual({
      places: 'a:1 d:1',
      failed: 'p1-b p1-c',
      why: undefined,
    });
  });

  test.each([
    ['no node would cure it', NO_CLAIM, {}],
    ['nothing would replace it', FULL, { owners: [] }],
  ])('stays where %s, and its Workload says why until it runs', (_, cause, traits) => {
    const cluster = twoPods({ 'b/r/c': 1 });
    add(cluster, 1, 'b', cause, traits);
    const why = `Pod p1-b is pinned to b, where kube-scheduler does not put it: ${cause}`;
    expect(wait(cluster, 70)).toEqual({ places: 'a:1 b:1', failed: '', why });
    cluster.pods = [];
    add(cluster, 1, 'b');
    expect(wait(cluster, 1).why).toBeUndefined();
  });

  test('has its minute from when it left the gate', () => {
    const cluster = twoPods({ 'b/r/c': 1 });
    add(cluster, 1, 'b', FULL, { annotations: { 'sluice.dev/pinned-at': timestamp(cluster.now + 30_000) } });
    expect([wait(cluster, 89).places, wait(cluster, 5).places]).toEqual(['a:1 b:1', 'a:1 c:1']);
  });

  test.each([
    ['all move', { 'b/r/c': 2 }, 'c:2', 'p0-a p1-b'],
    ['as many move as can', { 'b/r/c': 1 }, 'b:1 c:1', 'p0-a'],
  ])('on several nodes evicts nothing: %s', (_, spares, places, failed) => {
    const cluster = twoPods(spares);
    add(cluster, 0, 'a', FULL);
    add(cluster, 1, 'b', FULL);
    expect(wait(cluster, 70)).toMatchObject({ places, failed });
  });

  test('leaves a peer that runs on its node, and takes its own rank to its volume', () => {
    const cluster = running({ 'b/r/b': 3 }, { 'b/r/a': 1, 'b/r/c': 1 }, withDetails(work('train', podSet(3, RANKED))));
    cluster.apply(claimsOf('b c b'));
    add(cluster, 0, 'b');
    add(cluster, 1, 'b', FULL);
    add(cluster, 2, 'b');
    expect(wait(cluster, 65)).toMatchObject({ places: 'b:1 c:1 b:1', failed: 'p1-b' });
  });
});

describe('after a node has failed', () => {
  const group = (request) => {
    const shared = { ...request, podSetGroupName: 'all' };
    return work('train', [podSet(1, shared, { name: 'leader' }), podSet(2, shared, { requests: { cpu: 2 } })]);
  };
  const FIRST = { 'b/r1/a': 1, 'b/r1/b': 4 };
  test.each([
    ['a leader stays in the required rack', { required: RACK }, FIRST, { 'b/r1/c': 3, 'b/r2/z': 1 }, 'a', 'c:1 | b:2'],
    ['a leader does not leave it', { required: RACK }, FIRST, { 'b/r2/z': 1 }, 'a', 'evicted'],
    [
      'a leader stays in the preferred rack',
      { preferred: RACK },
      FIRST,
      { 'b/r1/c': 3, 'b/r2/z': 1 },
      'a',
      'c:1 | b:2',
    ],
    ['or else in its block', { preferred: RACK }, FIRST, { 'a/r0/y': 1, 'b/r2/z': 3 }, 'a', 'z:1 | b:2'],
    ['workers stay with their leader', { required: RACK }, FIRST, { 'b/r1/c': 8, 'b/r2/z': 4 }, 'b', 'a:1 | c:2'],
    ['a whole group moves as one', { required: RACK }, { 'b/r1/a': 5 }, { 'b/r1/c': 4, 'b/r2/z': 8 }, 'a', 'z:1 | z:2'],
  ])('%s', (_, request, first, spares, lost, want) => {
    expect(wait(running(first, spares, group(request)).delete(lost, 'Node'), 3).places).toBe(want);
  });

  test('no rank with a volume shifts', () => {
    const workload = withDetails(work('train', podSet(2, RANKED)));
    const cluster = running(
      { 'b/r/a': 1, 'b/r/b': 1 },
      { 'b/r/c': 1, 'b/r/d': { cpu: 1, labels: { disk: 'x' } } },
      workload,
    );
    cluster.apply(bound('data-train-0', 'disk', 'x'));
    expect(wait(cluster.delete('a', 'Node'), 3).places).toBe('d:1 b:1');
  });

  test('a lost slot is in the way of no successor, but the others are', () => {
    const term = { topologyKey: RACK, labelSelector: {} };
    const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
    const workload = work('train', podSet(2, { unconstrained: true }, { affinity }));
    const cluster = running({ 'b/r1/a': 2, 'b/r2/b': 1 }, { 'b/r2/c': 4 }, workload);
    expect(wait(cluster.apply(nodes({ 'b/r2/b': { cpu: 1, ready: 'False' } })), 3).places).toBe('a:1 c:1');
  });
});
