export { rayCluster as default, RayCluster, rayCluster } from './adapter.ts';
export { ownerPodSets } from './children.ts';
export { ClusterSpec } from './cluster-spec.ts';
export { REPLICA_INDEX_LABEL, comparesRanks, isFaultTolerant, withContainers } from './pod-sets.ts';
export { validateCluster } from './validation.ts';
export { ClusterStatus, isClusterReady } from './status.ts';
export { rayDelegation } from './delegation.ts';
export { clusterHazard } from './rollback.ts';
