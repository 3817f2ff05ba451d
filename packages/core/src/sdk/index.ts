// All that an adapter may import from `@sluice/core`. `docs/adapter-api.md` describes each name.
export type {
  Adapter,
  JobPodSet,
  Outcome,
  OwnCondition,
  Placement,
  PolicyRule,
  Ranks,
  Review,
  Stop,
  Unit,
} from './contract.ts';
export { JobConditions, outcomeFromConditions } from './conditions.ts';
export type { Delegation } from './delegation.ts';
export { isElastic } from './elastic.ts';
export { errorIf } from '@sluice/api';
export { annotationPath, forbidPrebuilt, labelPath } from './field-errors.ts';
export { prebuiltNameOf, queueNameOf, workloadNameOf } from './naming.ts';
export { podChargeOf } from './pod-charge.ts';
export { jobSchema } from './schema.ts';
export { suspendAdapter, type SuspendDescription } from './suspend.ts';
export { placeTemplate, restoreTemplate } from './templates.ts';

export { firstEffects, normal, remove, update, updateStatus, warning, withEvent } from '../base/effects.ts';
export type { Effect, KubeEvent, ReconcileResult } from '../base/effects.ts';
export { getIn, type Path, pickEntries, sameJson, setIn, unlessEmpty } from '../base/json.ts';
export { byOwnerUid, type Context, type Index, type Kind, type Lookup } from '../base/lookup.ts';
export {
  controllerOf,
  wholeNumber,
  withAnnotations,
  withFinalizer,
  withLabels,
  withoutFinalizer,
} from '../base/metadata.ts';
export { activeUntil } from '../base/pods/activity.ts';
