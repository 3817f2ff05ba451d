import { defined } from '@sluice/api';
import { Heap } from '../../base/heap.ts';
import { getOrCreate } from '../../base/maps.ts';
import { ClassIndex } from './class-index.ts';
import type { LocalQueueState } from './local-queue.ts';
import { byPlace, byPriorityAndAge, byUsage, placeOf, type Place } from './order.ts';
import type { RetryCondition } from './retry-condition.ts';
import { timeLeftOf } from './time-limit.ts';
import type { Verdict } from './waiting-reasons.ts';
import { eqClassOf, type WorkloadInfo } from './workload-info.ts';

/** Pending Workloads so alike that none could get quota unless the oldest could. Only that one is tried. */
export class EquivalenceClass {
  readonly key: string;
  readonly members = new Heap<WorkloadInfo>(byPriorityAndAge);
  /** Its place in the queue: that of its first member when it was last sorted in. */
  place: Place;
  /** The verdict that all its members were last given. */
  verdict: Verdict | undefined = undefined;
  /** When it last failed, what must hold before it is worth trying again. It is kept while the class is active. */
  conditions: readonly RetryCondition[] | undefined = undefined;
  isInadmissible = false;
  /** It is inadmissible until its group's policy wakes it, and meanwhile in no index, so that no search passes over it. */
  isAsleep = false;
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
    return defined(this.members.top, 'An equivalence class has no members');
  }
}

/** The Workloads of one ClusterQueue that could be given quota, in order. As in Kueue, inadmissible ones are passed over. */
export class PendingQueue {
  readonly #eqClasses = new Map<string, EquivalenceClass>();
  /** One index, or under admission fair sharing one for each LocalQueue, since the order among those keeps changing. */
  readonly #indexes = new Map<LocalQueueState | undefined, ClassIndex>();
  readonly #detached = new Set<WorkloadInfo>();
  /** Classes that were asleep, and whose members may still have the verdict of that time. */
  readonly woken = new Set<EquivalenceClass>();
  /** The Workloads that have been given no verdict since they were added. */
  readonly unexplained = new Set<WorkloadInfo>();
  /** Whether admission fair sharing applies. It may change only while the queue is empty. */
  sharesByUsage = false;
  /** The tree's version at which no class was worth trying, unless a class has changed since. */
  idleAt = -1;

  get eqClasses(): ReadonlyMap<string, EquivalenceClass> {
    return this.#eqClasses;
  }

  compare(a: Place, b: Place): number {
    return (this.sharesByUsage ? byUsage(a, b) : 0) || byPlace(a, b);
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
      if (known) this.#sortOut(eqClass);
      else {
        this.#eqClasses.set(key, eqClass);
        workload.group?.eqClasses.add(eqClass);
      }
      // An older Workload may preempt where the others could not.
      eqClass.isInadmissible = eqClass.isAsleep;
      this.#sortIn(eqClass);
    }
    if (timeLeftOf(workload) >= eqClass.shortest) return;
    eqClass.shortest = timeLeftOf(workload);
    // A policy that held back the others may let a shorter run through.
    if (eqClass.conditions?.some(({ heldBack }) => heldBack !== undefined)) this.wakeClass(eqClass);
  }

  delete(workload: WorkloadInfo): void {
    const eqClass = eqClassOf(workload);
    const wasFirst = eqClass.first === workload;
    workload.eqClass = undefined;
    eqClass.members.delete(workload);
    this.unexplained.delete(workload);
    if (!wasFirst) return;
    this.#sortOut(eqClass);
    this.idleAt = -1;
    if (eqClass.members.top) return this.#sortIn(eqClass);
    this.#eqClasses.delete(eqClass.key);
    if (this.sharesByUsage && !this.#indexOf(eqClass).inOrder.first) this.#indexes.delete(eqClass.place.localQueue);
    const { group } = workload;
    if (!group) return;
    this.woken.delete(eqClass);
    group.eqClasses.delete(eqClass);
    if (group.eqClasses.size === 0) group.onEmpty();
  }

  markInadmissible(eqClass: EquivalenceClass, conditions: readonly RetryCondition[]): void {
    eqClass.isInadmissible = true;
    eqClass.isTried = false;
    eqClass.conditions = conditions;
    this.#touch(eqClass);
  }

  /** Sets an inadmissible class aside until `wakeClass` or `wake`. */
  putToSleep(eqClass: EquivalenceClass): void {
    this.#sortOut(eqClass);
    eqClass.isAsleep = true;
  }

  activate(eqClass: EquivalenceClass): void {
    if (!eqClass.isInadmissible) return;
    eqClass.isInadmissible = false;
    if (!eqClass.isAsleep) return this.#touch(eqClass);
    eqClass.isAsleep = false;
    this.woken.add(eqClass);
    this.#sortIn(eqClass);
  }

  /** Has one class tried again, whatever its conditions. */
  wakeClass(eqClass: EquivalenceClass): void {
    this.activate(eqClass);
    eqClass.conditions = undefined;
    eqClass.isTried = false;
  }

  /** Moves a class if the rank of its group has changed. */
  resort(eqClass: EquivalenceClass): void {
    if (eqClass.isAsleep || eqClass.place.rank === eqClass.first.rank) return;
    this.#sortOut(eqClass);
    this.#sortIn(eqClass);
  }

  /** Has every class tried again, as after a change of settings. */
  wake(): void {
    for (const eqClass of this.#eqClasses.values()) this.wakeClass(eqClass);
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

  #indexOf({ place }: EquivalenceClass): ClassIndex {
    const key = this.sharesByUsage ? place.localQueue : undefined;
    return getOrCreate(this.#indexes, key, () => new ClassIndex());
  }

  #sortIn(eqClass: EquivalenceClass): void {
    eqClass.place = placeOf(eqClass.first);
    if (!eqClass.isAsleep) this.#indexOf(eqClass).add(eqClass);
    this.idleAt = -1;
  }

  #sortOut(eqClass: EquivalenceClass): void {
    if (!eqClass.isAsleep) this.#indexOf(eqClass).delete(eqClass);
  }

  #touch(eqClass: EquivalenceClass): void {
    if (!eqClass.isAsleep) this.#indexOf(eqClass).touch(eqClass);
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
    const { shape, placementKey, policyKey, localQueue, group } = workload;
    const within = `${this.sharesByUsage ? localQueue.key : ''}${group ? ` ${group.key}` : ''}`;
    return `${shape.id}${placementKey} ${priority} ${mustBeUnconstrained}${policyKey} ${within}`;
  }
}
