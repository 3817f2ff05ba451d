// Topology placement under the gates KueueDRADeviceFeasibility and KueueDRAIntegrationDeviceTaints.
import { Keys } from '@sluice/api';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  DRIVER,
  DeviceCluster,
  claimTemplate,
  device,
  deviceClass,
  exactly,
  isModel,
  selecting,
  slice,
} from '../../test/devices.ts';
import { queue, workload } from '../../test/manifests.ts';
import { RACK, assignmentsOf, nodes, plainFlavor, podSet, podSpec, tasFlavor, topology } from '../../test/topology.ts';

const [GPUS, EXTENDED] = ['example.com/gpus', 'example.com/gpu'];
const HOSTS = { 'b/r1/a': 16, 'b/r1/b': 16, 'b/r2/c': 16 };
const PREEMPTS = { preemption: { withinClusterQueue: 'LowerPriority' } };
const resource = (kind, name, rest) => ({ apiVersion: 'resource.k8s.io/v1', kind, metadata: { name }, ...rest });

/** Each device is a model name, or its fields. They are named d0, d1 and so on. */
function pool(name, devices, reach: object = { nodeName: name }) {
  const all = devices.map((one, i) => ({
    ...(typeof one === 'string' ? device(one) : device('A', one)),
    name: `d${i}`,
  }));
  const made = slice(name, all);
  return { ...made, spec: { ...made.spec, ...reach } };
}

function site(objects, { gates = {}, hosts = HOSTS, levels } = {}) {
  const featureGates = {
    KueueDRADeviceFeasibility: true,
    KueueDRAIntegrationDeviceTaints: true,
    KueueDRAIntegrationPrioritizedList: true,
    ...gates,
  };
  return new DeviceCluster(
    { featureGates, resources: { deviceClassMappings: [{ name: GPUS, deviceClassNames: ['gpu', 'big'] }] } },
    topology(levels),
    tasFlavor(),
    plainFlavor,
    nodes(hosts),
    queue('main', { tas: { cpu: 100, [GPUS]: 100 } }, PREEMPTS),
    queue('plain', { plain: { cpu: 100, [GPUS]: 100 } }),
    deviceClass('gpu', { extendedResourceName: EXTENDED }),
    deviceClass('big', selecting(isModel('B'))),
    objects,
  );
}

/** Submits a Workload whose Pods make these device requests, or ask for so many of the extended resource. */
function submit(cluster, name, count, requests, { queueName = 'main', priority = 0 } = {}) {
  const isExtended = typeof requests === 'number';
  if (!isExtended) cluster.apply(claimTemplate(name, ...requests));
  const pod = isExtended
    ? { requests: { cpu: 1, [EXTENDED]: requests } }
    : { resourceClaims: [{ name: 'c', resourceClaimTemplateName: name }] };
  return cluster.submit(workload(name, queueName, [podSet(count, undefined, pod)], { priority }));
}
const fateOf = (cluster, name) => (cluster.settle(), cluster.holds(name) ? assignmentsOf(cluster.get(name)) : 'waits');
const fateIn = (cluster, name, ...rest) => (submit(cluster, name, ...rest), fateOf(cluster, name));

const gpus = (count, rest = {}) => [exactly('gpu', count, rest)];
const either = (count, ...models) => [
  { firstAvailable: models.map((model) => exactly('gpu', count, selecting(isModel(model))).exactly) },
];
const inRack2 = { nodeSelectorTerms: [{ matchExpressions: [{ key: RACK, operator: 'In', values: ['r2'] }] }] };
const memory = (value) => ({ capacity: { memory: { value } } });

