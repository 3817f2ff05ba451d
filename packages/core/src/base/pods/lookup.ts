// Which Pods belong to a Workload.
import { Keys, defined, findCondition, isTrue, type KubeObject, type Pod, type Workload } from '@sluice/api';
import type { Context, Index } from '../lookup.ts';
import { controllerOf } from '../metadata.ts';
import { activeUntil } from './activity.ts';

/** What is known about the Pods of Workloads. As with a `Lookup`, a decision is taken again when an answer changes. */
export interface PodLookup {
  /** The Pods that an annotation or an owner reference links to the Workload, as last seen. */
  of(workload: Workload): readonly Pod[];
  /** The Pods that have been seen to end or go since the Workload got its quota, if any. */
  gone(workload: Workload): GonePods | undefined;
  /** Whether `of` has every Pod that existed when `since` was stored, and no ungating of one is in flight. */
  isCurrent(workload: Workload, since: KubeObject): boolean;
  /** The deleted Pods of the Workload that still exist, in any phase, or undefined until that is known. `of` may omit ended Pods. */
  deletedOf(workload: Workload): readonly Pod[] | undefined;
  /** How long an operator may take to acknowledge a start and the stop after it. */
  readonly operatorTimeoutMs: number;
}

export interface GonePods {
  readonly count: number;
  /** When the newest of them was created. */
  readonly newest: number;
}

export const OPERATOR_TIMEOUT_MS = 10_000;

export interface PodContext extends Context {
  readonly pods: PodLookup;
}

/** For simulations and tests, where no Pod runs and no operator lags. */
export const NO_PODS: PodLookup = {
  of: () => [],
  gone: () => undefined,
  isCurrent: () => true,
  deletedOf: () => [],
  operatorTimeoutMs: 0,
};

/** The key of the Workload that this is, or that this Pod names. For an elastic job, that of its first slice. */
export function firstWorkloadKeyOf({
  kind,
  metadata: { namespace, name, annotations },
}: KubeObject): string | undefined {
  const first = annotations?.[Keys.workloadSliceName] ?? (kind === 'Pod' ? annotations?.[Keys.workload] : name);
  return first && `${namespace}/${first}`;
}

/** Indexes a Pod by `firstWorkloadKeyOf` or, if it names no Workload, by the UID of its controller. */
export const byWorkloadLink: Index<Pod> = (pod) => {
  const link = firstWorkloadKeyOf(pod) ?? controllerOf(pod)?.uid;
  return link ? [link] : [];
};

/** The values of `byWorkloadLink` that a Workload's Pods have. `childrenOf` gives the UIDs of a job's child jobs. */
export function workloadLinksOf(
  workload: Workload,
  childrenOf: (uid: string) => readonly string[] = () => [],
): string[] {
  // A Pod group has an owner for each member, and those own no Pods.
  const owners = new Set(workload.metadata.ownerReferences?.filter(({ kind }) => kind !== 'Pod').map(({ uid }) => uid));
  for (const uid of owners) for (const child of childrenOf(uid)) owners.add(child);
  return [defined(firstWorkloadKeyOf(workload), 'A Workload has a name'), ...owners];
}

/** The reasons with which a slice of an elastic job is finished while the job goes on. */
export const REPLACED = 'WorkloadSliceReplaced';
export const OUT_OF_SYNC = 'OutOfSync';

/** Whether the job may run. A replacement slice needs only quota, so the job runs on during its admission checks. */
export const mayRun = (workload: Workload): boolean =>
  isTrue(workload, workload.metadata.annotations?.[Keys.workloadSliceReplacementFor] ? 'QuotaReserved' : 'Admitted');

/** Whether Pods may have started under this Workload's admission, and no later slice has taken them over. */
export const isResponsibleForPods = (workload: Workload): boolean =>
  mayRun(workload) && ![REPLACED, OUT_OF_SYNC].includes(findCondition(workload, 'Finished')?.reason ?? '');

/** The Pods that can use the Workload's quota now. */
export function activePods(workload: Workload, { pods, configuration, now }: PodContext): IteratorObject<Pod> {
  const linked = isResponsibleForPods(workload) ? pods.of(workload) : [];
  return linked.values().filter((pod) => activeUntil(pod, configuration) > now);
}

/** How many of the Pods belong to a pod set. A Pod without the pod set label counts for every pod set. */
export function countIn(podSet: string, pods: readonly Pod[]): number {
  return pods.filter(({ metadata }) => (metadata.labels?.[Keys.podSet] ?? podSet) === podSet).length;
}

/** Whether a slice may be admitted for fewer Pods than it asks for. No more than those are ever ungated. */
export const growsInPart = ({ metadata: { annotations } }: Pick<Workload, 'metadata'>): boolean =>
  annotations?.[Keys.leastCounts] !== undefined && annotations[Keys.elasticJob] === 'true';
