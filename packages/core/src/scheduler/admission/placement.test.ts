import { Keys } from '@sluice/api';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Cluster } from '../../../test/cluster.ts';
import {
  BLOCK,
  HOST,
  RACK,
  check,
  nodes,
  assignmentsOf,
  plainFlavor,
  podSet,
  podSpec,
  queue,
  tasFlavor,
  topology,
  work,
} from '../../../test/topology.ts';
import { readAssignment } from '../topology/assignment.ts';

const inRack = { required: RACK };
const PREEMPTS = { preemption: { withinClusterQueue: 'LowerPriority' } };
const site = (hosts, ...rest) =>
  new Cluster({}, topology(), tasFlavor(), plainFlavor, nodes(hosts), ...(rest.length > 0 ? rest : [queue('main')]));
const fateOf = (cluster, name) => assignmentsOf(cluster.get(name)) ?? cluster.why(name).reason;
const fateIn = (cluster, workload) => {
  cluster.submit(workload);
  return fateOf(cluster, workload.metadata.name);
};
const on = (host, count = 1) => podSet(count, inRack, { nodeSelector: { [HOST]: host } });
const foreign = (nodeName, cpu) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'daemon' },
  spec: podSpec({ cpu }, { nodeName }),
});

describe('flavors', () => {
  const [tas, plain] = [{ tas: { cpu: 9 } }, { plain: { cpu: 9 } }];
  test.each([
    ['only topology flavors imply a request', [tas], podSet(1), 'a:1'],
    ['a mixed queue keeps a plain pod set off them', [{ ...tas, ...plain }], podSet(1), '-'],
    ['a request skips plain flavors', [{ ...plain, ...tas }], podSet(1, inRack), 'a:1'],
    ['a request needs its level', [tas], podSet(1, { required: 'row' }), 'NoMatchingFlavor'],
    ['unconstrained: false matches nothing', [tas], podSet(1, { unconstrained: false }), 'NoMatchingFlavor'],
    [
      'a plain flavor supplies nothing that the Pod requests',
      [tas, { plain: { memory: 9 } }],
      podSet(1, inRack, { requests: { cpu: 1, memory: 1 } }),
      'NoMatchingFlavor',
    ],
    [
      'two topology flavors are an error, which reserves nothing',
      [tas, { twin: { memory: 9 } }],
      podSet(1, inRack, { requests: { cpu: 1, memory: 1 } }),
      'TopologyPlacementFailed',
    ],
    ['so is none', [tas], podSet(1, inRack, { requests: {} }), 'TopologyPlacementFailed'],
    ['a pod set of no Pods is not placed', [tas], [podSet(1, inRack), podSet(0, inRack, { name: 'none' })], 'a:1 | -'],
    [
      "a leader that needs no quota takes its group's flavor",
      [tas],
      [
        podSet(1, { ...inRack, podSetGroupName: 'g' }, { name: 'leader', requests: {} }),
        podSet(2, { ...inRack, podSetGroupName: 'g' }),
      ],
      'a:1 | a:2',
    ],
    ['partial admission takes as many Pods as have a place', [tas], { ...podSet(6, inRack), minCount: 1 }, 'a:2'],
  ])('%s', (_, groups, podSets, want) => {
    const cluster = site({ 'b/r/a': { cpu: 2, memory: 9 } }, tasFlavor('twin', 'tas'), queue('main', groups));
    expect(fateIn(cluster, work('train', podSets))).toBe(want);
  });

  test('resources that quota excludes or transforms take room', () => {
    const transformations = [{ input: 'card', strategy: 'Replace', outputs: { credit: 1 } }];
    const quotas = queue('main', [tas, { plain: { credit: 9 } }]);
    const hosts = nodes({ 'b/r/a': { cpu: 9, card: 1, nic: 9 }, 'b/r/b': { cpu: 9, card: 9, nic: 1 } });
    const cluster = new Cluster(
      { resources: { excludeResourcePrefixes: ['nic'], transformations } },
      topology(),
      tasFlavor(),
      plainFlavor,
      hosts,
      quotas,
    );
    expect(fateIn(cluster, work('train', podSet(2, inRack, { requests: { cpu: 1, card: 1, nic: 1 } })))).toBe(
      'a:1 b:1',
    );
  });

  test('with the gate off, a topology means nothing', () => {
    const gates = [
      'TopologyAwareScheduling',
      'TASFailedNodeReplacement',
      'TASFailedNodeReplacementFailFast',
      'TASReplaceNodeOnNodeTaints',
    ];
    const featureGates = Object.fromEntries(gates.map((gate) => [gate, false]));
    expect(fateIn(new Cluster({ featureGates }, tasFlavor(), queue('main')), work('train', podSet(1, inRack)))).toBe(
      '-',
    );
  });

  test.each([
    ['without its Topology is inactive', undefined, 'TopologyNotFound'],
    ['on a MultiKueue hub needs none', { admissionChecks: [{ name: 'hub' }] }, 'Ready'],
  ])('a queue %s', (_, admissionChecksStrategy, want) => {
    const cluster = new Cluster(
      {},
      tasFlavor(),
      check('hub', Keys.multiKueue),
      queue('main', undefined, { admissionChecksStrategy }),
    );
    expect(cluster.scheduler.clusterQueueReport('main').active.reason).toBe(want);
  });
});

