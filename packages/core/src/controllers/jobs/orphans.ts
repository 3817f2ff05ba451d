import { Keys, type OwnerReference, type Workload } from '@sluice/api';
import { NO_EFFECTS, type ReconcileResult } from '../../base/effects.ts';
import { controllerOf } from '../../base/metadata.ts';
import type { PodContext } from '../../base/pods/lookup.ts';
import { finishOrphan, dropFinalizer, dropFinalizerAfterPods } from '../workloads/ending.ts';

/** Whether an enabled adapter handles the owner's kind. */
type OwnerTest = (owner: OwnerReference) => boolean;

/** Whether an adapter manages the Workload, or did until its job was deleted without its dependents. */
export function isManaged(workload: Workload, isOurs: OwnerTest): boolean {
  const { labels, annotations, ownerReferences = [] } = workload.metadata;
  const wasMadeForJob = labels?.[Keys.jobUid] !== undefined || annotations?.[Keys.isGroupWorkload] === 'true';
  if (ownerReferences.length === 0) return labels?.[Keys.jobUid] !== undefined;
  return ownerReferences.some((owner) => (owner.controller || wasMadeForJob) && isOurs(owner));
}

/** Finishes a Workload whose job is gone, and removes its finalizer. */
export function reconcileOrphan(workload: Workload, isOurs: OwnerTest, context: PodContext): ReconcileResult {
  const { namespace, labels, deletionTimestamp, ownerReferences = [] } = workload.metadata;
  if (ownerReferences.length === 0) {
    if (labels?.[Keys.jobUid] !== undefined) return finishOrphan(workload, context);
    return { effects: deletionTimestamp ? dropFinalizer(workload) : [] };
  }
  const isGone = (owner: OwnerReference): boolean =>
    isOurs(owner) && context.cluster.confirm(owner, namespace)?.metadata.uid !== owner.uid;
  const controller = controllerOf(workload);
  if (controller) return isGone(controller) ? finishOrphan(workload, context) : NO_EFFECTS;
  if (!ownerReferences.every(isGone)) return NO_EFFECTS;
  // A Pod group's Workload is not finished, since new members may come. If none does, it is garbage-collected.
  return (labels?.[Keys.jobUid] === undefined ? dropFinalizerAfterPods : finishOrphan)(workload, context);
}
