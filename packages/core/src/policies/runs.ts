// What a budget counts of a Workload: which amounts it held, and from when until when.
import { findCondition, isTrue, keyOf, Keys, toAmount, type Workload } from '@sluice/api';
import { sameCharges } from '../quota/pairs.ts';
import { addTo, type Amounts } from '../requests/amounts.ts';
import { essentialPodSets } from '../requests/shapes.ts';
import type { Entry, Holding } from '../scheduler/entry.ts';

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

/** Only what is stored is spent, since that is all that a restart can find. */
export const storedHolding = (entry: Entry | undefined): Holding | undefined =>
  entry?.reservation ? undefined : entry?.holding;

const podsOf = ({ allotments }: Holding): number => allotments.reduce((pods, { count }) => pods + count, 0);

export const holdsTheSame = (a: Holding, b: Holding): boolean =>
  podsOf(a) === podsOf(b) && sameCharges(a.charges, b.charges);

/** Pods count whether or not the queue has quota for them. */
export function amountsOf(holding: Holding): Amounts {
  const amounts = new Map<string, bigint>();
  for (const { pair, amount } of holding.charges) addTo(amounts, pair.resource, amount);
  return amounts.set('pods', BigInt(podsOf(holding)));
}

export const linksOf = (workload: Workload): Links => ({
  key: isTrue(workload, 'Evicted') ? undefined : keyOf(workload),
  replaces: workload.metadata.annotations?.[Keys.workloadSliceReplacementFor],
});

export function runOf(holding: Holding, links: Links): Run {
  const { queue, since } = holding;
  return { clusterQueue: queue.name, amounts: amountsOf(holding), from: since, until: Infinity, sign: 1n, ...links };
}

/** When the Workload gave its quota back, if it says so. */
export function releasedAt(workload: Workload): number | undefined {
  const [reserved, finished] = [findCondition(workload, 'QuotaReserved'), findCondition(workload, 'Finished')];
  const end = reserved?.status === 'False' ? reserved : finished?.status === 'True' ? finished : undefined;
  return end && Date.parse(end.lastTransitionTime);
}

/** The run that a finished Workload still tells of. */
export function lastRunOf(workload: Workload): Run | undefined {
  const [admission, reserved] = [workload.status?.admission, findCondition(workload, 'QuotaReserved')];
  const until = releasedAt(workload);
  if (!admission || reserved?.status !== 'True' || !workload.spec.active || until === undefined) return undefined;
  const podSets = essentialPodSets(workload);
  const amounts = new Map<string, bigint>();
  for (const { name, count, resourceUsage = {} } of admission.podSetAssignments) {
    const admitted = count ?? workload.spec.podSets.find((podSet) => podSet.name === name)?.count ?? 0;
    const needed = Math.min(admitted, podSets.find((podSet) => podSet.name === name)?.count ?? admitted);
    for (const [resource, amount] of Object.entries({ ...resourceUsage, pods: admitted }))
      addTo(amounts, resource, (toAmount(resource, amount) * BigInt(needed)) / BigInt(admitted || 1));
  }
  const from = Date.parse(reserved.lastTransitionTime);
  return { clusterQueue: admission.clusterQueue, amounts, from, until, sign: 1n, ...linksOf(workload) };
}
