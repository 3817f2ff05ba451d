// The limits of `perUser`. They are on Workloads and on CPUs, and do not change during a story.
import { type ClusterQueue, findCondition, isTrue, keyOf, type QueuePolicy, type Workload } from '@sluice/api';

import { policyOf } from './policies.ts';
import { cpusOf, cpusOfPod, type Objects, podsIn, predecessorOf, reservedOf, sum, type Use, within } from './quota.ts';
import { ensure } from './violation.ts';

export const USER = 'sluice.dev/user';

export const userOf = ({ metadata }) => metadata.annotations?.[USER] ?? `namespace/${metadata.namespace}`;

function heldUnderPolicy(objects: Objects, reserving: readonly Workload[]): Workload[] {
  const queues = objects.list<ClusterQueue>('clusterqueues').filter((queue) => policyOf(objects, queue));
  return queues.flatMap((queue) => within(queue, reserving));
}

/** Whether a Workload of so many CPUs would take its user past a limit. A slice adds only what it grows by. */
function passesLimit(objects: Objects, queue: ClusterQueue, workload: Workload, cpus: number, others: Workload[]) {
  const limits = policyOf(objects, queue)?.spec.perUser;
  if (!limits) return false;
  const own = heldUnderPolicy(objects, others).filter((one) => userOf(one) === userOf(workload));
  const replaced = own.filter(
    (one) => one.metadata.uid === workload.metadata.uid || keyOf(one) === predecessorOf(workload),
  );
  const added = cpus - cpusOf(replaced);
  const isOneTooMany = replaced.length === 0 && own.length >= (limits.maxRunning ?? Infinity);
  return isOneTooMany || (added > 0 && cpusOf(own) + added > Number(limits.resources?.cpu ?? Infinity));
}

/** No admission takes a user past a limit. `others` held quota just before it. */
export function checkUserLimits(objects: Objects, queue: ClusterQueue, workload: Workload, others: Workload[]): void {
  ensure(
    !passesLimit(objects, queue, workload, cpusOf([workload]), others),
    `The admission of ${keyOf(workload)} takes ${userOf(workload)} past a limit.`,
  );
}

/** Whether a waiting Workload would, at its full size or at its smallest. Late Pods name no user, and may be anyone's. */
export function isOverUserLimit(
  objects: Objects,
  queue: ClusterQueue,
  workload: Workload,
  size: 'full' | 'least',
  late: Use[],
): boolean {
  const cpus = workload.spec.podSets.map(
    (podSet) =>
      Math.min(podsIn(workload, podSet), (size === 'least' && podSet.minCount) || Infinity) *
      cpusOfPod(podSet.template.spec),
  );
  if (size === 'full' && late.length > 0 && policyOf(objects, queue)?.spec.perUser) return true;
  return passesLimit(objects, queue, workload, sum(cpus), reservedOf(objects));
}

/** At rest, nobody waits for a limit that leaves room, and the policy counts its users rightly. */
export function checkUsers(objects: Objects, queue: ClusterQueue, waiting: Workload[], late: Use[]): void {
  const policy: QueuePolicy | undefined = policyOf(objects, queue);
  if (late.length > 0) return;
  for (const workload of waiting) {
    const isBarred = findCondition(workload, 'QuotaReserved')?.reason === 'UserLimitReached';
    ensure(
      !isBarred || isOverUserLimit(objects, queue, workload, 'least', late),
      `${keyOf(workload)} waits for a limit that ${userOf(workload)} is within.`,
    );
  }
  if (!policy?.spec.perUser || !isTrue(policy, 'Active')) return;
  const users = new Set(heldUnderPolicy(objects, reservedOf(objects)).map(userOf)).size;
  const said = policy.status?.perUser?.users;
  ensure(said === users, `The policy reports ${said} users, but ${users} hold quota.`);
}
