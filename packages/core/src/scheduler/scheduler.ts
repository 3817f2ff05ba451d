import type { Pod, Workload } from '@sluice/api';
import { timeLimitOf } from './model/time-limit.ts';
import { policyReport, type PolicyReport } from './reports/policy-status.ts';
import type { Charge } from './quota/flavor-resources.ts';
import type { Amounts } from '../base/amounts.ts';
import type { Charger } from './model/charger.ts';
import type { Promises } from '../controllers/topology/seating.ts';
import type { Survey } from '../controllers/topology/survey.ts';
import { barrierOf } from './cache/eligibility.ts';
import type { Workbench } from './cache/cache.ts';
import { takeCensus, type Census } from './reports/stats.ts';
import { Directory } from './cache/queue-cache.ts';
import { Filing } from './cache/workload-index.ts';
import { verdictOf } from './cycle/held-for-pods.ts';
import { demandOf, inquire, lastingObstacle, type Inquiry } from './reports/inquiry.ts';
import { Intake, type SchedulerInput } from './cache/input.ts';
import { Journal } from './cache/change-log.ts';
import { Lodging } from './cache/topology-cache.ts';
import type { SchedulerOptions } from './model/options.ts';
import { clusterQueueReport, localQueueReport, shareReport } from './reports/queue-status.ts';
import { RoomKeeper } from './cache/topology-sync.ts';
import { Roster } from './cache/workload-cache.ts';
import type { Changes, ClusterQueueReport, CohortReport, Decision, LocalQueueReport, Standing } from './model/standing.ts';
import { Turns } from './cycle/round-robin.ts';
import type { Verdict } from './model/waiting-reasons.ts';

/**
 * Decides who gets quota and who yields. It is a pure state machine: objects go in through `upsert` and `remove`,
 * `cycle` decides, and the rest only reads. Times are in milliseconds since the epoch.
 */
export class Scheduler {
  readonly #options: SchedulerOptions;
  readonly #journal = new Journal();
  readonly #lodging: Lodging;
  readonly #filing: Filing;
  readonly #directory: Directory;
  readonly #roster: Roster;
  readonly #bench: Workbench;
  readonly #keeper: RoomKeeper;
  readonly #intake: Intake;
  readonly #turns: Turns;

