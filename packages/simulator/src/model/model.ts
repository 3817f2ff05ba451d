import {
  defined,
  EXTENSION_ANNOTATION,
  holdsQuota,
  InputError,
  isTrue,
  keyOf,
  kinds,
  PODS_REMAINING,
  remainingPodsOf,
  withCondition,
} from '@sluice/api';
import type { Configuration, JobEnd, KubeObject, Pod, Workload } from '@sluice/api';
import {
  byWorkloadLink,
  DeviceCharger,
  getOrCreate,
  clearRemainingPods,
  reconcileWorkload,
  releaseQuota,
  Scheduler,
  schedulerOptions,
  workloadLinksOf,
} from '@sluice/core/internal';
import type { Decision, DeviceObject, Effect, SchedulerInput } from '@sluice/core/internal';
import { Dependents } from './dependencies.ts';
import { is, isWorkload, knownKindOf, namespaceNamed, type ClusterState } from './state.ts';

/** Far above the longest chain of preemptions that one instant can have. */
const MAX_ROUNDS = 10_000;
const isPod = is(kinds.Pod);

/**
 * A cluster in memory: the real scheduler and the real life cycle of Workloads, under a clock that the caller moves.
 * Every write is stored at once, and Pods start and stop in no time. Left-over Pods stay until evicted.
 */
export class Model {
  readonly scheduler: Scheduler;
  readonly configuration: Configuration;
  /** By key. Leaves out Workloads that were already finished, with no quota, when first applied. */
  readonly workloads = new Map<string, Workload>();
  readonly #samplingInterval: number;
  readonly #charger: DeviceCharger;
  readonly #namespaces = new Set<string>();
  /** Workloads that keep their quota only until their Pods have stopped. */
  readonly #releasing = new Set<string>();
  /** When each backoff ends. */
  readonly #backoffs = new Map<string, number>();
  readonly #nextAfter: ClusterState['nextAfter'];
  readonly #joined = new Set<Workload>();
  /** By `byWorkloadLink`. They leave their nodes when their Workload's run is over. */
  readonly #pods = new Map<string, Pod[]>();
  readonly #stopped = new WeakSet<KubeObject>();
  readonly #dependents = new Dependents(this.workloads);
  #now: number;
  #sampleAt: number;

