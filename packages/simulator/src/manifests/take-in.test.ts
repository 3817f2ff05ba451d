import { defaultConfiguration, describeFieldError } from '@sluice/api';
import { setIn } from '@sluice/core';
import { expect, test } from 'vitest';
import batchJob from '../../../../integrations/batch-job/src/index.ts';
import deployment from '../../../../integrations/deployment/src/index.ts';
import jobSet from '../../../../integrations/jobset/src/index.ts';
import pyTorchJob from '../../../../integrations/pytorchjob/src/index.ts';
import { cohort, flavor, GPU, localQueue, namespace, policy, queue, sourced, stateOf } from '../../test/states.ts';
import { takeIn } from './take-in.ts';

const QUEUE = 'kueue.x-k8s.io/queue-name';
const state = stateOf([flavor('a100'), queue('vision', { a100: { cpu: 8, [GPU]: 8 } }, { cohortName: 'research' })]);
const object = (apiVersion, kind, spec, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'x', ...metadata },
  spec,
});
const ours = (kind, spec) => object('kueue.x-k8s.io/v1beta2', kind, spec);
const alpha = (kind, spec) => object('kueue.x-k8s.io/v1alpha1', kind, spec);
const quota = (resources, spec) => queue('vision', { a100: resources }, spec)[0];
const template = (container = {}, spec = {}) => ({ spec: { containers: [{ name: 'c', ...container }], ...spec } });
const queued = { labels: { [QUEUE]: 'vision' } };
const job = (container, spec, metadata = queued) =>
  object('batch/v1', 'Job', { template: template(container, spec) }, metadata);
const asking = (limits) => job({ resources: { limits } });
const set = (spec, pod = template()) =>
  object(
    'jobset.x-k8s.io/v1alpha2',
    'JobSet',
    { replicatedJobs: [{ name: 'w', template: { spec: { template: pod, ...spec } } }] },
    queued,
  );
const check = (controller, kind, name = 'c') =>
  ours('AdmissionCheck', {
    controllerName: `kueue.x-k8s.io/${controller}`,
    parameters: { apiGroup: 'kueue.x-k8s.io', kind, name },
  });

/** Each thing that is said about the manifests, as a line. */
function said(manifests, { base = state, ...options } = {}) {
  const all = { adapters: [batchJob, deployment, jobSet, pyTorchJob], isChange: true, ...options };
  const { rejections, notices, submissions } = takeIn(sourced(manifests), base, all);
  return [
    ...rejections.flatMap(({ refusals }) => refusals.map((refusal) => `refused ${describeFieldError(refusal)}`)),
    ...notices.map(({ level, message }) => `${level} ${message}`),
    ...submissions.flatMap(({ problem }) => (problem ? `unqueued ${problem}` : [])),
  ].join('\n');
}

