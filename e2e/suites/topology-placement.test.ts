// Which nodes count, how much capacity they have, and where a pod set goes.
/** @module-tag simulated-nodes */
/** @module-tag own-manager */
import assert from 'node:assert/strict';

import { suite } from '../harness/suite.ts';
import { HOSTNAME, Pod, clusterQueue, flavor, holds, pod, priorityClass, topology, workload } from '../lib/objects.ts';
import { tasJob, tasPodSet } from '../lib/topology/jobs.ts';
import {
  BLOCK,
  RACK,
  TOPOLOGY_GATE,
  addNodes,
  addQueue,
  evictions,
  gatesOf,
  landed,
  layers,
  nodeRef,
  placement,
  preferred,
  required,
  setReady,
  site,
  slices,
  tasFlavor,
  unconstrained,
} from '../lib/topology/cluster.ts';

const config = {
  resources: {
    excludeResourcePrefixes: ['example.com/nic'],
    transformations: [{ input: 'example.com/card', strategy: 'Replace', outputs: { 'example.com/credit': 10 } }],
  },
};

const broken = { spec: { taints: [{ key: 'broken', effect: 'NoSchedule' }] } };

const test = suite({ config });

test('a required rack is the tightest one that fits, and each Pod is pinned to its node', async ({ t }) => {
  await site(t, { 'b1/r1/a': 4, 'b1/r1/b': 4, 'b1/r2/c': 1, 'b1/r2/d': 2, 'b2/r3/e': 2 });
  const train = await t.create(tasJob('train', 3, required(RACK)));
  const admitted = await t.admitted(train);
  assert.deepEqual(admitted.status.admission.podSetAssignments[0].topologyAssignment.levels, [HOSTNAME]);
  assert.equal(placement(t, admitted), 'c:1 d:2');
  assert.equal(await landed(t, '', 3), 'c d d');
  assert.deepEqual(gatesOf((await t.get(train)).spec.template), [TOPOLOGY_GATE]);
  for (const { metadata, spec } of await t.list(Pod)) {
    assert.deepEqual(spec.nodeSelector, { pool: t.name('pool'), [HOSTNAME]: spec.nodeName });
    assert.equal(metadata.annotations['kueue.x-k8s.io/workload'], admitted.metadata.name);
    assert.equal(metadata.labels['kueue.x-k8s.io/podset'], 'main');
  }
});

test('racks of one name in two blocks are two racks, and a Job too big for either starts when a node joins', async ({
  t,
}) => {
  await site(t, { 'b1/r1/a': 2, 'b2/r1/b': 2 });
  const train = await t.create(tasJob('train', 3, required(RACK)));
  await t.workloadReaches(train, 'QuotaReserved', 'False', 'TopologyPlacementFailed');
  await t.staysPending(train);
  await addNodes(t, { 'b2/r1/c': 1 });
  assert.equal(await landed(t, '', 3), 'b b c');
});

test('a preferred rack widens to the tightest block', async ({ t }) => {
  await site(t, { 'b1/r1/a': 3, 'b1/r2/b': 3, 'b2/r3/c': 2, 'b2/r4/d': 2 });
  await t.create(tasJob('train', 4, preferred(RACK)));
  assert.equal(await landed(t, '', 4), 'c c d d');
});

test('when no block is big enough, a preferred request takes the biggest and then the tightest', async ({ t }) => {
  await site(t, { 'b1/r1/a': 2, 'b1/r2/b': 2, 'b2/r3/c': 3, 'b2/r4/d': 3, 'b3/r5/e': 1 });
  await t.create(tasJob('train', 7, preferred(RACK)));
  assert.equal(await landed(t, '', 7), 'c c c d d d e');
});

test('an unconstrained request takes the fullest node that holds it all, else fills the smallest gaps first', async ({
  t,
}) => {
  await site(t, { 'b1/r1/a': 4, 'b1/r1/b': 1, 'b2/r2/c': 2, 'b2/r3/d': 3 });
  await t.create(tasJob('one', 3, unconstrained));
  assert.equal(await landed(t, 'job-name=one', 3), 'd d d');
  await t.create(tasJob('two', 5, unconstrained));
  assert.equal(await landed(t, 'job-name=two', 5), 'a a b c c');
});

