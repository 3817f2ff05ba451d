import { getOrCreate } from '../../base/maps.ts';
import { ClassIndex } from './class-index.ts';
import { EquivalenceClass, Subclass } from './equivalence-class.ts';
import type { LocalQueueState } from './local-queue.ts';
import { byPlace, byPriorityAndAge, byUsage, placeOf, type Place } from './order.ts';
import type { RetryCondition } from './retry-condition.ts';
import { timeLeftOf } from './time-limit.ts';
import type { Verdict } from './waiting-reasons.ts';
import { queueOf, subclassOf, type WorkloadInfo } from './workload-info.ts';

/** The Workloads of one ClusterQueue that could be given quota, in order. As in Kueue, inadmissible ones are passed over. */
export class PendingQueue {
  readonly #eqClasses = new Map<string, EquivalenceClass>();
  readonly #subclasses = new Map<string, Subclass>();
  /** One index, or under admission fair sharing one for each LocalQueue, since the order among those keeps changing. */
  readonly #indexes = new Map<LocalQueueState | undefined, ClassIndex>();
  readonly #detached = new Set<WorkloadInfo>();
  /** Subclasses whose bar has changed, and whose members may still have the verdict of before. */
  readonly rebarred = new Set<Subclass>();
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
    const { group } = workload;
    const classKey = this.#keyOf(workload);
    const key = group ? `${classKey} ${group.key}` : classKey;
    const known = this.#subclasses.get(key);
    const subclass = (workload.subclass = known ?? new Subclass(key, classKey, workload));
    subclass.members.add(workload);
    subclass.shortest = Math.min(subclass.shortest, timeLeftOf(workload));
    this.unexplained.add(workload);
    if (known) {
      if (subclass.members.top === workload) this.#move(subclass, workload);
      return this.#noteShortest(subclass);
    }
    this.#subclasses.set(key, subclass);
    group?.subclasses.add(subclass);
    subclass.bar = group?.barOf(workload, queueOf(workload));
    if (!subclass.bar) this.#join(subclass);
  }

  delete(workload: WorkloadInfo): void {
    const subclass = subclassOf(workload);
    const { members, group } = subclass;
    workload.subclass = undefined;
    members.delete(workload);
    this.unexplained.delete(workload);
    if (subclass.first !== workload) return;
    if (members.top) return this.#move(subclass, members.top);
    this.#leave(subclass);
    this.#subclasses.delete(subclass.key);
    if (!group) return;
    this.rebarred.delete(subclass);
    group.subclasses.delete(subclass);
    if (group.subclasses.size === 0) group.onEmpty();
  }

  /** Asks a subclass's group for its rank and its bar again. */
  review(subclass: Subclass): void {
    const { group, first } = subclass;
    if (!group) return;
    const queue = queueOf(first);
    const rank = group.rankIn(queue);
    const bar = group.barOf(first, queue);
    if (bar) this.setBar(subclass, bar);
    if (rank !== subclass.rank) {
      subclass.rank = rank;
      this.#move(subclass, first);
    }
    if (!bar) this.setBar(subclass, undefined);
  }

  /** Takes a subclass out of its class, or with no bar puts it back. */
  setBar(subclass: Subclass, bar: Verdict | undefined): void {
    if (!bar && !subclass.bar) return;
    subclass.bar = bar;
    this.rebarred.add(subclass);
    if (bar) this.#leave(subclass);
    else this.#join(subclass);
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

  /** Has one class tried again, whatever its conditions. */
  wakeClass(eqClass: EquivalenceClass): void {
    this.activate(eqClass);
    eqClass.conditions = undefined;
    eqClass.isTried = false;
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

  #join(subclass: Subclass): void {
    const known = this.#eqClasses.get(subclass.classKey);
    const eqClass = (subclass.eqClass = known ?? new EquivalenceClass(subclass.classKey, placeOf(subclass)));
    eqClass.subclasses.add(subclass);
    if (known) this.#resort(eqClass);
    else {
      this.#eqClasses.set(eqClass.key, eqClass);
      this.#indexOf(eqClass).add(eqClass);
      this.idleAt = -1;
    }
    this.#noteShortest(subclass);
  }

  #leave(subclass: Subclass): void {
    const { eqClass } = subclass;
    if (!eqClass) return;
    subclass.eqClass = undefined;
    eqClass.subclasses.delete(subclass);
    if (eqClass.subclasses.top) return this.#resort(eqClass);
    const index = this.#indexOf(eqClass);
    index.delete(eqClass);
    this.#eqClasses.delete(eqClass.key);
    if (this.sharesByUsage && !index.inOrder.first) this.#indexes.delete(eqClass.place.localQueue);
    this.idleAt = -1;
  }

  /** Call this after a subclass's first member or its rank has changed. */
  #move(subclass: Subclass, first: WorkloadInfo): void {
    const { eqClass } = subclass;
    subclass.first = first;
    subclass.facts = first.facts;
    subclass.queueTime = first.facts.queueTime;
    subclass.localQueue = first.localQueue;
    if (!eqClass) return;
    eqClass.subclasses.update(subclass);
    this.#resort(eqClass);
  }

  /** Moves a class if its first member or that one's rank has changed. */
  #resort(eqClass: EquivalenceClass): void {
    const [{ place }, { top }] = [eqClass, eqClass.subclasses];
    if (!top || (top.facts === place.facts && top.rank === place.rank)) return;
    const index = this.#indexOf(eqClass);
    index.delete(eqClass);
    // An older Workload may preempt where the others could not.
    eqClass.isInadmissible &&= byPriorityAndAge(top, place) >= 0;
    eqClass.place = placeOf(top);
    index.add(eqClass);
    this.idleAt = -1;
  }

  #noteShortest({ eqClass, shortest }: Subclass): void {
    if (!eqClass || shortest >= eqClass.shortest) return;
    eqClass.shortest = shortest;
    // A policy that held back the others may let a shorter run through.
    if (eqClass.conditions?.some(({ heldBack }) => heldBack !== undefined)) this.wakeClass(eqClass);
  }

  #indexOf({ place }: EquivalenceClass): ClassIndex {
    const key = this.sharesByUsage ? place.localQueue : undefined;
    return getOrCreate(this.#indexes, key, () => new ClassIndex());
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
    const within = this.sharesByUsage ? localQueue.key : '';
    return `${shape.id}${placementKey} ${priority} ${mustBeUnconstrained}${policyKey} ${within}`;
  }
}
