import { type ClusterQueue, isTrue, type Workload } from '@sluice/api';

import type { Store } from './store.ts';

// The checker's own arithmetic, from stored objects alone. It shares nothing with the scheduler that it judges.
// The users ask only for whole CPUs, in one pod set, and form one flat cohort.

export function holdsQuota(workload: Workload): boolean {
  return isTrue(workload, 'QuotaReserved') && workload.spec.active && !isTrue(workload, 'Finished');
}

export function cpusOf({ spec, status }: Workload): number {
  const [podSet] = spec.podSets;
  const pods = (podSet?.count ?? 0) - (status?.reclaimablePods?.[0]?.count ?? 0);
  return pods * Number(podSet?.template.spec?.containers?.[0]?.resources?.requests?.cpu);
}

export function flavorOf(workload: Workload): string | undefined {
  return workload.status?.admission?.podSetAssignments[0]?.flavors?.cpu;
}

export function flavorsOf(queue: ClusterQueue): string[] {
  return queue.spec.resourceGroups?.[0]?.flavors.map(({ name }) => name) ?? [];
}

export function holdersIn(store: Store, { metadata }: ClusterQueue, flavor?: string): Workload[] {
  return store
    .list<Workload>('workloads')
    .filter((workload) => holdsQuota(workload) && workload.status?.admission?.clusterQueue === metadata.name)
    .filter((workload) => flavor === undefined || flavorOf(workload) === flavor);
}

export function total(workloads: readonly Workload[]): number {
  return workloads.reduce((sum, workload) => sum + cpusOf(workload), 0);
}

export function limitsOf(queue: ClusterQueue, flavor: string) {
  const quota = queue.spec.resourceGroups?.[0]?.flavors.find(({ name }) => name === flavor)?.resources[0];
  const nominal = Number(quota?.nominalQuota ?? 0);
  return {
    nominal,
    mayBorrow: Number(quota?.borrowingLimit ?? Infinity),
    mayLend: Number(quota?.lendingLimit ?? nominal),
  };
}

/** How many more CPUs of a flavor a queue may take. It is negative if the queue or its cohort is overdrawn. */
export function roomIn(store: Store, queue: ClusterQueue, flavor: string): number {
  const { cohortName } = queue.spec;
  const { nominal, mayBorrow, mayLend } = limitsOf(queue, flavor);
  const used = total(holdersIn(store, queue, flavor));
  if (!cohortName) return nominal - used;

  let pool = 0;
  for (const member of store.list<ClusterQueue>('clusterqueues')) {
    if (member.spec.cohortName !== cohortName) continue;
    const limits = limitsOf(member, flavor);
    const kept = limits.nominal - limits.mayLend;
    pool += limits.mayLend - Math.max(0, total(holdersIn(store, member, flavor)) - kept);
  }
  const unusedOwn = nominal - mayLend - used;
  return Math.min(nominal + mayBorrow - used, unusedOwn >= 0 ? unusedOwn + Math.max(0, pool) : pool);
}

/** How many more Pods of one CPU the flavor's nodes surely take. Without a topology, nodes set no limit. */
export function roomOnNodes(store: Store, flavor: string): number {
  if (!store.get('resourceflavors', { name: flavor })?.spec.topologyName) return Infinity;
  const holders = store.list<Workload>('workloads').filter((one) => holdsQuota(one) && flavorOf(one) === flavor);
  const placed = holders.reduce((sum, { spec }) => sum + spec.podSets[0].count, 0);
  return store.list('nodes').reduce((sum, { status }) => sum + Number(status.allocatable.cpu), 0) - placed;
}
