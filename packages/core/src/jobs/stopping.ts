import { Keys, findCondition, isTrue, type Workload } from '@sluice/api';
import type { Stop, Unit } from '../adapter/contract.ts';
import { prebuiltNameOf } from '../adapter/naming.ts';
import { normal, noting, orElse, undeterred, type Effect } from '../plan/effects.ts';
import { releaseQuota } from '../workload/eviction.ts';
import { nameInJob } from './placements.ts';
import { reportOwnCondition } from './reporting.ts';

export type Cause = Pick<Stop, 'reason' | 'message'>;

export function evictionOf(workload: Workload): Cause {
  const { reason, message } = findCondition(workload, 'Evicted')!;
  return { reason: `WorkloadEvictedDueTo${reason}`, message };
}

/**
 * The next writes of a stop, and once it is done those of `next`. If the templates cannot be restored, the job is only
 * suspended, and that is enough for `next`.
 */
export function stop(
  unit: Unit,
  workload: Workload | undefined,
  cause: Cause,
  next: readonly Effect[] = [],
): readonly Effect[] {
  const isPrebuilt = prebuiltNameOf(unit.job) !== undefined;
  const podSets = workload?.spec.podSets.map((podSet, index) =>
    isPrebuilt ? { ...podSet, name: nameInJob(unit, podSet.name, index) } : podSet,
  );
  const effects = unit.stop({ ...cause, podSets });
  if (effects.length === 0) return next;

  // A stop of several writes is announced once.
  const isUnderWay = unit.job.metadata.annotations?.[Keys.stopping] === 'true';
  const repeats = isUnderWay || effects.some(({ verb }) => verb === 'updateStatus');
  const announced = (writes: readonly Effect[]): readonly Effect[] =>
    unit.held || repeats ? writes : noting(writes, normal(unit.job, 'Stopped', cause.message));
  const pausing = unit.pause?.();
  return pausing ? orElse(announced(effects), pausing.length > 0 ? announced(pausing) : next) : announced(effects);
}

/** Stops an evicted job, and gives its quota back once no Pod can be using it. */
export function vacate(unit: Unit, workload: Workload, now: number): readonly Effect[] {
  const { effects: releasing } = undeterred(
    // It may keep the Workload out of line, so it is stored before the release.
    () => reportOwnCondition(unit, workload, now),
    () => (unit.active ? [] : releaseQuota(workload, now, unit.requeues)),
  );
  return stop(unit, workload, evictionOf(workload), releasing);
}

/** Goes on trying to restore the templates of a job whose quota went back without that. */
export function restoreLate(unit: Unit, workload: Workload): readonly Effect[] {
  if (!isTrue(workload, 'Evicted') || isTrue(workload, 'QuotaReserved') || unit.pause?.().length !== 0) return [];
  const isPlaced = unit.podSets?.some(({ template }) => template.metadata?.annotations?.[Keys.workload] !== undefined);
  return isPlaced ? stop(unit, workload, evictionOf(workload)) : [];
}
