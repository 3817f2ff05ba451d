import { defaultConfiguration, findCondition, kinds } from '@sluice/api';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  claimTemplate,
  device,
  DeviceCluster,
  deviceClass,
  DRIVER,
  exactly,
  isModel,
  selecting,
  slice,
} from '../../test/devices.ts';
import { flavor, namespace, localQueue, podSet, queue, workload } from '../../test/manifests.ts';
import { reconcileWorkload } from '../controllers/workloads/reconcile.ts';
import { DeviceCharger } from './charger.ts';

const source = (name) => ({ name, driver: DRIVER, deviceSelector: { cel: { expression: 'true' } } });
const CONFIG = {
  featureGates: { KueueDRAIntegrationConsumableCapacity: true },
  resources: {
    deviceClassMappings: [
      { name: 'gpus', deviceClassNames: ['gpu', 'big'] },
      { name: 'gpu-memory', deviceClassNames: ['part'], sources: [{ counter: source('memory') }] },
      { name: 'gpu-cores', deviceClassNames: ['part'], sources: [{ counter: source('cores') }] },
      { name: 'bandwidth', deviceClassNames: ['nic'], sources: [{ capacity: source('speed') }] },
    ],
  },
};
const QUOTA = { cpu: 99, gpus: 99, 'gpu-memory': '1Ti', 'gpu-cores': 99, bandwidth: 999, 'example.com/card': 99 };
const CLASSES = ['gpu', 'part', 'nic'].map((name) => deviceClass(name));

const clusterWith = (...objects) =>
  new DeviceCluster(
    CONFIG,
    flavor('f'),
    queue('q', { f: QUOTA }, { queueingStrategy: 'StrictFIFO' }),
    CLASSES,
    ...objects,
  );
const claiming = (name, template = 't', count = 1) =>
  workload(name, 'q', [
    podSet({}, { count, pod: { resourceClaims: [{ name: 'c', resourceClaimTemplateName: template }] } }),
  ]);
const model = (name, count = 1, className = 'gpu') => exactly(className, count, selecting(isModel(name)));

/** What the Workload `w` is charged, or why it waits. */
function outcome(cluster) {
  cluster.settle();
  return cluster.chargeOf('w') ?? cluster.why('w').message;
}

const like = (expected) => (expected instanceof RegExp ? expect.stringMatching(expected) : expected);

const part = (name, memory, cores = 1) =>
  device(name, { consumesCounters: [{ counters: { memory: { value: memory }, cores: { value: cores } } }] });
const nic = (requestPolicy, value = 100) =>
  device('nic', { capacity: { [`${DRIVER}/speed`]: { value, requestPolicy } } });
const speed = (asked, count = 1) => exactly('nic', count, { capacity: { requests: { speed: asked } } });

test.each([
  ['counts add up', [exactly('gpu', 2), exactly('big')], [], { gpus: '6' }],
  ['admin access is free', [exactly('other', 8, { adminAccess: true }), exactly('gpu')], [], { gpus: '2' }],
  ['an unmapped class', [exactly('fpga')], [], /requests\[0\].exactly.deviceClassName: fpga is not in/],
  ['all devices', [exactly('gpu', undefined, { allocationMode: 'All' })], [], /allocationMode: must be ExactCount/],
  ['alternatives', [{ firstAvailable: [] }], [], /firstAvailable: needs the feature gate/],
  ['a selector without its class', [model('a', 1, 'big')], ['a'], /DeviceClass big does not exist/],
  ['too few matches', [model('a', 2)], ['a', 'b'], /count of 2, .* number 1$/],
  ['one device for two requests', [model('a'), model('a')], ['a', 'b'], /requests\[1\].exactly: needs more devices/],
  [
    'a loose request ahead of a strict one',
    [exactly('gpu', 1, selecting('true')), model('a')],
    ['a', 'b'],
    { gpus: '4' },
  ],
  [
    'a selector that does not compile',
    [exactly('gpu', 1, selecting('true', '1 +'))],
    [],
    /selectors\[1\]: does not compile/,
  ],
  ['a selector that fails', [model('a')], [{ name: 'bare' }], /fails for device bare of pool s .*No such key: model/],
  ['huge counts', [exactly('gpu', 2 ** 63), exactly('gpu', 2 ** 63)], [], /gpus/],
  [
    'the largest of each counter',
    [exactly('part', 2)],
    [part('a', '5Gi', 3), part('b', '10Gi')],
    { 'gpu-memory': '40Gi', 'gpu-cores': '12' },
  ],
  [
    'counters of the selected devices',
    [model('a', 1, 'part')],
    [part('a', '5Gi'), part('b', '10Gi')],
    { 'gpu-memory': '10Gi', 'gpu-cores': '2' },
  ],
  ['no such counter', [exactly('part')], ['a'], /no matching device consumes the counter memory/],
  ['a whole capacity', [exactly('nic')], [nic()], { bandwidth: '200' }],
  ['a default capacity', [exactly('nic')], [nic({ default: 10 })], { bandwidth: '20' }],
  ['the next valid value', [speed(11)], [nic({ validValues: [10, 25, 50] })], { bandwidth: '50' }],
  ['the minimum of a range', [speed(1)], [nic({ validRange: { min: 5, step: 10 } })], { bandwidth: '10' }],
  ['the next step of a range', [speed(6)], [nic({ validRange: { min: 5, step: 10 } })], { bandwidth: '30' }],
  [
    'only devices that can give it',
    [speed(30)],
    [nic({ validValues: [25] }), nic({ validValues: [40] }), nic({}, 20)],
    { bandwidth: '80' },
  ],
  [
    'more than any policy allows',
    [speed(30)],
    [nic({ validRange: { min: 5, max: 25 } })],
    /can give 30 of the capacity speed/,
  ],
  ['no such capacity', [speed(1)], ['a'], /no matching device has the capacity speed/],
])('two Pods with a claim: %s', (_, requests, devices, expected) => {
  const result = outcome(clusterWith(slice('s', devices), claimTemplate('t', ...requests), claiming('w', 't', 2)));
  expect(result).toEqual(like(expected));
});

