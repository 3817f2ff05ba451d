import { JobConditions, jobSchema, outcomeFromConditions, suspendAdapter, update } from '@sluice/core';
import type { Adapter, JobPodSet } from '@sluice/core';
import { z } from 'zod';
import { afterClearingJobs } from './child-jobs.ts';
import { JobCounts, ReplicatedJob, progressFrom, replicatedPodSets } from './replicated-jobs.ts';

export const JobSet = jobSchema(
  { replicatedJobs: z.array(ReplicatedJob).optional() },
  { conditions: JobConditions, replicatedJobsStatus: JobCounts },
);
export type JobSet = z.infer<typeof JobSet>;

const podSetsOf = ({ spec }: JobSet): JobPodSet[] =>
  replicatedPodSets(spec.replicatedJobs ?? [], ['spec', 'replicatedJobs']);

export const jobSet: Adapter<JobSet> = suspendAdapter<JobSet>({
  name: 'jobset.x-k8s.io/jobset',
  kind: { apiVersion: 'jobset.x-k8s.io/v1alpha2', kind: 'JobSet', plural: 'jobsets', namespaced: true, schema: JobSet },
  suspendPath: ['spec', 'suspend'],
  delegation: { operator: 'jobset.sigs.k8s.io/jobset-controller' },
  podSets: podSetsOf,
  ...progressFrom(
    ({ status }: JobSet) => status?.replicatedJobsStatus,
    ({ spec }) => spec,
  ),
  outcome: outcomeFromConditions({ succeeded: 'Completed', failed: 'Failed' }),
  start: (set, { resumed, placements }, context) =>
    afterClearingJobs(set, { podSets: podSetsOf(resumed), placements }, context, () => update(set, resumed)),
});
