import { Keys, isTrue, kinds, type Workload } from '@sluice/api';
import {
  NO_EFFECTS,
  byOwnerUid,
  byWorkloadLink,
  controllerOf,
  reconcileOutdatedPods,
  reconcileUngating,
  presentAmong,
  mergeResults,
  type Index,
} from '@sluice/core/internal';
import { firstKeyOf } from '../pods/workload-pods.ts';
import type { Module } from '../runtime.ts';

const isLiveSlice = (workload: Workload): boolean =>
  workload.metadata.annotations?.[Keys.elasticJob] === 'true' && !isTrue(workload, 'Finished');

const liveByFirstKey: Index<Workload> = (workload) => (isLiveSlice(workload) ? [firstKeyOf(workload)] : []);

/** Ungates the Pods of elastic jobs. */
export const elastic: Module = ({ cache, reconcilers, configuration, pods }) => {
  if (!configuration.featureGates.ElasticJobsViaWorkloadSlices) return;
  const workloads = cache.watch(kinds.Workload);
  // A write that makes a slice smaller counts on the Pods that there were when it was sent.
  const isChanging = (firstKey: string): boolean =>
    workloads.list(liveByFirstKey, firstKey).some((slice) => reconcilers.isWriting(slice, () => enqueue(firstKey)));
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
      return mergeResults([{ ...reconcileUngating(slices, present), wakeAt }, reconcileOutdatedPods(first, own)]);
    },
  });
  workloads.listen((workload, old) =>
    [workload, old].flatMap((side) => (side ? liveByFirstKey(side) : [])).forEach((firstKey) => enqueue(firstKey)),
  );
};
