import type { Admission, Workload } from '@sluice/api';
import { essentialPodSets } from '../../base/requests/pod-sets.ts';
import { FlavorResources, totalOf, type Charge } from '../quota/flavor-resources.ts';
import { podSetQuotasOf } from './facts.ts';

/** What a stored Workload was charged at its admission, and what it is charged for the Pods that it needs now. */
export function storedChargesOf(
  workload: Workload,
  admission: Admission,
): Record<'admitted' | 'now', readonly Charge[]> {
  const flavorResources = new FlavorResources();
  const chargesFor = (podSets: Workload['spec']['podSets']): readonly Charge[] => {
    const podSetInfos = podSets.map((podSet) => ({ podSet }));
    return totalOf(podSetQuotasOf(admission, workload, { podSetInfos }, flavorResources).map(({ charges }) => charges));
  };
  return { admitted: chargesFor([]), now: chargesFor(essentialPodSets(workload)) };
}
