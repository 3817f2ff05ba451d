import { Keys, isTrue, kinds, type Workload } from '@sluice/api';
import {
  NO_EFFECTS,
  byOwnerUid,
  byWorkloadLink,
  controllerOf,
  hasGate,
  isForAnotherFlavor,
  reconcileOutdatedPods,
  reconcileUngating,
  presentAmong,
  mergeResults,
  type Index,
} from '@sluice/core/internal';
import { OwningJobs } from '../pods/owning-jobs.ts';
import { firstKeyOf } from '../pods/workload-pods.ts';
import type { Module } from '../runtime.ts';

const isLiveSlice = (workload: Workload): boolean =>
  workload.metadata.annotations?.[Keys.elasticJob] === 'true' && !isTrue(workload, 'Finished');

const liveByFirstKey: Index<Workload> = (workload) => (isLiveSlice(workload) ? [firstKeyOf(workload)] : []);

/** Ungates the Pods of elastic jobs. */
export const elastic: Module = (runtime) => {
  const { cache, reconcilers, configuration, pods } = runtime;
  if (!configuration.featureGates.ElasticJobsViaWorkloadSlices) return;
  const workloads = cache.watch(kinds.Workload);
  // A write that makes a slice smaller counts on the Pods that there were when it was sent.
  const isChanging = (firstKey: string): boolean =>
    workloads.list(liveByFirstKey, firstKey).some((slice) => reconcilers.isWriting(slice, () => enqueue(firstKey)));
  const jobs = new OwningJobs(runtime);
  const enqueue: (firstKey: string) => void = reconcilers.add('elastic', {
    writesTo: pods.watch.kindOf,
    exists: (firstKey) => workloads.list(liveByFirstKey, firstKey).length > 0,
    mayKeepPlan: (firstKey) => !isChanging(firstKey),
    reconcile(firstKey, context) {
      const slices = workloads.list(liveByFirstKey, firstKey);
      const [first] = slices;
      if (!first || isChanging(firstKey)) return NO_EFFECTS;
      const members = pods.watch.list(byWorkloadLink, firstKey, context.cluster);
      const { present, wakeAt } = presentAmong(members, configuration, context.now);
      const own = pods.watch.list(byOwnerUid, controllerOf(first)?.uid ?? '', context.cluster);
      const reserved = slices.find((slice) => isTrue(slice, 'QuotaReserved')) ?? first;
      const { cluster } = context;
      const isMisplaced = isForAnotherFlavor(reserved, () => jobs.startedPodSetsOf(reserved, cluster), cluster);
      const placed = present.filter((pod) => !hasGate(pod, Keys.elasticJob) || !isMisplaced(pod));
      return mergeResults([
        { ...reconcileUngating(slices, placed, cluster), wakeAt },
        reconcileOutdatedPods(reserved, own, isMisplaced),
      ]);
    },
  });
  workloads.listen((workload, old) =>
    [workload, old].flatMap((side) => (side ? liveByFirstKey(side) : [])).forEach((firstKey) => enqueue(firstKey)),
  );
};
