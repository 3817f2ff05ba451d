// The hooks through which a policy changes decisions. Each policy is a folder of `../policies`, and is listed in its `index.ts`.
import { durationOf, type QueuePolicy, type QueuePolicySpec, type QueuePolicyStatus, type Workload } from '@sluice/api';
import type { PreemptionRule, Reservation, ReservationStatus } from '@sluice/api';
import type { QuotaNode, Tree } from '../quota/tree.ts';
import type { NodeCapacity } from '../topology/nodes/capacity.ts';
import type { NodeRules } from '../topology/nodes/eligibility.ts';
import type { Allocation, Claim } from './allocation.ts';
import type { AdmissionAttempt, Assignment, Head, Nomination, Victim } from './attempt.ts';
import type { ClusterQueueState } from './cluster-queue.ts';
import type { EquivalenceClass } from './equivalence-class.ts';
import type { SchedulerOptions } from './options.ts';
import type { PendingGroup } from './pending-group.ts';
import type { RetryCondition } from './retry-condition.ts';
import type { Eviction } from './standing.ts';
import type { Verdict, WaitingReasons } from './waiting-reasons.ts';
import type { HeldQuota, ReservedWorkload, WorkloadInfo } from './workload-info.ts';

/** `Own` are the verdicts that the policy adds to `VerdictData`. */
export interface Policy<Own extends Verdict = never> {
  readonly reasons: WaitingReasons<Own>;
  /** Called once for each Scheduler. A policy keeps its state in this closure. */
  create(host: PolicyHost): PolicyHooks;
}

/**
 * What the QueuePolicies above a ClusterQueue add up to, as plain data. A policy adds its own fields by declaration merging.
 * When any changes, the queue's Workloads are filtered and tried again.
 */
export interface QueueSettings {
  /** In milliseconds. A run whose limit is not recorded has this one if it was admitted at `since` or later. */
  readonly defaultTimeLimit?: { readonly limit: number; readonly since: number };
  /** Lets Workloads pass a head that does not fit, even under StrictFIFO. */
  readonly ignoresStrictFifo?: boolean;
}

/** What a policy may read and ask for. */
export interface PolicyHost {
  readonly options: SchedulerOptions;
  readonly queues: ReadonlyMap<string, ClusterQueueState>;
  readonly workloads: ReadonlyMap<string, WorkloadInfo>;
  readonly capacity: NodeCapacity;
  /** Whether that ClusterQueue or Cohort exists. */
  has(target: QueuePolicySpec['targetRef']): boolean;
  /** The QueuePolicies that apply to a ClusterQueue or Cohort, the nearest first. */
  policiesAbove(node: QuotaNode): readonly QueuePolicy[];
  attemptFor(workload: WorkloadInfo, queue: ClusterQueueState, now: number): AdmissionAttempt;
  /** The slice of an elastic job whose quota the Workload would take over. */
  predecessorOf(this: void, workload: WorkloadInfo, queue: ClusterQueueState): ReservedWorkload | undefined;
  /** Asks for another cycle on the queue's tree: at that time, or by default at once. */
  retry(queue: ClusterQueueState, time?: number): void;
  /** As `retry`, and has the status of the queue and its Cohorts written anew. */
  refresh(queue: ClusterQueueState): void;
  /** Has these Workloads indexed, and so filtered, again before the next decision. */
  reindex(this: void, workloads: Iterable<WorkloadInfo>): void;
  /** Has the target's tree rebuilt before it is next read, and all its Workloads tried again. */
  rebuild(target: QueuePolicySpec['targetRef']): void;
  /** Says that `classKey` would now answer differently in the queue. */
  reclassify(queue: ClusterQueueState): void;
}

export type Trigger = PreemptionRule['activationPolicy']['trigger'];

/** All are optional, and are called in the order of the list of policies. None may change its arguments. */
export interface PolicyHooks {
  // Settings.

  /** `policies` are those above one ClusterQueue, the nearest first. There is at least one. */
  settingsFrom?(policies: readonly QueuePolicy[]): QueueSettings;

  // Admission. These are also called to answer questions, so they must be pure.

