import { PodTemplate } from '@sluice/api';
import { JobConditions, jobSchema, outcomeFromConditions, suspendAdapter, type Adapter } from '@sluice/core';
import { z } from 'zod';

/** Only the fields of `spec` and `status` that are read below. All others are kept as they are. */
export const RenderJob = jobSchema(
  { workers: z.int().optional(), template: PodTemplate },
  { conditions: JobConditions, active: z.int().optional(), ready: z.int().optional() },
);
export type RenderJob = z.infer<typeof RenderJob>;

const workersOf = ({ spec }: RenderJob): number => spec.workers ?? 1;

export const renderJob: Adapter<RenderJob> = suspendAdapter<RenderJob>({
  name: 'example.com/renderjob',
  kind: { apiVersion: 'example.com/v1', kind: 'RenderJob', plural: 'renderjobs', namespaced: true, schema: RenderJob },
  suspendPath: ['spec', 'suspend'],
  podSets: (job) => [
    {
      name: 'workers',
      count: workersOf(job),
      template: job.spec.template,
      path: ['spec', 'template'],
      ranks: { podIndexLabel: 'example.com/index' },
    },
  ],
  // Quota is held for as long as this is true, so it must count every Pod that still uses resources.
  isActive: ({ status }) => (status?.active ?? 0) > 0,
  isReady: (job) => (job.status?.ready ?? 0) >= workersOf(job),
  outcome: outcomeFromConditions({ succeeded: 'Succeeded', failed: 'Failed' }),
});
