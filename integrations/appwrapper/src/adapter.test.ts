import { findCondition } from '@sluice/api';
import { setIn } from '@sluice/core';
import { Stage, grouped, manifest, template, testContract } from '@sluice/testing';
import { expect, test } from 'vitest';
import { appWrapper } from './index.ts';

const component = (apiVersion, kind, spec, podSets?) => ({ template: { apiVersion, kind, spec }, podSets });
const wrapper = (...components) => manifest(appWrapper.kind, { spec: { components } });
const pod = component('v1', 'Pod', template().spec);
const torch = (podTemplate) =>
  component('kubeflow.org/v1', 'PyTorchJob', {
    pytorchReplicaSpecs: { Master: { template: podTemplate }, Worker: { replicas: 2, template: podTemplate } },
  });
const replicatedJob = (name, parallelism) => ({ name, template: { spec: { parallelism, template: grouped() } } });
const set = component('jobset.x-k8s.io/v1alpha2', 'JobSet', {
  replicatedJobs: [replicatedJob('leader', 1), replicatedJob('workers', 2)],
});

const placements = ({ spec }) =>
  spec.components.flatMap(({ podSetInfos = [] }) => podSetInfos.map((info) => ({ metadata: info, spec: info })));
const completion = { podIndexLabel: 'batch.kubernetes.io/job-completion-index' };
const ofJobSet = { ...completion, subGroupIndexLabel: 'jobset.sigs.k8s.io/job-index', subGroupCount: 1 };
const ofTorch = { podIndexLabel: 'training.kubeflow.org/replica-index' };
const sample = (name, job, podSets) => ({
  name,
  job,
  placements,
  statuses: { started: { phase: 'Resuming' }, stopped: { phase: 'Suspended' } },
  podSets: podSets.map(([count, ranks], i) => ({ name: `sample-${i}`, count, ...ranks })),
});

testContract(appWrapper, [
  sample(
    'a Pod, a Service, a Deployment and a Job',
    wrapper(
      pod,
      component('v1', 'Service', {}),
      component('apps/v1', 'Deployment', { replicas: 4, template: template() }),
      component('batch/v1', 'Job', { parallelism: 5, completions: 3, template: template() }),
    ),
    [[1], [4], [3, completion]],
  ),
  sample(
    'a RayJob',
    wrapper(
      component('ray.io/v1', 'RayJob', {
        rayClusterSpec: {
          headGroupSpec: { template: template() },
          workerGroupSpecs: [{ replicas: 2, template: template() }],
        },
      }),
    ),
    [[1], [2]],
  ),
  sample(
    'declared pod sets',
    wrapper(
      component('example.com/v1', 'Toy', { parts: [template()] }, [
        {
          path: 'template.spec.parts[0]',
          replicas: 7,
          annotations: { 'workload.codeflare.dev.appwrapper/tas-pod-index-label': 'toy-index' },
        },
      ]),
    ),
    [[7, { podIndexLabel: 'toy-index' }]],
  ),
  sample('a PyTorchJob', wrapper(torch(template())), [
    [1, ofTorch],
    [2, ofTorch],
  ]),
  sample('a grouped PyTorchJob', wrapper(torch(grouped())), [
    [1, ofTorch],
    [2, ofTorch],
  ]),
  sample('a grouped JobSet', wrapper(set), [
    [1, ofJobSet],
    [2, ofJobSet],
  ]),
]);

test('the pod sets in its status have the last word', () => {
  const stage = new Stage([appWrapper]);
  const job = stage.submit(wrapper(pod));
  stage.set(job, ['status', 'componentStatus'], [{ podSets: [{ path: 'template', replicas: 2 }] }]);
  expect(stage.units[0].podSets.map(({ count }) => count)).toEqual([2]);
});

test.each([
  ['', 'unnamed-0'],
  ['a.b', 'a-b-0'],
  ['x'.repeat(70), `${'x'.repeat(60)}-0`],
])('the name %j gives a valid pod set name', (name, expected) => {
  const stage = new Stage([appWrapper]);
  stage.submit(setIn(wrapper(pod), ['metadata', 'name'], name));
  expect(stage.units[0].podSets[0].name).toBe(expected);
});

test('a path that leads nowhere is refused', () => {
  const lost = wrapper(pod, component('example.com/v1', 'Toy', {}, [{ path: 'template.spec.pods' }]));
  expect(new Stage([appWrapper]).refusedFields(lost)).toEqual(['spec.components[1].template.spec.pods']);
});

test('a conflict with a wrapped template fails the start, before anything is deployed', () => {
  const stage = new Stage([appWrapper]);
  const job = stage.start(wrapper(setIn(pod, ['template', 'spec', 'nodeSelector'], { 'example.com/pool': 'other' })));
  expect([job.spec.suspend, findCondition(stage.workloads[0], 'Finished').reason]).toEqual([true, 'FailedToStart']);
});

test.each([
  ['Succeeded', 'True', true],
  ['Failed', 'True', undefined],
  ['Failed', 'False', false],
  ['Resetting', 'False', undefined],
])('in the phase %s with ResourcesDeployed %s, it has succeeded: %s', (phase, status, succeeded) => {
  const stage = new Stage([appWrapper]);
  stage.set(stage.start(wrapper(pod)), ['status'], { phase, conditions: [{ type: 'ResourcesDeployed', status }] });
  expect(stage.units[0].outcome?.succeeded).toBe(succeeded);
});

test.each([
  [
    { image: 'work', env: [{ name: 'A' }], ports: [{ containerPort: 80 }] },
    { image: 'work', imagePullPolicy: 'Always' },
    false,
  ],
  [{ image: 'host:5000/work:1' }, { image: 'host:5000/work:1', imagePullPolicy: 'IfNotPresent' }, false],
  [{ image: 'work@sha256:0' }, { image: 'work@sha256:0', imagePullPolicy: 'IfNotPresent' }, false],
  [{ restartPolicy: 'Always' }, { restartPolicy: 'Always', imagePullPolicy: 'IfNotPresent' }, true],
  [{ ports: [{ hostPort: 80 }] }, { ports: [{ hostPort: 80 }], imagePullPolicy: 'IfNotPresent' }, true],
])('a container with %j has %j in the Workload, and Kueue would restart it: %s', (fields, kept, restarts) => {
  const stage = new Stage([appWrapper]);
  const started = stage.start(
    wrapper(component('v1', 'Pod', { ...template().spec, initContainers: [{ name: 'a', ...fields }] })),
  );
  expect(stage.workloads[0].spec.podSets[0].template.spec.initContainers).toEqual([
    { name: 'a', terminationMessagePath: '/dev/termination-log', terminationMessagePolicy: 'File', ...kept },
  ]);
  expect(appWrapper.hazardUnderKueue(started, stage.context) !== undefined).toBe(restarts);
});
