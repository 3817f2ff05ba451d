import { isHandedOver, keyOf, variantOf, type InputOf, type QueuePolicy, type Workload } from '@sluice/api';
import { sameJson } from '../../base/json.ts';
import { setOrDelete } from '../../base/maps.ts';
import type { AdmissionAttempt } from '../model/attempt.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { SchedulerOptions } from '../model/options.ts';
import { byHook, NO_POLICIES, type Policies } from '../model/policies.ts';
import type { Policy, PolicyHost } from '../model/policy.ts';
import type { Decision } from '../model/standing.ts';
import { Steps } from '../model/steps.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import { plannedUsage } from '../quota/usage.ts';
import { boundPodOf } from '../topology/nodes/pods.ts';
import { AllocationCache } from './allocations.ts';
import { ChangeLog } from './change-log.ts';
import { Claims } from './claims.ts';
import { PolicyCache } from './policy-cache.ts';
import { QueueCache, workloadsOf } from './queue-cache.ts';
import { TopologyCache } from './topology-cache.ts';
import { TopologySync } from './topology-sync.ts';
import { WorkloadCache } from './workload-cache.ts';
import { WorkloadIndex } from './workload-index.ts';

/** The objects that the Scheduler reads. */
export type SchedulerInput = InputOf<'scheduler'>;

/** An edit that bears on more Workloads than this is applied over several calls of `cycle`, which each stay short. */
const REINDEXED_AT_ONCE = 1000;
const NONE: readonly never[] = [];

/** All of the Scheduler's state. It hands each stored object to the part that keeps its kind. */
export class Cache {
  readonly changeLog = new ChangeLog();
  readonly queuePolicies = new PolicyCache();
  readonly policies: Policies;
  readonly topology: TopologyCache;
  readonly index: WorkloadIndex;
  readonly queueCache: QueueCache;
  readonly workloadCache: WorkloadCache;
  readonly claims: Claims;
  readonly steps = new Steps();
  readonly topologySync: TopologySync;
  readonly #options: SchedulerOptions;

  constructor(options: SchedulerOptions, definitions: readonly Pick<Policy, 'create'>[]) {
    const { changeLog, queuePolicies } = this;
    // The parts call the policies, and the policies read the parts, so the lists are filled last.
    const policies = (this.policies = { ...NO_POLICIES });
    this.#options = options;
    this.topology = new TopologyCache(options.topology);
    const allocations = new AllocationCache(changeLog, this.topology.capacity, policies);
    this.index = new WorkloadIndex(changeLog, this.topology, allocations, policies);
    this.claims = new Claims(this.index, allocations);
    this.queueCache = new QueueCache(options, this.index, changeLog, this.topology.capacity, queuePolicies, policies);
    this.workloadCache = new WorkloadCache(options, this.index, this.queueCache);
    this.topologySync = new TopologySync(this.topology, this.index, this.queueCache, changeLog);
    const host: PolicyHost = {
      options,
      queues: this.queueCache.queues,
      workloads: this.index.workloads,
      capacity: this.topology.capacity,
      has: (target) => this.queueCache.has(target),
      rebuild: (target) => this.queueCache.rebuild(target),
      reclassify: (queue) => this.index.reindexLater(workloadsOf(queue)),
      policiesAbove: (node) => queuePolicies.above(node),
      attemptFor: (workload, queue, now) => this.attemptFor(workload, queue, now),
      predecessorOf: (workload, queue) => this.index.predecessorOf(workload, queue),
      retry: (queue, time) => (time === undefined ? changeLog.retry(queue) : changeLog.setTimer(queue, time)),
      reindex: (workloads) => this.index.reindexLater(workloads),
      refresh(queue) {
        queue.tree.borrowers.touch(queue);
        changeLog.noteQueue(queue);
        changeLog.retry(queue);
      },
    };
    Object.assign(policies, byHook(definitions.map((definition) => definition.create(host))));
  }

  get wakeAt(): number {
    const ofPolicies = this.policies.wakeAt.map((policy) => policy.wakeAt());
    return Math.min(this.topology.wakeAt, this.changeLog.nextTimer, ...ofPolicies);
  }

