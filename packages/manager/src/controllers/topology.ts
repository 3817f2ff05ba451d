import {
  holdsQuota,
  kinds,
  kindsFeeding,
  type Pod,
  type ResourceFlavor,
  type Topology,
  type Workload,
} from '@sluice/api';
import {
  hasTopologyAssignment,
  trimClaim,
  trimNode,
  trimVolume,
  type Index,
  type SchedulerInput,
} from '@sluice/core/internal';
import type { Module } from '../runtime.ts';
import { protect } from './finalizers.ts';
import { keepPodsPlaced } from './placed-pods.ts';

const byTopology: Index<ResourceFlavor> = ({ spec }) => (spec.topologyName ? [spec.topologyName] : []);

function trim(object: SchedulerInput): SchedulerInput {
  if (object.kind === 'Node') return trimNode(object);
  if (object.kind === 'PersistentVolume') return trimVolume(object);
  return object.kind === 'PersistentVolumeClaim' ? trimClaim(object) : object;
}

/** Tells the scheduler about Topologies, and about all nodes, Pods and volumes for as long as anything needs them. */
export const topology: Module = (runtime) => {
  const { cache, scheduling, configuration, signal } = runtime;
  if (!configuration.featureGates.TopologyAwareScheduling) return;
  protect(runtime, kinds.Topology, (name, cluster) => cluster.list(kinds.ResourceFlavor, byTopology, name).length > 0);

  const topologies = cache.watch(kinds.Topology);
  const watches = kindsFeeding('scheduler')
    .filter(({ onDemand, kind }) => onDemand && kind !== 'Pod')
    .map((kind) => cache.watchPrivately(kind, { trim }));
  const pods = runtime.pods.watch;
  // A Workload can outlast its flavor, and its Pods must still be placed.
  let users = 0;
  for (const watch of watches) scheduling.follow(watch);
  const tellOfPod = (pod: Pod, exists: boolean): void =>
    scheduling.change((scheduler, now) => (exists ? scheduler.upsert(pod, now) : scheduler.remove(pod, now)));
  pods.listen((pod, old) => users > 0 && tellOfPod((pod ?? old)!, pod !== undefined));

  // Half a list would pass for free room or for deleted nodes. Until all are whole, no Topology exists.
  let arePodsListed = false;
  const isListed = (): boolean => watches.every((watch) => watch.isListed) && arePodsListed;
  const tell = (object: Topology, exists = true): void =>
    scheduling.change((scheduler, now) =>
      exists && isListed() ? scheduler.upsert(object, now) : scheduler.remove(object, now),
    );
  topologies.listen((object, old) => tell((object ?? old)!, object !== undefined));
  const surveyAll = keepPodsPlaced(runtime, isListed);
  const reveal = (): void => {
    arePodsListed = users > 0 && pods.isListed;
    for (const object of topologies.values()) tell(object);
    surveyAll();
  };

  pods.listenToLists(reveal);

  const count = (change: number): void => {
    if (change === 0 || signal.aborted) return;
    users += change;
    const isUsed = users > 0;
    if (isUsed === users - change > 0) return;
    for (const pod of pods.values()) tellOfPod(pod, isUsed);
    pods.needAll('topology', isUsed);
    for (const watch of watches) {
      if (isUsed) watch.start(reveal);
      else watch.clear();
    }
    reveal();
  };
  const usedBy = (flavor?: ResourceFlavor): number => Number(flavor?.spec.topologyName !== undefined);
  const heldBy = (workload?: Workload): number =>
    Number(hasTopologyAssignment(workload?.status?.admission) && holdsQuota(workload));
  cache.watch(kinds.ResourceFlavor).listen((flavor, old) => count(usedBy(flavor) - usedBy(old)));
  cache.watch(kinds.Workload).listen((workload, old) => count(heldBy(workload) - heldBy(old)));
};
