// There is one QueuePolicy at most.
import { type ClusterQueue, findCondition, isTrue, keyOf, type QueuePolicy, type Workload } from '@sluice/api';

import { reservedOf, type Objects, within } from './quota.ts';
import { ensure } from './violation.ts';

export const secondsIn = (duration: string) => Number.parseInt(duration) * (duration.endsWith('h') ? 3600 : 1);

export function policyOf(objects: Objects, { metadata, spec }: ClusterQueue): QueuePolicy | undefined {
  const covers = ({ kind, name }) => name === (kind === 'Cohort' ? spec.cohortName : metadata.name);
  return objects.list<QueuePolicy>('queuepolicies').find((policy) => covers(policy.spec.targetRef));
}

/** In seconds, without an extension. */
export function plainLimitOf(objects: Objects, queue: ClusterQueue, workload: Workload): number {
  const startedWith =
    isTrue(workload, 'QuotaReserved') && findCondition(workload, 'TimeLimited')?.message.split(' ').at(-1);
  const byDefault = startedWith || policyOf(objects, queue)?.spec.runtime?.default;
  return workload.spec.maximumExecutionTimeSeconds ?? (secondsIn(byDefault ?? '') || Infinity);
}

export const grantedTo = (workload: Workload) =>
  Number(/by (\d+)s/.exec(findCondition(workload, 'Extended')?.message ?? '')?.[1] ?? 0);

export const timeLimitOf = (objects: Objects, queue: ClusterQueue, workload: Workload) =>
  plainLimitOf(objects, queue, workload) + grantedTo(workload);

export const isOverMaxRuntime = (objects: Objects, queue: ClusterQueue, { spec }: Workload) =>
  spec.maximumExecutionTimeSeconds > secondsIn(policyOf(objects, queue)?.spec.runtime?.max ?? '');

/** Nothing runs past the time limit that it started with, and its extension. A finished job's left-over Pods are exempt. */
export function checkTimeLimits(objects: Objects, queue: ClusterQueue, now: number): void {
  const running = within(queue, reservedOf(objects)).filter(
    (one) => isTrue(one, 'Admitted') && !isTrue(one, 'Finished'),
  );
  for (const workload of running) {
    const limit = timeLimitOf(objects, queue, workload);
    const seconds = (now - Date.parse(findCondition(workload, 'Admitted').lastTransitionTime)) / 1000;
    ensure(seconds <= limit + 2, `${keyOf(workload)} has run for ${seconds} s, past its limit of ${limit} s.`);
  }
}
