import { assert } from '@sluice/api';
import { defined, findCondition, holdsQuota, isTrue, keyOf, type Admission, type Workload } from '@sluice/api';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import { factsOf, podSetQuotasOf, sameFacts, type WorkloadFacts } from '../model/facts.ts';
import type { SchedulerOptions } from '../model/options.ts';
import { Shapes, isSameShape, type Shape } from '../model/shapes.ts';
import { WorkloadInfo, type HeldQuota, type Inheritance, type PodSetQuota } from '../model/workload-info.ts';
import { sameCharges, totalOf } from '../quota/flavor-resources.ts';
import type { QueueCache } from './queue-cache.ts';
import type { WorkloadIndex } from './workload-index.ts';

/** Keeps each WorkloadInfo in step with its stored Workload, and with a reservation that is not stored yet. */
export class WorkloadCache {
  readonly shapes: Shapes;
  readonly #options: SchedulerOptions;
  readonly #index: WorkloadIndex;
  readonly #queueCache: QueueCache;

  constructor(options: SchedulerOptions, index: WorkloadIndex, queueCache: QueueCache) {
    this.shapes = new Shapes(options.charges);
    this.#options = options;
    this.#index = index;
    this.#queueCache = queueCache;
  }

  upsert(object: Workload, now: number): void {
    if (isTrue(object, 'Finished') && !holdsQuota(object)) return this.remove(keyOf(object));
    const facts = factsOf(object, this.#options);
    if (this.#index.workloads.get(facts.key)?.facts.uid !== facts.uid) this.remove(facts.key);
    const shape = this.shapes.acquireFor(object);
    const stored = this.#storedQuota(object, shape);
    const workload = this.#index.workloads.get(facts.key);
    if (workload) return this.#update(workload, facts, shape, stored, now);

    const created = new WorkloadInfo(
      facts,
      shape,
      this.#queueCache.localQueue(`${facts.namespace}/${facts.queueName}`),
    );
    created.quota = stored;
    created.isPenalized = stored !== undefined;
    this.#index.reindex([created], () => this.#index.workloads.set(facts.key, created));
    if (!facts.parent) this.#forgetPreemptions(created);
  }

  remove(key: string): void {
    const workload = this.#index.workloads.get(key);
    if (!workload) return;
    this.#dropPenalty(workload);
    this.#index.outdated.delete(workload);
    this.#index.reindex([workload], () => this.#index.workloads.delete(key));
    if (!workload.facts.parent) this.#forgetPreemptions(workload);
    this.shapes.release(workload.shape);
    this.#queueCache.prune(workload.localQueue, workload.quota?.queue);
  }

  /** Charges the quota at once, long before the admission is stored. */
  reserve(
    workload: WorkloadInfo,
    { queue, podSets }: Pick<HeldQuota, 'queue' | 'podSets'>,
    admission: Admission,
    now: number,
  ): void {
    const quota = heldQuotaOf(queue, podSets, now - (now % 1000));
    this.#index.reindex([workload], () => {
      workload.quota = quota;
      workload.unstoredAdmission = admission;
      workload.verdict = undefined;
    });
    if (!queue.pending.sharesByUsage || workload.isPenalized) return;
    workload.isPenalized = true;
    workload.localQueue.consumption?.penalize(workload.facts.key, quota.charges);
    workload.localQueue.updateUsage();
  }

  /** Reserves a variant's quota for its parent, which is then charged whatever becomes of the variant. */
  handOver(key: string, admission: Admission, checks: Inheritance['checks'], now: number): void {
    const variant = this.#index.workloads.get(key);
    const parent = this.#index.workloads.get(variant?.facts.parent ?? '');
    if (!variant?.storedQuota || variant.isEvicted || !parent || parent.quota) return;
    // The parent has lost this quota before it could use it, so whoever preempted it then has gained nothing.
    if (parent.inheritance?.variant === variant.facts.uid) this.#forgetPreemptions(parent);
    parent.inheritance = { variant: variant.facts.uid, checks };
    parent.isPenalized = true;
    this.reserve(parent, variant.storedQuota, admission, now);
    this.#index.reindex([variant]);
  }

