import type { z } from 'zod';
import { API_VERSION, customKind } from './header.ts';
import { WorkloadSpec } from './workload-spec.ts';
import { WorkloadStatus } from './workload-status.ts';

// Rules that relate the spec to the status are the webhook's. In CEL, the API server would run them on every write.
export const Workload = customKind(API_VERSION, 'Workload', {
  spec: WorkloadSpec.prefault({}).describe('What the job needs, and where it waits.'),
  status: WorkloadStatus.optional().describe('What it was given, or why it waits.'),
}).describe('A Workload is the request of one job for quota. The job starts once its Workload is admitted.');
export type Workload = z.infer<typeof Workload>;
