import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { condition, kueue, refusedPaths, ruleFor, SEEDED } from '../../test/objects.ts';
import { defaultConfiguration, Keys } from '../index.ts';

const podSet = (fields = {}) => ({ name: 'main', count: 3, template: {}, ...fields });
const workload = ({ podSets = [podSet()], annotations = {}, terms = {}, ...status }) =>
  kueue('Workload', { podSets, ...terms }, { metadata: { name: 'example', annotations }, status });

const one = (fields) => ({ podSets: [podSet(fields)] });
const podSpec = (spec) => one({ template: { spec } });
const requesting = (requests) => podSpec({ containers: [{ resources: { requests } }] });
const gatedBy = (list) => ({ annotations: { [Keys.admissionGatedBy]: list } });
const boost = (value) => ({ annotations: { [Keys.priorityBoost]: value } });
const ELASTIC = { annotations: { [Keys.elasticJob]: 'true' } };
const reserved = (assignment = {}) => ({
  conditions: [condition('QuotaReserved')],
  admission: {
    clusterQueue: 'a',
    podSetAssignments: [{ name: 'main', count: 3, resourceUsage: { cpu: 3 }, ...assignment }],
  },
});
const HELD = reserved();
const RELEASED = { conditions: [condition('QuotaReserved', 'False')], admission: undefined };
const ADMITTED = { ...HELD, conditions: [condition('QuotaReserved'), condition('Admitted')] };
const inQueue = (queueName) => ({ terms: { queueName } });
const limited = (maximumExecutionTimeSeconds) => ({ terms: { maximumExecutionTimeSeconds } });
const ofClass = (name, kind = 'WorkloadPriorityClass', group = 'kueue.x-k8s.io') => ({
  terms: { priority: 1, priorityClassRef: { group, kind, name } },
});
const ofPodClass = (name) => ofClass(name, 'PriorityClass', 'scheduling.k8s.io');
const CLASS = 'spec.priorityClassRef';
const reclaimed = (count, name = 'main') => ({ reclaimablePods: [{ name, count }] });
const checked = (state, update) => ({
  admissionChecks: [{ ...condition('Check'), name: 'c', state, podSetUpdates: [{ name: 'main', ...update }] }],
});

const { featureGates } = defaultConfiguration({ featureGates: { PriorityBoost: true } });
const SET = 'spec.podSets[0]';
const POD = `${SET}.template.spec`;
const GATES = `metadata.annotations[${Keys.admissionGatedBy}]`;
const BOOST = `metadata.annotations[${Keys.priorityBoost}]`;
const ASSIGNMENT = 'status.admission.podSetAssignments[0]';
const RECLAIMED = 'status.reclaimablePods[main].count';
const UPDATES = 'status.admissionChecks[0].podSetUpdates';

