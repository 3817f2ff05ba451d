// What must hold once the faults have stopped and the writes have ceased.
import { type ClusterQueue, findCondition, isTrue, Keys, keyOf, type Pod, type Workload } from '@sluice/api';
import { hasEnded, isGated, isStarted, type JobKind, seriesIn } from '@sluice/manager/cluster';

import { paysFor, podSetOf, podsOf, workloadsOf } from './belonging.ts';
import { isOverBudget } from './budgets.ts';
import { checkTimeLimits, policyOf } from './policies.ts';
import {
  assignmentOf,
  cpusIn,
  cpusOf,
  cpusOn,
  flavorOf,
  flavorsOf,
  holdersOf,
  limitsOf,
  type Objects,
} from './quota.ts';
import { placesOf, podsIn, predecessorOf, roomIn, sum, within } from './quota.ts';
import { insist } from './violation.ts';

const isUnfinished = (workload: Workload) => !isTrue(workload, 'Finished');

export function checkRest(
  objects: Objects,
  kinds: readonly JobKind[],
  now: number,
  oversized = new Set<string>(),
): void {
  const holders = holdersOf(objects);
  const owners = ['pods', ...kinds.map(({ type }) => type.plural)].flatMap((plural) => objects.list(plural));
  for (const workload of objects.list<Workload>('workloads')) checkWorkload(objects, workload, owners);
  for (const holder of holders) checkHolder(objects, holder, oversized.has(holder.metadata.uid));
  for (const pod of objects.list<Pod>('pods')) checkPod(objects, pod, holders);
  for (const kind of kinds.filter((one) => one.isSuspended !== undefined)) {
    for (const job of objects.list(kind.type.plural)) checkJob(objects, job, kind, holders);
  }
  for (const queue of objects.list<ClusterQueue>('clusterqueues')) {
    checkQueue(objects, queue, holders);
    checkTimeLimits(objects, queue, now);
  }
}

function checkWorkload(objects: Objects, workload: Workload, owners): void {
  const name = keyOf(workload);
  const { ownerReferences = [], deletionTimestamp, finalizers } = workload.metadata;
  const hasJob = ownerReferences.some(({ uid }) => owners.some(({ metadata }) => metadata.uid === uid));
  insist(hasJob && !deletionTimestamp, `${name} was left behind.`);
  if (!isUnfinished(workload)) return insist(!finalizers, `${name} has finished, but has a finalizer.`);
  if (!isTrue(workload, 'QuotaReserved')) return;
  insist(workload.spec.active && !isTrue(workload, 'Evicted'), `${name} was evicted, but keeps its quota.`);
  insist(isTrue(workload, 'Admitted'), `${name} holds quota, but is not admitted.`);
  const successor = objects.list<Workload>('workloads').find((other) => predecessorOf(other) === name);
  insist(!isTrue(successor, 'QuotaReserved'), `${name} was replaced, but is unfinished.`);
}

/** It runs all the Pods that it pays for, on nodes that work. */
function checkHolder(objects: Objects, workload: Workload, isOversized: boolean): void {
  const name = keyOf(workload);
  const pods = podsOf(objects, workload);
  // Only the newest slice follows its job's size.
  const isOutdated = objects
    .list<Workload>('workloads')
    .some((other) => predecessorOf(other) === name && !isTrue(other, 'Finished'));
  for (const podSet of workload.spec.podSets) {
    const members = pods.filter((pod) => podSetOf(pod) === podSet.name);
    const running = members.filter(({ status }) => status?.phase === 'Running').length;
    const paid = podsIn(workload, podSet);
    // As in Kueue, reclaimed Pods are taken off the full count, so a job that got fewer may pay for more than it runs.
    const mayOverpay = assignmentOf(workload, podSet.name).count < podSet.count && workload.status.reclaimablePods;
    insist(
      mayOverpay || isOutdated || isOversized ? running <= paid : running === paid,
      `${name} pays for ${paid} Pods of ${podSet.name}, but ${running} run.`,
    );
  }
  for (const { node } of placesOf(workload)) {
    insist(isTrue(objects.get('nodes', { name: node }), 'Ready'), `${name} keeps a place on the failed node ${node}.`);
  }
}

