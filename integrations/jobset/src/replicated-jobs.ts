import { COMPLETION_INDEX_LABEL, JobSpec, batchJob, isJobReady, podCountOf, type Job } from '@sluice/adapter-batch-job';
import { looseObject, type KubeObject } from '@sluice/api';
import type { Context, Index, JobPodSet, Path, SuspendDescription } from '@sluice/core';
import { z } from 'zod';

const count = z.int().optional();

export const ReplicatedJob = looseObject({
  name: z.string(),
  replicas: count,
  template: looseObject({
    metadata: looseObject({ labels: z.record(z.string(), z.string()).optional() }).optional(),
    spec: JobSpec,
  }),
});
export type ReplicatedJob = z.infer<typeof ReplicatedJob>;

/** How many Jobs of each replicated Job are in which state. */
export const JobCounts = z
  .array(looseObject({ name: z.string(), active: count, ready: count, succeeded: count }))
  .optional();
export type JobCounts = z.infer<typeof JobCounts>;

const JOB_INDEX_LABEL = 'jobset.sigs.k8s.io/job-index';

/** A pod set for each replicated Job of the list at `path`. */
export const replicatedPodSets = (jobs: readonly ReplicatedJob[], path: Path): JobPodSet[] =>
  jobs.map(({ name, replicas = 1, template: { spec } }, index) => ({
    name: name.toLowerCase(),
    count: replicas * podCountOf(spec),
    template: spec.template,
    path: [...path, index, 'template', 'spec', 'template'],
    ranks: {
      podIndexLabel: COMPLETION_INDEX_LABEL,
      subGroupIndexLabel: JOB_INDEX_LABEL,
      subGroupCount: replicas,
      countsFromZero: true,
    },
  }));

const jobsIn = ({ ranks }: JobPodSet): number => ranks?.subGroupCount ?? 1;

const byReplicatedJob: Index<Job> = ({ metadata: { namespace, labels = {} } }) => {
  const [set, name] = [labels['jobset.sigs.k8s.io/jobset-name'], labels['jobset.sigs.k8s.io/replicatedjob-name']];
  return set && name ? [`${namespace}/${set}/${name.toLowerCase()}`] : [];
};

/** The operator never counts a Job as ready again once one of its indexes has failed for good, so the Jobs are asked. */
function readyJobsOf({ metadata }: KubeObject, podSet: JobPodSet, { cluster }: Context): number {
  return cluster
    .list(batchJob.kind, byReplicatedJob, `${metadata.namespace}/${metadata.name}/${podSet.name}`)
    .filter((job) => !job.spec.suspend && !job.metadata.deletionTimestamp && isJobReady(job, podCountOf(job.spec)))
    .length;
}

type Progress<T extends KubeObject> = Pick<SuspendDescription<T>, 'reads' | 'isActive' | 'isReady' | 'reclaimable'>;

/** Reads the progress of a kind that reports as a JobSet does. */
export function progressFrom<T extends KubeObject>(countsOf: (job: T) => JobCounts): Progress<T> {
  const countsFor = (job: T, podSet: JobPodSet): { ready?: number; succeeded?: number } =>
    countsOf(job)?.find(({ name }) => name.toLowerCase() === podSet.name) ?? {};
  return {
    reads: [batchJob.kind],
    isActive: (job) => countsOf(job)?.some(({ active = 0 }) => active > 0) ?? false,
    isReady: (job, podSets, context) =>
      podSets.every((podSet) => {
        const { ready = 0, succeeded = 0 } = countsFor(job, podSet);
        return ready + succeeded >= jobsIn(podSet) || readyJobsOf(job, podSet, context) >= jobsIn(podSet);
      }),
    reclaimable: (job, podSets) =>
      Object.fromEntries(
        podSets.map((podSet) => {
          const { succeeded = 0 } = countsFor(job, podSet);
          return [podSet.name, (succeeded * podSet.count) / Math.max(jobsIn(podSet), 1)];
        }),
      ),
  };
}
