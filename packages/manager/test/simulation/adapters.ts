import { batchJob } from '@sluice/adapter-batch-job';

export const adapters = [batchJob];
