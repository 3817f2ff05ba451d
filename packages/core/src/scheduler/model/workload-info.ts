import { defined, type Admission, type AdmissionCheckState, type Extension } from '@sluice/api';
import { surplusOver, type Charge } from '../quota/flavor-resources.ts';
import type { Allocation, Claim } from './allocation.ts';
import type { ClusterQueueState } from './cluster-queue.ts';
import type { EquivalenceClass, Subclass } from './equivalence-class.ts';
import type { WorkloadFacts } from './facts.ts';
import type { LocalQueueState } from './local-queue.ts';
import type { PendingGroup } from './pending-group.ts';
import type { Shape } from './shapes.ts';
import type { Eviction, Preemption } from './standing.ts';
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

/** What a parent has last taken over from a variant, besides its admission. */
export interface Inheritance {
  /** The variant's UID. */
  readonly variant: string;
  readonly checks: AdmissionCheckState[];
}

/** An unfinished Workload. Only `WorkloadIndex.reindex` may change what its usage or its place in a queue depends on. */
export class WorkloadInfo {
  facts: WorkloadFacts;
  shape: Shape;
  /** See `PlacementKeys`. */
  placementKey = '';
  /** See `PolicyHooks.classKey`. */
  policyKey = '';
  /** See `PolicyHooks.groupOf`. With quota, it has the one that it waited in. */
  group: PendingGroup | undefined = undefined;
  localQueue: LocalQueueState;
  quota: HeldQuota | undefined = undefined;

  /** Decisions that the stored Workload does not show yet. */
  unstoredAdmission: Admission | undefined = undefined;
  unstoredExtension: Extension | undefined = undefined;
  inheritance: Inheritance | undefined = undefined;
  preemption: Preemption | undefined = undefined;
  eviction: Eviction | undefined = undefined;
  verdict: Verdict | undefined = undefined;
  /** While it waits for its victims. It is then in no pending queue. */
  claim: Claim | undefined = undefined;
  /** While it is leaving: the claims that count on it. */
  claimedBy: Set<Claim> | undefined = undefined;
  /** After a search that used up its steps, the time before which it gets only a short one. */
  fullSearchAt = 0;
  /** Admission fair sharing charges a Workload its penalty once. */
  isPenalized = false;

  /** How it is counted. A `replaced` slice of an elastic job has handed its quota to the next slice. */
  role: 'none' | 'pending' | 'reserved' | 'replaced' = 'none';
  /** The successor's write may yet fail, so a replaced slice keeps the rest of its quota and nodes meanwhile. */
  handover: Handover | undefined = undefined;
  allocation: Allocation | undefined = undefined;
  /** Whether the allocation is listed for victim searches. */
  isCandidate = false;
  /** Set while it is in a pending queue. */
  subclass: Subclass | undefined = undefined;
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

  /** Set while it is in a pending queue, and its group does not bar it. */
  get eqClass(): EquivalenceClass | undefined {
    return this.subclass?.eqClass;
  }

  /** See `PendingGroup.rankIn`. */
  get rank(): number {
    return this.group && this.queue ? this.group.rankIn(this.queue) : 0;
  }

  /** Its quota, unless that is not stored yet. */
  get storedQuota(): HeldQuota | undefined {
    return this.unstoredAdmission ? undefined : this.quota;
  }

  get isEvicted(): boolean {
    return (this.preemption ?? this.eviction) !== undefined || (this.facts.isEvicted && !this.unstoredAdmission);
  }
}

export type ReservedWorkload = WorkloadInfo & { readonly quota: HeldQuota };

export const isReserved = (workload: WorkloadInfo | undefined): workload is ReservedWorkload =>
  workload?.quota !== undefined;

export const queueOf = ({ queue }: WorkloadInfo): ClusterQueueState =>
  defined(queue, 'A Workload that is pending or holds quota has no ClusterQueue');

export const subclassOf = ({ subclass }: WorkloadInfo): Subclass =>
  defined(subclass, 'A Workload is treated as queued, and is in no pending queue');

export const eqClassOf = ({ eqClass }: WorkloadInfo): EquivalenceClass =>
  defined(eqClass, 'A Workload is treated as competing, and is in no class');

/** What counts against its queue. A replaced slice is charged only what it has not handed over. */
export function chargedTo({ role, quota, handover }: ReservedWorkload): readonly Charge[] {
  if (role === 'reserved') return quota.charges;
  return handover ? surplusOver(quota.charges, handover.charges) : [];
}

/** Whether it was preempted and is still leaving, and no claim counts on it. That is so after a restart. */
export const isUnclaimedVictim = ({ facts, preemption, isEvicted, claimedBy }: WorkloadInfo): boolean =>
  isEvicted && !claimedBy && (facts.isPreempted || preemption !== undefined);

export const hasVariants = ({ facts, queue }: WorkloadInfo): boolean =>
  facts.mayHaveVariants && queue?.admitsConcurrently === true;

/** Whether statuses, metrics and lists count it as pending. A job counts once, however many variants it has. */
export const isShownPending = ({ role, facts }: WorkloadInfo): boolean => role === 'pending' && !facts.parent;

/** The flavor of its quota, in a queue with one resource group. */
export const flavorHeldBy = ({ quota }: WorkloadInfo): string | undefined => quota?.charges[0]?.flavorResource.flavor;
