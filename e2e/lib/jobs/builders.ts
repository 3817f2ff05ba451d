// Builders for the job kinds. A role is [count, requests, template options]; the last argument is merged into `spec`.

import { PodAnnotations } from '@sluice/sandbox';

import { QUEUE, pod, podTemplate, range } from '../objects.ts';

/** A kueue.x-k8s.io label, annotation, gate or finalizer. */
export const key = (name) => `kueue.x-k8s.io/${name}`;
export const SPOT = { key: 'spot', operator: 'Equal', value: 'true', effect: 'NoSchedule' };
export const LWS_NAME = 'leaderworkerset.sigs.k8s.io/name';
export const LWS_GROUP = 'leaderworkerset.sigs.k8s.io/group-index';

export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));
const manifest = (apiVersion, kind, name, queue, base, { labels, annotations, ...spec } = {}) => ({
  apiVersion,
  kind,
  metadata: { name, labels: { ...(queue && { [QUEUE]: queue }), ...labels }, annotations },
  spec: { ...base, ...spec },
});
const replicaSpecs = (roles) =>
  mapValues(roles, ([replicas, requests, options]) => ({ replicas, template: podTemplate(requests, options) }));
const servingTemplate = (requests, options) =>
  podTemplate(requests, { restartPolicy: 'Always', terminationGracePeriodSeconds: 0, ...options });

/** A role's count is the Pods of one Job, or [Jobs, Pods of each]. */
const replicatedJobs = (roles) =>
  Object.entries(roles).map(([name, [count, requests, options]]) => {
    const [replicas, pods] = Array.isArray(count) ? count : [1, count];
    return {
      name,
      replicas,
      template: { spec: { parallelism: pods, completions: pods, template: podTemplate(requests, options) } },
    };
  });

export const jobSet = (name, queue, roles, spec) =>
  manifest('jobset.x-k8s.io/v1alpha2', 'JobSet', name, queue, { replicatedJobs: replicatedJobs(roles) }, spec);

export const mpiJob = (name, queue, roles, spec) =>
  manifest('kubeflow.org/v2beta1', 'MPIJob', name, queue, { mpiReplicaSpecs: replicaSpecs(roles) }, spec);

export const REPLICA_SPECS = {
  MPIJob: 'mpiReplicaSpecs',
  PyTorchJob: 'pytorchReplicaSpecs',
  TFJob: 'tfReplicaSpecs',
  XGBoostJob: 'xgbReplicaSpecs',
  PaddleJob: 'paddleReplicaSpecs',
  JAXJob: 'jaxReplicaSpecs',
};
export const kubeflowJob = (kind, name, queue, roles, spec) =>
  manifest('kubeflow.org/v1', kind, name, queue, { [REPLICA_SPECS[kind]]: replicaSpecs(roles) }, spec);
export const pyTorchJob = (...args) => kubeflowJob('PyTorchJob', ...args);

/** The first role is the head. A worker group's count is its replicas, or [replicas, hosts of each]. */
function rayClusterSpec(roles) {
  const [[, [, headRequests, headOptions]], ...workers] = Object.entries(roles);
  return {
    headGroupSpec: { rayStartParams: {}, template: podTemplate(headRequests, headOptions) },
    workerGroupSpecs: workers.map(([groupName, [count, requests, options]]) => {
      const [replicas, numOfHosts = 1] = [count].flat();
      return {
        groupName,
        replicas,
        numOfHosts,
        minReplicas: 0,
        maxReplicas: 100,
        rayStartParams: {},
        template: podTemplate(requests, options),
      };
    }),
  };
}
export const rayCluster = (name, queue, roles, spec) =>
  manifest('ray.io/v1', 'RayCluster', name, queue, rayClusterSpec(roles), spec);
export const rayJob = (name, queue, roles, spec) =>
  manifest(
    'ray.io/v1',
    'RayJob',
    name,
    queue,
    { shutdownAfterJobFinishes: true, rayClusterSpec: roles && rayClusterSpec(roles) },
    spec,
  );
export const rayService = (name, queue, roles, spec) =>
  manifest(
    'ray.io/v1',
    'RayService',
    name,
    queue,
    { upgradeStrategy: { type: 'None' }, rayClusterConfig: rayClusterSpec(roles) },
    spec,
  );

const TRAINER = 'trainer.kubeflow.org/v1alpha1';