function checkPod(objects: Objects, pod: Pod, holders: Workload[]): void {
  const name = keyOf(pod);
  const workloads = objects.list<Workload>('workloads').filter((workload) => paysFor(workload, pod));
  if (isStarted(pod))
    insist(
      holders.some((holder) => paysFor(holder, pod)),
      `${name} runs without quota.`,
    );
  if (isGated(pod) && !hasEnded(pod) && !pod.metadata.deletionTimestamp) {
    insist(workloads.some(isUnfinished), `${name} waits, but has no Workload that does.`);
  }
  const isKept = pod.metadata.finalizers?.includes(Keys.managed);
  insist(!isKept || workloads.some(isUnfinished), `${name} has a finalizer, but no unfinished Workload.`);
}

function checkJob(objects: Objects, job, kind: JobKind, holders: Workload[]): void {
  const name = keyOf(job);
  const workloads = workloadsOf(objects, job).filter(isUnfinished);
  if (kind.hasFinished?.(job)) return insist(workloads.length === 0, `${name} has finished, but its Workload has not.`);
  const holder = workloads.find((workload) => holders.includes(workload));
  const others = workloads.filter((workload) => !holder || predecessorOf(workload) !== keyOf(holder));
  insist(others.length === 1 && workloads.length <= 2, `${name} has ${workloads.length} unfinished Workloads.`);
  insist(kind.isSuspended(job) === !holder, `${name} ${holder ? 'waits with' : 'runs without'} quota.`);

  const slots = kind.slots(job, new Set());
  const isPlaced = slots.some(({ template }) => template.spec.nodeSelector?.pool);
  // A TrainJob's patch outlasts a Workload that goes while it is active, and the next start replaces it.
  insist(holder || !isPlaced || job.kind === 'TrainJob', `${name} waits with a flavor's selector.`);
  const asked = sum(workloads.at(-1).spec.podSets.map(({ count }) => count));
  const isPartial = holder?.spec.podSets.some(({ minCount }) => minCount);
  insist(isPartial || asked === slots.length, `${name} wants ${slots.length} Pods, but asks for ${asked}.`);
}

function waitingIn(objects: Objects, { metadata: { name } }: ClusterQueue): Workload[] {
  const isFed = objects.list('localqueues').find(({ metadata }) => metadata.name === name)?.spec.stopPolicy === 'None';
  return objects
    .list<Workload>('workloads')
    .filter(({ spec }) => isFed && spec.queueName === name && spec.active)
    .filter((workload) => !isTrue(workload, 'QuotaReserved') && isUnfinished(workload))
    .filter((workload) => findCondition(workload, 'QuotaReserved')?.reason !== 'OnHold');
}

/** A StrictFIFO head that cannot reclaim keeps the quota and room that it waits for from the rest of its cohort. */
function booksAgainst(objects: Objects, other: ClusterQueue, queue: ClusterQueue): boolean {
  const { cohortName, queueingStrategy, preemption } = other.spec;
  const isPeer = other !== queue && cohortName !== undefined && cohortName === queue.spec.cohortName;
  const books = queueingStrategy === 'StrictFIFO' && preemption?.reclaimWithinCohort !== 'Any';
  return isPeer && books && waitingIn(objects, other).length > 0;
}

function checkQueue(objects: Objects, queue: ClusterQueue, holders: Workload[]): void {
  const { name } = queue.metadata;
  const waiting = waitingIn(objects, queue);
  const affordable = waiting.filter((one) => !isOverBudget(objects, queue, one));
  const runnable = affordable.filter((one) => flavorsOf(queue).some((flavor) => couldRun(objects, queue, flavor, one)));
  const policy = policyOf(objects, queue);
  // Under StrictFIFO a Workload may wait behind one that cannot run.
  const isBehindHead = queue.spec.queueingStrategy === 'StrictFIFO' && runnable.length < affordable.length;
  const hasReservation = objects.list('queuepolicies').some(({ status }) => status?.reservedStarts);
  const isBooked = objects.list<ClusterQueue>('clusterqueues').some((other) => booksAgainst(objects, other, queue));
  const isBlocked =
    isBehindHead || isBooked || hasReservation || isTrue(policy, 'BudgetSpent') || queue.spec.stopPolicy !== 'None';
  insist(isBlocked || runnable.length === 0, `${runnable.map(keyOf).join(', ')} could run in ${name}, but waits.`);

  const { pendingWorkloads = 0, reservingWorkloads = 0, flavorsReservation = [] } = queue.status ?? {};
  const reserved = sum(
    flavorsReservation.map(({ resources }) => cpusIn(resources.find((one) => one.name === 'cpu').total)),
  );
  const [said, truth] = [tally(pendingWorkloads, reservingWorkloads, reserved), tallyOf(objects, queue, holders)];
  insist(said === truth, `${name} reports ${said}, but has ${truth}.`);
}