test.each([
  [/^refused apiVersion: kueue.x-k8s.io\/v1 is not served/, object('kueue.x-k8s.io/v1', 'Cohort')],
  [/^refused apiVersion: no cluster serves kueue.sigs.k8s.io/, object('kueue.sigs.k8s.io/v1beta2', 'Cohort')],
  [/^refused apiVersion: no cluster serves sluice.io/, object('sluice.io/v1alpha1', 'QueuePolicy')],
  [/^refused apiVersion: .* has no kind QueuePolicy. Use sluice.dev/, ours('QueuePolicy')],
  [/^refused apiVersion: no cluster serves a Job in v1. Use batch\/v1/, object('v1', 'Job')],
  [/^refused apiVersion: batch\/v1beta1 is not served/, object('batch/v1beta1', 'CronJob')],
  [/^refused apiVersion: .*v1 is not a version that Sluice reads/, object('jobset.x-k8s.io/v1', 'JobSet')],
  [/^refused kind: .*Did you mean ClusterQueue/, ours('Clusterqueue')],
  [/^refused kind: .*Did you mean Job/, object('batch/v1', 'Jbo')],
  [/^note Sluice reads no Job of batch.volcano.sh/, object('batch.volcano.sh/v1alpha1', 'Job')],
  [/^note Sluice reads no ConfigMap/, object('v1', 'ConfigMap')],

  [/^refused spec.cohort: unknown field/, quota({ cpu: 1 }, { cohort: 'a' })],
  [/^refused spec.preemption.withinQueue: unknown field/, quota({ cpu: 1 }, { preemption: { withinQueue: 'Any' } })],
  [/^refused metadata.lables: unknown field. Did you mean labels/, job({}, {}, { lables: {} })],
  [
    /^refused metadata.namspace: unknown field/,
    { ...localQueue('a', 'vision'), metadata: { name: 'a', namspace: 'b' } },
  ],
  [/^refused spec.paralelism: unknown field/, setIn(job(), ['spec', 'paralelism'], 4)],
  [/^refused .*emptyDir.size: unknown field/, job({}, { volumes: [{ name: 'v', emptyDir: { size: '1Gi' } }] })],
  [/^refused .*args\[0\]: must be text/, job({ args: [1] })],
  [/^refused .*template.spec.backofLimit: unknown field/, set({ backofLimit: 1 })],
  [/^refused .*template.spec.nodeSelectors: unknown field/, set({}, template({}, { nodeSelectors: {} }))],
  [
    /^refused .*containers\[0\].resource: unknown/,
    ours('Workload', { podSets: [{ template: template({ resource: {} }) }] }),
  ],
  [/^refused spec.limit: unknown field/, object('v1', 'LimitRange', { limit: [] })],
  [/^refused metadata.name: must have only lowercase/, flavor('A100')],
  [/^refused metadata.name: must be set/, flavor('')],
  [/^refused .*containers: must list a container/, job({}, { containers: [] })],
  [/^refused spec.clusterQueue: clusterQueue is immutable/, localQueue('vision', 'other')],
  [/^refused spec.runtime: default must not be longer/, policy('vision', { runtime: { default: '2h', max: '90m' } })],
  [
    /^refused .*every flavor must list/,
    setIn(quota({ cpu: 1 }), ['spec', 'resourceGroups', 0, 'coveredResources'], ['cpu', GPU]),
  ],

  [/^error .*no ResourceFlavor h100, so no queue could use/, cohort('research', { h100: { cpu: 1 } })],
  [
    /^error .*no AdmissionCheck c,/,
    quota({ cpu: 1 }, { admissionChecksStrategy: { admissionChecks: [{ name: 'c' }] } }),
  ],
  [/^error .*no Topology racks,/, flavor('f', { topologyName: 'racks', nodeLabels: { a: 'b' } })],
  [/^error .*no ClusterQueue visoin, .*Did you mean vision/, localQueue('new', 'visoin')],
  [/^error spec.clusterQueue: is not set/, localQueue('new')],
  [/^error .*no Cohort reserch, .*Did you mean research/, policy('reserch', {}, 'Cohort')],
  [/^error .*no ProvisioningRequestConfig c,/, check('provisioning-request', 'ProvisioningRequestConfig')],
  [/^error spec.parameters: must name a MultiKueueConfig/, check('multikueue', 'MultiKueueCluster')],
  [/^error spec.controllerName: is misspelt/, check('provisioning-requests', 'ProvisioningRequestConfig')],
  [/^error .*no MultiKueueCluster west,/, ours('MultiKueueConfig', { clusters: ['west'] })],
  [
    /gate DynamicQuotaOrchestration is off\nerror .*no CapacityProvider p,/,
    alpha('DynamicQuotaOrchestrator', { capacityDiscovery: { providers: [{ name: 'p' }] } }),
  ],
  [
    /^error .*no LocalQueue visoin,/,
    object('apps/v1', 'Deployment', { template: template() }, { labels: { [QUEUE]: 'visoin' } }),
  ],
  [
    /^error .*no LocalQueue b,.*\nunqueued Only what it makes/,
    object('batch/v1', 'CronJob', { jobTemplate: { metadata: { labels: { [QUEUE]: 'b' } } } }),
  ],
  [
    /^error .*no ResourceClaimTemplate t,/,
    job({}, { resourceClaims: [{ name: 'c', resourceClaimTemplateName: 't' }] }),
  ],
  [/^warning .*whether there is a RuntimeClass kata is not known/, job({}, { runtimeClassName: 'kata' })],
  [/^warning spec.namespaceSelector: is not set/, quota({ cpu: 1 }, { namespaceSelector: undefined })],
  [/^warning it replaces the one in test.yaml/, [flavor('f'), flavor('f')]],

  [/^error .*no Pod can request memroy.*Did you mean memory/, quota({ memroy: 1 })],
  [/^error .*no Pod can request gpu.*Did you mean nvidia.com\/gpu/, quota({ gpu: 1 })],
  [/^error .*nvidia.com\/gpus. Did you mean nvidia.com\/gpu/, quota({ 'nvidia.com/gpus': 1 })],
  [/^warning .*no Pod can request credits/, quota({ credits: 1 })],
  [/^error .*limits\[nvida.com\/gpu\].*Did you mean nvidia.com\/gpu/, asking({ 'nvida.com/gpu': 1 })],
  [/^error .*no Pod can request CPU.*Did you mean cpu/, asking({ CPU: 1 })],
  [
    /^error spec.budget.hours.*Did you mean/,
    policy('vision', { budget: { period: 'Day', hours: { 'nvidia.com/gpus': 1 } } }),
  ],
  [/^warning .*no queue has quota for memory/, policy('vision', { budget: { period: 'Day', hours: { memory: 1 } } })],

  [
    /^error .*Did you mean kueue.x-k8s.io\/queue-name/,
    job({}, {}, { labels: { 'kueue.k8s.io/queue-name': 'vision' } }),
  ],
  [/^error .*Did you mean sluice.dev\/user/, job({}, {}, { annotations: { 'sluice.dev/users': 'ann' } })],
  [/^error .*Make it an annotation/, job({}, {}, { labels: { 'sluice.dev/user': 'ann' } })],
  [/^error .*Make it a label/, job({}, {}, { annotations: { [QUEUE]: 'vision' } })],
  [/^warning .*only in its own metadata.labels/, setIn(job({}, {}, {}), ['spec', 'template', 'metadata'], queued)],
  [
    /^warning .*of a Pod template/,
    job({}, {}, { ...queued, annotations: { 'kueue.x-k8s.io/podset-required-topology': 'rack' } }),
  ],
  [
    /^warning spec.backfill: QueuePolicy b sets it for the same target/,
    [policy('vision', { backfill: true }), setIn(policy('vision', { backfill: false }), ['metadata', 'name'], 'b')],
  ],
  [
    /^warning spec.pytorchReplicaSpecs.Workers.template: these Pods are in no pod set/,
    object(
      'kubeflow.org/v1',
      'PyTorchJob',
      { pytorchReplicaSpecs: { Master: { template: template() }, Workers: { template: template() } } },
      queued,
    ),
  ],
  [
    /^unqueued It would get no new Workload/,
    { ...job(), status: { conditions: [{ type: 'Complete', status: 'True' }] } },
  ],
  [/^unqueued It names no queue/, job({}, {}, {})],
])('says %s', (wanted, manifests) => {
  expect(said(manifests)).toMatch(wanted);
});

