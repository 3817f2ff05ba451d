// The gauges that come from the scheduler's statistics.
import { keyOf, type ClusterQueue, type Cohort, type Configuration } from '@sluice/api';
import type { ClusterQueueStats, CohortStats, FlavorResource, LocalQueueStats } from '@sluice/core/internal';
import { counts, gauges, own } from './catalog.ts';
import type { Labels } from './exposition.ts';
import type { Recorder, Registry } from './registry.ts';

/** Cores and bytes. An absent limit is infinite. */
export function unitsOf(resource: string, amount: bigint | undefined): number {
  return amount === undefined ? Infinity : Number(amount) / (resource === 'cpu' ? 1000 : 1);
}

const shareValue = (share: number): number => (share === Infinity ? NaN : share);

function placeInTree(
  ancestors: readonly string[],
  object: ClusterQueue | Cohort | undefined,
  root = '',
): Labels<(typeof gauges.info.labels)[number]> {
  return {
    parent_cohort: ancestors[0] ?? '',
    root_cohort: ancestors.at(-1) ?? root,
    dynamic_quota_orchestrator: object?.status?.effectiveQuotas?.orchestratorRef.name ?? '',
  };
}

/** Every flavor and resource with quota, and those in which quota is still held though the queue no longer lists them. */
function flavorResourcesOf({ quotas, reserved }: ClusterQueueStats | LocalQueueStats): FlavorResource[] {
  const dropped = reserved.keys().filter((held) => !quotas.has(held) && reserved.get(held) !== 0n);
  return [...quotas.keys(), ...dropped];
}

export function gaugeClusterQueue(queue: ClusterQueueStats, registry: Registry, configuration: Configuration): void {
  const { object, shapes, contention } = queue;
  const set = registry.recorderFor({ clusterQueue: object.metadata.name });
  const state = object.metadata.deletionTimestamp ? 'terminating' : queue.isActive ? 'active' : 'pending';
  for (const status of ['pending', 'active', 'terminating']) set(gauges.status, { status }, Number(status === state));
  set(gauges.info, placeInTree(queue.ancestors, object));
  set(gauges.shapes, { status: 'active' }, shapes.active);
  set(gauges.shapes, { status: 'inadmissible' }, shapes.inadmissible);
  set(gauges.reserving, {}, queue.reserving);
  set(gauges.preemptionSkips, {}, Number(contention.wasSkipped));
  const { newVictims, fitsOnceTheyLeave, skipped } = contention.retries;
  for (const [result, times] of Object.entries({ new_targets: newVictims, deferred_fit: fitsOnceTheyLeave, skipped })) {
    if (times > 0) set(counts.recomputations, { result }, times);
  }
  if (configuration.metrics.enableClusterQueueResources) gaugeResources(queue, set, configuration);
  gaugeHeldForPods(queue, set);
}

function gaugeHeldForPods({ object, heldForPods }: ClusterQueueStats, set: Recorder): void {
  for (const [reason, { reserving, reserved }] of Object.entries(heldForPods)) {
    const labels = { cluster_queue: object.metadata.name, reason };
    set(own.workloadsHeldForPods, labels, reserving);
    for (const [{ flavor, resource }, amount] of reserved)
      set(own.quotaHeldForPods, { ...labels, flavor, resource }, unitsOf(resource, amount));
  }
}

function gaugeResources(queue: ClusterQueueStats, set: Recorder, { fairSharing }: Configuration): void {
  const cohort = queue.object.spec.cohortName ?? '';
  const resources = new Set(queue.demand.keys());
  for (const flavorResource of flavorResourcesOf(queue)) {
    const { flavor, resource } = flavorResource;
    const labels = { cohort, flavor, resource };
    const quota = queue.quotas.get(flavorResource);
    set(gauges.nominalQuota, labels, unitsOf(resource, quota?.nominal ?? 0n));
    set(gauges.borrowingLimit, labels, unitsOf(resource, quota?.borrowingLimit));
    set(gauges.lendingLimit, labels, unitsOf(resource, quota?.lendingLimit));
    set(gauges.reservation, labels, unitsOf(resource, queue.reserved.get(flavorResource) ?? 0n));
    set(gauges.usage, labels, unitsOf(resource, queue.inUse.get(flavorResource) ?? 0n));
    resources.add(resource);
  }
  for (const resource of resources)
    set(gauges.demand, { resource }, unitsOf(resource, queue.demand.get(resource) ?? 0n));
  if (fairSharing) set(gauges.share, { cohort }, shareValue(queue.share));
}

export function gaugeLocalQueue(queue: LocalQueueStats, registry: Registry): void {
  const { object, pending, pastUsage } = queue;
  const set = registry.recorderFor({ localQueue: keyOf(object) });
  const state = queue.isActive ? 'True' : 'False';
  for (const active of ['True', 'False', 'Unknown']) set(gauges.localStatus, { active }, Number(active === state));
  set(gauges.pending, { status: 'active' }, pending.active);
  set(gauges.pending, { status: 'inadmissible' }, pending.inadmissible);
  set(gauges.reserving, {}, queue.reserving);
  for (const flavorResource of flavorResourcesOf(queue)) {
    const { resource } = flavorResource;
    set(gauges.localReservation, flavorResource, unitsOf(resource, queue.reserved.get(flavorResource) ?? 0n));
    set(gauges.localUsage, flavorResource, unitsOf(resource, queue.inUse.get(flavorResource) ?? 0n));
  }
  if (pastUsage !== undefined) set(gauges.pastUsage, { cluster_queue: object.spec.clusterQueue }, pastUsage);
}

export function gaugeCohort(
  cohort: CohortStats,
  object: Cohort | undefined,
  registry: Registry,
  { fairSharing }: Configuration,
): void {
  const set = registry.recorderFor({ cohorts: [cohort.name] });
  set(gauges.cohortInfo, placeInTree(cohort.ancestors, object, cohort.name));
  set(gauges.subtreeAdmitted, {}, cohort.admitted);
  for (const [flavorResource, quota] of cohort.quota) {
    const reserved = cohort.reserved.get(flavorResource) ?? 0n;
    if (quota === 0n && reserved === 0n) continue;
    set(gauges.subtreeQuota, flavorResource, unitsOf(flavorResource.resource, quota));
    set(gauges.subtreeReservations, flavorResource, unitsOf(flavorResource.resource, reserved));
  }
  if (fairSharing) set(gauges.cohortShare, {}, shareValue(cohort.share));
}
