import { expect, test } from 'vitest';
import {
  BLOCK,
  HOST,
  OPTIONS,
  RACK,
  assignedFrom,
  capacityWith,
  layers,
  podSet,
  slices,
  spelled,
  toPlaceOf,
} from '../../../../test/topology.ts';
import { CapacityOverlay } from '../nodes/overlay.ts';
import { describeFailure } from '../placement/failure.ts';
import { replaceSlots } from './replace.ts';

const inRack = { required: RACK };
const tainted = { cpu: 2, taints: [{ key: 'broken', effect: 'NoSchedule' }] };

test.each([
  ['stays in the required rack', { 'b/r1/a': 1, 'b/r1/c': 2, 'b/r2/z': 1 }, inRack, 'a:1 x:1', { x: 1 }, 'a:1 c:1'],
  ['fails where that rack is full', { 'b/r1/a': 1, 'b/r2/z': 1 }, inRack, 'a:1 x:1', { x: 1 }, /room for 0 of 1 Pods/],
  ['leaves a preferred rack', { 'b/r1/a': 1, 'b/r2/z': 1 }, { preferred: RACK }, 'a:1 x:1', { x: 1 }, 'a:1 z:1'],
  ['goes anywhere if no Pods remain', { 'b/r2/z': 2 }, inRack, 'x:2', { x: 2 }, 'z:2'],
  ['merges in path order', { 'b/r1/a': 1, 'b/r1/c': 2 }, inRack, 'c:1 x:2', { x: 2 }, 'a:1 c:2'],
  [
    'completes a broken slice',
    { 'b/r1/a': 1, 'b/r1/c': 4, 'b/r2/z': 1 },
    slices(RACK, 2),
    'a:1 x:1',
    { x: 1 },
    'a:1 c:1',
  ],
  [
    'moves a whole slice as one',
    { 'b/r1/a': 3, 'b/r2/y': 1, 'b/r3/z': 2 },
    slices(RACK, 2),
    'a:2 x:2',
    { x: 2 },
    'a:2 z:2',
  ],
  [
    'keeps the inner slices of a broken outer one',
    { 'b/r1/a': 3, 'b/r1/c': 1, 'b/r1/d': 3, 'b/r2/z': 2 },
    { required: BLOCK, ...layers([RACK, 4], [HOST, 2]) },
    'a:2 x:2',
    { x: 2 },
    'a:2 d:2',
  ],
  [
    'leaves the slots that are in use on a tainted node',
    { 'b/r1/a': tainted, 'b/r1/c': 1 },
    inRack,
    'a:2',
    { a: 1 },
    'a:1 c:1',
  ],
  [
    'replaces several nodes in turn',
    { 'b/r1/a': 1, 'b/r1/c': 1, 'b/r1/d': 1 },
    inRack,
    'a:1 x:1 y:1',
    { x: 1, y: 1 },
    'a:1 c:1 d:1',
  ],
  [
    'fails if another node has left the flavor',
    { 'b/r1/c': 4 },
    inRack,
    'a:1 x:1',
    { x: 1 },
    /node a no longer belongs/,
  ],
])('a replacement %s', (_, nodes, request, before, lostSlots, want) => {
  const [capacity, assigned] = [capacityWith(nodes), assignedFrom(before)];
  const toPlace = toPlaceOf(
    podSet(
      assigned.domains.reduce((sum, { count }) => sum + count, 0),
      request,
    ),
  );
  capacity.setUsage('ns/train', [{ podSet: 'main', flavor: 'tas', assigned, size: toPlace.size }]);
  const result = replaceSlots(toPlace, assigned, new Map(Object.entries(lostSlots)), {
    capacity,
    view: new CapacityOverlay(capacity.free),
    options: OPTIONS,
  });
  expect('explain' in result ? describeFailure(result.explain()) : spelled(result)).toMatch(
    typeof want === 'string' ? new RegExp(`^${want}$`) : want,
  );
});
