import { Keys, Pod } from '@sluice/api';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BLOCK, HOST, OPTIONS, RACK, admitted, podSet, capacityWith } from '../../../test/topology.ts';
import { checkPods, currentWorkload } from './check-pods.ts';

const RANKED = { required: RACK, podIndexLabel: 'index' };
const HEALTHY = { 'b/r/a': 4, 'b/r/b': 4, 'b/r/c': 4 };
const EARLIER = '2026-01-01T00:00:00Z';
const LATER = '2026-01-01T00:20:00Z';

/** Gated, unless it is pinned `to` a host or runs `on` one. */
const pod = (name, index, { on, to = on, ending, phase, labels, annotations, gates = [], created = LATER } = {}) =>
  Pod.parse({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name,
      uid: name,
      resourceVersion: to ? '2' : '1',
      creationTimestamp: created,
      deletionTimestamp: ending ? LATER : undefined,
      labels: { [Keys.podSet]: 'main', ...(index !== undefined && { index: String(index) }), ...labels },
      annotations,
    },
    spec: {
      nodeName: on && `node-${on}`,
      nodeSelector: to && { [HOST]: to },
      schedulingGates: (to ? gates : [...gates, Keys.topologyGate]).map((gate) => ({ name: gate })),
    },
    status: { phase },
  });

function checkOf(workload, pods, { nodes = HEALTHY, pendingUngates = new Map(), tolerations = [], ...options } = {}) {
  const capacity = capacityWith(nodes);
  const view = {
    options: { ...OPTIONS, ...options },
    nodeAt: (name) => capacity.nodeAt(name),
    tolerationsOf: () => tolerations,
  };
  const found = checkPods(workload, pods, pendingUngates, view, 0);
  const nexts = [...found.due.values()].map((write) => write(0).next);
  const outcomes = nexts.map(
    ({ metadata, spec, status }) => `${metadata.name}>${status.phase ?? spec.nodeSelector[HOST]}`,
  );
  const lost = [...found.lostSlots].flatMap(([host, sets]) =>
    [...sets].map(([name, count]) => `${name}@${host}:${count}`),
  );
  return { ...found, nexts, outcomes: outcomes.sort().join(' '), lost: lost.join(' ') };
}

