import { looseObject } from '@sluice/api';
import { z } from 'zod';
import type { Outcome } from './contract.ts';

/** The schema of a job's `status.conditions`. Operators fill in fewer fields than Kubernetes' convention asks. */
export const JobConditions = z
  .array(looseObject({ type: z.string(), status: z.string(), message: z.string().optional() }))
  .optional();

interface Conditioned {
  status?: { conditions?: z.infer<typeof JobConditions> };
}

/** Reads a job's outcome from the two conditions that end it. */
export function outcomeFromConditions(types: {
  succeeded: string;
  failed: string;
}): (job: Conditioned) => Outcome | undefined {
  return (job) => {
    const end = job.status?.conditions?.find(
      ({ type, status }) => status === 'True' && (type === types.succeeded || type === types.failed),
    );
    return end && { succeeded: end.type === types.succeeded, message: end.message ?? '' };
  };
}
