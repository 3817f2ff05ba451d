import { defined } from '@sluice/api';
import { Heap } from '../../base/heap.ts';
import type { WorkloadFacts } from './facts.ts';
import type { LocalQueueState } from './local-queue.ts';
import { byPriorityAndAge, type Place } from './order.ts';
import type { PendingGroup } from './pending-group.ts';
import type { RetryCondition } from './retry-condition.ts';
import type { Verdict } from './waiting-reasons.ts';
import type { WorkloadInfo } from './workload-info.ts';

/** As `byPlace`. A class has one priority, so this seldom has to reach into the facts, which is slow. */
const byTurn = (a: Subclass, b: Subclass): number =>
  a.rank - b.rank || a.queueTime - b.queueTime || byPriorityAndAge(a, b);

/** Pending Workloads so alike that none could get quota unless the first could. Only that one is tried. */
export class EquivalenceClass {
  readonly key: string;
  /** Those that are not barred. A class with none is deleted. */
  readonly subclasses = new Heap<Subclass>(byTurn);
  /** Its place in the queue: that of its first member when it was last sorted in. */
  place: Place;
  /** The verdict that all its members were last given. */
  verdict: Verdict | undefined = undefined;
  /** When it last failed, what must hold before it is worth trying again. It is kept while the class is active. */
  conditions: readonly RetryCondition[] | undefined = undefined;
  isInadmissible = false;
  /** Whether it has fitted since it last became active. */
  isTried = false;
  /** No member has less time left than this. */
  shortest = Infinity;
  /** Its place by size in `ClassIndex`. */
  sizeKey = 0n;

  constructor(key: string, place: Place) {
    this.key = key;
    this.place = place;
  }

  get first(): WorkloadInfo {
    return defined(this.subclasses.top, 'An equivalence class has no members').first;
  }

  /** In no particular order. */
  get members(): WorkloadInfo[] {
    return this.subclasses.items.flatMap(({ members }) => members.items);
  }

  /** Some members, among which are the first `count`. The first of all leads. */
  leading(count: number): WorkloadInfo[] {
    // The n smallest of a heap are in its first n levels.
    const end = 2 ** count - 1;
    return this.subclasses.items.slice(0, end).flatMap(({ members }) => members.items.slice(0, end));
  }
}

/**
 * The members of a class that are in one group, or in none. So a group is moved or barred without a look at each member,
 * and many groups make no more classes to try. As a `Place`, it is that of its first member.
 */
export class Subclass implements Place {
  readonly key: string;
  readonly classKey: string;
  readonly group: PendingGroup | undefined;
  readonly members = new Heap<WorkloadInfo>(byPriorityAndAge);
  /** As they were when it was last sorted into its class. */
  first: WorkloadInfo;
  facts: WorkloadFacts;
  queueTime: number;
  localQueue: LocalQueueState;
  rank: number;
  /** Undefined while it is barred. */
  eqClass: EquivalenceClass | undefined = undefined;
  /** Why its group keeps it from starting. */
  bar: Verdict | undefined = undefined;
  /** The bar that all its members have as their verdict. */
  shownBar: Verdict | undefined = undefined;
  /** No member has less time left than this. */
  shortest = Infinity;
  heapIndex = 0;

  constructor(key: string, classKey: string, first: WorkloadInfo) {
    this.key = key;
    this.classKey = classKey;
    this.group = first.group;
    this.first = first;
    this.facts = first.facts;
    this.queueTime = first.facts.queueTime;
    this.localQueue = first.localQueue;
    this.rank = first.rank;
  }
}