const FAULTS = [
  [`${SET}.template.metadata.labels[a]`, one({ template: { metadata: { labels: { a: 'b c' } } } })],
  [`${SET}.template.metadata.annotations[a b]`, one({ template: { metadata: { annotations: { 'a b': '' } } } })],
  [
    `${SET}.template.metadata.annotations`,
    one({ template: { metadata: { annotations: { a: 'x'.repeat(2 ** 18) } } } }),
  ],
  [`${POD}.containers`, podSpec({ containers: 'none' })],
  [`${POD}.containers[0].resources.requests[cpu]`, requesting({ cpu: -1 })],
  [`${POD}.containers[0].resources.requests[memory]`, requesting({ memory: '1GB' })],
  [`${POD}.containers[0].resources.requests[pods]`, requesting({ pods: 0 })],
  [
    `${POD}.initContainers[0].resources.limits[cpu]`,
    podSpec({ initContainers: [{ resources: { limits: { cpu: -1 } } }] }),
  ],
  [`${POD}.resources.limits[pods]`, podSpec({ resources: { limits: { pods: 1 } } })],
  [`${POD}.overhead[cpu]`, podSpec({ overhead: { cpu: '-1m' } })],
  ['spec.podSets', { podSets: [podSet({ minCount: 1 }), podSet({ name: 'more', minCount: 1 })] }],
  ['spec.podSets', { ...ELASTIC, ...one({ minCount: 1 }) }],
  [`${SET}.topologyRequest.podSetSliceSize`, one({ topologyRequest: { podSetSliceSize: 1 } })],
  [`${SET}.topologyRequest.podSetSliceSize`, one({ topologyRequest: { podSetSliceRequiredTopology: 'rack' } })],
  [
    `${SET}.topologyRequest.podSetSliceSize`,
    one({ topologyRequest: { podSetSliceRequiredTopology: 'rack', podSetSliceSize: 0 } }),
  ],
  [GATES, gatedBy('no-domain')],
  [GATES, gatedBy('a.io/x,')],
  [GATES, gatedBy('a.io/x,a.io/x')],
  [GATES, gatedBy(`a.io/${'x'.repeat(59)}`)],
  [BOOST, boost('')],
  [BOOST, boost('2147483648')],
  ['status.admission', { conditions: [condition('QuotaReserved')] }],
  ['status.admission.podSetAssignments', { ...HELD, admission: { clusterQueue: 'a', podSetAssignments: [] } }],
  [`${ASSIGNMENT}.name`, reserved({ name: 'other' })],
  [`${ASSIGNMENT}.resourceUsage[cpu]`, reserved({ resourceUsage: { cpu: 1 } })],
  [RECLAIMED, reclaimed(4)],
  ['status.reclaimablePods[other].name', reclaimed(1, 'other')],
  [`${UPDATES}[0].name`, checked('Ready', { name: 'other' })],
  [`${UPDATES}[0].labels[a]`, checked('Ready', { labels: { a: 'b c' } })],
  [`${UPDATES}[0].annotations[a b]`, checked('Ready', { annotations: { 'a b': '' } })],
  [`${UPDATES}[0].nodeSelector[a]`, checked('Ready', { nodeSelector: { a: 'b c' } })],
  [`${UPDATES}[0].tolerations[0].key`, checked('Ready', { tolerations: [{ key: 'a b' }] })],
];

test.each(FAULTS)('a fault at %s is refused in a creation and in an update', (path, fields) => {
  expect(refusedPaths(workload(fields), undefined, { featureGates })).toEqual([path]);
  expect(refusedPaths(workload(fields), workload({}), { featureGates })).toEqual([path]);
});

test.each([
  ['gates', gatedBy('a.io/x, b.io/y')],
  ['an empty list of gates', gatedBy('')],
  ['the lowest boost', boost('-2147483648')],
  ['nulls in its template', podSpec({ containers: [{ resources: null }], overhead: null })],
  ['quota', { ...HELD, ...reclaimed(3) }],
])('a Workload may have %s', (_, fields) => {
  expect(refusedPaths(workload(fields), undefined, { featureGates })).toEqual([]);
});

test('a boost is only an annotation while its gate is off', () => {
  expect(refusedPaths(workload(boost('much')))).toEqual([]);
});

const LABELLED = checked('Ready', { labels: { a: 'b' } });

