import type { Configuration } from '@sluice/api';
import type { ChargeRules } from '../../base/requests/charges.ts';
import { topologyOptions, type TopologyOptions } from '../topology/options.ts';
import { resourceWeights } from './resource-weights.ts';

export type PreemptionStrategy = 'LessThanOrEqualToFinalShare' | 'LessThanInitialShare';

export interface FairSharingOptions {
  readonly strategies: readonly PreemptionStrategy[];
  readonly verifyFinalTargets: boolean;
  /** Whether the first strategy runs again after victims in the preemptor's own queue. */
  readonly reevaluate: boolean;
  /** How many further heads may join a cycle, each after an admission in its queue. */
  readonly refills: number;
}

/** Times are in milliseconds. */
export interface AdmissionFairSharingOptions {
  readonly halfLife: number;
  readonly samplingInterval: number;
  /** What a core, byte or unit of a resource weighs. */
  readonly weightOf: (resource: string) => number;
}

/** The part of the Configuration that decides scheduling, with its feature gates resolved. */
export interface SchedulerOptions {
  readonly charges: ChargeRules;
  readonly ignoreUndeclared: boolean;
  readonly partialAdmission: boolean;
  readonly priorityBoost: boolean;
  /** Whether a Workload may replace another, as the slices of an elastic job do. */
  readonly slices: boolean;
  /** Whether a pod set that has no Pods in the replaced slice may take another flavor. */
  readonly flavorChangeFromZero: boolean;
  /** Whether a slice may get a part of its growth. */
  readonly partialGrowth: boolean;
  /** Whether even an elastic job's first slice may neither require nor prefer a topology level. */
  readonly unconstrainedSlices: boolean;
  /** Whether a ClusterQueue may name a PreemptionConfig. */
  readonly preemptionRules: boolean;
  /** Whether the variants of a Workload compete in its place. Only a manager creates them, so only it sets this. */
  readonly variants?: boolean;
  /** Whether quotas in the status of a ClusterQueue or Cohort replace those in its spec. */
  readonly effectiveQuotas: boolean;
  readonly blockAdmission: boolean;
  readonly topology: TopologyOptions;
  /** Whether a Workload whose Pods were not ready in time queues by its eviction, not its creation. */
  readonly requeueByEviction: boolean;
  readonly fairSharing?: FairSharingOptions;
  readonly admissionFairSharing?: AdmissionFairSharingOptions;
}

export function schedulerOptions(configuration: Configuration): SchedulerOptions {
  const { featureGates: gates, resources, waitForPodsReady, fairSharing, admissionFairSharing } = configuration;
  const waitsForPods = !gates.DisableWaitForPodsReady;
  return {
    charges: resources,
    ignoreUndeclared: resources.quotaCheckStrategy === 'IgnoreUndeclared',
    partialAdmission: gates.PartialAdmission,
    priorityBoost: gates.PriorityBoost,
    slices: gates.ElasticJobsViaWorkloadSlices,
    flavorChangeFromZero: gates.ElasticJobsViaWorkloadSlicesFlavorChangeFromZero,
    partialGrowth: gates.ElasticJobsViaWorkloadSlicesWithPartialReplicaScaleUp,
    unconstrainedSlices: gates.ElasticJobsViaWorkloadSlicesWithTAS,
    preemptionRules: gates.ConfigurablePreemptions,
    effectiveQuotas: gates.DynamicQuotaOrchestration,
    blockAdmission: waitsForPods && waitForPodsReady.blockAdmission,
    topology: topologyOptions(configuration),
    requeueByEviction: waitForPodsReady.requeuingStrategy.timestamp === 'Eviction',
    fairSharing: fairSharing && {
      strategies: fairSharing.preemptionStrategies,
      verifyFinalTargets: gates.FairSharingVerifyFinalTargets,
      reevaluate: gates.FairSharingReevaluatePreemptionCandidates,
      refills: gates.FairSharingRefill ? 8 : 0,
    },
    admissionFairSharing:
      admissionFairSharing && gates.AdmissionFairSharing
        ? {
            halfLife: admissionFairSharing.usageHalfLifeTime,
            samplingInterval: admissionFairSharing.usageSamplingInterval,
            weightOf: resourceWeights(admissionFairSharing.resourceWeights, resources),
          }
        : undefined,
  };
}
