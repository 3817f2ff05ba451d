import {
  type ClusterQueue,
  findCondition,
  isTrue,
  remainingPodsOf,
  type Quantity,
  toAmount,
  type Workload,
} from '@sluice/api';
import type { KubeObject } from '@sluice/kube';

import { GPU } from '../sandbox/nodes.ts';

export type JobState = 'waiting' | 'admitted' | 'stopping' | 'finished';

export interface QueueRow {
  name: string;
  quota: number;
  used: number;
  borrowed: number;
}

export interface JobRow {
  name: string;
  queue: string;
  gpus: number;
  state: JobState;
  /** Empty until the scheduler has tried to admit the Job. */
  why: string;
  /** Its Pods, or the reason why it waits, have not caught up with its state yet. */
  changing: boolean;
}

/** The queues and Jobs that the demo prints, with amounts in GPUs. */
export interface Overview {
  queues: QueueRow[];
  jobs: JobRow[];
}

export function overviewOf(clusterQueues: ClusterQueue[], workloads: Workload[], runningPods: KubeObject[]): Overview {
  const byAge = ({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number =>
    (a.creationTimestamp ?? '').localeCompare(b.creationTimestamp ?? '');
  return {
    queues: clusterQueues.toSorted(byAge).map(queueRow),
    jobs: workloads.toSorted(byAge).map((workload) => jobRow(workload, runningPods)),
  };
}

/** Whether queues, Workloads and Pods agree. They are written one after another, so for a moment they may not. */
export function isSettled({ queues, jobs }: Overview): boolean {
  const holding = jobs.filter(({ state }) => state === 'admitted' || state === 'stopping');
  const admittedTo = (queue: string): number =>
    sum(holding.filter((job) => job.queue === queue).map(({ gpus }) => gpus));
  return jobs.every(({ changing }) => !changing) && queues.every(({ name, used }) => used === admittedTo(name));
}

function queueRow({ metadata, spec, status }: ClusterQueue): QueueRow {
  const quotas = (spec.resourceGroups ?? []).flatMap(({ flavors }) => flavors).flatMap(({ resources }) => resources);
  const usage = (status?.flavorsUsage ?? []).flatMap(({ resources }) => resources);
  return {
    name: metadata.name,
    quota: sum(quotas.map(({ nominalQuota }) => gpusIn(nominalQuota))),
    used: sum(usage.map(({ total }) => gpusIn(total))),
    borrowed: sum(usage.map(({ borrowed }) => gpusIn(borrowed))),
  };
}

function jobRow(workload: Workload, runningPods: KubeObject[]): JobRow {
  const { metadata, spec } = workload;
  const name = metadata.ownerReferences?.[0]?.name ?? metadata.name;
  const pods = sum(spec.podSets.map(({ count }) => count));
  const own = runningPods.filter((pod) => pod.metadata.labels?.['job-name'] === name);
  const running = own.length;
  const gpus = sum(
    spec.podSets.flatMap(({ count, template }) =>
      (template.spec?.containers ?? []).map(({ resources }) => count * gpusIn(resources?.limits?.[GPU])),
    ),
  );
  const job = { name, queue: spec.queueName ?? '', gpus };

  if (remainingPodsOf(workload)) {
    const terminating = own.filter((pod) => pod.metadata.deletionTimestamp).length;
    const why = `${isTrue(workload, 'Preempted') ? 'preempted; ' : ''}${terminating} of ${pods} Pods terminating`;
    return { ...job, state: 'stopping', why, changing: terminating === 0 || terminating < running };
  }
  const finished = findCondition(workload, 'Finished');
  if (finished?.status === 'True') {
    const why = `it ${finished.reason.toLowerCase()}, and its quota is free`;
    return { ...job, state: 'finished', why, changing: false };
  }
  if (isTrue(workload, 'Admitted')) {
    const why = `it fits; ${running} of ${pods} Pods running`;
    return { ...job, state: 'admitted', why, changing: running !== pods };
  }
  const type = isTrue(workload, 'Preempted') ? 'Preempted' : 'QuotaReserved';
  const { reason, message } = findCondition(workload, type) ?? {};
  const why = reason === 'InCohortReclamation' ? 'preempted: the owner took back the quota it borrowed' : message;
  return { ...job, state: 'waiting', why: why ?? '', changing: !why || running > 0 };
}

function gpusIn(quantity: Quantity = 0): number {
  return Number(toAmount(GPU, quantity));
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
