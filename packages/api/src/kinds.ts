import type { z } from 'zod';
import type { FeatureGates } from './configuration/gates.ts';
import { LimitRange, Namespace, Node, Pod, PriorityClass, RuntimeClass } from './kubernetes/built-ins.ts';
import {
  DeviceClass,
  DeviceTaintRule,
  ResourceClaim,
  ResourceClaimTemplate,
  ResourceSlice,
} from './kubernetes/devices.ts';
import type { KubeObject, ResourceType } from './kubernetes/metadata.ts';
import { ProvisioningRequest, StoredPodTemplate } from './kubernetes/provisioning.ts';
import { PersistentVolume, PersistentVolumeClaim } from './kubernetes/volumes.ts';
import { AdmissionCheck } from './kueue/admission-check.ts';
import { ClusterQueue } from './kueue/cluster-queue.ts';
import { Cohort } from './kueue/cohort.ts';
import { CapacityProvider, DynamicQuotaOrchestrator } from './kueue/dynamic-quota.ts';
import { ALPHA_API_VERSION, API_VERSION } from './kueue/header.ts';
import { LocalQueue } from './kueue/local-queue.ts';
import { MultiKueueCluster, MultiKueueConfig } from './kueue/multikueue.ts';
import { PreemptionConfig } from './kueue/preemption-config.ts';
import { ProvisioningRequestConfig } from './kueue/provisioning-request-config.ts';
import { ResourceFlavor } from './kueue/resource-flavor.ts';
import { Topology } from './kueue/topology.ts';
import { WorkloadPriorityClass } from './kueue/workload-priority-class.ts';
import { Workload } from './kueue/workload.ts';
import { compiled } from './schema/compiled.ts';
import { QueuePolicy, SLUICE_API_VERSION } from './sluice/queue-policy.ts';
import { Reservation } from './sluice/reservation.ts';

type Gate = keyof FeatureGates;
type Verb = 'create' | 'patch' | 'delete' | 'patchStatus';

/** What Sluice does with a kind. The manager's watches and rights, snapshots and the scheduler's input follow from it. */
interface Use {
  /** Who takes its objects: the scheduler, or the device inventory that the scheduler charges by. */
  readonly feeds?: 'scheduler' | 'devices';
  /** The feature gate without which the manager does not watch it. */
  readonly gate?: Gate;
  /** Its objects are many, so they are read only while topology-aware scheduling is in use. */
  readonly onDemand?: true;
  /** Whether a snapshot holds it. An `optional` kind is left out for a user who may not list it. */
  readonly snapshot?: 'required' | 'optional';
  /** What the manager may write: always, and under each feature gate. */
  readonly writes?: Partial<Record<'always' | Gate, readonly Verb[]>>;
}

/** Where a kind is served, the schema that parses its objects, and what Sluice does with them. */
export interface Kind<Parsed extends { kind: string }, Feeds extends Use['feeds'] = Use['feeds']>
  extends ResourceType, Use {
  kind: Parsed['kind'];
  readonly feeds?: Feeds;
  /** Compiled on first use, so it parses faster than the schema of the same name. */
  readonly schema: z.ZodType<Parsed>;
}

const pluralOf = (noun: string): string => (noun.endsWith('s') ? `${noun}es` : `${noun.replace(/y$/, 'ie')}s`);

function kind<Parsed extends { kind: string }, Feeds extends Use['feeds'] = undefined>(
  schema: z.ZodType<Parsed> & { shape: { kind: { value: Parsed['kind'] } } },
  apiVersion: string,
  scope: 'Namespaced' | 'Cluster',
  use: Use & { feeds?: Feeds } = {},
): Kind<Parsed, Feeds> {
  const name = schema.shape.kind.value;
  return {
    ...use,
    apiVersion,
    kind: name,
    plural: pluralOf(name.toLowerCase()),
    namespaced: scope === 'Namespaced',
    get schema() {
      return compiled(schema);
    },
  };
}

const queueing = { feeds: 'scheduler', snapshot: 'required' } as const;
/** Kueue's role for administrators does not cover these, and many clusters have none that matter. */
const settings = { feeds: 'scheduler', snapshot: 'optional' } as const;
const placement = { ...settings, gate: 'TopologyAwareScheduling', onDemand: true } as const;
const devices = { feeds: 'devices', snapshot: 'optional', gate: 'KueueDRAIntegration' } as const;

