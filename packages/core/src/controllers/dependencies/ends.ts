// How a job has ended, for those that wait for it.
import { deactivationOf, findCondition, holdsQuota, isTrue } from '@sluice/api';
import type { JobEnd, KubeObject, Workload } from '@sluice/api';
import type { Context } from '../../base/lookup.ts';
import { OUT_OF_SYNC, REPLACED } from '../../base/pods/lookup.ts';
import type { Adapter } from '../../sdk/contract.ts';
import { OWNER_NOT_FOUND } from '../workloads/ending.ts';

/** The end of the whole is the first of these that a part has. */
const WORST_FIRST: readonly (JobEnd | undefined)[] = [undefined, 'Failed', 'TimedOut', 'Gone', 'Succeeded'];

/** Its job goes on under another Workload. */
export const isSuperseded = (workload: Workload): boolean =>
  isTrue(workload, 'Finished') && [REPLACED, OUT_OF_SYNC].includes(findCondition(workload, 'Finished')?.reason ?? '');

function endOfWorkload(workload: Workload): JobEnd | undefined {
  const finished = isTrue(workload, 'Finished') ? findCondition(workload, 'Finished')?.reason : undefined;
  if (finished && finished !== OWNER_NOT_FOUND) return finished === 'Succeeded' ? 'Succeeded' : 'Failed';
  // A job that is stopped has ended only once its Pods have.
  if (holdsQuota(workload)) return undefined;
  if (finished) return 'Gone';
  const deactivation = deactivationOf(workload);
  if (deactivation !== 'Deactivated') return deactivation;
  // One that a person has stopped is expected to be resumed.
  const isGivenUp = findCondition(workload, 'Evicted')?.reason.startsWith('DeactivatedDueTo');
  return isGivenUp && !isTrue(workload, 'Requeued') ? 'Failed' : undefined;
}

/** How the job of these Workloads has ended, if all of them say that it has. */
export function endOfWorkloads(workloads: readonly Workload[]): JobEnd | undefined {
  const ends = workloads.filter((workload) => !isSuperseded(workload)).map(endOfWorkload);
  return WORST_FIRST.find((end) => ends.includes(end));
}

/** What the job's own status says. That of one member says nothing of its group. */
export function outcomeOfJob(adapter: Adapter, job: KubeObject, context: Context): JobEnd | undefined {
  const outcomes = adapter.groupOf?.(job) ? [] : adapter.units([job], context).map(({ outcome }) => outcome);
  if (outcomes.length === 0 || outcomes.includes(undefined)) return undefined;
  return outcomes.every((outcome) => outcome?.succeeded) ? 'Succeeded' : 'Failed';
}