test('a queue with only topology flavors treats a plain Job as unconstrained', async ({ t }) => {
  await site(t, { 'b1/r1/a': 8, 'b1/r1/b': 2 });
  const plain = await t.create(tasJob('plain', 2));
  assert.equal(await landed(t, '', 2), 'b b');
  assert.deepEqual(gatesOf((await t.get(plain)).spec.template), [TOPOLOGY_GATE]);
  assert.equal((await t.list(Pod))[0].metadata.annotations['kueue.x-k8s.io/podset-unconstrained-topology'], 'true');
});

test('in a mixed queue a plain Job skips topology flavors, and a topology request skips the others', async ({ t }) => {
  await site(t, { 'b1/r1/a': 8 }, { quota: null });
  await t.create(flavor(t.name('plain'), { nodeLabels: { [HOSTNAME]: 'roomy' } }));
  await addQueue(t, 'tas-first', { tas: { cpu: 8 }, plain: { cpu: 8 } });
  await addQueue(t, 'plain-first', { plain: { cpu: 8 }, tas: { cpu: 8 } });
  await t.create(
    tasJob('plain', 1, {}, { queue: 'tas-first' }),
    tasJob('racked', 1, required(RACK), { queue: 'plain-first' }),
  );
  assert.equal(await landed(t, 'job-name=plain', 1), 'roomy');
  assert.equal(await landed(t, 'job-name=racked', 1), 'a');
  const typo = await t.create(tasJob('typo', 1, required('example.com/row'), { queue: 'tas-first' }));
  await t.workloadReaches(typo, 'QuotaReserved', 'False', 'NoMatchingFlavor');
});

test('a flavor with quota but no fitting domain gives way to the next flavor', async ({ t }) => {
  await site(
    t,
    { 'b1/r1/a': 2, 'b1/r2/b': 2, 'b2/r3/c': { cpu: 3, labels: { pool: t.name('other') } } },
    { quota: null },
  );
  await t.create(tasFlavor(t, 'other', { nodeLabels: { pool: t.name('other') } }));
  await addQueue(t, 'main', { tas: { cpu: 8 }, other: { cpu: 8 } });
  await t.create(tasJob('train', 3, required(RACK)));
  assert.equal(await landed(t, '', 3), 'c c c');
});

test('cordoned, unready and incompletely labelled nodes do not count', async ({ t }) => {
  await site(
    t,
    {
      'b1/r1/cordoned': { cpu: 1, spec: { unschedulable: true } },
      'b1/r1/unready': 1,
      'b1/r1/rackless': { cpu: 1, labels: { [RACK]: undefined } },
    },
    { quota: null },
  );
  await setReady(t, 'unready', 'Unknown');
  await addQueue(t, 'main', { tas: { cpu: 8 } });
  const train = await t.create(tasJob('train', 1, unconstrained));
  await t.staysPending(train);
  await t.patch(nodeRef(t, 'cordoned'), { spec: { unschedulable: false } });
  assert.equal(await landed(t, '', 1), 'cordoned');
});

test('a tainted node counts only if the Pod or its flavor tolerates the taint', async ({ t }) => {
  const tolerations = [{ key: 'broken', operator: 'Exists' }];
  await site(t, { 'b1/r1/a': { cpu: 1, ...broken }, 'b1/r1/b': { cpu: 1, ...broken }, 'b1/r1/c': 8 });
  await t.create(tasFlavor(t, 'tolerant', { tolerations }));
  await addQueue(t, 'tolerant', { tolerant: { cpu: 8 } });
  await t.create(tasJob('strict', 1, unconstrained));
  assert.equal(await landed(t, 'job-name=strict', 1), 'c');
  await t.create(tasJob('by-pod', 1, unconstrained, { template: { tolerations } }));
  assert.equal(await landed(t, 'job-name=by-pod', 1), 'a');
  await t.create(tasJob('by-flavor', 1, unconstrained, { queue: 'tolerant' }));
  assert.equal(await landed(t, 'job-name=by-flavor', 1), 'b');
});

