// A restart counts spending from what is stored. So a write that takes a run off its Workload has to wait until the
// status of each budget counts that run.
import { FieldManagers, holdsQuota, isTrue, Keys, type Workload } from '@sluice/api';
import type { Effect } from '../../../base/effects.ts';
import { sameJson } from '../../../base/json.ts';
import { lastRunOf } from './runs.ts';

const countsOf = ({ spec }: Workload): number[] => spec.podSets.map(({ count }) => count);
const isProtected = ({ metadata }: Workload): boolean => metadata.finalizers?.includes(Keys.resourceInUse) ?? false;

/** Whether the write ends or shrinks the Workload's run and leaves no record of what it held, or lets that record go. */
export function erasesRun(effect: Effect, workload: Workload): boolean {
  if (!workload.status?.admission || !isTrue(workload, 'QuotaReserved')) return false;
  switch (effect.verb) {
    case 'create':
      return false;
    case 'delete':
      return !isProtected(workload);
    case 'update': {
      const next = effect.next as Workload;
      return (isProtected(workload) && !isProtected(next)) || !sameJson(countsOf(next), countsOf(workload));
    }
    case 'updateStatus':
      return statusErases(workload, (effect.next as Workload).status);
    case 'applyStatus': {
      if (effect.fieldManager !== FieldManagers.admission) return effect.fieldManager === FieldManagers.reclaimablePods;
      return statusErases(workload, { ...effect.status, reclaimablePods: workload.status.reclaimablePods });
    }
  }
}

/** A finished Workload still records its run for as long as our finalizer keeps it, so a finish need not wait. */
function statusErases(workload: Workload, status: Workload['status']): boolean {
  if (!status?.admission || !sameJson(status.reclaimablePods, workload.status?.reclaimablePods)) return true;
  const next = { ...workload, status };
  return holdsQuota(workload) && !holdsQuota(next) && !(isProtected(workload) && lastRunOf(next));
}
