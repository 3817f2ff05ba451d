import { isTrue, kinds, type ResourceFlavor, type Topology, type Workload } from '@sluice/api';
import { hasPlaces, trimNode, trimPod, type Index } from '@sluice/core/internal';
import type { Module } from '../runtime/runtime.ts';
import { protect } from './finalizers.ts';
import { keepPodsPlaced } from './placed-pods.ts';

const byTopology: Index<ResourceFlavor> = ({ spec }) => (spec.topologyName ? [spec.topologyName] : []);

const NOT_ENDED = 'status.phase!=Succeeded,status.phase!=Failed';

/** Tells the scheduler about Topologies, and about all nodes and Pods for as long as anything needs them. */
export const topology: Module = (runtime) => {
  const { cache, scheduling, configuration, signal } = runtime;
  if (!configuration.featureGates.TopologyAwareScheduling) return;
  protect(runtime, kinds.Topology, (name, cluster) => cluster.list(kinds.ResourceFlavor, byTopology, name).length > 0);

  const topologies = cache.watch(kinds.Topology);
  const nodes = cache.watchPrivately(kinds.Node, { trim: trimNode });
  const pods = cache.watchPrivately(kinds.Pod, { trim: trimPod, fieldSelector: NOT_ENDED });
  scheduling.follow(nodes.table);
  scheduling.follow(pods.table);

  // Half a list would pass for free room or for deleted nodes. Until both are whole, no Topology exists.
  const isListed = (): boolean => nodes.isListed && pods.isListed;
  const tell = (object: Topology, exists = true): void =>
    scheduling.change((scheduler, now) =>
      exists && isListed() ? scheduler.upsert(object, now) : scheduler.remove(object, now),
    );
  topologies.listen((object, old) => tell((object ?? old)!, object !== undefined));
  const surveyAll = keepPodsPlaced(runtime, pods, isListed);
  const reveal = (): void => {
    for (const object of topologies.values()) tell(object);
    surveyAll();
  };

  // A Workload can outlast its flavor, and its Pods must still be placed.
  let users = 0;
  const count = (change: number): void => {
    if (change === 0 || signal.aborted) return;
    users += change;
    for (const watch of [nodes, pods]) {
      if (users > 0) watch.start(reveal);
      else watch.clear();
    }
    if (users === 0) reveal();
  };
  const usedBy = (flavor?: ResourceFlavor): number => Number(flavor?.spec.topologyName !== undefined);
  const heldBy = (workload?: Workload): number =>
    Number(hasPlaces(workload?.status?.admission) && !isTrue(workload, 'Finished'));
  cache.watch(kinds.ResourceFlavor).listen((flavor, old) => count(usedBy(flavor) - usedBy(old)));
  cache.watch(kinds.Workload).listen((workload, old) => count(heldBy(workload) - heldBy(old)));
};
