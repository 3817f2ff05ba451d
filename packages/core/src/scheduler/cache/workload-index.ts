import { policyBarrierOf } from '../model/time-limit.ts';
import { surplusOver, type Charge } from '../quota/flavor-resources.ts';
import { actualUsage } from '../quota/usage.ts';
import { isPending, isSelected } from './eligibility.ts';
import { isReserved, type WorkloadInfo, type ReservedWorkload } from '../model/workload-info.ts';
import { victimPriorityOf } from '../model/facts.ts';
import type { ChangeLog } from './change-log.ts';
import type { TopologyCache } from './topology-cache.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';

/**
 * The one way in which usage, room, counts and lines change: a Workload is taken out of all of them, edited, and filed
 * again by what it then is. So no transition needs a rule of its own.
 */
export class WorkloadIndex {
  readonly workloads = new Map<string, WorkloadInfo>();
  readonly namespaces = new Map<string, Readonly<Record<string, string>>>();
  /** Workloads that hold quota and whose Pods are not ready. */
  unready = 0;
  /** Told as a Workload is filed among its queue's holders, and as it is taken out. */
  onHolder: ((holder: ReservedWorkload, sign: 1 | -1) => void) | undefined;
  readonly #changeLog: ChangeLog;
  readonly #topology: TopologyCache;
  /** The slices that name each key as the one that they replace. */
  readonly #successors = new Map<string, Set<WorkloadInfo>>();

  constructor(changeLog: ChangeLog, topology: TopologyCache) {
    this.#changeLog = changeLog;
    this.#topology = topology;
  }

  /** `edit` may change the entries, what their places depend on, and whether they are in `entries`. */
  reindex(affected: Iterable<WorkloadInfo>, edit?: () => void): void {
    const workloads = [...affected];
    const before = workloads.map((workload) => ({
      pending: workload.localQueue.queue?.pending,
      replaces: workload.facts.replaces,
    }));
    for (const workload of workloads) this.#remove(workload);
    edit?.();
    for (const workload of workloads) if (this.workloads.get(workload.facts.key) === workload) this.#file(workload);
    for (const [index, workload] of workloads.entries()) {
      const { pending, replaces } = before[index]!;
      this.#topology.updateUsage(workload.facts.key, this.workloads.get(workload.facts.key));
      if (!workload.eqClass || workload.localQueue.queue?.pending !== pending) pending?.forget(workload);
      if (replaces) this.#recheck(replaces);
      if (workload.facts.replaces) this.#recheck(workload.facts.replaces);
    }
  }

  /** The slice whose quota the entry would take over in that queue. */
  predecessorOf(workload: WorkloadInfo, queue: ClusterQueueState): ReservedWorkload | undefined {
    const predecessor = workload.facts.replaces ? this.workloads.get(workload.facts.replaces) : undefined;
    const counts = isReserved(predecessor) && predecessor.role === 'holder' && predecessor.quota.queue === queue;
    return counts && !predecessor.isEvicted ? predecessor : undefined;
  }

  #file(workload: WorkloadInfo): void {
    const { facts, localQueue } = workload;
    localQueue.workloads.add(workload);
    if (facts.replaces)
      this.#successors.set(facts.replaces, (this.#successors.get(facts.replaces) ?? new Set()).add(workload));
    const successor = isReserved(workload) ? this.#successorOf(workload) : undefined;
    if (isReserved(workload)) workload.role = successor ? 'replaced' : 'holder';
    else workload.role = isPending(workload) ? 'pending' : 'none';
    workload.handover = successor?.unstoredAdmission && {
      admission: successor.unstoredAdmission,
      charges: successor.quota.charges,
    };
    this.#count(workload, 1);
    const { queue } = localQueue;
    if (workload.role !== 'pending' || facts.isInBackoff) return;
    if (isSelected(workload, queue!, this.namespaces) && !policyBarrierOf(workload, queue!.rules))
      queue!.pending.add(workload);
  }

  #remove(workload: WorkloadInfo): void {
    const { facts, localQueue } = workload;
    if (workload.eqClass) localQueue.queue!.pending.delete(workload);
    this.#count(workload, -1);
    workload.role = 'none';
    localQueue.workloads.delete(workload);
    const siblings = facts.replaces ? this.#successors.get(facts.replaces) : undefined;
    if (siblings?.delete(workload) && siblings.size === 0) this.#successors.delete(facts.replaces!);
  }

  #count(workload: WorkloadInfo, sign: 1 | -1): void {
    const { facts, localQueue, role } = workload;
    this.#changeLog.noteWorkload(workload);
    if (role === 'none') return;
    const queue = workload.queue!;
    this.#changeLog.noteQueue(queue);
    this.#changeLog.noteLocalQueue(localQueue);
    if (!isReserved(workload)) {
      queue.counts.pending += sign;
      localQueue.counts.pending += sign;
      return;
    }
    const charges = chargesOf(workload);
    queue.counts.countReserved(charges, facts.isAdmitted, sign);
    localQueue.counts.countReserved(charges, facts.isAdmitted, sign);
    actualUsage[sign > 0 ? 'add' : 'remove'](queue.node, charges);
    if (role === 'replaced') return;
    this.onHolder?.(workload, sign);
    if (facts.hasEnded) queue.ended[sign > 0 ? 'add' : 'delete'](workload);
    if (!facts.arePodsReady) this.unready += sign;
    const priority = victimPriorityOf(facts);
    const equals = queue.reserved.get(priority) ?? new Set();
    if (sign > 0) queue.reserved.set(priority, equals.add(workload));
    else if (equals.delete(workload) && equals.size === 0) queue.reserved.delete(priority);
  }

  /** The slice that is charged in this one's place, so that no decision sees both or neither. */
  #successorOf(holder: ReservedWorkload): ReservedWorkload | undefined {
    // An evicted one has handed nothing over, and its Pods are still stopping.
    if (holder.facts.isEvicted) return undefined;
    const successors = this.#successors.get(holder.facts.key)?.values().filter(isReserved);
    const successor = successors?.find(({ quota }) => quota.queue === holder.quota.queue);
    if (!successor) return undefined;
    // Slices that replace each other in a ring would all go uncharged.
    const earlier = new Set<WorkloadInfo>();
    for (let slice: WorkloadInfo | undefined = holder; slice; slice = this.workloads.get(slice.facts.replaces ?? '')) {
      if (earlier.has(slice)) return undefined;
      earlier.add(slice);
    }
    return successor;
  }

  #recheck(key: string): void {
    const workload = this.workloads.get(key);
    if (!isReserved(workload)) return;
    const successor = this.#successorOf(workload);
    const isCurrent =
      workload.role === (successor ? 'replaced' : 'holder') &&
      workload.handover?.admission === successor?.unstoredAdmission;
    if (!isCurrent) this.reindex([workload]);
  }
}

function chargesOf({ role, quota, handover }: ReservedWorkload): readonly Charge[] {
  if (role === 'holder') return quota.charges;
  return handover ? surplusOver(quota.charges, handover.charges) : [];
}
