export { schedulerOptions, type SchedulerOptions } from './scheduler/model/options.ts';
export type { SchedulerInput } from './scheduler/cache/input.ts';
export { Scheduler } from './scheduler/scheduler.ts';
export type { Decision, Standing } from './scheduler/model/standing.ts';
export { describeVerdict, type Verdict } from './scheduler/model/waiting-reasons.ts';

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
} from './sdk/contract.ts';
export { JobConditions, outcomeFromConditions } from './sdk/conditions.ts';
export { groupOf, prebuiltNameOf, queueNameOf, workloadNameOf } from './sdk/naming.ts';
export { jobSchema } from './sdk/schema.ts';
export { placeTemplates, restoreTemplates, suspendAdapter, type SuspendDescription } from './sdk/suspend.ts';
export { placeTemplate } from './sdk/templates.ts';

export { isElastic } from './sdk/elastic.ts';

export { defaultEdit } from './controllers/jobs/edits.ts';
export { reconcileJobs } from './controllers/jobs/reconcile.ts';
export { type PodCharge, podChargeOf } from './sdk/pod-charge.ts';
export { annotationPath, labelPath, errorIf, forbidPrebuilt, wholeNumber } from './controllers/jobs/validation.ts';
export { defaultJob, validateJob } from './controllers/jobs/webhook.ts';
export { type Ancestry, ancestryOf, type JobContext, typeKey } from './controllers/jobs/scope.ts';

export {
  type Effect,
  firstEffects,
  normal,
  NO_EFFECTS,
  type KubeEvent,
  withEvent,
  type ReconcileResult,
  remove,
  mergeResults,
  inSequenceSkippingRefused,
  update,
  updateStatus,
  warning,
  expandFallbacks,
} from './base/effects.ts';
export { getIn, type Path, sameJson, setIn, unlessEmpty } from './base/json.ts';
export { byOwnerUid, type Context, type Index, type Kind, type Lookup, type Reference } from './base/lookup.ts';
export {
  controllerOf,
  referenceTo,
  withAnnotations,
  withFinalizer,
  withLabels,
  withoutFinalizer,
} from './base/metadata.ts';

export { activeUntil } from './base/pods/activity.ts';
export { byWorkloadLink, NO_PODS, type PodContext, type PodLookup, workloadLinksOf } from './base/pods/lookup.ts';

export { podRequests } from './base/requests/pod-requests.ts';
export { FieldManagers } from './controllers/workloads/draft.ts';

export { impliedOffset } from './controllers/topology/ranks.ts';

export type { Delegation } from './sdk/delegation.ts';
