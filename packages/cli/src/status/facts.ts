// The fields that `sluice status` keeps of each object.
import {
  PODS_REMAINING,
  defined,
  findCondition,
  keyOf,
  remainingPodsOf,
  toAmount,
  type ClusterQueue,
  type Cohort,
  type Quantity,
  type RemainingPods,
  type Workload,
} from '@sluice/api';
import { localQueueKeyOf, phaseOf, type Stored } from '../cluster/stored.ts';

export interface Usage {
  readonly flavor: string;
  readonly resource: string;
  readonly quota: bigint;
  readonly used: bigint;
}

export interface NodeFacts {
  readonly kind: 'Cohort' | 'ClusterQueue';
  readonly name: string;
  readonly parent: string | undefined;
  readonly usages: readonly Usage[];
  readonly admitted: number;
  readonly waiting: number;
  /** Why a ClusterQueue admits nothing. */
  readonly inactive?: string;
}

export interface PendingWorkload {
  readonly localQueue: string;
  /** As `namespace/job/name`, or by the Workload's name if it has no single owner. */
  readonly name: string;
  readonly priority: number;
  readonly since: string;
  readonly why: string;
}

/** An evicted or finished Workload that still holds quota for its Pods. */
export interface HeldForPods {
  readonly clusterQueue: string;
  readonly name: string;
  readonly pods: RemainingPods;
  readonly since: string;
}

export interface Facts {
  readonly nodes: readonly NodeFacts[];
  /** The ClusterQueue of each LocalQueue. */
  readonly clusterQueueNames: ReadonlyMap<string, string>;
  readonly waiters: Iterable<PendingWorkload>;
  readonly held?: Iterable<HeldForPods>;
}

function quotasOf({ spec, status }: Stored<ClusterQueue> | Stored<Cohort>): Usage[] {
  const groups = status?.effectiveQuotas?.resourceGroups ?? spec?.resourceGroups ?? [];
  return groups
    .flatMap(({ flavors }) => flavors)
    .flatMap((flavor) => flavor.resources.map(({ name, nominalQuota }) => usageOf(flavor.name, name, nominalQuota, 0)));
}

function usageOf(flavor: string, resource: string, quota: Quantity, used: Quantity): Usage {
  return { flavor, resource, quota: toAmount(resource, quota), used: toAmount(resource, used) };
}

export function cohortFacts(cohort: Stored<Cohort>): NodeFacts {
  return { ...emptyCohort(cohort.metadata.name), parent: cohort.spec?.parentName, usages: quotasOf(cohort) };
}

export function emptyCohort(name: string): NodeFacts {
  return { kind: 'Cohort', name, parent: undefined, usages: [], admitted: 0, waiting: 0 };
}

export function clusterQueueFacts(queue: Stored<ClusterQueue>): NodeFacts {
  const { metadata, spec, status } = queue;
  const usage = (status?.flavorsReservation ?? []).flatMap((flavor) =>
    flavor.resources.map(({ name, total = 0 }) => usageOf(flavor.name, name, 0, total)),
  );
  const active = findCondition(queue, 'Active');
  return {
    kind: 'ClusterQueue',
    name: metadata.name,
    parent: spec?.cohortName,
    usages: [...quotasOf(queue), ...usage],
    admitted: status?.admittedWorkloads ?? 0,
    waiting: status?.pendingWorkloads ?? 0,
    inactive: active?.status === 'True' ? undefined : (active?.message ?? 'No manager has seen it'),
  };
}

export function workloadFacts(workload: Stored<Workload>): HeldForPods | PendingWorkload | undefined {
  const [pods, admission] = [remainingPodsOf(workload), workload.status?.admission];
  if (!pods || !admission) return pendingWorkloadOf(workload);
  const since = defined(
    findCondition(workload, PODS_REMAINING),
    'Pods remain without the condition',
  ).lastTransitionTime;
  return { clusterQueue: admission.clusterQueue, name: nameOf(workload), pods, since };
}

function nameOf(workload: Stored<Workload>): string {
  const { namespace, ownerReferences } = workload.metadata;
  const job = ownerReferences?.find(({ controller }) => controller);
  return job ? `${namespace}/${job.kind.toLowerCase()}/${job.name}` : keyOf(workload);
}

function pendingWorkloadOf(workload: Stored<Workload>): PendingWorkload | undefined {
  const { metadata, spec } = workload;
  if (phaseOf(workload) !== 'pending' || spec?.active === false) return undefined;
  return {
    localQueue: localQueueKeyOf(workload),
    name: nameOf(workload),
    priority: spec?.priority ?? 0,
    since: metadata.creationTimestamp ?? '',
    why: findCondition(workload, 'QuotaReserved')?.message ?? 'The scheduler has not tried it yet',
  };
}
