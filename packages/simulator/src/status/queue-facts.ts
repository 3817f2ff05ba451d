// What `sluice status` and the dashboard both say of one queue.
import { findCondition, parseQuantity, toAmount } from '@sluice/api';
import type { ClusterQueue, Cohort, LocalQueue, Quantity, QueuePolicy } from '@sluice/api';
import type { Scheduler } from '@sluice/core/internal';
import type { OwnQuota } from './quota-trees.ts';

/** Its quota in force, with what is reserved of it. */
export function ownQuotasOf(object: ClusterQueue | Cohort): OwnQuota[] {
  const { resourceGroups } = object.status?.effectiveQuotas ?? object.spec;
  const quotas = new Map<string, OwnQuota>();
  for (const { name: flavor, resources } of resourceGroups.flatMap(({ flavors }) => flavors)) {
    for (const { name: resource, nominalQuota, borrowingLimit, lendingLimit } of resources) {
      const limit = (amount?: Quantity): bigint | undefined =>
        amount === undefined ? undefined : toAmount(resource, amount);
      const limits = { borrowingLimit: limit(borrowingLimit), lendingLimit: limit(lendingLimit) };
      const nominal = toAmount(resource, nominalQuota);
      quotas.set(`${flavor} ${resource}`, { flavor, resource, nominal, used: 0n, ...limits });
    }
  }
  const reserved = object.kind === 'ClusterQueue' ? object.status?.flavorsReservation : undefined;
  for (const { name: flavor, resources } of reserved ?? []) {
    for (const { name: resource, total = 0 } of resources) {
      const [id, used] = [`${flavor} ${resource}`, toAmount(resource, total)];
      // A flavor or resource that was removed from the spec stays in the status while a job holds it.
      if (used > 0n) quotas.set(id, { flavor, resource, nominal: 0n, ...quotas.get(id), used });
    }
  }
  return [...quotas.values()];
}

export interface QueueCounts {
  readonly admitted: number;
  readonly waiting: number;
  /** Why it admits nothing. */
  readonly inactive?: string;
}

export function countsOf(queue: ClusterQueue | LocalQueue): QueueCounts {
  const active = findCondition(queue, 'Active');
  return {
    admitted: queue.status?.admittedWorkloads ?? 0,
    waiting: queue.status?.pendingWorkloads ?? 0,
    inactive: active?.status === 'True' ? undefined : (active?.message ?? 'No manager has seen it'),
  };
}

export interface PolicyInForce {
  /** The QueuePolicies that apply, in order of precedence. The budget of each counts. */
  readonly names: readonly string[];
  /** Each from the first of them that sets it, but of each limit for users the lowest. */
  readonly settings: Omit<QueuePolicy['spec'], 'targetRef' | 'budget'>;
}

export function policyInForce(scheduler: Scheduler, clusterQueue: string): PolicyInForce {
  const policies = scheduler.policiesOver(clusterQueue);
  const settings: Record<string, unknown> = {};
  for (const { spec } of policies.toReversed()) {
    for (const [field, value] of Object.entries(spec)) {
      if (field === 'targetRef' || field === 'budget' || value === undefined) continue;
      settings[field] = typeof value === 'object' ? { ...(settings[field] as object), ...value } : value;
    }
  }
  if (settings.perUser) settings.perUser = { ...settings.perUser, ...lowestUserLimits(policies) };
  return { names: policies.map(({ metadata }) => metadata.name), settings };
}

function lowestUserLimits(policies: readonly QueuePolicy[]): QueuePolicy['spec']['perUser'] {
  const stated = policies.flatMap(({ spec }) => spec.perUser ?? []);
  const counts = stated.flatMap(({ maxRunning }) => maxRunning ?? []);
  const highestFirst = stated
    .flatMap(({ resources = {} }) => Object.entries(resources))
    .sort(([, a], [, b]) => Number(parseQuantity(b) - parseQuantity(a)));
  return {
    ...(counts.length > 0 && { maxRunning: Math.min(...counts) }),
    ...(highestFirst.length > 0 && { resources: Object.fromEntries(highestFirst) }),
  };
}
