import type { Admission, AdmissionCheckState, QueuePolicy, ReservationStatus, Topology, Workload } from '@sluice/api';
import type { Amounts } from '../base/amounts.ts';
import { nodeRulesOf } from './admission/placement.ts';
import { Cache, type SchedulerInput } from './cache/cache.ts';
import { ineligibilityOf } from './cache/eligibility.ts';
import { decideExtensions } from './cache/extensions.ts';
import type { CycleState } from './cycle/cycle.ts';
import { verdictOf } from './cycle/held-for-pods.ts';
import { RoundRobin } from './cycle/round-robin.ts';
import type { AdmissionAttempt } from './model/attempt.ts';
import type { Charger } from './model/charger.ts';
import type { SchedulerOptions } from './model/options.ts';
import { placeOf } from './model/order.ts';
import { firstAnswer } from './model/policies.ts';
import type { PolicyReport } from './model/policy.ts';
import type {
  Changes,
  ClusterQueueReport,
  CohortReport,
  Decision,
  LocalQueueReport,
  Standing,
} from './model/standing.ts';
import { timeLimitOf } from './model/time-limit.ts';
import type { Verdict } from './model/waiting-reasons.ts';
import { hasVariants, isReserved, isShownPending, queueOf, type WorkloadInfo } from './model/workload-info.ts';
import { POLICIES } from './policies/index.ts';
import type { Charge } from './quota/flavor-resources.ts';
import {
  demandOf,
  inquire,
  lastingObstacle,
  presentObstacle,
  rivalsForNodes,
  type Inquiry,
} from './reports/inquiry.ts';
import { pendingInGroups } from './reports/pending.ts';
import { policyReport } from './reports/policy-status.ts';
import { clusterQueueReport, localQueueReport, shareReport } from './reports/queue-status.ts';
import { sharesOf, type NodeShare } from './reports/shares.ts';
import { statsOf, type QueueStats } from './reports/stats.ts';
import type { NodeRules } from './topology/nodes/eligibility.ts';
import { roomIn, type LeafRoom } from './topology/nodes/room.ts';
import type { NodeView, PodFindings } from './topology/repair/findings.ts';

/**
 * Decides who gets quota and who yields. It is a pure state machine: objects go in through `upsert` and `remove`,
 * `cycle` decides, and the rest only reads. Times are in milliseconds since the epoch.
 */
export class Scheduler {
  readonly #options: SchedulerOptions;
  readonly #cache: Cache;
  readonly #trees: RoundRobin;

  constructor(options: SchedulerOptions) {
    const cache = new Cache(options, POLICIES);
    const state: CycleState = {
      options,
      policies: cache.policies,
      queues: cache.queueCache.queues,
      changeLog: cache.changeLog,
      claims: cache.claims,
      steps: cache.steps,
      attemptFor: (workload, queue, now) => cache.attemptFor(workload, queue, now),
      unready: () => cache.index.unready,
      reserve: (workload, quota, admission, now) => cache.workloadCache.reserve(workload, quota, admission, now),
    };
    this.#options = options;
    this.#cache = cache;
    this.#trees = new RoundRobin(state);
  }

  /** Takes the newest stored version of an object. */
  upsert(object: SchedulerInput, now: number): void {
    this.#cache.set(object, true, now);
  }

  remove(object: SchedulerInput, now: number): void {
    this.#cache.set(object, false, now);
  }

  /** Call this before the first Workload goes in. */
  chargeWith(charger: Charger): void {
    this.#cache.workloadCache.shapes.charger = charger;
  }

  /** Says that the charger may now answer differently for Pods whose charge has one of these dependencies. */
  recharge(dependencies: readonly string[]): void {
    this.#cache.workloadCache.shapes.invalidate(dependencies);
  }

  /** Runs no cycle on any tree that has one of these ClusterQueues. Call this before the first cycle. */
  hold(clusterQueues: Iterable<string>): void {
    for (const name of clusterQueues) this.#trees.held.add(name);
  }

