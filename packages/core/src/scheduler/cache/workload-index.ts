import { defined } from '@sluice/api';
import { updateSet } from '../../base/maps.ts';
import type { Claim } from '../model/allocation.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import { firstAnswer, type Policies } from '../model/policies.ts';
import { isSameShape } from '../model/shapes.ts';
import {
  chargedTo,
  flavorHeldBy,
  isReserved,
  isShownPending,
  queueOf,
  type ReservedWorkload,
  type WorkloadInfo,
} from '../model/workload-info.ts';
import { actualUsage } from '../quota/usage.ts';
import type { AllocationCache } from './allocations.ts';
import type { ChangeLog } from './change-log.ts';
import { isPending, isSelected } from './eligibility.ts';
import type { TopologyCache } from './topology-cache.ts';

/**
 * The only writer of usage, node capacity, counts and the members of pending queues. A Workload is removed from all of
 * them, edited, and added again as what it then is. So no transition has a rule of its own that could leak quota.
 */
export class WorkloadIndex {
  readonly workloads = new Map<string, WorkloadInfo>();
  readonly namespaces = new Map<string, Readonly<Record<string, string>>>();
  /** Workloads to reindex before the next cycle, since an edit of another object bears on their requests or eligibility. */
  readonly outdated = new Set<WorkloadInfo>();
  /** Workloads that ask for more time, and have no answer yet. */
  readonly extending = new Set<WorkloadInfo>();
  /** How many Workloads hold quota while their Pods are not ready. */
  unready = 0;
  readonly #changeLog: ChangeLog;
  readonly #topology: TopologyCache;
  readonly #allocations: AllocationCache;
  readonly #policies: Policies;
  /** By the key of a slice of an elastic job, the slices that replace it. */
  readonly #successors = new Map<string, Set<WorkloadInfo>>();

  constructor(changeLog: ChangeLog, topology: TopologyCache, allocations: AllocationCache, policies: Policies) {
    this.#changeLog = changeLog;
    this.#topology = topology;
    this.#allocations = allocations;
    this.#policies = policies;
  }

