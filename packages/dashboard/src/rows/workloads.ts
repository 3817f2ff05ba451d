import { findCondition, holdsQuota, isTrue, PODS_REMAINING, remainingPodsOf, userOf } from '@sluice/api';
import type { Condition, Workload } from '@sluice/api';
import { controllerOf } from '@sluice/core';
import { essentialPodSets, podRequests } from '@sluice/core/internal';
import type { Amounts, WorkloadRow, WorkloadState } from '../protocol.ts';
import { totalOf } from './amounts.ts';

const LONGEST_MESSAGE = 500;

const shortened = (message: string | undefined): string | undefined =>
  message && message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE)}…` : message;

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

function messageOf({ status }: Workload, state: WorkloadState, condition: Condition | undefined): string | undefined {
  const checks = state === 'Reserved' ? status?.admissionChecks?.filter((check) => check.state !== 'Ready') : [];
  const awaited = checks?.map(
    (check) => `The admission check ${check.name} is ${check.state}${check.message ? `: ${check.message}` : ''}`,
  );
  if (awaited?.length) return awaited.join('. ');
  return condition?.message ?? (state === 'Waiting' ? 'The scheduler has not tried it yet' : undefined);
}

/** What the scheduler has stored or, for a Workload that it has not tried, what the Pods ask for. */
function requestsOf(workload: Workload): Amounts {
  const { admission, resourceRequests } = workload.status ?? {};
  if (admission) return totalOf(...admission.podSetAssignments.map(({ resourceUsage }) => resourceUsage));
  if (resourceRequests) return totalOf(...resourceRequests.map(({ resources }) => resources));
  const lists = essentialPodSets(workload).map(({ count, template }) => {
    const requests = podRequests(template.spec ?? {}).entries();
    return Object.fromEntries(requests.map(([resource, nanos]) => [resource, `${nanos * BigInt(count)}n`]));
  });
  return totalOf(...lists);
}

export function workloadRow(workload: Workload): WorkloadRow {
  const { metadata, spec, status: { admission } = {} } = workload;
  const [state, condition] = stateOf(workload);
  const owner = controllerOf(workload) ?? metadata.ownerReferences?.[0];
  const admitted = isTrue(workload, 'Admitted') ? findCondition(workload, 'Admitted') : undefined;
  return {
    name: metadata.name,
    namespace: metadata.namespace,
    owner: owner && { kind: owner.kind, name: owner.name },
    user: userOf(workload),
    localQueue: spec.queueName ?? '',
    clusterQueue: admission?.clusterQueue,
    state,
    holdsQuota: holdsQuota(workload),
    message: shortened(messageOf(workload, state, condition)),
    priority: spec.priority ?? 0,
    requests: requestsOf(workload),
    createdAt: Date.parse(metadata.creationTimestamp ?? ''),
    admittedAt: admitted && Date.parse(admitted.lastTransitionTime),
  };
}
