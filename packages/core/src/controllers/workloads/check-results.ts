// How the controller of an admission check writes to the check and to Workloads.
import { shorten, timestamp, withCondition } from '@sluice/api';
import type { AdmissionCheckState, Condition, KubeObject, Workload } from '@sluice/api';
import { updateStatus, type Effect } from '../../base/effects.ts';
import { sameJson, setIn } from '../../base/json.ts';
import { statusEffect } from './draft.ts';

export type CheckResult = Pick<AdmissionCheckState, 'state' | 'message' | 'requeueAfterSeconds' | 'podSetUpdates'>;

const LONGEST_MESSAGE = 32_768;

/**
 * The write that stores a controller's results, if any has changed. `results` names every check that the controller
 * runs, with undefined for one that stays as it is, because an apply removes what it leaves out.
 */
export function writeCheckResults(
  workload: Workload,
  controllerName: string,
  results: ReadonlyMap<string, CheckResult | undefined>,
  now: number,
): Effect[] {
  const stored = workload.status?.admissionChecks ?? [];
  const admissionChecks = stored.map((check): AdmissionCheckState => {
    const result = results.get(check.name);
    if (!result) return check;
    const { name, retryCount } = check;
    const lastTransitionTime = result.state === check.state ? check.lastTransitionTime : timestamp(now);
    return { name, ...result, message: shorten(result.message, LONGEST_MESSAGE), lastTransitionTime, retryCount };
  });
  if (sameJson(admissionChecks, stored)) return [];
  // `retryCount` belongs to the Workload's reconciler, whose apply could not remove it if this controller co-owned it.
  const owned = admissionChecks
    .filter(({ name }) => results.has(name))
    .map((check) => ({ ...check, retryCount: undefined }));
  const effect = statusEffect(workload, { ...workload.status, admissionChecks }, controllerName, {
    admissionChecks: owned,
  });
  const changesState = admissionChecks.some(({ state }, index) => state !== stored[index]!.state);
  return [{ ...effect, urgency: changesState ? 'admit' : 'report' }];
}

export type ActiveState = Pick<Condition, 'status' | 'reason' | 'message'>;

/** Sets the condition `Active` of a check or a cluster. */
export function setActiveCondition(
  object: KubeObject & { status?: { conditions?: Condition[] } },
  state: ActiveState,
  now: number,
): Effect[] {
  const active = { type: 'Active', ...state, observedGeneration: object.metadata.generation };
  const conditions = withCondition(object.status?.conditions, active, now);
  return updateStatus(object, setIn(object, ['status', 'conditions'], conditions));
}
