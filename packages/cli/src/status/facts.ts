// The little that `status` keeps of each object.
import {
  type ClusterQueue,
  type Cohort,
  findCondition,
  keyOf,
  PODS_REMAINING,
  type RemainingPods,
  remainingPodsOf,
  toAmount,
  type Workload,
} from '@sluice/api';

import { localQueueKeyOf, phaseOf, type Stored } from '../cluster/stored.ts';

export interface Share {
  readonly flavor: string;
  readonly resource: string;
  readonly quota: bigint;
  readonly used: bigint;
}

export interface NodeFacts {
  readonly kind: 'Cohort' | 'ClusterQueue';
  readonly name: string;
  readonly parent: string | undefined;
  readonly shares: readonly Share[];
  readonly admitted: number;
  readonly waiting: number;
  /** Why a ClusterQueue admits nothing. */
  readonly inactive?: string;
}

export interface WaiterFacts {
  readonly localQueue: string;
  /** As `namespace/job/name`, or by the Workload's name if it has no single owner. */
  readonly name: string;
  readonly priority: number;
  readonly since: string;
  readonly why: string;
}

/** A Workload whose run is over, and which holds quota for its Pods. */
export interface HolderFacts {
  readonly clusterQueue: string;
  readonly name: string;
  readonly pods: RemainingPods;
  readonly since: string;
}

export interface Facts {
  readonly nodes: readonly NodeFacts[];
  /** The ClusterQueue of each LocalQueue. */
  readonly routes: ReadonlyMap<string, string>;
  readonly waiters: Iterable<WaiterFacts>;
  readonly holders?: Iterable<HolderFacts>;
}

function quotasOf({ spec, status }: Stored<ClusterQueue> | Stored<Cohort>): Share[] {
  const groups = status?.effectiveQuotas?.resourceGroups ?? spec?.resourceGroups ?? [];
  return groups
    .flatMap(({ flavors }) => flavors)
    .flatMap(({ name: flavor, resources }) =>
      resources.map(({ name: resource, nominalQuota }) => ({
        flavor,
        resource,
        quota: toAmount(resource, nominalQuota),
        used: 0n,
      })),
    );
}

export function cohortFacts(cohort: Stored<Cohort>): NodeFacts {
  const { metadata, spec } = cohort;
  return {
    kind: 'Cohort',
    name: metadata.name,
    parent: spec?.parentName,
    shares: quotasOf(cohort),
    admitted: 0,
    waiting: 0,
  };
}

export function clusterQueueFacts(queue: Stored<ClusterQueue>): NodeFacts {
  const { metadata, spec, status } = queue;
  const usage = (status?.flavorsReservation ?? []).flatMap(({ name: flavor, resources }) =>
    resources.map(({ name: resource, total = 0 }) => ({
      flavor,
      resource,
      quota: 0n,
      used: toAmount(resource, total),
    })),
  );
  const active = findCondition(queue, 'Active');
  return {
    kind: 'ClusterQueue',
    name: metadata.name,
    parent: spec?.cohortName,
    shares: [...quotasOf(queue), ...usage],
    admitted: status?.admittedWorkloads ?? 0,
    waiting: status?.pendingWorkloads ?? 0,
    inactive: active?.status === 'True' ? undefined : (active?.message ?? 'No manager has seen it'),
  };
}

export function workloadFacts(workload: Stored<Workload>): HolderFacts | WaiterFacts | undefined {
  const [pods, admission] = [remainingPodsOf(workload), workload.status?.admission];
  if (!pods || !admission) return waiterFacts(workload);
  const since = findCondition(workload, PODS_REMAINING)!.lastTransitionTime;
  return { clusterQueue: admission.clusterQueue, name: nameOf(workload), pods, since };
}

function nameOf(workload: Stored<Workload>): string {
  const { namespace, ownerReferences } = workload.metadata;
  const job = ownerReferences?.find(({ controller }) => controller);
  return job ? `${namespace}/${job.kind.toLowerCase()}/${job.name}` : keyOf(workload);
}

function waiterFacts(workload: Stored<Workload>): WaiterFacts | undefined {
  const { metadata, spec } = workload;
  if (phaseOf(workload) !== 'pending' || spec?.active === false) return undefined;
  return {
    localQueue: localQueueKeyOf(workload),
    name: nameOf(workload),
    priority: spec?.priority ?? 0,
    since: metadata.creationTimestamp ?? '',
    why: findCondition(workload, 'QuotaReserved')?.message ?? 'It has not been judged yet',
  };
}