describe('ungating', () => {
  const offset = (value) => ({ annotations: { [Keys.podIndexOffset]: value } });
  test.each([
    ['sends each Pod to the slot of its rank', [pod('x', 2), pod('y', 0), pod('z', 1)], 'x>b y>a z>a'],
    ['does not wait for peers', [pod('x', 2)], 'x>b'],
    ['counts from the stated offset', [pod('x', 3, offset('1')), pod('y', 1, offset('1'))], 'x>b y>a'],
    ['holds all while an offset is no integer', [pod('x', 0, offset('one')), pod('y', 1)], ''],
    ['takes free slots where a label is missing', [pod('x', 2), pod('y')], 'x>a y>a'],
    ['takes free slots where a rank has none', [pod('x', 2), pod('y', 3)], 'x>a y>a'],
    ['takes free slots where two share a rank', [pod('x', 2), pod('y', 2)], 'x>a y>a'],
    ['leaves surplus Pods gated', [pod('w', 0, { on: 'a' }), pod('x'), pod('y'), pod('z')], 'x>a y>b'],
    ['avoids a slot that a shifted Pod fills', [pod('x', 1, { on: 'b' }), pod('y', 2)], 'y>a'],
    ['reuses the slot of a Pod that has ended', [pod('x', 2, { on: 'b', phase: 'Failed' }), pod('y', 2)], 'y>b'],
    [
      'keeps the ranks beside a leftover',
      [pod('x', 2, { on: 'c', ending: true, created: EARLIER }), pod('y', 2)],
      'y>b',
    ],
    [
      'waits for a leftover to leave its slot',
      [pod('x', 2, { on: 'b', ending: true, created: EARLIER }), pod('y', 2)],
      '',
    ],
    [
      'waits for a Pod to leave the node that was replaced',
      [pod('v', 0, { on: 'a' }), pod('w', 1, { on: 'a' }), pod('x', 2, { on: 'c', ending: true }), pod('y', 2)],
      '',
    ],
    ['skips a Pod that has no quota yet', [pod('x', 0, { gates: [Keys.elasticJob] }), pod('y', 2)], 'y>b'],
  ])('%s', (_, pods, want) => {
    expect(checkOf(admitted([[podSet(3, RANKED), 'a:2 b:1']]), pods).outcomes).toBe(want);
  });

  test.each([
    ['from 1', {}, [1, 2]],
    ['from a stated 0', offset('0'), [0, 1]],
    ['from a stated 1, which is not added', offset('1'), [1, 2]],
  ])("ranks a group's workers %s", (_, traits, [first, second]) => {
    const group = { ...RANKED, podSetGroupName: 'g' };
    const workload = admitted([
      [podSet(1, group, { name: 'leader' }), 'c:1'],
      [podSet(2, group), 'a:1 b:1'],
    ]);
    expect(checkOf(workload, [pod('x', second, traits), pod('y', first, traits)]).outcomes).toBe('x>b y>a');
  });

  test('ranks by sub-group first', () => {
    const workload = admitted([[podSet(4, { ...RANKED, subGroupIndexLabel: 'job', subGroupCount: 2 }), 'a:1 b:2 c:1']]);
    const pods = [
      pod('x', 1, { labels: { job: '1' } }),
      pod('y', 0, { labels: { job: '1' } }),
      pod('z', 0, { labels: { job: '0' } }),
    ];
    expect(checkOf(workload, pods).outcomes).toBe('x>c y>b z>a');
  });

  test('pins by every level where there is no hostname, and leaves other gates', () => {
    const workload = admitted([[podSet(1, RANKED), 'b/r:1']], { levels: [BLOCK, RACK] });
    const [{ spec }] = checkOf(workload, [pod('x', 0, { gates: ['other'] })]).nexts;
    expect([spec.nodeSelector, spec.schedulingGates]).toEqual([{ [BLOCK]: 'b', [RACK]: 'r' }, [{ name: 'other' }]]);
  });

  test('sends no Pod to a node that is listed as unhealthy', () => {
    const workload = admitted([[podSet(2, RANKED), 'a:1 b:1']], { unhealthyNodes: [{ name: 'b' }] });
    expect(checkOf(workload, [pod('x', 0), pod('y', 1)]).outcomes).toBe('x>a');
  });

  const counts = fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 3, maxLength: 3 });
  const slotsOf = (sizes) => sizes.flatMap((size, i) => Array(size).fill('abc'[i]));
  const workloadOf = (sizes) =>
    admitted([[podSet(slotsOf(sizes).length, RANKED), sizes.map((size, i) => `${'abc'[i]}:${size}`).join(' ')]]);

  test('ranks map one to one onto slots, in whatever order the Pods come', async () => {
    await fc.assert(
      fc.property(counts, fc.shuffledSubarray([0, 1, 2, 3, 4, 5, 6, 7, 8], { minLength: 9 }), (sizes, order) => {
        const [slots, hosts, pods] = [slotsOf(sizes), [], []];
        for (const rank of order.filter((candidate) => candidate < slots.length)) {
          hosts[rank] = checkOf(workloadOf(sizes), [...pods, pod(`p${rank}`, rank)]).nexts[0].spec.nodeSelector[HOST];
          pods.push(pod(`p${rank}`, rank, { to: hosts[rank] }));
        }
        expect(hosts).toEqual(slots);
      }),
      { seed: 5 },
    );
  });

  test('no host gets more Pods than its count, however late the writes are stored', async () => {
    const step = fc.tuple(
      fc.constantFrom('create', 'create', 'store', 'delete'),
      fc.nat(11),
      fc.option(fc.nat(5), { nil: undefined }),
    );
    await fc.assert(
      fc.property(counts, fc.array(step, { maxLength: 60, size: 'max' }), (sizes, steps) => {
        const [pods, sent] = [new Map(), new Map()];
        let pendingUngates = new Map();
        for (const [turn, [action, id, index]] of steps.entries()) {
          if (action === 'create' && !pods.has(id)) pods.set(id, pod(`p${id}-${turn}`, index));
          if (action === 'delete') pods.delete(id);
          const first = sent.get(pods.get(id)?.metadata.name);
          if (action === 'store' && first) pods.set(id, first);
          const found = checkOf(workloadOf(sizes), [...pods.values()], { pendingUngates });
          pendingUngates = found.pendingUngates;
          for (const next of found.nexts) if (!sent.has(next.metadata.name)) sent.set(next.metadata.name, next);
          const bound = [...pods.values()].map(({ metadata }) => sent.get(metadata.name)?.spec.nodeSelector[HOST]);
          expect(sizes.filter((size, i) => bound.filter((host) => host === 'abc'[i]).length > size)).toEqual([]);
        }
      }),
      { seed: 5 },
    );
  });
});

