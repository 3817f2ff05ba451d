import { expect, test } from 'vitest';
import { condition, kueue } from '../test/objects.ts';
import { Admission, kinds, PodTemplate, fieldErrorsOf, WorkloadStatus } from './index.ts';

const parse = (object) => kinds[object.kind].schema.parse(object);
const withSpec = Object.values(kinds).filter(
  ({ apiVersion, schema }) => apiVersion.startsWith('kueue') && schema.shape.spec,
);

test.each(withSpec)('a $kind that was stored without a spec parses with one', ({ kind }) => {
  expect(parse(kueue(kind)).spec).toBeTypeOf('object');
});

test('a ClusterQueue from a file gets the defaults that the API server would give it', () => {
  expect(parse(kueue('ClusterQueue', { fairSharing: {} })).spec).toEqual({
    resourceGroups: [],
    queueingStrategy: 'BestEffortFIFO',
    stopPolicy: 'None',
    fairSharing: { weight: 1 },
    flavorFungibility: { whenCanBorrow: 'MayStopSearch', whenCanPreempt: 'TryNextFlavor' },
    preemption: { withinClusterQueue: 'Never', reclaimWithinCohort: 'Never', borrowWithinCohort: { policy: 'Never' } },
  });
});

test.each([
  { name: 'a share past 2^53', object: kueue('Cohort', {}, { status: { fairSharing: { weightedShare: 2 ** 63 } } }) },
  {
    name: 'a message that is within the limit only in code points',
    object: kueue(
      'Workload',
      {},
      { status: { conditions: [{ ...condition('Evicted'), message: '😀'.repeat(32_768) }] } },
    ),
  },
  { name: 'an empty admission', object: kueue('Workload', {}, { status: { admission: {} } }) },
])('$name parses, as the CRD accepts it', ({ object }) => {
  expect(parse(object)).toMatchObject(object);
});

test('a template keeps what Sluice does not read, and gains nothing', () => {
  const template = {
    metadata: { name: 'a' },
    spec: {
      containers: [{ name: 'a', ports: [{ containerPort: 80 }], resources: { limits: { cpu: 0.5 } } }],
      tolerations: [{ operator: 'Exists', future: true }],
      affinity: { podAffinity: { unread: null } },
    },
  };
  expect(PodTemplate.parse(template)).toStrictEqual(template);
  expect(parse(kueue('Workload', { podSets: [{ template }] })).spec.podSets).toStrictEqual([
    { name: 'main', count: 1, template },
  ]);
});

test('null in a template reads as absent', () => {
  const template = {
    metadata: { creationTimestamp: null, labels: null },
    spec: { containers: [{ resources: null }, { resources: { requests: { cpu: null } } }], nodeSelector: null },
  };
  expect(parse(kueue('Workload', { podSets: [{ template }] })).spec.podSets[0].template).toStrictEqual({
    metadata: {},
    spec: { containers: [{}, { resources: { requests: {} } }] },
  });
});

test('a malformed template is named by its path, and the status still parses on its own', () => {
  const template = { spec: { containers: [{ resources: { requests: { cpu: 'lots' } } }] } };
  const admission = { clusterQueue: 'main', podSetAssignments: [{ name: 'main', resourceUsage: { cpu: '1' } }] };
  const workload = kueue('Workload', { podSets: [{ template }] }, { status: { admission } });
  expect(fieldErrorsOf(kinds.Workload.schema.safeParse(workload).error)).toEqual([
    {
      path: 'spec.podSets[0].template.spec.containers[0].resources.requests[cpu]',
      message: 'must be a quantity such as 2, 500m or 1.5Gi',
    },
  ]);
  expect(WorkloadStatus.parse(workload.status)).toEqual({ admission });
  expect(Admission.parse(admission)).toEqual(admission);
});

test('a LimitRange that was stored with null limits has none', () => {
  const stored = { apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'a' }, spec: { limits: null } };
  expect(parse(stored).spec.limits).toEqual([]);
});
