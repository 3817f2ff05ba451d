import { Keys, findCondition, type Pod } from '@sluice/api';
import { wholeNumber } from '@sluice/core';

/** The condition that tells a Pod why it is being deleted. */
export const TERMINATION_TARGET = 'TerminationTarget';

export const hasAnnotation = ({ metadata }: Pod, annotation: string, value = 'true'): boolean =>
  metadata.annotations?.[annotation] === value;

export const isUnretriable = (pod: Pod): boolean => hasAnnotation(pod, Keys.retriableInGroup, 'false');
export const isGated = ({ spec }: Pod): boolean =>
  !!spec.schedulingGates?.some(({ name }) => name === Keys.admissionGate);
export const hasSucceeded = ({ status }: Pod): boolean => status?.phase === 'Succeeded';
export const hasFailed = ({ status }: Pod): boolean => status?.phase === 'Failed';
export const hasEnded = (pod: Pod): boolean => hasSucceeded(pod) || hasFailed(pod);
export const isHeld = (pod: Pod): boolean => isGated(pod) || hasEnded(pod);
export const isDeleted = ({ metadata }: Pod): boolean => metadata.deletionTimestamp !== undefined;
export const hasFinalizer = ({ metadata }: Pod): boolean => !!metadata.finalizers?.includes(Keys.managed);
export const wasStopped = (pod: Pod): boolean => findCondition(pod, TERMINATION_TARGET) !== undefined;
/** Whether the Pod was stopped because its Workload was deleted. It then belongs to no later Workload. */
export const wasStoppedWithWorkload = (pod: Pod): boolean =>
  findCondition(pod, TERMINATION_TARGET)?.reason === 'WorkloadDeleted';

export const groupNameOf = ({ metadata }: Pod): string | undefined =>
  metadata.annotations?.[Keys.podGroupName] || metadata.labels?.[Keys.podGroupName] || undefined;

/** The size of the Pod's group, or 0 if it states none. */
export const totalOf = ({ metadata }: Pod): number => wholeNumber(metadata.annotations?.[Keys.podGroupTotalCount]) ?? 0;

export const parentFrameworkOf = ({ metadata }: Pod): string | undefined =>
  metadata.annotations?.[Keys.podSuspendingParent];

export const compareText = (a = '', b = ''): number => Number(a > b) - Number(a < b);

export const oldestFirst = ({ metadata: a }: Pod, { metadata: b }: Pod): number =>
  compareText(a.creationTimestamp, b.creationTimestamp) || compareText(a.name, b.name);