  /** `edit` may change the Workloads, anything that their indexing depends on, and whether they are in `workloads`. */
  reindex(affected: Iterable<WorkloadInfo>, edit?: () => void): void {
    const before = Array.from(affected, (workload) => ({
      workload,
      pending: workload.localQueue.queue?.pending,
      replaces: workload.facts.replaces,
    }));
    for (const { workload } of before) this.#remove(workload);
    edit?.();
    for (const { workload } of before) {
      if (this.workloads.get(workload.facts.key) === workload) this.#add(workload);
      else this.#allocations.endClaim(workload);
    }
    for (const { workload, pending, replaces } of before) {
      this.#topology.updateUsage(workload.facts.key, this.workloads.get(workload.facts.key));
      this.#allocations.update(workload);
      if (!workload.subclass || workload.localQueue.queue?.pending !== pending) pending?.forget(workload);
      if (replaces) this.#recheck(replaces);
      if (workload.facts.replaces) this.#recheck(workload.facts.replaces);
      for (const policy of this.#policies.onIndexed) policy.onIndexed(workload);
    }
  }

  reindexLater(affected: Iterable<WorkloadInfo>): void {
    for (const workload of affected) this.outdated.add(workload);
  }

  /** The slice whose quota the Workload would take over in that queue. */
  predecessorOf(workload: WorkloadInfo, queue: ClusterQueueState): ReservedWorkload | undefined {
    const predecessor = workload.facts.replaces ? this.workloads.get(workload.facts.replaces) : undefined;
    const counts = isReserved(predecessor) && predecessor.role === 'reserved' && predecessor.quota.queue === queue;
    return counts && !predecessor.isEvicted ? predecessor : undefined;
  }

  #add(workload: WorkloadInfo): void {
    const { facts, localQueue } = workload;
    localQueue.workloads.add(workload);
    if (facts.replaces) updateSet(this.#successors, facts.replaces, workload, 1);
    const successor = isReserved(workload) ? this.#successorOf(workload) : undefined;
    if (isReserved(workload)) workload.role = successor ? 'replaced' : 'reserved';
    else workload.role = isPending(workload) ? 'pending' : 'none';
    workload.handover = successor?.unstoredAdmission && {
      admission: successor.unstoredAdmission,
      charges: successor.quota.charges,
    };
    this.#count(workload, 1);
    const queue = workload.role === 'pending' && !facts.isInBackoff ? queueOf(workload) : undefined;
    const isEligible = queue !== undefined && this.#isEligible(workload, queue);
    if (workload.claim && !(isEligible && isUnchanged(workload.claim))) this.#allocations.endClaim(workload);
    this.#countClaim(workload, 1);
    if (isEligible) workload.group = firstAnswer(this.#policies.groupOf, (each) => each.groupOf(workload, queue));
    else if (!isReserved(workload)) workload.group = undefined;
    if (isEligible && !workload.claim) queue.pending.add(workload);
    if (facts.askedExtension !== undefined && !workload.unstoredExtension) this.extending.add(workload);
  }

  #isEligible(workload: WorkloadInfo, queue: ClusterQueueState): boolean {
    workload.policyKey = '';
    for (const policy of this.#policies.filter) if (policy.filter(workload, queue)) return false;
    for (const policy of this.#policies.classKey) {
      const key = policy.classKey(workload, queue);
      if (key !== undefined) workload.policyKey += ` ${key}`;
    }
    return isSelected(workload, queue, this.namespaces);
  }

  #remove(workload: WorkloadInfo): void {
    const { facts, localQueue } = workload;
    if (workload.subclass) defined(localQueue.queue, 'A queued Workload has no ClusterQueue').pending.delete(workload);
    this.#count(workload, -1);
    this.#countClaim(workload, -1);
    if (facts.askedExtension !== undefined) this.extending.delete(workload);
    workload.role = 'none';
    localQueue.workloads.delete(workload);
    if (facts.replaces && this.#successors.has(facts.replaces))
      updateSet(this.#successors, facts.replaces, workload, -1);
  }

  #countClaim({ claim }: WorkloadInfo, sign: 1 | -1): void {
    if (claim) for (const policy of this.#policies.onClaim) policy.onClaim(claim, sign);
  }

  #count(workload: WorkloadInfo, sign: 1 | -1): void {
    const { facts, localQueue, role } = workload;
    this.#changeLog.noteWorkload(workload);
    if (role === 'none') return;
    const queue = queueOf(workload);
    this.#changeLog.noteQueue(queue);
    this.#changeLog.noteLocalQueue(localQueue);
    if (!isReserved(workload)) {
      if (!isShownPending(workload)) return;
      queue.counts.pending += sign;
      localQueue.counts.pending += sign;
      return;
    }
    const charges = chargedTo(workload);
    queue.counts.countReserved(charges, facts.isAdmitted, sign);
    localQueue.counts.countReserved(charges, facts.isAdmitted, sign);
    actualUsage[sign > 0 ? 'add' : 'remove'](queue.node, charges);
    if (role === 'replaced') return;
    for (const policy of this.#policies.onUsage) policy.onUsage(workload, sign);
    if (facts.hasEnded) queue.ended[sign > 0 ? 'add' : 'delete'](workload);
    if (!facts.arePodsReady) this.unready += sign;
    queue.reserved[sign > 0 ? 'add' : 'delete'](workload);
  }

  /** The slice that is charged in this one's place, so that no decision sees both or neither. */
  #successorOf(slice: ReservedWorkload): ReservedWorkload | undefined {
    if (slice.facts.parent) return this.#heirOf(slice, slice.facts.parent);
    // An evicted slice has handed nothing over, and its Pods are still stopping.
    if (slice.facts.isEvicted) return undefined;
    const successors = this.#successors.get(slice.facts.key)?.values().filter(isReserved);
    const successor = successors?.find(({ quota }) => quota.queue === slice.quota.queue);
    if (!successor) return undefined;
    // Slices that replace each other in a ring would all go uncharged.
    const seen = new Set<WorkloadInfo>();
    for (let older: WorkloadInfo | undefined = slice; older; older = this.workloads.get(older.facts.replaces ?? '')) {
      if (seen.has(older)) return undefined;
      seen.add(older);
    }
    return successor;
  }

  /** The parent of a variant, once it has taken over the variant's admission. */
  #heirOf({ facts }: WorkloadInfo, key: string): ReservedWorkload | undefined {
    const parent = this.workloads.get(key);
    return facts.isAdmitted && isReserved(parent) && flavorHeldBy(parent) === facts.onlyFlavor ? parent : undefined;
  }

  /** Reindexes a slice if its successor has got or lost its quota. */
  #recheck(key: string): void {
    const workload = this.workloads.get(key);
    if (!isReserved(workload)) return;
    const successor = this.#successorOf(workload);
    const isCurrent =
      workload.role === (successor ? 'replaced' : 'reserved') &&
      workload.handover?.admission === successor?.unstoredAdmission;
    if (!isCurrent) this.reindex([workload]);
  }
}

/** Whether a preemptor still asks for what it claimed, with the same rights. */
function isUnchanged({ preemptor: { facts, shape, placementKey, localQueue }, queue, basis }: Claim): boolean {
  const fields = ['priority', 'user', 'replaces', 'timeLimit', 'mustBeUnconstrained'] as const;
  return (
    localQueue.queue === queue &&
    placementKey === basis.placementKey &&
    isSameShape(shape, basis.shape) &&
    fields.every((field) => facts[field] === basis.facts[field])
  );
}