describe('room', () => {
  test.each([
    ['a node joins', (cluster) => cluster.apply(nodes({ 'b/r/b': 2 })), 'b:2'],
    ['a foreign Pod ends', (cluster) => cluster.delete('daemon', 'Pod'), 'a:2'],
    [
      'a Workload of another tree and flavor finishes',
      (cluster) => cluster.patch('other', { conditions: { Finished: true } }),
      'a:2',
    ],
    [
      'all its Pods have completed',
      (cluster) => cluster.patch('other', { reclaimablePods: [{ name: 'main', count: 2 }] }),
      'a:2',
    ],
    [
      'not when only some have',
      (cluster) => cluster.patch('other', { reclaimablePods: [{ name: 'main', count: 1 }] }),
      'WaitingForQuota',
    ],
  ])('goes to a waiting Workload when %s', (_, change, want) => {
    const cluster = site(
      { 'b/r/a': 4 },
      tasFlavor('twin', 'tas'),
      queue('main'),
      queue('side', [{ twin: { cpu: 9 } }]),
      foreign('a', 2),
    );
    cluster.run(work('other', podSet(2, inRack), { queueName: 'side' }));
    expect(fateIn(cluster, work('train', podSet(2, inRack)))).toBe('WaitingForQuota');
    change(cluster).settle();
    expect(fateOf(cluster, 'train')).toBe(want);
  });

  test.each([
    ['has finished', (cluster) => cluster.patch('old', { conditions: { Finished: true } })],
    [
      'was evicted',
      (cluster) => cluster.patch('old', { conditions: { Evicted: true, Requeued: false } }).release('old'),
    ],
  ])('under a Pod that outlasts the quota of a Workload that %s', (_, end) => {
    const annotations = { [Keys.workload]: 'old', [Keys.podSetRequiredTopology]: RACK };
    const cluster = site({ 'b/r/a': 2 }).run(work('old', podSet(1, inRack)));
    end(cluster.apply({ ...foreign('a', 1), metadata: { name: 'old-0', annotations } }));
    expect(fateIn(cluster, work('train', podSet(2, inRack)))).toBe('TopologyPlacementFailed');
  });

  test('is neither forgotten nor leaked when its flavor, Topology and node are made again', () => {
    const cluster = site({ 'b/r/a': 2 }).run(work('old', podSet(2, inRack)));
    cluster.delete('tas', 'ResourceFlavor').delete('racks', 'Topology').delete('a', 'Node').settle();
    expect(
      fateIn(cluster.apply(nodes({ 'b/r/a': 2 }), topology(), tasFlavor()), work('train', podSet(2, inRack))),
    ).toBe('WaitingForQuota');
    cluster.delete('old').settle();
    expect(fateOf(cluster, 'train')).toBe('a:2');
  });

  test('that an earlier head took in the same cycle is not given twice', () => {
    const shared = { cohortName: 'all' };
    const cluster = site(
      { 'b/r1/a': 2, 'b/r2/b': 3 },
      queue('main', undefined, shared),
      queue('side', undefined, shared),
    );
    cluster.apply(work('first', podSet(2, inRack)), work('second', podSet(2, inRack), { queueName: 'side' }));
    const decisions = cluster.scheduler.cycle(cluster.now);
    expect(decisions.map(({ admission }) => assignmentsOf({ status: { admission } }))).toEqual(['a:2', 'b:2']);
  });

  test('that a StrictFIFO head waits for is kept from the rest of its cohort', () => {
    const strict = queue('main', undefined, { cohortName: 'all', queueingStrategy: 'StrictFIFO' });
    const cluster = site({ 'b/r/a': 2 }, strict, queue('side', undefined, { cohortName: 'all' })).run(
      work('old', podSet(1, inRack)),
    );
    cluster.submit(work('large', podSet(2, inRack)));
    expect(fateIn(cluster, work('small', podSet(1, inRack), { queueName: 'side' }))).toBe('WaitingForQuota');
  });

  test('of an elastic job counts once, and its running Pods keep theirs', () => {
    const cluster = site({ 'b/r1/m': 1, 'b/r2/n': 1, 'b/r1/a': 1 }, queue('main', undefined, PREEMPTS));
    cluster.run(work('low', on('a'), { priority: -1 }), work('first', podSet(2)));
    const metadata = { name: 'second', annotations: { [Keys.workloadSliceReplacementFor]: 'default/first' } };
    expect(cluster.submit({ ...work('second', podSet(3)), metadata }).preempted).toEqual({ low: 'InClusterQueue' });
    cluster.delete('low').settle();
    expect(fateOf(cluster, 'second')).toBe('a:1 m:1 n:1');
  });

  test('that a replacement leaves is free only once its admission is stored', () => {
    const cluster = site({ 'b/r/a': 2, 'b/r/b': 2 }).run(work('first', podSet(4)));
    const metadata = { name: 'second', annotations: { [Keys.workloadSliceReplacementFor]: 'default/first' } };
    const [decision] = cluster.apply({ ...work('second', podSet(3)), metadata }).decide();
    expect(cluster.apply(work('next', podSet(1))).decide()).toEqual([]);
    cluster.commit(decision);
    cluster.settle();
    expect([fateOf(cluster, 'second'), fateOf(cluster, 'next')]).toEqual(['a:2 b:1', 'b:1']);
  });
});

