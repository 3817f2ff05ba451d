import { type ClusterQueue, isTrue, Keys, keyOf, type Workload } from '@sluice/api';

import { seriesIn } from '../series.ts';
import { isFinished, type Job } from './jobs.ts';
import { checkGroupAtRest, checkGroupRelease, checkPod } from './pod-invariants.ts';
import { cpusOf, flavorOf, flavorsOf, holdersIn, holdsQuota, limitsOf, roomIn, roomOnNodes, total } from './quota.ts';
import type { Change, Store } from './store.ts';
import { insist } from './violation.ts';
import type { World } from './world.ts';

/** What must hold at every commit, whatever the faults. */
export function checkSafety(store: Store, change: Change): void {
  if (change.plural === 'workloads') checkWorkload(store, change as Change<Workload>);
  if (change.plural === 'jobs') checkJob(store, change as Change<Job>);
  if (change.plural === 'pods') checkPod(store, change);
}

function checkWorkload(store: Store, { before, after }: Change<Workload>): void {
  if (!before || !after) return;
  const name = keyOf(after);
  const job = store.list<Job>('jobs').find((candidate) => isOwnedBy(after, candidate));
  const [had, has] = [isTrue(before, 'QuotaReserved'), isTrue(after, 'QuotaReserved')];
  if (!had && has && holdsQuota(after)) {
    const queue = store.get<ClusterQueue>('clusterqueues', { name: after.status?.admission?.clusterQueue ?? '' });
    insist(queue, `${name} was admitted to no queue.`);
    const room = roomIn(store, queue, flavorOf(after) ?? '');
    insist(room >= 0, `The admission of ${name} overdraws ${queue.metadata.name} or its cohort by ${-room} CPUs.`);
    insist(!job || workloadsOf(store, job).filter(holdsQuota).length === 1, `The Job of ${name} is admitted twice.`);
  }
  if (had && has) insist(flavorOf(before) === flavorOf(after), `${name} changed flavor while it held quota.`);
  if (had && !has && !job) checkGroupRelease(store, after);
  if (had && !has && job && !isFinished(job)) {
    insist(job.spec.suspend && !job.status?.active, `${name} gave up its quota while its Job was running.`);
  }
}

function checkJob(store: Store, { before, after }: Change<Job>): void {
  if (!before?.spec.suspend || !after || after.spec.suspend) return;
  const admitted = workloadsOf(store, after).find((workload) => isTrue(workload, 'Admitted'));
  insist(admitted, `${keyOf(after)} was started without a stored admission.`);
  const pool = after.spec.template.spec?.nodeSelector?.pool;
  insist(pool === flavorOf(admitted), `${keyOf(after)} was started on ${pool}, but admitted to ${flavorOf(admitted)}.`);
  const pods = Math.min(after.spec.parallelism, after.spec.completions);
  insist(pods <= (admitted.spec.podSets[0]?.count ?? 0), `${keyOf(after)} was started with more Pods than admitted.`);
}

/** What must hold once the faults have stopped and the writes have ceased. */
export function checkProgress({ store, pods }: World, metrics: string): void {
  for (const [name, { total }] of pods.groups) checkGroupAtRest(store, name, total);
  for (const job of store.list<Job>('jobs')) checkJobAtRest(store, job);
  for (const workload of store.list<Workload>('workloads')) {
    const hasJob =
      pods.groups.has(workload.metadata.name) || store.list<Job>('jobs').some((job) => isOwnedBy(workload, job));
    insist(hasJob && !workload.metadata.deletionTimestamp, `${keyOf(workload)} was left behind.`);
  }
  for (const queue of store.list<ClusterQueue>('clusterqueues')) checkQueueAtRest(store, queue, metrics);
}

