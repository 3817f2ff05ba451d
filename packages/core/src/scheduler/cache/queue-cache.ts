import {
  Keys,
  type PreemptionConfig,
  defined,
  isTrue,
  type AdmissionCheck,
  type ClusterQueue,
  type Cohort,
  type LocalQueue,
  type QueuePolicy,
  type ResourceFlavor,
  type ResourceGroup,
  type Topology,
} from '@sluice/api';
import { sameJson } from '../../base/json.ts';
import { getOrCreate, setOrDelete } from '../../base/maps.ts';
import { clusterQueueCondition } from '../model/active-condition.ts';
import { ClusterQueueState, type FlavorTopology } from '../model/cluster-queue.ts';
import { Consumption } from '../model/consumption.ts';
import { LocalQueueState } from '../model/local-queue.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { Policies } from '../model/policies.ts';
import type { QueueSettings } from '../model/policy.ts';
import { TreeState } from '../model/tree-state.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import { FlavorResources } from '../quota/flavor-resources.ts';
import { CohortForest } from '../quota/forest.ts';
import type { Tree } from '../quota/tree.ts';
import type { NodeCapacity } from '../topology/nodes/capacity.ts';
import type { ChangeLog } from './change-log.ts';
import type { PolicyCache } from './policy-cache.ts';
import type { WorkloadIndex } from './workload-index.ts';

/** The queues, and all that they refer to. Setting an object to undefined removes it. */
export class QueueCache {
  readonly flavorResources = new FlavorResources();
  readonly forest = new CohortForest(this.flavorResources);
  readonly queues = new Map<string, ClusterQueueState>();
  readonly localQueues = new Map<string, LocalQueueState>();
  readonly flavors = new Map<string, ResourceFlavor>();
  readonly checks = new Map<string, AdmissionCheck>();
  readonly #cohorts = new Map<string, Cohort>();
  readonly #topologies = new Map<string, Topology>();
  readonly #preemptionConfigs = new Map<string, PreemptionConfig>();
  /** Queues whose own settings have changed since the last `settle`. Their peers need only be woken. */
  readonly #edited = new Set<ClusterQueueState>();
  readonly #options: SchedulerOptions;
  readonly #index: WorkloadIndex;
  readonly #changeLog: ChangeLog;
  readonly #capacity: NodeCapacity;
  readonly #queuePolicies: PolicyCache;
  readonly #policies: Policies;

  constructor(
    options: SchedulerOptions,
    index: WorkloadIndex,
    changeLog: ChangeLog,
    capacity: NodeCapacity,
    queuePolicies: PolicyCache,
    policies: Policies,
  ) {
    this.#options = options;
    this.#index = index;
    this.#changeLog = changeLog;
    this.#capacity = capacity;
    this.#queuePolicies = queuePolicies;
    this.#policies = policies;
  }

  queue(name: string): ClusterQueueState {
    return getOrCreate(this.queues, name, () => new ClusterQueueState(name));
  }

  localQueue(key: string): LocalQueueState {
    return getOrCreate(this.localQueues, key, () => new LocalQueueState(key));
  }

  has({ kind, name }: QueuePolicy['spec']['targetRef']): boolean {
    return kind === 'Cohort' ? this.forest.cohorts.has(name) : this.queues.get(name)?.object !== undefined;
  }

  workloadsIn(namespace: string): WorkloadInfo[] {
    const localQueues = this.localQueues.values().filter(({ key }) => key.startsWith(`${namespace}/`));
    return localQueues.flatMap(({ workloads }) => workloads).toArray();
  }

  /** Drops the state of queues that do not exist, once nothing names them. */
  prune(localQueue: LocalQueueState | undefined, queue: ClusterQueueState | undefined): void {
    if (localQueue && !localQueue.object && localQueue.workloads.size === 0) this.localQueues.delete(localQueue.key);
    if (queue && !queue.object && queue.localQueues.size + queue.counts.reserving === 0) this.queues.delete(queue.name);
  }

