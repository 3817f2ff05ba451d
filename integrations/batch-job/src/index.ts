export { batchJob as default, batchJob } from './adapter.ts';
export { COMPLETION_INDEX_LABEL, Job, JobSpec, podCountOf } from './job.ts';
