import { timeLeftOf } from './time-limit.ts';
import type { FlavorResource } from '../quota/flavor-resources.ts';
import { smaller } from '../../base/amounts.ts';
import type { WorkloadInfo } from './workload-info.ts';
import type { Verdict } from './waiting-reasons.ts';
import { Heap } from '../../base/heap.ts';
import { byPriorityAndAge, byUsage, trueFirst } from './order.ts';
import type { Blocker, Blockers, LiftTest } from '../admission/blockers.ts';

/** Waiting Workloads of which none could get quota unless the oldest could. They are judged as one. */
export class EquivalenceClass {
  readonly key: string;
  readonly members = new Heap<WorkloadInfo>(byPriorityAndAge);
  heapIndex = 0;
  /** What all its members were last told. */
  verdict: Verdict | undefined = undefined;
  /** What it waited for when it was last parked, unless settings have changed since. */
  blockers: Blockers = undefined;
  /** All that it would take, if it was last kept back for a reserved start and has no choice of flavors, nodes or size. */
  request: readonly Blocker[] | undefined = undefined;
  /** Whether it has been judged since it last woke, and since settings changed. */
  isNominated = false;
  /** No member has less time left. */
  shortest = Infinity;

  constructor(key: string) {
    this.key = key;
  }

  get first(): WorkloadInfo {
    return this.members.top!;
  }
}

/** The Workloads of one ClusterQueue that could be given quota, in their order. */
export class PendingQueue {
  readonly #eqClasses = new Map<string, EquivalenceClass>();
  readonly #active = new Heap<EquivalenceClass>((a, b) => this.compare(a.first, b.first));
  readonly #inadmissible = new Set<EquivalenceClass>();
  /** If this is parked, no parked batch is ahead of it. */
  #foremost: EquivalenceClass | undefined;
  /** For each pair, a blocker that lifts no later than any parked batch's. It is unknown if one has no blockers. */
  #weakest: Map<FlavorResource, Blocker> | undefined = new Map();
  /** Members that have not been told why they wait since they joined. */
  readonly unexplained = new Set<WorkloadInfo>();
  /** Whether admission fair sharing applies. It may change only while the line is empty. */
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

  /** The first of the parked batches that pass the test. */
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
    const eqClass = workload.eqClass!;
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
    eqClass.isNominated = false;
    if (this.#foremost && this.compare(eqClass.first, this.#foremost.first) < 0) this.#foremost = undefined;
    this.#noteWeakest(blockers);
  }

  /** Wakes each parked batch that has a lifted blocker and is not kept back, or by default all. */
  wake(isLifted?: LiftTest, isKept?: (eqClass: EquivalenceClass) => boolean): void {
    if (isLifted && this.#weakest && !this.#weakest.values().some(isLifted)) return;
    if (!isLifted)
      for (const eqClass of this.#eqClasses.values()) [eqClass.blockers, eqClass.isNominated] = [undefined, false];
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

  /** Has a Workload judged by itself, since it may get quota although the oldest of its batch may not. */
  detach(workload: WorkloadInfo): void {
    this.delete(workload);
    this.#detached.add(workload);
    this.add(workload);
  }

  /** Puts those that were detached in vain back with their like, or a long line would fill up with them. */
  reattach(): void {
    for (const workload of this.#detached) {
      if (!workload.eqClass || !this.#inadmissible.has(workload.eqClass)) continue;
      this.delete(workload);
      this.#detached.delete(workload);
      this.add(workload);
    }
  }

  /** Call this once a Workload has left the line, and is not just being filed anew. */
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
    const { key, priority, replaces, isPreemptionGated, mustBeUnconstrained: mayNameNoLevel } = workload.facts;
    if (replaces || isPreemptionGated || workload === this.#preemptor || this.#detached.has(workload)) return key;
    // A budget may cover a short run, and not a longer one of the same shape.
    const time = workload.queue?.rules.budgets.length ? timeLeftOf(workload) : '';
    return `${workload.shape.id}${workload.placementKey} ${priority} ${mayNameNoLevel} ${time} ${this.sharesByUsage ? workload.localQueue.key : ''}`;
  }
}