test.each([
  ['the node with the devices', [pool('b', ['A'])], 1, gpus(1), 'b:1'],
  ['no node, if none has enough', [pool('a', ['A']), pool('b', ['A'])], 1, gpus(2), 'waits'],
  ['each node only as often as it has devices', [pool('a', ['A']), pool('c', ['A', 'A'])], 3, gpus(1), 'a:1 c:2'],
  ['what its selector matches', [pool('a', ['A']), pool('b', ['B'])], 1, gpus(1, selecting(isModel('B'))), 'b:1'],
  ['what its class matches', [pool('a', ['A']), pool('b', ['B'])], 1, [exactly('big', 1)], 'b:1'],
  ['a device for each request', [pool('a', ['B']), pool('b', ['A', 'B'])], 1, [...gpus(1), exactly('big', 1)], 'b:1'],
  ['one whole alternative', [pool('a', ['A', 'B']), pool('b', ['B', 'B'])], 1, either(2, 'A', 'B'), 'b:1'],
  ['no node, if no alternative matches', [pool('a', ['A'])], 1, either(1, 'B', 'C'), 'waits'],
  [
    'a device with the capacity',
    [pool('a', [memory('8')]), pool('b', [memory('80')])],
    1,
    gpus(1, { capacity: { requests: { memory: '40' } } }),
    'b:1',
  ],
  ['a device that can be shared', [pool('b', [{ allowMultipleAllocations: true }])], 3, gpus(1), 'b:3'],
  ['a device that it only inspects', [pool('b', ['A'])], 3, gpus(1, { adminAccess: true }), 'b:3'],
  ['a node that reaches a pool', [pool('fabric', ['A'], { nodeSelector: inRack2 })], 1, gpus(1), 'c:1'],
  ['any node, if all reach a pool', [pool('fabric', ['A'], { allNodes: true })], 1, gpus(1), 'a:1'],
  ['the node that a device names', [pool('fabric', [{ nodeName: 'b' }], {})], 1, gpus(1), 'b:1'],
  ['the devices of an extended resource', [pool('a', ['A']), pool('b', ['A', 'A'])], 1, 2, 'b:1'],
])('a Pod goes to %s', (_, pools, count, requests, expected) => {
  expect(fateIn(site(pools), 'w', count, requests)).toBe(expected);
});

describe('a constraint', () => {
  const NUMA = 'example.com/numa';
  const on = (numa, model = 'A', rest = {}) => ({
    attributes: { model: { string: model }, [NUMA]: Array.isArray(numa) ? { ints: numa } : { int: numa } },
    ...rest,
  });
  const [equal, distinct] = [{ matchAttribute: NUMA }, { distinctAttribute: NUMA }];
  const pair = [
    { name: 'x', ...exactly('gpu', 1, selecting(isModel('A'))) },
    { name: 'y', ...exactly('big', 1) },
  ];
  const apart = (name, devices) => pool(`${name}-other`, devices, { nodeName: name });
  const shared = { allowMultipleAllocations: true };

  function fateUnder(cluster, count, requests, constraint) {
    const made = claimTemplate('c', ...requests);
    cluster.apply({ ...made, spec: { spec: { devices: { requests, constraints: [constraint] } } } });
    const resourceClaims = [{ name: 'c', resourceClaimTemplateName: 'c' }];
    cluster.apply(workload('w', 'main', [podSet(count, undefined, { resourceClaims })]));
    return fateOf(cluster, 'w');
  }

  test.each([
    ['finds equal values', [pool('a', [on(0), on(1)]), pool('b', [on(1), on(1)])], 1, gpus(2), equal, 'b:1'],
    ['needs the attribute', [pool('a', ['A', 'A'])], 1, gpus(2), equal, 'waits'],
    [
      'counts whole claims',
      [
        pool(
          'a',
          [0, 0, 0, 1, 1, 1].map((n) => on(n)),
        ),
      ],
      3,
      gpus(2),
      equal,
      'waits',
    ],
    [
      'has room for each claim',
      [
        pool(
          'a',
          [0, 0, 0, 1, 1, 1].map((n) => on(n)),
        ),
      ],
      2,
      gpus(2),
      equal,
      'a:2',
    ],
    [
      'spans pools',
      [pool('a', [on(0), on(1, 'B')]), pool('b', [on(1)]), apart('b', [on(1, 'B')])],
      1,
      pair,
      equal,
      'b:1',
    ],
    ['is only on the requests named', [pool('a', [on(0), on(1, 'B')])], 1, pair, { ...equal, requests: ['y'] }, 'a:1'],
    ['matches lists that share a value', [pool('b', [on([0, 1]), on([1, 2])])], 1, gpus(2), equal, 'b:1'],
    ['lets a device be shared', [pool('b', [on(0), on(0), on(0, 'B', shared)])], 2, pair, equal, 'b:2'],
    [
      'skips devices that all nodes reach',
      [pool('fabric', [on(0), on(0)], { allNodes: true })],
      1,
      gpus(2),
      equal,
      'a:1',
    ],
    ['finds distinct values', [pool('a', [on(0), on(0)]), pool('b', [on(0), on(1)])], 1, gpus(2), distinct, 'b:1'],
    [
      'counts distinct claims',
      [
        pool(
          'a',
          [0, 0, 0, 1].map((n) => on(n)),
        ),
      ],
      2,
      gpus(2),
      distinct,
      'waits',
    ],
    [
      'has room for each distinct claim',
      [
        pool(
          'a',
          [0, 0, 1, 2].map((n) => on(n)),
        ),
      ],
      2,
      gpus(2),
      distinct,
      'a:2',
    ],
  ])('%s', (_, pools, count, requests, constraint, expected) => {
    expect(fateUnder(site(pools), count, requests, constraint)).toBe(expected);
  });

  test('is named where no node meets it, and is met when devices change', () => {
    const cluster = site([pool('b', [on(0), on(1)])]);
    expect(fateUnder(cluster, 1, gpus(2), equal)).toBe('waits');
    expect(cluster.why('w').message).toContain(`too little hardware with equal ${NUMA}`);
    expect(fateOf(cluster.apply(pool('b', [on(1), on(1)])), 'w')).toBe('b:1');
  });
});

