// What must hold once the faults have stopped and the writes have ceased.
import { type ClusterQueue, findCondition, isTrue, Keys, keyOf, type Pod, type Workload } from '@sluice/api';
import { hasEnded, isGated, isStarted, JOB_LABEL, type JobKind, seriesIn } from '@sluice/manager/cluster';

import { checkExtensionsAtRest } from './extensions.ts';
import { paysFor, podSetOf, podsOf, workloadsOf } from './ownership.ts';
import { canUseQuota, isStuck } from './pods.ts';
import { checkTimeLimits } from './policies.ts';
import { checkProgress, waitingIn } from './progress.ts';
import { cpusIn, cpusOf, reservedOf, isCharged, type Objects, placesOf, podsIn, predecessorOf } from './quota.ts';
import { sum, type Use, within } from './quota.ts';
import { checkReservation } from './reservations.ts';
import { checkUsers, userOf } from './users.ts';
import { ensure } from './violation.ts';

const isUnfinished = (workload: Workload) => !isTrue(workload, 'Finished');

/** `late` is the usage of Pods that appeared after their Workload's release and are still running. */
export function checkRest(objects: Objects, kinds: readonly JobKind[], now: number, late: Use[] = []): void {
  const reserving = reservedOf(objects);
  const owners = ['pods', ...kinds.map(({ type }) => type.plural)].flatMap((plural) => objects.list(plural));
  for (const workload of objects.list<Workload>('workloads')) checkWorkload(objects, workload, owners, now);
  for (const reserved of reserving) checkReserved(objects, reserved, now);
  for (const pod of objects.list<Pod>('pods')) checkPod(objects, pod);
  checkReservation(objects, now);
  for (const kind of kinds) {
    for (const job of objects.list(kind.type.plural)) {
      if (job.metadata.deletionTimestamp) checkDeletion(objects, job, now);
      else if (kind.isSuspended) checkJob(objects, job, kind, reserving, now);
    }
  }
  for (const queue of objects.list<ClusterQueue>('clusterqueues')) {
    checkProgress(objects, queue, now, late);
    checkStatus(objects, queue, late);
    checkTimeLimits(objects, queue, now);
    checkExtensionsAtRest(objects, queue);
    checkUsers(objects, queue, waitingIn(objects, queue), late);
  }
}

function checkWorkload(objects: Objects, workload: Workload, owners, now: number): void {
  const name = keyOf(workload);
  const { ownerReferences, deletionTimestamp, finalizers } = workload.metadata;
  const hasPods = isCharged(workload) && podsOf(objects, workload).some((pod) => canUseQuota(pod, now));
  if (hasPods && !isUnfinished(workload)) return ensure(finalizers, `${name} has Pods, but no finalizer.`);
  // A deletion that orphans a Workload leaves it to its user.
  const hasJob = ownerReferences?.some(({ uid }) => owners.some(({ metadata }) => metadata.uid === uid));
  ensure((hasJob ?? !isUnfinished(workload)) && !deletionTimestamp, `${name} was left behind.`);
  ensure(!isTrue(workload, 'PodsRemaining'), `${name} says that Pods remain, but none does.`);
  if (!isUnfinished(workload)) return ensure(!finalizers, `${name} has finished, but has a finalizer.`);
  if (!isTrue(workload, 'QuotaReserved')) return;
  ensure(workload.spec.active && !isTrue(workload, 'Evicted'), `${name} was evicted, but keeps its quota.`);
  ensure(isTrue(workload, 'Admitted'), `${name} holds quota, but is not admitted.`);
  const successor = objects.list<Workload>('workloads').find((other) => predecessorOf(other) === name);
  ensure(!isTrue(successor, 'QuotaReserved'), `${name} was replaced, but is unfinished.`);
}

/** A Workload with quota runs exactly the Pods that it is charged for, on healthy nodes. */
function checkReserved(objects: Objects, workload: Workload, now: number): void {
  const name = keyOf(workload);
  const pods = podsOf(objects, workload);
  // An operator may wait for a stuck Pod, whose name it needs or whose end it has to report. It then makes no new one.
  const mayBeShort = isUnfinished(workload) && objects.list<Pod>('pods').some((pod) => isStuck(pod, now));
  // Nobody moves a Pod that a finished job has left pinned to a missing node, and it starts if that node returns.
  const isPaidFor = (pod: Pod) =>
    isUnfinished(workload) ? isStarted(pod) && pod.status?.phase === 'Running' : canUseQuota(pod, now);
  for (const podSet of workload.spec.podSets) {
    const members = pods.filter((pod) => podSetOf(pod) === podSet.name);
    const running = members.filter(isPaidFor).length;
    const isWaiting = members.some((pod) => !pod.spec.nodeName && !pod.metadata.deletionTimestamp);
    const paid = podsIn(workload, podSet);
    ensure(
      mayBeShort && !isWaiting ? running <= paid : running === paid,
      `${name} pays for ${paid} Pods of ${podSet.name}, but ${running} run.`,
    );
  }
  for (const { node } of isUnfinished(workload) ? placesOf(workload) : []) {
    ensure(isTrue(objects.get('nodes', { name: node }), 'Ready'), `${name} keeps a place on the failed node ${node}.`);
  }
}

