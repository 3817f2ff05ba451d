import { Keys, isTrue, kinds, type Workload } from '@sluice/api';
import { NOTHING, byTie, lineageOf, planUngating, presentAmong, type Index } from '@sluice/core/internal';
import type { Module } from '../runtime/runtime.ts';

const isLiveSlice = (workload: Workload): boolean =>
  workload.metadata.annotations?.[Keys.elasticJob] === 'true' && !isTrue(workload, 'Finished');

const byChain: Index<Workload> = (workload) => (isLiveSlice(workload) ? [lineageOf(workload)!] : []);

/** Ungates the Pods of elastic jobs. */
export const elastic: Module = ({ cache, planner, configuration, pods }) => {
  if (!configuration.featureGates.ElasticJobsViaWorkloadSlices) return;
  const workloads = cache.watch(kinds.Workload);
  const touch = planner.add('elastic', {
    writesTo: pods.watch.kindOf,
    exists: (chain) => workloads.list(byChain, chain).length > 0,
    plan(chain, context) {
      const slices = workloads.list(byChain, chain);
      if (slices.length === 0) return NOTHING;
      const members = pods.watch.list(byTie, chain, context.cluster);
      const { present, wakeAt } = presentAmong(members, configuration, context.now);
      return { ...planUngating(slices, present), wakeAt };
    },
  });
  workloads.listen((workload, old) => [workload, old].flatMap((side) => (side ? byChain(side) : [])).forEach(touch));
};
