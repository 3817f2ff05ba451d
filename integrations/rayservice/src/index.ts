import { ClusterSpec, clusterRefusals, ownerPodSets, rayCluster, rayDelegation } from '@sluice/adapter-raycluster';
import { isTrue, looseObject, type Refusal } from '@sluice/api';
import {
  JobConditions,
  isElastic,
  jobSchema,
  refuseIf,
  setIn,
  suspendAdapter,
  type Adapter,
  type Context,
} from '@sluice/core';
import { z } from 'zod';

export const RayService = jobSchema(
  { rayClusterConfig: ClusterSpec, upgradeStrategy: looseObject({ type: z.string().optional() }).optional() },
  { conditions: JobConditions },
);
export type RayService = z.infer<typeof RayService>;

const CLUSTER = ['spec', 'rayClusterConfig'];

const isUp = (service: RayService): boolean => isTrue(service, 'Ready');

const refusalsOf = (service: RayService, context: Context): Refusal[] => [
  ...refuseIf(
    service.spec.upgradeStrategy?.type !== 'None' && !isElastic(service, context.configuration),
    'spec.upgradeStrategy.type',
    'must be None unless the service is elastic, or an upgrade would run a second cluster without quota',
  ),
  ...clusterRefusals(service, service.spec.rayClusterConfig, CLUSTER, context),
];

export const rayService: Adapter<RayService> = suspendAdapter<RayService>({
  name: 'ray.io/rayservice',
  kind: { apiVersion: 'ray.io/v1', kind: 'RayService', plural: 'rayservices', namespaced: true, schema: RayService },
  reads: [rayCluster.kind],
  canBeElastic: true,
  delegation: {
    ...rayDelegation(CLUSTER),
    forward: ({ spec }, remote) => setIn(remote, ['spec', 'serveConfigV2'], spec.serveConfigV2),
  },
  suspendPath: [...CLUSTER, 'suspend'],
  podSets: (service, context) => ownerPodSets(service, service.spec.rayClusterConfig, CLUSTER, context),
  isActive: isUp,
  isReady: isUp,
  refusals: (service, review) => (review.managed ? refusalsOf(service, review) : []),
});

export default rayService;
