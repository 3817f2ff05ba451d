import { defined, type Admission } from '@sluice/api';
import type { Charge } from '../quota/flavor-resources.ts';
import { UsageOverlay, type Usage } from '../quota/usage.ts';
import type { ClusterQueueState } from './cluster-queue.ts';
import type { WorkloadFacts } from './facts.ts';
import type { LocalQueueState } from './local-queue.ts';
import type { EquivalenceClass } from './pending-queue.ts';
import type { Shape } from './shapes.ts';
import type { Preemption } from './standing.ts';
import type { Verdict } from './waiting-reasons.ts';

/** The quota of one pod set. */
export interface PodSetQuota {
  readonly name: string;
  readonly count: number;
  readonly charges: readonly Charge[];
}

/** The quota of a Workload, whether it is stored yet or not. */
export interface HeldQuota {
  readonly queue: ClusterQueueState;
  readonly podSets: readonly PodSetQuota[];
  /** The total of the pod sets. */
  readonly charges: readonly Charge[];
  /** When it was reserved, in the whole seconds that are stored. */
  readonly since: number;
}

/** What a slice takes over from its predecessor with an admission that is not stored yet. */
export interface Handover {
  readonly admission: Admission;
  readonly charges: readonly Charge[];
}

/** An unfinished Workload. Only `WorkloadIndex.reindex` may change what its usage or its place in a queue depends on. */
export class WorkloadInfo {
  facts: WorkloadFacts;
  shape: Shape;
  /** See `PlacementKeys`. */
  placementKey = '';
  /** See `PolicyHooks.classKey`. */
  policyKey = '';
  localQueue: LocalQueueState;
  quota: HeldQuota | undefined = undefined;

  /** Decisions that the stored Workload does not show yet. */
  unstoredAdmission: Admission | undefined = undefined;
  preemption: Preemption | undefined = undefined;
  verdict: Verdict | undefined = undefined;
  /** The keys of those that it has preempted since it last had quota. */
  preempted: Set<string> | undefined = undefined;
  /** Admission fair sharing charges a Workload its penalty once. */
  isPenalized = false;

  /** How it is counted. A `replaced` slice of an elastic job has handed its quota to the next slice. */
  role: 'none' | 'pending' | 'reserved' | 'replaced' = 'none';
  /** The successor's write may yet fail, so a replaced slice keeps the rest of its quota and nodes meanwhile. */
  handover: Handover | undefined = undefined;
  /** Set while it is in a pending queue. */
  eqClass: EquivalenceClass | undefined = undefined;
  heapIndex = 0;

  constructor(facts: WorkloadFacts, shape: Shape, localQueue: LocalQueueState) {
    this.facts = facts;
    this.shape = shape;
    this.localQueue = localQueue;
  }

  /** Where it holds quota, or else would get it. */
  get queue(): ClusterQueueState | undefined {
    return this.quota?.queue ?? this.localQueue.queue;
  }

  /** Its quota, unless that is not stored yet. */
  get storedQuota(): HeldQuota | undefined {
    return this.unstoredAdmission ? undefined : this.quota;
  }

  get isEvicted(): boolean {
    return this.preemption !== undefined || (this.facts.isEvicted && !this.unstoredAdmission);
  }
}

export type ReservedWorkload = WorkloadInfo & { readonly quota: HeldQuota };

export const isReserved = (workload: WorkloadInfo | undefined): workload is ReservedWorkload =>
  workload?.quota !== undefined;

export const queueOf = ({ queue }: WorkloadInfo): ClusterQueueState =>
  defined(queue, 'A Workload that is pending or holds quota has no ClusterQueue');

export const eqClassOf = ({ eqClass }: WorkloadInfo): EquivalenceClass =>
  defined(eqClass, 'A Workload is treated as queued, and is in no pending queue');

/** The usage that would be left with these Workloads gone. */
export function usageWithout(base: Usage, gone: Iterable<ReservedWorkload>): UsageOverlay {
  const usage = new UsageOverlay(base);
  for (const { quota } of gone) usage.remove(quota.queue.node, quota.charges);
  return usage;
}
