import {
  ClusterSpec,
  ClusterStatus,
  clusterHazard,
  comparesRanks,
  validateCluster,
  isClusterReady,
  ownerPodSets,
  rayCluster,
  rayDelegation,
  withContainers,
} from '@sluice/adapter-raycluster';
import { PodTemplate, looseMap, type FieldError } from '@sluice/api';
import { jobSchema, errorIf, suspendAdapter } from '@sluice/core';
import type { Adapter, Context, JobPodSet, Outcome } from '@sluice/core';
import { z } from 'zod';

const text = z.string().optional();

export const RayJob = jobSchema(
  {
    rayClusterSpec: ClusterSpec.optional(),
    clusterSelector: looseMap(z.string()).optional(),
    shutdownAfterJobFinishes: z.boolean().optional(),
    submissionMode: text,
    submitterPodTemplate: PodTemplate.optional(),
  },
  {
    jobDeploymentStatus: text,
    jobStatus: text,
    message: text,
    rayClusterStatus: ClusterStatus.optional(),
  },
);
export type RayJob = z.infer<typeof RayJob>;

const CLUSTER = ['spec', 'rayClusterSpec'];

/** The container that KubeRay adds to submit the job, less its image. */
const SUBMITTER = {
  name: 'ray-job-submitter',
  resources: { requests: { cpu: '500m', memory: '200Mi' }, limits: { cpu: '1', memory: '1Gi' } },
};

const WITHOUT_PODS = ['', 'Suspended', 'ValidationFailed'];

function podSetsOf(job: RayJob, context: Context): JobPodSet[] | undefined {
  const { rayClusterSpec, submissionMode = 'K8sJobMode', submitterPodTemplate } = job.spec;
  if (!rayClusterSpec) return undefined;
  const [head, ...workers] = ownerPodSets(job, rayClusterSpec, CLUSTER, context);
  if (submissionMode === 'SidecarMode') {
    return [{ ...head, template: withContainers(head.template, [SUBMITTER]) }, ...workers];
  }
  if (submissionMode !== 'K8sJobMode') return [head, ...workers];
  const containers = [{ ...SUBMITTER, image: head.template.spec?.containers?.[0]?.image }];
  const template = submitterPodTemplate ?? { spec: { restartPolicy: 'Never', containers } };
  return [head, ...workers, { name: 'submitter', count: 1, template, path: ['spec', 'submitterPodTemplate'] }];
}

function outcomeOf({ status: { jobDeploymentStatus, jobStatus, message = '' } = {} }: RayJob): Outcome | undefined {
  const hasEnded = jobDeploymentStatus === 'Complete' || jobDeploymentStatus === 'Failed';
  return hasEnded ? { succeeded: jobStatus === 'SUCCEEDED', message } : undefined;
}

function isSeenSuspended({ status: { jobDeploymentStatus: phase } = {} }: RayJob): boolean | undefined {
  return !phase || phase === 'ValidationFailed' ? undefined : phase === 'Suspended';
}

const selectsCluster = ({ spec }: RayJob): boolean => Object.keys(spec.clusterSelector ?? {}).length > 0;

function validate(job: RayJob, context: Context): FieldError[] {
  const { rayClusterSpec, shutdownAfterJobFinishes, submissionMode } = job.spec;
  if (!rayClusterSpec) return [{ path: 'spec.rayClusterSpec', message: 'is required without a clusterSelector' }];
  return [
    ...errorIf(selectsCluster(job), 'spec.clusterSelector', 'cannot be set beside a rayClusterSpec'),
    ...errorIf(
      !shutdownAfterJobFinishes,
      'spec.shutdownAfterJobFinishes',
      'must be true, or the cluster would outlive its quota',
    ),
    ...errorIf(
      submissionMode === 'InteractiveMode',
      'spec.submissionMode',
      'cannot be InteractiveMode, since KubeRay does not suspend a job that waits for its submission. Queue a RayCluster instead',
    ),
    ...validateCluster(job, rayClusterSpec, CLUSTER, context),
  ];
}

export const rayJob: Adapter<RayJob> = suspendAdapter<RayJob>({
  name: 'ray.io/rayjob',
  kind: { apiVersion: 'ray.io/v1', kind: 'RayJob', plural: 'rayjobs', namespaced: true, schema: RayJob },
  reads: [rayCluster.kind],
  canBeElastic: true,
  suspendPath: ['spec', 'suspend'],
  delegation: rayDelegation(CLUSTER, ownerPodSets),
  // A job for an existing cluster runs on that cluster's quota.
  manages: (job) => (selectsCluster(job) && !job.spec.rayClusterSpec ? false : undefined),
  podSets: podSetsOf,
  comparesRanks,
  isActive: ({ status }) => !WITHOUT_PODS.includes(status?.jobDeploymentStatus ?? ''),
  isSeenSuspended,
  isReady: ({ status }, podSets) => isClusterReady(status?.rayClusterStatus, podSets),
  outcome: outcomeOf,
  onHold: ({ status }) =>
    status?.jobDeploymentStatus === 'ValidationFailed'
      ? `KubeRay finds the RayJob invalid: ${status.message ?? 'see its status'}`
      : undefined,
  hazardUnderKueue: (job) => clusterHazard(job, job.spec.rayClusterSpec),
  refusals: (job, review) => (review.managed ? validate(job, review) : []),
});

export default rayJob;
