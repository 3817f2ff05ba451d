import { PODS_REMAINING, holdsQuota, isTrue, variantOf, type Workload } from '@sluice/api';
import { update, type ReconcileResult } from '../../base/effects.ts';
import { setIn } from '../../base/json.ts';
import {
  evictForPolicy,
  evictForPreemption,
  noteClearedGates,
  reserve,
  setPendingReason,
  syncAdmitted,
} from './admission.ts';
import { applyCheckStates, syncChecks } from './checks.ts';
import { evictIfInactive } from './deactivation.ts';
import { syncDeviceCondition } from './devices.ts';
import { Draft, editStatus, type Rule, type RuleContext } from './draft.ts';
import { deleteAfterRetention } from './ending.ts';
import { enforcePodsReady, startReportingPods } from './pods-ready.ts';
import { noteRemainingPods } from './release.ts';
import { requeue } from './requeueing.ts';
import { applySecondPass } from './second-pass.ts';
import { applyStopPolicies } from './stop-policies.ts';
import { dropExtension, enforceTimeLimit } from './time-limit.ts';

/** Sets `PodsRemaining` in the same write as an eviction. Otherwise a deactivation would free the quota while Pods run. */
const keepQuotaForPods: Rule = (draft, { hasManagedJob }) => {
  if (!hasManagedJob) draft.unset(PODS_REMAINING);
  else if (draft.is('Evicted') && draft.is('QuotaReserved')) noteRemainingPods(draft, 'Stopping');
};

const WHILE_INACTIVE: readonly Rule[] = [
  evictIfInactive,
  keepQuotaForPods,
  setPendingReason,
  syncAdmitted,
  startReportingPods,
];

/** Pods that a finished job has left behind can still be evicted. */
const WHILE_FINISHED: readonly Rule[] = [applyStopPolicies, evictForPreemption, evictForPolicy];

/** A variant has no Pods, and no run to limit, so these are all its rules. */
const ON_QUOTA: readonly Rule[] = [
  applyCheckStates,
  applyStopPolicies,
  requeue,
  syncDeviceCondition,
  reserve,
  syncChecks,
  applySecondPass,
  setPendingReason,
  syncAdmitted,
  noteClearedGates,
  evictForPreemption,
  evictForPolicy,
];

const WHILE_ACTIVE: readonly Rule[] = [...ON_QUOTA, enforceTimeLimit, enforcePodsReady, startReportingPods];

/** The next write to a Workload, as far as it follows from the Workload itself, its queues and the scheduler. */
export function reconcileWorkload(workload: Workload, context: RuleContext, now: number): ReconcileResult {
  if (isTrue(workload, 'Finished')) {
    if (!holdsQuota(workload)) return deleteAfterRetention(workload, context.configuration, now);
    return { effects: editStatus(workload, now, (draft) => WHILE_FINISHED.forEach((rule) => rule(draft, context))) };
  }
  if (workload.spec.active && isTrue(workload, 'DeactivationTarget')) {
    return { effects: update(workload, setIn(workload, ['spec', 'active'], false)) };
  }
  const dropping = dropExtension(workload);
  if (dropping.length > 0) return { effects: dropping };
  const draft = new Draft(workload, now);
  const whileActive = variantOf(workload) ? ON_QUOTA : WHILE_ACTIVE;
  for (const rule of workload.spec.active ? whileActive : WHILE_INACTIVE) {
    rule(draft, context);
    if (workload.spec.active && draft.is('DeactivationTarget')) break;
  }
  // This runs even if a deactivation ended the loop, since an eviction may be in the same write.
  keepQuotaForPods(draft, context);
  return { effects: draft.effects(), warnings: draft.warnings, wakeAt: draft.wakeAt };
}
