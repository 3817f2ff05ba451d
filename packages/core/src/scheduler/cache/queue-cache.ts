import { isTrue, keyOf, Keys } from '@sluice/api';
import type {
  AdmissionCheck,
  ClusterQueue,
  Cohort,
  LocalQueue,
  QueuePolicy,
  ResourceFlavor,
  ResourceGroup,
  Topology,
} from '@sluice/api';
import { Consumption } from '../model/consumption.ts';
import { sameJson } from '../../base/json.ts';
import { Policies } from './policy-cache.ts';
import { Repeats } from '../model/preemption-history.ts';
import { Forest } from '../quota/forest.ts';
import { Pairs } from '../quota/flavor-resources.ts';
import type { Tree } from '../quota/tree.ts';
import type { Room } from '../topology/nodes/capacity.ts';
import { clusterQueueActivity } from '../model/active-condition.ts';
import type { Entry } from '../model/workload-info.ts';
import { Feeder } from '../model/local-queue.ts';
import type { Filing } from './workload-index.ts';
import type { Journal } from './change-log.ts';
import type { SchedulerOptions } from '../model/options.ts';
import { Queue, type FlavorTopology } from '../model/cluster-queue.ts';

/** The queues, and all that they refer to. Setting an object to undefined removes it. */
export class Directory {
  readonly pairs = new Pairs();
  readonly forest = new Forest(this.pairs);
  readonly queues = new Map<string, Queue>();
  readonly feeders = new Map<string, Feeder>();
  readonly flavors = new Map<string, ResourceFlavor>();
  readonly checks = new Map<string, AdmissionCheck>();
  readonly policies: Policies;
  readonly #cohorts = new Map<string, Cohort>();
  readonly #topologies = new Map<string, Topology>();
  /** Queues whose own settings have changed since the last `settle`. Their peers need only be woken. */
  readonly #restated = new Set<Queue>();
  readonly #options: SchedulerOptions;
  readonly #filing: Filing;
  readonly #journal: Journal;
  readonly #room: Room;

  constructor(options: SchedulerOptions, filing: Filing, journal: Journal, room: Room) {
    this.#room = room;
    this.#options = options;
    this.#filing = filing;
    this.#journal = journal;
    this.policies = new Policies(this.queues, filing.entries, journal);
    filing.onHolder = (holder, sign) => this.policies.commitments.count(holder, sign);
  }

  queue(name: string): Queue {
    if (!this.queues.has(name)) this.queues.set(name, new Queue(name));
    return this.queues.get(name)!;
  }

  feeder(key: string): Feeder {
    if (!this.feeders.has(key)) this.feeders.set(key, new Feeder(key));
    return this.feeders.get(key)!;
  }

  entriesIn(namespace: string): Entry[] {
    const feeders = this.feeders.values().filter(({ key }) => key.startsWith(`${namespace}/`));
    return feeders.flatMap(({ members }) => members).toArray();
  }

  /** Drops the records of queues that do not exist, once nothing names them. */
  prune(feeder: Feeder | undefined, queue: Queue | undefined): void {
    if (feeder && !feeder.object && feeder.members.size === 0) this.feeders.delete(feeder.key);
    if (queue && !queue.object && queue.feeders.size + queue.tally.reserving === 0) this.queues.delete(queue.name);
  }