test.each([
  ['a job', asking({ [GPU]: 1, cpu: 0.5, 'hugepages-2Mi': '1Gi' })],
  ['a policy for a cohort that only its member names', policy('research', {}, 'Cohort')],
  ['objects that refer to later ones', [localQueue('l', 'q'), queue('q', { f: { cpu: 1 } }), flavor('f')]],
  ['resources that differ by a number', quota({ 'nvidia.com/mig-1g.5gb': 1, 'nvidia.com/mig-1g.10gb': 1 })],
])('says nothing of %s', (_, manifests) => {
  expect(said(manifests)).toBe('');
});

test('a resource that the Configuration charges for is known', () => {
  const transformations = [{ input: 'cpu', outputs: { cpus: 1 } }];
  const base = { ...state, configuration: defaultConfiguration({ resources: { transformations } }) };
  expect(said(quota({ cpus: 1 }), { base })).toBe('');
});

test('a kind that was not read is not said to lack an object', () => {
  const unread = ['ProvisioningRequestConfig'];
  expect(said(check('provisioning-request', unread[0]), { unread })).toMatch(/^warning .* is not known/);
});

test('a whole cluster shows that a namespace or a RuntimeClass is missing', () => {
  const base = { ...state, objects: [...state.objects, namespace('kube-system')] };
  expect(said(job({}, { runtimeClassName: 'kata' }), { base })).toMatch(
    /no Namespace default.*\n.*no RuntimeClass kata/,
  );
});

test('what a cluster serves settles other types, and all fields of a custom job', () => {
  const schema = {
    properties: { apiVersion: {}, kind: {}, metadata: {}, spec: { properties: { replicatedJobs: {} } } },
  };
  const served = new Map([
    ['jobset.x-k8s.io/v1alpha2/JobSet', schema],
    ['example.com/v1/Thing', false],
  ]);
  expect(said([setIn(set(), ['spec', 'netwrok'], {}), object('example.com/v1', 'Thing')], { served })).toBe(
    'refused kind: the cluster serves no Thing in example.com/v1\nrefused spec.netwrok: unknown field',
  );
});
