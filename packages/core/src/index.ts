export { type Misfit, type Obstacle, type Remedy, remedyFor, type Shortfall } from './flavors/misfit.ts';
export type { PolicyReport } from './policies/status.ts';
export type { Account, Inquiry, Occupant } from './scheduler/inquiry.ts';
export { schedulerOptions, type SchedulerOptions } from './scheduler/options.ts';
export type { SchedulerInput } from './scheduler/intake.ts';
export { Scheduler } from './scheduler/scheduler.ts';
export type { Census, ClusterQueueCensus, CohortCensus, LocalQueueCensus, PairAmounts } from './scheduler/census.ts';
export type {
  Activity,
  Changes,
  ClusterQueueReport,
  CohortReport,
  Decision,
  LocalQueueReport,
  Preemption,
  PreemptionReason,
  QueueFacts,
  Standing,
} from './scheduler/standing.ts';
export { describeVerdict, type Verdict } from './scheduler/verdict.ts';

export type {
  Adapter,
  Group,
  JobPodSet,
  Outcome,
  OwnCondition,
  Placement,
  PolicyRule,
  Ranks,
  Review,
  Stop,
  Unit,
} from './adapter/contract.ts';
export { JobConditions, outcomeFromConditions } from './adapter/conditions.ts';
export { groupOf, prebuiltNameOf, queueNameOf, workloadNameOf } from './adapter/naming.ts';
export { jobSchema } from './adapter/schema.ts';
export { placeTemplates, restoreTemplates, suspendAdapter, type SuspendDescription } from './adapter/suspend.ts';
export { placeTemplate, restoreTemplate } from './adapter/templates.ts';

export { isElastic } from './elastic/gating.ts';
export { planUngating, trimForUngating } from './elastic/ungating.ts';

export { specOf, workloadFor } from './jobs/compose.ts';
export { priorityOf } from './jobs/priority.ts';
export { planOrphan } from './jobs/orphans.ts';
export { ADOPTED } from './jobs/inheritance.ts';
export { planJobs } from './jobs/plan.ts';
export { annotationPath, labelPath, refuseIf, refusePrebuilt, wholeNumber } from './jobs/refusals.ts';
export { defaultJob, jobRefusals } from './jobs/review.ts';
export { type Ancestry, ancestryOf, type JobContext, parseTypeName, scopeOf, typeKey } from './jobs/scope.ts';

export {
  create,
  type Effect,
  firstOf,
  inTurn,
  normal,
  NOTHING,
  type Notice,
  noting,
  type Plan,
  remove,
  together,
  update,
  updateStatus,
  warning,
} from './plan/effects.ts';
export { getIn, type Path, sameJson, setIn, unlessEmpty } from './plan/json.ts';
export { byOwnerUid, type Context, type Index, type Kind, type Lookup, type Reference } from './plan/lookup.ts';
export {
  controllerOf,
  referenceTo,
  withAnnotations,
  withFinalizer,
  withLabels,
  withoutFinalizer,
} from './plan/metadata.ts';

export { DeviceCharger } from './devices/charger.ts';
export type { DeviceObject } from './devices/inventory.ts';
export { foreignOrchestratorOf, Orchestration } from './dynamic-quota/orchestration.ts';
export type { QuotaHolder } from './dynamic-quota/subtrees.ts';
export { planProvisioning, planProvisioningCheck } from './provisioning/plan.ts';
export { isUnreachable, mayBeForced, planStrandedPod } from './recovery/stranded-pods.ts';
export { podCharges } from './requests/charges.ts';
export { essentialPodSets } from './requests/shapes.ts';
export { podRequests } from './requests/pod-requests.ts';
export { type Health, reportHealth } from './workload/answers.ts';
export { FieldManagers } from './workload/draft.ts';
export { releaseQuota } from './workload/eviction.ts';
export { planWorkload } from './workload/life-cycle.ts';

export { describeFailure, type PlacementFailure, type Shortage } from './topology/placement/failure.ts';
export { hasPlaces, placesOf } from './topology/placed.ts';
export { impliedOffset } from './topology/pods/ranks.ts';
export { type Survey, workloadInCharge } from './topology/pods/survey.ts';
export { boundPodOf, lineageOf } from './topology/room/pods.ts';
export { trimNode, trimPod } from './topology/trim.ts';

export type { Delegation } from './adapter/delegation.ts';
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
