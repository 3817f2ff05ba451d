import { Keys, isTrue, kinds, type Workload } from '@sluice/api';
import {
  NO_EFFECTS,
  byOwnerUid,
  byWorkloadLink,
  controllerOf,
  firstWorkloadKeyOf,
  reconcileOutdatedPods,
  reconcileUngating,
  presentAmong,
  mergeResults,
  type Index,
} from '@sluice/core/internal';
import type { Module } from '../runtime.ts';

const isLiveSlice = (workload: Workload): boolean =>
  workload.metadata.annotations?.[Keys.elasticJob] === 'true' && !isTrue(workload, 'Finished');

const byChain: Index<Workload> = (workload) => (isLiveSlice(workload) ? [firstWorkloadKeyOf(workload)!] : []);

/** Ungates the Pods of elastic jobs. */
export const elastic: Module = ({ cache, reconcilers, configuration, pods }) => {
  if (!configuration.featureGates.ElasticJobsViaWorkloadSlices) return;
  const workloads = cache.watch(kinds.Workload);
  const enqueue: (chain: string) => void = reconcilers.add('elastic', {
    writesTo: pods.watch.kindOf,
    exists: (chain) => workloads.list(byChain, chain).length > 0,
    reconcile(chain, context) {
      const slices = workloads.list(byChain, chain);
      // A write that makes a slice smaller counts on the Pods that there were when it was sent.
      const isChanging = (slice: Workload): boolean => reconcilers.isWriting(slice, () => enqueue(chain));
      if (slices.length === 0 || slices.some(isChanging)) return NO_EFFECTS;
      const members = pods.watch.list(byWorkloadLink, chain, context.cluster);
      const { present, wakeAt } = presentAmong(members, configuration, context.now);
      const own = pods.watch.list(byOwnerUid, controllerOf(slices[0]!)?.uid ?? '', context.cluster);
      return mergeResults([{ ...reconcileUngating(slices, present), wakeAt }, reconcileOutdatedPods(slices[0]!, own)]);
    },
  });
  workloads.listen((workload, old) => [workload, old].flatMap((side) => (side ? byChain(side) : [])).forEach(enqueue));
};