test.each([
  [
    'an older generation',
    [slice('old', ['a'], { name: 'p' }), slice('new', ['b'], { name: 'p', generation: 2 })],
    false,
  ],
  ['an incomplete pool', [slice('half', ['a'], { resourceSliceCount: 2 })], false],
  [
    'a complete generation behind an incomplete one',
    [slice('old', ['a'], { name: 'p' }), slice('new', ['a'], { name: 'p', generation: 2, resourceSliceCount: 2 })],
    false,
  ],
  ['a pool of two slices', ['a', 'b'].map((name) => slice(name, [name], { name: 'p', resourceSliceCount: 2 })), true],
])('the devices of %s count: %s', (_, slices, counts) => {
  const cluster = clusterWith(claimTemplate('t', model('a')), claiming('w'), slices);
  cluster.settle();
  expect(cluster.holds('w')).toBe(counts);
});

test("a class's selectors keep other drivers' devices from the request's", () => {
  const cluster = clusterWith(
    deviceClass('gpu', selecting(`device.driver == "${DRIVER}"`)),
    [slice('other', [{ name: 'bare' }], {}, 'nic.example.com'), slice('s', ['a'])],
    [claimTemplate('t', model('a')), claiming('w')],
  );
  expect(outcome(cluster)).toEqual({ gpus: '1' });
});

test('a selector that is within the limit for each device is refused once there are too many', () => {
  const costly = `"${'a'.repeat(9000)}".upperAscii() != "" && ${isModel('a')}`;
  const pool = (name) => slice(name, Array(500).fill('a'));
  const cluster = clusterWith(pool('s1'), claimTemplate('t', exactly('gpu', 1, selecting(costly))), claiming('w'));
  expect(cluster.apply(pool('s1'), pool('s1')).why('w')).toBeUndefined();
  expect(cluster.apply(pool('s2')).why('w').message).toMatch(/too many steps for a cluster/);
  expect(outcome(cluster.delete('s2', 'ResourceSlice'))).toEqual({ gpus: '1' });
});

test('each namespace has its own templates', () => {
  const elsewhere = (object) => ({ ...object, metadata: { ...object.metadata, namespace: 'other' } });
  const cluster = clusterWith(namespace('other'), claimTemplate('t', exactly('gpu', 1)), claiming('w'));
  cluster.submit([localQueue('q', 'q'), claimTemplate('t', exactly('gpu', 5)), claiming('w')].map(elsewhere));
  expect([cluster.chargeOf('w'), cluster.chargeOf('other/w')]).toEqual([{ gpus: '1' }, { gpus: '5' }]);
});

test('an admission stays charged when its template goes', () => {
  const cluster = clusterWith(claimTemplate('t', exactly('gpu', 3))).run(claiming('w'));
  cluster.delete('t', 'ResourceClaimTemplate').settle();
  expect(cluster.reserved('q')['f/gpus']).toBe('3');
});

test('requests after a backoff still include devices', () => {
  const cluster = clusterWith(claimTemplate('t', exactly('gpu', 3))).run(claiming('w'));
  cluster.patch('w', { requeueState: { requeueAt: '2030-01-01T00:00:00Z' } }).release('w');
  expect(cluster.settle().admitted).toEqual([]);
  expect(outcome(cluster.patch('w', { requeueState: undefined }))).toEqual({ gpus: '3' });
});

