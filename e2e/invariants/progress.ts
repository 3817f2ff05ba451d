// Once the cluster has settled, every Workload that fits must be running.
import {
  type ClusterQueue,
  findCondition,
  isTrue,
  keyOf,
  type Pod,
  unmetDependenciesOf,
  type Workload,
} from '@sluice/api';
import { hasEnded } from '@sluice/manager/cluster';

import { isOverBudget } from './budgets.ts';
import { loadOn } from './pods.ts';
import { isOverMaxRuntime, policyOf, timeLimitOf } from './policies.ts';
import { cpusOf, cpusOn, flavorOf, flavorsOf, reservedOf, limitsOf, type Objects, predecessorOf } from './quota.ts';
import { sum, type Use, usesOf, within } from './quota.ts';
import { availableBeside, closedNodeOf, openIn } from './reservations.ts';
import { isOverUserLimit } from './users.ts';
import { ensure } from './violation.ts';

export function waitingIn(objects: Objects, { metadata: { name } }: ClusterQueue): Workload[] {
  const isFed = objects.list('localqueues').find(({ metadata }) => metadata.name === name)?.spec.stopPolicy === 'None';
  return objects
    .list<Workload>('workloads')
    .filter(({ spec }) => isFed && spec.queueName === name && spec.active)
    .filter((workload) => !isTrue(workload, 'QuotaReserved') && !isTrue(workload, 'Finished'))
    .filter((workload) => findCondition(workload, 'QuotaReserved')?.reason !== 'OnHold');
}

/** Those that wait for a dependency or for a policy's limit neither run nor block. `dependencies.ts` checks the first. */
const contendersIn = (objects: Objects, queue: ClusterQueue) =>
  waitingIn(objects, queue).filter(
    (workload) =>
      unmetDependenciesOf(workload).length === 0 &&
      !isOverMaxRuntime(objects, queue, workload) &&
      !isOverUserLimit(objects, queue, workload, 'least', []),
  );

export function checkProgress(objects: Objects, queue: ClusterQueue, now: number, late: Use[]): void {
  if (queue.spec.stopPolicy !== 'None' || isTrue(policyOf(objects, queue), 'BudgetSpent')) return;
  if (objects.list<ClusterQueue>('clusterqueues').some((other) => reservesAgainst(objects, other, queue))) return;
  const waiting = contendersIn(objects, queue).filter((one) => !isOverBudget(objects, queue, one));
  const starts = objects.list('queuepolicies').flatMap(({ status }) => status?.reservedStarts ?? []);
  const runnable = waiting.filter(
    (workload) =>
      !isOverUserLimit(objects, queue, workload, 'full', late) &&
      flavorsOf(queue).some((flavor) => {
        const attempt = {
          objects,
          queue,
          flavor,
          workload,
          late,
          open: openIn(objects, objects.list('clusterqueues'), now),
        };
        return couldRun(attempt) && !starts.some((start) => mayDelay(attempt, start, now));
      }),
  );
  // Under StrictFIFO a Workload may wait behind one that cannot run.
  if (isStrict(objects, queue) && runnable.length < waiting.length) return;
  ensure(runnable.length === 0, `${runnable.map(keyOf).join(', ')} could run in ${queue.metadata.name}, but waits.`);
}

interface Attempt {
  objects: Objects;
  queue: ClusterQueue;
  flavor: string;
  workload: Workload;
  late: Use[];
  open?: Reservation;
}

const isStrict = (objects: Objects, queue: ClusterQueue) =>
  queue.spec.queueingStrategy === 'StrictFIFO' && !policyOf(objects, queue)?.spec.backfill;

const arePeers = (a: ClusterQueue, b: ClusterQueue) =>
  a !== b && a.spec.cohortName && a.spec.cohortName === b.spec.cohortName;

/** A StrictFIFO head that cannot reclaim reserves the quota and nodes that it waits for against the rest of its cohort. */
function reservesAgainst(objects: Objects, other: ClusterQueue, queue: ClusterQueue): boolean {
  const books = isStrict(objects, other) && other.spec.preemption?.reclaimWithinCohort !== 'Any';
  return arePeers(other, queue) && books && contendersIn(objects, other).length > 0;
}

