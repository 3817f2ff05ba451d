// How the controller of an admission check writes to the check and to Workloads.
import { shorten, timestamp, withCondition } from '@sluice/api';
import type { AdmissionCheckState, Condition, KubeObject, Workload } from '@sluice/api';
import { updateStatus, type Effect } from '../../base/effects.ts';
import { sameJson, setIn } from '../../base/json.ts';
import { statusEffect } from './draft.ts';

export type Answer = Pick<AdmissionCheckState, 'state' | 'message' | 'requeueAfterSeconds' | 'podSetUpdates'>;

const LONGEST_MESSAGE = 32_768;

/**
 * The write that gives a controller's answers, if any is news. `answers` names every check that the controller runs,
 * with undefined for one that stays as it is, because an apply gives up what it leaves out.
 */
export function answerChecks(
  workload: Workload,
  controllerName: string,
  answers: ReadonlyMap<string, Answer | undefined>,
  now: number,
): Effect[] {
  const stored = workload.status?.admissionChecks ?? [];
  const admissionChecks = stored.map((check): AdmissionCheckState => {
    const answer = answers.get(check.name);
    if (!answer) return check;
    const { name, retryCount } = check;
    const lastTransitionTime = answer.state === check.state ? check.lastTransitionTime : timestamp(now);
    return { name, ...answer, message: shorten(answer.message, LONGEST_MESSAGE), lastTransitionTime, retryCount };
  });
  if (sameJson(admissionChecks, stored)) return [];
  // The count is the life cycle's, which could not reset it if the controller had a share in it.
  const owned = admissionChecks
    .filter(({ name }) => answers.has(name))
    .map((check) => ({ ...check, retryCount: undefined }));
  const effect = statusEffect(workload, { ...workload.status, admissionChecks }, controllerName, {
    admissionChecks: owned,
  });
  const turns = admissionChecks.some(({ state }, index) => state !== stored[index]!.state);
  return [{ ...effect, urgency: turns ? 'admit' : 'report' }];
}

export type Health = Pick<Condition, 'status' | 'reason' | 'message'>;

/** Sets the condition `Active` of a check or a cluster. */
export function reportHealth(
  object: KubeObject & { status?: { conditions?: Condition[] } },
  health: Health,
  now: number,
): Effect[] {
  const active = { type: 'Active', ...health, observedGeneration: object.metadata.generation };
  const conditions = withCondition(object.status?.conditions, active, now);
  return updateStatus(object, setIn(object, ['status', 'conditions'], conditions));
}
