import type { Admission } from '@sluice/api';
import type { EquivalenceClass } from './pending-queue.ts';
import type { Charge } from '../quota/flavor-resources.ts';
import type { Shape } from './shapes.ts';
import type { WorkloadFacts } from './facts.ts';
import type { LocalQueueState } from './local-queue.ts';
import type { ClusterQueueState } from './cluster-queue.ts';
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
  /** The total of the allotments. */
  readonly charges: readonly Charge[];
  /** When it was reserved, in the whole seconds that are stored. */
  readonly since: number;
}

/** What a slice takes over from its predecessor with an admission that is not stored yet. */
export interface Handover {
  readonly admission: Admission;
  readonly charges: readonly Charge[];
}

/** An unfinished Workload. Only `Filing.refile` may change what its place depends on. */
export class WorkloadInfo {
  facts: WorkloadFacts;
  shape: Shape;
  /** See `PlacementKeys`. */
  placementKey = '';
  localQueue: LocalQueueState;
  quota: HeldQuota | undefined = undefined;

  /** Decisions that the stored Workload does not show yet. */
  unstoredAdmission: Admission | undefined = undefined;
  preemption: Preemption | undefined = undefined;
  verdict: Verdict | undefined = undefined;
  /** The keys of those that it has preempted since it last had quota. */
  displaced: Set<string> | undefined = undefined;
  /** Admission fair sharing charges a Workload its penalty once. */
  isPenalized = false;

  /** Where it is filed. */
  role: 'none' | 'pending' | 'holder' | 'replaced' = 'none';
  /** That write may yet fail, so a replaced slice keeps the rest of its quota and room meanwhile. */
  handover: Handover | undefined = undefined;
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

  get isEvicted(): boolean {
    return this.preemption !== undefined || (this.facts.isEvicted && !this.unstoredAdmission);
  }
}

export type ReservedWorkload = WorkloadInfo & { readonly quota: HeldQuota };

export const isReserved = (workload: WorkloadInfo | undefined): workload is ReservedWorkload =>
  workload?.quota !== undefined;
