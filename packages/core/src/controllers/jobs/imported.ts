// An importer runs while the Pod adapter is off, so at first no adapter says when an imported Pod has ended.
import { findCondition, isTrue, type Pod, type Workload } from '@sluice/api';
import { NO_EFFECTS, type ReconcileResult } from '../../base/effects.ts';
import type { Context } from '../../base/lookup.ts';
import { controllerOf } from '../../base/metadata.ts';
import { activeUntil } from '../../base/pods/activity.ts';
import { finishWorkload } from '../workloads/ending.ts';

/** Whether the Workload still has the quota that an importer gave it for a Pod. */
export const isImported = (workload: Workload): boolean =>
  findCondition(workload, 'QuotaReserved')?.reason === 'Imported' &&
  controllerOf(workload)?.kind === 'Pod' &&
  !isTrue(workload, 'Finished');

/** Finishes an imported Workload once its Pod can use no quota. If the Pod is gone, it is garbage-collected. */
export function reconcileImported(workload: Workload, pod: Pod, { configuration, now }: Context): ReconcileResult {
  if (pod.metadata.uid !== controllerOf(workload)?.uid) return NO_EFFECTS;
  const until = activeUntil(pod, configuration);
  if (until > now) return { effects: [], wakeAt: until < Infinity ? until : undefined };
  const reason = pod.status?.phase === 'Succeeded' ? 'Succeeded' : 'Failed';
  return { effects: finishWorkload(workload, reason, 'Its Pod has ended', now) };
}
