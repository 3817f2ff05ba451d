export { jobSet as default, JobSet, jobSet } from './adapter.ts';
export { JOB_INDEX_LABEL, JobCounts, progressFrom, ReplicatedJob, replicatedPodSets } from './replicated-jobs.ts';