  constructor({ configuration, objects, now, nextAfter }: ClusterState) {
    this.#nextAfter = nextAfter;
    this.scheduler = new Scheduler(schedulerOptions(configuration));
    this.configuration = configuration;
    this.#charger = new DeviceCharger(configuration);
    this.scheduler.chargeWith(this.#charger);
    this.#samplingInterval = configuration.admissionFairSharing?.usageSamplingInterval ?? Infinity;
    this.#now = now;
    this.#sampleAt = now + this.#samplingInterval;
    // With the queues applied first, no Workload has to be queued twice.
    for (const object of objects) if (!isWorkload(object)) this.apply(object);
    this.scheduler.takeChanges();
    for (const object of objects) if (isWorkload(object)) this.apply(object);
  }

  get now(): number {
    return this.#now;
  }

  /** Whether `settle` begins by freeing quota. */
  get hasPendingReleases(): boolean {
    return this.#releasing.size > 0;
  }

  /** When `settle` may next have work even if no Workload arrives or ends. */
  get wakeAt(): number {
    return this.#backoffs.values().reduce((a, b) => Math.min(a, b), Math.min(this.scheduler.wakeAt, this.#sampleAt));
  }

  workload(key: string): Workload {
    return defined(this.workloads.get(key), 'The model lacks a Workload that the scheduler knows');
  }

  /** Creates or replaces an object. Kinds that have no bearing on scheduling are ignored. */
  apply(object: KubeObject): void {
    if (isWorkload(object)) return this.#store(object);
    if (object.kind === 'Namespace') this.#namespaces.add(object.metadata.name);
    if (isPod(object)) for (const link of byWorkloadLink(object)) getOrCreate(this.#pods, link, () => []).push(object);
    const feeds = knownKindOf(object)?.feeds;
    if (feeds === 'devices') this.scheduler.recharge(this.#charger.set(object as DeviceObject, true));
    else if (feeds) this.scheduler.upsert(object as SchedulerInput, this.#now);
  }

  /** The Workload's job has ended. Returns what went with it: its Pods, and the Workload. */
  end(key: string): KubeObject[] {
    const workload = this.workload(key);
    const pods = this.#stopPods(workload);
    this.scheduler.remove(workload, this.#now);
    this.workloads.delete(key);
    this.#releasing.delete(key);
    this.#backoffs.delete(key);
    return [...pods, workload];
  }

  /** Tells those that wait for the job of a Workload, which `end` has removed, how it ended. Returns their keys. */
  announce(ended: Workload, end: JobEnd): string[] {
    const dependents = this.#dependents.toldOf(ended, end);
    for (const dependent of dependents) this.#store(dependent);
    return dependents.map(keyOf);
  }

  /** Whether this is a Pod that has gone with its Workload's run. */
  hasStopped(object: KubeObject): boolean {
    return this.#stopped.has(object);
  }

  advance(now: number): void {
    this.#now = now;
    if (now < this.#sampleAt) return;
    this.scheduler.sampleUsage(now);
    this.#sampleAt = now + this.#samplingInterval;
  }

  /** Runs cycles, stores their decisions and releases victims' quota, until nothing is left to do at this instant. */
  settle(): Decision[] {
    const all: Decision[] = [];
    for (const [key, time] of this.#backoffs) if (time <= this.#now) this.review(key);
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const before = all.length;
      for (let decisions; (decisions = this.scheduler.cycle(this.#now));) {
        all.push(...decisions);
        for (const decision of decisions) this.#bringInNext(decision);
      }
      for (const { workload } of all.slice(before)) this.#writeDecision(workload);
      this.scheduler.takeChanges();
      // Only released quota, or Pods that became ready, can give the scheduler more to do.
      const mayGoOn = all.length > before && this.configuration.waitForPodsReady.blockAdmission;
      if (this.#releasing.size === 0 && !mayGoOn) return all;
      for (const key of this.#releasing) this.#release(key);
    }
    throw new InputError('The Workloads keep preempting each other, and the scheduler does not come to rest');
  }

  /** Reconciles a Workload until no write is left, as the manager does after its queue changes. */
  review(key: string): void {
    this.#backoffs.delete(key);
    while (this.#write(key));
  }

  #bringInNext(decision: Decision): void {
    const next = this.#nextAfter?.(decision.kind === 'preempt' ? decision.preemptor.key : decision.workload);
    if (!next || this.#joined.has(next)) return;
    this.#joined.add(next);
    if (!this.workloads.has(keyOf(next))) this.#store(next);
  }

  #stopPods(workload: Workload): Pod[] {
    if (this.#pods.size === 0) return [];
    const links = workloadLinksOf(workload);
    const pods = links.flatMap((link) => this.#pods.get(link) ?? []);
    for (const link of links) this.#pods.delete(link);
    for (const pod of pods) {
      this.scheduler.remove(pod, this.#now);
      this.#stopped.add(pod);
    }
    return pods;
  }

  #release(key: string): void {
    this.#stopPods(this.workload(key));
    if (!this.workload(key).spec.active) this.review(key);
    if (!this.#releasing.has(key)) return;
    const workload = this.workload(key);
    const isFinished = isTrue(workload, 'Finished');
    if (isTrue(workload, 'Evicted') && !isFinished) {
      this.#perform(releaseQuota(workload, this.#now));
      // Some evictions, such as for a check's retry, need one more write to requeue the Workload.
      if (!isTrue(this.workload(key), 'Requeued')) this.review(key);
      return;
    }
    // A Workload that is stopping without an eviction is about to be deleted.
    const conditions = isFinished
      ? workload.status?.conditions
      : withCondition(workload.status?.conditions, GONE, this.#now);
    this.#perform(clearRemainingPods({ ...workload, status: { ...workload.status, conditions } }, this.#now).effects);
  }

  /** The request for an earlier run's extension is removed first, in a write of its own. */
  #writeDecision(key: string): void {
    const hadAsked = this.workload(key).metadata.annotations?.[EXTENSION_ANNOTATION] !== undefined;
    if (this.#write(key) && hadAsked) this.#write(key);
  }

  #write(key: string): boolean {
    const workload = this.workload(key);
    const standing = this.scheduler.standingOf(key);
    if (!standing) return false;
    const context = {
      standing,
      configuration: this.configuration,
      hasManagedJob: isTrue(workload, PODS_REMAINING),
    };
    const { effects } = reconcileWorkload(workload, context, this.#now);
    this.#perform(effects, standing.reservation !== undefined);
    return effects.length > 0;
  }

  #perform(effects: readonly Effect[], starts = false): void {
    for (const effect of effects) {
      const workload = effect.object as Workload;
      if ('next' in effect) this.#store(effect.next as Workload);
      if (effect.verb !== 'applyStatus') continue;
      const status: Workload['status'] = { ...effect.status, reclaimablePods: workload.status?.reclaimablePods };
      if (starts) status.conditions = withCondition(status.conditions, PODS_READY, this.#now);
      this.#store({ ...workload, status });
    }
  }

  #store(workload: Workload): void {
    const { namespace = '' } = workload.metadata;
    if (!this.#namespaces.has(namespace)) this.apply(namespaceNamed(namespace));
    this.scheduler.upsert(workload, this.#now);
    const key = keyOf(workload);
    const isDone = isTrue(workload, 'Finished') && !holdsQuota(workload);
    if (isDone && !this.workloads.has(key)) return;
    this.workloads.set(key, workload);
    this.#dependents.add(workload);
    const requeueAt = workload.status?.requeueState?.requeueAt;
    if (!isDone && awaitsRelease(workload)) this.#releasing.add(key);
    else this.#releasing.delete(key);
    if (requeueAt && !isTrue(workload, 'QuotaReserved') && workload.spec.active)
      this.#backoffs.set(key, Date.parse(requeueAt));
    else this.#backoffs.delete(key);
  }
}

function awaitsRelease(workload: Workload): boolean {
  if (!isTrue(workload, 'QuotaReserved')) return false;
  const isDeactivated = !workload.spec.active && !isTrue(workload, 'Finished');
  return isDeactivated || isTrue(workload, 'Evicted') || remainingPodsOf(workload) === 'Stopping';
}

const GONE = { type: 'Finished', status: 'True', reason: 'Deleted', message: 'Its run was stopped for good' } as const;
const PODS_READY = { type: 'PodsReady', status: 'True', reason: 'Started', message: 'All Pods are ready' } as const;
