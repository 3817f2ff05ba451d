// What the scheduler tells the rest of Sluice. A Workload or LocalQueue is named by its key, `namespace/name`.
import type {
  Admission,
  AdmissionCheckState,
  ClusterQueue,
  Extension,
  FlavorUsage,
  LocalQueue,
  PodSetRequest,
  ResourceList,
} from '@sluice/api';
import type { SecondPassStatus } from '../topology/repair/second-pass.ts';
import type { Uncharged } from './shapes.ts';
import type { Verdict } from './waiting-reasons.ts';

export type PreemptionReason =
  | 'InClusterQueue'
  | 'InCohortReclamation'
  | 'InCohortReclaimWhileBorrowing'
  | 'InCohortFairSharing'
  | 'ConfigurablePreemption';

export interface Preemption {
  readonly reason: PreemptionReason;
  /** The PreemptionConfig whose rule chose the victim. */
  readonly config?: string;
  readonly preemptor: { readonly key: string; readonly uid: string; readonly clusterQueue: string };
}

/** The reason of an eviction for the window of a Reservation. */
export const FOR_RESERVATION = 'Reservation';

/** A policy stops a Workload, which is then requeued. These become its condition `Evicted`. */
export interface Eviction {
  readonly reason: string;
  readonly message: string;
}

export type Decision =
  | { readonly kind: 'reserve'; readonly workload: string; readonly admission: Admission }
  | ({ readonly kind: 'preempt'; readonly workload: string } & Preemption)
  | ({ readonly kind: 'evict'; readonly workload: string } & Eviction);

/** A Workload's queues, where they exist. The ClusterQueue is that of its admission, if it has quota. */
export interface QueueFacts {
  readonly localQueue?: LocalQueue;
  readonly clusterQueue?: ClusterQueue;
}

/** What the scheduler knows of an unfinished Workload beyond the stored object. */
export interface Standing {
  /** Quota that it was given, and that the stored Workload does not show yet. */
  readonly reservation?: Admission;
  /** An eviction that the stored Workload does not show yet. */
  readonly preemption?: Preemption;
  readonly eviction?: Eviction;
  /** What is to become of its nodes, if it holds quota on a topology. */
  readonly secondPass?: SecondPassStatus;
  /** The time limit in force while it holds quota: its own, or else the default of a QueuePolicy. */
  readonly timeLimitSeconds?: number;
  /** Whether a policy could change that limit later, unless it is recorded on the Workload. */
  readonly lacksLimitRecord?: boolean;
  /** The answer to a request for more time, which the stored Workload does not show yet. */
  readonly extension?: Extension;
  /** Why it has no quota. One that is in a backoff, or has not been tried yet, has none. */
  readonly verdict?: Verdict;
  /** Set while its charge is not known, whatever else keeps it from quota. */
  readonly uncharged?: Uncharged;
  /** Its `status.resourceRequests`, when the verdict comes from trying to admit them. */
  readonly requests?: PodSetRequest[];
  /** Whether its variants get quota and run admission checks in its place. */
  readonly hasVariants?: boolean;
  /** With a `reservation` that it has from a variant, the results of that one's checks. */
  readonly inheritedChecks?: AdmissionCheckState[];
  readonly queue: QueueFacts;
}

/** All whose standing or report may differ from before. */
export interface Changes {
  readonly workloads: Set<string>;
  readonly clusterQueues: Set<string>;
  readonly localQueues: Set<string>;
  readonly cohorts: Set<string>;
}

/** The `Active` condition of a queue. */
export interface ActiveCondition {
  readonly status: 'True' | 'False';
  readonly reason: string;
  readonly message: string;
}

/** An infinite share is 2^63 − 1, which a JavaScript number cannot hold. */
export interface ShareReport {
  readonly weightedShare: bigint;
}

interface QueueReport {
  readonly active: ActiveCondition;
  readonly pendingWorkloads: number;
  readonly reservingWorkloads: number;
  readonly admittedWorkloads: number;
  readonly flavorsReservation: FlavorUsage[];
  readonly flavorsUsage: FlavorUsage[];
}

export interface ClusterQueueReport extends QueueReport {
  readonly fairSharing?: ShareReport;
}

export interface LocalQueueReport extends QueueReport {
  readonly fairSharing?: ShareReport & {
    readonly admissionFairSharingStatus: { readonly consumedResources: ResourceList; readonly lastUpdate: string };
  };
}

export interface CohortReport {
  readonly fairSharing?: ShareReport;
}