  constructor(options: SchedulerOptions) {
    this.#options = options;
    this.#lodging = new Lodging(options.topology);
    this.#filing = new Filing(this.#journal, this.#lodging);
    this.#directory = new Directory(options, this.#filing, this.#journal, this.#lodging.room);
    this.#roster = new Roster(options, this.#filing, this.#directory);
    this.#bench = {
      options,
      filing: this.#filing,
      roster: this.#roster,
      journal: this.#journal,
      lodging: this.#lodging,
      policies: this.#directory.policies,
    };
    this.#keeper = new RoomKeeper(this.#lodging, this.#filing, this.#directory, this.#journal);
    this.#intake = new Intake(this.#bench, this.#directory, this.#keeper);
    this.#turns = new Turns(this.#bench, this.#directory.queues);
  }

  /** Takes the newest stored version of an object. */
  upsert(object: SchedulerInput, now: number): void {
    this.#intake.set(object, true, now);
  }

  remove(object: SchedulerInput, now: number): void {
    this.#intake.set(object, false, now);
  }

  /** Call this before the first Workload goes in. */
  chargeWith(charger: Charger): void {
    this.#roster.shapes.charger = charger;
  }

  /** Says that the charger may now answer differently where it has read one of these topics. */
  recharge(topics: readonly string[]): void {
    this.#roster.shapes.doubt(topics);
  }

  /** Runs one cycle on one tree that has changed. Returns nothing once all are at rest. */
  cycle(now: number): Decision[] | undefined {
    this.#directory.advance(now);
    this.#keeper.offerRoom(now);
    if (this.#keeper.runSecondPass(now)) return [];
    this.#settle();
    return this.#turns.take(now);
  }

  /** When `cycle` will have something to do although nothing changes, or Infinity. */
  get wakeAt(): number {
    return Math.min(this.#lodging.wakeAt, this.#directory.policies.wakeAt);
  }

  /** Compares an admitted Workload's Pods with its places and their nodes. A second pass replaces the slots that are lost. */
  survey(workload: Workload, pods: readonly Pod[], promises: Promises, now: number): Survey {
    return this.#keeper.survey(workload, pods, promises, now);
  }

  /** Takes back a reservation that the API server has refused. */
  retract(key: string): void {
    const entry = this.#filing.entries.get(key);
    if (entry) this.#roster.retract(entry);
  }

  /** Under admission fair sharing, call this at every sampling interval. */
  sampleUsage(now: number): void {
    for (const feeder of this.#directory.feeders.values()) {
      if (!feeder.consumption || !feeder.queue) continue;
      feeder.consumption.sample(feeder.held, now);
      feeder.weigh();
      this.#journal.noteFeeder(feeder);
      this.#journal.stirred.add(feeder.queue);
    }
  }

  /** Has every waiting Workload judged again. That changes no decision, but refreshes the figures in verdicts. */
  wakeAll(): void {
    for (const queue of this.#directory.queues.values()) {
      queue.line.wake();
      this.#journal.stirred.add(queue);
    }
  }

  takeChanges(): Changes {
    this.#settle();
    return this.#journal.take();
  }

  standingOf(key: string): Standing | undefined {
    this.#settle();
    const entry = this.#filing.entries.get(key);
    if (!entry) return undefined;
    const { localQueue, holding, reservation, preemption } = entry;
    const queue = { localQueue: localQueue.object, clusterQueue: entry.queue?.object };
    if (holding) {
      const [replanning, limit] = [this.#lodging.passes.get(key)?.replanning, timeLimitOf(entry)];
      const lacksLimitRecord = this.#directory.policies.lacksLimitRecord(entry);
      return { queue, reservation, preemption, replanning, timeLimitSeconds: limit && limit / 1000, lacksLimitRecord };
    }
    const barrier = barrierOf(entry, this.#filing.namespaces);
    if (barrier || !entry.batch) return { queue, verdict: barrier, uncharged: entry.shape.uncharged };
    return { queue, verdict: verdictOf(entry), requests: entry.verdict && entry.shape.requests };
  }

  /** How a Workload stands against the quota of its ClusterQueue, if that is active. It is costly, unlike `standingOf`. */
  inquire(key: string, now: number): Inquiry | undefined {
    this.#settle();
    const entry = this.#filing.entries.get(key);
    return entry?.queue?.isActive ? inquire(entry, entry.queue, this.#bench, now) : undefined;
  }

  /** Why a Workload could not have quota in its active ClusterQueue even if no other ran. */
  lastingObstacleOf(key: string): Verdict | undefined {
    this.#settle();
    const entry = this.#filing.entries.get(key);
    return entry?.queue?.isActive ? lastingObstacle(entry, entry.queue, this.#bench) : undefined;
  }

  /** What all of a Workload's Pods are charged, by resource. */
  demandOf(key: string): Amounts {
    const entry = this.#filing.entries.get(key);
    return entry ? demandOf(entry) : new Map();
  }

  /** The keys of all that is pending in a ClusterQueue, parked or not, in its order. */
  pendingInOrder(clusterQueue: string): string[] | undefined {
    const queue = this.#directory.queues.get(clusterQueue);
    if (!queue?.object) return undefined;
    const pending = [...queue.feeders].flatMap(({ members }) => [...members].filter(({ role }) => role === 'pending'));
    return pending.sort((a, b) => queue.line.compare(a, b)).map(({ facts }) => facts.key);
  }

  /** How many times a Workload has been judged. A cycle that does not raise this had nothing to try. */
  get hearings(): number {
    return this.#journal.hearings;
  }

  /** The quota that a Workload is charged now, if any. */
  chargeOf(key: string): { clusterQueue: string; localQueue: string; charges: readonly Charge[] } | undefined {
    const { role, holding, facts } = this.#filing.entries.get(key) ?? {};
    if (role !== 'holder') return undefined;
    return { clusterQueue: holding!.queue.name, localQueue: facts!.queueName, charges: holding!.charges };
  }

  /** It holds until the next change. */
  census(): Census {
    this.#settle();
    return takeCensus(this.#directory);
  }

  clusterQueueReport(name: string): ClusterQueueReport | undefined {
    this.#settle();
    const queue = this.#directory.queues.get(name);
    return queue?.object && clusterQueueReport(queue, this.#directory.pairs, this.#options);
  }

  localQueueReport(key: string): LocalQueueReport | undefined {
    this.#settle();
    const feeder = this.#directory.feeders.get(key);
    return feeder?.object && localQueueReport(feeder, this.#directory.pairs);
  }

  cohortReport(name: string): CohortReport | undefined {
    this.#settle();
    const node = this.#directory.forest.cohorts.get(name);
    return node && shareReport(node, this.#options);
  }

  /** The QueuePolicies whose budgets a ClusterQueue spends. */
  budgetsOver(clusterQueue: string): readonly string[] {
    this.#settle();
    return this.#directory.queues.get(clusterQueue)?.rules.budgets ?? [];
  }

  policyReport(name: string, now: number): PolicyReport | undefined {
    this.#settle();
    const policy = this.#directory.policies.objects.get(name);
    return policy && policyReport(policy, this.#directory, this.#bench, now);
  }

  /** Catches up on the work that changes put off, so that a burst of them causes it once. */
  #settle(): void {
    this.#roster.recharge();
    this.#directory.settle();
  }
}
