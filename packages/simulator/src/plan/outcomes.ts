// What becomes of one Workload in a model.
import { findCondition, holdsQuota, isTrue, keyOf, type Workload } from '@sluice/api';
import { describeVerdict, type Verdict } from '@sluice/core';
import { isMisconfigured } from '@sluice/core/internal';
import { flavorsOf, whyInactive } from '../explain/explain.ts';
import { Names, withoutHiddenNames, type MayRead } from '../explain/names.ts';
import { Model } from '../model/model.ts';
import { isWorkload, type ClusterState } from '../model/state.ts';
import { isBroken } from './queues.ts';

export interface JobOutcome {
  /** `cannotRestart` keeps running, but could never get quota again. `inTheWay` will still run in a draining window. */
  readonly outcome:
    | 'admitted'
    | 'waiting'
    | 'preempted'
    | 'evicted'
    | 'cannotRestart'
    | 'inTheWay'
    | 'neverRuns'
    | 'notQueued';
  readonly clusterQueue?: string;
  readonly flavors?: readonly string[];
  readonly message?: string;
  /** The Reservation because of which it waits. */
  readonly reservation?: string;
}

function describe(model: Model, verdict: Verdict): string {
  const inactive = verdict.kind === 'clusterQueueInactive' ? `: ${whyInactive(model, verdict.clusterQueue)}` : '';
  return describeVerdict(verdict).message + inactive;
}

/** Why no amount of waiting would give quota to a Workload that has none. */
function lastingCause({ scheduler }: Model, key: string): Verdict | undefined {
  const verdict = scheduler.standingOf(key)?.verdict;
  if (verdict?.kind === 'clusterQueueInactive') return isBroken(verdict.cause) ? verdict : undefined;
  return verdict && isMisconfigured(verdict) ? verdict : scheduler.lastingObstacleOf(key);
}

/** `preemptors` gives the key of each victim's preemptor. */
export function outcomeOf(
  model: Model,
  key: string,
  preemptors: ReadonlyMap<string, string>,
  old?: JobOutcome,
  mayRead: MayRead = () => true,
): JobOutcome {
  const workload = model.workload(key);
  const { verdict, queue } = model.scheduler.standingOf(key) ?? {};
  const clusterQueue = queue?.clusterQueue?.metadata.name ?? workload.status?.admission?.clusterQueue;
  const preemptor = preemptors.get(key);
  const by =
    preemptor && model.workloads.has(preemptor)
      ? `by ${new Names(model.workloads, workload, mayRead).list([preemptor])}`
      : undefined;
  if (holdsQuota(workload)) {
    const checks =
      workload.status?.admissionChecks?.filter(({ state }) => state !== 'Ready').map(({ name }) => name) ?? [];
    const notes = [
      ...(by ? [`after it is preempted ${by}`] : []),
      ...(checks.length > 0 ? [`once ${checks.join(', ')} is Ready`] : []),
    ];
    return { outcome: 'admitted', clusterQueue, flavors: flavorsOf(workload), message: notes.join(', ') || undefined };
  }
  const isFinished = isTrue(workload, 'Finished');
  const cause = isFinished ? undefined : lastingCause(model, key);
  const forGood = cause ? `. It could never start again: ${describe(model, cause)}` : '';
  if (by) {
    const loss = isFinished ? ', which deletes its left-over Pods' : forGood;
    return { outcome: 'preempted', clusterQueue, message: by + loss };
  }
  if (old?.outcome === 'admitted') {
    const message = findCondition(withoutHiddenNames(workload, mayRead), 'Evicted')?.message;
    return { outcome: 'evicted', clusterQueue, message: message && message + forGood };
  }
  const reason = cause ?? verdict;
  const reservation = reason && 'reservation' in reason ? reason.reservation : undefined;
  return {
    outcome: cause ? 'neverRuns' : 'waiting',
    clusterQueue,
    message: reason && describe(model, reason),
    reservation,
  };
}

/** Tells why a Workload could never get quota, or never again, under these settings, if that is so. */
export function lastingObstacles(state: ClusterState): (workload: Workload) => string | undefined {
  let empty: Model | undefined;
  return (workload) => {
    empty ??= new Model({ ...state, objects: state.objects.filter((object) => !isWorkload(object)) });
    const key = keyOf(workload);
    empty.apply({ ...workload, status: { reclaimablePods: workload.status?.reclaimablePods } } as Workload);
    const cause = lastingCause(empty, key);
    empty.end(key);
    return cause && describe(empty, cause);
  };
}
