import { ClusterSpec, clusterPodSets, clusterRefusals } from '@sluice/adapter-raycluster';
import { isTrue, looseObject, type Refusal } from '@sluice/api';
import { JobConditions, isElastic, jobSchema, refuseIf, suspendAdapter, type Adapter } from '@sluice/core';
import { z } from 'zod';

export const RayService = jobSchema(
  { rayClusterConfig: ClusterSpec, upgradeStrategy: looseObject({ type: z.string().optional() }).optional() },
  { conditions: JobConditions },
);
export type RayService = z.infer<typeof RayService>;

const CLUSTER = ['spec', 'rayClusterConfig'];

const isUp = (service: RayService): boolean => isTrue(service, 'Ready');

const refusalsOf = (service: RayService): Refusal[] => [
  ...refuseIf(
    service.spec.upgradeStrategy?.type !== 'None' && !isElastic(service),
    'spec.upgradeStrategy.type',
    'must be None unless the service is elastic, or an upgrade would run a second cluster without quota',
  ),
  ...clusterRefusals(service, service.spec.rayClusterConfig, CLUSTER),
];

export const rayService: Adapter<RayService> = suspendAdapter<RayService>({
  name: 'ray.io/rayservice',
  kind: { apiVersion: 'ray.io/v1', kind: 'RayService', plural: 'rayservices', namespaced: true, schema: RayService },
  suspendPath: [...CLUSTER, 'suspend'],
  podSets: (service) => clusterPodSets(service, service.spec.rayClusterConfig, CLUSTER),
  isActive: isUp,
  isReady: isUp,
  refusals: (service, { managed }) => (managed ? refusalsOf(service) : []),
});

export default rayService;
