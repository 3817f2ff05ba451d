import { Keys, defaultConfiguration, kinds } from '@sluice/api';
import { expect, test } from 'vitest';
import { setIn } from '../../base/json.ts';
import { MemoryLookup } from '../../base/memory-lookup.ts';
import { withAnnotations, withLabels } from '../../base/metadata.ts';
import { validateStartedPod } from './resize.ts';

const container = (name, requests, limits?) => ({ name, resources: { requests, limits } });
const main = (cpu, more = {}) => container('main', { cpu, ...more });
const proxy = (cpu) => container('proxy', { cpu });

const podOf = (containers, annotations = { [Keys.workload]: 'w' }) => ({
  metadata: { name: 'p', namespace: 'n', uid: 'u', labels: { [Keys.podSet]: 'main' }, annotations },
  spec: { containers },
});

const workloadOf = (containers, resourceUsage = { cpu: '4' }, metadata = {}) => ({
  kind: 'Workload',
  metadata: { name: 'w', namespace: 'n', ...metadata },
  spec: { podSets: [{ name: 'main', count: 3, template: { spec: { containers } } }] },
  status: { admission: { clusterQueue: 'q', podSetAssignments: [{ name: 'main', count: 2, resourceUsage }] } },
});

function refused(old, pod, objects, resources?) {
  const cluster = new MemoryLookup(objects.map((one) => ({ apiVersion: kinds[one.kind].apiVersion, ...one })));
  const context = { cluster, configuration: defaultConfiguration({ resources }), now: 0 };
  return validateStartedPod(pod, old, context).map(({ path }) => path);
}

const field = (i, resource = 'cpu') => `spec.containers[${i}].resources.requests[${resource}]`;
const two = [main('2')];
const withProxy = [main('1'), proxy('1')];

test.each([
  ['shrinking', two, two, [main('1')], []],
  ['growing back', two, [main('1')], [main('2000m')], []],
  ['growing past the charge', two, [main('1')], [main('2001m')], [field(0)]],
  ['a resource that is not charged yet', two, [main('1')], [main('2', { memory: '1Gi' })], [field(0, 'memory')]],
  ['a higher limit', two, two, [container('main', { cpu: '2' }, { cpu: '9' })], []],
  ['growing back to a default of a LimitRange', [{ name: 'main' }], [main('1')], two, []],
  ['growing past a default of a LimitRange', [{ name: 'main' }], two, [main('3')], [field(0)]],
  ['growing back to a limit that stood in', [container('main', undefined, { cpu: '2' })], [main('1')], two, []],
  [
    'growing a limit that stands in',
    two,
    two,
    [container('main', undefined, { cpu: '3' })],
    ['spec.containers[0].resources.limits[cpu]'],
  ],
  ['moving CPU between containers', withProxy, withProxy, [main('1500m'), proxy('500m')], []],
  ['growing one of two containers', withProxy, withProxy, [main('1'), proxy('2')], [field(1)]],
  ['shrinking beside an injected container', two, [proxy('5'), ...two], [proxy('5'), main('1')], []],
  ['growing back beside an injected container', two, [proxy('5'), main('1')], [proxy('5'), ...two], []],
  ['shrinking an injected container', two, [...two, proxy('5')], [...two, proxy('4')], []],
  ['growing an injected container', two, [...two, proxy('1')], [...two, proxy('2')], [field(1)]],
  ['growing a renamed container back', two, [proxy('1')], [proxy('2')], []],
  ['shrinking a Pod that stays above its charge', two, [main('9')], [main('8')], []],
])('%s', (_, template, before, after, fields) => {
  expect(refused(podOf(before), podOf(after), [workloadOf(template)])).toEqual(fields);
});

const queue = (...coveredResources) => ({
  kind: kinds.ClusterQueue.kind,
  metadata: { name: 'q' },
  spec: { resourceGroups: [{ coveredResources }] },
});
const credits = { input: 'memory', strategy: 'Replace', outputs: { 'example.com/credits': '1' } };

test.each([
  [{ excludeResourcePrefixes: ['memory'] }, queue('cpu'), []],
  [{ quotaCheckStrategy: 'IgnoreUndeclared' }, queue('cpu'), []],
  [{ quotaCheckStrategy: 'IgnoreUndeclared' }, queue('cpu', 'memory'), [field(0, 'memory')]],
  [{ transformations: [credits] }, queue('cpu'), [field(0, 'memory')]],
])('with the settings %j and the queue %j, more memory is refused at %j', (resources, clusterQueue, fields) => {
  const grown = podOf([main('2', { memory: '1Gi' })]);
  expect(refused(podOf(two), grown, [workloadOf(two), clusterQueue], resources)).toEqual(fields);
});

const chain = { [Keys.workloadSliceName]: 'first' };
test.each([
  ['is gone', { [Keys.workload]: 'other' }, {}, [field(0)]],
  ['is a later slice', { [Keys.workload]: 'first', ...chain }, { annotations: chain }, []],
  ['was made by an importer', {}, { ownerReferences: [{ uid: 'u', controller: true }] }, []],
])('growing back where the Workload %s', (_, annotations, metadata, fields) => {
  const workload = workloadOf(two, undefined, metadata);
  expect(refused(podOf([main('1')], annotations), podOf(two, annotations), [workload])).toEqual(fields);
});

test('a Pod cannot name another Workload or pod set, until it has ended', () => {
  const moved = (pod) => withLabels(withAnnotations(pod, { [Keys.workload]: 'large' }), { [Keys.podSet]: undefined });
  const ended = setIn(podOf(two), ['status', 'phase'], 'Failed');
  expect([podOf(two), ended].map((pod) => refused(pod, moved(pod), [workloadOf(two)]))).toEqual([
    [`metadata.labels[${Keys.podSet}]`, `metadata.annotations[${Keys.workload}]`],
    [],
  ]);
});
