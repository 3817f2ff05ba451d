// For Sluice's own packages, which pin this one's version. Anything here may change in any release.
export * from './index.ts';

export { type Misfit, type Obstacle, remedyFor, type Shortfall } from './flavors/misfit.ts';
export { toHours, wholeSecond } from './policies/budget.ts';
export { erasesRun } from './policies/erasure.ts';
export { releasedAt } from './policies/runs.ts';
export type { PolicyReport } from './policies/status.ts';
export type { Account, Inquiry } from './scheduler/inquiry.ts';
export { describeHeldForPods, HELD_FOR } from './scheduler/verdict.ts';
export type { Census, ClusterQueueCensus, CohortCensus, LocalQueueCensus, PairAmounts } from './scheduler/census.ts';
export type { Changes, ClusterQueueReport, CohortReport, LocalQueueReport } from './scheduler/standing.ts';

export { planOutdatedPods, planUngating } from './elastic/ungating.ts';

export { specOf, workloadFor } from './jobs/compose.ts';
export { priorityOf } from './jobs/priority.ts';
export { isManaged, planOrphan } from './jobs/orphans.ts';
export { isImported, planImported } from './jobs/imported.ts';
export { ADOPTED } from './jobs/inheritance.ts';
export { hasDefaultQueue } from './jobs/review.ts';
export { startedPodRefusals } from './jobs/resize.ts';
export { wayBackHazardOf } from './jobs/way-back.ts';
export { parseTypeName, scopeOf } from './jobs/scope.ts';

export { earliest, firstOf } from './plan/effects.ts';

export { presentAmong } from './pods/activity.ts';
export { LatePods } from './pods/late.ts';
export { lineageOf, OPERATOR_TIMEOUT_MS } from './pods/lookup.ts';
export { trimPod } from './pods/trim.ts';
export { endCharge, planRemainingPods } from './workload/remaining-pods.ts';

export { DeviceCharger } from './devices/charger.ts';
export type { DeviceObject } from './devices/inventory.ts';
export { foreignOrchestratorOf, Orchestration } from './dynamic-quota/orchestration.ts';
export type { QuotaHolder } from './dynamic-quota/subtrees.ts';
export { planProvisioning, planProvisioningCheck } from './provisioning/plan.ts';
export { isUnreachable, mayBeForced, planStrandedPod } from './recovery/stranded-pods.ts';
export { podCharges } from './requests/charges.ts';
export { essentialPodSets } from './requests/shapes.ts';
export { type Health, reportHealth } from './workload/answers.ts';
export { releaseQuota } from './workload/eviction.ts';
export { planWorkload } from './workload/life-cycle.ts';

export { describeFailure } from './topology/placement/failure.ts';
export { hasPlaces, placesOf } from './topology/placed.ts';
export { type Survey, workloadInCharge } from './topology/pods/survey.ts';
export { boundPodOf } from './topology/room/pods.ts';
export { placeablePodSets, trimClaim, trimNode, trimVolume } from './topology/trim.ts';

export { healthOfCheck, multiKueueCheck, workerClustersOf } from './multikueue/checks.ts';
export { dispatchOf } from './multikueue/dispatch.ts';
export {
  type Carrier,
  claimOf,
  holdsClaim,
  type FleetContext,
  originSelector,
  type Reach,
  type Site,
} from './multikueue/fleet.ts';
export { planHub } from './multikueue/hub.ts';
export { claimsOf, planWorker } from './multikueue/worker.ts';
