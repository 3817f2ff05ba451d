import { timeLeftOf } from './time-limit.ts';
import type { Pair } from '../quota/flavor-resources.ts';
import { smaller } from '../../base/amounts.ts';
import type { Entry } from './workload-info.ts';
import type { Verdict } from './waiting-reasons.ts';
import { Heap } from '../../base/heap.ts';
import { bySeniority, byUsage, trueFirst } from './order.ts';
import type { Blocker, Blockers, LiftTest } from '../admission/blockers.ts';

/** Waiting Workloads of which none could get quota unless the oldest could. They are judged as one. */
export class Batch {
  readonly key: string;
  readonly members = new Heap<Entry>(bySeniority);
  heapIndex = 0;
  /** What all its members were last told. */
  verdict: Verdict | undefined = undefined;
  /** What it waited for when it was last parked, unless settings have changed since. */
  blockers: Blockers = undefined;
  /** All that it would take, if it was last kept back for a reserved start and has no choice of flavors, nodes or size. */
  request: readonly Blocker[] | undefined = undefined;
  /** Whether it has been judged since it last woke, and since settings changed. */
  isJudged = false;
  /** No member has less time left. */
  shortest = Infinity;

  constructor(key: string) {
    this.key = key;
  }

  get first(): Entry {
    return this.members.top!;
  }
}

/** The Workloads of one ClusterQueue that could be given quota, in their order. */
export class Line {
  readonly #batches = new Map<string, Batch>();
  readonly #awake = new Heap<Batch>((a, b) => this.compare(a.first, b.first));
  readonly #parked = new Set<Batch>();
  /** If this is parked, no parked batch is ahead of it. */
  #foremost: Batch | undefined;
  /** For each pair, a blocker that lifts no later than any parked batch's. It is unknown if one has no blockers. */
  #weakest: Map<Pair, Blocker> | undefined = new Map();
  /** Members that have not been told why they wait since they joined. */
  readonly unexplained = new Set<Entry>();
  /** Whether admission fair sharing applies. It may change only while the line is empty. */
  sharesByUsage = false;
  #preemptor: Entry | undefined;
  readonly #detached = new Set<Entry>();

  get head(): Entry | undefined {
    return this.#awake.top?.first;
  }

  get parked(): ReadonlySet<Batch> {
    return this.#parked;
  }

  get batches(): ReadonlyMap<string, Batch> {
    return this.#batches;
  }

