// Pods that are gated because the template of their parent, such as a StatefulSet, says so.
import { Keys, kinds, type KubeObject, type OwnerReference, type Pod } from '@sluice/api';
import { NOTHING, controllerOf, prebuiltNameOf, update, type Context, type Lookup, type Plan } from '@sluice/core';
import { isDeleted, isGated, parentFrameworkOf, says } from './pod.ts';
import { withoutGates } from './steps.ts';

const MOST_GENERATIONS = 10;
/** Time enough for a parent's adapter to claim a new Pod, which saves looking up its owners. */
const CLAIM_MS = 5000;

export const hasEnabledParent = (pod: Pod, { configuration }: Context): boolean =>
  configuration.integrations.frameworks.includes(parentFrameworkOf(pod) ?? '');

/** Whether the parent's adapter starts and stops the Pod. If not, the Pod is queued like any other. */
export const isRunByParent = (pod: Pod, context: Context): boolean =>
  says(pod, Keys.podGroupServing) && hasEnabledParent(pod, context);

/** The controller, at any remove, of the kind that the Pod names as its parent. `none` means that it was orphaned. */
export function parentOf(pod: Pod, cluster: Lookup): OwnerReference | 'none' | undefined {
  const kind = parentFrameworkOf(pod)?.split('/').at(-1);
  let child: KubeObject | undefined = kind ? pod : undefined;
  for (let generation = 0; child && generation < MOST_GENERATIONS; generation++) {
    const owner = controllerOf(child);
    if (!owner) return 'none';
    if (owner.kind.toLowerCase() === kind) return owner;
    child = cluster.confirm(owner, pod.metadata.namespace);
  }
  return undefined;
}

/** Ungates a Pod that has outlived its parent, since nothing else ever would. */
export function freeOrphan(pod: Pod, context: Context): Plan {
  const { cluster, now } = context;
  if (!isGated(pod) || isDeleted(pod) || !isRunByParent(pod, context)) return NOTHING;
  const workload = cluster.get(kinds.Workload, prebuiltNameOf(pod) ?? '', pod.metadata.namespace);
  if (workload?.metadata.ownerReferences?.length && controllerOf(pod)) return NOTHING;
  const due = Date.parse(pod.metadata.creationTimestamp ?? '') + CLAIM_MS;
  if (due > now) return { effects: [], wakeAt: due };
  if (parentOf(pod, cluster) !== 'none') return NOTHING;
  return { effects: update(pod, withoutGates(pod, [Keys.admissionGate, Keys.topologyGate])) };
}
