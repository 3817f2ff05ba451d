import { isTrue } from '@sluice/api';
import { JobConditions, jobSchema, suspendAdapter, type Adapter } from '@sluice/core';
import { z } from 'zod';
import { CLUSTER_FIELDS } from './cluster-spec.ts';
import { clusterPodSets } from './pod-sets.ts';
import { clusterRefusals } from './refusals.ts';

export const RayCluster = jobSchema(CLUSTER_FIELDS, { conditions: JobConditions, state: z.string().optional() });
export type RayCluster = z.infer<typeof RayCluster>;

// KubeRay leaves this state only when the last Pod of a suspended cluster is gone.
const isUp = ({ status }: RayCluster): boolean => status?.state === 'ready';

export const rayCluster: Adapter<RayCluster> = suspendAdapter<RayCluster>({
  name: 'ray.io/raycluster',
  kind: { apiVersion: 'ray.io/v1', kind: 'RayCluster', plural: 'rayclusters', namespaced: true, schema: RayCluster },
  suspendPath: ['spec', 'suspend'],
  podSets: (cluster) => clusterPodSets(cluster, cluster.spec, ['spec']),
  isActive: isUp,
  isReady: (cluster, _podSets, { configuration }) =>
    configuration.featureGates.RayClusterHeadPodReady ? isTrue(cluster, 'HeadPodReady') : isUp(cluster),
  refusals: (cluster, { managed }) => (managed ? clusterRefusals(cluster, cluster.spec, ['spec']) : []),
});
