import { Keys, isTrue, kinds, type Pod, type Workload } from '@sluice/api';
import { NOTHING, lineageOf, planUngating, trimForUngating, type Index } from '@sluice/core/internal';
import type { Module } from '../runtime/runtime.ts';

const isLiveSlice = (workload: Workload): boolean =>
  workload.metadata.annotations?.[Keys.elasticJob] === 'true' && !isTrue(workload, 'Finished');

const chainsOf: Index<Pod | Workload> = (object) => [lineageOf(object) ?? []].flat();
const byChain: Index<Workload> = (workload) => (isLiveSlice(workload) ? chainsOf(workload) : []);

/** Ungates the Pods of elastic jobs. Pods are watched only while there is such a job, and only those of started jobs. */
export const elastic: Module = ({ cache, planner, configuration }) => {
  if (!configuration.featureGates.ElasticJobsViaWorkloadSlices) return;
  const workloads = cache.watch(kinds.Workload);
  const pods = cache.watchPrivately(kinds.Pod, { labelSelector: Keys.podSet, trim: trimForUngating });
  let liveSlices = 0;

  const touch = planner.add('elastic', {
    writesTo: pods.kind,
    exists: (chain) => workloads.list(byChain, chain).length > 0,
    plan(chain) {
      // Half a list would hide Pods that run already.
      if (!pods.isListed) return NOTHING;
      return planUngating(workloads.list(byChain, chain), pods.table.list(chainsOf, chain));
    },
  });

  pods.table.listen((pod, old) => [pod, old].flatMap((side) => (side ? chainsOf(side) : [])).forEach(touch));
  workloads.listen((workload, old) => {
    const [is, was] = [workload ? byChain(workload) : [], old ? byChain(old) : []];
    [...is, ...was].forEach(touch);
    liveSlices += is.length - was.length;
    if (liveSlices > 0) pods.start(() => workloads.values().flatMap(byChain).forEach(touch));
    else if (was.length > 0) pods.clear();
  });
};