test('node selectors and required node affinity narrow the nodes', async ({ t }) => {
  await site(t, {
    'b1/r1/a': 1,
    'b1/r2/b': { cpu: 4, labels: { disk: 'ssd' } },
    'b1/r3/c': { cpu: 8, labels: { disk: 'nvme' } },
  });
  const nodeSelectorTerms = [{ matchExpressions: [{ key: 'disk', operator: 'In', values: ['nvme'] }] }];
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
  await t.create(
    tasJob('selector', 1, required(RACK), { template: { nodeSelector: { disk: 'ssd' } } }),
    tasJob('affinity', 1, required(RACK), { template: { affinity } }),
  );
  assert.equal(await landed(t, 'job-name=selector', 1), 'b');
  assert.equal(await landed(t, 'job-name=affinity', 1), 'c');
});

test('a Pod that no queue manages uses node capacity until it ends', async ({ t }) => {
  await addNodes(t, { 'b1/r1/a': 4 });
  await t.create(pod('daemon', undefined, { cpu: 2 }, { nodeName: t.name('a'), labels: { app: 'daemon' } }));
  const daemons = await t.running('app=daemon', 1);
  await site(t, {});
  const train = await t.create(tasJob('train', 3, required(RACK)));
  await t.staysPending(train);
  await t.endPods(daemons);
  assert.equal(await landed(t, 'job-name=train', 3), 'a a a');
});

test('the scarcest resource decides how many Pods fit on a node, and its Pod limit is one of them', async ({ t }) => {
  const nodes = {
    'b1/r1/a': { cpu: 8, memory: '8Gi', pods: 1 },
    'b1/r1/b': { cpu: 8, memory: '2Gi' },
    'b1/r1/c': { cpu: 3, memory: '8Gi' },
  };
  await site(t, nodes, { quota: { cpu: 100, memory: '100Gi' } });
  await t.create(tasJob('train', 6, required(RACK), { requests: { cpu: 1, memory: '1Gi' } }));
  assert.equal(await landed(t, '', 6), 'a b b c c c');
});

test('resources that quota excludes or transforms still use capacity on nodes', async ({ t }) => {
  const nodes = {
    'b1/r1/a': { cpu: 8, 'example.com/nic': 1, 'example.com/card': 2 },
    'b1/r1/b': { cpu: 8, 'example.com/nic': 1 },
  };
  await site(t, nodes, { quota: { cpu: 100, 'example.com/credit': 100 } });
  const nic = (name) => tasJob(name, 1, required(RACK), { requests: { cpu: 1, 'example.com/nic': 1 } });
  const card = (name, pods) => tasJob(name, pods, required(RACK), { requests: { cpu: 1, 'example.com/card': 1 } });
  await t.create(nic('nic-1'));
  assert.equal(await landed(t, 'job-name=nic-1', 1), 'a');
  await t.create(nic('nic-2'), card('cards', 2));
  assert.equal(await landed(t, 'job-name=nic-2', 1), 'b');
  assert.equal(await landed(t, 'job-name=cards', 2), 'a a');
  await t.staysPending(await t.create(nic('nic-3')), await t.create(card('card-3', 1)));
});

test('node capacity is held from the reservation to the finish, with or without Pods, across flavors that share a node', async ({
  t,
}) => {
  await site(t, { 'b1/r1/a': 2 }, { queue: { cohortName: t.name('all') } });
  await t.create(tasFlavor(t, 'twin'));
  await addQueue(t, 'twin', { twin: { cpu: 100 } }, { cohortName: t.name('all') });
  const podless = await t.create(workload('podless', 'main', [tasPodSet('main', 2, 1, { required: RACK })]));
  await t.admitted(podless);
  const train = await t.create(tasJob('train', 1, required(RACK), { queue: 'twin' }));
  await t.staysPending(train);
  await t.delete(podless);
  assert.equal(await landed(t, '', 1), 'a');
});

