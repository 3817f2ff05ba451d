// The checker's own arithmetic, from stored objects alone. It shares nothing with the scheduler that it judges.
// Only CPUs are ever short, every Pod has one container, and there is one flat cohort.
import { type ClusterQueue, isTrue, Keys, keyOf, type PodSet, type Workload } from '@sluice/api';
import type { Store } from '@sluice/manager/cluster';

import { domainsOf } from '../lib/objects.ts';

/** The stored objects at one moment. */
export type Objects = Pick<Store, 'get' | 'list'>;

export const sum = (amounts: readonly number[]) => amounts.reduce((all, amount) => all + amount, 0);

export const cpusIn = (quantity) => Number.parseFloat(quantity) / (String(quantity).endsWith('m') ? 1000 : 1);
export const cpusOfPod = ({ containers }) => cpusIn(containers[0].resources.requests.cpu);

export const predecessorOf = ({ metadata }: Workload) => metadata.annotations?.[Keys.workloadSliceReplacementFor];

export const isCharged = (workload: Workload) =>
  isTrue(workload, 'QuotaReserved') && (!isTrue(workload, 'Finished') || isTrue(workload, 'PodsRemaining'));

/** The Workloads that are charged quota. A slice of an elastic job is not, once its successor has taken over on the same flavors. */
export function reservedAmong(workloads: readonly Workload[]): Workload[] {
  const heirs = workloads.filter((workload) => predecessorOf(workload) && isTrue(workload, 'QuotaReserved'));
  const isReplaced = (slice: Workload) =>
    heirs.some((heir) => predecessorOf(heir) === keyOf(slice) && flavorsIn(heir) === flavorsIn(slice));
  return workloads.filter((workload) => isCharged(workload) && !isReplaced(workload));
}

export const reservedOf = (objects: Objects) => reservedAmong(objects.list<Workload>('workloads'));

const assignmentOf = ({ status }: Workload, podSet: string) =>
  status?.admission?.podSetAssignments.find(({ name }) => name === podSet);

export const flavorOf = (workload: Workload, podSet: string) => assignmentOf(workload, podSet)?.flavors?.cpu;

export const flavorsIn = (workload: Workload) =>
  workload.spec.podSets.map(({ name }) => flavorOf(workload, name)).join();

/** How many Pods of a pod set a Workload is charged for, or would be. */
export function podsIn(workload: Workload, { name, count }: PodSet): number {
  const reclaimed = workload.status?.reclaimablePods?.find((entry) => entry.name === name)?.count ?? 0;
  return Math.min(count - reclaimed, assignmentOf(workload, name)?.count ?? count);
}

export interface Use {
  queue?: string;
  flavor?: string;
  cpus: number;
}

export const usesOf = (workloads: readonly Workload[]): Use[] =>
  workloads.flatMap((workload) =>
    workload.spec.podSets.map((podSet) => ({
      queue: workload.status?.admission?.clusterQueue,
      flavor: flavorOf(workload, podSet.name),
      cpus: podsIn(workload, podSet) * cpusOfPod(podSet.template.spec),
    })),
  );

/** The CPUs that Workloads are charged, in total or in one flavor. */
export const cpusOf = (workloads: readonly Workload[], flavor?: string) =>
  sum(usesOf(workloads).map((use) => (flavor === undefined || use.flavor === flavor ? use.cpus : 0)));

export const flavorsOf = ({ spec }: ClusterQueue) => spec.resourceGroups[0].flavors.map(({ name }) => name);

export const within = ({ metadata }: ClusterQueue, reserving: readonly Workload[]) =>
  reserving.filter(({ status }) => status.admission.clusterQueue === metadata.name);

export function limitsOf({ spec }: ClusterQueue, flavor: string) {
  const quota = spec.resourceGroups[0].flavors.find(({ name }) => name === flavor)?.resources[0];
  const nominal = Number(quota?.nominalQuota ?? 0);
  return {
    nominal,
    mayBorrow: Number(quota?.borrowingLimit ?? Infinity),
    mayLend: Number(quota?.lendingLimit ?? nominal),
  };
}

/** How many more CPUs of a flavor a queue may take. It is negative if the queue or its cohort is overdrawn. */
export function availableIn(queue: ClusterQueue, flavor: string, queues: ClusterQueue[], uses: Use[]): number {
  const { cohortName } = queue.spec;
  const { nominal, mayBorrow, mayLend } = limitsOf(queue, flavor);
  const usedIn = ({ metadata }: ClusterQueue) =>
    sum(uses.map((use) => (use.queue === metadata.name && use.flavor === flavor ? use.cpus : 0)));
  const used = usedIn(queue);
  if (!cohortName) return nominal - used;

  let pool = 0;
  for (const member of queues.filter(({ spec }) => spec.cohortName === cohortName)) {
    const limits = limitsOf(member, flavor);
    pool += limits.mayLend - Math.max(0, usedIn(member) - (limits.nominal - limits.mayLend));
  }
  const unusedOwn = nominal - mayLend - used;
  return Math.min(nominal + mayBorrow - used, unusedOwn >= 0 ? unusedOwn + Math.max(0, pool) : pool);
}

/** A Workload's topology assignment: its Pods and CPUs on each node. A pod set that can run no Pod any more has none. */
export function placesOf(workload: Workload) {
  const podSets = workload.spec.podSets.filter((podSet) => podsIn(workload, podSet) > 0);
  return podSets.flatMap(({ name, template }) => {
    const places = assignmentOf(workload, name)?.topologyAssignment;
    const domains = places ? domainsOf(places) : [];
    return domains.map(({ values, count }) => ({
      podSet: name,
      node: values.at(-1),
      count,
      cpus: count * cpusOfPod(template.spec),
    }));
  });
}

export const cpusOn = (node: string, reserving: readonly Workload[]) =>
  sum(reserving.flatMap(placesOf).map((place) => (place.node === node ? place.cpus : 0)));
