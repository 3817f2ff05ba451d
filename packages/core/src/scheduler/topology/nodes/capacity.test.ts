import { Keys, Pod } from '@sluice/api';
import { expect, test } from 'vitest';
import {
  BLOCK,
  HOST,
  LEVELS,
  RACK,
  admitted,
  assignedFrom,
  capacityWith,
  node,
  placed,
  podSet,
  podSpec,
  toPlaceOf,
  treeSpec,
} from '../../../../test/topology.ts';
import { essentialPodSets, podSize } from '../../../base/requests/pod-sets.ts';
import { nodeUsageOf } from '../admitted.ts';
import { NodeCapacity } from './capacity.ts';
import { nodeInfoOf } from './nodes.ts';
import { boundPodOf } from './pods.ts';
import { hostsIn } from './tree.ts';
import * as fc from 'fast-check';

const OURS = { [Keys.workload]: 'train', [Keys.podSetRequiredTopology]: RACK };
const bound = (nodeName, cpu, { annotations = {}, phase = 'Running', nodeSelector } = {}) =>
  boundPodOf(
    Pod.parse({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { namespace: 'ns', name: 'pod', annotations },
      spec: podSpec({ cpu }, { nodeName, nodeSelector }),
      status: { phase },
    }),
  );
const freeCpus = (capacity, host = 'a') => capacity.free.column('cpu')[capacity.free.entriesAt(host)[0].row] / 1000;
const holding = (capacity, workload) =>
  capacity.setUsage('ns/train', nodeUsageOf(workload.status.admission, essentialPodSets(workload).map(toPlaceOf)));
const assign = (capacity, domains, { workload = 'ns/train', levels = [HOST] } = {}) =>
  capacity.pods.setAssignment('ns/train', workload, [{ assigned: assignedFrom(domains, levels) }]);

test.each([
  ['a foreign Pod takes capacity', bound('a', 1), 3],
  ['one that has ended takes none', bound('a', 1, { phase: 'Succeeded' }), 4],
  ['one that is not bound takes none', bound(undefined, 1), 4],
  [
    'one of a Workload that is not placed takes capacity',
    bound('a', 1, { annotations: { [Keys.workload]: 'train' } }),
    3,
  ],
  ['a placed one is left to its Workload', bound('a', 1, { annotations: OURS }), 4],
])('%s', (_, pod, want) => {
  const capacity = capacityWith({ 'b/r/a': 4 });
  assign(capacity, 'a:1');
  capacity.pods.set('ns/pod', pod);
  expect(freeCpus(capacity)).toBe(want);
});

test('a Pod takes capacity while no Workload of its job is assigned to its host', () => {
  const capacity = capacityWith({ 'b/r/a': 4, 'b/r/c': 4 });
  assign(capacity, 'a:1');
  capacity.pods.set('ns/pod', bound('a', 3, { annotations: OURS }));
  const steps = [
    () => assign(capacity, 'c:1'),
    () => assign(capacity, 'a:1 c:1', { workload: 'ns/next-slice' }),
    () => capacity.pods.setAssignment('ns/train', 'ns/next-slice'),
    () => assign(capacity, 'b/r:1', { levels: [BLOCK, RACK] }),
  ];
  expect(steps.map((step) => (step(), freeCpus(capacity)))).toEqual([1, 4, 1, 4]);
});

test("a Pod is matched with an assignment by its hostname, which need not be its node's name", () => {
  const capacity = capacityWith({ 'b/r/a': 4 });
  assign(capacity, 'alias:1');
  capacity.pods.set('ns/pod', bound('a', 3, { annotations: OURS, nodeSelector: { [HOST]: 'alias' } }));
  expect(freeCpus(capacity)).toBe(4);
});

test('a Pod that is still terminating takes capacity after its Workload has finished', () => {
  const capacity = capacityWith({ 'b/r/a': 4 });
  assign(capacity, 'a:1');
  capacity.pods.set('ns/pod', bound('a', 3, { annotations: OURS }));
  capacity.pods.setAssignment('ns/train', 'ns/train');
  expect(freeCpus(capacity)).toBe(1);
  capacity.pods.set('ns/pod', undefined);
  expect(freeCpus(capacity)).toBe(4);
});

test.each([
  ['none', [], 0],
  ['some', [{ name: 'main', count: 2 }], 0],
  ['all', [{ name: 'main', count: 3 }], 3],
])('a pod set gives back capacity only once all its Pods have completed: %s have', (_, reclaimablePods, want) => {
  const capacity = capacityWith({ 'b/r/a': 4 });
  holding(
    capacity,
    admitted(
      [
        [podSet(3), 'a:3'],
        [podSet(1, undefined, { name: 'other' }), 'a:1'],
      ],
      { reclaimablePods },
    ),
  );
  expect(freeCpus(capacity)).toBe(want);
});

test('a Workload whose pod sets cannot be read holds capacity by its recorded usage', () => {
  const capacity = capacityWith({ 'b/r/a': 4 });
  const workload = admitted([[podSet(3), 'a:3']]);
  holding(capacity, { ...workload, spec: { ...workload.spec, podSets: [] } });
  expect(freeCpus(capacity)).toBe(1);
});

