import { Keys, Pod } from '@sluice/api';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  BLOCK,
  HOST,
  LEVELS,
  RACK,
  admitted,
  applicantOf,
  layoutFrom,
  node,
  placed,
  podSet,
  podSpec,
  roomOf,
  treeSpec,
} from '../../../../test/topology.ts';
import { essentialPodSets } from '../../model/shapes.ts';
import { footprintOf } from '../placed.ts';
import { nodeFactsOf } from './nodes.ts';
import { boundPodOf, podSize } from './pods.ts';
import { NodeCapacity } from './capacity.ts';
import { hostsIn } from './tree.ts';

const OURS = { [Keys.workload]: 'train', [Keys.podSetRequiredTopology]: RACK };
const bound = (nodeName, cpu, { annotations = {}, phase = 'Running' } = {}) =>
  boundPodOf(
    Pod.parse({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { namespace: 'ns', name: 'pod', annotations },
      spec: podSpec({ cpu }, { nodeName }),
      status: { phase },
    }),
  );
const freeCpus = (room, host = 'a') => room.free.column('cpu')[room.free.accountsAt(host)[0].row] / 1000;
const holding = (room, workload) =>
  room.hold('ns/train', footprintOf(workload.status.admission, essentialPodSets(workload).map(applicantOf)));

test.each([
  ['a foreign Pod takes room', bound('a', 1), 3],
  ['one that has ended takes none', bound('a', 1, { phase: 'Succeeded' }), 4],
  ['one that is not bound takes none', bound(undefined, 1), 4],
  ['one of a Workload that is not placed takes room', bound('a', 1, { annotations: { [Keys.workload]: 'train' } }), 3],
  ['a placed one is left to its Workload', bound('a', 1, { annotations: OURS }), 4],
])('%s', (_, pod, want) => {
  const room = roomOf({ 'b/r/a': 4 });
  room.pods.countWorkload('ns/train', 1);
  room.pods.set('ns/pod', pod);
  expect(freeCpus(room)).toBe(want);
});

test('a Pod that is still terminating takes room after its Workload has finished', () => {
  const room = roomOf({ 'b/r/a': 4 });
  room.pods.countWorkload('ns/train', 1);
  room.pods.set('ns/pod', bound('a', 3, { annotations: OURS }));
  room.pods.countWorkload('ns/train', -1);
  expect(freeCpus(room)).toBe(1);
  room.pods.set('ns/pod', undefined);
  expect(freeCpus(room)).toBe(4);
});

test.each([
  ['none', [], 0],
  ['some', [{ name: 'main', count: 2 }], 0],
  ['all', [{ name: 'main', count: 3 }], 3],
])('a pod set gives back room only once all its Pods have completed: %s have', (_, reclaimablePods, want) => {
  const room = roomOf({ 'b/r/a': 4 });
  holding(
    room,
    admitted(
      [
        [podSet(3), 'a:3'],
        [podSet(1, undefined, { name: 'other' }), 'a:1'],
      ],
      { reclaimablePods },
    ),
  );
  expect(freeCpus(room)).toBe(want);
});

test('a Workload whose pod sets cannot be read holds room by its recorded usage', () => {
  const room = roomOf({ 'b/r/a': 4 });
  const workload = admitted([[podSet(3), 'a:3']]);
  holding(room, { ...workload, spec: { ...workload.spec, podSets: [] } });
  expect(freeCpus(room)).toBe(1);
});

test('a rack without a hostname level is charged as a whole', () => {
  const room = roomOf({ 'b/r1/a': 2, 'b/r1/b': 2, 'b/r2/c': 8 }, [BLOCK, RACK]);
  holding(room, admitted([[podSet(3), 'b/r1:3']], { levels: [BLOCK, RACK] }));
  expect([1, 2].map((count) => placed(room, [podSet(count, { required: RACK })]))).toEqual(['b/r1:1', 'b/r2:2']);
});

test.each([
  ['a heartbeat', (room) => room.setNode('a', nodeFactsOf(node('b/r/a', 4))), []],
  ['a node of no flavor', (room) => room.setNode('z', { ...nodeFactsOf(node('b/r/z', 4)), labels: {} }), []],
  ['a new foreign Pod', (room) => room.pods.set('ns/new', bound('a', 1)), []],
  ['a foreign Pod that only changes its status', (room) => room.pods.set('ns/pod', bound('a', 2)), []],
  ['a foreign Pod that shrinks', (room) => room.pods.set('ns/pod', bound('a', 1)), ['tas']],
  ['the end of a foreign Pod', (room) => room.pods.set('ns/pod', undefined), ['tas']],
  ['a new node', (room) => room.setNode('b', nodeFactsOf(node('b/r/b', 4))), ['tas']],
])('knows which flavors to try again after %s', (_, change, want) => {
  const gainers = new Set();
  const room = roomOf({ 'b/r/a': 4 }, LEVELS, (flavor) => gainers.add(flavor));
  room.pods.set('ns/pod', bound('a', 2));
  gainers.clear();
  change(room);
  expect([...gainers]).toEqual(want);
});

test('after any history the room is that of a fresh start, in whatever order that reads', async () => {
  const host = fc.constantFrom('a', 'b', 'c', 'd');
  const cpu = fc.integer({ min: 1, max: 8 });
  const maybe = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 3 });
  const traits = fc.record({
    rack: fc.constantFrom('r1', 'r2'),
    cpu,
    gpu: fc.nat(2),
    cordoned: fc.boolean(),
    tainted: fc.boolean(),
  });
  const change = fc.oneof(
    fc.tuple(fc.constant('node'), host, maybe(traits)),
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
  const apply = (room, [kind, name, value]) => {
    if (kind === 'flavor') room.setFlavor(name, value && treeSpec(name, value));
    if (kind === 'pod') room.pods.set(name, value && bound(...value));
    if (kind === 'node') {
      const { rack, tainted, gpu, ...rest } = value ?? {};
      const taints = tainted ? [{ key: 'broken', effect: 'NoSchedule' }] : [];
      room.setNode(name, value && nodeFactsOf(node(`b/${rack}/${name}`, { ...rest, ...(gpu && { gpu }), taints })));
    }
    if (kind === 'workload') {
      const layout = value && layoutFrom(`${value[0]}:1`, value[0].includes('/') ? [BLOCK, RACK] : [HOST]);
      room.hold(
        name,
        value ? [{ podSet: 'main', flavor: 'tas', layout, size: podSize(podSpec({ cpu: value[1], gpu: 1 })) }] : [],
      );
    }
  };
  const seen = (room) => [
    ['tas', 'twin'].map(
      (flavor) =>
        room.tree(flavor) &&
        hostsIn(room.tree(flavor).root)
          .map(({ facts }) => facts.name)
          .sort(),
    ),
    [{ cpu: 1 }, { gpu: 1 }].flatMap((requests) =>
      [1, 99].map((count) => placed(room, [podSet(count, undefined, { requests })])),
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
