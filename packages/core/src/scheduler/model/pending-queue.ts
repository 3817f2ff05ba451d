import { defined } from '@sluice/api';
import { smaller } from '../../base/amounts.ts';
import { trueFirst } from '../../base/compare.ts';
import { Heap } from '../../base/heap.ts';
import type { Charge, FlavorResource } from '../quota/flavor-resources.ts';
import { byPriorityAndAge, byUsage } from './order.ts';
import { timeLeftOf } from './time-limit.ts';
import type { Verdict, WakeEvent } from './waiting-reasons.ts';
import { eqClassOf, type WorkloadInfo } from './workload-info.ts';

/** An amount that is not free for a Workload of this priority, and that it cannot preempt for. */
export interface Blocker extends Charge {
  readonly priority: number;
}

/**
 * At least one of these must lift before a Workload can fit. If there are none, only a change of settings can help.
 * Undefined means that any change of usage might.
 */
export type Blockers = readonly Blocker[] | undefined;

export type LiftTest = (blocker: Blocker) => boolean;

/** Pending Workloads so alike that none could get quota unless the oldest could. Only that one is tried. */
export class EquivalenceClass {
  readonly key: string;
  readonly members = new Heap<WorkloadInfo>(byPriorityAndAge);
  heapIndex = 0;
  /** The verdict that all its members were last given, and what can end that wait. */
  verdict: Verdict | undefined = undefined;
  wakesOn: readonly WakeEvent[] = [];
  /** What it waited for when it was last marked inadmissible, unless settings have changed since. */
  blockers: Blockers = undefined;
  /** All that it would take, if a policy held it back and it has no choice of flavors, nodes or size. */
  request: readonly Blocker[] | undefined = undefined;
  /** Whether it has been tried since it last woke, and since settings changed. */
  isTried = false;
  /** No member has less time left than this. */
  shortest = Infinity;

  constructor(key: string) {
    this.key = key;
  }

  get first(): WorkloadInfo {
    return defined(this.members.top, 'An equivalence class has no members');
  }

  /** Whether it would only get its last verdict again. */
  isBlocked(isLifted: LiftTest): boolean {
    return this.blockers !== undefined && this.verdict !== undefined && !this.blockers.some(isLifted);
  }
}

/** The Workloads of one ClusterQueue that could be given quota, in order. As in Kueue, inadmissible ones are set aside. */
export class PendingQueue {
  readonly #eqClasses = new Map<string, EquivalenceClass>();
  readonly #active = new Heap<EquivalenceClass>((a, b) => this.compare(a.first, b.first));
  readonly #inadmissible = new Set<EquivalenceClass>();
  /** Caches the first inadmissible class. It is stale once that class is no longer inadmissible. */
  #foremost: EquivalenceClass | undefined;
  /** For each resource, a blocker that lifts no later than any inadmissible class's. Undefined if one has no blockers. */
  #weakest: Map<FlavorResource, Blocker> | undefined = new Map();
  /** The Workloads that have been given no verdict since they were added. */
  readonly unexplained = new Set<WorkloadInfo>();
  /** Whether admission fair sharing applies. It may change only while the queue is empty. */
  sharesByUsage = false;
  #preemptor: WorkloadInfo | undefined;
  readonly #detached = new Set<WorkloadInfo>();

  get head(): WorkloadInfo | undefined {
    return this.#active.top?.first;
  }

  get inadmissible(): ReadonlySet<EquivalenceClass> {
    return this.#inadmissible;
  }

  get eqClasses(): ReadonlyMap<string, EquivalenceClass> {
    return this.#eqClasses;
  }