function checkPod(objects: Objects, pod: Pod): void {
  const name = keyOf(pod);
  const { ownerReferences, labels, deletionTimestamp, finalizers } = pod.metadata;
  const isQueued = objects.list<Workload>('workloads').some((one) => paysFor(one, pod) && isUnfinished(one));
  // Gated Pods that a finished or deleted job has left are exempt.
  const isWanted = ownerReferences ? !hasFinishedOwner(objects, pod) : labels[Keys.managed] && finalizers;
  if (isGated(pod) && !hasEnded(pod) && !deletionTimestamp && isWanted) {
    ensure(isQueued, `${name} waits, but has no Workload that does.`);
  }
  ensure(!finalizers?.includes(Keys.managed) || isQueued, `${name} has a finalizer, but no unfinished Workload.`);
}

const hasFinishedOwner = (
  objects: Objects,
  {
    metadata: {
      namespace,
      ownerReferences: [{ kind, name }],
    },
  }: Pod,
) => objects.get(`${kind.toLowerCase()}s`, { namespace, name })?.status?.outcome !== undefined;

/** A deletion in the foreground waits for Pods, and for nothing of the manager's. */
function checkDeletion(objects: Objects, job, now: number): void {
  const isOwn = ({ metadata }: Pod) => metadata.labels[JOB_LABEL] === job.metadata.uid;
  const waitsForPod = objects.list<Pod>('pods').some((pod) => isOwn(pod) && isStuck(pod, now));
  ensure(waitsForPod, `The deletion of ${keyOf(job)} does not complete.`);
}

function checkJob(objects: Objects, job, kind: JobKind, reserving: Workload[], now: number): void {
  const name = keyOf(job);
  const workloads = workloadsOf(objects, job).filter(isUnfinished);
  if (kind.hasFinished?.(job)) return ensure(workloads.length === 0, `${name} has finished, but its Workload has not.`);
  ensure(
    workloads.every((one) => userOf(one) === userOf(job)),
    `${name} has a Workload of another user.`,
  );
  const reserved = workloads.find((workload) => reserving.includes(workload));
  const others = workloads.filter((workload) => !reserved || predecessorOf(workload) !== keyOf(reserved));
  ensure(others.length === 1 && workloads.length <= 2, `${name} has ${workloads.length} unfinished Workloads.`);
  ensure(kind.isSuspended(job) === !reserved, `${name} ${reserved ? 'waits with' : 'runs without'} quota.`);
  // A Pod that has ended has a grace period to go, too.
  const isOverdue = (pod: Pod) => isStuck({ ...pod, status: undefined }, now);
  for (const one of workloads.filter((each) => findCondition(each, 'QuotaReserved')?.reason === 'OnHold'))
    ensure(podsOf(objects, one).some(isOverdue), `${name} is on hold, but no Pod of it is stuck.`);

  const slots = kind.slots(job, new Set());
  const isPlaced = slots.some(({ template }) => template.spec.nodeSelector?.pool);
  ensure(reserved || !isPlaced, `${name} waits with a flavor's selector.`);
  const asked = sum(workloads.at(-1).spec.podSets.map(({ count }) => count));
  const isPartial = reserved?.spec.podSets.some(({ minCount }) => minCount);
  ensure(isPartial || asked === slots.length, `${name} wants ${slots.length} Pods, but asks for ${asked}.`);
}

function checkStatus(objects: Objects, queue: ClusterQueue, late: Use[]): void {
  const { name } = queue.metadata;
  const { pendingWorkloads = 0, reservingWorkloads = 0, flavorsReservation = [] } = queue.status ?? {};
  const reserved = sum(
    flavorsReservation.map(({ resources }) => cpusIn(resources.find((one) => one.name === 'cpu').total)),
  );
  const [said, truth] = [countsText(pendingWorkloads, reservingWorkloads, reserved), countsOf(objects, queue, late)];
  ensure(said === truth, `${name} reports ${said}, but has ${truth}.`);
}

const countsText = (waiting, holding, cpus) => `${waiting} waiting and ${holding} holding ${cpus} CPUs`;

function countsOf(objects: Objects, queue: ClusterQueue, late: Use[]): string {
  const own = within(queue, reservedOf(objects));
  const more = sum(late.map((use) => (use.queue === queue.metadata.name ? use.cpus : 0)));
  return countsText(waitingIn(objects, queue).length, own.length, cpusOf(own) + more);
}

export function checkMetrics(objects: Objects, metrics: string, late: Use[]): void {
  for (const queue of objects.list<ClusterQueue>('clusterqueues')) {
    const { name } = queue.metadata;
    const gauge = (family, labels = {}) =>
      sum(seriesIn(metrics, `kueue_${family}`, { cluster_queue: name, ...labels }).map(({ value }) => value));
    const cpus = gauge('cluster_queue_resource_usage', { resource: 'cpu' });
    const said = countsText(gauge('pending_workloads'), gauge('admitted_active_workloads'), cpus);
    const truth = countsOf(objects, queue, late);
    ensure(said === truth, `The metrics of ${name} show ${said}, but it has ${truth}.`);
  }
}

export function checkNothingIsLeft(objects: Objects): void {
  const plurals = ['pods', 'workloads', 'localqueues', 'clusterqueues', 'resourceflavors', 'topologies'];
  const left = [...plurals, 'admissionchecks'].flatMap((plural) => objects.list(plural));
  const named = left.map(
    (object) => `${object.kind} ${keyOf(object)} [${object.metadata.finalizers?.join(' ') ?? ''}]`,
  );
  ensure(left.length === 0, `These are left, with their finalizers: ${named.join(', ')}.`);
}