  /** An attempt against the planned usage and node capacity. */
  attemptFor(workload: WorkloadInfo, queue: ClusterQueueState, now: number): AdmissionAttempt {
    const [{ nodes, placementCache }, options, policies] = [this.topology, this.#options, this.policies];
    const [predecessor, steps] = [this.index.predecessorOf(workload, queue), this.steps];
    return { workload, queue, usage: plannedUsage, nodes, placementCache, options, policies, predecessor, now, steps };
  }

  set(object: SchedulerInput, exists: boolean, now: number): void {
    for (const policy of this.policies.onTime) policy.onTime(now);
    const { queueCache, workloadCache, topology } = this;
    const { name, namespace = '' } = object.metadata;
    const present = <T>(value: T): T | undefined => (exists ? value : undefined);
    switch (object.kind) {
      case 'Workload':
        return this.#setWorkload(object, exists && this.#counts(object), now);
      case 'ClusterQueue':
        return queueCache.setClusterQueue(name, present(object));
      case 'LocalQueue':
        return queueCache.setLocalQueue(keyOf(object), present(object), now);
      case 'Cohort':
        return queueCache.setCohort(name, present(object));
      case 'ResourceFlavor':
        return queueCache.setFlavor(name, present(object));
      case 'QueuePolicy':
        return this.#setQueuePolicy(name, present(object), now);
      case 'Reservation':
        return this.policies.onReservation.forEach((policy) => policy.onReservation(name, present(object), now));
      case 'PreemptionConfig':
        return queueCache.setPreemptionConfig(name, present(object));
      case 'Topology':
        return queueCache.setTopology(name, present(object));
      case 'Node':
        return this.topologySync.setNode(name, present(object));
      case 'Pod':
        return topology.setPod(keyOf(object), exists ? boundPodOf(object) : undefined);
      case 'PersistentVolume':
        return topology.capacity.volumes.setVolume(object, exists);
      case 'PersistentVolumeClaim':
        return topology.capacity.volumes.setClaim(object, exists);
      case 'ResourceClaim':
        return topology.capacity.devices.setClaim(object, exists);
      case 'AdmissionCheck':
        return queueCache.setCheck(name, present(object));
      case 'Namespace':
        return this.#setNamespace(name, present(object.metadata.labels ?? {}));
      case 'LimitRange':
        workloadCache.shapes.setLimitRange(namespace, name, present(object));
        return this.index.reindexLater(queueCache.workloadsIn(namespace));
      case 'RuntimeClass':
        workloadCache.shapes.setRuntimeClass(name, present(object));
        return this.index.reindexLater(this.index.workloads.values().filter((workload) => runsIn(workload, name)));
    }
  }

  /** Catches up on the work that changes put off, so that a burst of them causes it once. */
  settle(): void {
    this.workloadCache.recharge();
    this.queueCache.settle();
    const { size } = this.index.outdated;
    if (size > 0 && size <= REINDEXED_AT_ONCE) this.workloadCache.catchUp(size);
    this.topology.settle();
    for (const policy of this.policies.settle) policy.settle();
  }

  /** Counts some of the devices that have changed as resources of their nodes. Returns whether there were any. */
  syncDevices(): boolean {
    return this.topology.capacity.devices.catchUp(this.workloadCache.shapes.charger?.supplies);
  }

  /** Does a part of what was too much for `settle`. Returns whether it must be called again before a decision. */
  catchUp(): boolean {
    if (this.syncDevices()) return true;
    if (this.index.outdated.size === 0) return this.policies.catchUp.some((policy) => policy.catchUp());
    this.workloadCache.catchUp(REINDEXED_AT_ONCE);
    return true;
  }

  /** Applies what the passing of time has changed. */
  advance(now: number): void {
    this.queueCache.settle();
    for (const policy of this.policies.onTime) policy.onTime(now);
    this.changeLog.fireTimers(now);
    if (this.policies.beforeCycle.filter((policy) => policy.beforeCycle(now)).length > 0)
      this.queueCache.updateSettings();
    this.topologySync.requeueAffected(now);
  }

  /** Carries out the evictions that the policies ask for now. */
  evict(now: number): Decision[] | undefined {
    let decisions: Decision[] | undefined;
    for (const policy of this.policies.evictions) {
      for (const { workload, reason, message } of policy.evictions(now) ?? NONE) {
        this.index.reindex([workload], () => (workload.eviction = { reason, message }));
        (decisions ??= []).push({ kind: 'evict', workload: workload.facts.key, reason, message });
        this.changeLog.attempts++;
      }
    }
    return decisions;
  }

  /** A variant counts only while it competes in the place of its parent. */
  #counts(workload: Workload): boolean {
    return !variantOf(workload) || (this.#options.variants === true && !isHandedOver(workload));
  }

  #setWorkload(object: Workload, exists: boolean, now: number): void {
    const key = keyOf(object);
    const before = this.index.workloads.get(key)?.storedQuota;
    this.topology.setWorkload(key, exists ? object : undefined, now);
    if (exists) this.workloadCache.upsert(object, now);
    else this.workloadCache.remove(key);
    const workload = this.index.workloads.get(key);
    this.topology.updateUsage(key, workload);
    if (workload) this.topologySync.placementKeys.update(workload);
    const change = { object, exists, before, after: workload?.storedQuota };
    for (const policy of this.policies.onWorkload) policy.onWorkload(change, now);
  }

  #setQueuePolicy(name: string, object: QueuePolicy | undefined, now: number): void {
    const { queuePolicies, queueCache } = this;
    const { oldest } = queuePolicies;
    if (queuePolicies.set(name, object)) queueCache.rebuildWhere(() => true);
    for (const policy of this.policies.onQueuePolicy) policy.onQueuePolicy(name, object, now);
    if (queuePolicies.oldest >= oldest) return;
    for (const workload of queueCache.queues.values().flatMap((queue) => queue.reserved))
      if (queuePolicies.lacksLimitRecord(workload)) this.changeLog.noteWorkload(workload);
  }

  #setNamespace(name: string, labels: Record<string, string> | undefined): void {
    const { namespaces } = this.index;
    if (sameJson(namespaces.get(name), labels)) return;
    this.topology.capacity.setNamespace(name, labels);
    setOrDelete(namespaces, name, labels);
    this.index.reindexLater(this.queueCache.workloadsIn(name));
  }
}

const runsIn = ({ shape }: WorkloadInfo, runtimeClass: string): boolean =>
  shape.podSetInfos.some(({ podSet }) => podSet.template.spec?.runtimeClassName === runtimeClass);