  /** Keeps a Workload out of its pending queue, until it or the queue's settings change. */
  filter?(workload: WorkloadInfo, queue: ClusterQueueState): Verdict | undefined;
  /** Workloads of one shape and priority are tried as one. This tells apart those that `veto` would treat differently. */
  classKey?(workload: WorkloadInfo, queue: ClusterQueueState): string | undefined;
  /** The group of a Workload that enters its pending queue. The first answer counts. */
  groupOf?(workload: WorkloadInfo, queue: ClusterQueueState): PendingGroup | undefined;
  /** As `veto`, where no victim would change the answer. It is asked first. */
  bars?(attempt: AdmissionAttempt, podCounts: readonly number[]): Verdict | undefined;
  /** Refuses a Workload at these Pod counts. If it does so without victims, it is asked again with them. */
  veto?(attempt: AdmissionAttempt, podCounts: readonly number[], victims: readonly Victim[]): Verdict | undefined;
  /** As `veto`, once the flavors, nodes and victims are known. Other flavors and smaller sizes are then tried. */
  vetoAssignment?(attempt: AdmissionAttempt, assignment: Assignment, victims: readonly Victim[]): Verdict | undefined;
  /** The nodes that the Workload's Pods must avoid, or should take first. The first answer counts. */
  nodeRules?(this: void, attempt: AdmissionAttempt): NodeRules | undefined;
  /** Whether a Workload that would not fit on an idle cluster will with quota that the policy grants later. */
  fitsLater?(attempt: AdmissionAttempt): boolean;
  /** Keeps a running Workload from being preempted by the attempt's Workload. */
  protects?(this: void, candidate: ReservedWorkload, attempt: AdmissionAttempt): boolean;
  /** Further candidates for a queue that has a PreemptionConfig, once the usual ones have not been enough. */
  extraVictims?(attempt: AdmissionAttempt, trigger: Trigger, needsNodes: boolean): readonly Allocation[] | undefined;
  /** Gives a more exact verdict for a nomination that failed. */
  explain?(attempt: AdmissionAttempt, nomination: Nomination): Verdict | undefined;
  /** How far the run of an admitted Workload may be extended beyond its time limit. The lowest counts. */
  limitsOfExtension?(workload: ReservedWorkload, now: number): readonly ExtensionLimit[];

  // The cycle.

  /** Returns whether `settingsFrom` would now answer differently. */
  beforeCycle?(now: number): boolean;
  /** The hooks for one cycle on these queues. `goesFirst` tells which of two heads would be served first. */
  startCycle?(
    queues: readonly ClusterQueueState[],
    now: number,
    goesFirst: (a: Head, b: Head) => boolean,
  ): CycleHooks | undefined;
  /** A cycle has tried the Workload in vain. The policy may set a timer, and may return a verdict to show instead. */
  onRejected?(attempt: AdmissionAttempt, verdict: Verdict): Verdict | undefined;
  /** When the Scheduler must run again although nothing changes, or Infinity. */
  wakeAt?(): number;
  /** What has happened in the queue's tree at this very time, such as "the window closes". */
  causeOfWake?(queue: ClusterQueueState, now: number): string | undefined;
  /** Asked before each cycle: the running Workloads that must stop now, although no other Workload preempts them. */
  evictions?(now: number): readonly PolicyEviction[] | undefined;

  // Changes in the cluster.

  /** The time has come to `now`, and usage has not changed since the last call. */
  onTime?(now: number): void;
  /** A Workload starts to count against its queue (1), or stops (-1). Each edit does the one and then the other. */
  onUsage?(workload: ReservedWorkload, sign: 1 | -1): void;
  /** Anything about a Workload may have changed, its claim too, or it has gone. */
  onIndexed?(workload: WorkloadInfo): void;
  /** The same for a preemptor's claim. */
  onClaim?(claim: Claim, sign: 1 | -1): void;
  /** A burst of changes is over, and the next cycle or question follows. It is called often. */
  settle?(): void;
  /** Does a part of what was too much for `settle`. Returns whether more is left, and no cycle runs until then. */
  catchUp?(): boolean;
  /** The queue's planned usage has changed, by a Workload's quota or by a claim. */
  onPlannedUsage?(queue: ClusterQueueState): void;
  /** A Workload was stored or deleted. `before` and `after` are the quota that its stored versions hold. */
  onWorkload?(change: WorkloadChange, now: number): void;
  onQueuePolicy?(name: string, object: QueuePolicy | undefined, now: number): void;
  onReservation?(name: string, object: Reservation | undefined, now: number): void;
  /** The quotas or the members of a tree have changed. The policy may add caps and grants: see `../quota/caps.ts`. */
  onTreeRebuilt?(tree: Tree): void;

