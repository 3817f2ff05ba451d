import { compiled, looseObject, type KubeObject } from '@sluice/api';
import { z } from 'zod';
import { getIn } from '../base/json.ts';
import type { Outcome } from './contract.ts';

/** The schema of a job's `status.conditions`. Operators fill in fewer fields than Kubernetes' convention asks. */
export const JobConditions = z
  .array(looseObject({ type: z.string(), status: z.string(), message: z.string().optional() }))
  .optional();

interface Conditioned {
  status?: { conditions?: z.infer<typeof JobConditions> };
}

/** What a job's condition `Suspended` says, if it has one. Its adapter's schema need not have read its conditions. */
export function suspendedConditionOf(job: KubeObject): boolean | undefined {
  const conditions = compiled(JobConditions).safeParse(getIn(job, ['status', 'conditions'])).data;
  const suspended = conditions?.find(({ type }) => type === 'Suspended');
  return suspended && suspended.status === 'True';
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
