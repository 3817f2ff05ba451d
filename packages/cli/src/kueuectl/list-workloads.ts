import {
  findCondition,
  isTrue,
  keyOf,
  kinds,
  remainingPodsOf,
  userOf,
  type LocalQueue,
  type Workload,
} from '@sluice/api';
import { hasStatus } from '@sluice/kube';
import type { UserFlags } from '../arguments/connection.ts';
import { getTarget } from '../cluster/discovery.ts';
import { positionsFrom } from '../cluster/positions.ts';
import { belongsTo, localQueueKeyOf, phaseOf, type Stored } from '../cluster/stored.ts';
import { chosenUser, connectionOf, warnOfUserEntry } from '../cluster/users.ts';
import { formatAge, formatSpan } from '../terminal/age.ts';
import type { Cell } from '../terminal/table.ts';
import { printList, type ListFlags } from './listing.ts';

export interface WorkloadListFlags extends ListFlags, UserFlags {
  clusterqueue?: string;
  localqueue?: string;
  for?: string;
  status?: string[];
}

const HEADER = [
  'NAME',
  'JOB TYPE',
  'JOB NAME',
  'LOCALQUEUE',
  'CLUSTERQUEUE',
  'STATUS',
  'POSITION IN QUEUE',
  'EXEC TIME',
  'AGE',
  'USER',
];

const TYPE_WIDTH = 20;

export function listWorkloads(flags: WorkloadListFlags): Promise<void> {
  return printList<Stored<Workload>>(kinds.Workload, connectionOf(flags), async (cluster, { namespace }) => {
    warnOfUserEntry(cluster, flags);
    const user = await chosenUser(cluster.client, flags);
    const job = flags.for === undefined ? undefined : await getTarget(cluster, flags.for);
    // Only --clusterqueue needs LocalQueues, so someone who may not read them still gets a list.
    const localQueues = await cluster.client
      .list<Stored<LocalQueue>>(kinds.LocalQueue, { namespace })
      .catch((error: unknown) => (hasStatus(error, 403) && !flags.clusterqueue ? [] : Promise.reject(error)));
    const clusterQueueNames = new Map(localQueues.map((queue) => [keyOf(queue), queue.spec?.clusterQueue]));
    const clusterQueueOf = (workload: Stored<Workload>): string | undefined =>
      workload.status?.admission?.clusterQueue ?? clusterQueueNames.get(localQueueKeyOf(workload));
    const positionsOf = positionsFrom(cluster.client);
    const { status = ['all'] } = flags;

    return {
      keep: (workload) =>
        (status.includes('all') ||
          status.includes(phaseOf(workload)) ||
          (status.includes('admitted') && isAdmittedForPods(workload))) &&
        (!flags.localqueue || workload.spec?.queueName === flags.localqueue) &&
        (!flags.clusterqueue || clusterQueueOf(workload) === flags.clusterqueue) &&
        (user === undefined || userOf(workload) === user) &&
        (!job || belongsTo(workload, job.metadata.uid)),
      async table(workloads) {
        const queued = workloads.filter((workload) => clusterQueueNames.has(localQueueKeyOf(workload)));
        const positions = await positionsOf(queued.filter((workload) => phaseOf(workload) === 'pending'));
        const rowOf = (workload: Stored<Workload>): Cell[] =>
          workloadRow(workload, clusterQueueOf(workload), positions.get(keyOf(workload)), Date.now());
        return [HEADER, ...workloads.map(rowOf)];
      },
    };
  });
}

/** While its Pods remain, a Workload counts as admitted in its queue, even if it has finished. */
const isAdmittedForPods = (workload: Stored<Workload>): boolean =>
  remainingPodsOf(workload) !== undefined && isTrue(workload, 'Admitted');

export function workloadRow(
  workload: Stored<Workload>,
  clusterQueue: string | undefined,
  position: number | undefined,
  now: number,
): Cell[] {
  const { name, ownerReferences: owners = [], creationTimestamp } = workload.metadata;
  const phase = phaseOf(workload);
  const admitted = findCondition(workload, 'Admitted');
  const finished = findCondition(workload, 'Finished');
  const end = finished?.status === 'True' ? Date.parse(finished.lastTransitionTime) : now;
  return [
    name,
    joined(owners.map(({ kind }) => abridged(kind.toLowerCase()))),
    joined(owners.map((owner) => owner.name)),
    workload.spec?.queueName,
    clusterQueue,
    phase.toUpperCase(),
    phase === 'pending' ? position : undefined,
    admitted?.status === 'True' ? formatSpan(end - Date.parse(admitted.lastTransitionTime)) : undefined,
    formatAge(creationTimestamp, now),
    userOf(workload),
  ];
}

const joined = (names: readonly string[]): string => [...new Set(names)].join(', ');

/** Cut where kueuectl cuts it. */
const abridged = (type: string): string => (type.length > TYPE_WIDTH ? `${type.slice(0, TYPE_WIDTH)}...` : type);
