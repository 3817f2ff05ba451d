import { Keys, type OwnerReference, type Workload } from '@sluice/api';
import type { Effect } from '../plan/effects.ts';
import type { Context } from '../plan/lookup.ts';
import { controllerOf } from '../plan/metadata.ts';
import { abandon, dropFinalizer } from '../workload/ending.ts';

/** Lets go of a Workload that no job is left to look after. `isOurs` says which owners one of our adapters would follow. */
export function planOrphan(
  workload: Workload,
  isOurs: (owner: OwnerReference) => boolean,
  { cluster, configuration, now }: Context,
): readonly Effect[] {
  const { namespace, labels, deletionTimestamp, ownerReferences = [] } = workload.metadata;
  if (ownerReferences.length === 0) {
    if (labels?.[Keys.jobUid] !== undefined) return abandon(workload, configuration, now);
    return deletionTimestamp ? dropFinalizer(workload) : [];
  }
  const isGone = (owner: OwnerReference): boolean =>
    isOurs(owner) && cluster.confirm(owner, namespace)?.metadata.uid !== owner.uid;
  const controller = controllerOf(workload);
  if (controller) return isGone(controller) ? abandon(workload, configuration, now) : [];
  // A group's Workload is not finished, as new members may yet come. The garbage collector takes it otherwise.
  return ownerReferences.every(isGone) ? dropFinalizer(workload) : [];
}
