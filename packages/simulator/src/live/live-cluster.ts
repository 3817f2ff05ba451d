import { defined, holdsQuota, isTrue, keyOf, kinds } from '@sluice/api';
import type { Configuration, KubeObject, Workload } from '@sluice/api';
import { DeviceCharger, Scheduler, getOrCreate, sameJson, schedulerOptions, typeKey } from '@sluice/core/internal';
import { ascending, setOrDelete, type DeviceObject, type Kind, type SchedulerInput } from '@sluice/core/internal';
import { is, isWorkload, knownKindOf } from '../model/state.ts';

type Groups = Map<string, Set<Workload>>;

/** A copy of a cluster that its owner keeps up to date, indexed so that a question reads only what bears on it. */
export class LiveCluster {
  readonly configuration: Configuration;
  /** Never runs a cycle. It knows the order of each queue, and which Workloads are alike. */
  readonly scheduler: Scheduler;
  readonly #charger: DeviceCharger;
  /** By type, and then by key. */
  readonly #objects = new Map<string, Map<string, KubeObject>>();
  readonly #workloads = this.#ofType(kinds.Workload) as Map<string, Workload>;
  /** By ClusterQueue. */
  readonly #reserved: Groups = new Map();
  /** By the key of the LocalQueue. */
  readonly #waiting: Groups = new Map();
  /** The keys of Workloads, by their own UIDs and those of their owners. Most UIDs have one. */
  readonly #byUid = new Map<string, string | Set<string>>();
  #localQueuesOf: Map<string | undefined, string[]> | undefined;

  constructor(configuration: Configuration) {
    this.configuration = configuration;
    this.scheduler = new Scheduler(schedulerOptions(configuration));
    this.#charger = new DeviceCharger(configuration);
    this.scheduler.chargeWith(this.#charger);
  }

  /** Takes parsed objects that are new or changed, and the kinds and names of those that are gone. */
  update(changed: Iterable<KubeObject>, gone: Iterable<KubeObject>, now: number): void {
    for (const object of gone) this.#set(object, false, now);
    for (const object of changed) this.#set(object, true, now);
    this.scheduler.takeChanges();
  }

  get<T extends KubeObject>(kind: Kind<T>, key: string): T | undefined {
    return this.#ofType(kind).get(key) as T | undefined;
  }

  list<T extends KubeObject>(kind: Kind<T>): T[] {
    return [...this.#ofType(kind).values()] as T[];
  }

  /** All objects but those of these kinds. */
  allBut(types: readonly Kind[]): KubeObject[] {
    const skipped = new Set(types.map(typeKey));
    return [...this.#objects].flatMap(([type, objects]) => (skipped.has(type) ? [] : [...objects.values()]));
  }

  workload(key: string): Workload {
    return defined(this.#workloads.get(key), 'The scheduler knows a Workload that its cluster lacks');
  }

  /** The Workloads of a namespace that have one of these UIDs, or an owner that has. The oldest come first. */
  ownedBy(namespace: string, uids: readonly string[]): Workload[] {
    const keys = new Set(uids.flatMap((uid) => [...keysIn(this.#byUid.get(uid))]));
    return Array.from(keys, (key) => this.workload(key))
      .filter(({ metadata }) => metadata.namespace === namespace)
      .sort((a, b) => ascending(a.metadata.creationTimestamp ?? '', b.metadata.creationTimestamp ?? ''));
  }

  /** The Workloads that hold quota there. */
  reservedIn(clusterQueue: string): Workload[] {
    return [...(this.#reserved.get(clusterQueue) ?? [])];
  }

  /** The active Workloads that have no quota, in no order. Without a name, those that lead to no ClusterQueue. */
  waitingIn(clusterQueue: string | undefined): Workload[] {
    this.#localQueuesOf ??= Map.groupBy(this.#waiting.keys(), (key) => {
      const name = this.get(kinds.LocalQueue, key)?.spec.clusterQueue;
      return name && this.get(kinds.ClusterQueue, name)?.metadata.name;
    });
    const all: Workload[] = [];
    for (const key of this.#localQueuesOf.get(clusterQueue) ?? [])
      for (const workload of this.#waiting.get(key) ?? []) all.push(workload);
    return all;
  }

  #ofType(type: Pick<KubeObject, 'apiVersion' | 'kind'>): Map<string, KubeObject> {
    return getOrCreate(this.#objects, typeKey(type), () => new Map());
  }

  #set(object: KubeObject, exists: boolean, now: number): void {
    const [objects, key] = [this.#ofType(object), keyOf(object)];
    const old = objects.get(key);
    this.#localQueuesOf = undefined;
    if (old && isWorkload(old)) this.#index(old, false);
    if (old && (!exists || hasNewUsage(object, old))) this.#feed(old, false, now);
    if (!exists) return void objects.delete(key);
    objects.set(key, object);
    if (isWorkload(object)) this.#index(object, true);
    this.#feed(object, true, now);
  }

  #feed(object: KubeObject, exists: boolean, now: number): void {
    const feeds = knownKindOf(object)?.feeds;
    if (feeds === 'devices') this.scheduler.recharge(this.#charger.set(object as DeviceObject, exists));
    // Nodes and Pods do not change the order of a queue.
    else if (feeds && !knownKindOf(object)?.onDemand)
      this.scheduler[exists ? 'upsert' : 'remove'](object as SchedulerInput, now);
  }

  #index(workload: Workload, exists: boolean): void {
    const { metadata, spec, status } = workload;
    for (const { uid = '' } of [metadata, ...(metadata.ownerReferences ?? [])]) {
      const keys = keysIn(this.#byUid.get(uid));
      keys[exists ? 'add' : 'delete'](keyOf(workload));
      setOrDelete(this.#byUid, uid, keys.size > 1 ? keys : keys.values().next().value);
    }
    const holder = holdsQuota(workload) ? status?.admission?.clusterQueue : undefined;
    if (holder === undefined && (!spec.active || isTrue(workload, 'Finished'))) return;
    const groups = holder === undefined ? this.#waiting : this.#reserved;
    const key = holder ?? `${metadata.namespace}/${spec.queueName ?? ''}`;
    const group = getOrCreate(groups, key, () => new Set());
    if (exists) group.add(workload);
    else if (group.delete(workload) && group.size === 0) groups.delete(key);
  }
}

const keysIn = (keys: string | Set<string> | undefined): Set<string> =>
  typeof keys === 'string' ? new Set([keys]) : (keys ?? new Set());

const isLocalQueue = is(kinds.LocalQueue);

/** A scheduler reads the usage of admission fair sharing only from a LocalQueue that is new to it. */
const hasNewUsage = (object: KubeObject, old: KubeObject): boolean =>
  isLocalQueue(object) && isLocalQueue(old) && !sameJson(object.status?.fairSharing, old.status?.fairSharing);
