import type { z } from 'zod';
import { LimitRange, Namespace, Node, Pod, PriorityClass, RuntimeClass } from './kubernetes/built-ins.ts';
import { DeviceClass, ResourceClaimTemplate, ResourceSlice } from './kubernetes/devices.ts';
import type { ResourceType } from './kubernetes/metadata.ts';
import { ProvisioningRequest, StoredPodTemplate } from './kubernetes/provisioning.ts';
import { PersistentVolume, PersistentVolumeClaim } from './kubernetes/volumes.ts';
import { AdmissionCheck } from './kueue/admission-check.ts';
import { ClusterQueue } from './kueue/cluster-queue.ts';
import { Cohort } from './kueue/cohort.ts';
import { CapacityProvider, DynamicQuotaOrchestrator } from './kueue/dynamic-quota.ts';
import { ALPHA_API_VERSION, API_VERSION } from './kueue/header.ts';
import { LocalQueue } from './kueue/local-queue.ts';
import { MultiKueueCluster, MultiKueueConfig } from './kueue/multikueue.ts';
import { ProvisioningRequestConfig } from './kueue/provisioning-request-config.ts';
import { ResourceFlavor } from './kueue/resource-flavor.ts';
import { Topology } from './kueue/topology.ts';
import { WorkloadPriorityClass } from './kueue/workload-priority-class.ts';
import { Workload } from './kueue/workload.ts';
import { compiled } from './schema/compiled.ts';
import { QueuePolicy, SLUICE_API_VERSION } from './sluice/queue-policy.ts';

/** Where a kind is served, and the schema that parses its objects. */
export interface Kind<Parsed extends { kind: string }> extends ResourceType {
  kind: Parsed['kind'];
  /** Compiled on first use, so it parses faster than the schema of the same name. */
  readonly schema: z.ZodType<Parsed>;
}

function kind<Parsed extends { kind: string }>(
  schema: z.ZodType<Parsed> & { shape: { kind: { value: Parsed['kind'] } } },
  apiVersion: string,
  plural: string,
  scope: 'Namespaced' | 'Cluster',
): Kind<Parsed> {
  return {
    apiVersion,
    kind: schema.shape.kind.value,
    plural,
    namespaced: scope === 'Namespaced',
    get schema() {
      return compiled(schema);
    },
  };
}

export const kinds = {
  AdmissionCheck: kind(AdmissionCheck, API_VERSION, 'admissionchecks', 'Cluster'),
  ClusterQueue: kind(ClusterQueue, API_VERSION, 'clusterqueues', 'Cluster'),
  Cohort: kind(Cohort, API_VERSION, 'cohorts', 'Cluster'),
  LocalQueue: kind(LocalQueue, API_VERSION, 'localqueues', 'Namespaced'),
  MultiKueueCluster: kind(MultiKueueCluster, API_VERSION, 'multikueueclusters', 'Cluster'),
  MultiKueueConfig: kind(MultiKueueConfig, API_VERSION, 'multikueueconfigs', 'Cluster'),
  ProvisioningRequestConfig: kind(ProvisioningRequestConfig, API_VERSION, 'provisioningrequestconfigs', 'Cluster'),
  ResourceFlavor: kind(ResourceFlavor, API_VERSION, 'resourceflavors', 'Cluster'),
  Topology: kind(Topology, API_VERSION, 'topologies', 'Cluster'),
  Workload: kind(Workload, API_VERSION, 'workloads', 'Namespaced'),
  WorkloadPriorityClass: kind(WorkloadPriorityClass, API_VERSION, 'workloadpriorityclasses', 'Cluster'),

  QueuePolicy: kind(QueuePolicy, SLUICE_API_VERSION, 'queuepolicies', 'Cluster'),

  CapacityProvider: kind(CapacityProvider, ALPHA_API_VERSION, 'capacityproviders', 'Cluster'),
  DynamicQuotaOrchestrator: kind(DynamicQuotaOrchestrator, ALPHA_API_VERSION, 'dynamicquotaorchestrators', 'Cluster'),

  DeviceClass: kind(DeviceClass, 'resource.k8s.io/v1', 'deviceclasses', 'Cluster'),
  LimitRange: kind(LimitRange, 'v1', 'limitranges', 'Namespaced'),
  Namespace: kind(Namespace, 'v1', 'namespaces', 'Cluster'),
  Node: kind(Node, 'v1', 'nodes', 'Cluster'),
  PersistentVolume: kind(PersistentVolume, 'v1', 'persistentvolumes', 'Cluster'),
  PersistentVolumeClaim: kind(PersistentVolumeClaim, 'v1', 'persistentvolumeclaims', 'Namespaced'),
  Pod: kind(Pod, 'v1', 'pods', 'Namespaced'),
  PodTemplate: kind(StoredPodTemplate, 'v1', 'podtemplates', 'Namespaced'),
  PriorityClass: kind(PriorityClass, 'scheduling.k8s.io/v1', 'priorityclasses', 'Cluster'),
  ProvisioningRequest: kind(ProvisioningRequest, 'autoscaling.x-k8s.io/v1', 'provisioningrequests', 'Namespaced'),
  ResourceClaimTemplate: kind(ResourceClaimTemplate, 'resource.k8s.io/v1', 'resourceclaimtemplates', 'Namespaced'),
  ResourceSlice: kind(ResourceSlice, 'resource.k8s.io/v1', 'resourceslices', 'Cluster'),
  RuntimeClass: kind(RuntimeClass, 'node.k8s.io/v1', 'runtimeclasses', 'Cluster'),
};
