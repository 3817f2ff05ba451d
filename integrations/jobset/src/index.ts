export { jobSet as default, JobSet, jobSet } from './adapter.ts';
export { JobCounts, progressFrom, ReplicatedJob, replicatedPodSets } from './replicated-jobs.ts';
export { afterClearingJobs } from './child-jobs.ts';
