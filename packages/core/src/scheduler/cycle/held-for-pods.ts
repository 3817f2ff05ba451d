// Which quota is held only for Pods that are stopping or left over, and whom that keeps waiting.
import type { RemainingPods } from '@sluice/api';
import { sameJson } from '../../base/json.ts';
import type { ChangeLog } from '../cache/change-log.ts';
import { usageWithout } from '../model/allocation.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import { remedyFor, type FitFailure } from '../model/fit-failure.ts';
import { byPriorityAndAge } from '../model/order.ts';
import type { HeldForPods, Verdict } from '../model/waiting-reasons.ts';
import { queueOf, type ReservedWorkload, type WorkloadInfo } from '../model/workload-info.ts';
import type { FlavorResource } from '../quota/flavor-resources.ts';
import { actualUsage, free, type Usage } from '../quota/usage.ts';

/** Each Workload that is told costs a write when the Pods begin to stop, and may cost another when they have gone. */
const MOST_TOLD = 3;

export const remainingPodsIn = ({ facts }: ReservedWorkload): RemainingPods =>
  facts.isEvicted ? 'Stopping' : 'LeftOver';

/** The resources in which the failure lacks quota or nodes, and of which the queue would have more at `eased` usage. */
function easedResources({ obstacles }: FitFailure, { node }: ClusterQueueState, eased: Usage): FlavorResource[] {
  return obstacles.flatMap((obstacle) => {
    if (obstacle.kind === 'uncovered' || remedyFor(obstacle) !== 'releaseQuota') return [];
    const isLacking = ({ flavor, resource }: FlavorResource): boolean =>
      flavor === obstacle.flavor && (obstacle.kind !== 'shortfall' || resource === obstacle.resource);
    const lacking = [...node.quotas.keys()].filter(isLacking);
    return lacking.filter((each) => free(eased, node.cell(each)) > free(actualUsage, node.cell(each)));
  });
}

function heldIn(resources: readonly FlavorResource[], ended: readonly ReservedWorkload[]): HeldForPods {
  const held: Record<RemainingPods, string[]> = { Stopping: [], LeftOver: [] };
  for (const workload of ended) {
    if (workload.quota.charges.some(({ flavorResource, amount }) => amount > 0n && resources.includes(flavorResource)))
      held[remainingPodsIn(workload)].push(workload.facts.key);
  }
  return { stopping: held.Stopping.sort(), leftOver: held.LeftOver.sort() };
}

const endedIn = (queues: readonly ClusterQueueState[]): ReservedWorkload[] => queues.flatMap(({ ended }) => [...ended]);

/** The ended Workloads of the queue's tree whose Pods hold some of what the failure lacks. */
export function heldAgainst(fitFailure: FitFailure, queue: ClusterQueueState): HeldForPods {
  const ended = endedIn(queue.peers);
  return heldIn(
    easedResources(
      fitFailure,
      queue,
      usageWithout(
        actualUsage,
        ended.map(({ quota }) => quota),
      ),
    ),
    ended,
  );
}

/** The first few Workloads that wait in the queues for what the ended ones hold, each with those in its way. */
function firstWaiting(
  queues: readonly ClusterQueueState[],
  ended: readonly ReservedWorkload[],
): [WorkloadInfo, HeldForPods][] {
  const eased = usageWithout(
    actualUsage,
    ended.map(({ quota }) => quota),
  );
  const first: { workload: WorkloadInfo; resources: FlavorResource[] }[] = [];
  const consider = (workload: WorkloadInfo, queue: ClusterQueueState): boolean => {
    const [{ verdict }, last] = [workload, first[MOST_TOLD - 1]];
    if (verdict?.kind !== 'doesNotFit' || (last && byPriorityAndAge(workload, last.workload) > 0)) return false;
    const resources = easedResources(verdict.fitFailure, queue, eased);
    if (resources.length === 0) return false;
    first.push({ workload, resources });
    first.sort((a, b) => byPriorityAndAge(a.workload, b.workload)).splice(MOST_TOLD);
    return true;
  };
  for (const queue of queues) {
    for (const eqClass of queue.pending.eqClasses.values()) {
      if (!consider(eqClass.first, queue)) continue;
      for (const member of eqClass.leading(MOST_TOLD).slice(1)) consider(member, queue);
    }
  }
  return first.map(({ workload, resources }) => [workload, heldIn(resources, ended)]);
}

/**
 * Tells a few Workloads in each queue about that queue's ended ones, and a few in the rest of the tree about all. So an
 * eviction rewrites a bounded number of waiting reasons, however many Workloads wait in however many queues.
 */
export function updateHeldForPods(tree: readonly ClusterQueueState[], changeLog: ChangeLog): void {
  if (!tree.some(({ ended, heldForPods }) => ended.size + heldForPods.size > 0)) return;
  const holding = tree.filter(({ ended }) => ended.size > 0);
  const others = tree.filter(({ ended }) => ended.size === 0);
  const told = new Map([
    ...holding.flatMap((queue) => firstWaiting([queue], [...queue.ended])),
    ...(holding.length > 0 ? firstWaiting(others, endedIn(holding)) : []),
  ]);
  for (const queue of tree) {
    for (const workload of queue.heldForPods.keys()) {
      if (told.has(workload) && workload.queue === queue) continue;
      queue.heldForPods.delete(workload);
      changeLog.noteWorkload(workload);
    }
  }
  for (const [workload, held] of told) {
    const { heldForPods } = queueOf(workload);
    if (!sameJson(heldForPods.get(workload), held)) changeLog.noteWorkload(workload);
    heldForPods.set(workload, held);
  }
}

/** The Workload's verdict, with the Pods that it has been told are in its way. */
export function verdictOf(workload: WorkloadInfo): Verdict | undefined {
  const [{ verdict }, heldForPods] = [workload, workload.queue?.heldForPods.get(workload)];
  return heldForPods && verdict?.kind === 'doesNotFit' ? { ...verdict, heldForPods } : verdict;
}