test('without a hostname level a pod set is assigned to a rack, and Pods are pinned by every level', async ({ t }) => {
  await site(t, { 'b1/r1/a': 1, 'b1/r2/b': 1, 'b1/r2/c': 1 }, { levels: [BLOCK, RACK] });
  const admitted = await t.admitted(await t.create(tasJob('train', 2, required(RACK))));
  assert.equal(placement(t, admitted), 'b1/r2:2');
  assert.equal(await landed(t, '', 2), 'b c');
  assert.deepEqual((await t.list(Pod))[0].spec.nodeSelector, { pool: t.name('pool'), [BLOCK]: 'b1', [RACK]: 'r2' });
});

test('a slice is never split, even with no other request', async ({ t }) => {
  await site(t, { 'b1/r1/a': 3, 'b1/r1/b': 1, 'b1/r2/c': 3 });
  await t.create(tasJob('pairs', 4, slices(HOSTNAME, 2)));
  assert.equal(await landed(t, '', 4), 'a a c c');
  await t.staysPending(await t.create(tasJob('one-more', 2, slices(HOSTNAME, 2))));
});

test('below the slice level, the smallest nodes are filled first', async ({ t }) => {
  await site(t, { 'b1/r1/a': 2, 'b1/r1/b': 1 });
  await t.create(tasJob('pair', 2, { ...required(BLOCK), ...slices(RACK, 2) }));
  assert.equal(await landed(t, '', 2), 'a b');
});

test('layered slices hold at every layer', async ({ t }) => {
  await site(t, { 'b1/r1/a': 3, 'b1/r1/b': 3, 'b1/r2/c': 3, 'b1/r2/d': 1, 'b1/r2/e': 1, 'b1/r3/f': 4 });
  await t.create(tasJob('train', 8, { ...required(BLOCK), ...layers([RACK, 4], [HOSTNAME, 2]) }));
  assert.equal(await landed(t, '', 8), 'a a b b f f f f');
});

test('pod sets are placed one after another, unless a group keeps a leader with its workers', async ({ t }) => {
  await site(t, { 'b1/r1/a': 3, 'b1/r2/b': 2, 'b1/r2/c': 3 });
  const pair = (name, request) =>
    workload(name, 'main', [tasPodSet('leader', 1, 2, request), tasPodSet('workers', 3, 1, request)]);
  const apart = await t.admitted(await t.create(pair('apart', { required: RACK })));
  assert.deepEqual([placement(t, apart, 'leader'), placement(t, apart, 'workers')], ['a:1', 'c:3']);
  await t.delete(apart);
  const together = await t.admitted(await t.create(pair('together', { required: RACK, podSetGroupName: 'g' })));
  assert.deepEqual([placement(t, together, 'leader'), placement(t, together, 'workers')], ['c:1', 'b:2 c:1']);
});

test('with quota to spare, preemption frees one domain and spares the rest', async ({ t }) => {
  await site(
    t,
    { 'b1/r1/a': 1, 'b1/r2/b': 2, 'b1/r3/c': 2 },
    { queue: { preemption: { withinClusterQueue: 'LowerPriority' } } },
  );
  const labels = (level) => ({ 'kueue.x-k8s.io/priority-class': t.name(`p${level}`) });
  await t.create(...[1, 2, 3, 9].map((level) => priorityClass(t.name(`p${level}`), level)));
  const low = [];
  for (const [name, level] of [
    ['a', 1],
    ['b', 3],
    ['c', 2],
  ]) {
    const template = { nodeSelector: { [HOSTNAME]: t.name(name) } };
    low.push(await t.create(tasJob(`on-${name}`, 1, required(RACK), { labels: labels(level), template })));
  }
  await t.running('', 3);
  await t.create(tasJob('urgent', 2, required(RACK), { labels: labels(9) }));
  assert.equal(await landed(t, 'job-name=urgent', 2), 'c c');
  assert.deepEqual((await Promise.all(low.map((job) => t.workloadOf(job)))).map(evictions), [[], [], ['Preempted']]);
  assert.deepEqual(gatesOf((await t.get(low[2])).spec.template), [], 'the stopped Job has its own template back');
});

