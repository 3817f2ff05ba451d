import { Keys } from '@sluice/api';
import { expect, test } from 'vitest';
import { setIn } from '../../base/json.ts';
import { trimPod } from '../pods/trim.ts';
import { reconcileOutdatedPods, reconcileUngating } from './ungating.ts';

const slice = (name, count, conditions = ['QuotaReserved', 'Admitted'], { replaces, ...status } = {}) => ({
  metadata: {
    name,
    namespace: 'team',
    annotations: { [Keys.workloadSliceReplacementFor]: replaces && `team/${replaces}` },
  },
  spec: { active: true, podSets: [{ name: 'main', count }] },
  status: { conditions: conditions.map((type) => ({ type, status: 'True' })), ...status },
});

const pod = (name, { gates = [Keys.elasticJob], podSet = 'main', phase, deletionTimestamp, nodeSelector } = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: {
    name,
    deletionTimestamp,
    labels: { [Keys.podSet]: podSet },
    annotations: { [Keys.workloadSliceName]: 'first' },
  },
  spec: { nodeSelector, schedulingGates: gates.map((gate) => ({ name: gate })) },
  status: { phase },
});

const gated = ['c', 'a', 'b'].map((name) => pod(name));
const leaving = { deletionTimestamp: '2030-01-01T00:00:00Z' };
const reconcile = (slices, pods) => reconcileUngating(slices, pods.map(trimPod));

test.each([
  ['the lowest names first', [slice('first', 2)], gated, 'ab'],
  ['fewer beside a Pod that runs', [slice('first', 2)], [...gated, pod('z', { gates: [] })], 'a'],
  [
    'fewer beside a Pod that is still terminating',
    [slice('first', 2)],
    [...gated, pod('z', { gates: [], ...leaving })],
    'a',
  ],
  [
    'as many beside a Pod that has ended',
    [slice('first', 2)],
    [...gated, pod('z', { gates: [], phase: 'Failed' })],
    'ab',
  ],
  ['no Pod that is being deleted', [slice('first', 1)], [pod('a', leaving), pod('b')], 'b'],
  ['no Pod of another pod set', [slice('first', 2)], [pod('a', { podSet: 'other' })], ''],
  ['none when more run than are granted', [slice('first', 0)], [...gated, pod('z', { gates: [] })], ''],
  [
    'only what is admitted while growth waits',
    [slice('first', 1), slice('next', 3, [], { replaces: 'first' })],
    gated,
    'a',
  ],
  [
    'all once the growth is admitted',
    [slice('first', 1), slice('next', 3, undefined, { replaces: 'first' })],
    gated,
    'abc',
  ],
  [
    'no more than a smaller successor will pay for',
    [slice('first', 3), slice('next', 1, [], { replaces: 'first' })],
    gated,
    'a',
  ],
  [
    'none on quota that was given back',
    [slice('first', 3, undefined, { reclaimablePods: [{ name: 'main', count: 1 }] })],
    gated,
    'ab',
  ],
  ['all though the first slice is gone', [slice('next', 3, undefined, { replaces: 'first' })], gated, 'abc'],
  ['none while checks are pending', [slice('next', 3, ['QuotaReserved'], { replaces: 'first' })], gated, ''],
  ['none for an evicted slice', [slice('first', 3, ['QuotaReserved', 'Admitted', 'Evicted'])], gated, ''],
  ['none for a finished slice', [slice('first', 3, ['QuotaReserved', 'Admitted', 'Finished'])], gated, ''],
  [
    'none for a slice that is being deleted',
    [{ ...slice('first', 3), metadata: { name: 'first', ...leaving } }],
    gated,
    '',
  ],
])('it ungates %s', (_, slices, pods, expected) => {
  expect(
    reconcile(slices, pods)
      .effects.map(({ object }) => object.metadata.name)
      .join(''),
  ).toBe(expected);
});

test("a Pod gets what the slice's checks ask for and keeps its other gates, unless that conflicts", () => {
  const request = { 'autoscaling.x-k8s.io/consume-provisioning-request': 'growth' };
  const admissionChecks = [{ podSetUpdates: [{ name: 'main', annotations: request, nodeSelector: { pool: 'new' } }] }];
  const pods = [pod('a', { nodeSelector: { pool: 'old' } }), pod('b', { gates: [Keys.elasticJob, Keys.topologyGate] })];
  const { effects, warnings } = reconcile([slice('first', 1, undefined, { admissionChecks })], pods);
  expect(effects.map(({ next }) => next)).toMatchObject([
    {
      metadata: { name: 'b', annotations: request },
      spec: { nodeSelector: { pool: 'new' }, schedulingGates: [{ name: Keys.topologyGate }] },
    },
  ]);
  expect(warnings.map(({ about }) => about.metadata.name)).toEqual(['a']);
});

test('a gated Pod of an earlier chain is deleted once the job runs under another', () => {
  const pods = [pod('a'), pod('b', { gates: [] })].map((one) => setIn(one, ['metadata', 'namespace'], 'team'));
  const fates = (under) =>
    reconcileOutdatedPods(under, pods, () => false).effects.map(
      ({ verb, object }) => `${verb} ${object.metadata.name}`,
    );
  expect([slice('first', 2), slice('anew', 2, []), slice('anew', 2)].map(fates)).toEqual([[], [], ['delete a']]);
});
