// A run gets the time that was granted, no more is granted than was asked for and is allowed, and it ends with the run.
import { type ClusterQueue, findCondition, isTrue, keyOf, type Workload } from '@sluice/api';
import type { Change } from '@sluice/manager/cluster';

import { grantedTo, plainLimitOf, policyOf, secondsIn, timeLimitOf } from './policies.ts';
import { type Objects, predecessorOf } from './quota.ts';
import { ensure } from './violation.ts';

export const EXTENDED_BY = 'sluice.dev/extended-by';

const askedFor = ({ metadata }: Workload) => secondsIn(metadata.annotations?.[EXTENDED_BY] ?? '0s');

/** The most that `runtime.max` and the request allow. */
function mostFor(objects: Objects, queue: ClusterQueue, workload: Workload): number {
  const plain = plainLimitOf(objects, queue, workload);
  const max = secondsIn(policyOf(objects, queue)?.spec.runtime?.max ?? '') || Infinity;
  return plain === Infinity ? 0 : Math.max(0, Math.min(askedFor(workload), max - plain));
}

export function checkExtension(objects: Objects, { before, after }: Change<Workload>, now: number): void {
  const name = keyOf(after);
  const queue = objects.get<ClusterQueue>('clusterqueues', { name: after.spec.queueName });
  if (!queue) return;
  if (!isTrue(before, 'QuotaReserved') && isTrue(after, 'QuotaReserved') && !predecessorOf(after))
    ensure(grantedTo(after) + askedFor(after) === 0, `${name} starts with the extension of an earlier run.`);
  if (grantedTo(after) > grantedTo(before))
    ensure(grantedTo(after) <= mostFor(objects, queue, after), `${name} was granted more than it may have.`);
  if (grantedTo(after) < grantedTo(before) && isTrue(after, 'Admitted'))
    ensure(grantedTo(after) >= askedFor(after), `${name} lost time that it was granted, and still asks for.`);

  const isStopped = (one: Workload) =>
    isTrue(one, 'DeactivationTarget') &&
    findCondition(one, 'DeactivationTarget').reason === 'MaximumExecutionTimeExceeded';
  if (isStopped(before) || !isStopped(after)) return;
  const ran = (now - Date.parse(findCondition(before, 'Admitted').lastTransitionTime)) / 1000;
  const used = ran + (before.status.accumulatedPastExecutionTimeSeconds ?? 0);
  const limit = timeLimitOf(objects, queue, after);
  ensure(used >= limit, `${name} was stopped after ${used} s, before its limit of ${limit} s.`);
}

/** At rest every request has its answer, which is all that it may have unless a budget or a Reservation has a say. */
export function checkExtensionsAtRest(objects: Objects, queue: ClusterQueue): void {
  const own = objects.list<Workload>('workloads').filter(({ spec }) => spec.queueName === queue.metadata.name);
  for (const workload of own.filter((one) => !isTrue(one, 'Finished'))) {
    const [name, granted] = [keyOf(workload), grantedTo(workload)];
    if (!isTrue(workload, 'QuotaReserved')) {
      ensure(granted + askedFor(workload) === 0, `${name} keeps an extension without quota.`);
      continue;
    }
    const reason = findCondition(workload, 'Extended')?.reason;
    const isCut =
      (reason === 'ExceedsBudget' && policyOf(objects, queue)?.spec.budget) ||
      (reason === 'Reservation' && queue.spec.cohortName);
    const most = mostFor(objects, queue, workload);
    ensure(isCut ? granted <= most : granted === most, `${name} is extended by ${granted} s, and not by ${most} s.`);
  }
}
