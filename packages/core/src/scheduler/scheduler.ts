import type { Workload } from '@sluice/api';
import { timeLimitOf } from './model/time-limit.ts';
import { policyReport, type PolicyReport } from './reports/policy-status.ts';
import type { Charge } from './quota/flavor-resources.ts';
import type { Amounts } from '../base/amounts.ts';
import type { Charger } from './model/charger.ts';
import type { NodeView, PodFindings } from './topology/repair/findings.ts';
import { ineligibilityOf } from './cache/eligibility.ts';
import type { Workbench } from './cache/cache.ts';
import { statsOf, type QueueStats } from './reports/stats.ts';
import { QueueCache } from './cache/queue-cache.ts';
import { WorkloadIndex } from './cache/workload-index.ts';
import { verdictOf } from './cycle/held-for-pods.ts';
import { demandOf, inquire, lastingObstacle, type Inquiry } from './reports/inquiry.ts';
import { Intake, type SchedulerInput } from './cache/input.ts';
import { ChangeLog } from './cache/change-log.ts';
import { TopologyCache } from './cache/topology-cache.ts';
import type { SchedulerOptions } from './model/options.ts';
import { clusterQueueReport, localQueueReport, shareReport } from './reports/queue-status.ts';
import { TopologySync } from './cache/topology-sync.ts';
import { WorkloadCache } from './cache/workload-cache.ts';
import type {
  Changes,
  ClusterQueueReport,
  CohortReport,
  Decision,
  LocalQueueReport,
  Standing,
} from './model/standing.ts';
import { RoundRobin } from './cycle/round-robin.ts';
import type { Verdict } from './model/waiting-reasons.ts';

/**
 * Decides who gets quota and who yields. It is a pure state machine: objects go in through `upsert` and `remove`,
 * `cycle` decides, and the rest only reads. Times are in milliseconds since the epoch.
 */
export class Scheduler {
  readonly #options: SchedulerOptions;
  readonly #changeLog = new ChangeLog();
  readonly #topology: TopologyCache;
  readonly #index: WorkloadIndex;
  readonly #queueCache: QueueCache;
  readonly #workloadCache: WorkloadCache;
  readonly #bench: Workbench;
  readonly #topologySync: TopologySync;
  readonly #intake: Intake;
  readonly #turns: RoundRobin;