test('with the gate off, a claim is refused and an extended resource is plain', () => {
  const cluster = new DeviceCluster(
    { featureGates: { KueueDRAIntegration: false } },
    flavor('f'),
    queue('q', { f: QUOTA }),
  );
  cluster.apply(claiming('w'), workload('plain', 'q', { 'example.com/card': 1 }));
  expect(outcome(cluster)).toMatch(/resourceClaims\[0\]: needs the feature gate KueueDRAIntegration/);
  expect(cluster.chargeOf('plain')).toEqual({ 'example.com/card': '1' });
});

test('a selector of the Configuration that does not compile is named', () => {
  const counter = { ...source('memory'), deviceSelector: { cel: { expression: 'device.colour' } } };
  const resources = { deviceClassMappings: [{ name: 'a', deviceClassNames: ['a'], sources: [{ counter }] }] };
  expect(() => new DeviceCharger(defaultConfiguration({ resources }))).toThrow(
    'resources.deviceClassMappings[0].sources[0].counter.deviceSelector.cel.expression: does not compile',
  );
});

describe('extended resources', () => {
  const backing = (name, resource = 'example.com/card') => deviceClass(name, { extendedResourceName: resource });

  test.each([
    ['a mapped class', [backing('gpu')], { 'example.com/card': 2 }, { gpus: '2' }],
    ['an unmapped class', [backing('fpga')], { 'example.com/card': 2 }, { 'example.com/card': '2' }],
    ['the newest class', [backing('gpu'), backing('fpga')], { 'example.com/card': 2 }, { 'example.com/card': '2' }],
    [
      'two names of one mapping',
      [backing('gpu'), backing('big', 'example.com/big')],
      { 'example.com/card': 2, 'example.com/big': 3 },
      { gpus: '5' },
    ],
    ['a fraction', [backing('gpu')], { 'example.com/card': '500m' }, expect.stringMatching(/must be a whole number/)],
    ['a class with sources', [backing('part')], { 'example.com/card': 1 }, expect.stringMatching(/charged by amount/)],
  ])('%s', (_, classes, requests, expected) => {
    expect(outcome(clusterWith(classes, workload('w', 'q', requests)))).toEqual(expected);
  });

  test('a new class wakes a Workload whose request is only a LimitRange default', () => {
    const limits = [{ type: 'Container', defaultRequest: { 'example.com/new': 1 } }];
    const cluster = clusterWith({ apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'r' }, spec: { limits } });
    expect(outcome(cluster.apply(workload('w', 'q', { cpu: 1 })))).toMatch(/example.com\/new/);
    expect(outcome(cluster.apply(backing('gpu', 'example.com/new')))).toEqual({ cpu: '1', gpus: '1' });
  });
});

test('a Workload with no charge blocks nobody, is written once, and returns when the cause is gone', () => {
  const cluster = clusterWith(claiming('w'));
  function write() {
    cluster.decide();
    const circumstances = {
      standing: cluster.scheduler.standingOf('default/w'),
      configuration: defaultConfiguration(),
    };
    const { effects, wakeAt } = reconcileWorkload(cluster.get('w'), circumstances, cluster.now);
    if (effects.length === 0) return wakeAt ?? 'at rest';
    cluster.store({ ...cluster.get('w'), status: effects[0].status });
    return ['QuotaReserved', 'Requeued'].map((type) => findCondition(cluster.get('w'), type).reason);
  }
  expect(cluster.submit(workload('next', 'q', { cpu: 1 })).admitted).toEqual(['next']);
  expect([write(), write()]).toEqual([['DRAResourcesUnresolved', 'DRAResourcesUnresolved'], 'at rest']);
  cluster.apply(claimTemplate('t', exactly('gpu')));
  expect(write()[1]).toBe('DRAResourcesResolved');
  expect(write()).toEqual(['QuotaReserved', 'DRAResourcesResolved']);
});

test('a change re-examines only the Workloads that it concerns', () => {
  const cluster = clusterWith(claimTemplate('a', model('a', 9)), claimTemplate('b', model('b', 9)));
  cluster.submit(claiming('a1', 'a'), claiming('a2', 'a'), claiming('b1', 'b'), workload('plain', 'q', { cpu: 999 }));
  function concerned(...objects) {
    cluster.scheduler.takeChanges();
    cluster.charged.clear();
    const changed = [...cluster.apply(...objects).scheduler.takeChanges().workloads];
    return [[...cluster.charged].sort(), changed];
  }
  expect(concerned(slice('s1', ['c']), deviceClass('fpga'))).toEqual([[], []]);
  expect(concerned(slice('s2', ['a']), slice('s3', ['a']))).toEqual([['a'], ['default/a1', 'default/a2']]);
  expect(concerned(deviceClass('gpu'))).toEqual([[], []]);
});