function checkJobAtRest(store: Store, job: Job): void {
  const name = keyOf(job);
  const workloads = workloadsOf(store, job);
  if (isFinished(job)) {
    const isDone = (workload: Workload) => isTrue(workload, 'Finished') && !workload.metadata.finalizers;
    return insist(workloads.every(isDone), `${name} has finished, but its Workload is unfinished or has a finalizer.`);
  }
  const [workload] = workloads;
  insist(workload && workloads.length === 1, `${name} has ${workloads.length} Workloads.`);
  insist(!isTrue(workload, 'Finished'), `${name} is unfinished, but its Workload has finished.`);
  insist(
    job.spec.suspend !== holdsQuota(workload),
    `${name} ${job.spec.suspend ? 'waits with' : 'runs without'} quota.`,
  );
  insist(!(holdsQuota(workload) && isTrue(workload, 'Evicted')), `${name} was evicted, but runs on.`);
  insist(!job.spec.suspend || !job.spec.template.spec?.nodeSelector?.pool, `${name} waits with a flavor's selector.`);
}

function checkQueueAtRest(store: Store, queue: ClusterQueue, metrics: string): void {
  const { name } = queue.metadata;
  const isFed = store.get('localqueues', { namespace: 'team', name })?.spec.stopPolicy === 'None';
  const waiting = store
    .list<Workload>('workloads')
    .filter(({ spec }) => isFed && spec.queueName === name && spec.active)
    .filter((workload) => !isTrue(workload, 'QuotaReserved') && !isTrue(workload, 'Finished'));
  const runnable = waiting.filter((workload) =>
    flavorsOf(queue).some((flavor) => couldRun(store, queue, flavor, workload)),
  );
  // Under StrictFIFO a Workload may wait behind one that cannot run.
  const isBehindHead = queue.spec.queueingStrategy === 'StrictFIFO' && runnable.length < waiting.length;
  const isBlocked = isBehindHead || queue.spec.stopPolicy !== 'None';
  insist(isBlocked || runnable.length === 0, `${runnable.map(keyOf).join(', ')} could run in ${name}, but waits.`);

  const { pendingWorkloads = 0, reservingWorkloads = 0, flavorsReservation = [] } = queue.status ?? {};
  const reserved = flavorsReservation.reduce((sum, { resources }) => sum + Number(resources[0]?.total ?? 0), 0);
  const holders = holdersIn(store, queue);
  const said = `${pendingWorkloads} waiting and ${reservingWorkloads} holding ${reserved} CPUs`;
  const truth = `${waiting.length} waiting and ${holders.length} holding ${total(holders)} CPUs`;
  insist(said === truth, `${name} reports ${said}, but has ${truth}.`);

  const gauge = (family) =>
    seriesIn(metrics, family, { cluster_queue: name }).reduce((sum, { value }) => sum + value, 0);
  const gauged = `${gauge('kueue_pending_workloads')} waiting and ${gauge('kueue_admitted_active_workloads')} holding ${gauge('kueue_cluster_queue_resource_usage')} CPUs`;
  insist(gauged === truth, `The metrics of ${name} show ${gauged}, but it has ${truth}.`);
}

/** Whether it fits the free quota, or would within the nominal quota if it preempted lower priorities in its queue. */
function couldRun(store: Store, queue: ClusterQueue, flavor: string, workload: Workload): boolean {
  const [needed, room] = [cpusOf(workload), roomIn(store, queue, flavor)];
  if (needed > roomOnNodes(store, flavor)) return false;
  if (needed <= room) return true;
  if (queue.spec.preemption?.withinClusterQueue !== 'LowerPriority' || flavorsOf(queue).length > 1) return false;
  const holders = holdersIn(store, queue, flavor);
  const freed = total(holders.filter(({ spec }) => (spec.priority ?? 0) < (workload.spec.priority ?? 0)));
  return needed <= room + freed && total(holders) - freed + needed <= limitsOf(queue, flavor).nominal;
}

export function checkNothingIsLeft(store: Store): void {
  const left = [
    'pods',
    'workloads',
    'localqueues',
    'clusterqueues',
    'resourceflavors',
    'topologies',
    'admissionchecks',
  ].flatMap((plural) => store.list(plural));
  insist(left.length === 0, `A finalizer keeps ${left.map((object) => `${object.kind} ${keyOf(object)}`).join(', ')}.`);
}

function workloadsOf(store: Store, job: Job): Workload[] {
  return store.list<Workload>('workloads').filter((workload) => isOwnedBy(workload, job));
}

function isOwnedBy(workload: Workload, job: Job): boolean {
  return workload.metadata.labels?.[Keys.jobUid] === job.metadata.uid;
}
