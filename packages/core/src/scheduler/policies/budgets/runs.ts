// What a budget counts of a Workload: which amounts it held, and from when until when.
import { Keys, PODS_REMAINING, findCondition, holdsQuota, isTrue, keyOf, type Workload } from '@sluice/api';
import type { Amounts } from '../../../base/amounts.ts';
import { essentialPodSets } from '../../../base/requests/pod-sets.ts';
import { podSetQuotasOf } from '../../model/facts.ts';
import { amountsOf, podsOf } from '../../model/totals.ts';
import type { HeldQuota } from '../../model/workload-info.ts';
import { FlavorResources, sameCharges } from '../../quota/flavor-resources.ts';

/** Quota that was held for a while. A negative run takes back what a later one counts again. */
export interface Run {
  readonly clusterQueue: string;
  readonly amounts: Amounts;
  readonly from: number;
  /** Infinity while it goes on. */
  readonly until: number;
  readonly sign: 1n | -1n;
  /** The key of its Workload, unless that was evicted, and so has handed its quota to no later slice. */
  readonly key: string | undefined;
  /** The key of the slice whose quota it took over. */
  readonly replaces: string | undefined;
}

type Links = Pick<Run, 'key' | 'replaces'>;

export const holdsTheSame = (a: HeldQuota, b: HeldQuota): boolean =>
  podsOf(a) === podsOf(b) && sameCharges(a.charges, b.charges);

export const linksOf = (workload: Workload): Links => ({
  key: isTrue(workload, 'Evicted') ? undefined : keyOf(workload),
  replaces: workload.metadata.annotations?.[Keys.workloadSliceReplacementFor],
});

export function runOf(quota: HeldQuota, links: Links): Run {
  const { queue, since } = quota;
  return { clusterQueue: queue.name, amounts: amountsOf(quota), from: since, until: Infinity, sign: 1n, ...links };
}

/** When the Workload gave its quota back, if it says so. */
export function releasedAt(workload: Workload): number | undefined {
  if (holdsQuota(workload)) return undefined;
  const since = (type: string, status: string): string | undefined => {
    const condition = findCondition(workload, type);
    return condition?.status === status ? condition.lastTransitionTime : undefined;
  };
  const time = since('QuotaReserved', 'False') ?? since(PODS_REMAINING, 'False') ?? since('Finished', 'True');
  return time === undefined ? undefined : Date.parse(time);
}

/** The last run of a finished Workload, as its status records it. */
export function lastRunOf(workload: Workload): Run | undefined {
  if (!isTrue(workload, 'Finished')) return undefined;
  const [admission, reserved] = [workload.status?.admission, findCondition(workload, 'QuotaReserved')];
  const until = releasedAt(workload);
  // A deactivation may have freed its quota long before it finished.
  const isEndKnown = workload.spec.active || findCondition(workload, PODS_REMAINING);
  if (!admission || reserved?.status !== 'True' || until === undefined || !isEndKnown) return undefined;
  const podSetInfos = essentialPodSets(workload).map((podSet) => ({ podSet }));
  const amounts = amountsOf({ podSets: podSetQuotasOf(admission, workload, { podSetInfos }, new FlavorResources()) });
  const from = Date.parse(reserved.lastTransitionTime);
  return { clusterQueue: admission.clusterQueue, amounts, from, until, sign: 1n, ...linksOf(workload) };
}
