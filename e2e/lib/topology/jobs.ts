// Jobs that ask for a topology. Every Pod asks for one CPU unless told otherwise.

import { QUEUE, job, podSet, podTemplate } from '../objects.ts';

const template = (annotations, requests = { cpu: 1 }) => podTemplate(requests, { annotations });
const queued = (apiVersion, kind, name, spec) => ({
  apiVersion,
  kind,
  metadata: { name, labels: { [QUEUE]: 'main' } },
  spec,
});

export const tasJob = (name, pods, annotations, { queue = 'main', requests = { cpu: 1 }, template, ...rest } = {}) =>
  job(name, queue, requests, { pods, template: { annotations, ...template }, ...rest });

/** An Indexed Job that Kubernetes leaves alone, so that the scenario decides when each Pod appears. */
export const handRunJob = (name, pods, annotations, options) =>
  tasJob(name, pods, annotations, { completionMode: 'Indexed', managedBy: 'example.com/scenario', ...options });

export const tasPodSet = (name, count, cpu, topologyRequest) => podSet(name, count, { cpu }, { topologyRequest });

/** From { name: [replicas, Pods per Job, annotations] }. */
export const jobSet = (name, parts) =>
  queued('jobset.x-k8s.io/v1alpha2', 'JobSet', name, {
    replicatedJobs: Object.entries(parts).map(([part, [replicas, pods, annotations]]) => ({
      name: part,
      replicas,
      template: {
        spec: { parallelism: pods, completions: pods, completionMode: 'Indexed', template: template(annotations) },
      },
    })),
  });

export const mpiJob = (name, workers, annotations, { workerAnnotations, ...spec } = {}) =>
  queued('kubeflow.org/v2beta1', 'MPIJob', name, {
    mpiReplicaSpecs: {
      Launcher: { replicas: 1, template: template(annotations) },
      Worker: { replicas: workers, template: template({ ...annotations, ...workerAnnotations }) },
    },
    ...spec,
  });

export const pyTorchJob = (name, workers, annotations) =>
  queued('kubeflow.org/v1', 'PyTorchJob', name, {
    pytorchReplicaSpecs: {
      Master: { replicas: 1, template: template(annotations) },
      Worker: { replicas: workers, template: template(annotations) },
    },
  });

/** From { group name: replicas }. */
export const rayCluster = (name, groups, annotations) =>
  queued('ray.io/v1', 'RayCluster', name, {
    headGroupSpec: { rayStartParams: {}, template: template(annotations) },
    workerGroupSpecs: Object.entries(groups).map(([groupName, replicas]) => ({
      groupName,
      replicas,
      minReplicas: 0,
      maxReplicas: 100,
      rayStartParams: {},
      template: template(annotations),
    })),
  });

export const leaderWorkerSet = (name, size, annotations, { leader = true, replicas = 1 } = {}) =>
  queued('leaderworkerset.x-k8s.io/v1', 'LeaderWorkerSet', name, {
    replicas,
    startupPolicy: 'LeaderCreated',
    rolloutStrategy: { type: 'RollingUpdate' },
    leaderWorkerTemplate: {
      size,
      workerTemplate: template(annotations),
      ...(leader && { leaderTemplate: template(annotations) }),
    },
  });

export function statefulSet(name, replicas, annotations) {
  const labels = { app: name };
  return queued('apps/v1', 'StatefulSet', name, {
    replicas,
    podManagementPolicy: 'Parallel',
    selector: { matchLabels: labels },
    template: podTemplate({ cpu: 1 }, { labels, annotations, restartPolicy: 'Always' }),
  });
}