const tally = (waiting, holding, cpus) => `${waiting} waiting and ${holding} holding ${cpus} CPUs`;

function tallyOf(objects: Objects, queue: ClusterQueue, holders: Workload[]): string {
  const own = within(queue, holders);
  return tally(waitingIn(objects, queue).length, own.length, cpusOf(own));
}

export function checkMetrics(objects: Objects, metrics: string): void {
  for (const queue of objects.list<ClusterQueue>('clusterqueues')) {
    const { name } = queue.metadata;
    const gauge = (family, labels = {}) =>
      sum(seriesIn(metrics, `kueue_${family}`, { cluster_queue: name, ...labels }).map(({ value }) => value));
    const cpus = gauge('cluster_queue_resource_usage', { resource: 'cpu' });
    const said = tally(gauge('pending_workloads'), gauge('admitted_active_workloads'), cpus);
    const truth = tallyOf(objects, queue, holdersOf(objects));
    insist(said === truth, `The metrics of ${name} show ${said}, but it has ${truth}.`);
  }
}

/** Whether it fits the free quota, or would within the nominal quota if it preempted lower priorities in its queue. */
function couldRun(objects: Objects, queue: ClusterQueue, flavor: string, workload: Workload): boolean {
  const all = holdersOf(objects);
  const predecessor = all.find((holder) => keyOf(holder) === predecessorOf(workload));
  if (predecessor?.spec.podSets.some(({ name }) => flavorOf(predecessor, name) !== flavor)) return false;
  const pods = sum(workload.spec.podSets.map(({ count }) => count));
  if (pods > roomOnNodes(objects, flavor, all)) return false;

  const holders = all.filter((holder) => holder !== predecessor);
  const [needed, room] = [cpusOf([workload]), roomIn(queue, flavor, objects.list('clusterqueues'), holders)];
  if (needed <= room) return true;
  if (queue.spec.preemption?.withinClusterQueue !== 'LowerPriority' || flavorsOf(queue).length > 1) return false;
  const kept = holders.filter((one) => !within(queue, [one]).length || one.spec.priority >= workload.spec.priority);
  const isWithinNominal = cpusOf(within(queue, kept)) + needed <= limitsOf(queue, flavor).nominal;
  return isWithinNominal && needed <= roomIn(queue, flavor, objects.list('clusterqueues'), kept);
}

/** How many more Pods of one CPU the flavor's nodes surely take. Without a topology, nodes set no limit. */
function roomOnNodes(objects: Objects, flavor: string, holders: Workload[]): number {
  if (!objects.get('resourceflavors', { name: flavor })?.spec.topologyName) return Infinity;
  const nodes = objects.list('nodes').filter((node) => isTrue(node, 'Ready'));
  return sum(nodes.map(({ metadata, status }) => Math.floor(status.allocatable.cpu - cpusOn(metadata.name, holders))));
}

export function checkNothingIsLeft(objects: Objects): void {
  const plurals = ['pods', 'workloads', 'localqueues', 'clusterqueues', 'resourceflavors', 'topologies'];
  const left = [...plurals, 'admissionchecks'].flatMap((plural) => objects.list(plural));
  const named = left.map(
    (object) => `${object.kind} ${keyOf(object)} [${object.metadata.finalizers?.join(' ') ?? ''}]`,
  );
  insist(left.length === 0, `These are left, with their finalizers: ${named.join(', ')}.`);
}
