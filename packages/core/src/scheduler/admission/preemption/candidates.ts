import type { ClusterQueueSpec } from '@sluice/api';
import { ascending, trueFirst } from '../../../base/compare.ts';
import { getOrCreate } from '../../../base/maps.ts';
import type { AdmissionAttempt } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import { byUsage } from '../../model/order.ts';
import type { ReservedWorkload } from '../../model/workload-info.ts';
import type { FlavorResource } from '../../quota/flavor-resources.ts';
import { actualUsage, isBorrowing } from '../../quota/usage.ts';

type PreemptionPolicy = ClusterQueueSpec['preemption']['withinClusterQueue' | 'reclaimWithinCohort'];

/** The highest priority that a policy may let a Workload preempt. */
function ceilingOf(policy: PreemptionPolicy, priority: number): number {
  if (policy === 'Never') return -Infinity;
  if (policy === 'Any') return Infinity;
  return policy === 'LowerPriority' ? priority - 1 : priority;
}

/** The Workloads of one queue that hold a contested resource and pass the preemptor's policy, in no order. */
export function candidatesIn(
  target: ClusterQueueState,
  attempt: AdmissionAttempt,
  contested: readonly FlavorResource[],
): ReservedWorkload[] {
  const { workload, queue, predecessor, gone, policies } = attempt;
  const { withinClusterQueue, reclaimWithinCohort } = queue.spec.preemption;
  const policy = target === queue ? withinClusterQueue : reclaimWithinCohort;
  const { priority, queueTime } = workload.facts;
  const ceiling = ceilingOf(policy, priority);
  const candidates: ReservedWorkload[] = [];
  if (!target.isActive) return candidates;
  const protectors = policies.filter((hooks) => hooks.protects);
  for (const [held, reserved] of target.reserved) {
    if (held > ceiling) continue;
    const mustBeNewer = held === priority && policy === 'LowerOrNewerEqualPriority';
    for (const other of reserved) {
      if ((mustBeNewer && other.facts.queueTime <= queueTime) || other === predecessor || gone?.has(other)) continue;
      if (!other.quota.charges.some(({ flavorResource }) => contested.includes(flavorResource))) continue;
      if (queue.preemptions.includes(workload, other)) continue;
      if (!protectors.some((hooks) => hooks.protects?.(other, attempt))) candidates.push(other);
    }
  }
  return candidates;
}

/** The other queues of the tree that borrow a contested resource, if the preemptor may reclaim at all. */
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

/** A quick test that fails only if a Workload of that priority has no candidate for the resource. It is valid until usage changes. */
export function mayFindVictims(
  queue: ClusterQueueState,
): (priority: number, flavorResource: FlavorResource) => boolean {
  const { withinClusterQueue, reclaimWithinCohort } = queue.spec.preemption;
  if (withinClusterQueue === 'Never' && reclaimWithinCohort === 'Never') return () => false;
  const lowestOwn = lowestPriorityIn([queue]);
  const lowestBorrowing = new Map<FlavorResource, number>();
  const passes = (lowest: number, policy: PreemptionPolicy, priority: number): boolean =>
    lowest < Infinity && lowest <= ceilingOf(policy, priority);
  return (priority, flavorResource) => {
    if (passes(lowestOwn, withinClusterQueue, priority)) return true;
    if (reclaimWithinCohort === 'Never') return false;
    const lowest = getOrCreate(lowestBorrowing, flavorResource, () =>
      lowestPriorityIn(borrowersOf({ queue, usage: actualUsage }, [flavorResource])),
    );
    return passes(lowest, reclaimWithinCohort, priority);
  };
}

function lowestPriorityIn(queues: readonly ClusterQueueState[]): number {
  let lowest = Infinity;
  for (const { reserved } of queues) for (const priority of reserved.keys()) lowest = Math.min(lowest, priority);
  return lowest;
}
