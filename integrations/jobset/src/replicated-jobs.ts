import { COMPLETION_INDEX_LABEL, JobSpec, batchJob, isJobReady, podCountOf } from '@sluice/adapter-batch-job';
import { findCondition, isTrue, looseObject, type KubeObject } from '@sluice/api';
import { getIn } from '@sluice/core';
import type { Context, JobConditions, JobPodSet, Path, SuspendDescription } from '@sluice/core';
import { z } from 'zod';
import { CHILD_JOB_RULES, childJobsOf } from './child-jobs.ts';

const count = z.int().optional();

export const ReplicatedJob = looseObject({
  name: z.string(),
  replicas: count,
  dependsOn: z.array(looseObject({ name: z.string(), status: z.string() })).optional(),
  template: looseObject({
    metadata: looseObject({ labels: z.record(z.string(), z.string()).optional() }).optional(),
    spec: JobSpec,
  }),
});
export type ReplicatedJob = z.infer<typeof ReplicatedJob>;

/** How many Jobs of each replicated Job are in which state. */
export const JobCounts = z
  .array(looseObject({ name: z.string(), active: count, ready: count, succeeded: count, failed: count }))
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

/** The operator never counts a Job as ready again once one of its indexes has failed for good, so the Jobs are asked. */
const readyJobsOf = (set: KubeObject, podSet: JobPodSet, context: Context): number =>
  childJobsOf(set, podSet, context).filter((job) => !job.spec.suspend && isJobReady(job, podCountOf(job.spec))).length;

type Conditions = z.infer<typeof JobConditions>;

type Progress<T extends KubeObject> = Required<
  Pick<SuspendDescription<T>, 'reads' | 'rules' | 'isActive' | 'isSeenSuspended' | 'isReady' | 'reclaimable'>
>;

/** The fields of a JobSet's spec that its readiness and reclaimable Pods depend on. */
interface JobSetSpec {
  readonly replicatedJobs?: readonly ReplicatedJob[];
  readonly failurePolicy?: unknown;
}

const mayRestart = ({ failurePolicy }: JobSetSpec = {}): boolean =>
  !!(getIn(failurePolicy, ['maxRestarts']) || getIn(failurePolicy, ['rules', 0]));

/** Reads the progress of a kind that reports as a JobSet does. */
export function progressFrom<T extends KubeObject & { status?: { conditions?: Conditions } }>(
  countsOf: (job: T) => JobCounts,
  specOf: (job: T, context: Context) => JobSetSpec | undefined = () => ({}),
): Progress<T> {
  const countsFor = (job: T, stage: string): { ready?: number; succeeded?: number; failed?: number } =>
    countsOf(job)?.find(({ name }) => name.toLowerCase() === stage.toLowerCase()) ?? {};
  const isActive = (job: T): boolean => countsOf(job)?.some(({ active = 0 }) => active > 0) ?? false;

  function mayRun(job: T, podSet: JobPodSet, stages: readonly ReplicatedJob[]): boolean {
    const { dependsOn = [] } = stages.find(({ name }) => name.toLowerCase() === podSet.name) ?? {};
    return dependsOn.every(({ name, status }) => {
      const { ready = 0, succeeded = 0, failed = 0 } = countsFor(job, name);
      const { replicas = 1 } = stages.find((stage) => stage.name === name) ?? {};
      return succeeded + (status === 'Complete' ? 0 : ready + failed) >= replicas;
    });
  }

  return {
    reads: [batchJob.kind],
    rules: CHILD_JOB_RULES,
    isActive,
    // Under an in-order startup the condition stays true until the last stage has started.
    isSeenSuspended: (job) => findCondition(job, 'Suspended') && isTrue(job, 'Suspended') && !isActive(job),
    isReady(job, podSets, context) {
      const stages = specOf(job, context)?.replicatedJobs ?? [];
      return podSets.every((podSet) => {
        const { ready = 0, succeeded = 0 } = countsFor(job, podSet.name);
        if (ready + succeeded >= jobsIn(podSet) || !mayRun(job, podSet, stages)) return true;
        return readyJobsOf(job, podSet, context) >= jobsIn(podSet);
      });
    },
    // A JobSet that may restart is admitted whole, so that every Job has a flavor and a topology assignment.
    reclaimable: (job, podSets, context) =>
      Object.fromEntries(
        (getIn(job, ['spec', 'suspend']) && mayRestart(specOf(job, context)) ? [] : podSets).map((podSet) => {
          const { succeeded = 0 } = countsFor(job, podSet.name);
          return [podSet.name, (succeeded * podSet.count) / Math.max(jobsIn(podSet), 1)];
        }),
      ),
  };
}
