import {
  ClusterSpec,
  clusterHazard,
  comparesRanks,
  isFaultTolerant,
  validateCluster,
  ownerPodSets,
  rayCluster,
  rayDelegation,
} from '@sluice/adapter-raycluster';
import { findCondition, isTrue, looseObject, type FieldError } from '@sluice/api';
import { JobConditions, isElastic, jobSchema, errorIf, sameJson, setIn, suspendAdapter, update } from '@sluice/core';
import type { Adapter, Context } from '@sluice/core';
import { z } from 'zod';

export const RayService = jobSchema(
  {
    suspend: z.boolean().optional(),
    rayClusterConfig: ClusterSpec,
    upgradeStrategy: looseObject({ type: z.string().optional() }).optional(),
  },
  { conditions: JobConditions },
);
export type RayService = z.infer<typeof RayService>;

const CLUSTER = ['spec', 'rayClusterConfig'];

const isUp = (service: RayService): boolean => isTrue(service, 'Ready');

/** KubeRay 1.7 goes by this flag. It hands the older one to a cluster that it creates, and never changes it there. */
const SUSPEND = ['spec', 'suspend'];

/** Only a service that is held by the newer flag gets the condition. */
function isSeenSuspended(service: RayService): boolean | undefined {
  if (isTrue(service, 'Suspended')) return true;
  const tells = service.spec.suspend ? service.status?.conditions?.length : findCondition(service, 'Suspended');
  return tells ? false : undefined;
}

const validate = (service: RayService, context: Context): FieldError[] => [
  ...errorIf(
    service.spec.upgradeStrategy?.type !== 'None' && !isElastic(service, context.configuration),
    'spec.upgradeStrategy.type',
    'must be None unless the service is elastic, or an upgrade would run a second cluster without quota',
  ),
  ...validateCluster(service, service.spec.rayClusterConfig, CLUSTER, context),
];

export const rayService: Adapter<RayService> = suspendAdapter<RayService>({
  name: 'ray.io/rayservice',
  kind: { apiVersion: 'ray.io/v1', kind: 'RayService', plural: 'rayservices', namespaced: true, schema: RayService },
  reads: [rayCluster.kind],
  canBeElastic: true,
  delegation: {
    ...rayDelegation(CLUSTER, ownerPodSets),
    forward: ({ spec }, remote) => setIn(remote, ['spec', 'serveConfigV2'], spec.serveConfigV2),
  },
  suspendPath: [...CLUSTER, 'suspend'],
  newerSuspendPath: SUSPEND,
  defaults: (service) => setIn(service, SUSPEND, true),
  podSets: (service, context) => ownerPodSets(service, service.spec.rayClusterConfig, CLUSTER, context),
  comparesRanks,
  cleansUp: (service) => isFaultTolerant(service, service.spec.rayClusterConfig),
  isActive: (service) => isUp(service) || isTrue(service, 'Suspending'),
  isSeenSuspended,
  isReady: isUp,
  hazardUnderKueue: (service) =>
    service.spec.suspend
      ? 'Kueue would never start it without the feature gate KubeRayServiceUsingTopLevelSuspend'
      : clusterHazard(service, service.spec.rayClusterConfig),
  refusals: (service, review) => (review.managed ? validate(service, review) : []),
  // If only the older flag held the service, its cluster would stay suspended. Setting the newer flag removes it.
  start: (service, { placed, resumed }) =>
    update(service, service.spec.suspend || sameJson(service, placed) ? resumed : setIn(placed, SUSPEND, true)),
});

export default rayService;
