import { findCondition, isTrue } from '../kubernetes/conditions.ts';
import { isHandedOver } from './variants.ts';
import type { Workload } from './workload.ts';

/** The condition of a Workload whose run is over, and which keeps its quota until its Pods have gone. */
export const PODS_REMAINING = 'PodsRemaining';

/** `Stopping`: the Pods are terminating. `LeftOver`: the job has finished, and nothing is deleting them. */
export type RemainingPods = 'Stopping' | 'LeftOver';

/** Why quota is still held for a run that is over, if it is. */
export function remainingPodsOf(workload: Pick<Workload, 'status'> | undefined): RemainingPods | undefined {
  const condition = findCondition(workload, PODS_REMAINING);
  if (condition?.status !== 'True' || !isTrue(workload, 'QuotaReserved')) return undefined;
  return condition.reason === 'LeftOver' ? 'LeftOver' : 'Stopping';
}

/** Whether a stored Workload's admission counts against its ClusterQueue. */
export function holdsQuota(workload: Workload | undefined): boolean {
  if (!workload?.status?.admission || !isTrue(workload, 'QuotaReserved')) return false;
  if (isTrue(workload, PODS_REMAINING)) return true;
  if (isHandedOver(workload)) return false;
  // A deactivation takes effect with its eviction, which also says whether there are Pods to wait for.
  return !isTrue(workload, 'Finished') && (workload.spec.active || !isTrue(workload, 'Evicted'));
}

/** How many Pods of a pod set the Workload has given back the quota for. */
export const reclaimedCount = (workload: Pick<Workload, 'status'> | undefined, podSet: string): number =>
  workload?.status?.reclaimablePods?.find(({ name }) => name === podSet)?.count ?? 0;
