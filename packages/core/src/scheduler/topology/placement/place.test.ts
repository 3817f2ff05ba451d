import { describe, expect, test } from 'vitest';
import { BLOCK, HOST, RACK, layers, placed, podSet, capacityWith, slices } from '../../../../test/topology.ts';

const inRack = { required: RACK };
const nearRack = { preferred: RACK };
const anywhere = { unconstrained: true };
const broken = [{ key: 'broken', effect: 'NoSchedule' }];

describe('one pod set', () => {
  test.each([
    ['takes the tightest rack that fits', { 'b/r1/a': 4, 'b/r1/b': 4, 'b/r2/c': 1, 'b/r2/d': 2 }, 3, inRack, 'c:1 d:2'],
    ['widens to the tightest block', { 'x/r1/a': 3, 'x/r2/b': 3, 'y/r3/c': 2, 'y/r4/d': 2 }, 4, nearRack, 'c:2 d:2'],
    [
      'spreads over the largest block and then the tightest',
      { 'x/r1/a': 2, 'x/r2/b': 2, 'y/r3/c': 3, 'y/r4/d': 3, 'z/r5/e': 1 },
      7,
      nearRack,
      'c:3 d:3 e:1',
    ],
    ['takes the fullest node that holds it all', { 'b/r/a': 4, 'b/r/b': 1, 'b/r/c': 3 }, 3, anywhere, 'c:3'],
    ['fills the smallest gaps first', { 'b/r/a': 4, 'b/r/b': 1, 'b/r/c': 2 }, 5, anywhere, 'a:2 b:1 c:2'],
    ['is unconstrained without a request', { 'b/r/a': 8, 'b/r/b': 2 }, 2, undefined, 'b:2'],
    ['is listed by path, not by name', { 'b/r1/z': 1, 'b/r2/a': 1 }, 2, anywhere, 'z:1 a:1'],
    ['keeps rack r10 apart from r1', { 'b/r1/a': 1, 'b/r10/b': 1, 'b/r2/c': 3 }, 2, inRack, 'c:2'],
    ['keeps racks of one name in two blocks apart', { 'x/r/a': 1, 'y/r/b': 1, 'z/r/c': 3 }, 2, inRack, 'c:2'],
    ['may use a node named like its block', { 'x/r/x': 1, 'x/r/y': 1 }, 2, inRack, 'x:1 y:1'],
    ['never splits a slice', { 'b/r1/a': 3, 'b/r1/b': 1, 'b/r2/c': 3 }, 4, slices(HOST, 2), 'a:2 c:2'],
    ['fills the smallest nodes below the slice level', { 'b/r/a': 2, 'b/r/b': 1 }, 2, slices(RACK, 2), 'a:1 b:1'],
    [
      'holds every layer',
      { 'b/r1/a': 3, 'b/r1/b': 3, 'b/r2/c': 3, 'b/r2/d': 1, 'b/r2/e': 1, 'b/r3/f': 4 },
      8,
      { required: BLOCK, ...layers([RACK, 4], [HOST, 2]) },
      'a:2 b:2 f:4',
    ],
    ['adds a short slice to a domain in use', { 'b/r1/a': 5, 'b/r2/b': 1 }, 5, slices(RACK, 4), 'a:5'],
    ['lists a short slice last', { 'b/r1/a': 3, 'b/r2/b': 4 }, 7, slices(RACK, 4), 'b:4 a:3'],
    [
      'passes over a block with no room for the short slice',
      { 'x/r1/a': 4, 'x/r2/b': 1, 'x/r3/c': 1, 'y/r4/d': 4, 'y/r5/e': 3 },
      6,
      { required: BLOCK, ...slices(RACK, 4) },
      'd:4 e:2',
    ],
    ['keeps fewer Pods than a slice together', { 'b/r1/a': 1, 'b/r2/b': 1, 'b/r3/c': 3 }, 2, slices(RACK, 4), 'c:2'],
  ])('%s', (_, nodes, count, request, want) => {
    expect(placed(capacityWith(nodes), [podSet(count, request)])).toBe(want);
  });

  const ssd = { key: 'disk', operator: 'In', values: ['ssd'] };
  const affinity = (...nodeSelectorTerms) => ({
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
  });
  test.each([
    ['a cordon', { cordoned: true }, {}, 'b:1'],
    ['an unready node', { ready: 'Unknown' }, {}, 'b:1'],
    ['a taint', { taints: broken }, {}, 'b:1'],
    ['a tolerated taint', { taints: broken }, { tolerations: [{ operator: 'Exists' }] }, 'a:1'],
    ['a mere preference', { taints: [{ key: 'old', effect: 'PreferNoSchedule' }] }, {}, 'a:1'],
    [
      'a taint that is tolerated for a while',
      { taints: [{ key: 'broken', effect: 'NoExecute' }] },
      { tolerations: [{ operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 60 }] },
      'b:1',
    ],
    ['a selector', {}, { nodeSelector: { disk: 'ssd' } }, 'b:1'],
    ['affinity by label', {}, affinity({ matchExpressions: [ssd] }), 'b:1'],
    [
      'affinity by name',
      {},
      affinity({ matchFields: [{ key: 'metadata.name', operator: 'NotIn', values: ['a'] }] }),
      'b:1',
    ],
    ['a Pod limit', { pods: 0 }, {}, 'b:1'],
    ['overhead', {}, { overhead: { cpu: '100m' } }, 'b:1'],
  ])('heeds %s', (_, conflictSpec, spec, want) => {
    const capacity = capacityWith({
      'b/r/a': { cpu: 1, ...conflictSpec },
      'b/r/b': { cpu: 8, labels: { disk: 'ssd' } },
    });
    expect(placed(capacity, [podSet(1, anywhere, spec)])).toBe(want);
  });
});

