import { findCondition, holdsQuota, isTrue, keyOf, type Workload } from '@sluice/api';
import { admissionOf, type Assignment } from '../admission/flavors/assign.ts';
import { sameCharges, totalOf } from '../quota/flavor-resources.ts';
import { isSameShape, Shapes, type Shape } from '../model/shapes.ts';
import type { Directory } from './queue-cache.ts';
import { Entry, type Allotment, type Holding } from '../model/workload-info.ts';
import { allotmentsOf, factsOf, sameFacts, type Facts } from '../model/facts.ts';
import type { Filing } from './workload-index.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { Queue } from '../model/cluster-queue.ts';

/** The Workloads that hold quota or may get it: what is stored of each, and the reservation that is not stored yet. */
export class Roster {
  readonly shapes: Shapes;
  readonly #options: SchedulerOptions;
  readonly #filing: Filing;
  readonly #directory: Directory;

  constructor(options: SchedulerOptions, filing: Filing, directory: Directory) {
    this.shapes = new Shapes(options.charges);
    this.#options = options;
    this.#filing = filing;
    this.#directory = directory;
  }

  upsert(workload: Workload, now: number): void {
    if (isTrue(workload, 'Finished') && !holdsQuota(workload)) return this.remove(keyOf(workload));
    const facts = factsOf(workload, this.#options);
    if (this.#filing.entries.get(facts.key)?.facts.uid !== facts.uid) this.remove(facts.key);
    const shape = this.shapes.acquireFor(workload);
    const stored = this.#storedHolding(workload, shape);
    const entry = this.#filing.entries.get(facts.key);
    if (entry) return this.#update(entry, facts, shape, stored, now);

    const created = new Entry(facts, shape, this.#directory.feeder(`${facts.namespace}/${facts.queueName}`));
    created.holding = stored;
    created.isPenalized = stored !== undefined;
    this.#filing.refile([created], () => this.#filing.entries.set(facts.key, created));
    created.queue?.repeats.clear();
  }

  remove(key: string): void {
    const entry = this.#filing.entries.get(key);
    if (!entry) return;
    this.#pardon(entry);
    this.#filing.refile([entry], () => this.#filing.entries.delete(key));
    entry.queue?.repeats.clear();
    this.shapes.release(entry.shape);
    this.#directory.prune(entry.localQueue, entry.holding?.queue);
  }

  /** Charges the quota at once, long before the admission is stored. */
  reserve(entry: Entry, queue: Queue, assignment: Assignment, now: number): void {
    const holding = holdingOf(queue, assignment.allotments, now - (now % 1000));
    this.#filing.refile([entry], () => {
      entry.holding = holding;
      entry.reservation = admissionOf(queue.name, assignment);
      entry.verdict = entry.displaced = undefined;
    });
    if (!queue.line.sharesByUsage || entry.isPenalized) return;
    entry.isPenalized = true;
    entry.localQueue.consumption?.penalize(entry.facts.key, holding.charges);
    entry.localQueue.weigh();
  }

  /** Takes back a reservation that can no longer be stored. */
  retract(entry: Entry): void {
    if (!entry.reservation) return;
    const { queue } = entry.holding!;
    this.#pardon(entry);
    this.#filing.refile([entry], () => {
      entry.holding = entry.reservation = entry.preemption = undefined;
    });
    this.#directory.prune(undefined, queue);
  }

  /** Works out the requests of some Workloads again, after the defaults that go into them have changed. */
  reshape(affected: Iterable<Entry>): void {
    for (const entry of affected) {
      const podSets = entry.shape.demands.map(({ podSet }) => podSet);
      const shape = this.shapes.acquire(podSets, entry.facts.namespace);
      this.shapes.release(entry.shape);
      this.#filing.refile([entry], () => (entry.shape = shape));
    }
  }

  /** Gives new shapes to the Workloads whose charges have changed. */
  recharge(): void {
    const outdated = this.shapes.takeOutdated();
    if (outdated.size > 0) this.reshape(this.#filing.entries.values().filter(({ shape }) => outdated.has(shape)));
  }

  #update(entry: Entry, facts: Facts, shape: Shape, stored: Holding | undefined, now: number): void {
    const { localQueue, holding, reservation } = entry;
    const isAlike = isSameShape(shape, entry.shape);
    // Each write is conditional on the version before this one, so an unstored admission is now ours to keep or drop.
    if (!stored && !(isAlike && wantsTheSame(entry.facts, facts))) this.retract(entry);
    this.shapes.release(entry.shape);
    const isUnchanged = shape === entry.shape && sameFacts(entry.facts, facts);
    if (isUnchanged && (stored ? !reservation && isSameHolding(stored, holding) : reservation || !holding)) return;

    // Being preempted and admitted again is all that a Workload does in a ring.
    if (!isAlike || facts.priority !== entry.facts.priority || !wantsTheSame(entry.facts, facts))
      entry.queue?.repeats.clear();
    this.#filing.refile([entry], () => {
      if (!isAlike || facts.queueName !== entry.facts.queueName || facts.isResting) entry.verdict = undefined;
      entry.facts = facts;
      entry.shape = shape;
      entry.localQueue = this.#directory.feeder(`${facts.namespace}/${facts.queueName}`);
      if (!stored && entry.reservation) return;
      entry.holding = stored;
      entry.reservation = undefined;
      if (!stored || facts.isEvicted) entry.preemption = undefined;
      if (stored) entry.verdict = undefined;
    });
    if (stored && reservation && localQueue.consumption) {
      localQueue.consumption.confirm(facts.key, localQueue.held, now);
      localQueue.weigh();
    }
    this.#directory.prune(localQueue, holding?.queue);
  }

  #storedHolding(workload: Workload, shape: Shape): Holding | undefined {
    if (!holdsQuota(workload)) return undefined;
    const [reserved, admission] = [findCondition(workload, 'QuotaReserved')!, workload.status!.admission!];
    const allotments = allotmentsOf(admission, workload, shape, this.#directory.pairs);
    return holdingOf(
      this.#directory.queue(admission.clusterQueue),
      allotments,
      Date.parse(reserved.lastTransitionTime),
    );
  }

  #pardon(entry: Entry): void {
    if (!entry.localQueue.consumption?.pardon(entry.facts.key)) return;
    entry.isPenalized = false;
    entry.localQueue.weigh();
  }
}

function holdingOf(queue: Queue, allotments: readonly Allotment[], since: number): Holding {
  return { queue, allotments, charges: totalOf(allotments.map(({ charges }) => charges)), since };
}

function isSameHolding(a: Holding, b: Holding | undefined): boolean {
  return a.queue === b?.queue && a.since === b.since && sameCharges(a.charges, b.charges);
}

/** Whether a Workload still wants the quota that it was given. */
function wantsTheSame(
  old: Facts,
  { queueName, replaces, timeLimit, isActive, isOnHold, gates, lacksPods, isResting }: Facts,
): boolean {
  return (
    queueName === old.queueName &&
    replaces === old.replaces &&
    timeLimit === old.timeLimit &&
    isActive &&
    !(isOnHold || gates || lacksPods || isResting)
  );
}
