// A quick test that fails only if no victim search could get a Workload some quota. In a full cluster it spares nearly all
// searches, and it tells which inadmissible Workloads are worth another try.
import { getOrCreate } from '../../../base/maps.ts';
import { Stage, isUpTo, usageWithout } from '../../model/allocation.ts';
import type { Borrower } from '../../model/borrowers.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type { FairSharingOptions, SchedulerOptions } from '../../model/options.ts';
import type { TreeState } from '../../model/tree-state.ts';
import { amountIn, sameCharges, type Charge, type FlavorResource } from '../../quota/flavor-resources.ts';
import { NO_SHARE, compareShares, shareOf, type Share } from '../../quota/share.ts';
import { pathOf, type QuotaNode } from '../../quota/tree.ts';
import {
  UsageOverlay,
  exceedsMax,
  fits,
  fitsWithin,
  isBorrowing,
  plannedUsage,
  type Usage,
} from '../../quota/usage.ts';
import { ceilingOf } from './candidates.ts';

/** What the Workloads of a queue hold that one of its own of that priority may preempt. */
export function preemptibleIn(queue: ClusterQueueState, priority: number): readonly Charge[] {
  const ceiling = ceilingOf(queue.spec.preemption.withinClusterQueue, priority);
  return queue.allocations.summaryWhile((allocation) => isUpTo(allocation, ceiling)) ?? [];
}

/** The highest priority that `borrowWithinCohort` lets a Workload take from another queue. */
export function borrowCeilingOf({ spec }: ClusterQueueState, priority: number): number {
  const { policy, maxPriorityThreshold = Infinity } = spec.preemption.borrowWithinCohort;
  return policy === 'LowerPriority' ? Math.min(priority - 1, maxPriorityThreshold) : -Infinity;
}

/** Whether the charge is free in the planned usage, or preemption might free it. */
export function couldGet(
  queue: ClusterQueueState,
  options: SchedulerOptions,
  priority: number,
  charge: Charge,
): boolean {
  const { node, tree } = queue;
  if (fits(plannedUsage, node, charge)) return true;
  if (!queue.mayPreempt) return false;
  // A rule may take any Workload of the tree.
  if (queue.preemptionConfig) return !exceedsMax(node, charge);
  const ceiling = ceilingOf(queue.spec.preemption.reclaimWithinCohort, priority);
  const base = ceiling > -Infinity && options.fairSharing ? boundsOf(tree).withoutLeaving : plannedUsage;
  const own = preemptibleIn(queue, priority);
  const least = own.length > 0 ? new UsageOverlay(base).remove(node, own) : base;
  if (least !== plannedUsage && fits(least, node, charge)) return true;

  const lowest = ceiling > -Infinity ? tree.borrowers.queues.first?.first : undefined;
  if (!lowest || !isUpTo(lowest, ceiling)) return false;
  if (options.fairSharing) return couldWinShare(queue, least, charge, options.fairSharing);
  if (isUpTo(lowest, borrowCeilingOf(queue, priority))) return true;
  const cell = node.cell(charge.flavorResource);
  return pathOf(node).some((above) => above.parent && fitsWithin(least, cell, charge.amount, above));
}

/** Whether at some Cohort above the queue, its side would be within its quota or would beat another child's share. */
function couldWinShare(
  queue: ClusterQueueState,
  least: Usage,
  charge: Charge,
  { strategies }: FairSharingOptions,
): boolean {
  const usage = new UsageOverlay(least).add(queue.node, [charge]);
  for (let side = queue.node; side.parent; side = side.parent) {
    if (!isBorrowing(usage, side, charge.flavorResource)) return true;
    const highest = queue.tree.borrowers.childrenOf(side.parent).first?.share;
    const ours = highest && shareOf(usage, side);
    if (!ours || compareShares(ours, highest) > 0) continue;
    if (strategies.includes('LessThanInitialShare') && compareShares(ours, highest) < 0) return true;
    // Below the root any victim helps, since it lowers the share of the preemptor's side further up.
    const holding = side.parent.parent ? undefined : charge.flavorResource;
    if (compareShares(ours, boundsOf(queue.tree).highestFinalShare(side.parent, holding)) <= 0) return true;
  }
  return false;
}

/** What all queues of a tree ask about, worked out once for each version of it. */
class TreeBounds {
  readonly version: number;
  readonly withoutLeaving: Usage;
  readonly #tree: TreeState;
  readonly #finalShares = new Map<QuotaNode, Map<FlavorResource | undefined, Share>>();

  constructor(tree: TreeState) {
    const leaving = tree.ending.values().filter(({ stage }) => stage === Stage.Leaving);
    this.version = tree.version;
    this.withoutLeaving = tree.ending.first ? usageWithout(plannedUsage, leaving) : plannedUsage;
    this.#tree = tree;
  }

  /** The highest share that a child of the Cohort is left with when it loses one allocation that holds the resource. */
  highestFinalShare(cohort: QuotaNode, holding: FlavorResource | undefined): Share {
    return getOrCreate(
      getOrCreate(this.#finalShares, cohort, () => new Map()),
      holding,
      () => {
        let highest = NO_SHARE;
        for (const child of this.#tree.borrowers.childrenOf(cohort).values()) {
          if (compareShares(child.share, highest) <= 0) break;
          const share = getOrCreate((child.finalShares ??= new Map<FlavorResource | undefined, Share>()), holding, () =>
            this.#finalShareOf(child, holding),
          );
          if (compareShares(share, highest) > 0) highest = share;
        }
        return highest;
      },
    );
  }

  #finalShareOf(side: Borrower, holding: FlavorResource | undefined): Share {
    let highest = NO_SHARE;
    for (const queue of this.#queuesUnder(side)) {
      let last: readonly Charge[] = [];
      for (const { charges } of queue.allocations.values()) {
        if (sameCharges(charges, last) || (holding && amountIn(charges, holding) === 0n)) continue;
        const share = shareOf(new UsageOverlay(plannedUsage).remove(queue.node, (last = charges)), side.node);
        if (compareShares(share, highest) > 0) highest = share;
      }
    }
    return highest;
  }

  #queuesUnder({ node, queue }: Borrower): ClusterQueueState[] {
    return queue
      ? [queue]
      : [...this.#tree.borrowers.childrenOf(node).values()].flatMap((child) => this.#queuesUnder(child));
  }
}

const knownBounds = new WeakMap<TreeState, TreeBounds>();

function boundsOf(tree: TreeState): TreeBounds {
  let bounds = knownBounds.get(tree);
  if (bounds?.version !== tree.version) knownBounds.set(tree, (bounds = new TreeBounds(tree)));
  return bounds;
}