/** The role 'node' is the trainer, with the container name that Kubeflow Trainer looks for. */
export function trainingRuntime(name, roles) {
  const jobs = replicatedJobs(roles);
  const { template } = jobs.find((job) => job.name === 'node');
  template.metadata = { labels: { 'trainer.kubeflow.org/trainjob-ancestor-step': 'trainer' } };
  template.spec.template.spec.containers[0].name = 'node';
  const mlPolicy = { numNodes: template.spec.parallelism };
  return manifest(TRAINER, 'TrainingRuntime', name, undefined, {
    mlPolicy,
    template: { spec: { replicatedJobs: jobs } },
  });
}
export const trainJob = (name, queue, runtime, spec) =>
  manifest(TRAINER, 'TrainJob', name, queue, { runtimeRef: { kind: 'TrainingRuntime', name: runtime } }, spec);

export const appWrapper = (name, queue, objects, spec) =>
  manifest(
    'workload.codeflare.dev/v1beta2',
    'AppWrapper',
    name,
    queue,
    { components: objects.map((template) => ({ template })) },
    spec,
  );

export const sparkApplication = (name, queue, executors, spec) =>
  manifest(
    'sparkoperator.k8s.io/v1beta2',
    'SparkApplication',
    name,
    queue,
    {
      type: 'Scala',
      mode: 'cluster',
      sparkVersion: '4.0.0',
      mainApplicationFile: 'local:///work.jar',
      driver: { coreRequest: '1', memory: '512m' },
      executor: { coreRequest: '1', memory: '512m', instances: executors },
    },
    spec,
  );

const replicated =
  (kind) =>
  (name, queue, replicas, requests, { template, ...spec } = {}) =>
    manifest(
      'apps/v1',
      kind,
      name,
      queue,
      {
        replicas,
        selector: { matchLabels: { app: name } },
        template: servingTemplate(requests, { ...template, labels: { app: name } }),
      },
      spec,
    );
export const statefulSet = replicated('StatefulSet');
export const deployment = replicated('Deployment');

/** `leader` and `worker` are requests; `template` holds options for both templates. */
export const leaderWorkerSet = (name, queue, { replicas = 1, size, leader, worker, template }, spec) =>
  manifest(
    'leaderworkerset.x-k8s.io/v1',
    'LeaderWorkerSet',
    name,
    queue,
    {
      replicas,
      startupPolicy: 'LeaderCreated',
      rolloutStrategy: { type: 'RollingUpdate' },
      leaderWorkerTemplate: {
        size,
        leaderTemplate: leader && servingTemplate(leader, template),
        workerTemplate: servingTemplate(worker, template),
      },
    },
    spec,
  );

/** Plays the LeaderWorkerSet operator for one group: a StatefulSet for its leader and one for its workers. */
export async function createGroup(t, set, group) {
  const stored = await t.get(set);
  const { name } = stored.metadata;
  const { size, workerTemplate, leaderTemplate = workerTemplate } = stored.spec.leaderWorkerTemplate;
  const part = (partName, start, replicas, { metadata, spec }, annotations) => {
    const labels = { [LWS_NAME]: name, [LWS_GROUP]: `${group}`, part: partName };
    return ownedBy(
      stored,
      manifest(
        'apps/v1',
        'StatefulSet',
        partName,
        undefined,
        {
          replicas,
          ordinals: { start },
          podManagementPolicy: 'Parallel',
          selector: { matchLabels: labels },
          template: {
            metadata: {
              labels: { ...metadata.labels, ...labels },
              annotations: { ...metadata.annotations, ...annotations },
            },
            spec,
          },
        },
        { labels },
      ),
    );
  };
  await t.create(
    part(`${name}-leader${group}`, 0, 1, leaderTemplate),
    part(`${name}-${group}`, 1, size - 1, workerTemplate, {
      'leaderworkerset.sigs.k8s.io/leader-name': `${name}-leader${group}-0`,
    }),
  );
}

/** One Pod of the group `group`, queued in 'main' and found by the selector `group=<group>`. */
export const member = (name, group, total, requests, { labels, annotations, ...spec } = {}) =>
  pod(name, 'main', requests, {
    labels: { group, [key('pod-group-name')]: group, ...labels },
    annotations: { [key('pod-group-total-count')]: `${total}`, ...annotations },
    terminationGracePeriodSeconds: 0,
    ...spec,
  });
export const podGroup = (group, total, requests, options) =>
  range(total).map((i) => member(`${group}-${i}`, group, total, requests, options));

/** `child` with a controller reference to the stored object `owner`. */
export function ownedBy({ apiVersion, kind, metadata: { name, uid } }, child) {
  return {
    ...child,
    metadata: { ...child.metadata, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] },
  };
}

/** For a Pod that stays terminating until the test lets it go. */
export const slowStop = { terminationGracePeriodSeconds: 300, annotations: { [PodAnnotations.slowStop]: 'true' } };