  /** Runs one cycle on one tree that has changed, or part of a long one. Returns nothing once no tree needs another. */
  cycle(now: number): Decision[] | undefined {
    this.#cache.advance(now);
    this.#cache.settle();
    if (this.#cache.syncDevices()) return [];
    if (this.#cache.topologySync.runSecondPass(now, this.#nodeRulesFor)) return [];
    if (this.#cache.catchUp()) return [];
    decideExtensions(this.#cache.index, this.#cache.policies, now);
    return this.#cache.evict(now) ?? this.#trees.next(now);
  }

  /** When `cycle` will have something to do although nothing changes, or Infinity. */
  get wakeAt(): number {
    return this.#cache.wakeAt;
  }

  /** The nodes and flavor tolerations, for checking the Pods of admitted Workloads. */
  get nodes(): NodeView {
    return this.#cache.topologySync.nodeView;
  }

  /** Takes what a check of an admitted Workload's Pods has found. A second pass then replaces the failed nodes. */
  notePodFindings(workload: Workload, findings: PodFindings, now: number): void {
    this.#cache.topologySync.noteFindings(workload, findings, now);
  }

  /** Gives the admission of a variant to its parent as a reservation, unless the variant is being evicted. */
  handOver(variant: string, admission: Admission, checks: AdmissionCheckState[], now: number): void {
    this.#settled.workloadCache.handOver(variant, admission, checks, now);
  }

  /** Takes back a reservation that is not stored, and that no write can still store. */
  retract(key: string): void {
    const workload = this.#cache.index.workloads.get(key);
    if (workload) this.#cache.workloadCache.retract(workload);
  }

  /** Under admission fair sharing, call this at every sampling interval. */
  sampleUsage(now: number): void {
    this.#cache.queueCache.sampleUsage(now);
  }

  /** Has every waiting Workload tried again. That changes no decision, but refreshes the figures in verdicts. */
  wakeAll(): void {
    for (const queue of this.#cache.queueCache.queues.values()) {
      queue.pending.wake();
      queue.tree.noteRelease();
      this.#cache.changeLog.retry(queue);
    }
  }

  takeChanges(): Changes {
    return this.#settled.changeLog.take();
  }

  standingOf(key: string): Standing | undefined {
    const standing = this.#standingOf(key);
    const workload = this.#options.variants ? this.#cache.index.workloads.get(key) : undefined;
    if (!standing || !workload || !hasVariants(workload)) return standing;
    return { ...standing, hasVariants: true, inheritedChecks: standing.reservation && workload.inheritance?.checks };
  }

  #standingOf(key: string): Standing | undefined {
    const { index, topology, queuePolicies, policies } = this.#settled;
    const workload = index.workloads.get(key);
    if (!workload) return undefined;
    const { localQueue, quota, unstoredAdmission: reservation, preemption, eviction } = workload;
    const queue = { localQueue: localQueue.object, clusterQueue: workload.queue?.object };
    if (quota) {
      const [secondPass, limit] = [topology.secondPasses.get(key)?.status, timeLimitOf(workload)];
      const lacksLimitRecord = queuePolicies.lacksLimitRecord(workload);
      const [timeLimitSeconds, extension] = [limit && limit / 1000, workload.unstoredExtension];
      return { queue, reservation, preemption, eviction, secondPass, timeLimitSeconds, lacksLimitRecord, extension };
    }
    const ineligible = ineligibilityOf(workload, index.namespaces, policies);
    if (ineligible || !(workload.subclass ?? workload.claim))
      return { queue, verdict: ineligible, uncharged: workload.shape.uncharged };
    return { queue, verdict: verdictOf(workload), requests: workload.verdict && workload.shape.requests };
  }

  /** How a Workload stands against the quota of its ClusterQueue, if that is active. It is costly, unlike `standingOf`. */
  inquire(key: string, now: number): Inquiry | undefined {
    const attempt = this.#attemptFor(key, now);
    return attempt && inquire(attempt, (workload, queue) => this.#cache.attemptFor(workload, queue, now));
  }

  /** Why a Workload could not have quota in its active ClusterQueue even if no other ran. */
  lastingObstacleOf(key: string): Verdict | undefined {
    const attempt = this.#attemptFor(key, 0);
    return attempt && lastingObstacle(attempt);
  }

  /** Why a Workload could not have quota now even if no other waited. With `roomOnly`, budgets do not count. */
  obstacleOf(key: string, now: number, roomOnly = false): Verdict | undefined {
    const attempt = this.#attemptFor(key, now);
    return attempt ? presentObstacle(attempt, roomOnly) : this.standingOf(key)?.verdict;
  }

  /** If several cohort trees have a Workload that could take nodes now, the key of one from each. */
  rivalsForNodes(now: number): string[] {
    const queues = this.#settled.queueCache.queues.values();
    return rivalsForNodes(queues, (workload, queue) => this.#cache.attemptFor(workload, queue, now));
  }

  /** The work that all searches have taken so far, in steps of about a microsecond. */
  get steps(): number {
    return this.#cache.steps.total;
  }

  /** What all of a Workload's Pods are charged, by resource. */
  demandOf(key: string): Amounts {
    const workload = this.#cache.index.workloads.get(key);
    return workload ? demandOf(workload) : new Map();
  }

  /** The keys of all that is pending in a ClusterQueue, inadmissible or not, in its order. */
  pendingInOrder(clusterQueue: string): string[] | undefined {
    const queue = this.#settled.queueCache.queues.get(clusterQueue);
    if (!queue?.object) return undefined;
    const all = queue.localQueues.values().flatMap(({ workloads }) => workloads);
    const pending = Array.from(all.filter(isShownPending), placeOf);
    return pending.sort((a, b) => queue.pending.compare(a, b)).map(({ facts }) => facts.key);
  }

  /** The same keys, in groups whose members are so alike that they get quota in their order. */
  pendingInGroups(clusterQueue: string): string[][] {
    const queue = this.#settled.queueCache.queues.get(clusterQueue);
    return queue ? pendingInGroups(queue) : [];
  }

  /** How many times a Workload has been tried. A cycle that does not raise this had nothing to try. */
  get attempts(): number {
    return this.#cache.changeLog.attempts;
  }

  /** The most that a ClusterQueue could get of each resource that it has quota for, if nothing ran. */
  reachOf(clusterQueue: string): Charge[] {
    const node = this.#settled.queueCache.queues.get(clusterQueue)?.node;
    if (!node) return [];
    return [...node.quotas.keys()].map((each) => ({ flavorResource: each, amount: node.cell(each).maxAvailable }));
  }

  /** What is free in each domain of a Topology's lowest level, and why the rest is not. */
  roomIn(topology: Topology): LeafRoom[] {
    while (this.#settled.catchUp());
    const flavors = this.#cache.queueCache.flavors.values();
    const own = flavors.filter(({ spec }) => spec.topologyName === topology.metadata.name);
    return roomIn(this.#cache.topology.capacity, topology, own.toArray());
  }

  /** The quota that a Workload is charged now, if any. */
  chargeOf(key: string): { clusterQueue: string; localQueue: string; charges: readonly Charge[] } | undefined {
    const workload = this.#cache.index.workloads.get(key);
    if (!isReserved(workload) || workload.role !== 'reserved') return undefined;
    const { queue, charges } = workload.quota;
    return { clusterQueue: queue.name, localQueue: workload.facts.queueName, charges };
  }

  /** The result is valid until the next change. */
  stats(): QueueStats {
    const { queues, forest } = this.#settled.queueCache;
    return statsOf(queues.values(), forest.cohorts.values());
  }

  /** The share of each ClusterQueue and of the Cohorts above it, and whose turn is next. It is costly. */
  shares(now: number): NodeShare[] {
    while (this.#settled.catchUp());
    const queues = [...this.#cache.queueCache.queues.values()].filter(({ object }) => object);
    return sharesOf(queues, this.#options, (workload, queue) => this.#cache.attemptFor(workload, queue, now));
  }

  clusterQueueReport(name: string): ClusterQueueReport | undefined {
    const { queues, flavorResources } = this.#settled.queueCache;
    const queue = queues.get(name);
    return queue && clusterQueueReport(queue, flavorResources, this.#options);
  }

  localQueueReport(key: string): LocalQueueReport | undefined {
    const { localQueues, flavorResources } = this.#settled.queueCache;
    const localQueue = localQueues.get(key);
    return localQueue && localQueueReport(localQueue, flavorResources);
  }

  cohortReport(name: string): CohortReport | undefined {
    const node = this.#settled.queueCache.forest.cohorts.get(name);
    return node && shareReport(node, this.#options);
  }

  /** The QueuePolicies whose budgets a ClusterQueue spends. */
  budgetsOver(clusterQueue: string): readonly string[] {
    return this.#settled.queueCache.queues.get(clusterQueue)?.settings.budgets ?? [];
  }

  /** The QueuePolicies that apply to a ClusterQueue, in order of precedence. */
  policiesOver(clusterQueue: string): QueuePolicy[] {
    const { queueCache, queuePolicies } = this.#settled;
    const queue = queueCache.queues.get(clusterQueue);
    return queue ? queuePolicies.above(queue.node) : [];
  }

  policyReport(name: string, now: number): PolicyReport | undefined {
    const { queuePolicies, queueCache, policies } = this.#settled;
    const object = queuePolicies.objects.get(name);
    return object && policyReport(object, queueCache.has(object.spec.targetRef), policies, now);
  }

  reservationStatus(name: string, now: number): ReservationStatus | undefined {
    this.#cache.advance(now);
    return firstAnswer(this.#settled.policies.reportReservation, (policy) => policy.reportReservation(name, now));
  }

  /** What the passing of time has just changed for a ClusterQueue, such as "the window of Reservation a closes". */
  causeOfWake(clusterQueue: string, now: number): string | undefined {
    const { queueCache, policies } = this.#settled;
    const queue = queueCache.queues.get(clusterQueue);
    return queue && firstAnswer(policies.causeOfWake, (policy) => policy.causeOfWake(queue, now));
  }

  get #settled(): Cache {
    this.#cache.settle();
    return this.#cache;
  }

  readonly #nodeRulesFor = (workload: WorkloadInfo, now: number): NodeRules | undefined =>
    nodeRulesOf(this.#cache.attemptFor(workload, queueOf(workload), now));

  #attemptFor(key: string, now: number): AdmissionAttempt | undefined {
    while (this.#settled.catchUp());
    const workload = this.#cache.index.workloads.get(key);
    return workload?.queue?.isActive ? this.#cache.attemptFor(workload, workload.queue, now) : undefined;
  }
}
