import { isTrue, timestamp, type Condition, type Configuration, type Pod } from '@sluice/api';

export const hasEnded = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';

/** The Pod in the phase Failed, with a condition that says why. */
export function asFailed(pod: Pod, cause: Pick<Condition, 'type' | 'reason' | 'message'>, now: number): Pod {
  const others = pod.status?.conditions?.filter(({ type }) => type !== cause.type) ?? [];
  const conditions = [...others, { ...cause, status: 'True', lastTransitionTime: timestamp(now) }];
  return { ...pod, status: { ...pod.status, phase: 'Failed', conditions } };
}

/** When a deleted Pod counts as gone although it is still there, as it is on a dead node. */
export const overdueAt = ({ metadata }: Pod): number =>
  Date.parse(metadata.deletionTimestamp ?? '') + (metadata.deletionGracePeriodSeconds ?? 0) * 1000;

/** Until when a Pod may run. An ungated Pod may be on a node already, whatever its phase says. */
export function presentUntil(pod: Pod): number {
  if (hasEnded(pod) || pod.spec.schedulingGates?.length) return 0;
  return pod.metadata.deletionTimestamp ? overdueAt(pod) : Infinity;
}

/** Until when a Pod can use quota. */
export const activeUntil = (pod: Pod, { featureGates }: Configuration): number =>
  pod.metadata.deletionTimestamp && featureGates.FastQuotaReleaseInPodIntegration ? 0 : presentUntil(pod);

export const runsUnready = (pod: Pod): boolean =>
  pod.status?.phase === 'Running' && !pod.metadata.deletionTimestamp && !isTrue(pod, 'Ready');

/** The Pods that use quota or are gated, and the next time at which a deleted one stops counting. */
export function presentAmong(
  pods: readonly Pod[],
  configuration: Configuration,
  now: number,
): { present: Pod[]; wakeAt: number | undefined } {
  const deadlineOf = (pod: Pod): number =>
    hasEnded(pod) || pod.metadata.deletionTimestamp ? activeUntil(pod, configuration) : Infinity;
  const present = pods.filter((pod) => deadlineOf(pod) > now);
  const next = present.reduce((first, pod) => Math.min(first, deadlineOf(pod)), Infinity);
  return { present, wakeAt: next < Infinity ? next : undefined };
}