  constructor(options: SchedulerOptions) {
    this.#options = options;
    this.#topology = new TopologyCache(options.topology);
    this.#index = new WorkloadIndex(this.#changeLog, this.#topology);
    this.#queueCache = new QueueCache(options, this.#index, this.#changeLog, this.#topology.capacity);
    this.#workloadCache = new WorkloadCache(options, this.#index, this.#queueCache);
    this.#bench = {
      options,
      index: this.#index,
      workloadCache: this.#workloadCache,
      changeLog: this.#changeLog,
      topology: this.#topology,
      policies: this.#queueCache.policies,
    };
    this.#topologySync = new TopologySync(this.#topology, this.#index, this.#queueCache, this.#changeLog);
    this.#intake = new Intake(this.#bench, this.#queueCache, this.#topologySync);
    this.#turns = new RoundRobin(this.#bench, this.#queueCache.queues);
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
    this.#workloadCache.shapes.charger = charger;
  }

  /** Says that the charger may now answer differently where it has read one of these dependencies. */
  recharge(dependencies: readonly string[]): void {
    this.#workloadCache.shapes.doubt(dependencies);
  }

  /** Runs one cycle on one tree that has changed. Returns nothing once all are at rest. */
  cycle(now: number): Decision[] | undefined {
    this.#queueCache.advance(now);
    this.#topologySync.requeueAffected(now);
    if (this.#topologySync.runSecondPass(now)) return [];
    this.#settle();
    return this.#turns.take(now);
  }

  /** When `cycle` will have something to do although nothing changes, or Infinity. */
  get wakeAt(): number {
    return Math.min(this.#topology.wakeAt, this.#queueCache.policies.wakeAt);
  }

  /** The nodes and flavor tolerations, for checking the Pods of admitted Workloads. */
  get nodes(): NodeView {
    return this.#topologySync.nodeView;
  }

  /** Takes what a check of an admitted Workload's Pods has found. A second pass then replaces the failed nodes. */
  notePodFindings(workload: Workload, findings: PodFindings, now: number): void {
    this.#topologySync.noteFindings(workload, findings, now);
  }

  /** Takes back a reservation that the API server has refused. */
  retract(key: string): void {
    const workload = this.#index.workloads.get(key);
    if (workload) this.#workloadCache.retract(workload);
  }

  /** Under admission fair sharing, call this at every sampling interval. */
  sampleUsage(now: number): void {
    for (const localQueue of this.#queueCache.localQueues.values()) {
      if (!localQueue.consumption || !localQueue.queue) continue;
      localQueue.consumption.sample(localQueue.held, now);
      localQueue.updateUsage();
      this.#changeLog.noteLocalQueue(localQueue);
      this.#changeLog.dirty.add(localQueue.queue);
    }
  }

  /** Has every waiting Workload judged again. That changes no decision, but refreshes the figures in verdicts. */
  wakeAll(): void {
    for (const queue of this.#queueCache.queues.values()) {
      queue.pending.wake();
      this.#changeLog.dirty.add(queue);
    }
  }

  takeChanges(): Changes {
    this.#settle();
    return this.#changeLog.take();
  }

  standingOf(key: string): Standing | undefined {
    this.#settle();
    const workload = this.#index.workloads.get(key);
    if (!workload) return undefined;
    const { localQueue, quota, unstoredAdmission: reservation, preemption } = workload;
    const queue = { localQueue: localQueue.object, clusterQueue: workload.queue?.object };
    if (quota) {
      const [secondPass, limit] = [this.#topology.secondPasses.get(key)?.status, timeLimitOf(workload)];
      const lacksLimitRecord = this.#queueCache.policies.lacksLimitRecord(workload);
      return { queue, reservation, preemption, secondPass, timeLimitSeconds: limit && limit / 1000, lacksLimitRecord };
    }
    const ineligible = ineligibilityOf(workload, this.#index.namespaces);
    if (ineligible || !workload.eqClass) return { queue, verdict: ineligible, uncharged: workload.shape.uncharged };
    return { queue, verdict: verdictOf(workload), requests: workload.verdict && workload.shape.requests };
  }

  /** How a Workload stands against the quota of its ClusterQueue, if that is active. It is costly, unlike `standingOf`. */
  inquire(key: string, now: number): Inquiry | undefined {
    this.#settle();
    const workload = this.#index.workloads.get(key);
    return workload?.queue?.isActive ? inquire(workload, workload.queue, this.#bench, now) : undefined;
  }

  /** Why a Workload could not have quota in its active ClusterQueue even if no other ran. */
  lastingObstacleOf(key: string): Verdict | undefined {
    this.#settle();
    const workload = this.#index.workloads.get(key);
    return workload?.queue?.isActive ? lastingObstacle(workload, workload.queue, this.#bench) : undefined;
  }

  /** What all of a Workload's Pods are charged, by resource. */
  demandOf(key: string): Amounts {
    const workload = this.#index.workloads.get(key);
    return workload ? demandOf(workload) : new Map();
  }

  /** The keys of all that is pending in a ClusterQueue, parked or not, in its order. */
  pendingInOrder(clusterQueue: string): string[] | undefined {
    const queue = this.#queueCache.queues.get(clusterQueue);
    if (!queue?.object) return undefined;
    const pending = [...queue.localQueues].flatMap(({ workloads: members }) =>
      [...members].filter(({ role }) => role === 'pending'),
    );
    return pending.sort((a, b) => queue.pending.compare(a, b)).map(({ facts }) => facts.key);
  }

  /** How many times a Workload has been judged. A cycle that does not raise this had nothing to try. */
  get attempts(): number {
    return this.#changeLog.attempts;
  }

  /** The quota that a Workload is charged now, if any. */
  chargeOf(key: string): { clusterQueue: string; localQueue: string; charges: readonly Charge[] } | undefined {
    const { role, quota, facts } = this.#index.workloads.get(key) ?? {};
    if (role !== 'holder') return undefined;
    return { clusterQueue: quota!.queue.name, localQueue: facts!.queueName, charges: quota!.charges };
  }

  /** It holds until the next change. */
  stats(): QueueStats {
    this.#settle();
    return statsOf(this.#queueCache);
  }

  clusterQueueReport(name: string): ClusterQueueReport | undefined {
    this.#settle();
    const queue = this.#queueCache.queues.get(name);
    return queue?.object && clusterQueueReport(queue, this.#queueCache.flavorResources, this.#options);
  }

  localQueueReport(key: string): LocalQueueReport | undefined {
    this.#settle();
    const localQueue = this.#queueCache.localQueues.get(key);
    return localQueue?.object && localQueueReport(localQueue, this.#queueCache.flavorResources);
  }

  cohortReport(name: string): CohortReport | undefined {
    this.#settle();
    const node = this.#queueCache.forest.cohorts.get(name);
    return node && shareReport(node, this.#options);
  }

  /** The QueuePolicies whose budgets a ClusterQueue spends. */
  budgetsOver(clusterQueue: string): readonly string[] {
    this.#settle();
    return this.#queueCache.queues.get(clusterQueue)?.rules.budgets ?? [];
  }

  policyReport(name: string, now: number): PolicyReport | undefined {
    this.#settle();
    const policy = this.#queueCache.policies.objects.get(name);
    return policy && policyReport(policy, this.#queueCache, this.#bench, now);
  }

  /** Catches up on the work that changes put off, so that a burst of them causes it once. */
  #settle(): void {
    this.#workloadCache.recharge();
    this.#queueCache.settle();
  }
}