test('many devices are counted over several cycles, and nothing is placed until all are', () => {
  const names = Array.from({ length: 1500 }, (_, index) => `n${index}`);
  const hosts = Object.fromEntries(names.map((name) => [`b/r/${name}`, 1]));
  const cluster = site(
    names.map((name) => pool(name, ['A'])),
    { hosts },
  );
  const resourceClaims = [{ name: 'c', resourceClaimTemplateName: 'c' }];
  cluster.settle();
  cluster.apply(claimTemplate('c', ...gpus(1)), workload('w', 'main', [podSet(1, undefined, { resourceClaims })]));
  const { attempts } = cluster.scheduler;
  for (let cycles = 0; cycles < 3; cycles++) expect(cluster.scheduler.cycle(cluster.now)).toEqual([]);
  expect(cluster.scheduler.attempts).toBe(attempts);
  expect(fateOf(cluster, 'w')).toBe('n0:1');
});

test('nothing is checked without the gate, or without a topology', () => {
  const gates = { KueueDRADeviceFeasibility: false, KueueDRAIntegrationDeviceTaints: false };
  expect(fateIn(site([pool('b', ['A'])], { gates }), 'w', 1, gpus(1))).toBe('a:1');
  expect(fateIn(site([]), 'w', 1, gpus(1), { queueName: 'plain' })).toBe('-');
});

test('a Workload says which devices it lacks, and starts when they are published', () => {
  const cluster = site([]);
  submit(cluster, 'w', 1, gpus(1));
  expect(cluster.why('w').message).toContain('3 by too little DeviceClass gpu');
  expect(fateOf(cluster.apply(pool('c', ['A'])), 'w')).toBe('c:1');
});

test('a node that comes after its devices has them', () => {
  const cluster = site([pool('d', ['A'])]);
  expect(fateIn(cluster, 'w', 1, gpus(1))).toBe('waits');
  expect(fateOf(cluster.apply(nodes({ 'b/r2/d': 4 })), 'w')).toBe('d:1');
});

test('an edit of a class takes effect', () => {
  const cluster = site([pool('b', ['A'])]);
  expect(fateIn(cluster, 'w', 1, [exactly('big', 1)])).toBe('waits');
  expect(fateOf(cluster.apply(deviceClass('big', selecting(isModel('A')))), 'w')).toBe('b:1');
});