  // The status of a QueuePolicy or a Reservation.

  /** Why a setting of it has no effect. */
  whyInactive?(object: QueuePolicy): { readonly reason: string; readonly message: string } | undefined;
  /** Returns the report with the policy's own part added. */
  report?(object: QueuePolicy, report: PolicyReport, now: number): PolicyReport;
  reportReservation?(name: string, now: number): ReservationStatus | undefined;
}

export interface PolicyEviction extends Eviction {
  readonly workload: WorkloadInfo;
}

/** These live for one cycle. Its heads are all reviewed before any is given quota. */
export interface CycleHooks {
  /** Picks inadmissible classes of the queue that need not be tried in this cycle, although their conditions pass. */
  keepsInadmissible?(queue: ClusterQueueState): ((eqClass: EquivalenceClass) => boolean) | undefined;
  /**
   * Tests whether all inadmissible classes that `reviewHead` held back, with these charges and this run or more, would
   * be again. The test is used until the next Workload is tried.
   */
  holdsBack?(queue: ClusterQueueState): ((condition: RetryCondition) => boolean) | undefined;
  /** Asks for all of the queue's classes to be tried, and not only those up to its head. */
  triesAll?(queue: ClusterQueueState): boolean;
  /** Does a part of the work of `reviewHead` ahead, so that the cycle can pause. Returns whether there may be more. */
  prepareReview?(head: Head): boolean;
  /** Called once every queue has its head. It may give the head other flavors or nodes, or hold it back. */
  reviewHead?(head: Head): Head | HeldBack;
  /** The last word on a reservation or a claim. Those that it allows are made. */
  book?(attempt: AdmissionAttempt, assignment: Assignment): boolean;
}

export interface HeldBack {
  readonly verdict: Verdict;
  /** Whether the head would ask for the same charges whatever is in use. */
  readonly isFixed?: boolean;
  /** Another member of the head's class that the policy may let through. */
  readonly tryInstead?: WorkloadInfo;
}

export interface ExtensionLimit {
  /** In milliseconds, with what the run has been granted already. */
  readonly most: number;
  readonly reason: string;
  readonly message: string;
}

export interface WorkloadChange {
  readonly object: Workload;
  readonly exists: boolean;
  readonly before: HeldQuota | undefined;
  readonly after: HeldQuota | undefined;
}

export interface PolicyReport {
  readonly status: QueuePolicyStatus;
  /** Whether runs have ended that only this scheduler knows of, so that the status should be stored soon. */
  readonly hasUncountedRuns: boolean;
}

export const createdAt = ({ metadata }: QueuePolicy | Reservation): number =>
  Date.parse(metadata.creationTimestamp ?? '') || 0;

/** The first of the QueuePolicies that states a setting, with its value. */
export function nearestSetting<Value>(
  policies: readonly QueuePolicy[],
  read: (spec: QueuePolicySpec) => Value | undefined,
): { readonly value: Value; readonly policy: QueuePolicy } | undefined {
  for (const policy of policies) {
    const value = read(policy.spec);
    if (value !== undefined) return { value, policy };
  }
  return undefined;
}

/** As `nearestSetting`, in milliseconds. */
export function nearestDuration(
  policies: readonly QueuePolicy[],
  read: (spec: QueuePolicySpec) => string | undefined,
): { readonly ms: number; readonly policy: QueuePolicy } | undefined {
  const nearest = nearestSetting(policies, read);
  return nearest && { ms: durationOf(nearest.value) ?? 0, policy: nearest.policy };
}