  /** Takes back a reservation that can no longer be stored. */
  retract(workload: WorkloadInfo): void {
    if (!workload.unstoredAdmission) return;
    const { queue } = defined(workload.quota, 'A Workload has a reservation and holds no quota');
    this.#dropPenalty(workload);
    this.#index.reindex([workload], () => {
      workload.quota = workload.unstoredAdmission = workload.preemption = workload.eviction = undefined;
    });
    this.#queueCache.prune(undefined, queue);
  }

  /** Works out the requests of up to `most` outdated Workloads again, and reindexes them. */
  catchUp(most: number): void {
    for (const workload of this.#index.outdated.values().take(most)) {
      this.#index.outdated.delete(workload);
      const podSets = workload.shape.podSetInfos.map(({ podSet }) => podSet);
      const shape = this.shapes.acquire(podSets, workload.facts.namespace);
      this.shapes.release(workload.shape);
      this.#index.reindex([workload], () => (workload.shape = shape));
    }
  }

  /** Marks the Workloads whose charges have changed as outdated. */
  recharge(): void {
    const outdated = this.shapes.takeOutdated();
    if (outdated.size > 0)
      this.#index.reindexLater(this.#index.workloads.values().filter(({ shape }) => outdated.has(shape)));
  }

  #update(
    workload: WorkloadInfo,
    facts: WorkloadFacts,
    shape: Shape,
    stored: HeldQuota | undefined,
    now: number,
  ): void {
    const { localQueue, quota, unstoredAdmission } = workload;
    const isAlike = isSameShape(shape, workload.shape);
    // Each write is conditional on the version before this one, so an unstored admission is now ours to keep or drop.
    if (!stored && !(isAlike && wantsTheSame(workload.facts, facts))) this.retract(workload);
    this.shapes.release(workload.shape);
    const isUnchanged = shape === workload.shape && sameFacts(workload.facts, facts);
    if (isUnchanged && (stored ? !unstoredAdmission && isSameQuota(stored, quota) : unstoredAdmission || !quota))
      return;

    // In a preemption loop a Workload is only preempted and admitted again, so any other change is a real edit.
    // Deactivated variants come and go with each admission of their parent.
    const isEdit = !isAlike || facts.priority !== workload.facts.priority || !wantsTheSame(workload.facts, facts);
    if (isEdit && !(facts.parent && !workload.facts.isActive && !facts.isActive)) this.#forgetPreemptions(workload);
    this.#index.reindex([workload], () => {
      if (!isAlike || facts.queueName !== workload.facts.queueName || facts.isInBackoff) workload.verdict = undefined;
      if (facts.askedExtension !== workload.facts.askedExtension) workload.unstoredExtension = undefined;
      workload.facts = facts;
      workload.shape = shape;
      workload.localQueue = this.#queueCache.localQueue(`${facts.namespace}/${facts.queueName}`);
      if (!stored && workload.unstoredAdmission) return;
      workload.quota = stored;
      workload.unstoredAdmission = undefined;
      if (!stored || facts.isEvicted) workload.preemption = workload.eviction = undefined;
      if (stored) workload.verdict = undefined;
    });
    if (stored && unstoredAdmission && localQueue.consumption) {
      localQueue.consumption.confirm(facts.key, localQueue.held, now);
      localQueue.updateUsage();
    }
    this.#queueCache.prune(localQueue, quota?.queue);
  }

  #storedQuota(object: Workload, shape: Shape): HeldQuota | undefined {
    if (!holdsQuota(object)) return undefined;
    const [reserved, admission] = [findCondition(object, 'QuotaReserved'), object.status?.admission];
    assert(reserved && admission, 'A Workload holds quota without an admission');
    const podSets = podSetQuotasOf(admission, object, shape, this.#queueCache.flavorResources);
    return heldQuotaOf(
      this.#queueCache.queue(admission.clusterQueue),
      podSets,
      Date.parse(reserved.lastTransitionTime),
    );
  }

  #forgetPreemptions({ queue }: WorkloadInfo): void {
    if (queue?.tree.preemptions.clear()) queue.tree.noteChange();
  }

  #dropPenalty(workload: WorkloadInfo): void {
    if (!workload.localQueue.consumption?.dropPenalty(workload.facts.key)) return;
    workload.isPenalized = false;
    workload.localQueue.updateUsage();
  }
}

function heldQuotaOf(queue: ClusterQueueState, podSets: readonly PodSetQuota[], since: number): HeldQuota {
  return { queue, podSets, charges: totalOf(podSets.map(({ charges }) => charges)), since };
}

function isSameQuota(a: HeldQuota, b: HeldQuota | undefined): boolean {
  return a.queue === b?.queue && a.since === b.since && sameCharges(a.charges, b.charges);
}

/** Whether a Workload still wants the quota that it was given. */
function wantsTheSame(
  old: WorkloadFacts,
  {
    user,
    queueName,
    replaces,
    timeLimit,
    isActive,
    isOnHold,
    gates,
    unmetDependencies,
    lacksPods,
    isInBackoff,
  }: WorkloadFacts,
): boolean {
  return (
    user === old.user &&
    queueName === old.queueName &&
    replaces === old.replaces &&
    timeLimit === old.timeLimit &&
    isActive &&
    !(isOnHold || gates || unmetDependencies || lacksPods || isInBackoff)
  );
}