test('a topology that ends above the hosts still needs the devices on one node', () => {
  const cluster = site([pool('a', ['A']), pool('b', ['A']), pool('c', ['A', 'A'])], { levels: [RACK] });
  expect([fateIn(cluster, 'w', 1, gpus(2)), fateIn(cluster, 'x', 1, gpus(2))]).toEqual(['r2:1', 'waits']);
});

test('a device plugin counts in place of the devices of its node', () => {
  const hosts = { 'b/r1/a': { cpu: 8, [EXTENDED]: 1 }, 'b/r1/b': 8 };
  const cluster = site([pool('b', ['A'])], { hosts });
  expect([fateIn(cluster, 'w', 2, 1), fateIn(cluster, 'x', 1, 1)]).toEqual(['a:1 b:1', 'waits']);
});

test.each([
  ['the same request', gpus(1)],
  ['a selector', gpus(1, selecting(isModel('B')))],
  ['another class', [exactly('big', 1)]],
  ['the extended resource', 1],
])('a device that is taken is not there for %s, until its Workload has gone', (_, requests) => {
  const cluster = site([pool('b', ['B'])]);
  expect([fateIn(cluster, 'first', 1, gpus(1)), fateIn(cluster, 'w', 1, requests)]).toEqual(['b:1', 'waits']);
  expect(fateOf(cluster.delete('first'), 'w')).toBe('b:1');
});

test('devices stay when a request that spells the same thing otherwise goes', () => {
  const cluster = site([pool('b', ['A'])]);
  submit(cluster, 'first', 1, gpus(1));
  submit(cluster, 'w', 1, gpus(1));
  submit(cluster, 'other', 1, gpus(1, { adminAccess: false }));
  expect(fateOf(cluster.delete('other').delete('first'), 'w')).toBe('b:1');
});

test('a Workload preempts for devices', () => {
  const cluster = site([pool('a', ['A']), pool('b', ['A', 'A'])]);
  submit(cluster, 'small', 1, gpus(1));
  submit(cluster, 'large', 1, gpus(2));
  expect(submit(cluster, 'w', 1, gpus(2), { priority: 9 }).preempted).toEqual({ large: 'InClusterQueue' });
  expect(fateOf(cluster.release('large'), 'w')).toBe('b:1');
});

describe("a Pod that is no Workload's", () => {
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'p' }, spec: podSpec({}, { nodeName: 'b' }) };
  const results = [{ driver: DRIVER, pool: 'b', device: 'd0' }];
  const status = { allocation: { devices: { results } }, reservedFor: [{ resource: 'pods', name: 'p' }] };
  const claim = resource('ResourceClaim', 'c', { status });

  test.each([
    [
      [pod, claim],
      ['p', 'Pod'],
    ],
    [
      [claim, pod],
      ['c', 'ResourceClaim'],
    ],
  ])('keeps the devices of its claim (%#)', (objects, gone) => {
    const cluster = site([...objects, pool('b', ['B', 'A'])]);
    expect(fateIn(cluster, 'w', 1, [exactly('big', 1)])).toBe('waits');
    expect(fateIn(cluster, 'other', 1, gpus(1))).toBe('b:1');
    cluster.now += 1000;
    expect(fateOf(cluster.delete(...gone), 'w')).toBe('b:1');
  });
});

test("a running Workload's devices count once, with or without its template", () => {
  const cluster = site([pool('b', ['A', 'A'])]);
  expect(fateIn(cluster, 'running', 1, gpus(1))).toBe('b:1');
  const annotations = { [Keys.workload]: 'running', [Keys.podSetUnconstrainedTopology]: 'true' };
  const results = [{ driver: DRIVER, pool: 'b', device: 'd0' }];
  const status = { allocation: { devices: { results } }, reservedFor: [{ resource: 'pods', name: 'p' }] };
  cluster.apply(
    { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'p', annotations }, spec: podSpec({}, { nodeName: 'b' }) },
    resource('ResourceClaim', 'c', { status }),
  );
  const roomFor = (count) => {
    const fate = fateIn(cluster, 'w', count, gpus(1));
    cluster.delete('w');
    return fate !== 'waits';
  };
  expect([1, 2].map(roomFor)).toEqual([true, false]);
  cluster.delete('running', 'ResourceClaimTemplate');
  expect([1, 2].map(roomFor)).toEqual([true, false]);
  cluster.apply(claimTemplate('running', ...gpus(1)));
  expect([1, 2].map(roomFor)).toEqual([true, false]);

  cluster.delete('running', 'ResourceClaimTemplate');
  expect(fateIn(cluster, 'w', 2, gpus(1))).toBe('waits');
  cluster.now += 1000;
  expect(fateOf(cluster.delete('p', 'Pod'), 'w')).toBe('b:2');
});

