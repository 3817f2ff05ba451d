// Who may be a victim. Candidates are read in order and only as far as a search needs them.
import type { ClusterQueueSpec } from '@sluice/api';
import { Heap } from '../../../base/heap.ts';
import { getOrCreate } from '../../../base/maps.ts';
import {
  Stage,
  byPreemptionOrder,
  isUpTo,
  newAllocations,
  type Allocation,
  type Allocations,
} from '../../model/allocation.ts';
import type { AdmissionAttempt } from '../../model/attempt.ts';
import { Borrowers } from '../../model/borrowers.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import { byUsage } from '../../model/order.ts';
import type { TreeState } from '../../model/tree-state.ts';
import { isReserved } from '../../model/workload-info.ts';

type PreemptionPolicy = ClusterQueueSpec['preemption']['withinClusterQueue' | 'reclaimWithinCohort'];

/** The highest priority that a policy may let a Workload preempt. */
export function ceilingOf(policy: PreemptionPolicy, priority: number): number {
  if (policy === 'Never') return -Infinity;
  if (policy === 'Any') return Infinity;
  return policy === 'LowerPriority' ? priority - 1 : priority;
}

/** Where a search looks for victims: in a whole tree, or among some of its allocations. */
export type CandidateSource = Pick<TreeState, 'borrowers' | 'ending'>;

export function sourceOf(allocations: Iterable<Allocation>, isFair: boolean): CandidateSource {
  const byQueue = new Map<ClusterQueueState, Allocations>();
  const ending = newAllocations();
  for (const allocation of allocations) {
    getOrCreate(byQueue, allocation.queue, newAllocations).add(allocation);
    if (allocation.stage < Stage.Running) ending.add(allocation);
  }
  return { borrowers: new Borrowers(byQueue.keys(), isFair, (queue) => byQueue.get(queue)), ending };
}

/** The candidates that one queue has left. */
export interface Cursor {
  next: Allocation;
  readonly rest: Iterator<Allocation, void>;
  heapIndex: number;
}

/** Returns whether there is another. */
export function advance(cursor: Cursor): boolean {
  const { value } = cursor.rest.next();
  if (value) cursor.next = value;
  return value !== undefined;
}

const STEPS_PER_LOOK = 0.15;

/** The allocations that are in a preemptor's way, and that its queue's policies let it take. */
export class Candidates {
  readonly source: CandidateSource;
  readonly #attempt: AdmissionAttempt;
  readonly #isInTheWay: (allocation: Allocation) => boolean;

  constructor(attempt: AdmissionAttempt, source: CandidateSource, isInTheWay: (allocation: Allocation) => boolean) {
    this.source = source;
    this.#attempt = attempt;
    this.#isInTheWay = isInTheWay;
  }

  ceilingFor(target: ClusterQueueState): number {
    return ceilingOf(this.#policyFor(target), this.#attempt.workload.facts.priority);
  }

  /** Those that are leaving or those that have finished, of other queues first. */
  *ending(stage: Stage): Generator<Allocation, void, void> {
    const own: Allocation[] = [];
    for (const allocation of this.source.ending.values()) {
      if (allocation.stage > stage) break;
      if (allocation.stage < stage || !allocation.queue.isActive || this.ceilingFor(allocation.queue) === -Infinity)
        continue;
      if (!this.#mayTake(allocation)) continue;
      if (allocation.queue === this.#attempt.queue) own.push(allocation);
      else yield allocation;
    }
    yield* own;
  }

  /** The running Workloads and the claims of one queue, up to a priority. */
  *runningIn(target: ClusterQueueState, highest = Infinity): Generator<Allocation, void, void> {
    const ceiling = Math.min(highest, this.ceilingFor(target));
    const all = this.source.borrowers.allocationsOf(target)?.values() ?? [];
    const upToCeiling: Allocation[] | undefined = target.pending.sharesByUsage ? [] : undefined;
    for (const allocation of all) {
      if (!isUpTo(allocation, ceiling)) break;
      if (allocation.stage < Stage.Running || !this.#mayTake(allocation)) continue;
      if (upToCeiling) upToCeiling.push(allocation);
      else yield allocation;
    }
    // Under admission fair sharing, the LocalQueue that has used most yields first.
    if (upToCeiling) yield* upToCeiling.sort((a, b) => byUsage(b.workload, a.workload));
  }

  cursorIn(target: ClusterQueueState, highest?: number): Cursor | undefined {
    this.#attempt.steps.spend(1);
    const rest = this.runningIn(target, highest);
    const { value: next } = rest.next();
    return next ? { next, rest, heapIndex: 0 } : undefined;
  }

  /** Those of all other queues that borrow, in one order. `counts` is asked again for each, as removals change the answer. */
  *runningInBorrowers(
    counts: (queue: ClusterQueueState) => boolean,
    highest = Infinity,
  ): Generator<Allocation, void, void> {
    const { queue: own, workload, steps } = this.#attempt;
    const ceiling = Math.min(highest, ceilingOf(own.spec.preemption.reclaimWithinCohort, workload.facts.priority));
    const cursors = new Heap<Cursor>((a, b) => byPreemptionOrder(a.next, b.next));
    const borrowers = this.source.borrowers.queues.values();
    for (let { value: waiting } = borrowers.next(); ;) {
      const { top } = cursors;
      if (waiting && isUpTo(waiting.first, ceiling) && (!top || byPreemptionOrder(waiting.first, top.next) < 0)) {
        steps.spend(STEPS_PER_LOOK);
        const cursor = waiting.queue !== own && counts(waiting.queue) && this.cursorIn(waiting.queue, ceiling);
        if (cursor) cursors.add(cursor);
        waiting = borrowers.next().value;
      } else if (!top) {
        return;
      } else {
        const stillCounts = counts(top.next.queue);
        if (stillCounts) yield top.next;
        if (stillCounts && advance(top)) cursors.update(top);
        else cursors.delete(top);
      }
    }
  }

  /** Whether a PreemptionConfig may choose it, whatever the queue's `preemption` settings say. */
  isOpenToRules(allocation: Allocation): boolean {
    return this.#mayTake(allocation, 'Any');
  }

  #policyFor(target: ClusterQueueState): PreemptionPolicy {
    const { queue } = this.#attempt;
    return queue.spec.preemption[target === queue ? 'withinClusterQueue' : 'reclaimWithinCohort'];
  }

  #mayTake(allocation: Allocation, policy?: PreemptionPolicy): boolean {
    const attempt = this.#attempt;
    const { workload, queue, predecessor, gone, steps } = attempt;
    const other = allocation.workload;
    steps.spend(STEPS_PER_LOOK);
    if (other === workload || other === predecessor || gone?.has(other) || !this.#isInTheWay(allocation)) return false;
    if (allocation.stage === Stage.Leaving) return true;
    if (queue.tree.preemptions.includes(workload, other) || other.claim?.victims.has(workload)) return false;
    const isEqual = allocation.stage === Stage.Running && allocation.priority === workload.facts.priority;
    const mustBeNewer = isEqual && (policy ?? this.#policyFor(allocation.queue)) === 'LowerOrNewerEqualPriority';
    if (mustBeNewer && other.facts.queueTime <= workload.facts.queueTime) return false;
    return !isReserved(other) || !attempt.policies.protects.some((policy) => policy.protects(other, attempt));
  }
}