describe('a node', () => {
  const tainted = (effect) => ({ taints: [{ key: 'broken', effect }] });
  const [unready, withAntiAffinity] = [{ ready: 'False' }, tainted('NoSchedule')];
  const tolerating = (rest) => ({ tolerations: [{ operator: 'Exists', ...rest }] });
  const running = [pod('x', 1, { on: 'b' }), pod('y', 2, { on: 'b' })];
  const workload = admitted([[podSet(3, RANKED), 'a:1 b:2']]);
  const withB = (traits) => ({
    'b/r/a': 4,
    ...(traits && { 'b/r/node-b': { cpu: 4, labels: { [HOST]: 'b' }, ...traits } }),
  });

  test.each([
    ['is healthy under another name than its hostname', {}, [], {}, '', ''],
    ['fails when deleted, whatever runs', undefined, running, {}, 'main@b:2', ''],
    ['fails without a Ready condition', { ready: '' }, running, {}, 'main@b:2', ''],
    ['keeps its place while its Pods run', unready, running, {}, '', ''],
    ['keeps its place when cordoned', { cordoned: true }, [], {}, '', ''],
    ['fails once its Pods have ended', unready, [pod('x', 1, { on: 'b', phase: 'Failed' })], {}, 'main@b:2', ''],
    [
      'fails once its Pods are being deleted',
      tainted('NoExecute'),
      [pod('x', 1, { on: 'b', ending: true })],
      {},
      'main@b:2',
      '',
    ],
    ['fails at once if it has no Pods, and gets none', withAntiAffinity, [pod('x', 1)], {}, 'main@b:2', ''],
    ['fails the Pod that it will never take', unready, [pod('x', 1, { to: 'b' })], {}, 'main@b:2', 'x>Failed'],
    ['fails a Pod once it has left the assignment', {}, [pod('x', 1, { to: 'c' })], {}, '', 'x>Failed'],
    ['keeps an idle slot that no Pod needs', withAntiAffinity, [running[0]], {}, '', ''],
    ['loses an idle slot that a new Pod needs', withAntiAffinity, [running[0], pod('z', 2)], {}, 'main@b:1', ''],
    ['may have a taint that the flavor tolerates', withAntiAffinity, [pod('x', 1)], tolerating({}), '', 'x>b'],
    [
      'fails if that is only for a while',
      tainted('NoExecute'),
      [],
      tolerating({ tolerationSeconds: 9 }),
      'main@b:2',
      '',
    ],
    ['may have any taint if the gate says so', withAntiAffinity, [], { replaceOnTaints: false }, '', ''],
    ['never fails if the gate says so', undefined, [pod('x', 1, { to: 'b' })], { maxFailedNodes: 0 }, '', ''],
  ])('%s', (_, traits, pods, options, lost, outcomes) => {
    expect(checkOf(workload, pods, { nodes: withB(traits), ...options })).toMatchObject({ lost, outcomes });
  });

  test.each([
    ['moves while it is gated', pod('x', 0), 'main@b:1'],
    ['stays once it is pinned', pod('x', 0, { on: 'b' }), ''],
  ])('that fails under a single Pod: the Pod %s', (_, only, lost) => {
    const ownerReferences = [{ apiVersion: 'v1', kind: 'Pod', name: 'x', uid: 'x', controller: true }];
    const own = admitted([[podSet(1, RANKED), 'b:1']], { metadata: { ownerReferences } });
    expect(checkOf(own, [only], { nodes: withB(undefined) }).lost).toBe(lost);
  });
});

test('of two admitted slices of an elastic job, the replacement is the current one', () => {
  const pairs = [[podSet(1), 'a:1']];
  const next = admitted(pairs, {
    metadata: { name: 'next', annotations: { [Keys.workloadSliceReplacementFor]: 'ns/train' } },
  });
  expect(currentWorkload([admitted(pairs), next])).toBe(next);
});

test('no Pod is ungated for a deleted Workload, whose release a watch that lags would not show', () => {
  const deleted = admitted([[podSet(1), 'a:1']], { metadata: { deletionTimestamp: LATER } });
  expect(currentWorkload([deleted])).toBeUndefined();
});
