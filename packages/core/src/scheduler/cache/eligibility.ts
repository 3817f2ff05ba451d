// What keeps a Workload without quota from being tried at all.
import { matchesSelector } from '@sluice/api';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import { firstAnswer, type Policies } from '../model/policies.ts';
import type { Verdict } from '../model/waiting-reasons.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';

/** The labels of each namespace. */
export type NamespaceLabels = ReadonlyMap<string, Readonly<Record<string, string>>>;

/** Whether it counts among its queues' pending Workloads. */
export function isPending({ facts, localQueue, shape }: WorkloadInfo): boolean {
  const wantsQuota = facts.isActive && !facts.isOnHold && !facts.gates && !facts.lacksPods;
  return wantsQuota && !shape.uncharged && localQueue.object !== undefined && !localQueue.isStopped;
}

/** Whether the ClusterQueue selects its namespace. One that has not been seen yet is not selected. */
export function isSelected({ facts }: WorkloadInfo, { spec }: ClusterQueueState, namespaces: NamespaceLabels): boolean {
  const labels = namespaces.get(facts.namespace);
  return labels !== undefined && matchesSelector(spec.namespaceSelector, labels);
}

/** The first reason that applies. */
export function ineligibilityOf(
  workload: WorkloadInfo,
  namespaces: NamespaceLabels,
  policies: Policies,
): Verdict | undefined {
  const { facts, localQueue, shape } = workload;
  const { queue } = localQueue;
  if (!facts.isActive) return { kind: 'deactivated' };
  if (facts.isOnHold) return { kind: 'onHold' };
  if (!queue) return { kind: 'localQueueMissing', localQueue: facts.queueName };
  if (localQueue.isStopped) return { kind: 'localQueueStopped', localQueue: facts.queueName };
  const clusterQueue = queue.name;
  if (!queue.activeCondition) return { kind: 'clusterQueueMissing', clusterQueue };
  if (!queue.isActive) return { kind: 'clusterQueueInactive', clusterQueue, cause: queue.activeCondition.reason };
  if (namespaces.has(facts.namespace) && !isSelected(workload, queue, namespaces)) {
    return { kind: 'namespaceNotSelected', clusterQueue, namespace: facts.namespace };
  }
  if (shape.errors.length > 0) return { kind: 'invalidRequests', errors: shape.errors };
  if (shape.uncharged) return { kind: 'uncharged', ...shape.uncharged };
  if (facts.gates) return { kind: 'admissionGated', gates: facts.gates };
  return firstAnswer(policies.filter, (policy) => policy.filter(workload, queue));
}
