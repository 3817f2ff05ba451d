// The series of MultiKueue, which are by ClusterQueue and worker cluster.
import { findCondition, isTrue, keyOf, kinds, type ClusterQueue } from '@sluice/api';
import { workerClustersOf } from '@sluice/core/internal';
import type { Runtime } from '../runtime.ts';
import { View } from '../cache/view.ts';
import type { Registry } from './registry.ts';
import { counts, gauges } from './catalog.ts';
import { reasonOf } from './transitions.ts';

export function countCopies({ cache, copyListeners }: Runtime, registry: Registry): void {
  const workloads = cache.watch(kinds.Workload);
  copyListeners.push((cluster, copy, old) => {
    const { admission, clusterName, nominatedClusterNames } = workloads.get(keyOf(copy))?.status ?? {};
    if (clusterName !== cluster && !nominatedClusterNames?.includes(cluster)) return;
    const count = registry.recorderFor({ clusterQueue: admission?.clusterQueue });
    if (!old) count(counts.dispatched, { cluster });
    if (isTrue(copy, 'Evicted') && !isTrue(old, 'Evicted')) {
      count(counts.evictedOnWorker, { cluster, reason: reasonOf(copy, 'Evicted') });
    }
  });
}

export function gaugeWorkerClusters(queue: ClusterQueue, registry: Registry, { cache, configuration }: Runtime): void {
  if (!configuration.featureGates.MultiKueue) return;
  const [view, set] = [new View(cache), registry.recorderFor({ clusterQueue: queue.metadata.name })];
  for (const cluster of workerClustersOf(queue, view)) {
    const state = findCondition(view.get(kinds.MultiKueueCluster, cluster), 'Active')?.status ?? 'Unknown';
    for (const active of ['True', 'False', 'Unknown'])
      set(gauges.workerStatus, { cluster, active }, Number(active === state));
  }
}