test.each([
  [true, inRack, false],
  [true, { preferred: RACK }, false],
  [true, undefined, true],
  [false, inRack, true],
])(
  'with the gate for elastic topology %s, a first slice that asks for %j is admitted: %s',
  (gate, request, isAdmitted) => {
    const config = { featureGates: { ElasticJobsViaWorkloadSlicesWithTAS: gate } };
    const cluster = new Cluster(config, topology(), tasFlavor(), nodes({ 'b/r/a': 2 }), queue('main'));
    const metadata = { name: 'elastic', annotations: { [Keys.elasticJob]: 'true' } };
    cluster.submit({ ...work('elastic', podSet(1, request)), metadata });
    expect(assignmentsOf(cluster.get('elastic')) === 'a:1').toBe(isAdmitted);
    expect(fateIn(cluster, work('alike', podSet(1, request)))).toBe('a:1');
  },
);

describe('preemption', () => {
  test('frees one domain and spares the rest, with quota to spare', () => {
    const cluster = site({ 'b/r1/a': 1, 'b/r2/b': 2, 'b/r3/c': 2 }, queue('main', undefined, PREEMPTS));
    cluster.run(Object.entries({ a: 1, b: 3, c: 2 }).map(([host, priority]) => work(host, on(host), { priority })));
    expect(cluster.submit(work('urgent', podSet(2, inRack), { priority: 9 }))).toEqual({
      admitted: [],
      preempted: { c: 'InClusterQueue' },
    });
    cluster.delete('c').settle();
    expect(fateOf(cluster, 'urgent')).toBe('c:2');
  });

  test('is not tried for a Workload that no empty rack holds, though it also lacks quota', () => {
    const cluster = site({ 'b/r1/a': 2, 'b/r2/b': 2 }, queue('main', [{ tas: { cpu: 3 } }], PREEMPTS)).run(
      work('low', on('a')),
    );
    expect(cluster.submit(work('urgent', podSet(3, inRack), { priority: 9 })).preempted).toEqual({});
    expect(cluster.why('urgent')).toEqual({
      reason: 'TopologyPlacementFailed',
      message: 'Pod set main does not fit: the best rack of flavor tas has room for 2 of 3 Pods',
    });
  });

  test('in an earlier flavor is not stopped by a later one that has quota but no room', () => {
    const hosts = { 'b/r/a': 2, 'b/r/b': { cpu: 1, labels: { pool: 'small' } } };
    const cluster = site(hosts, tasFlavor('small'), queue('main', [{ tas: { cpu: 2 }, small: { cpu: 9 } }], PREEMPTS));
    cluster.run(work('low', podSet(2, inRack)));
    expect(cluster.submit(work('urgent', podSet(2, inRack), { priority: 9 })).preempted).toEqual({
      low: 'InClusterQueue',
    });
  });
});