describe('several pod sets', () => {
  const group = { ...inRack, podSetGroupName: 'g' };
  const leader = (cpu, request = group, spec = {}) =>
    podSet(1, request, { name: 'leader', requests: { cpu }, ...spec });
  const workers = (count, cpu, request = group) => podSet(count, request, { name: 'workers', requests: { cpu } });
  const twoRacks = { 'b/r1/a': 3, 'b/r2/b': 2, 'b/r2/c': 3 };

  test.each([
    ['go one after another', twoRacks, [leader(2, inRack), workers(3, 1, inRack)], 'a:1 | c:3'],
    ['stay together as a group', twoRacks, [leader(2), workers(3, 1)], 'c:1 | b:2 c:1'],
    [
      'put the leader where it costs no worker',
      { 'b/r/a': 2, 'b/r/b': 4, 'b/r/c': 3 },
      [leader(1), workers(4, 2)],
      'c:1 | a:1 b:2 c:1',
    ],
    ['place a leader that needs nothing', { 'b/r/a': 2 }, [leader(0), workers(2, 1)], 'a:1 | a:2'],
    [
      'check a leader by its own template',
      { 'b/r/a': 4, 'b/r/b': { cpu: 1, labels: { role: 'head' } } },
      [leader(1, group, { nodeSelector: { role: 'head' } }), workers(2, 1)],
      'b:1 | a:2',
    ],
    [
      'may slice the workers of a group',
      { 'b/r/a': 3, 'b/r/b': 2 },
      [leader(1), workers(4, 1, { ...group, ...slices(HOST, 2) })],
      'a:1 | a:2 b:2',
    ],
    [
      'share a Pod limit',
      { 'b/r/a': { cpu: 8, pods: 2 }, 'b/r/b': 9 },
      [workers(2, 1, anywhere), leader(1, anywhere)],
      'a:2 | b:1',
    ],
    ['leave out one of no Pods', { 'b/r/a': 1 }, [leader(1), workers(0, 1)], 'a:1'],
  ])('%s', (_, nodes, podSets, want) => {
    expect(placed(capacityWith(nodes), podSets)).toBe(want);
  });
});

