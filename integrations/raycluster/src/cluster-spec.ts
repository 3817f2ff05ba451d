import { PodTemplate, ResourceRequirements, looseObject } from '@sluice/api';
import { z } from 'zod';

const count = z.int().optional();
const Sidecar = looseObject({ resources: ResourceRequirements.optional() });

const WorkerGroup = looseObject({
  groupName: z.string(),
  replicas: count,
  minReplicas: count,
  maxReplicas: count,
  numOfHosts: count,
  suspend: z.boolean().optional(),
  template: PodTemplate,
});
export type WorkerGroup = z.infer<typeof WorkerGroup>;

/** The fields that say what a cluster runs. RayJob and RayService embed them. */
export const CLUSTER_FIELDS = {
  headGroupSpec: looseObject({ template: PodTemplate }),
  workerGroupSpecs: z.array(WorkerGroup).optional(),
  enableInTreeAutoscaling: z.boolean().optional(),
  autoscalerOptions: Sidecar.optional(),
  gcsFaultToleranceOptions: looseObject({}).optional(),
  historyServerOptions: looseObject({ collectorOptions: Sidecar.optional() }).optional(),
};

export const ClusterSpec = looseObject(CLUSTER_FIELDS);
export type ClusterSpec = z.infer<typeof ClusterSpec>;
