// For Sluice's own packages, which pin this one's version. Anything here may change in any release.
export * from './index.ts';

export { type FitFailure, type Obstacle, remedyFor, type Shortfall } from './scheduler/model/fit-failure.ts';
export { toHours, wholeSecond } from './scheduler/policies/budgets/meter.ts';
export { erasesRun } from './scheduler/policies/budgets/erasure.ts';
export { releasedAt } from './scheduler/policies/budgets/runs.ts';
export { storedChargesOf } from './scheduler/model/stored-quota.ts';
export type { NodeShare } from './scheduler/reports/shares.ts';
export type { PolicyReport } from './scheduler/model/policy.ts';
export type { FlavorQuota, Inquiry } from './scheduler/reports/inquiry.ts';
export type { FlavorResource } from './scheduler/quota/flavor-resources.ts';
export { Heap } from './base/heap.ts';
export { getOrCreate, setOrDelete, updateSet } from './base/maps.ts';
export { CycleError } from './scheduler/cycle/round-robin.ts';
export { isMisconfigured, blocksNobody, waitOf, wakeEventsOf } from './scheduler/cycle/verdicts.ts';
export { describeHeldForPods } from './scheduler/model/waiting-reasons.ts';
export type { QueueStats, ClusterQueueStats, CohortStats, LocalQueueStats } from './scheduler/reports/stats.ts';
export type { Changes, ClusterQueueReport, CohortReport, LocalQueueReport } from './scheduler/model/standing.ts';

export { endOfWorkloads, outcomeOfJob } from './controllers/dependencies/ends.ts';
export { byJobUid, copiesRecord, reconcileDependencies, recordText } from './controllers/dependencies/record.ts';
export { inManagedNamespace } from './controllers/jobs/scope.ts';

export { reconcileOutdatedPods, reconcileUngating } from './controllers/elastic/ungating.ts';

export { reconcileVariants } from './controllers/variants/reconcile.ts';

export { podSetOf, specOf, workloadFor } from './controllers/jobs/compose.ts';
export { injectedContainers } from './sdk/pod-charge.ts';
export { priorityOf } from './controllers/jobs/priority.ts';
export { isManaged, reconcileOrphan } from './controllers/jobs/orphans.ts';
export { isImported, reconcileImported } from './controllers/jobs/imported.ts';
export { ADOPTED } from './controllers/jobs/takeover.ts';
export { defaultEdit, hasDefaultQueue, defaultJob, validateJob } from './controllers/jobs/webhook.ts';
export { decideUser, type Requester, type UserDecision } from './controllers/jobs/user.ts';
export { validateStartedPod } from './controllers/jobs/resize.ts';
export { rollbackHazardOf } from './controllers/jobs/rollback.ts';
export { parseTypeName, scopeOf, type Ancestry, ancestryOf, type JobContext } from './controllers/jobs/scope.ts';

export {
  earliest,
  inSequence,
  NO_EFFECTS,
  mergeResults,
  inSequenceSkippingRefused,
  expandFallbacks,
} from './base/effects.ts';

export { hasEnded, presentAmong } from './base/pods/activity.ts';
export { LatePods } from './controllers/pods/late.ts';
export { evictForMisplacedPods, isForAnotherFlavor } from './controllers/pods/misplaced.ts';
export {
  firstWorkloadKeyOf,
  OPERATOR_TIMEOUT_MS,
  byWorkloadLink,
  NO_PODS,
  type PodContext,
  type GonePods,
  type PodLookup,
  workloadLinksOf,
} from './base/pods/lookup.ts';
export { trimPod } from './controllers/pods/trim.ts';
export { hasGate } from './sdk/templates.ts';
export { clearRemainingPods, reconcileRemainingPods } from './controllers/workloads/remaining-pods.ts';

export { DeviceCharger } from './devices/charger.ts';
export type { DeviceObject } from './devices/inventory.ts';
export { foreignOrchestratorOf, Orchestration } from './controllers/dynamic-quota/orchestration.ts';
export type { QueueOrCohort } from './controllers/dynamic-quota/subtrees.ts';
export { reconcileProvisioning, reconcileProvisioningCheck } from './controllers/provisioning/reconcile.ts';
export { isUnreachable, mayBeForced, reconcileStrandedPod } from './controllers/recovery/stranded-pods.ts';
export { podCharges } from './base/requests/charges.ts';
export { essentialPodSets } from './base/requests/pod-sets.ts';
export { type ActiveState, setActiveCondition } from './controllers/workloads/check-results.ts';
export { releaseQuota } from './controllers/workloads/eviction.ts';
export { type PreemptionEvent, preemptorIn, preemptorOf, withoutPreemptor } from './controllers/workloads/preemptor.ts';
export { reconcileWorkload } from './controllers/workloads/reconcile.ts';

export { describeFailure, describeOutOfUse, type PlacementFailure } from './scheduler/topology/placement/failure.ts';
export { hasTopologyAssignment, storedNodeUsageOf } from './scheduler/topology/admitted.ts';
export { type PodCheck, checkPods, currentWorkload } from './controllers/topology/check-pods.ts';
export { describeTaint } from './scheduler/topology/nodes/nodes.ts';
export type { LeafRoom } from './scheduler/topology/nodes/room.ts';
export { podIndexOf } from './controllers/topology/ranks.ts';
export { boundPodOf } from './scheduler/topology/nodes/pods.ts';
export { placeablePodSets, trimClaim, trimNode, trimVolume } from './controllers/topology/trim.ts';

export { activeStateOfCheck, workerClustersOf } from './controllers/multikueue/checks.ts';
export { multiKueueCheck } from './controllers/workloads/multikueue-check.ts';
export { dispatchOf } from './controllers/multikueue/dispatch.ts';
export {
  type DispatchableKind,
  ownerKeyOf,
  hasObjectsOf,
  type MultiKueueContext,
  originSelector,
  type Connectivity,
  type WorkerCluster,
} from './controllers/multikueue/worker-cluster.ts';
export { reconcileHub } from './controllers/multikueue/hub.ts';
export { reconcileHubQuota } from './controllers/multikueue/quota-automation.ts';
export { ownerKeysOf, reconcileWorker } from './controllers/multikueue/worker.ts';

export { reconcileJobs } from './controllers/jobs/reconcile.ts';
export { ascending } from './base/compare.ts';
export { type Reference, typeKey } from './base/lookup.ts';
export { managersOfSpecField, referenceTo } from './base/metadata.ts';
export { podRequests } from './base/requests/pod-requests.ts';
export { impliedOffset } from './controllers/topology/ranks.ts';
export { MemoryLookup } from './base/memory-lookup.ts';
