import { findCondition, isTrue } from '@sluice/api';
import { jobSchema, suspendAdapter, type Adapter } from '@sluice/core';
import type { z } from 'zod';
import { CLUSTER_FIELDS } from './cluster-spec.ts';
import { rayDelegation } from './delegation.ts';
import { clusterPodSets, comparesRanks, isFaultTolerant } from './pod-sets.ts';
import { validateCluster, validateReplicas } from './validation.ts';
import { remindOperator } from './reminder.ts';
import { ClusterStatus, SUSPENDED, isClusterReady, isHeadReady, isUp } from './status.ts';
import { asScaledOnWorker } from './worker-scaling.ts';
import { clusterHazard } from './rollback.ts';

export const RayCluster = jobSchema(CLUSTER_FIELDS, ClusterStatus.out.shape);
export type RayCluster = z.infer<typeof RayCluster>;

export const rayCluster: Adapter<RayCluster> = suspendAdapter<RayCluster>({
  name: 'ray.io/raycluster',
  kind: { apiVersion: 'ray.io/v1', kind: 'RayCluster', plural: 'rayclusters', namespaced: true, schema: RayCluster },
  canBeElastic: true,
  suspendPath: ['spec', 'suspend'],
  delegation: rayDelegation(['spec'], clusterPodSets),
  podSets: (cluster, context) =>
    asScaledOnWorker(cluster, cluster.spec, clusterPodSets(cluster, cluster.spec, ['spec']), context),
  comparesRanks,
  cleansUp: (cluster) => isFaultTolerant(cluster, cluster.spec),
  isActive: ({ status }) => isUp(status),
  // KubeRay does not write `observedGeneration` unless something else in the status changes.
  isSeenSuspended: (cluster) => findCondition(cluster, SUSPENDED) && isTrue(cluster, SUSPENDED),
  isReady: ({ status }, podSets, { configuration }) =>
    configuration.featureGates.RayClusterHeadPodReady ? isHeadReady(status) : isClusterReady(status, podSets),
  hazardUnderKueue: (cluster) => clusterHazard(cluster, cluster.spec),
  upkeep: remindOperator,
  refusals: (cluster, review) =>
    review.managed
      ? [...validateCluster(cluster, cluster.spec, ['spec'], review), ...validateReplicas(cluster, review.old, review)]
      : [],
});
