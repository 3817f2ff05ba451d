import { JobConditions, jobSchema, outcomeFromConditions, suspendAdapter, type Adapter } from '@sluice/core';
import { z } from 'zod';
import { JobCounts, ReplicatedJob, progressFrom, replicatedPodSets } from './replicated-jobs.ts';

export const JobSet = jobSchema(
  { replicatedJobs: z.array(ReplicatedJob).optional() },
  { conditions: JobConditions, replicatedJobsStatus: JobCounts },
);
export type JobSet = z.infer<typeof JobSet>;

export const jobSet: Adapter<JobSet> = suspendAdapter<JobSet>({
  name: 'jobset.x-k8s.io/jobset',
  kind: { apiVersion: 'jobset.x-k8s.io/v1alpha2', kind: 'JobSet', plural: 'jobsets', namespaced: true, schema: JobSet },
  suspendPath: ['spec', 'suspend'],
  delegation: { operator: 'jobset.sigs.k8s.io/jobset-controller' },
  podSets: ({ spec }) => replicatedPodSets(spec.replicatedJobs ?? [], ['spec', 'replicatedJobs']),
  ...progressFrom(({ status }: JobSet) => status?.replicatedJobsStatus),
  outcome: outcomeFromConditions({ succeeded: 'Completed', failed: 'Failed' }),
});
