import { Keys, findCondition, isTrue, keyOf, reclaimedCount, type Workload } from '@sluice/api';
import { oldestFirst } from '../../base/metadata.ts';
import { OUT_OF_SYNC, REPLACED, growsInPart } from '../../base/pods/lookup.ts';

/** The Workloads of an elastic job, called its slices, by role. Each slice names the one that it replaces. */
export interface Chain {
  /** The slice that the job runs under, or waits for. */
  readonly current: Workload | undefined;
  /** The slice that is to replace the current one. */
  readonly successor: Workload | undefined;
  /** The slices that are, or are to be, finished. */
  readonly obsolete: readonly Workload[];
}

export const replaces = ({ metadata }: Workload, other: Workload): boolean =>
  metadata.annotations?.[Keys.workloadSliceReplacementFor] === keyOf(other);

/** The name of the first slice, which every later one and every Pod carries. */
export const chainNameOf = ({ metadata }: Workload): string =>
  metadata.annotations?.[Keys.workloadSliceName] ?? metadata.name;

const newestFirst = (a: Workload, b: Workload): number => oldestFirst(b, a);

const isEvicted = (slice: Workload): boolean => isTrue(slice, 'Evicted');
const hasQuota = (slice: Workload): boolean => isTrue(slice, 'QuotaReserved');

export const mustReleaseQuota = (slice: Workload): boolean =>
  hasQuota(slice) && (isEvicted(slice) || !slice.spec.active);

/** A slice that was finished for another reason, such as a failed start, has ended the chain. */
const endsChain = (slice: Workload): boolean =>
  ![REPLACED, OUT_OF_SYNC].includes(findCondition(slice, 'Finished')?.reason ?? '');

export function chainOf(slices: readonly Workload[]): Chain {
  const live = slices.filter((slice) => !isTrue(slice, 'Finished')).sort(newestFirst);
  const reserved = live.filter(hasQuota);
  // Timestamps have whole seconds, so the replacement annotations order the slices with quota.
  const isLast = (slice: Workload): boolean => !slices.some((other) => hasQuota(other) && replaces(other, slice));
  // If two slices must release quota, the earlier goes first: it may still have Pods on another flavor.
  const leaving = reserved.filter(mustReleaseQuota);
  const first = leaving.find((slice) => !leaving.some((other) => replaces(slice, other))) ?? leaving[0];
  const running = first ?? reserved.find(isLast) ?? reserved[0];
  const current = running ?? live.find((slice) => !isEvicted(slice)) ?? live[0] ?? slices.find(endsChain);
  const successor = running && live.find((slice) => replaces(slice, running) && !slice.metadata.deletionTimestamp);
  return {
    current,
    successor: successor === current ? undefined : successor,
    obsolete: slices.filter((slice) => slice !== current && slice !== successor),
  };
}

/** How many Pods of a pod set a slice pays for, or would once it has quota. */
export function grantedCount(slice: Workload, podSet: string): number {
  const { count = 0, minCount } = slice.spec.podSets.find(({ name }) => name === podSet) ?? {};
  const wanted = count - reclaimedCount(slice, podSet);
  // A slice that Kueue has made may have a `minCount`.
  const assignments =
    growsInPart(slice) || minCount !== undefined ? slice.status?.admission?.podSetAssignments : undefined;
  return Math.min(wanted, assignments?.find(({ name }) => name === podSet)?.count ?? wanted);
}

/** Whether each Pod gets its flavor's labels and tolerations at its gate, so that the templates bind it to none. */
export const hasFlavorsOnPods = ({ metadata }: Workload): boolean =>
  metadata.annotations?.[Keys.flavorsOnPods] === 'true';

/** Each slice has its own ProvisioningRequest, so these annotations go on the Pods and not on the templates. */
export const isProvisioningKey = (key: string): boolean => key.startsWith('autoscaling.x-k8s.io/');
