// A restart counts spending from what is stored. So a write that takes a run off its Workload has to wait until the
// status of each budget counts that run.
import { isTrue, Keys, type Workload } from '@sluice/api';
import type { Effect } from '../plan/effects.ts';
import { getIn, sameJson } from '../plan/json.ts';
import { FieldManagers } from '../workload/draft.ts';

const countsOf = ({ spec }: Workload): number[] => spec.podSets.map(({ count }) => count);
const isProtected = ({ metadata }: Workload): boolean => metadata.finalizers?.includes(Keys.resourceInUse) ?? false;

/** Whether the write takes away the Workload's admission, lowers what it holds, or lets the Workload go. */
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
    case 'updateStatus': {
      const { admission, reclaimablePods } = (effect.next as Workload).status ?? {};
      return !admission || !sameJson(reclaimablePods, workload.status.reclaimablePods);
    }
    case 'applyStatus':
      return effect.fieldManager === FieldManagers.admission
        ? !getIn(effect.status, ['admission'])
        : effect.fieldManager === FieldManagers.reclaimablePods;
  }
}