test('no history overfills a node, and a restart finds nothing more to decide', async () => {
  const hosts = { 'x/r1/a': 4, 'x/r1/b': 3, 'x/r2/c': 5, 'y/r3/d': 4 };
  const request = fc.constantFrom(inRack, { required: BLOCK }, { preferred: RACK }, undefined);
  const submit = fc.record({
    count: fc.integer({ min: 1, max: 6 }),
    request,
    priority: fc.nat(2),
    queueName: fc.constantFrom('main', 'side'),
  });
  const step = fc.record({ arrivals: fc.array(submit, { maxLength: 3 }), leaver: fc.nat(30) });
  await fc.assert(
    fc.property(fc.array(step, { maxLength: 12, size: 'max' }), (steps) => {
      const spec = {
        cohortName: 'all',
        preemption: { withinClusterQueue: 'LowerPriority', reclaimWithinCohort: 'Any' },
      };
      const cluster = site(
        hosts,
        tasFlavor('twin', 'tas'),
        queue('main', [{ tas: { cpu: 12 } }], spec),
        queue('side', [{ tas: { cpu: 3 }, twin: { cpu: 6 } }], spec),
      );
      let submitted = 0;
      for (const { arrivals, leaver } of steps) {
        const workloads = arrivals.map(({ count, request: wanted, ...rest }) =>
          work(`w${submitted++}`, podSet(count, wanted), rest),
        );
        const { preempted } = cluster.delete(`w${leaver}`).submit(workloads);
        const assignments = [...cluster.objects.values()].flatMap(
          ({ status }) => status?.admission?.podSetAssignments ?? [],
        );
        const domains = assignments.flatMap(({ topologyAssignment }) => readAssignment(topologyAssignment).domains);
        const load = (host) =>
          domains.reduce((sum, { values, count }) => sum + (host.endsWith(values[0]) ? count : 0), 0);
        expect(Object.keys(hosts).filter((host) => load(host) > hosts[host])).toEqual([]);

        const restarted = new Cluster();
        for (const object of [...cluster.objects.values()].reverse()) restarted.store(object);
        expect(restarted.decide()).toEqual([]);
        for (const victim of Object.keys(preempted)) cluster.delete(victim);
      }
    }),
    { seed: 5, numRuns: 60 },
  );
});
