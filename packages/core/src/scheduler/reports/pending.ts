import { getOrCreate } from '../../base/maps.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { Subclass } from '../model/equivalence-class.ts';
import { byPriorityAndAge } from '../model/order.ts';
import { timeLeftOf } from '../model/time-limit.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';

/** The subclasses of a queue, split by time limit where backfill lets a shorter run pass. Any other pending Workload is alone. */
export function pendingInGroups({ localQueues, peers }: ClusterQueueState): string[][] {
  const hasBackfill = peers.some(({ settings }) => settings.backfillBy);
  const classes = new Map<Subclass, Map<number, WorkloadInfo[]>>();
  const alone: string[][] = [];
  for (const { workloads } of localQueues) {
    for (const workload of workloads) {
      const { role, subclass, facts } = workload;
      if (role !== 'pending') continue;
      if (!subclass || facts.awaitedVictims) alone.push([facts.key]);
      else {
        const byLimit = getOrCreate(classes, subclass, () => new Map<number, WorkloadInfo[]>());
        getOrCreate(byLimit, hasBackfill ? timeLeftOf(workload) : 0, () => []).push(workload);
      }
    }
  }
  const groups = classes.values().flatMap((byLimit) => byLimit.values());
  return [...alone, ...groups.map((group) => group.sort(byPriorityAndAge).map(({ facts }) => facts.key))];
}