  /** The first of the parked batches that pass the test. */
  firstParked(passes: (batch: Batch) => boolean): Batch | undefined {
    if (!this.#foremost || !this.#parked.has(this.#foremost)) this.#foremost = this.#firstOf(this.#parked);
    return !this.#foremost || passes(this.#foremost)
      ? this.#foremost
      : this.#firstOf(this.#parked.values().filter(passes));
  }

  compare(a: Entry, b: Entry): number {
    return (
      (this.sharesByUsage ? byUsage(a, b) : 0) ||
      trueFirst(a === this.#preemptor, b === this.#preemptor) ||
      bySeniority(a, b)
    );
  }

  add(entry: Entry): void {
    const key = this.#keyOf(entry);
    const known = this.#batches.get(key);
    const batch = (entry.batch = known ?? new Batch(key));
    batch.members.add(entry);
    batch.shortest = Math.min(batch.shortest, timeLeftOf(entry));
    this.unexplained.add(entry);
    if (batch.first !== entry) return;
    this.#batches.set(key, batch);
    // An older Workload may preempt where the others could not.
    if (!known || this.#parked.delete(batch)) this.#awake.add(batch);
    else this.#awake.update(batch);
  }

  delete(entry: Entry): void {
    const batch = entry.batch!;
    entry.batch = undefined;
    if (batch === this.#foremost && entry === batch.first) this.#foremost = undefined;
    batch.members.delete(entry);
    this.unexplained.delete(entry);
    if (!batch.members.top) {
      this.#batches.delete(batch.key);
      if (!this.#parked.delete(batch)) this.#awake.delete(batch);
    } else if (!this.#parked.has(batch)) {
      this.#awake.update(batch);
    }
  }

  park(batch: Batch, blockers: Blockers): void {
    this.#awake.delete(batch);
    this.#parked.add(batch);
    batch.blockers = blockers;
    batch.request = undefined;
    batch.isJudged = false;
    if (this.#foremost && this.compare(batch.first, this.#foremost.first) < 0) this.#foremost = undefined;
    this.#noteWeakest(blockers);
  }

  /** Wakes each parked batch that has a lifted blocker and is not kept back, or by default all. */
  wake(isLifted?: LiftTest, isKept?: (batch: Batch) => boolean): void {
    if (isLifted && this.#weakest && !this.#weakest.values().some(isLifted)) return;
    if (!isLifted) for (const batch of this.#batches.values()) [batch.blockers, batch.isJudged] = [undefined, false];
    this.#weakest = new Map();
    for (const batch of this.#parked) {
      if (isLifted && (batch.blockers ? !batch.blockers.some(isLifted) : isKept?.(batch))) {
        this.#noteWeakest(batch.blockers);
      } else {
        this.#parked.delete(batch);
        this.#awake.add(batch);
      }
    }
  }

  /** Call this after the usage of a LocalQueue has changed. */
  reorder(): void {
    if (!this.sharesByUsage) return;
    this.#awake.reorder();
    this.#foremost = undefined;
  }

  /** Puts the Workload that preempted first, so that its victims' quota goes to it and not back to them. */
  favor(preemptor: Entry): void {
    if (preemptor === this.#preemptor) return;
    const moved = this.#preemptor?.batch ? [this.#preemptor, preemptor] : [preemptor];
    for (const entry of moved) this.delete(entry);
    this.#preemptor = preemptor;
    for (const entry of moved) this.add(entry);
  }

  /** Has a Workload judged by itself, since it may get quota although the oldest of its batch may not. */
  detach(entry: Entry): void {
    this.delete(entry);
    this.#detached.add(entry);
    this.add(entry);
  }

  /** Puts those that were detached in vain back with their like, or a long line would fill up with them. */
  reattach(): void {
    for (const entry of this.#detached) {
      if (!entry.batch || !this.#parked.has(entry.batch)) continue;
      this.delete(entry);
      this.#detached.delete(entry);
      this.add(entry);
    }
  }

  /** Call this once a Workload has left the line, and is not just being filed anew. */
  forget(entry: Entry): void {
    if (entry === this.#preemptor) this.#preemptor = undefined;
    this.#detached.delete(entry);
  }

  #firstOf(batches: Iterable<Batch>): Batch | undefined {
    let first: Batch | undefined;
    for (const batch of batches) if (!first || this.compare(batch.first, first.first) < 0) first = batch;
    return first;
  }

  #noteWeakest(blockers: Blockers): void {
    if (!blockers) this.#weakest = undefined;
    if (!blockers || !this.#weakest) return;
    for (const blocker of blockers) {
      const { pair, amount, priority } = blocker;
      const old = this.#weakest.get(pair);
      if (!old) this.#weakest.set(pair, blocker);
      else if (amount < old.amount || priority > old.priority)
        this.#weakest.set(pair, {
          pair,
          amount: smaller(amount, old.amount),
          priority: Math.max(priority, old.priority),
        });
    }
  }

  #keyOf(entry: Entry): string {
    const { key, priority, replaces, isPreemptionGated, mayNameNoLevel } = entry.facts;
    if (replaces || isPreemptionGated || entry === this.#preemptor || this.#detached.has(entry)) return key;
    // A budget may cover a short run, and not a longer one of the same shape.
    const time = entry.queue?.rules.budgets.length ? timeLeftOf(entry) : '';
    return `${entry.shape.id}${entry.placementKey} ${priority} ${mayNameNoLevel} ${time} ${this.sharesByUsage ? entry.localQueue.key : ''}`;
  }
}