  /** The first inadmissible class that passes the test. */
  firstInadmissible(passes: (eqClass: EquivalenceClass) => boolean): EquivalenceClass | undefined {
    if (!this.#foremost || !this.#inadmissible.has(this.#foremost)) this.#foremost = this.#firstOf(this.#inadmissible);
    return !this.#foremost || passes(this.#foremost)
      ? this.#foremost
      : this.#firstOf(this.#inadmissible.values().filter(passes));
  }

  compare(a: WorkloadInfo, b: WorkloadInfo): number {
    return (
      (this.sharesByUsage ? byUsage(a, b) : 0) ||
      trueFirst(a === this.#preemptor, b === this.#preemptor) ||
      byPriorityAndAge(a, b)
    );
  }

  add(workload: WorkloadInfo): void {
    const key = this.#keyOf(workload);
    const known = this.#eqClasses.get(key);
    const eqClass = (workload.eqClass = known ?? new EquivalenceClass(key));
    eqClass.members.add(workload);
    eqClass.shortest = Math.min(eqClass.shortest, timeLeftOf(workload));
    this.unexplained.add(workload);
    if (eqClass.first !== workload) return;
    this.#eqClasses.set(key, eqClass);
    // An older Workload may preempt where the others could not.
    if (!known || this.#inadmissible.delete(eqClass)) this.#active.add(eqClass);
    else this.#active.update(eqClass);
  }

  delete(workload: WorkloadInfo): void {
    const eqClass = eqClassOf(workload);
    workload.eqClass = undefined;
    if (eqClass === this.#foremost && workload === eqClass.first) this.#foremost = undefined;
    eqClass.members.delete(workload);
    this.unexplained.delete(workload);
    if (!eqClass.members.top) {
      this.#eqClasses.delete(eqClass.key);
      if (!this.#inadmissible.delete(eqClass)) this.#active.delete(eqClass);
    } else if (!this.#inadmissible.has(eqClass)) {
      this.#active.update(eqClass);
    }
  }

  markInadmissible(eqClass: EquivalenceClass, blockers: Blockers): void {
    this.#active.delete(eqClass);
    this.#inadmissible.add(eqClass);
    eqClass.blockers = blockers;
    eqClass.request = undefined;
    eqClass.isTried = false;
    if (this.#foremost && this.compare(eqClass.first, this.#foremost.first) < 0) this.#foremost = undefined;
    this.#noteWeakest(blockers);
  }

  /** Makes active each class with a lifted blocker, and each without blockers unless `isKept`. By default it wakes all. */
  wake(isLifted?: LiftTest, isKept?: (eqClass: EquivalenceClass) => boolean): void {
    if (isLifted && this.#weakest && !this.#weakest.values().some(isLifted)) return;
    if (!isLifted)
      for (const eqClass of this.#eqClasses.values()) [eqClass.blockers, eqClass.isTried] = [undefined, false];
    this.#weakest = new Map();
    for (const eqClass of this.#inadmissible) {
      if (isLifted && (eqClass.blockers ? !eqClass.blockers.some(isLifted) : isKept?.(eqClass))) {
        this.#noteWeakest(eqClass.blockers);
      } else {
        this.#inadmissible.delete(eqClass);
        this.#active.add(eqClass);
      }
    }
  }

  /** Call this after the usage of a LocalQueue has changed. */
  reorder(): void {
    if (!this.sharesByUsage) return;
    this.#active.reorder();
    this.#foremost = undefined;
  }

  /** Puts the Workload that preempted first, so that its victims' quota goes to it and not back to them. */
  favor(preemptor: WorkloadInfo): void {
    if (preemptor === this.#preemptor) return;
    const moved = this.#preemptor?.eqClass ? [this.#preemptor, preemptor] : [preemptor];
    for (const workload of moved) this.delete(workload);
    this.#preemptor = preemptor;
    for (const workload of moved) this.add(workload);
  }

  /** Gives a Workload a class of its own, since it may get quota although the oldest of its class may not. */
  detach(workload: WorkloadInfo): void {
    this.delete(workload);
    this.#detached.add(workload);
    this.add(workload);
  }

  /** Puts those that were detached in vain back in their classes, or a long queue would fill up with them. */
  reattach(): void {
    for (const workload of this.#detached) {
      if (!workload.eqClass || !this.#inadmissible.has(workload.eqClass)) continue;
      this.delete(workload);
      this.#detached.delete(workload);
      this.add(workload);
    }
  }

  /** Call this once a Workload has left the queue, and is not just being reindexed. */
  forget(workload: WorkloadInfo): void {
    if (workload === this.#preemptor) this.#preemptor = undefined;
    this.#detached.delete(workload);
  }

  #firstOf(eqClasses: Iterable<EquivalenceClass>): EquivalenceClass | undefined {
    let first: EquivalenceClass | undefined;
    for (const eqClass of eqClasses) if (!first || this.compare(eqClass.first, first.first) < 0) first = eqClass;
    return first;
  }

  #noteWeakest(blockers: Blockers): void {
    if (!blockers) this.#weakest = undefined;
    if (!blockers || !this.#weakest) return;
    for (const blocker of blockers) {
      const { flavorResource, amount, priority } = blocker;
      const old = this.#weakest.get(flavorResource);
      if (!old) this.#weakest.set(flavorResource, blocker);
      else if (amount < old.amount || priority > old.priority)
        this.#weakest.set(flavorResource, {
          flavorResource,
          amount: smaller(amount, old.amount),
          priority: Math.max(priority, old.priority),
        });
    }
  }

  #keyOf(workload: WorkloadInfo): string {
    const { key, priority, replaces, isPreemptionGated, mustBeUnconstrained } = workload.facts;
    if (replaces || isPreemptionGated || workload === this.#preemptor || this.#detached.has(workload)) return key;
    const { shape, placementKey, policyKey, localQueue } = workload;
    return `${shape.id}${placementKey} ${priority} ${mustBeUnconstrained}${policyKey} ${this.sharesByUsage ? localQueue.key : ''}`;
  }
}