/** Whether it fits the free quota, or would within the nominal quota if it preempted lower priorities in its queue. */
function couldRun({ objects, queue, flavor, workload, late, open }: Attempt): boolean {
  const all = reservedOf(objects);
  const predecessor = all.find((reserved) => keyOf(reserved) === predecessorOf(workload));
  if (predecessor?.spec.podSets.some(({ name }) => flavorOf(predecessor, name) !== flavor)) return false;
  if (
    sum(workload.spec.podSets.map(({ count }) => count)) > freeOnNodes(objects, flavor, all, closedNodeOf(open, queue))
  )
    return false;

  const needed = cpusOf([workload]);
  const fitsBeside = (others: Workload[]) =>
    needed <= availableBeside(open, queue, flavor, objects.list('clusterqueues'), [...usesOf(others), ...late]);
  const reserving = all.filter((reserved) => reserved !== predecessor);
  if (fitsBeside(reserving)) return true;
  if (queue.spec.preemption?.withinClusterQueue !== 'LowerPriority' || flavorsOf(queue).length > 1) return false;
  // A finished job's left-over Pods can be preempted whatever their priority.
  const yields = (one: Workload) => one.spec.priority < workload.spec.priority || isTrue(one, 'Finished');
  const kept = reserving.filter((one) => !within(queue, [one]).some(yields));
  const used = cpusOf(within(queue, kept)) + sum(late.map(({ cpus }) => cpus));
  return used + needed <= limitsOf(queue, flavor).nominal && fitsBeside(kept);
}

/** How many more Pods of one CPU the flavor's nodes surely take. Without a topology, nodes set no limit. */
function freeOnNodes(objects: Objects, flavor: string, reserving: Workload[], closed?: string): number {
  if (!objects.get('resourceflavors', { name: flavor })?.spec.topologyName) return Infinity;
  const nodes = objects.list('nodes').filter((node) => isTrue(node, 'Ready') && node.metadata.name !== closed);
  // kube-scheduler counts a Pod for as long as it is there, so even a stuck one keeps others off its node.
  const pods = objects.list<Pod>('pods').filter((pod) => pod.spec.nodeName && !hasEnded(pod));
  const loadOf = (node: string) => Math.max(cpusOn(node, reserving), loadOn(node, pods, reserving));
  return sum(nodes.map(({ metadata, status }) => Math.floor(status.allocatable.cpu - loadOf(metadata.name))));
}

/** A reserved start holds back only Workloads that are behind it or borrow, and only if they could delay it. */
function mayDelay({ objects, queue, flavor, workload, late, open }: Attempt, start, now: number): boolean {
  const queues = objects.list<ClusterQueue>('clusterqueues');
  const named = (name: string) => queues.find(({ metadata }) => metadata.name === name);
  const home = named(start.clusterQueue);
  const head = objects.list<Workload>('workloads').find((one) => keyOf(one) === start.workload);
  ensure(head && !isTrue(head, 'QuotaReserved'), `A start is reserved for ${start.workload}, which does not wait.`);
  const reserving = reservedOf(objects);
  const used = cpusOf(within(queue, reserving), flavor) + sum(late.map(({ cpus }) => cpus));
  const borrows = used + cpusOf([workload]) > limitsOf(queue, flavor).nominal;
  const isBehind = workload !== head && workload.spec.priority <= head.spec.priority;
  if (home === queue ? !isBehind : !(borrows && arePeers(home, queue))) return false;

  const time = start.time ? Date.parse(start.time) : Infinity;
  const endsInTime = (one: Workload, where: ClusterQueue, since: number) =>
    since + timeLimitOf(objects, where, one) * 1000 < time;
  if (endsInTime(workload, queue, now)) return false;

  const staying = reserving.filter((one) => {
    const since = Date.parse(findCondition(one, 'Admitted').lastTransitionTime) - 1000;
    return isTrue(one, 'Finished') || !endsInTime(one, named(one.status.admission.clusterQueue), since);
  });
  const uses = [...usesOf(staying), ...late, { queue: queue.metadata.name, flavor, cpus: cpusOf([workload]) }];
  const pods = sum([workload, head].flatMap(({ spec }) => spec.podSets.map(({ count }) => count)));
  const fits = (one: string) =>
    cpusOf([head]) <= availableBeside(open, home, one, queues, uses) &&
    pods <= freeOnNodes(objects, one, staying, closedNodeOf(open, home));
  return !flavorsOf(home).every(fits);
}
