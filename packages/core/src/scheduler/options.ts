import type { ChargeRules } from '../requests/charges.ts';

export type PreemptionStrategy = 'LessThanOrEqualToFinalShare' | 'LessThanInitialShare';

export interface FairSharingOptions {
  readonly strategies: readonly PreemptionStrategy[];
  readonly verifyFinalTargets: boolean;
}

/** Times are in milliseconds. */
export interface AdmissionFairSharingOptions {
  readonly halfLife: number;
  readonly samplingInterval: number;
  readonly resourceWeights: Readonly<Record<string, number>>;
}

/** The part of the Configuration that decides scheduling, with its feature gates resolved. */
export interface SchedulerOptions {
  readonly charges: ChargeRules;
  readonly ignoreUndeclared: boolean;
  readonly partialAdmission: boolean;
  readonly priorityBoost: boolean;
  readonly blockAdmission: boolean;
  /** Whether a Workload whose Pods were not ready in time queues by its eviction, not its creation. */
  readonly requeueByEviction: boolean;
  readonly fairSharing?: FairSharingOptions;
  readonly admissionFairSharing?: AdmissionFairSharingOptions;
}