  setClusterQueue(name: string, object: ClusterQueue | undefined): void {
    const queue = this.queue(name);
    const resourceGroups = this.#groupsOf(object);
    const isSameToRules = !this.#options.preemptionRules || sameJson(readByRules(queue.object), readByRules(object));
    const isSame = isSameToRules && isSameQueue(queue.object, object) && sameJson(queue.resourceGroups, resourceGroups);
    queue.object = object;
    if (!isSame) {
      const { cohortName, fairSharing, admissionScope } = queue.spec;
      queue.resourceGroups = resourceGroups;
      this.#edited.add(queue);
      this.forest.setSpec(
        queue.node,
        object && { parentName: cohortName, resourceGroups, weight: fairSharing?.weight },
      );
      const isUsageBased = admissionScope?.admissionMode === 'UsageBasedAdmissionFairSharing';
      const sharesByUsage = isUsageBased && this.#options.admissionFairSharing !== undefined;
      if (sharesByUsage === queue.pending.sharesByUsage) this.#index.reindexLater(workloadsOf(queue));
      else this.#index.reindex(workloadsOf(queue), () => (queue.pending.sharesByUsage = sharesByUsage));
      for (const localQueue of queue.localQueues) this.#changeLog.noteLocalQueue(localQueue);
    }
    this.prune(undefined, queue);
  }

