import { Keys, type OwnerReference, type Workload } from '@sluice/api';
import { NO_EFFECTS, type ReconcileResult } from '../../base/effects.ts';
import { controllerOf } from '../../base/metadata.ts';
import type { PodContext } from '../../base/pods/lookup.ts';
import { finishOrphan, dropFinalizer, dropFinalizerAfterPods } from '../workloads/ending.ts';

/** Says which owners one of our adapters would follow. */
type OwnerTest = (owner: OwnerReference) => boolean;

/** Whether an adapter looks after the Workload, or did until its job was deleted without its dependents. */
export function isManaged(workload: Workload, isOurs: OwnerTest): boolean {
  const { labels, annotations, ownerReferences = [] } = workload.metadata;
  const wasMadeForJob = labels?.[Keys.jobUid] !== undefined || annotations?.[Keys.isGroupWorkload] === 'true';
  if (ownerReferences.length === 0) return labels?.[Keys.jobUid] !== undefined;
  return ownerReferences.some((owner) => (owner.controller || wasMadeForJob) && isOurs(owner));
}

/** Lets go of a Workload that no job is left to look after. */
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
  // A Pod group's Workload is not finished, as new members may yet come. The garbage collector takes it otherwise.
  return (labels?.[Keys.jobUid] === undefined ? dropFinalizerAfterPods : finishOrphan)(workload, context);
}
