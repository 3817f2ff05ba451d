import { findCondition, holdsQuota, isTrue, PODS_REMAINING, remainingPodsOf } from '@sluice/api';
import type { Condition, Workload } from '@sluice/api';
import { controllerOf } from '@sluice/core';
import type { WorkloadRow, WorkloadState } from '../protocol.ts';
import { totalOf } from './amounts.ts';

/** A Workload's state, and the condition that best explains it. */
function stateOf(workload: Workload): [WorkloadState, Condition | undefined] {
  const condition = (type: string): Condition | undefined => findCondition(workload, type);
  const remaining = remainingPodsOf(workload);
  const willRequeue = isTrue(workload, 'Evicted') && workload.spec.active && !isTrue(workload, 'Finished');
  if (remaining && !willRequeue) return [remaining, condition(PODS_REMAINING)];
  const finished = condition('Finished');
  if (finished?.status === 'True') {
    const hasSucceeded = ['Succeeded', 'WorkloadSliceReplaced'].includes(finished.reason);
    return [hasSucceeded ? 'Succeeded' : 'Failed', finished];
  }
  if (!workload.spec.active) return ['Inactive', condition('Evicted')];
  if (!isTrue(workload, 'QuotaReserved')) return ['Waiting', condition('QuotaReserved')];
  if (isTrue(workload, 'Evicted')) return ['Evicted', condition('Evicted')];
  return isTrue(workload, 'Admitted') ? ['Running', undefined] : ['Reserved', condition('Admitted')];
}

export function workloadRow(workload: Workload): WorkloadRow {
  const { metadata, spec, status: { admission, resourceRequests = [] } = {} } = workload;
  const [state, condition] = stateOf(workload);
  const owner = controllerOf(workload) ?? metadata.ownerReferences?.[0];
  const admitted = isTrue(workload, 'Admitted') ? findCondition(workload, 'Admitted') : undefined;
  const requests = admission?.podSetAssignments.map(({ resourceUsage }) => resourceUsage);
  return {
    name: metadata.name,
    namespace: metadata.namespace,
    owner: owner && { kind: owner.kind, name: owner.name },
    localQueue: spec.queueName ?? '',
    clusterQueue: admission?.clusterQueue,
    state,
    holdsQuota: holdsQuota(workload),
    message: condition?.message.slice(0, 300),
    priority: spec.priority ?? 0,
    requests: totalOf(...(requests ?? resourceRequests.map(({ resources }) => resources))),
    createdAt: Date.parse(metadata.creationTimestamp ?? ''),
    admittedAt: admitted && Date.parse(admitted.lastTransitionTime),
  };
}