test('a pod set whose resources come from two topology flavors gets no quota', async ({ t }) => {
  await site(t, { 'b1/r1/a': { cpu: 8, memory: '8Gi' } }, { quota: null });
  await t.create(tasFlavor(t, 'twin'));
  await addQueue(t, 'main', [{ tas: { cpu: 8 } }, { twin: { memory: '8Gi' } }]);
  const split = await t.create(tasJob('split', 1, required(RACK), { requests: { cpu: 1, memory: '1Gi' } }));
  await t.admitted(await t.create(tasJob('whole', 1, required(RACK))));
  await t.eventually(() => t.workloadOf(split));
  await t.consistently(async () => assert.ok(!holds(await t.workloadOf(split), 'QuotaReserved')));
});

test('the stored assignment states what its domains share only once', async ({ t }) => {
  await site(t, { 'b1/r1/n01.x': 2, 'b1/r1/n02.x': 2, 'b1/r1/n13.x': 2 });
  const admitted = await t.admitted(
    await t.create(workload('train', 'main', [tasPodSet('main', 6, 1, { required: RACK })])),
  );
  assert.deepEqual(admitted.status.admission.podSetAssignments[0].topologyAssignment.slices, [
    {
      domainCount: 3,
      podCounts: { universal: 2 },
      valuesPerLevel: [{ individual: { prefix: t.name('n'), suffix: '.x', roots: ['01', '02', '13'] } }],
    },
  ]);
});

test('a queue is inactive until its Topology exists, which then stays while a flavor names it', async ({ t }) => {
  const [tas, cq] = [tasFlavor(t, 'tas'), clusterQueue(t.name('cq'), { [t.name('tas')]: { cpu: 1 } })];
  await t.create(tas, cq);
  await t.reaches(cq, 'Active', 'False', 'TopologyNotFound');
  const levels = await t.create(topology(t.name('topology'), [RACK]));
  await t.reaches(cq, 'Active');
  await t.eventually(async () =>
    assert.deepEqual((await t.get(levels)).metadata.finalizers, ['kueue.x-k8s.io/resource-in-use']),
  );
  await t.delete(levels);
  await t.consistently(async () => assert.ok(holds(await t.get(cq), 'Active') && (await t.get(levels))));
  await t.delete(cq);
  await t.delete(tas);
  await t.eventually(async () => assert.equal(await t.get(levels), undefined));
});

test('contradictory or malformed topology annotations are refused', async ({ t }) => {
  const cases = [
    [{ ...required(RACK), ...preferred(BLOCK) }, /spec\.template\.metadata\.annotations/],
    [required('not a label'), /podset-required-topology/],
    [{ 'kueue.x-k8s.io/podset-unconstrained-topology': 'maybe' }, /podset-unconstrained-topology/],
    [{ 'kueue.x-k8s.io/podset-slice-required-topology': RACK }, /podset-slice-size/],
    [{ 'kueue.x-k8s.io/podset-slice-size': '2' }, /podset-slice-size/],
    [slices(RACK, 0), /podset-slice-size/],
    [slices(RACK, 7), /podset-slice-size/],
    [layers([RACK, 6], [HOSTNAME, 4]), /topology-constraints\]\[1\]\.size/],
    [layers([RACK, 6], [RACK, 2]), /topology-constraints\]\[1\]\.topology/],
    [{ ...layers([RACK, 2]), ...slices(RACK, 2) }, /topology-constraints/],
    [{ ...unconstrained, 'kueue.x-k8s.io/podset-group-name': 'g' }, /podset-group-name/],
    [{ ...required(RACK), 'kueue.x-k8s.io/podset-group-name': '1' }, /podset-group-name/],
  ];
  for (const [annotations, path] of cases) await t.refused(t.create(tasJob('bad', 6, annotations)), path);
  const sizeless = tasPodSet('main', 2, 1, { podSetSliceRequiredTopology: RACK });
  await t.refused(t.create(workload('bad', 'main', [sizeless])), /topologyRequest\.podSetSliceSize/);
});