test('after any history of slices, a Workload is charged as it would be in a new cluster', async () => {
  const pool = fc.record({
    name: fc.constantFrom('p', 'q'),
    generation: fc.nat(1),
    resourceSliceCount: fc.integer({ min: 1, max: 2 }),
  });
  const models = fc.array(fc.constantFrom('a', 'a', 'b', { name: 'bare' }), { maxLength: 2 });
  const step = fc.tuple(fc.constantFrom('s1', 's2', 's3'), fc.option(fc.tuple(models, pool)));
  const waiting = [claimTemplate('t', model('a', 2)), claiming('w')];
  const standing = (cluster) => cluster.why('w')?.message.replace(/ of pool .*/, '');
  await fc.assert(
    fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
      const cluster = clusterWith(waiting);
      const slices = new Map();
      for (const [name, content] of steps) {
        if (content) cluster.apply(slices.set(name, slice(name, ...content)).get(name));
        else if (slices.delete(name)) cluster.delete(name, 'ResourceSlice');
        expect(standing(cluster)).toBe(standing(clusterWith([...slices.values()], waiting)));
      }
    }),
    { seed: 8, numRuns: 60 },
  );
});

describe('the cost of one Workload', () => {
  const pools = (count) => Array.from({ length: count }, (_, index) => slice(`s${index}`, Array(8).fill('a')));
  /** It matches every device, in about 600 steps. */
  const costly = (id) => exactly('gpu', 1, selecting(`"${'a'.repeat(4000)}".upperAscii() != "${id}"`));
  const usual = (id) => exactly('gpu', 1, selecting(`${isModel('a')} || ${isModel(id)}`));
  const templates = (count, request) =>
    Array.from({ length: count }, (_, index) => claimTemplate(`t${index}`, request(index)));
  const podWith = (names) => ({ resourceClaims: names.map((name) => ({ name, resourceClaimTemplateName: name })) });
  const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);
  const TOO_MANY = /claims together take too many steps/;

  test.each([
    ['the requests of a claim', [claimTemplate('t', ...Array.from({ length: 8 }, (_, id) => costly(id)))], [['t']]],
    ['the claims of a Pod', templates(8, costly), [namesOf(templates(8, costly))]],
    ['its pod sets', templates(8, costly), namesOf(templates(8, costly)).map((name) => [name])],
  ])('is summed over %s, and the others go on', (_, objects, sets) => {
    const podSets = sets.map((names, index) => podSet({}, { name: `p${index}`, pod: podWith(names) }));
    const cluster = clusterWith(pools(50), objects, claimTemplate('one', costly(0)));
    cluster.apply(workload('w', 'q', podSets), claiming('other', 'one'));
    expect(outcome(cluster)).toMatch(TOO_MANY);
    expect(cluster.holds('other')).toBe(true);
  });

  test('follows the number of devices, whatever was evaluated before', () => {
    const objects = templates(8, costly);
    const cluster = clusterWith(
      pools(2),
      objects,
      workload('w', 'q', [podSet({}, { pod: podWith(namesOf(objects)) })]),
    );
    expect(cluster.why('w')).toBeUndefined();
    expect(cluster.apply(pools(50)).why('w').message).toMatch(TOO_MANY);
    for (const name of namesOf(pools(50)).slice(2)) cluster.delete(name, 'ResourceSlice');
    expect(outcome(cluster)).toEqual({ gpus: '8' });
  });

  test('allows twelve usual selectors on 5,000 devices', () => {
    const objects = templates(12, usual);
    const asking = workload('w', 'q', [podSet({}, { pod: podWith(namesOf(objects)) })]);
    expect(outcome(clusterWith(pools(625), objects, asking))).toEqual({ gpus: '12' });
  });

  test("is paid in turns, and another namespace's Workload waits for no more than its share", () => {
    const charger = new DeviceCharger(defaultConfiguration(CONFIG), () => {});
    const put = (object, namespace?) =>
      charger.set(kinds[object.kind].schema.parse({ ...object, metadata: { ...object.metadata, namespace } }), true);
    const errorsOf = (name, namespace) =>
      charger.charge([{ spec: podWith([name]), requests: new Map(), path: 'spec' }], namespace)[0].errors;
    for (const object of [...CLASSES, ...pools(125)]) put(object);
    for (const template of templates(100, costly)) put(template, 'costly');
    put(claimTemplate('t', usual(0)), 'usual');
    for (const name of namesOf(templates(100, costly))) expect(errorsOf(name, 'costly')).toHaveLength(1);
    expect(errorsOf('t', 'usual')[0].message).toMatch(/still being compared/);
    let turns = 1;
    while (charger.work().length === 0) turns++;
    expect(errorsOf('t', 'usual')).toEqual([]);
    expect(turns).toBeGreaterThan(2);
    expect(turns).toBeLessThan(20);
    expect(charger.hasPending).toBe(true);
  });
});
