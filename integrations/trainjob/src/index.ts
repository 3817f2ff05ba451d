export { trainJob as default, trainJob } from './adapter.ts';
export { TrainJob } from './train-job.ts';
