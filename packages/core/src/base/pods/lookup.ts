// Which Pods belong to a Workload.
import { Keys, findCondition, isTrue, type KubeObject, type Pod, type Workload } from '@sluice/api';
import type { Context, Index } from '../lookup.ts';
import { controllerOf } from '../metadata.ts';
import { activeUntil } from './activity.ts';

/** What is known about the Pods of Workloads. As with a `Lookup`, a decision is taken again when an answer changes. */
export interface PodLookup {
  /** The Pods that their annotation or their owners tie to the Workload, as last seen. */
  of(workload: Workload): readonly Pod[];
  /** When the newest Pod was created that has been seen to end or go since the Workload got its quota. */
  newestGone(workload: Workload): number | undefined;
  /** Whether `of` lacks no Pod that existed when this version of the job, or of the Workload, was stored, and shows none at a gate that is being lifted. */
  isCurrent(workload: Workload, since: KubeObject): boolean;
  /** Whether a deleted Pod of it may still exist in any phase. `of` need not show one that has ended. */
  mayHaveDeletedPods(workload: Workload): boolean;
  /** How long an operator may take to acknowledge a start and the stop after it. */
  readonly operatorTimeoutMs: number;
}

export const OPERATOR_TIMEOUT_MS = 10_000;

export interface PodContext extends Context {
  readonly pods: PodLookup;
}

/** For a model of a cluster, in which no Pod runs and no operator lags. */
export const NO_PODS: PodLookup = {
  of: () => [],
  newestGone: () => undefined,
  isCurrent: () => true,
  mayHaveDeletedPods: () => false,
  operatorTimeoutMs: 0,
};

/** What a Workload and its Pods have in common: its key or, for an elastic job, that of its first Workload. */
export function firstWorkloadKeyOf({
  kind,
  metadata: { namespace, name, annotations },
}: KubeObject): string | undefined {
  const first = annotations?.[Keys.workloadSliceName] ?? (kind === 'Pod' ? annotations?.[Keys.workload] : name);
  return first && `${namespace}/${first}`;
}

/** Lists a Pod under its lineage or, if it names no Workload, under the UID of its controller. */
export const byWorkloadLink: Index<Pod> = (pod) => {
  const link = firstWorkloadKeyOf(pod) ?? controllerOf(pod)?.uid;
  return link ? [link] : [];
};

/** The values of `byTie` that lead to a Workload. `childrenOf` gives the UIDs of the jobs that a job owns. */
export function workloadLinksOf(
  workload: Workload,
  childrenOf: (uid: string) => readonly string[] = () => [],
): string[] {
  // A Pod group has an owner for each member, and those own no Pods.
  const owners = new Set(workload.metadata.ownerReferences?.filter(({ kind }) => kind !== 'Pod').map(({ uid }) => uid));
  for (const uid of owners) for (const child of childrenOf(uid)) owners.add(child);
  return [firstWorkloadKeyOf(workload)!, ...owners];
}

/** Why a slice is finished while its job goes on. */
export const REPLACED = 'WorkloadSliceReplaced';
export const OUT_OF_SYNC = 'OutOfSync';

/** A slice that has taken over its predecessor's quota keeps the job running while its own checks are made. */
export const mayRun = (workload: Workload): boolean =>
  isTrue(workload, workload.metadata.annotations?.[Keys.workloadSliceReplacementFor] ? 'QuotaReserved' : 'Admitted');

/** Whether Pods may have been started on its admission, and no other Workload has taken them over. */
export const isResponsibleForPods = (workload: Workload): boolean =>
  mayRun(workload) && ![REPLACED, OUT_OF_SYNC].includes(findCondition(workload, 'Finished')?.reason ?? '');

/** The Pods that can use the Workload's quota now. */
export function activePods(workload: Workload, { pods, configuration, now }: PodContext): IteratorObject<Pod> {
  const linked = isResponsibleForPods(workload) ? pods.of(workload) : [];
  return linked.values().filter((pod) => activeUntil(pod, configuration) > now);
}

/** How many of the Pods belong to a pod set. One that does not say may belong to any. */
export function countIn(podSet: string, pods: readonly Pod[]): number {
  return pods.filter(({ metadata }) => (metadata.labels?.[Keys.podSet] ?? podSet) === podSet).length;
}
