import { Keys, hasDependencies, isTrue, kinds, type Pod, type Workload } from '@sluice/api';
import { activeUntil, byOwnerUid, podChargeOf, update, workloadNameOf } from '@sluice/core';
import type { Context, JobPodSet, Unit } from '@sluice/core';
import { parentOf } from './parents.ts';
import { hasEnded, hasSucceeded, isDeleted, isGated, isHeld } from './pod.ts';
import { dropFinalizer, started, terminate } from './effects.ts';

export const podSetOf = ({ metadata: { labels, annotations }, spec }: Pod, name: string, count: number): JobPodSet => ({
  name,
  count,
  template: { metadata: { labels, annotations }, spec },
  path: [],
  specOnly: true,
  ranks: { podIndexLabel: Keys.podGroupPodIndex },
});

/** A Workload has the UID and the dependencies of the Pod's parent. Finding that takes a request, so it is done only then. */
function fromParent(pod: Pod, { cluster }: Context): Pick<Unit, 'labels' | 'parent'> {
  if (!isGated(pod)) return {};
  const workloads = cluster.list(kinds.Workload, byOwnerUid, pod.metadata.uid ?? '');
  const owner = workloads.every(hasDependencies) ? parentOf(pod, cluster) : undefined;
  if (typeof owner !== 'object') return {};
  return { labels: { [Keys.jobUid]: owner.uid }, parent: cluster.confirm(owner, pod.metadata.namespace) };
}

/** A Pod that has started may be resized in place, and then differs from its Workload. */
function keepsWithin({ spec }: Pod, workload: Workload, context: Context): boolean {
  const [assignment] = workload.status?.admission?.podSetAssignments ?? [];
  if (!assignment) return true;
  const charge = podChargeOf(workload, assignment.name, context);
  return charge.exceededBy(charge.withoutInjected(spec)).length === 0;
}

export function singleUnit(pod: Pod, context: Context): Unit {
  const message = typeof pod.status?.message === 'string' ? pod.status.message : '';
  const until = activeUntil(pod, context.configuration);
  return {
    job: pod,
    workloadName: workloadNameOf(pod, context.configuration),
    ...fromParent(pod, context),
    podSets: [podSetOf(pod, 'main', 1)],
    held: isHeld(pod),
    active: until > context.now,
    terminating: false,
    wakeAt: until > context.now && until < Infinity ? until : undefined,
    ready: isTrue(pod, 'Ready'),
    deleting: isDeleted(pod),
    outcome: hasEnded(pod) ? { succeeded: hasSucceeded(pod), message } : undefined,
    startsHere: true,
    recordsStops: true,
    matches: isGated(pod) ? undefined : (workload) => keepsWithin(pod, workload, context),
    requeues: isGated(pod),
    start: ([placement]) => (placement && isGated(pod) ? update(pod, started(pod, placement)) : []),
    stop: (stop) => (isHeld(pod) && stop.reason !== 'WorkloadDeleted' ? [] : terminate(pod, stop, context.now)),
    upkeep(workload) {
      if (isTrue(workload, 'Finished')) return dropFinalizer(pod);
      // An ended Pod stays until its Workload has recorded how it ended.
      return (hasEnded(pod) ? !workload : isDeleted(pod)) ? dropFinalizer(pod) : [];
    },
  };
}
