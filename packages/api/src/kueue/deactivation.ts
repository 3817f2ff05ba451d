import { findCondition, isTrue } from '../kubernetes/conditions.ts';
import type { Workload } from './workload.ts';

/** Why a Workload that has not finished is out of its queue until someone resumes it, if it is. */
export function deactivationOf(
  workload: Pick<Workload, 'status'> & { readonly spec?: { readonly active?: boolean } },
): 'TimedOut' | 'Deactivated' | undefined {
  if (workload.spec?.active !== false || isTrue(workload, 'Finished')) return undefined;
  // The cause moves from the first condition to the second with the eviction.
  const { reason } =
    ['DeactivationTarget', 'Evicted']
      .map((type) => findCondition(workload, type))
      .find((condition) => condition?.status === 'True') ?? {};
  // After a resume that did not lead to a run, the eviction is still that of the run before.
  const wasResumed = isTrue(workload, 'Requeued') && !isTrue(workload, 'QuotaReserved');
  return reason?.endsWith('MaximumExecutionTimeExceeded') && !wasResumed ? 'TimedOut' : 'Deactivated';
}
