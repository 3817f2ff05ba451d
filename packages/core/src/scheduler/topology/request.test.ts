import { expect, test } from 'vitest';
import { validateTopologyRequests, topologyRequestOf } from './request.ts';

const K = 'kueue.x-k8s.io/';
const REQUIRED = 'podset-required-topology';
const PREFERRED = 'podset-preferred-topology';
const ANYWHERE = 'podset-unconstrained-topology';
const SLICE = 'podset-slice-required-topology';
const SIZE = 'podset-slice-size';
const LAYERS = 'podset-slice-required-topology-constraints';
const GROUP = 'podset-group-name';

const template = (annotations: Record<string, string>) => ({
  metadata: { annotations: Object.fromEntries(Object.entries(annotations).map(([key, value]) => [K + key, value])) },
  spec: { containers: [] },
});
const layers = (...flavorResources: [string, number][]) => ({
  [LAYERS]: JSON.stringify(flavorResources.map(([topology, size]) => ({ topology, size }))),
});
const refusedAt = (...podSets: [number, Record<string, string>][]) =>
  validateTopologyRequests(
    podSets.map(([count, annotations], i) => ({
      name: `p${i}`,
      count,
      template: template(annotations),
      path: `t${i}`,
    })),
  ).map(({ path }) => path.replace('.metadata.annotations', '').replace(K, ''));

test.each([
  [{}, undefined],
  [
    { [REQUIRED]: 'rack', [GROUP]: 'g' },
    { required: 'rack', podSetGroupName: 'g' },
  ],
  [{ [PREFERRED]: 'rack' }, { preferred: 'rack' }],
  [{ [ANYWHERE]: 'True' }, { unconstrained: true }],
  [{ [ANYWHERE]: 'false' }, { unconstrained: false }],
  [
    { [SLICE]: 'rack', [SIZE]: '4' },
    { podSetSliceRequiredTopology: 'rack', podSetSliceSize: 4 },
  ],
  [layers(['rack', 4]), { podsetSliceRequiredTopologyConstraints: [{ topology: 'rack', size: 4 }] }],
])('reads %j', (annotations, want) => {
  expect(topologyRequestOf(template(annotations))).toStrictEqual(want);
});

test('the index fields are filled in without a request', () => {
  expect(topologyRequestOf(template({}), { podIndexLabel: 'i' })).toStrictEqual({ podIndexLabel: 'i' });
});

test.each([
  [{ [REQUIRED]: 'rack', [SLICE]: 'host', [SIZE]: '4', 'pod-index-offset': '0' }, []],
  [layers(['rack', 6], ['host', 2]), []],
  [layers(['rack', 4]), []],
  [{ [REQUIRED]: 'rack', [PREFERRED]: 'block' }, ['t0']],
  [{ [REQUIRED]: 'not a label' }, [`t0[${REQUIRED}]`]],
  [{ [ANYWHERE]: 'maybe' }, [`t0[${ANYWHERE}]`]],
  [{ 'pod-index-offset': '-1' }, ['t0[pod-index-offset]']],
  [{ 'pod-index-offset': '2147483648' }, ['t0[pod-index-offset]']],
  [{ [SLICE]: 'rack' }, [`t0[${SIZE}]`]],
  [{ [SIZE]: '2' }, [`t0[${SIZE}]`]],
  [{ [SLICE]: 'rack', [SIZE]: '0' }, [`t0[${SIZE}]`]],
  [{ [SLICE]: 'rack', [SIZE]: '7' }, [`t0[${SIZE}]`]],
  [{ [SLICE]: 'rack', [SIZE]: '1.5' }, [`t0[${SIZE}]`]],
  [{ [LAYERS]: '[{' }, [`t0[${LAYERS}]`]],
  [layers(), [`t0[${LAYERS}]`]],
  [layers(['a', 6], ['b', 6], ['c', 3], ['d', 1]), [`t0[${LAYERS}]`]],
  [{ ...layers(['rack', 2]), [SLICE]: 'rack', [SIZE]: '2' }, [`t0[${LAYERS}]`, `t0[${LAYERS}]`]],
  [layers(['rack', 7]), [`t0[${LAYERS}][0].size`]],
  [layers(['rack', 4], ['host', 2]), [`t0[${LAYERS}][0].size`]],
  [layers(['rack', 6], ['host', 4]), [`t0[${LAYERS}][1].size`]],
  [layers(['rack', 6], ['host', 0]), [`t0[${LAYERS}][1].size`]],
  [layers(['rack', 6], ['rack', 2]), [`t0[${LAYERS}][1].topology`]],
])('six Pods with %j are refused at %j', (annotations, want) => {
  expect(refusedAt([6, annotations])).toEqual(want);
});

const member = { [REQUIRED]: 'rack', [GROUP]: 'g' };
const both = [`t0[${GROUP}]`, `t1[${GROUP}]`];

test('a group is a one-Pod leader and its workers, at one level', () => {
  expect(refusedAt([1, member], [4, { ...member, [SLICE]: 'host', [SIZE]: '2' }])).toEqual([]);
  expect(refusedAt([1, member], [4, {}])).toEqual([`t0[${GROUP}]`]);
  expect(refusedAt([2, member], [4, member])).toEqual(both);
  expect(refusedAt([1, { [GROUP]: 'g' }], [4, { [GROUP]: 'g' }])).toEqual(both);
  expect(refusedAt([1, { ...member, [GROUP]: '7' }], [4, { ...member, [GROUP]: '7' }])).toEqual(both);
  expect(refusedAt([1, member], [4, { [PREFERRED]: 'rack', [GROUP]: 'g' }])).toEqual(['t0', 't1']);
});

test("a plain Pod's annotations are at its top", () => {
  const [refusal] = validateTopologyRequests([
    { name: 'main', count: 1, template: template({ [REQUIRED]: '' }), path: '' },
  ]);
  expect(refusal?.path).toBe(`metadata.annotations[${K}${REQUIRED}]`);
});