export const kinds = {
  // A `patch` of a kind that users own sets the finalizer that keeps an object while it is in use.
  AdmissionCheck: kind(AdmissionCheck, API_VERSION, 'Cluster', {
    ...settings,
    writes: { always: ['patch', 'patchStatus'] },
  }),
  ClusterQueue: kind(ClusterQueue, API_VERSION, 'Cluster', {
    ...queueing,
    writes: { always: ['patch', 'patchStatus'] },
  }),
  Cohort: kind(Cohort, API_VERSION, 'Cluster', { ...queueing, writes: { always: ['patchStatus'] } }),
  LocalQueue: kind(LocalQueue, API_VERSION, 'Namespaced', { ...queueing, writes: { always: ['patchStatus'] } }),
  MultiKueueCluster: kind(MultiKueueCluster, API_VERSION, 'Cluster', {
    gate: 'MultiKueue',
    writes: { MultiKueue: ['patchStatus'] },
  }),
  MultiKueueConfig: kind(MultiKueueConfig, API_VERSION, 'Cluster', { gate: 'MultiKueue' }),
  ProvisioningRequestConfig: kind(ProvisioningRequestConfig, API_VERSION, 'Cluster'),
  ResourceFlavor: kind(ResourceFlavor, API_VERSION, 'Cluster', { ...queueing, writes: { always: ['patch'] } }),
  Topology: kind(Topology, API_VERSION, 'Cluster', {
    ...settings,
    gate: 'TopologyAwareScheduling',
    writes: { TopologyAwareScheduling: ['patch'] },
  }),
  Workload: kind(Workload, API_VERSION, 'Namespaced', {
    ...queueing,
    writes: { always: ['create', 'patch', 'delete', 'patchStatus'] },
  }),
  WorkloadPriorityClass: kind(WorkloadPriorityClass, API_VERSION, 'Cluster', { snapshot: 'optional' }),

  QueuePolicy: kind(QueuePolicy, SLUICE_API_VERSION, 'Cluster', { ...settings, writes: { always: ['patchStatus'] } }),

  Reservation: kind(Reservation, SLUICE_API_VERSION, 'Cluster', { ...settings, writes: { always: ['patchStatus'] } }),
  CapacityProvider: kind(CapacityProvider, ALPHA_API_VERSION, 'Cluster', { gate: 'DynamicQuotaOrchestration' }),
  DynamicQuotaOrchestrator: kind(DynamicQuotaOrchestrator, ALPHA_API_VERSION, 'Cluster', {
    gate: 'DynamicQuotaOrchestration',
    writes: { DynamicQuotaOrchestration: ['patchStatus'] },
  }),
  PreemptionConfig: kind(PreemptionConfig, ALPHA_API_VERSION, 'Cluster', {
    ...settings,
    gate: 'ConfigurablePreemptions',
  }),

  DeviceClass: kind(DeviceClass, 'resource.k8s.io/v1', 'Cluster', devices),
  DeviceTaintRule: kind(DeviceTaintRule, 'resource.k8s.io/v1', 'Cluster', {
    ...devices,
    gate: 'KueueDRAIntegrationDeviceTaints',
  }),
  LimitRange: kind(LimitRange, 'v1', 'Namespaced', settings),
  Namespace: kind(Namespace, 'v1', 'Cluster', settings),
  Node: kind(Node, 'v1', 'Cluster', { ...placement, snapshot: 'required' }),
  PersistentVolume: kind(PersistentVolume, 'v1', 'Cluster', placement),
  PersistentVolumeClaim: kind(PersistentVolumeClaim, 'v1', 'Namespaced', placement),
  Pod: kind(Pod, 'v1', 'Namespaced', {
    ...placement,
    snapshot: 'required',
    writes: {
      // To preempt the Pods that a finished job has left behind.
      always: ['delete'],
      // To ungate Pods, and to fail those that their node will never run.
      TopologyAwareScheduling: ['patch', 'patchStatus'],
      ElasticJobsViaWorkloadSlices: ['patch'],
      FailureRecoveryPolicy: ['patchStatus'],
    },
  }),
  PodTemplate: kind(StoredPodTemplate, 'v1', 'Namespaced', { writes: { always: ['create', 'patch', 'delete'] } }),
  PriorityClass: kind(PriorityClass, 'scheduling.k8s.io/v1', 'Cluster', { snapshot: 'optional' }),
  ProvisioningRequest: kind(ProvisioningRequest, 'autoscaling.x-k8s.io/v1', 'Namespaced', {
    writes: { always: ['create', 'delete'] },
  }),
  ResourceClaim: kind(ResourceClaim, 'resource.k8s.io/v1', 'Namespaced', {
    ...settings,
    gate: 'KueueDRADeviceFeasibility',
  }),
  ResourceClaimTemplate: kind(ResourceClaimTemplate, 'resource.k8s.io/v1', 'Namespaced', devices),
  ResourceSlice: kind(ResourceSlice, 'resource.k8s.io/v1', 'Cluster', devices),
  RuntimeClass: kind(RuntimeClass, 'node.k8s.io/v1', 'Cluster', settings),
};

type Row = (typeof kinds)[keyof typeof kinds];
type Consumer = NonNullable<Use['feeds']>;

/** An object of any kind that feeds the consumer. */
export type InputOf<C extends Consumer> = z.output<
  Exclude<Extract<Row, { feeds?: C }>, { feeds?: undefined }>['schema']
>;

export const allKinds: readonly Kind<KubeObject>[] = Object.values(kinds);

export const kindsFeeding = <C extends Consumer>(consumer: C): Kind<InputOf<C>>[] =>
  allKinds.filter(({ feeds }) => feeds === consumer) as Kind<InputOf<C>>[];

/** The field selector for Pods that still use, or wait for, a node. */
export const PODS_NOT_ENDED = 'status.phase!=Succeeded,status.phase!=Failed';
