// Why the Pods of an admitted Workload do not start, in the words of kube-scheduler or the kubelet.
import { findCondition, type Pod, type Workload } from '@sluice/api';
import { byWorkloadLink, getIn, workloadLinksOf } from '@sluice/core/internal';
import type { Cause } from './explanation.ts';

/** A container waits for these on every start. */
const USUAL_WAITS = new Set(['ContainerCreating', 'PodInitializing']);

export function whyPodIsStuck(pod: Pod): Cause | undefined {
  if (pod.metadata.deletionTimestamp || (pod.status?.phase ?? 'Pending') !== 'Pending') return undefined;
  const scheduled = findCondition(pod, 'PodScheduled');
  if (!pod.spec.nodeName) {
    const { status, reason = 'Unschedulable', message = 'it gave no reason' } = scheduled ?? {};
    const isRefused = status === 'False' && reason !== 'SchedulingGated';
    return isRefused ? { reason, message: `kube-scheduler says: ${message}` } : undefined;
  }
  const containers = ['initContainerStatuses', 'containerStatuses'].flatMap(
    (field) => (getIn(pod, ['status', field]) as { state?: { waiting?: Partial<Cause> } }[] | undefined) ?? [],
  );
  const { reason, message } =
    containers.map(({ state }) => state?.waiting).find((each) => each?.reason && !USUAL_WAITS.has(each.reason)) ?? {};
  return reason ? { reason, message: `the kubelet says: ${reason}${message ? `: ${message}` : ''}` } : undefined;
}

/** The cause of each of the Workload's Pods that is stuck. A Pod may be listed twice. */
export function stuckPodsOf(workload: Workload, pods: readonly Pod[]): Cause[] {
  const links = new Set(workloadLinksOf(workload));
  const own = pods.filter((pod) => links.has(byWorkloadLink(pod)[0] ?? ''));
  return [...new Map(own.map((pod) => [pod.metadata.name, pod])).values()].flatMap((pod) => whyPodIsStuck(pod) ?? []);
}
