export { batchJob as default, batchJob, updateJob } from './adapter.ts';
export { COMPLETION_INDEX_LABEL, isJobReady, Job, JobSpec, podCountOf } from './job.ts';
