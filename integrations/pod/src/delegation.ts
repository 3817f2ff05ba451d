// On a MultiKueue hub a Pod stays gated for good, and shows the status of its copy on a worker.
import { findCondition, isTrue, type Pod } from '@sluice/api';
import type { Delegation } from '@sluice/core';
import { TERMINATION_TARGET, hasEnded, isGated, wasStopped } from './pod.ts';

const GATED = {
  type: 'PodScheduled',
  status: 'False',
  reason: 'SchedulingGated',
  message: 'Scheduling is blocked due to non-empty scheduling gates',
};

function statusOf(pod: Pod, remote: Pod | undefined): Pod['status'] {
  if (!isGated(pod) || hasEnded(pod)) return pod.status;
  const scheduled = findCondition(pod, 'PodScheduled');
  // Copying an Unschedulable condition would make an autoscaler grow the hub.
  const gated = scheduled?.status === 'False' ? scheduled : GATED;
  const own = pod.status?.conditions?.filter(({ type }) => type === TERMINATION_TARGET) ?? [];
  const { qosClass } = pod.status ?? {};
  // A Pod that its worker has evicted has not failed: it is to run again.
  if (!remote || (hasEnded(remote) && wasStopped(remote)))
    return { phase: 'Pending', qosClass, conditions: [gated, ...own] };
  const isScheduled = isTrue(remote, 'PodScheduled');
  const copied = (remote.status?.conditions ?? []).filter(
    ({ type }) => type !== TERMINATION_TARGET && (isScheduled || type !== 'PodScheduled'),
  );
  return { ...remote.status, qosClass, conditions: [...(isScheduled ? [] : [gated]), ...copied, ...own] };
}

export const delegation: Delegation<Pod> = { statusOf, hasEnded };
