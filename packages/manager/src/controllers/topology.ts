import { holdsQuota, kinds, kindsFeeding, type ResourceFlavor, type Workload } from '@sluice/api';
import { hasTopologyAssignment, trimClaim, trimNode, trimVolume } from '@sluice/core/internal';
import type { Index, SchedulerInput } from '@sluice/core/internal';
import type { Module } from '../runtime.ts';
import { protect } from './finalizers.ts';
import { feed, relayTo } from './inputs.ts';
import { ungatePlacedPods } from './placed-pods.ts';

const byTopology: Index<ResourceFlavor> = ({ spec }) => (spec.topologyName ? [spec.topologyName] : []);

function trim(object: SchedulerInput): SchedulerInput {
  if (object.kind === 'Node') return trimNode(object);
  if (object.kind === 'PersistentVolume') return trimVolume(object);
  return object.kind === 'PersistentVolumeClaim' ? trimClaim(object) : object;
}

/** Feeds the scheduler Topologies, and all nodes, Pods and volumes for as long as anything needs them. */
export const topology: Module = (runtime) => {
  const { cache, supervisor, configuration, signal } = runtime;
  if (!configuration.featureGates.TopologyAwareScheduling) return;
  protect(runtime, kinds.Topology, (name, cluster) => cluster.list(kinds.ResourceFlavor, byTopology, name).length > 0);

  const topologies = cache.watch(kinds.Topology);
  const watches = kindsFeeding('scheduler')
    .filter(({ onDemand, kind }) => onDemand && kind !== 'Pod')
    .map((kind) => cache.watchPrivately(kind, { trim }));
  const pods = runtime.pods.watch;
  // Flavors with a topology, and Workloads with a topology assignment, which can outlast their flavor.
  let users = 0;
  for (const watch of watches) feed(supervisor, watch);
  pods.listen(relayTo((pod, exists) => users > 0 && supervisor.put(pod, exists)));
  supervisor.addSource(() => (users > 0 ? pods.values() : []));

  // Half a list would pass for free capacity or for deleted nodes, so the scheduler has no Topology until all are whole.
  let arePodsListed = false;
  const isListed = (): boolean => watches.every((watch) => watch.isListed) && arePodsListed;
  topologies.listen(relayTo((object, exists) => supervisor.put(object, exists && isListed())));
  supervisor.addSource(() => (isListed() ? topologies.values() : []));
  const checkAllPods = ungatePlacedPods(runtime, isListed);
  const onListed = (): void => {
    arePodsListed = users > 0 && pods.isListed;
    for (const object of topologies.values()) supervisor.put(object, isListed());
    checkAllPods();
  };
  pods.listenToLists(onListed);

  const count = (change: number): void => {
    if (change === 0 || signal.aborted) return;
    users += change;
    const isUsed = users > 0;
    if (isUsed === users - change > 0) return;
    for (const pod of pods.values()) supervisor.put(pod, isUsed);
    pods.needAll('topology', isUsed);
    for (const watch of watches) {
      if (isUsed) watch.start(onListed);
      else watch.clear();
    }
    onListed();
  };
  const usedBy = (flavor?: ResourceFlavor): number => Number(flavor?.spec.topologyName !== undefined);
  const heldBy = (workload?: Workload): number =>
    Number(hasTopologyAssignment(workload?.status?.admission) && holdsQuota(workload));
  cache.watch(kinds.ResourceFlavor).listen((flavor, old) => count(usedBy(flavor) - usedBy(old)));
  cache.watch(kinds.Workload).listen((workload, old) => count(heldBy(workload) - heldBy(old)));
};