test('a rack without a hostname level is charged as a whole', () => {
  const capacity = capacityWith({ 'b/r1/a': 2, 'b/r1/b': 2, 'b/r2/c': 8 }, [BLOCK, RACK]);
  holding(capacity, admitted([[podSet(3), 'b/r1:3']], { levels: [BLOCK, RACK] }));
  expect([1, 2].map((count) => placed(capacity, [podSet(count, { required: RACK })]))).toEqual(['b/r1:1', 'b/r2:2']);
});

test.each([
  ['a heartbeat', (capacity) => capacity.setNode('a', nodeInfoOf(node('b/r/a', 4))), []],
  ['a node of no flavor', (capacity) => capacity.setNode('z', { ...nodeInfoOf(node('b/r/z', 4)), labels: {} }), []],
  ['a new foreign Pod', (capacity) => capacity.pods.set('ns/new', bound('a', 1)), []],
  ['a foreign Pod that only changes its status', (capacity) => capacity.pods.set('ns/pod', bound('a', 2)), []],
  ['a foreign Pod that shrinks', (capacity) => capacity.pods.set('ns/pod', bound('a', 1)), ['tas']],
  ['the end of a foreign Pod', (capacity) => capacity.pods.set('ns/pod', undefined), ['tas']],
  ['a new node', (capacity) => capacity.setNode('b', nodeInfoOf(node('b/r/b', 4))), ['tas']],
])('knows which flavors to try again after %s', (_, change, want) => {
  const notified = new Set();
  const capacity = capacityWith({ 'b/r/a': 4 }, LEVELS, (flavor) => notified.add(flavor));
  capacity.pods.set('ns/pod', bound('a', 2));
  notified.clear();
  change(capacity);
  expect([...notified]).toEqual(want);
});

test('after any history the capacity is that of a fresh start, in whatever order that reads', async () => {
  const host = fc.constantFrom('a', 'b', 'c', 'd');
  const cpu = fc.integer({ min: 1, max: 8 });
  const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 3 });
  const conflictSpec = fc.record({
    rack: fc.constantFrom('r1', 'r2'),
    cpu,
    gpu: fc.nat(2),
    cordoned: fc.boolean(),
    tainted: fc.boolean(),
  });
  const change = fc.oneof(
    fc.tuple(fc.constant('node'), host, maybe(conflictSpec)),
    fc.tuple(
      fc.constant('flavor'),
      fc.constantFrom('tas', 'twin'),
      maybe(fc.constantFrom(LEVELS, [BLOCK, RACK], [HOST])),
    ),
    fc.tuple(fc.constant('pod'), fc.constantFrom('p', 'q'), maybe(fc.tuple(host, cpu))),
    fc.tuple(
      fc.constant('workload'),
      fc.constantFrom('v', 'w'),
      maybe(fc.tuple(fc.oneof(host, fc.constant('b/r1')), cpu)),
    ),
  );
  const apply = (capacity, [kind, name, value]) => {
    if (kind === 'flavor') capacity.setFlavor(name, value && treeSpec(name, value));
    if (kind === 'pod') capacity.pods.set(name, value && bound(...value));
    if (kind === 'node') {
      const { rack, tainted, gpu, ...rest } = value ?? {};
      const taints = tainted ? [{ key: 'broken', effect: 'NoSchedule' }] : [];
      capacity.setNode(name, value && nodeInfoOf(node(`b/${rack}/${name}`, { ...rest, ...(gpu && { gpu }), taints })));
    }
    if (kind === 'workload') {
      const assigned = value && assignedFrom(`${value[0]}:1`, value[0].includes('/') ? [BLOCK, RACK] : [HOST]);
      capacity.setUsage(
        name,
        value ? [{ podSet: 'main', flavor: 'tas', assigned, size: podSize(podSpec({ cpu: value[1], gpu: 1 })) }] : [],
      );
    }
  };
  const seen = (capacity) => [
    ['tas', 'twin'].map(
      (flavor) =>
        capacity.tree(flavor) &&
        hostsIn(capacity.tree(flavor).root)
          .map(({ info }) => info.name)
          .sort(),
    ),
    [{ cpu: 1 }, { gpu: 1 }].flatMap((requests) =>
      [1, 99].map((count) => placed(capacity, [podSet(count, undefined, { requests })])),
    ),
  ];
  await fc.assert(
    fc.property(fc.array(change, { maxLength: 60, size: 'max' }), (history) => {
      const [kept, fresh] = [new NodeCapacity(), new NodeCapacity()];
      for (const step of history) {
        apply(kept, step);
        seen(kept);
      }
      const latest = new Map(history.map((step) => [`${step[0]} ${step[1]}`, step]));
      for (const step of [...latest.values()].reverse()) apply(fresh, step);
      expect(seen(kept)).toEqual(seen(fresh));
    }),
    { seed: 5, numRuns: 200 },
  );
});
