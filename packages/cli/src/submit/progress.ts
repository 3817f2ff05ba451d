import { describeSighting, findCondition, isTrue, unmetDependenciesOf } from '@sluice/api';
import type { Condition, JobEnd, KubeObject, Workload } from '@sluice/api';
import { endOfWorkloads } from '@sluice/core/internal';

export type Goal = 'admitted' | 'finished';
export type Job = KubeObject & { status?: { conditions?: Condition[]; phase?: string } };

export interface Progress {
  /** It follows the job's name. */
  readonly text: string;
  /** Set once the wait is over. */
  readonly exitCode?: 0 | 1;
}

/** For a job whose Workload has gone, or has yet to say so. Other kinds are known only by their Workloads. */
function outcomeOf(job: Job): JobEnd | undefined {
  if (['Complete', 'Completed', 'Succeeded'].some((type) => isTrue(job, type))) return 'Succeeded';
  if (job.status?.phase === 'Succeeded') return 'Succeeded';
  return isTrue(job, 'Failed') || job.status?.phase === 'Failed' ? 'Failed' : undefined;
}

/** How far a job has come. `job` is its last known version, and `workloads` are those that it has or last had. */
export function progressOf(goal: Goal, job: Job, workloads: readonly Workload[], isGone: boolean): Progress {
  const open = workloads.filter((workload) => !isTrue(workload, 'Finished'));
  const ofWorkloads = endOfWorkloads(workloads);
  const end = outcomeOf(job) ?? ofWorkloads ?? (isGone && open.length === 0 ? 'Gone' : undefined);
  if (end) {
    const finished =
      end === 'Failed' ? workloads.map((each) => findCondition(each, 'Finished')).find(Boolean) : undefined;
    const cause = end === 'Failed' && (findCondition(job, 'Failed') ?? finished)?.message;
    return { text: describeSighting({ end }) + (cause ? `: ${cause}` : ''), exitCode: end === 'Succeeded' ? 0 : 1 };
  }
  if (open.length === 0) return { text: 'has no Workload yet' };
  const waiting = open.find((workload) => !isTrue(workload, 'Admitted') || isTrue(workload, 'Evicted'));
  if (!waiting) return { text: 'is admitted', exitCode: goal === 'admitted' ? 0 : undefined };

  const hasQuota = isTrue(waiting, 'QuotaReserved');
  const type = hasQuota ? (isTrue(waiting, 'Evicted') ? 'Evicted' : 'Admitted') : 'QuotaReserved';
  const { reason = 'PendingEvaluation', message = 'It has not been tried yet' } = findCondition(waiting, type) ?? {};
  const isLost = reason.startsWith('Dependency') && unmetDependenciesOf(waiting).some(({ seen }) => seen?.end);
  const verb = isLost ? 'cannot start' : type === 'Evicted' ? 'is stopping' : 'waits';
  return { text: `${verb} (${reason}): ${message}`, exitCode: isLost ? 1 : undefined };
}