  setClusterQueue(name: string, object: ClusterQueue | undefined): void {
    const queue = this.queue(name);
    const resourceGroups = this.#groupsOf(object);
    const isSame = isSameQueue(queue.object, object) && sameJson(queue.resourceGroups, resourceGroups);
    queue.object = object;
    if (!isSame) {
      const { cohortName, fairSharing, admissionScope } = queue.spec;
      queue.resourceGroups = resourceGroups;
      this.#restated.add(queue);
      this.forest.state(queue.node, object && { parentName: cohortName, resourceGroups, weight: fairSharing?.weight });
      const isUsageBased = admissionScope?.admissionMode === 'UsageBasedAdmissionFairSharing';
      this.#filing.refile(membersOf(queue), () => {
        queue.line.sharesByUsage = isUsageBased && this.#options.admissionFairSharing !== undefined;
      });
      for (const feeder of queue.feeders) this.#journal.noteFeeder(feeder);
    }
    this.prune(undefined, queue);
  }

  setCohort(name: string, object: Cohort | undefined): void {
    const old = this.#cohorts.get(name);
    store(this.#cohorts, name, object);
    const resourceGroups = this.#groupsOf(object);
    if (sameJson(old?.spec, object?.spec) && sameJson(this.#groupsOf(old), resourceGroups)) return;
    const { parentName, fairSharing } = object?.spec ?? {};
    this.forest.state(this.forest.cohort(name), object && { parentName, resourceGroups, weight: fairSharing?.weight });
  }

  setLocalQueue(identity: LocalQueue, object: LocalQueue | undefined, now: number): void {
    const feeder = this.feeder(keyOf(identity));
    const { object: old, queue: oldQueue } = feeder;
    if (isSameQueue(old, object)) {
      feeder.object = object;
    } else {
      this.#filing.refile(feeder.members, () => {
        feeder.object = object;
        oldQueue?.feeders.delete(feeder);
        feeder.queue = object && this.queue(object.spec.clusterQueue);
        feeder.queue?.feeders.add(feeder);
        const sharing = this.#options.admissionFairSharing;
        if (sharing && object && old?.metadata.uid !== (object.metadata.uid ?? '')) {
          feeder.consumption = new Consumption(sharing, object.status?.fairSharing?.admissionFairSharingStatus, now);
        }
        feeder.weigh();
      });
      this.#journal.noteFeeder(feeder);
    }
    this.prune(feeder, oldQueue);
  }

  setFlavor(name: string, object: ResourceFlavor | undefined): void {
    if (sameJson(this.flavors.get(name)?.spec, object?.spec)) return;
    store(this.flavors, name, object);
    this.#noteFlavor(name);
  }

  setTopology(name: string, object: Topology | undefined): void {
    if (sameJson(this.#topologies.get(name)?.spec, object?.spec)) return;
    store(this.#topologies, name, object);
    for (const flavor of this.flavors.keys()) if (this.#topologyNameOf(flavor) === name) this.#noteFlavor(flavor);
  }

  lacksTopology(flavor: string): boolean {
    return this.#topologyNameOf(flavor) !== undefined && !this.#room.tree(flavor);
  }

  setCheck(name: string, object: AdmissionCheck | undefined): void {
    const old = this.checks.get(name);
    store(this.checks, name, object);
    if (sameJson(old?.spec, object?.spec) && isTrue(old, 'Active') === isTrue(object, 'Active')) return;
    this.markWhere(
      ({ spec }) => spec.admissionChecksStrategy?.admissionChecks.some((rule) => rule.name === name) ?? false,
    );
  }

  setPolicy(name: string, object: QueuePolicy | undefined, now: number): void {
    if (this.policies.set(name, object, now)) this.markWhere(() => true);
  }

  /** As `settle`, with all that the passing of time has changed. */
  advance(now: number): void {
    this.settle();
    if (!this.policies.advance(now)) return;
    for (const queue of this.queues.values()) this.#applyRules(queue);
  }

  /** Has the trees of these queues looked at afresh. */
  markWhere(isAffected: (queue: Queue) => boolean): void {
    for (const queue of this.queues.values().filter(isAffected)) {
      this.#restated.add(queue);
      this.forest.mark(queue.node);
    }
  }

  /** Brings all that is derived from settings up to date, and wakes every Workload that they bear on. */
  settle(): void {
    if (this.forest.isSettled) return;
    for (const tree of this.forest.settle()) {
      const peers = tree.nodes.flatMap((node) => {
        if (node.kind === 'Cohort') this.#journal.changes.cohorts.add(node.name);
        const queue = this.queues.get(node.name);
        return queue?.node === node ? [queue] : [];
      });
      this.policies.cover(tree);
      const repeats = new Repeats();
      for (const queue of peers) {
        if (this.#restated.has(queue) || queue.treeFault !== tree.fault) this.#refresh(queue, tree);
        Object.assign(queue, { peers, repeats });
        this.#applyRules(queue);
        queue.line.wake();
        this.#journal.noteQueue(queue);
      }
    }
    this.#restated.clear();
  }

  #refresh(queue: Queue, tree: Tree): void {
    const activity = queue.object && clusterQueueActivity(queue.object, flavorNamesOf(queue), tree, this);
    if (!sameJson(activity, queue.activity)) {
      for (const feeder of queue.feeders) this.#journal.noteFeeder(feeder);
      for (const entry of membersOf(queue)) this.#journal.noteWorkload(entry);
    }
    queue.activity = activity;
    queue.treeFault = tree.fault;
    queue.covered = new Set(queue.resourceGroups.flatMap(({ coveredResources }) => coveredResources));
    queue.groups = (queue.isActive ? queue.resourceGroups : []).map(({ coveredResources, flavors }) => ({
      resources: coveredResources,
      offers: flavors.map(({ name }) => ({
        flavor: this.flavors.get(name)!,
        pairs: new Map(coveredResources.map((resource) => [resource, this.pairs.of(name, resource)])),
      })),
    }));
    queue.topologies = this.#topologiesOf(queue);
    queue.impliesTopology =
      queue.topologies.size > 0 && flavorNamesOf(queue).every((name) => queue.topologies.has(name));
  }

  #applyRules(queue: Queue): void {
    const rules = this.policies.rulesFor(queue.node);
    if (!sameJson(rules, queue.rules)) this.#filing.refile(membersOf(queue), () => (queue.rules = rules));
  }

  #noteFlavor(flavor: string): void {
    const { nodeLabels = {}, tolerations = [] } = this.flavors.get(flavor)?.spec ?? {};
    const levels = this.#topologies
      .get(this.#topologyNameOf(flavor) ?? '')
      ?.spec.levels.map(({ nodeLabel }) => nodeLabel);
    this.#room.setFlavor(flavor, levels && { flavor, levels, nodeLabels, tolerations });
    this.markWhere((queue) => flavorNamesOf(queue).includes(flavor));
  }

  #topologyNameOf(flavor: string): string | undefined {
    return this.#options.topology.enabled ? this.flavors.get(flavor)?.spec.topologyName : undefined;
  }

  #topologiesOf(queue: Queue): Map<string, FlavorTopology> {
    const delaying = (queue.spec.admissionChecksStrategy?.admissionChecks ?? []).filter(({ name }) => {
      const controller = this.checks.get(name)?.spec.controllerName;
      return controller === Keys.provisioningRequest || controller === Keys.multiKueue;
    });
    const topologyOf = (flavor: string): FlavorTopology => ({
      levels: this.#room.tree(flavor)?.spec.levels,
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

const flavorNamesOf = ({ resourceGroups }: Queue): string[] =>
  resourceGroups.flatMap(({ flavors }) => flavors.map(({ name }) => name));

/** The Workloads that hold its quota, or whose LocalQueue leads to it. */
function membersOf({ feeders, holders }: Queue): Set<Entry> {
  const sets = [...feeders.values().map(({ members }) => members), ...holders.values()];
  return new Set(sets.values().flatMap((members) => members));
}

function store<T>(objects: Map<string, T>, name: string, object: T | undefined): void {
  if (object) objects.set(name, object);
  else objects.delete(name);
}