test.each([
  ['a gate is removed', gatedBy('a.io/x,b.io/y'), gatedBy('b.io/y'), []],
  ['a gate is swapped', gatedBy('a.io/x'), gatedBy('b.io/y'), [GATES]],
  ['a gate is repeated', gatedBy('a.io/x,b.io/y'), gatedBy('a.io/x,a.io/x'), [GATES]],
  ['a waiting Workload grows', {}, one({ count: 4 }), []],
  ['a count rises under quota', HELD, one({ count: 4 }), [`${SET}.count`]],
  ['a count falls under quota, below the reclaimed', { ...HELD, ...reclaimed(2) }, one({ count: 1 }), []],
  ['a template changes under quota', HELD, requesting({ cpu: 2 }), [SET]],
  ['a template is respelled under quota', { ...HELD, ...requesting({ cpu: 0.5 }) }, requesting({ cpu: '500m' }), []],
  ['a pod set is added under quota', HELD, { podSets: [podSet(), podSet({ name: 'more' })] }, ['spec.podSets']],
  ['a waiting Workload changes its queue', inQueue('a'), inQueue('b'), []],
  ['the queue changes under quota', { ...HELD, ...inQueue('a') }, inQueue('b'), ['spec.queueName']],
  ['the queue is dropped under quota', { ...HELD, ...inQueue('a') }, inQueue(undefined), ['spec.queueName']],
  ['a time limit is set before the checks pass', HELD, limited(60), []],
  ['a time limit is set once admitted', ADMITTED, limited(60), ['spec.maximumExecutionTimeSeconds']],
  ['a waiting Workload gets a class', {}, ofClass('a'), []],
  ['a class is added under quota', HELD, ofClass('a'), [CLASS]],
  ['a class is dropped under quota', { ...HELD, ...ofClass('a') }, { terms: {} }, [CLASS]],
  ['a WorkloadPriorityClass is swapped under quota', { ...HELD, ...ofClass('a') }, ofClass('b'), []],
  ['a PriorityClass is swapped under quota', { ...HELD, ...ofPodClass('a') }, ofPodClass('b'), [CLASS]],
  ['the kind of class changes under quota', { ...HELD, ...ofClass('a') }, ofPodClass('a'), [CLASS]],
  ['the admission moves', HELD, { admission: { ...HELD.admission, clusterQueue: 'b' } }, ['status.admission']],
  ['the usage changes', HELD, reserved({ resourceUsage: { cpu: 6 } }), ['status.admission']],
  ['the admission alone is removed', HELD, { admission: undefined }, ['status.admission']],
  [
    'the topology is filled in',
    HELD,
    reserved({ delayedTopologyRequest: 'Ready', topologyAssignment: { levels: ['a'], slices: [] } }),
    [],
  ],
  ['a reclaimed count falls', { ...HELD, ...reclaimed(2) }, reclaimed(1), [RECLAIMED]],
  ['a reclaimed count is dropped', { ...HELD, ...reclaimed(2) }, { reclaimablePods: [] }, [RECLAIMED]],
  ['a reclaimed count falls with the release', { ...HELD, ...reclaimed(2) }, { ...RELEASED, ...reclaimed(0) }, []],
  [
    'a reclaimed count falls after shrinking',
    { ...HELD, ...ELASTIC, ...one({ count: 1 }), ...reclaimed(2) },
    reclaimed(1),
    [],
  ],
  ['a Ready check changes its updates', LABELLED, checked('Ready', {}), [UPDATES]],
  ['a check is reset', LABELLED, checked('Pending', {}), []],
  [
    'a nominated cluster is chosen',
    { nominatedClusterNames: ['a'] },
    { clusterName: 'a', nominatedClusterNames: [] },
    [],
  ],
  ['another cluster is chosen', { nominatedClusterNames: ['a'] }, { clusterName: 'b' }, ['status.clusterName']],
  [
    'a slice follows the one it replaces',
    { annotations: { [Keys.workloadSliceReplacementFor]: 'a/b' } },
    { clusterName: 'a' },
    [],
  ],
])('%s', (_, before, change, want) => {
  expect(refusedPaths(workload({ ...before, ...change }), workload(before))).toEqual(want);
});

test('the manager may lower a reclaimed count', () => {
  const [before, after] = [2, 0].map((count) => workload({ ...HELD, ...reclaimed(count) }));
  expect(refusedPaths(after, before, { byManager: true })).toEqual([]);
});

test('whatever is wrong with a stored Workload, it can be touched, evicted, finished and released', async () => {
  const faults = fc.shuffledSubarray(FAULTS.map(([, fields]) => fields));
  const property = fc.property(faults, (chosen) => {
    const stored = Object.assign({ ...HELD }, ...chosen);
    const adding = (type) => ({ conditions: [...stored.conditions, condition(type)] });
    for (const change of [{}, adding('Evicted'), adding('Finished'), RELEASED]) {
      expect(refusedPaths(workload({ ...stored, ...change }), workload(stored), { featureGates })).toEqual([]);
    }
  });
  await fc.assert(property, SEEDED);
});

test('minCount is dropped at creation only while PartialAdmission is off', () => {
  const { defaults } = ruleFor('Workload');
  const partial = workload(one({ minCount: 1 }));
  expect(defaults(partial)).toBe(partial);
  expect(defaults(partial, defaultConfiguration({ featureGates: { PartialAdmission: false } }))).toEqual(workload({}));
});
