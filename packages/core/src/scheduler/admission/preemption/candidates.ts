import type { ClusterQueueSpec } from '@sluice/api';
import { protectedUntil } from '../../policies/min-runtime/index.ts';
import { ascending, byUsage, trueFirst } from '../../model/order.ts';
import type { Pair } from '../../quota/flavor-resources.ts';
import { actualUsage, isOver } from '../../quota/usage.ts';
import type { Holder } from '../../model/workload-info.ts';
import type { Hearing } from '../nominate.ts';
import type { Queue } from '../../model/cluster-queue.ts';

type Policy = ClusterQueueSpec['preemption']['withinClusterQueue' | 'reclaimWithinCohort'];

/** The highest priority that a policy may let a Workload preempt. */
function ceilingOf(policy: Policy, priority: number): number {
  if (policy === 'Never') return -Infinity;
  if (policy === 'Any') return Infinity;
  return policy === 'LowerPriority' ? priority - 1 : priority;
}

/** The Workloads of one queue that hold a contested pair and pass the preemptor's policy, in no order. */
export function candidatesIn(
  target: Queue,
  { entry, queue, predecessor, gone, now }: Hearing,
  contested: readonly Pair[],
): Holder[] {
  const { withinClusterQueue, reclaimWithinCohort } = queue.spec.preemption;
  const policy = target === queue ? withinClusterQueue : reclaimWithinCohort;
  const { priority, queueTime } = entry.facts;
  const ceiling = ceilingOf(policy, priority);
  const candidates: Holder[] = [];
  if (!target.isActive) return candidates;
  for (const [held, holders] of target.holders) {
    if (held > ceiling) continue;
    const mustBeNewer = held === priority && policy === 'LowerOrNewerEqualPriority';
    for (const holder of holders) {
      if ((mustBeNewer && holder.facts.queueTime <= queueTime) || holder === predecessor || gone?.has(holder)) continue;
      if (queue.repeats.includes(entry, holder) || protectedUntil(holder, queue) > now) continue;
      if (holder.holding.charges.some(({ pair }) => contested.includes(pair))) candidates.push(holder);
    }
  }
  return candidates;
}

/** The other queues of the tree that borrow a contested pair, if the preemptor may reclaim at all. */
export function borrowersOf({ queue, usage }: Pick<Hearing, 'queue' | 'usage'>, contested: readonly Pair[]): Queue[] {
  if (queue.spec.preemption.reclaimWithinCohort === 'Never') return [];
  return queue.peers.filter((peer) => peer !== queue && contested.some((pair) => isOver(usage, peer.node, pair)));
}

/** Those that are leaving go first, and then those that have finished. */
export const endingFirst = (a: Holder, b: Holder): number =>
  trueFirst(a.isEvicted, b.isEvicted) || trueFirst(a.facts.isOver, b.facts.isOver);

/** The order in which candidates are preempted for a Workload of `queue`. */
export function candidateOrder(queue: Queue): (a: Holder, b: Holder) => number {
  return (a, b) =>
    endingFirst(a, b) ||
    trueFirst(a.holding.queue !== queue, b.holding.queue !== queue) ||
    (a.holding.queue === b.holding.queue && a.holding.queue.line.sharesByUsage ? byUsage(b, a) : 0) ||
    a.facts.priority - b.facts.priority ||
    b.holding.since - a.holding.since ||
    ascending(a.facts.uid, b.facts.uid);
}

/** A quick test that fails only if a Workload of that priority has no candidate for the pair. It holds until usage changes. */
export function mayFindVictims(queue: Queue): (priority: number, pair: Pair) => boolean {
  const { withinClusterQueue, reclaimWithinCohort } = queue.spec.preemption;
  if (withinClusterQueue === 'Never' && reclaimWithinCohort === 'Never') return () => false;
  const lowestOwn = lowestPriorityIn([queue]);
  const lowestBorrowing = new Map<Pair, number | undefined>();
  const passes = (lowest: number | undefined, policy: Policy, priority: number): boolean =>
    lowest !== undefined && lowest <= ceilingOf(policy, priority);
  return (priority, pair) => {
    if (passes(lowestOwn, withinClusterQueue, priority)) return true;
    if (reclaimWithinCohort === 'Never') return false;
    if (!lowestBorrowing.has(pair)) {
      lowestBorrowing.set(pair, lowestPriorityIn(borrowersOf({ queue, usage: actualUsage }, [pair])));
    }
    return passes(lowestBorrowing.get(pair), reclaimWithinCohort, priority);
  };
}

function lowestPriorityIn(queues: readonly Queue[]): number | undefined {
  let lowest: number | undefined;
  for (const { holders } of queues)
    for (const priority of holders.keys()) lowest = Math.min(lowest ?? priority, priority);
  return lowest;
}
