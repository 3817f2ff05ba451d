import { Keys, findCondition, type Node, type Pod } from '@sluice/api';
import { NO_EFFECTS, withEvent, updateStatus, warning, type ReconcileResult } from '../../base/effects.ts';
import { asFailed, hasEnded } from '../../base/pods/activity.ts';

const FORCE_DELETE_DELAY_MS = 60_000;
const CONDITION = 'KueueFailureRecovery';
const REASON = 'KueueForcefullyDeleted';

export const isUnreachable = ({ spec }: Node): boolean =>
  !!spec.taints?.some(({ key }) => key === 'node.kubernetes.io/unreachable');

/** Whether a Pod is terminating, and its owner accepts that it may still run after a forced deletion. */
export const mayBeForced = ({ metadata }: Pod): boolean =>
  metadata.annotations?.[Keys.safeToForcefullyDelete] === 'true' && !!metadata.deletionGracePeriodSeconds;

/** Fails and removes a deleted Pod that no kubelet will ever report on, so that its job can replace it. */
export function reconcileStrandedPod(pod: Pod, node: Node | undefined, now: number): ReconcileResult {
  if (!mayBeForced(pod) || !node || !isUnreachable(node)) return NO_EFFECTS;
  const due = Date.parse(pod.metadata.deletionTimestamp ?? '') + FORCE_DELETE_DELAY_MS;
  if (due > now) return { effects: [], wakeAt: due };
  if (hasEnded(pod) || findCondition(pod, CONDITION)) {
    return { effects: [{ verb: 'delete', object: pod, force: true }] };
  }
  const message = `Node ${node.metadata.name} is unreachable, and ${Keys.safeToForcefullyDelete} allows deleting the Pod by force`;
  const failed = asFailed(pod, { type: CONDITION, reason: REASON, message }, now);
  return { effects: withEvent(updateStatus(pod, failed), warning(pod, REASON, message)) };
}
