import { defined } from '@sluice/api';
import { Heap } from '../../base/heap.ts';
import { getOrCreate } from '../../base/maps.ts';
import { ClassIndex } from './class-index.ts';
import type { LocalQueueState } from './local-queue.ts';
import { byPriorityAndAge, byUsage } from './order.ts';
import type { RetryCondition } from './retry-condition.ts';
import { timeLeftOf } from './time-limit.ts';
import type { Verdict } from './waiting-reasons.ts';
import { eqClassOf, type WorkloadInfo } from './workload-info.ts';

/** Pending Workloads so alike that none could get quota unless the oldest could. Only that one is tried. */
export class EquivalenceClass {
  readonly key: string;
  readonly members = new Heap<WorkloadInfo>(byPriorityAndAge);
  /** Its place in the queue: that of its first member when it was last sorted in. */
  place: Pick<WorkloadInfo, 'facts' | 'localQueue'>;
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

  constructor(key: string, { facts, localQueue }: WorkloadInfo) {
    this.key = key;
    this.place = { facts, localQueue };
  }

  get first(): WorkloadInfo {
    return defined(this.members.top, 'An equivalence class has no members');
  }
}

/** The Workloads of one ClusterQueue that could be given quota, in order. As in Kueue, inadmissible ones are passed over. */
export class PendingQueue {
  readonly #eqClasses = new Map<string, EquivalenceClass>();
  /** One index, or under admission fair sharing one for each LocalQueue, since the order among those keeps changing. */
  readonly #indexes = new Map<LocalQueueState | undefined, ClassIndex>();
  readonly #detached = new Set<WorkloadInfo>();
  /** The Workloads that have been given no verdict since they were added. */
  readonly unexplained = new Set<WorkloadInfo>();
  /** Whether admission fair sharing applies. It may change only while the queue is empty. */
  sharesByUsage = false;
  /** The tree's version at which no class was worth trying, unless a class has changed since. */
  idleAt = -1;

  get eqClasses(): ReadonlyMap<string, EquivalenceClass> {
    return this.#eqClasses;
  }

  compare(a: EquivalenceClass['place'], b: EquivalenceClass['place']): number {
    return (this.sharesByUsage ? byUsage(a, b) : 0) || byPriorityAndAge(a, b);
  }

  /** The first class, or the first behind `after`, that has a retry condition which passes. An active class has `ALWAYS`. */
  find(passes: (condition: RetryCondition) => boolean, after?: EquivalenceClass): EquivalenceClass | undefined {
    const isPast = after && (({ place }: EquivalenceClass): boolean => this.compare(place, after.place) > 0);
    return this.#firstOf((index) => index.find(passes, isPast));
  }

  /** The first class that passes the test, whatever its conditions. */
  first(passes: (eqClass: EquivalenceClass) => boolean): EquivalenceClass | undefined {
    return this.#firstOf((index) => index.inOrder.find(passes));
  }

  add(workload: WorkloadInfo): void {
    const key = this.#keyOf(workload);
    const known = this.#eqClasses.get(key);
    const eqClass = (workload.eqClass = known ?? new EquivalenceClass(key, workload));
    eqClass.members.add(workload);
    this.unexplained.add(workload);
    if (eqClass.first === workload) {
      if (known) this.#indexOf(eqClass).delete(eqClass);
      else this.#eqClasses.set(key, eqClass);
      // An older Workload may preempt where the others could not.
      eqClass.isInadmissible = false;
      this.#sortIn(eqClass);
    }
    if (timeLeftOf(workload) >= eqClass.shortest) return;
    eqClass.shortest = timeLeftOf(workload);
    // A policy that held back the others may let a shorter run through.
    if (eqClass.conditions?.some(({ heldBack }) => heldBack !== undefined)) this.#reset(eqClass);
  }

  delete(workload: WorkloadInfo): void {
    const eqClass = eqClassOf(workload);
    const wasFirst = eqClass.first === workload;
    workload.eqClass = undefined;
    eqClass.members.delete(workload);
    this.unexplained.delete(workload);
    if (!wasFirst) return;
    const index = this.#indexOf(eqClass);
    index.delete(eqClass);
    this.idleAt = -1;
    if (eqClass.members.top) return this.#sortIn(eqClass);
    this.#eqClasses.delete(eqClass.key);
    if (this.sharesByUsage && !index.inOrder.first) this.#indexes.delete(eqClass.place.localQueue);
  }

  markInadmissible(eqClass: EquivalenceClass, conditions: readonly RetryCondition[]): void {
    eqClass.isInadmissible = true;
    eqClass.isTried = false;
    eqClass.conditions = conditions;
    this.#touch(eqClass);
  }

  activate(eqClass: EquivalenceClass): void {
    if (!eqClass.isInadmissible) return;
    eqClass.isInadmissible = false;
    this.#touch(eqClass);
  }

  /** Has every class tried again, as after a change of settings. */
  wake(): void {
    for (const eqClass of this.#eqClasses.values()) this.#reset(eqClass);
  }

  /** Gives a Workload a class of its own, since it may get quota although the oldest of its class may not. */
  detach(workload: WorkloadInfo): void {
    this.delete(workload);
    this.#detached.add(workload);
    this.add(workload);
  }

  /** Puts those that were detached in vain back in their classes, or a long queue would fill up with them. */
  reattach(): void {
    if (this.#detached.size === 0) return;
    for (const workload of this.#detached) {
      if (!workload.eqClass?.isInadmissible) continue;
      this.delete(workload);
      this.#detached.delete(workload);
      this.add(workload);
    }
  }

  /** Call this once a Workload has left the queue, and is not just being reindexed. */
  forget(workload: WorkloadInfo): void {
    this.#detached.delete(workload);
  }

  #reset(eqClass: EquivalenceClass): void {
    this.activate(eqClass);
    eqClass.conditions = undefined;
    eqClass.isTried = false;
  }

  #indexOf({ place }: EquivalenceClass): ClassIndex {
    const key = this.sharesByUsage ? place.localQueue : undefined;
    return getOrCreate(this.#indexes, key, () => new ClassIndex());
  }

  #sortIn(eqClass: EquivalenceClass): void {
    const { facts, localQueue } = eqClass.first;
    eqClass.place = { facts, localQueue };
    this.#indexOf(eqClass).add(eqClass);
    this.idleAt = -1;
  }

  #touch(eqClass: EquivalenceClass): void {
    this.#indexOf(eqClass).touch(eqClass);
    this.idleAt = -1;
  }

  #firstOf(pick: (index: ClassIndex) => EquivalenceClass | undefined): EquivalenceClass | undefined {
    let first: EquivalenceClass | undefined;
    for (const index of this.#indexes.values()) {
      const eqClass = pick(index);
      if (eqClass && (!first || this.compare(eqClass.place, first.place) < 0)) first = eqClass;
    }
    return first;
  }

  #keyOf(workload: WorkloadInfo): string {
    const { key, priority, replaces, isPreemptionGated, mustBeUnconstrained } = workload.facts;
    if (replaces || isPreemptionGated || this.#detached.has(workload)) return key;
    const { shape, placementKey, policyKey, localQueue } = workload;
    return `${shape.id}${placementKey} ${priority} ${mustBeUnconstrained}${policyKey} ${this.sharesByUsage ? localQueue.key : ''}`;
  }
}
