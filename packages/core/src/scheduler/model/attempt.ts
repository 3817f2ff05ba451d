// The input and the result of trying to admit one Workload. The functions that do it are in `../admission`.
import type { Charge, FlavorResource } from '../quota/flavor-resources.ts';
import type { Usage } from '../quota/usage.ts';
import type { NodeUsage } from '../topology/nodes/usage.ts';
import type { PlacementContext } from '../topology/placement/place.ts';
import type { PodSetToPlace } from '../topology/placement/pod-set.ts';
import type { Allocation } from './allocation.ts';
import type { ClusterQueueState, QueueFlavor } from './cluster-queue.ts';
import type { FitFailure } from './fit-failure.ts';
import type { SchedulerOptions } from './options.ts';
import type { PlacementCache } from './placement-cache.ts';
import type { Policies } from './policies.ts';
import type { PreemptionReason } from './standing.ts';
import type { Steps } from './steps.ts';
import type { Verdict } from './waiting-reasons.ts';
import type { PodSetQuota, ReservedWorkload, WorkloadInfo } from './workload-info.ts';

/** All that `nominate` reads. A copy with another `usage` and `nodes` asks what would happen then. */
export interface AdmissionAttempt {
  readonly workload: WorkloadInfo;
  readonly queue: ClusterQueueState;
  readonly usage: Usage;
  /** Free node capacity, with the same Workloads removed as in `usage`. */
  readonly nodes: PlacementContext;
  /** Cached placement results. Valid only against real capacity, so leave it out when `nodes` is changed. */
  readonly placementCache?: PlacementCache;
  readonly options: SchedulerOptions;
  readonly policies: Policies;
  readonly now: number;
  /** Set if `usage` and `nodes` are those of a later time. */
  readonly startsAt?: number;
  readonly steps: Steps;
  /** The slice of an elastic job that the Workload would replace. */
  readonly predecessor?: ReservedWorkload;
  /** Workloads that `usage` no longer counts, and that so cannot be victims. */
  readonly gone?: ReadonlySet<WorkloadInfo>;
  /** Asks only whether it fits without preemption. */
  readonly withoutPreemption?: boolean;
  /** In the second search, the one flavor that each flavor scan may take. */
  readonly chosenFlavors?: readonly QueueFlavor[];
}

export type AttemptFor = (workload: WorkloadInfo, queue: ClusterQueueState) => AdmissionAttempt;

/** The flavors of every pod set of a Workload. */
export interface Assignment {
  /** In the order of the spec. */
  readonly podSets: readonly PodSetQuota[];
  /** What the Workload adds to its ClusterQueue's usage. */
  readonly request: readonly Charge[];
  /** The height of the highest Cohort that it borrows from, or 0. */
  readonly level: number;
  /** The resources that it can get only by preempting. */
  readonly contested: readonly FlavorResource[];
  /** Why it does not fit without preemption. Absent if it does. */
  readonly fitFailure?: FitFailure;
  /** Absent unless a flavor has a topology. */
  readonly topology?: TopologyPlan;
}

/** The part of an assignment that concerns nodes. */
export interface TopologyPlan {
  readonly toPlace: readonly PodSetToPlace[];
  /** Where those go: on nodes that are free or that its victims free. If it has none, on a cluster without Workloads. */
  readonly taken: NodeUsage;
  /** The pod sets that are placed only after their admission checks. */
  readonly delayed: readonly string[];
  /** Adds the nodes that an elastic job keeps from the slice that it replaces. */
  readonly merge?: (taken: NodeUsage) => NodeUsage;
}

export interface Victim {
  /** That of a Workload that holds quota, or of a preemptor that loses its claim. */
  readonly allocation: Allocation;
  readonly reason: PreemptionReason;
}

/** For each flavor scan of an attempt, in order, the index of the flavor at which it starts. */
export type ScanStarts = readonly number[];

/** What a Workload could get if no other were waiting. */
export interface Nomination {
  /** Absent if no preemption could make it fit. */
  readonly assignment?: Assignment;
  readonly victims: readonly Victim[];
  /** Why it can neither have quota nor preempt for it. */
  readonly verdict?: Verdict;
  /** Whether that verdict is a policy's veto. */
  readonly isVetoed?: boolean;
  /** Whether the veto is of these flavors only. */
  readonly mayFitElsewhere?: boolean;
  /** Where its flavor scans resume if this nomination comes to nothing. */
  readonly next: ScanStarts;
}

/** The Workload that competes for its ClusterQueue in one cycle. */
export interface Head {
  readonly attempt: AdmissionAttempt;
  readonly nomination: Nomination & { readonly assignment: Assignment };
}

export const podCountsOf = ({ podSets }: Assignment): number[] => podSets.map(({ count }) => count);
