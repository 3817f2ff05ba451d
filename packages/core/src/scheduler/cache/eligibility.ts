// What keeps a Workload without quota from being tried at all.
import { matchesSelector } from '@sluice/api';
import { policyBarrierOf } from '../model/time-limit.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { Verdict } from '../model/waiting-reasons.ts';

/** The labels of each namespace. */
export type Namespaces = ReadonlyMap<string, Readonly<Record<string, string>>>;

/** Whether it counts as pending. */
export function isPending({ facts, localQueue, shape }: WorkloadInfo): boolean {
  const isWilling = facts.isActive && !facts.isOnHold && !facts.gates && !facts.lacksPods;
  return isWilling && !shape.uncharged && localQueue.object !== undefined && !localQueue.isStopped;
}

/** A namespace that has not been seen yet is judged when it is. */
export function isSelected({ facts }: WorkloadInfo, { spec }: ClusterQueueState, namespaces: Namespaces): boolean {
  const labels = namespaces.get(facts.namespace);
  return labels !== undefined && matchesSelector(spec.namespaceSelector, labels);
}

/** The first that applies. */
export function ineligibilityOf(workload: WorkloadInfo, namespaces: Namespaces): Verdict | undefined {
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
  if (shape.refusals.length > 0) return { kind: 'invalidRequests', refusals: shape.refusals };
  if (shape.uncharged) return { kind: 'uncharged', ...shape.uncharged };
  return facts.gates ? { kind: 'admissionGated', gates: facts.gates } : policyBarrierOf(workload, queue.rules);
}
