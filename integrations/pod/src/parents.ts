// Pods that are gated because the template of their parent, such as a StatefulSet, says so.
import { Keys, kinds, type KubeObject, type OwnerReference, type Pod } from '@sluice/api';
import { controllerOf, prebuiltNameOf, queueNameOf, update, withAnnotations, withLabels } from '@sluice/core';
import type { Context, Lookup, ReconcileResult } from '@sluice/core';
import { isDeleted, isGated, parentFrameworkOf, hasAnnotation } from './pod.ts';

const MAX_OWNER_DEPTH = 10;
/** Time enough for a parent's adapter to claim a new Pod, which saves looking up its owners. */
const CLAIM_MS = 5000;

/** What makes a Pod a member of its parent's Workload, as annotations or as labels. */
const MEMBERSHIP = Object.fromEntries(
  [
    Keys.podGroupServing,
    Keys.podGroupName,
    Keys.prebuiltWorkloadName,
    Keys.podGroupTotalCount,
    Keys.podGroupFastAdmission,
  ].map((key) => [key, undefined]),
);

/**
 * Whether to trust a new Pod's parent annotation. Anyone can write it, so the Pod must also have a controller, unless
 * it is queued by itself anyway, as is the copy of a Deployment's Pod on a worker cluster, or has yet to be put in a
 * queue by the program that made it, and must not run before that.
 */
export function namesParent(pod: Pod): boolean {
  if (parentFrameworkOf(pod) === undefined) return false;
  if (controllerOf(pod)) return true;
  const isQueued = queueNameOf(pod) !== undefined;
  return pod.metadata.labels?.[Keys.managed] ? isQueued && !hasAnnotation(pod, Keys.podGroupServing) : !isQueued;
}

export const hasEnabledParent = (pod: Pod, { configuration }: Context): boolean =>
  configuration.integrations.frameworks.includes(parentFrameworkOf(pod) ?? '');

/** Whether the parent's adapter starts and stops the Pod. If not, the Pod is queued like any other. */
export const isRunByParent = (pod: Pod, context: Context): boolean =>
  hasAnnotation(pod, Keys.podGroupServing) && hasEnabledParent(pod, context);

/** The direct or indirect controller of the kind that the Pod names as its parent. `none` if it was orphaned. */
export function parentOf(pod: Pod, cluster: Lookup): OwnerReference | 'none' | undefined {
  const kind = parentFrameworkOf(pod)?.split('/').at(-1);
  let child: KubeObject | undefined = kind ? pod : undefined;
  for (let depth = 0; child && depth < MAX_OWNER_DEPTH; depth++) {
    const owner = controllerOf(child);
    if (!owner) return 'none';
    if (owner.kind.toLowerCase() === kind) return owner;
    child = cluster.confirm(owner, pod.metadata.namespace);
  }
  return undefined;
}

function hasQueuedParent(pod: Pod, { cluster, configuration }: Context): boolean {
  const reference = parentOf(pod, cluster);
  if (reference === 'none') return false;
  const parent = reference && cluster.confirm(reference, pod.metadata.namespace);
  // The garbage collector deals with a Pod whose owner is gone.
  return !parent || configuration.manageJobsWithoutQueueName || queueNameOf(parent) !== undefined;
}

/** Makes a gated Pod a plain queued Pod if no parent will start it: its parent is gone, or it never had one. */
export function queueOrphan(pod: Pod, context: Context): ReconcileResult {
  const { cluster, now } = context;
  if (!isGated(pod) || isDeleted(pod) || !isRunByParent(pod, context)) return { effects: [] };
  const workload = cluster.get(kinds.Workload, prebuiltNameOf(pod) ?? '', pod.metadata.namespace);
  if (workload?.metadata.ownerReferences?.length && controllerOf(pod)) return { effects: [] };
  const due = Date.parse(pod.metadata.creationTimestamp ?? '') + CLAIM_MS;
  if (due > now) return { effects: [], wakeAt: due };
  if (hasQueuedParent(pod, context)) return { effects: [] };
  const alone = withAnnotations(withLabels(pod, MEMBERSHIP), MEMBERSHIP);
  const hasDefault = !queueNameOf(pod) && cluster.get(kinds.LocalQueue, 'default', pod.metadata.namespace);
  return { effects: update(pod, withLabels(alone, hasDefault ? { [Keys.queueName]: 'default' } : {})) };
}
