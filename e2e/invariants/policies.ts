// There is one QueuePolicy at most.
import { type ClusterQueue, findCondition, isTrue, keyOf, type QueuePolicy } from '@sluice/api';

import { holdersOf, type Objects, within } from './quota.ts';
import { insist } from './violation.ts';

export const secondsIn = (duration: string) => Number.parseInt(duration) * (duration.endsWith('h') ? 3600 : 1);

export function policyOf(objects: Objects, { metadata, spec }: ClusterQueue): QueuePolicy | undefined {
  const covers = ({ kind, name }) => name === (kind === 'Cohort' ? spec.cohortName : metadata.name);
  return objects.list<QueuePolicy>('queuepolicies').find((policy) => covers(policy.spec.targetRef));
}

/** Nothing runs past the time limit that it started with. */
export function checkTimeLimits(objects: Objects, queue: ClusterQueue, now: number): void {
  const byDefault = policyOf(objects, queue)?.spec.runtime?.default;
  for (const workload of within(queue, holdersOf(objects)).filter((one) => isTrue(one, 'Admitted'))) {
    const startedWith = findCondition(workload, 'TimeLimited')?.message.split(' ').at(-1) ?? byDefault;
    const limit = workload.spec.maximumExecutionTimeSeconds ?? (secondsIn(startedWith ?? '') || Infinity);
    const seconds = (now - Date.parse(findCondition(workload, 'Admitted').lastTransitionTime)) / 1000;
    insist(seconds <= limit + 2, `${keyOf(workload)} has run for ${seconds} s, past its limit of ${limit} s.`);
  }
}
