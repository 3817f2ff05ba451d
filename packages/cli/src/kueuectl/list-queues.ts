import { type ClusterQueue, isTrue, kinds, type LocalQueue, type ResourceFlavor } from '@sluice/api';

import type { Stored } from '../cluster/stored.ts';
import { formatAge } from '../terminal/age.ts';
import type { Cell } from '../terminal/table.ts';
import { type ListFlags, printList } from './listing.ts';

export interface QueueListFlags extends ListFlags {
  active?: boolean;
  clusterqueue?: string;
}

type Queue = Stored<ClusterQueue> | Stored<LocalQueue>;

const COUNTS = ['PENDING WORKLOADS', 'ADMITTED WORKLOADS'];
const countsOf = ({ status }: Queue): Cell[] => [status?.pendingWorkloads ?? 0, status?.admittedWorkloads ?? 0];
const ageOf = ({ metadata }: Queue | Stored<ResourceFlavor>): string =>
  formatAge(metadata.creationTimestamp, Date.now());
const isAsActive = (queue: Queue, { active }: QueueListFlags): boolean =>
  active === undefined || active === isTrue(queue, 'Active');

export function listClusterQueues(flags: QueueListFlags): Promise<void> {
  return printList<Stored<ClusterQueue>>(kinds.ClusterQueue, flags, () => ({
    keep: (queue) => isAsActive(queue, flags),
    table: (queues) => [
      ['NAME', 'COHORT', ...COUNTS, 'ACTIVE', 'AGE'],
      ...queues.map((queue) => [
        queue.metadata.name,
        queue.spec?.cohortName,
        ...countsOf(queue),
        isTrue(queue, 'Active'),
        ageOf(queue),
      ]),
    ],
  }));
}

export function listLocalQueues(flags: QueueListFlags): Promise<void> {
  return printList<Stored<LocalQueue>>(kinds.LocalQueue, flags, () => ({
    keep: (queue) =>
      isAsActive(queue, flags) && (!flags.clusterqueue || queue.spec?.clusterQueue === flags.clusterqueue),
    table: (queues) => [
      ['NAME', 'CLUSTERQUEUE', ...COUNTS, 'AGE'],
      ...queues.map((queue) => [queue.metadata.name, queue.spec?.clusterQueue, ...countsOf(queue), ageOf(queue)]),
    ],
  }));
}

export function listResourceFlavors(flags: ListFlags): Promise<void> {
  const labelsOf = ({ spec }: Stored<ResourceFlavor>): string =>
    Object.entries(spec?.nodeLabels ?? {})
      .map(([key, value]) => `${key}=${value}`)
      .sort()
      .join(', ');
  return printList<Stored<ResourceFlavor>>(kinds.ResourceFlavor, flags, () => ({
    table: (flavors) => [
      ['NAME', 'NODE LABELS', 'AGE'],
      ...flavors.map((flavor) => [flavor.metadata.name, labelsOf(flavor), ageOf(flavor)]),
    ],
  }));
}