describe('without a hostname level', () => {
  test.each([
    ['a rack is assigned as a whole', { 'b/r1/a': 1, 'b/r2/b': 1, 'b/r2/c': 1 }, 2, 1, 'b/r2:2'],
    ['a Pod must still fit on one node', { 'b/r1/a': 1, 'b/r1/b': 1, 'b/r2/c': 5 }, 1, 2, 'b/r2:1'],
    [
      'a tainted node does not count',
      { 'b/r1/a': 1, 'b/r1/b': { cpu: 1, taints: broken }, 'b/r2/c': 5 },
      2,
      1,
      'b/r2:2',
    ],
  ])('%s', (_, nodes, count, cpu, want) => {
    expect(placed(capacityWith(nodes, [BLOCK, RACK]), [podSet(count, inRack, { requests: { cpu } })])).toBe(want);
  });
});

describe('behind gates', () => {
  test.each([
    ['evens out a preferred request', { 'b/r1/a': 5, 'b/r2/b': 5 }, 6, nearRack, 'a:3 b:3'],
    ['leaves a required one packed', { 'b/r1/a': 5, 'b/r2/b': 5 }, 6, { required: BLOCK }, 'a:5 b:1'],
    [
      'picks the block whose least share is largest',
      { 'x/r1/a': 5, 'x/r2/b': 1, 'y/r3/c': 4, 'y/r4/d': 4 },
      6,
      nearRack,
      'c:3 d:3',
    ],
    ['keeps the racks with the least to spare', { 'b/r1/a': 9, 'b/r2/b': 6, 'b/r3/c': 5 }, 10, nearRack, 'b:5 c:5'],
    ['evens out whole slices', { 'b/r1/a': 8, 'b/r2/b': 8 }, 12, { ...nearRack, ...slices(HOST, 2) }, 'a:6 b:6'],
    ['gives way where no block fits', { 'x/r1/a': 5, 'y/r2/b': 5 }, 6, nearRack, 'a:5 b:1'],
  ])('balanced placement %s', (_, nodes, count, request, want) => {
    expect(placed(capacityWith(nodes), [podSet(count, request)], { balanced: true })).toBe(want);
  });

  test.each([
    ['is ignored by default', 2, false, 'a:2'],
    ['outranks a tighter fit', 2, true, 'b:2'],
    ['yields if it must', 4, true, 'c:4'],
  ])('preferred affinity %s', (_, count, preferredAffinity, want) => {
    const capacity = capacityWith({ 'b/r1/a': 2, 'b/r2/b': { cpu: 3, labels: { disk: 'ssd' } }, 'b/r3/c': 4 });
    const term = { weight: 10, preference: { matchExpressions: [{ key: 'disk', operator: 'Exists' }] } };
    const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [term] } };
    expect(placed(capacity, [podSet(count, inRack, { affinity })], { preferredAffinity })).toBe(want);
  });
});

test.each([
  [
    podSet(4, inRack),
    /the best rack of flavor tas has room for 3 of 4 Pods .*1 by the taint broken:NoSchedule, 1 by too little cpu/,
  ],
  [podSet(4, slices(HOST, 2)), /flavor tas has room for 1 of 2 slices of 2 Pods/],
  [podSet(1, { required: 'row' }), /has no level row/],
  [podSet(2, { ...inRack, ...slices(BLOCK, 2) }), /the slice level block is above the requested level rack/],
  [podSet(2, layers([HOST, 2], [RACK, 1])), /each layer of slices must be at a lower level/],
])('a failure says what stood in the way: %#', (set, want) => {
  const capacity = capacityWith({ 'b/r1/a': 3, 'b/r1/b': { cpu: 8, taints: broken }, 'b/r2/c': '500m' });
  expect(placed(capacity, [set])).toMatch(want);
});