describe('a tainted device', () => {
  const taint = (effect = 'NoSchedule') => ({ key: 'broken', effect });
  const rule = (deviceSelector) =>
    resource('DeviceTaintRule', 'r', { spec: { deviceSelector, taint: taint('NoExecute') } });
  const tolerating = { tolerations: [{ key: 'broken', operator: 'Exists' }] };

  test.each([
    ['is skipped', [{ taints: [taint()] }], [], {}, {}, 'waits'],
    ['may be tolerated', [{ taints: [taint()] }], [], tolerating, {}, 'b:1'],
    ['is used if the effect is None', [{ taints: [taint('None')] }], [], {}, {}, 'b:1'],
    ['is used without the gate', [{ taints: [taint()] }], [], {}, { KueueDRAIntegrationDeviceTaints: false }, 'b:1'],
    ['may come from a rule', ['A'], [rule({ driver: DRIVER, pool: 'b', device: 'd0' })], {}, {}, 'waits'],
    ['may come from a rule for all', ['A'], [rule({})], {}, {}, 'waits'],
    ['does not come from a rule for another', ['A'], [rule({ device: 'd1' })], {}, {}, 'b:1'],
    ['does not come from a rule for none', ['A'], [rule(undefined)], {}, {}, 'b:1'],
  ])('%s', (_, devices, rules, rest, gates, expected) => {
    expect(fateIn(site([pool('b', devices), ...rules], { gates }), 'w', 1, gpus(1, rest))).toBe(expected);
  });

  test('returns when its rule is deleted', () => {
    const cluster = site([pool('b', ['A']), rule({})]);
    submit(cluster, 'w', 1, gpus(1));
    expect(fateOf(cluster.delete('r', 'DeviceTaintRule'), 'w')).toBe('b:1');
  });
});

test('no node is given more than it has, and all returns, whatever comes and goes', async () => {
  const requests = [gpus(1), gpus(2), gpus(1, selecting(isModel('B'))), [exactly('big', 2)], 1, 2];
  const step = fc.tuple(fc.nat(4), fc.integer({ min: 1, max: 3 }), fc.constantFrom(...requests));
  const has = { a: 2, b: 4, c: 3 };
  const pools = Object.entries(has).map(([name, count]) => pool(name, Array(count).fill(name === 'c' ? 'A' : 'B')));
  const property = fc.property(fc.array(step, { maxLength: 14 }), (steps) => {
    const cluster = site(pools);
    const perPod = new Map();
    for (const [index, count, request] of steps) {
      const name = `w${index}`;
      if (perPod.delete(name)) cluster.delete(name).settle();
      else submit(cluster, name, count, (perPod.set(name, request[0]?.exactly.count ?? request), request));
      const left = { ...has };
      for (const [one, each] of perPod)
        for (const [, node, pods] of fateOf(cluster, one).matchAll(/(\w):(\d)/g)) left[node] -= each * pods;
      expect(Math.min(...Object.values(left))).toBeGreaterThanOrEqual(0);
    }
    for (const name of perPod.keys()) cluster.delete(name);
    cluster.settle();
    expect(cluster.charger.supplies.size).toBe(0);
    expect(fateIn(cluster, 'all', 9, gpus(1))).toBe('a:2 b:4 c:3');
  });
  await fc.assert(property, { seed: 26, numRuns: 100 });
});
