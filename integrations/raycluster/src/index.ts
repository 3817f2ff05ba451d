export { rayCluster as default, RayCluster, rayCluster } from './adapter.ts';
export { ClusterSpec } from './cluster-spec.ts';
export { clusterPodSets, HOST_INDEX_LABEL, REPLICA_INDEX_LABEL, withContainers } from './pod-sets.ts';
export { clusterRefusals } from './refusals.ts';
