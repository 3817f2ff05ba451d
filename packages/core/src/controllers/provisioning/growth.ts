// The gate ElasticJobsViaWorkloadSlicesForProvisioningRequests: a slice asks for nodes only for the Pods that it adds.
import { Keys, isTrue, kinds, reclaimedCount, type PodTemplate, type Workload } from '@sluice/api';
import { setIn, unlessEmpty } from '../../base/json.ts';
import type { Lookup } from '../../base/lookup.ts';
import { grantedCount } from '../elastic/chain.ts';

/** The slice with the counts of its growth, and with templates that the autoscaler does not ignore as gated. */
export function growthOf(slice: Workload, cluster: Lookup): Workload {
  if (slice.metadata.annotations?.[Keys.elasticJob] !== 'true') return slice;
  const before = lastAdmittedBefore(slice, cluster);
  const assignments = slice.status?.admission?.podSetAssignments.map(({ name, count, ...rest }) => {
    const total =
      count ?? (slice.spec.podSets.find((podSet) => podSet.name === name)?.count ?? 0) - reclaimedCount(slice, name);
    return { ...rest, name, count: Math.max(0, total - (before ? grantedCount(before, name) : 0)) };
  });
  const podSets = slice.spec.podSets.map((podSet) => ({ ...podSet, template: withoutGates(podSet.template) }));
  return setIn(setIn(slice, ['spec', 'podSets'], podSets), ['status', 'admission', 'podSetAssignments'], assignments);
}

function withoutGates(template: PodTemplate): PodTemplate {
  const gates = template.spec?.schedulingGates?.filter(({ name }) => name !== Keys.elasticJob);
  return setIn(template, ['spec', 'schedulingGates'], unlessEmpty(gates));
}

/** The slice whose Pods have nodes. There is none if it is gone, or if an eviction has stopped the job since. */
function lastAdmittedBefore(slice: Workload, cluster: Lookup): Workload | undefined {
  const seen = new Set<Workload>();
  for (let later = slice; !later.status?.schedulingStats?.evictions?.length && !seen.has(later);) {
    seen.add(later);
    const name = later.metadata.annotations?.[Keys.workloadSliceReplacementFor]?.split('/')[1];
    const earlier = name ? cluster.get(kinds.Workload, name, slice.metadata.namespace) : undefined;
    if (!earlier || isTrue(earlier, 'Evicted')) return undefined;
    if (isTrue(earlier, 'Admitted')) return earlier;
    later = earlier;
  }
  return undefined;
}
