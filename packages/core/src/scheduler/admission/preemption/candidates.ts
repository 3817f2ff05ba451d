import type { ClusterQueueSpec } from '@sluice/api';
import { protectedUntil } from '../../policies/min-runtime/index.ts';
import { ascending, byUsage, trueFirst } from '../../model/order.ts';
import type { FlavorResource } from '../../quota/flavor-resources.ts';
import { actualUsage, isBorrowing } from '../../quota/usage.ts';
import type { ReservedWorkload } from '../../model/workload-info.ts';
import type { AdmissionAttempt } from '../nominate.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';

type Policy = ClusterQueueSpec['preemption']['withinClusterQueue' | 'reclaimWithinCohort'];

/** The highest priority that a policy may let a Workload preempt. */
function ceilingOf(policy: Policy, priority: number): number {
  if (policy === 'Never') return -Infinity;
  if (policy === 'Any') return Infinity;
  return policy === 'LowerPriority' ? priority - 1 : priority;
}

/** The Workloads of one queue that hold a contested pair and pass the preemptor's policy, in no order. */
export function candidatesIn(
  target: ClusterQueueState,
  { workload, queue, predecessor, gone, now }: AdmissionAttempt,
  contested: readonly FlavorResource[],
): ReservedWorkload[] {
  const { withinClusterQueue, reclaimWithinCohort } = queue.spec.preemption;
  const policy = target === queue ? withinClusterQueue : reclaimWithinCohort;
  const { priority, queueTime } = workload.facts;
  const ceiling = ceilingOf(policy, priority);
  const candidates: ReservedWorkload[] = [];
  if (!target.isActive) return candidates;
  for (const [held, reserved] of target.reserved) {
    if (held > ceiling) continue;
    const mustBeNewer = held === priority && policy === 'LowerOrNewerEqualPriority';
    for (const holder of reserved) {
      if ((mustBeNewer && holder.facts.queueTime <= queueTime) || holder === predecessor || gone?.has(holder)) continue;
      if (queue.preemptions.includes(workload, holder) || protectedUntil(holder, queue) > now) continue;
      if (holder.quota.charges.some(({ flavorResource }) => contested.includes(flavorResource)))
        candidates.push(holder);
    }
  }
  return candidates;
}

/** The other queues of the tree that borrow a contested pair, if the preemptor may reclaim at all. */
export function borrowersOf(
  { queue, usage }: Pick<AdmissionAttempt, 'queue' | 'usage'>,
  contested: readonly FlavorResource[],
): ClusterQueueState[] {
  if (queue.spec.preemption.reclaimWithinCohort === 'Never') return [];
  return queue.peers.filter(
    (peer) => peer !== queue && contested.some((flavorResource) => isBorrowing(usage, peer.node, flavorResource)),
  );
}

/** Those that are leaving go first, and then those that have finished. */
export const endingFirst = (a: ReservedWorkload, b: ReservedWorkload): number =>
  trueFirst(a.isEvicted, b.isEvicted) || trueFirst(a.facts.hasEnded, b.facts.hasEnded);

/** The order in which candidates are preempted for a Workload of `queue`. */
export function candidateOrder(queue: ClusterQueueState): (a: ReservedWorkload, b: ReservedWorkload) => number {
  return (a, b) =>
    endingFirst(a, b) ||
    trueFirst(a.quota.queue !== queue, b.quota.queue !== queue) ||
    (a.quota.queue === b.quota.queue && a.quota.queue.pending.sharesByUsage ? byUsage(b, a) : 0) ||
    a.facts.priority - b.facts.priority ||
    b.quota.since - a.quota.since ||
    ascending(a.facts.uid, b.facts.uid);
}

/** A quick test that fails only if a Workload of that priority has no candidate for the pair. It holds until usage changes. */
export function mayFindVictims(
  queue: ClusterQueueState,
): (priority: number, flavorResource: FlavorResource) => boolean {
  const { withinClusterQueue, reclaimWithinCohort } = queue.spec.preemption;
  if (withinClusterQueue === 'Never' && reclaimWithinCohort === 'Never') return () => false;
  const lowestOwn = lowestPriorityIn([queue]);
  const lowestBorrowing = new Map<FlavorResource, number | undefined>();
  const passes = (lowest: number | undefined, policy: Policy, priority: number): boolean =>
    lowest !== undefined && lowest <= ceilingOf(policy, priority);
  return (priority, flavorResource) => {
    if (passes(lowestOwn, withinClusterQueue, priority)) return true;
    if (reclaimWithinCohort === 'Never') return false;
    if (!lowestBorrowing.has(flavorResource)) {
      lowestBorrowing.set(
        flavorResource,
        lowestPriorityIn(borrowersOf({ queue, usage: actualUsage }, [flavorResource])),
      );
    }
    return passes(lowestBorrowing.get(flavorResource), reclaimWithinCohort, priority);
  };
}

function lowestPriorityIn(queues: readonly ClusterQueueState[]): number | undefined {
  let lowest: number | undefined;
  for (const { reserved } of queues)
    for (const priority of reserved.keys()) lowest = Math.min(lowest ?? priority, priority);
  return lowest;
}
