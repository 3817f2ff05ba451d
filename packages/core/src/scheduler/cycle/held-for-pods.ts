// Which quota is held only for Pods that are stopping or left over, and whom that keeps waiting.
import type { RemainingPods } from '@sluice/api';
import { remedyFor, type FitFailure } from '../model/fit-failure.ts';
import { sameJson } from '../../base/json.ts';
import { byPriorityAndAge } from '../model/order.ts';
import type { FlavorResource } from '../quota/flavor-resources.ts';
import { actualUsage, free, UsageOverlay, type Usage } from '../quota/usage.ts';
import type { WorkloadInfo, ReservedWorkload } from '../model/workload-info.ts';
import type { ChangeLog } from '../cache/change-log.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { HeldForPods, Verdict } from '../model/waiting-reasons.ts';

/** Each one that is told costs a write when the Pods begin to stop, and may cost another when they have gone. */
const MOST_TOLD = 3;

export const remainingPodsIn = ({ facts }: ReservedWorkload): RemainingPods =>
  facts.isEvicted ? 'Stopping' : 'LeftOver';

function usageWithout(reserved: Iterable<ReservedWorkload>): Usage {
  const usage = new UsageOverlay(actualUsage);
  for (const { quota } of reserved) usage.remove(quota.queue.node, quota.charges);
  return usage;
}

/** The pairs in which the misfit lacks quota or room, and of which the queue has more at `eased` usage. */
function easedPairs({ obstacles }: FitFailure, { node }: ClusterQueueState, eased: Usage): FlavorResource[] {
  return obstacles.flatMap((obstacle) => {
    if (obstacle.kind === 'uncovered' || remedyFor(obstacle) !== 'releaseQuota') return [];
    const isLacking = ({ flavor, resource }: FlavorResource): boolean =>
      flavor === obstacle.flavor && (obstacle.kind !== 'shortfall' || resource === obstacle.resource);
    const lacking = [...node.quotas.keys()].filter(isLacking);
    return lacking.filter(
      (flavorResource) => free(eased, node.cell(flavorResource)) > free(actualUsage, node.cell(flavorResource)),
    );
  });
}

function heldIn(flavorResources: readonly FlavorResource[], reserved: Iterable<ReservedWorkload>): HeldForPods {
  const held: Record<RemainingPods, string[]> = { Stopping: [], LeftOver: [] };
  for (const holder of reserved) {
    if (
      holder.quota.charges.some(({ flavorResource, amount }) => amount > 0n && flavorResources.includes(flavorResource))
    )
      held[remainingPodsIn(holder)].push(holder.facts.key);
  }
  return { stopping: held.Stopping.sort(), leftOver: held.LeftOver.sort() };
}

const overIn = (queues: readonly ClusterQueueState[]): ReservedWorkload[] =>
  queues.flatMap(({ ended: over }) => [...over]);

/** All in the queue's tree whose Pods hold some of what the misfit lacks. */
export function heldAgainst(fitFailure: FitFailure, queue: ClusterQueueState): HeldForPods {
  const reserved = overIn(queue.peers);
  return heldIn(easedPairs(fitFailure, queue, usageWithout(reserved)), reserved);
}

/** The first few that wait in the queues and lack what these holders have, each with those in its way. */
function firstInWait(
  queues: readonly ClusterQueueState[],
  reserved: readonly ReservedWorkload[],
): [WorkloadInfo, HeldForPods][] {
  const eased = usageWithout(reserved);
  const first: { workload: WorkloadInfo; flavorResources: FlavorResource[] }[] = [];
  const consider = (workload: WorkloadInfo, queue: ClusterQueueState): boolean => {
    const [{ verdict }, last] = [workload, first[MOST_TOLD - 1]];
    if (verdict?.kind !== 'doesNotFit' || (last && byPriorityAndAge(workload, last.workload) > 0)) return false;
    const flavorResources = easedPairs(verdict.fitFailure, queue, eased);
    if (flavorResources.length === 0) return false;
    first.push({ workload, flavorResources });
    first.sort((a, b) => byPriorityAndAge(a.workload, b.workload)).splice(MOST_TOLD);
    return true;
  };
  for (const queue of queues) {
    for (const eqClass of queue.pending.eqClasses.values()) {
      if (!consider(eqClass.first, queue)) continue;
      // The n smallest of a heap are in its first n levels.
      for (const member of eqClass.members.items.slice(1, 2 ** MOST_TOLD - 1)) consider(member, queue);
    }
  }
  return first.map(({ workload, flavorResources }) => [workload, heldIn(flavorResources, reserved)]);
}

/**
 * Tells a few in each queue of its own such holders, and a few in the rest of the tree of all. So an eviction rewrites a
 * bounded number of waiting reasons, however many Workloads wait in however many queues.
 */
export function tellOfPods(tree: readonly ClusterQueueState[], changeLog: ChangeLog): void {
  if (!tree.some(({ ended: over, heldForPods: toldOfPods }) => over.size + toldOfPods.size > 0)) return;
  const quota = tree.filter(({ ended: over }) => over.size > 0);
  const others = tree.filter(({ ended: over }) => over.size === 0);
  const told = new Map([
    ...quota.flatMap((queue) => firstInWait([queue], [...queue.ended])),
    ...(quota.length > 0 ? firstInWait(others, overIn(quota)) : []),
  ]);
  for (const { heldForPods: toldOfPods } of tree) {
    for (const workload of toldOfPods.keys()) {
      if (told.has(workload) && workload.queue!.heldForPods === toldOfPods) continue;
      toldOfPods.delete(workload);
      changeLog.noteWorkload(workload);
    }
  }
  for (const [workload, held] of told) {
    const { heldForPods: toldOfPods } = workload.queue!;
    if (!sameJson(toldOfPods.get(workload), held)) changeLog.noteWorkload(workload);
    toldOfPods.set(workload, held);
  }
}

/** Its verdict, with what it has been told of Pods. */
export function verdictOf(workload: WorkloadInfo): Verdict | undefined {
  const [{ verdict }, heldForPods] = [workload, workload.queue?.heldForPods.get(workload)];
  return heldForPods && verdict?.kind === 'doesNotFit' ? { ...verdict, heldForPods } : verdict;
}
