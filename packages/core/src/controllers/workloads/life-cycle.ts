import { PODS_REMAINING, holdsQuota, isTrue, type Workload } from '@sluice/api';
import { followDevices } from './devices.ts';
import { update, type ReconcileResult } from '../../base/effects.ts';
import { setIn } from '../../base/json.ts';
import { explainWait, noteClearedGates, reserve, syncAdmitted, yieldToPreemptor } from './admission.ts';
import { followQueueChecks, obeyChecks } from './checks.ts';
import { evictIfInactive } from './deactivation.ts';
import { Draft } from './draft.ts';
import { retire } from './ending.ts';
import { followReplanning } from './places.ts';
import { enforcePodsReady, startReportingPods } from './pods-ready.ts';
import { noteRemainingPods } from './release.ts';
import { requeue } from './requeueing.ts';
import type { Circumstances, Rule } from './rule.ts';
import { obeyStopPolicies } from './stop-policies.ts';
import { enforceTimeLimit } from './time-limit.ts';

/** An eviction says in the same write that the quota is kept, so that a deactivation never frees it in between. */
const keepQuotaForPods: Rule = (draft, { hasManagedJob }) => {
  if (!hasManagedJob) draft.unset(PODS_REMAINING);
  else if (draft.is('Evicted') && draft.is('QuotaReserved')) noteRemainingPods(draft, 'Stopping');
};

const WHILE_INACTIVE: readonly Rule[] = [
  evictIfInactive,
  keepQuotaForPods,
  explainWait,
  syncAdmitted,
  startReportingPods,
];

/** Pods that a finished job has left behind can still be evicted. */
const WHILE_FINISHED: readonly Rule[] = [obeyStopPolicies, yieldToPreemptor];

const WHILE_ACTIVE: readonly Rule[] = [
  obeyChecks,
  obeyStopPolicies,
  requeue,
  followDevices,
  reserve,
  followQueueChecks,
  followReplanning,
  explainWait,
  syncAdmitted,
  noteClearedGates,
  yieldToPreemptor,
  enforceTimeLimit,
  enforcePodsReady,
  startReportingPods,
];

/** The next write to a Workload, as far as it follows from the Workload itself, its queues and the scheduler. */
export function reconcileWorkload(workload: Workload, circumstances: Circumstances, now: number): ReconcileResult {
  if (isTrue(workload, 'Finished')) {
    if (!holdsQuota(workload)) return retire(workload, circumstances.configuration, now);
    const draft = new Draft(workload, now);
    for (const rule of WHILE_FINISHED) rule(draft, circumstances);
    return { effects: draft.effects() };
  }
  if (workload.spec.active && isTrue(workload, 'DeactivationTarget')) {
    return { effects: update(workload, setIn(workload, ['spec', 'active'], false)) };
  }
  const draft = new Draft(workload, now);
  for (const rule of workload.spec.active ? WHILE_ACTIVE : WHILE_INACTIVE) {
    rule(draft, circumstances);
    if (workload.spec.active && draft.is('DeactivationTarget')) break;
  }
  // Also where a deactivation cut the rules short, since an eviction may be in the same write.
  keepQuotaForPods(draft, circumstances);
  return { effects: draft.effects(), warnings: draft.complaints, wakeAt: draft.wakeAt };
}
