// What the server sends and the page shows. Amounts are in cores, bytes and units, and times in epoch milliseconds.

export type Amounts = Readonly<Record<string, number>>;

/** How many of the scheduler's units make one of those here. */
export const unitOf = (resource: string): number => (resource === 'cpu' ? 1000 : 1);

export interface Named {
  readonly name: string;
  readonly namespace?: string;
}

/** In `Stopping` and `LeftOver` the job has ended, but still holds quota for its Pods. */
export type WorkloadState =
  | 'Waiting'
  | 'Reserved'
  | 'Running'
  | 'Evicted'
  | 'Stopping'
  | 'LeftOver'
  | 'Inactive'
  | 'Succeeded'
  | 'Failed';

export interface WorkloadRow extends Named {
  readonly owner?: { readonly kind: string; readonly name: string };
  readonly user: string;
  readonly localQueue: string;
  /** Set only while the Workload has an admission. */
  readonly clusterQueue?: string;
  readonly state: WorkloadState;
  readonly holdsQuota: boolean;
  readonly message?: string;
  readonly priority: number;
  readonly requests: Amounts;
  readonly createdAt: number;
  readonly admittedAt?: number;
}

export interface FlavorQuota {
  readonly flavor: string;
  readonly resource: string;
  readonly nominal: number;
  readonly used: number;
  readonly borrowingLimit?: number;
  readonly lendingLimit?: number;
}

export interface QueueRow extends Named {
  /** Why the queue is not active. */
  readonly problem?: string;
  readonly pending: number;
  readonly admitted: number;
  readonly quotas: readonly FlavorQuota[];
}

export interface ClusterQueueRow extends QueueRow {
  readonly cohort?: string;
  /** By label. */
  readonly settings: Readonly<Record<string, string | number | undefined>>;
}

export interface LocalQueueRow extends QueueRow {
  readonly clusterQueue: string;
}

export interface CohortRow extends Named {
  readonly parent?: string;
  readonly quotas: readonly FlavorQuota[];
}

export interface FlavorRow extends Named {
  readonly nodeLabels: string;
  readonly taints: string;
  readonly topology?: string;
  readonly isDeleting: boolean;
}

export interface PolicyRow extends Named {
  readonly target: { readonly kind: string; readonly name: string };
  readonly settings: Readonly<Record<string, string>>;
  readonly budget?: { readonly period: string; readonly hours: Amounts; readonly spent: Amounts };
}

/** `workloads` has the keys of the first of them. */
export interface WorkloadList {
  readonly count: number;
  readonly workloads: readonly string[];
}

export interface ReservationRow extends Named {
  readonly target: { readonly kind: string; readonly name: string };
  readonly flavor: string;
  readonly amounts: Amounts;
  readonly nodes?: number;
  readonly clusterQueues: readonly string[];
  readonly policy: string;
  readonly schedule?: string;
  /** Why its next window cannot be met. */
  readonly problem?: string;
  readonly windows: readonly { readonly start: number; readonly end: number; readonly unmet?: string }[];
  readonly waiting: WorkloadList;
  readonly inTheWay: WorkloadList;
}

/** By resource name, in the order in which they are first sent. A row is made from its own object alone. */
export interface Rows {
  clusterqueues: ClusterQueueRow;
  cohorts: CohortRow;
  localqueues: LocalQueueRow;
  resourceflavors: FlavorRow;
  topologies: Named;
  queuepolicies: PolicyRow;
  reservations: ReservationRow;
  workloads: WorkloadRow;
}

export type TableName = keyof Rows;

export type Access = 'live' | 'listOnly' | 'none';

/** One line of `/api/feed`. */
export type Message =
  | {
      readonly table: TableName;
      /** A null row was deleted. */
      readonly rows: readonly (readonly [key: string, row: Rows[TableName] | null])[];
      /** Set on a table's first message, which replaces all its rows. `listOnly`: the caller may not watch. */
      readonly access?: Access;
    }
  | { readonly reachesCluster: boolean };

export interface TimelineEntry {
  readonly at: number;
  readonly title: string;
  readonly detail: string;
  readonly isWarning: boolean;
}

/** `/api/object/TABLE/KEY` */
export interface Detail {
  readonly yaml: string;
  readonly timeline: readonly TimelineEntry[];
  readonly preemption?: { readonly message: string; readonly by?: string };
  /** The jobs that it waits or has waited for. `workload` is the key of a Workload of that job, if there is one. */
  readonly dependencies?: readonly { readonly name: string; readonly text: string; readonly workload?: string }[];
  /** The flavors in which the Workload has a topology assignment. */
  readonly placedIn: readonly string[];
}

/** `/api/pending/TABLE/KEY`: pending Workloads with their positions in the ClusterQueue, from 1. */
export type PendingOrder = readonly (readonly [key: string, place: number])[];

/** `/api/history/TABLE/KEY`: a sample for each change. */
export type History = readonly { readonly at: number; readonly pending: number; readonly used: Amounts }[];

/** `/api/policy/clusterqueues/NAME`: the QueuePolicies that apply, and by label the settings that are in force. */
export interface PolicyInForce {
  readonly names: readonly string[];
  readonly settings: Readonly<Record<string, string>>;
}

/** `/api/explain/workloads/KEY`. Its times are in UTC, as Kubernetes writes them. */
export interface Explanation {
  readonly text?: string;
}

export interface PlacedPods {
  /** Absent if the caller may not see the Workload. */
  readonly workload?: string;
  readonly podSet: string;
  /** The indexes of those that are bound here and have one, in order. */
  readonly ranks: readonly number[];
  pods: number;
}

export interface Room {
  readonly capacity: number;
  readonly free: number;
  /** Idle, on nodes that have an obstacle. */
  readonly unavailable: number;
  /** Taken by Pods that no Workload's assignment covers. */
  readonly otherPods: number;
}

/** `/api/map/topologies/NAME` is a list of these: the domains of the lowest level, which are usually nodes. */
export interface Leaf {
  readonly path: readonly string[];
  /** By resource. */
  readonly room: Readonly<Record<string, Room>>;
  readonly obstacles: readonly string[];
  /** How many of its Pods are being deleted. */
  readonly terminating: number;
  readonly placedPods: readonly PlacedPods[];
}

/** An answer from the manager's history, or why there is none. */
export type Past<Answer> = Answer | { readonly problem: string };

export const USAGE_GROUPINGS = ['user', 'queue', 'flavor', 'namespace'] as const;

export interface UsageSeries {
  readonly name: string;
  /** For each day. */
  readonly hours: readonly number[];
}

/** `/api/past/usage?by=GROUPING&days=COUNT` */
export interface Usage {
  /** UTC dates, up to today. */
  readonly days: readonly string[];
  /** By resource, the largest first. */
  readonly series: Readonly<Record<string, readonly UsageSeries[]>>;
  /** Why the figures may be wrong, in sentences. */
  readonly gaps?: string;
}

/** Its name only tells it from other runs. */
export interface RunRow extends Named {
  readonly workload: string;
  readonly job: string;
  readonly user: string;
  readonly clusterQueue: string;
  readonly state: string;
  readonly amounts: Amounts;
  readonly admittedAt: number;
  readonly heldMs: number;
  readonly isEstimated: boolean;
  readonly why?: string;
}

/** `/api/past/runs`, with any of `namespace`, `workload`, `user`, `queue`, `state` and `continue`. */
export interface PastRuns {
  readonly runs: readonly RunRow[];
  /** Why runs may be missing, in sentences. */
  readonly gaps?: string;
  readonly continue?: string;
}