  setPreemptionConfig(name: string, object: PreemptionConfig | undefined): void {
    if (!this.#options.preemptionRules || sameJson(this.#preemptionConfigs.get(name)?.spec, object?.spec)) return;
    setOrDelete(this.#preemptionConfigs, name, object);
    const namesIt = (queue: ClusterQueueState): boolean => preemptionConfigOf(queue.object) === name;
    this.rebuildWhere(namesIt);
    for (const queue of this.queues.values().filter(namesIt)) this.#index.reindexLater(workloadsOf(queue));
  }

  setCohort(name: string, object: Cohort | undefined): void {
    const old = this.#cohorts.get(name);
    setOrDelete(this.#cohorts, name, object);
    const resourceGroups = this.#groupsOf(object);
    if (sameJson(old?.spec, object?.spec) && sameJson(this.#groupsOf(old), resourceGroups)) return;
    const { parentName, fairSharing } = object?.spec ?? {};
    this.forest.setSpec(
      this.forest.cohort(name),
      object && { parentName, resourceGroups, weight: fairSharing?.weight },
    );
  }

  setLocalQueue(key: string, object: LocalQueue | undefined, now: number): void {
    const localQueue = this.localQueue(key);
    const { object: old, queue: oldQueue } = localQueue;
    if (isSameQueue(old, object)) {
      localQueue.object = object;
    } else {
      // Pending Workloads must leave a ClusterQueue while they can still reach it.
      const leaves = oldQueue !== undefined && oldQueue.name !== object?.spec.clusterQueue;
      if (!leaves) this.#index.reindexLater(localQueue.workloads);
      this.#index.reindex(leaves ? localQueue.workloads : [], () => {
        localQueue.object = object;
        oldQueue?.localQueues.delete(localQueue);
        localQueue.queue = object && this.queue(object.spec.clusterQueue);
        localQueue.queue?.localQueues.add(localQueue);
        const sharing = this.#options.admissionFairSharing;
        if (sharing && object && old?.metadata.uid !== (object.metadata.uid ?? '')) {
          localQueue.consumption = new Consumption(
            sharing,
            object.status?.fairSharing?.admissionFairSharingStatus,
            now,
          );
        }
        localQueue.updateUsage();
      });
      this.#changeLog.noteLocalQueue(localQueue);
    }
    this.prune(localQueue, oldQueue);
  }

  setFlavor(name: string, object: ResourceFlavor | undefined): void {
    if (sameJson(this.flavors.get(name)?.spec, object?.spec)) return;
    setOrDelete(this.flavors, name, object);
    this.#noteFlavor(name);
  }

  setTopology(name: string, object: Topology | undefined): void {
    if (sameJson(this.#topologies.get(name)?.spec, object?.spec)) return;
    setOrDelete(this.#topologies, name, object);
    for (const flavor of this.flavors.keys()) if (this.#topologyNameOf(flavor) === name) this.#noteFlavor(flavor);
  }

  lacksTopology(flavor: string): boolean {
    return this.#topologyNameOf(flavor) !== undefined && !this.#capacity.tree(flavor);
  }

  setCheck(name: string, object: AdmissionCheck | undefined): void {
    const old = this.checks.get(name);
    setOrDelete(this.checks, name, object);
    if (sameJson(old?.spec, object?.spec) && isTrue(old, 'Active') === isTrue(object, 'Active')) return;
    this.rebuildWhere(
      ({ spec }) => spec.admissionChecksStrategy?.admissionChecks.some((rule) => rule.name === name) ?? false,
    );
  }

  sampleUsage(now: number): void {
    for (const localQueue of this.localQueues.values()) {
      if (!localQueue.consumption || !localQueue.queue) continue;
      localQueue.consumption.sample(localQueue.held, now);
      localQueue.updateUsage();
      this.#changeLog.noteLocalQueue(localQueue);
      this.#changeLog.retry(localQueue.queue);
    }
  }

  /** Asks the policies for every queue's settings again. */
  updateSettings(): void {
    for (const queue of this.queues.values()) this.#updateSettingsOf(queue);
  }

  /** Has the next `settle` rebuild the trees of these queues. */
  rebuildWhere(isAffected: (queue: ClusterQueueState) => boolean): void {
    for (const queue of this.queues.values().filter(isAffected)) {
      this.#edited.add(queue);
      this.forest.mark(queue.node);
    }
  }

  /** Has the next `settle` rebuild the tree of a ClusterQueue or Cohort, if there is one of that name. */
  rebuild({ kind, name }: QueuePolicy['spec']['targetRef']): void {
    const node = kind === 'Cohort' ? this.forest.cohorts.get(name) : this.queues.get(name)?.node;
    if (node) this.forest.mark(node);
  }

  /** Brings all that is derived from settings up to date, and wakes every Workload that they bear on. */
  settle(): void {
    if (this.forest.isSettled) return;
    for (const tree of this.forest.rebuild()) {
      const peers = tree.nodes.flatMap((node) => {
        if (node.kind === 'Cohort') this.#changeLog.changes.cohorts.add(node.name);
        const queue = this.queues.get(node.name);
        return queue?.node === node ? [queue] : [];
      });
      for (const policy of this.#policies.onTreeRebuilt) policy.onTreeRebuilt(tree);
      const state = new TreeState(peers, this.#options.fairSharing !== undefined);
      for (const queue of peers) queue.tree = state;
      for (const queue of peers) {
        if (this.#edited.has(queue) || queue.treeFault !== tree.fault) this.#refresh(queue, tree);
        this.#updateSettingsOf(queue);
        queue.pending.wake();
        this.#changeLog.noteQueue(queue);
      }
    }
    this.#edited.clear();
  }

  #refresh(queue: ClusterQueueState, tree: Tree): void {
    const condition = queue.object && clusterQueueCondition(queue.object, flavorNamesOf(queue), tree, this);
    if (!sameJson(condition, queue.activeCondition)) {
      for (const localQueue of queue.localQueues) this.#changeLog.noteLocalQueue(localQueue);
      for (const workload of workloadsOf(queue)) this.#changeLog.noteWorkload(workload);
    }
    queue.activeCondition = condition;
    queue.treeFault = tree.fault;
    queue.preemptionConfig = this.#preemptionConfigs.get(preemptionConfigOf(queue.object));
    const admitsConcurrently = this.#admitsConcurrently(queue);
    if (admitsConcurrently !== queue.admitsConcurrently) this.#index.reindexLater(workloadsOf(queue));
    queue.admitsConcurrently = admitsConcurrently;
    queue.covered = new Set(queue.resourceGroups.flatMap(({ coveredResources }) => coveredResources));
    queue.groups = (queue.isActive ? queue.resourceGroups : []).map(({ coveredResources, flavors }) => ({
      resources: coveredResources,
      flavors: flavors.map(({ name }) => ({
        object: defined(this.flavors.get(name), 'An active ClusterQueue names a missing flavor'),
        flavorResources: new Map(
          coveredResources.map((resource) => [resource, this.flavorResources.of(name, resource)]),
        ),
      })),
    }));
    queue.topologies = this.#topologiesOf(queue);
    queue.impliesTopology =
      queue.topologies.size > 0 && flavorNamesOf(queue).every((name) => queue.topologies.has(name));
  }

  /** A variant has no job that MultiKueue could dispatch. */
  #admitsConcurrently({ spec }: ClusterQueueState): boolean {
    if (!this.#options.variants || !spec.concurrentAdmissionPolicy) return false;
    const checks = spec.admissionChecksStrategy?.admissionChecks ?? [];
    return !checks.some(({ name }) => this.checks.get(name)?.spec.controllerName === Keys.multiKueue);
  }

  #updateSettingsOf(queue: ClusterQueueState): void {
    const above = this.#queuePolicies.above(queue.node);
    const settings: QueueSettings = {};
    if (above.length > 0)
      for (const policy of this.#policies.settingsFrom) Object.assign(settings, policy.settingsFrom(above));
    if (sameJson(settings, queue.settings)) return;
    // Policies count a running Workload or a claim by its queue's settings, so it must be taken out under the old ones.
    const counted = [...queue.reserved, ...queue.claims.values().map(({ preemptor }) => preemptor)];
    this.#index.reindex(counted, () => (queue.settings = settings));
    this.#index.reindexLater(workloadsOf(queue));
  }

  #noteFlavor(flavor: string): void {
    const { nodeLabels = {}, tolerations = [] } = this.flavors.get(flavor)?.spec ?? {};
    const levels = this.#topologies
      .get(this.#topologyNameOf(flavor) ?? '')
      ?.spec.levels.map(({ nodeLabel }) => nodeLabel);
    this.#capacity.setFlavor(flavor, levels && { flavor, levels, nodeLabels, tolerations });
    this.rebuildWhere((queue) => flavorNamesOf(queue).includes(flavor));
  }

  #topologyNameOf(flavor: string): string | undefined {
    return this.#options.topology.enabled ? this.flavors.get(flavor)?.spec.topologyName : undefined;
  }

  #topologiesOf(queue: ClusterQueueState): Map<string, FlavorTopology> {
    const delaying = (queue.spec.admissionChecksStrategy?.admissionChecks ?? []).filter(({ name }) => {
      const controller = this.checks.get(name)?.spec.controllerName;
      return controller === Keys.provisioningRequest || controller === Keys.multiKueue;
    });
    const topologyOf = (flavor: string): FlavorTopology => ({
      levels: this.#capacity.tree(flavor)?.spec.levels,
      isDelayed: delaying.some(({ onFlavors = [] }) => onFlavors.length === 0 || onFlavors.includes(flavor)),
    });
    const flavors = flavorNamesOf(queue).filter((flavor) => this.#topologyNameOf(flavor) !== undefined);
    return new Map(flavors.map((flavor) => [flavor, topologyOf(flavor)]));
  }

  #groupsOf(object: ClusterQueue | Cohort | undefined): readonly ResourceGroup[] {
    const effective = this.#options.effectiveQuotas ? object?.status?.effectiveQuotas : undefined;
    return (effective ?? object?.spec)?.resourceGroups ?? [];
  }
}

/** Most updates of a queue are our own writes of its status. */
function isSameQueue<T extends ClusterQueue | LocalQueue>(a: T | undefined, b: T | undefined): boolean {
  const { uid, deletionTimestamp } = a?.metadata ?? {};
  return uid === b?.metadata.uid && deletionTimestamp === b?.metadata.deletionTimestamp && sameJson(a?.spec, b?.spec);
}

const preemptionConfigOf = (queue: ClusterQueue | undefined): string =>
  queue?.metadata.annotations?.[Keys.preemptionConfigName] ?? '';

const readByRules = (queue: ClusterQueue | undefined): unknown => [preemptionConfigOf(queue), queue?.metadata.labels];

const flavorNamesOf = ({ resourceGroups }: ClusterQueueState): string[] =>
  resourceGroups.flatMap(({ flavors }) => flavors.map(({ name }) => name));

/** The Workloads that hold its quota, or whose LocalQueue leads to it. */
export function workloadsOf({ localQueues, reserved }: ClusterQueueState): Set<WorkloadInfo> {
  const sets = [...localQueues.values().map(({ workloads }) => workloads), reserved];
  return new Set(sets.values().flatMap((members) => members));
}
