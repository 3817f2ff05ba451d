// The base of the kinds that make Pods all their life, and are held by gating those Pods.
import { Keys, isTrue, kinds, reclaimedCount } from '@sluice/api';
import type { FieldError, KubeObject, Pod, PodTemplate } from '@sluice/api';
import { byOwnerUid, controllerOf, errorIf, labelPath, prebuiltNameOf, queueNameOf } from '@sluice/core';
import { update, withAnnotations, withLabels } from '@sluice/core';
import type { Adapter, Context, JobPodSet, Path, Unit } from '@sluice/core';
import { ownedPods } from './adapter.ts';
import { gatedUnit } from './gated-pods.ts';
import { uncoveredPods } from './uncovered.ts';
import { hasEnded, isDeleted, isGated, oldestFirst } from './pod.ts';
import { reshapedFields } from './role.ts';
import { forEachPod } from './effects.ts';

interface Serving extends KubeObject {
  status?: { readyReplicas?: number };
}

export type ServingDescription<T extends Serving> = Omit<Adapter<T>, 'heldBy' | 'isSuspended'>;

export function servingAdapter<T extends Serving>(kind: ServingDescription<T>): Adapter<T> {
  return {
    heldBy: 'gate',
    requires: [ownedPods],
    reads: [kinds.Pod],
    defaultsOnUpdate: true,
    isSuspended: ({ status }) => !status?.readyReplicas,
    ...kind,
    refusals(job, review) {
      const { old, cluster } = review;
      const [was, is] = [old && queueNameOf(old), queueNameOf(job)];
      const holdsQuota = (): boolean =>
        cluster.list(kinds.Workload, byOwnerUid, job.metadata.uid ?? '').some((one) => isTrue(one, 'QuotaReserved'));
      const path = labelPath(Keys.queueName);
      return [
        ...errorIf(was && !is, path, 'cannot be removed'),
        ...errorIf(was && is && was !== is && holdsQuota(), path, 'cannot change while quota is held'),
        ...(kind.refusals?.(job, review) ?? []),
      ];
    },
  };
}

/** The parent's queue and priority class, for its Pods to carry. */
export const inheritedLabels = ({ metadata: { labels = {} } }: KubeObject): Record<string, string> =>
  Object.fromEntries([Keys.queueName, Keys.priorityClass].flatMap((key) => (labels[key] ? [[key, labels[key]]] : [])));

/** Quota was given for Pods of one shape, and a rolling update would put others in their place. */
export const validateSameShape = (before: PodTemplate, after: PodTemplate, path: Path): FieldError[] =>
  reshapedFields(before.spec ?? {}, after.spec ?? {}, [...path, 'spec']).map((field) => ({
    path: field,
    message: 'cannot change, since the Pods are admitted by it',
  }));

/** Pods of one parent that are admitted together, and replaced by the parent whenever they go. */
export interface ServingGroup extends Pick<Unit, 'job' | 'workloadName' | 'annotations' | 'onHold'> {
  readonly podSets: readonly JobPodSet[];
  readonly pods: readonly Pod[];
  roleOf(pod: Pod): string;
  /** More annotations for its Pods. */
  readonly podAnnotations?: Readonly<Record<string, string>>;
}

export function servingUnit(group: ServingGroup, context: Context): Unit {
  const { job, podSets, onHold } = group;
  const workloadName = prebuiltNameOf(job) ?? group.workloadName;
  const { name, namespace, uid = '', deletionTimestamp } = job.metadata;
  const total = podSets.reduce((sum, { count }) => sum + count, 0);
  const workload = context.cluster.get(kinds.Workload, workloadName, namespace);
  // A gated Pod that has no controller is queued by itself.
  const pods = group.pods.filter((pod) => !isGated(pod) || controllerOf(pod)).sort(oldestFirst);
  const uncovered = uncoveredPods({ ...group, pods, workload, fromTemplates: true }, context);
  const live = pods.filter((pod) => !hasEnded(pod) && !isDeleted(pod) && !uncovered.has(pod));

  /** Marks a Pod as a member, in the terms that Kueue and its tools know. */
  const asMember = (pod: Pod): Pod =>
    withAnnotations(withLabels(pod, inheritedLabels(job)), {
      [Keys.podGroupName]: workloadName,
      [Keys.prebuiltWorkloadName]: workloadName,
      [Keys.podGroupTotalCount]: String(total),
      [Keys.podGroupServing]: 'true',
      [Keys.roleHash]: group.roleOf(pod),
      ...group.podAnnotations,
    });

  /** The Pods that a shrunk set gives back, for good. A Workload on a worker cluster does not shrink. */
  function surplusOf({ name: role, count }: JobPodSet): [string, number] {
    const granted = workload?.spec.podSets.find((podSet) => podSet.name === role)?.count ?? count;
    const unused = onHold || workload?.status?.clusterName ? 0 : granted - count;
    return [role, Math.max(unused, reclaimedCount(workload, role))];
  }

  return {
    ...gatedUnit({ ...group, pods, live, uncovered, total, workload, prepare: asMember }, context),
    job,
    workloadName,
    group: { owners: [job] },
    labels: { [Keys.jobUid]: uid },
    annotations: {
      [Keys.jobOwnerGvk]: `${job.apiVersion}, Kind=${job.kind}`,
      [Keys.jobOwnerName]: name,
      ...group.annotations,
    },
    // On a MultiKueue hub no Pod runs, and the worker says whether they are ready.
    ...(workload?.status?.clusterName && { ready: isTrue(workload, 'PodsReady') }),
    podSets,
    onHold,
    reclaimable: isTrue(workload, 'QuotaReserved') ? Object.fromEntries(podSets.map(surplusOf)) : undefined,
    deleting: deletionTimestamp !== undefined,
    // After admission, the write that starts a Pod also marks it as a member.
    upkeep: (paired) =>
      paired && !onHold && !isTrue(paired, 'Admitted')
        ? forEachPod(live.filter(isGated), (pod) => update(pod, asMember(pod)), pods.length)
        : [],
    // Only counts are compared: the webhook keeps the shapes fixed, but `kubectl scale` bypasses it.
    matches: (paired) =>
      podSets.length === paired.spec.podSets.length &&
      podSets.every(({ name: role, count }) => {
        const granted = paired.spec.podSets.find((podSet) => podSet.name === role)?.count ?? -1;
        if (isTrue(paired, 'QuotaReserved')) return count <= granted - reclaimedCount(paired, role);
        return count === granted || (count < granted && !!onHold);
      }),
  };
}
