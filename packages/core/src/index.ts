export { schedulerOptions, type SchedulerOptions } from './scheduler/options.ts';
export type { SchedulerInput } from './scheduler/intake.ts';
export { Scheduler } from './scheduler/scheduler.ts';
export type { Decision, Standing } from './scheduler/standing.ts';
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
export { placeTemplate } from './adapter/templates.ts';

export { isElastic } from './elastic/gating.ts';

export { defaultEdit } from './jobs/edits.ts';
export { planJobs } from './jobs/plan.ts';
export { type PodCharge, podChargeOf } from './jobs/pod-charge.ts';
export { annotationPath, labelPath, refuseIf, refusePrebuilt, wholeNumber } from './jobs/refusals.ts';
export { defaultJob, jobRefusals } from './jobs/review.ts';
export { type Ancestry, ancestryOf, type JobContext, typeKey } from './jobs/scope.ts';

export {
  type Effect,
  inTurn,
  normal,
  NOTHING,
  type Notice,
  noting,
  type Plan,
  remove,
  together,
  undeterred,
  update,
  updateStatus,
  warning,
  withFallbacks,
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

export { activeUntil } from './pods/activity.ts';
export { byTie, NO_PODS, type PodContext, type PodLookup, tiesOf } from './pods/lookup.ts';

export { podRequests } from './requests/pod-requests.ts';
export { FieldManagers } from './workload/draft.ts';

export { impliedOffset } from './topology/pods/ranks.ts';

export type { Delegation } from './adapter/delegation.ts';
