import { FieldManagers, Keys, findCondition, isTrue, kinds, type Pod, type Workload } from '@sluice/api';
import { prebuiltNameOf, queueNameOf, warning } from '@sluice/core';
import type { Context, Effect, Outcome, OwnCondition, Stop, Unit } from '@sluice/core';
import { composeGroup } from './compose.ts';
import { gatedUnit } from './gated-pods.ts';
import { uncoveredPods } from './uncovered.ts';
import { hasEnded, hasFailed, hasSucceeded, isDeleted, isGated, hasFinalizer } from './pod.ts';
import { hasAnnotation, isUnretriable, totalOf, wasStoppedWithWorkload, wasStopped } from './pod.ts';
import { roleOf } from './role.ts';
import { excessLast, isLive, cleanUpMembers } from './members.ts';
import { forEachPod, dropFinalizer, terminate } from './effects.ts';

const WAITING = 'WaitingForReplacementPods';

/** The Pods that have failed for good, and so will never be ready. */
const failedForGood = (pods: readonly Pod[]): Pod[] =>
  pods.some(isUnretriable) ? pods.filter((pod) => hasFailed(pod) && hasFinalizer(pod) && !wasStopped(pod)) : [];

/** The TerminationTarget condition may have been refused or overwritten, so the time of the deletion counts too. */
function wasEvicted(pod: Pod, workload: Workload | undefined): boolean {
  if (wasStopped(pod)) return true;
  const eviction = findCondition(workload, 'Evicted');
  const { deletionTimestamp = '', deletionGracePeriodSeconds = 0 } = pod.metadata;
  const deletedAt = Date.parse(deletionTimestamp) - deletionGracePeriodSeconds * 1000;
  return eviction?.status === 'True' && !isGated(pod) && deletedAt >= Date.parse(eviction.lastTransitionTime);
}

/** Whether the user has deleted the group. Evicted Pods wait for replacements, unless their namespace is deleted. */
function isAbandoned(pods: readonly [Pod, ...Pod[]], workload: Workload | undefined, { cluster }: Context): boolean {
  const { apiVersion, kind } = kinds.Namespace;
  const namespace = cluster.confirm({ apiVersion, kind, name: pods[0].metadata.namespace ?? '' });
  if (namespace?.metadata.deletionTimestamp) return true;
  return pods.every((pod) => isDeleted(pod) && !(hasFinalizer(pod) && wasEvicted(pod, workload)));
}

function outcomeOf(members: readonly Pod[], total: number): Outcome | undefined {
  const pods = members.filter((pod) => !wasStoppedWithWorkload(pod));
  const succeeded = pods.filter(hasSucceeded).length;
  const message = `${succeeded} of ${total} Pods succeeded`;
  if (succeeded >= total) return { succeeded: true, message };
  const isFinal = pods.every(hasEnded) && pods.some(isUnretriable);
  return isFinal ? { succeeded: !pods.some(hasFailed), message } : undefined;
}

function replacementCondition(workload: Workload, isShort: boolean): OwnCondition | undefined {
  const own = { type: WAITING, fieldManager: FieldManagers.replacementPods };
  if (!isShort) {
    const whole = { ...own, status: 'False', reason: 'PodsReady', message: 'No Pod needs to be replaced' } as const;
    return findCondition(workload, WAITING) && whole;
  }
  const eviction = isTrue(workload, 'Evicted') ? findCondition(workload, 'Evicted') : undefined;
  const { reason = 'PodsFailed', message = 'Some Pods have to be replaced' } = eviction ?? {};
  return { ...own, status: 'True', reason, message };
}

/** Pods that share a group name, and so one Workload. */
export function groupUnit(name: string, members: readonly [Pod, ...Pod[]], context: Context): Unit {
  const { cluster, configuration, now } = context;
  const found = cluster.get(kinds.Workload, name, members[0].metadata.namespace);
  const evicted = isTrue(found, 'Evicted');
  const uncovered = uncoveredPods({ pods: members, workload: found, roleOf }, context);
  const pods = members.filter((pod) => !uncovered.has(pod)).sort(excessLast);
  const live = pods.filter((pod) => isLive(pod, evicted));
  const staying = live.filter((pod) => !isDeleted(pod));
  const job = staying[0] ?? pods[0] ?? members[0];
  const total = totalOf(job);
  const isServing = hasAnnotation(job, Keys.podGroupServing);
  const isPrebuilt = prebuiltNameOf(job) !== undefined;
  const liveByRole = Map.groupBy(live, roleOf);
  const liveIn = (role: string): Pod[] => liveByRole.get(role) ?? [];
  const gated = gatedUnit(
    { pods, live, uncovered, total: total - failedForGood(pods).length, workload: found, roleOf },
    context,
  );
  const composed = staying.every(hasEnded) ? undefined : composeGroup([job, ...staying.slice(1)], configuration);
  const outcome = isServing || total === 0 ? undefined : outcomeOf(pods, total);
  const isStuck = typeof composed === 'string' && !found && staying.some(isGated);

  const owners = new Set(found?.metadata.ownerReferences?.map(({ uid }) => uid));
  // A Workload that merely has the group's name says nothing about its roles.
  const unfit = members.some(({ metadata }) => owners.has(metadata.uid ?? '')) ? gated.warnings : [];

  /** Deleting the Workload ends the group. Pods that came after it belong to the next one. */
  function stopWithWorkload(stop: Stop): Effect[] {
    const belongs = (pod: Pod): boolean => !isGated(pod) || isDeleted(pod) || owners.has(pod.metadata.uid ?? '');
    return forEachPod(members.filter(belongs), (pod) =>
      isDeleted(pod) ? dropFinalizer(pod) : terminate(pod, stop, now),
    );
  }

  /** Once the group has quota, a Pod that does not fit stays gated and does not invalidate the Workload. */
  function matches(workload: Workload): boolean {
    if (isTrue(workload, 'QuotaReserved') && !(isPrebuilt && gated.held)) return true;
    const described = isPrebuilt ? [...live, ...uncovered.keys()] : live.slice(0, total);
    return [...Map.groupBy(described, roleOf)].every(([role, alike]) =>
      workload.spec.podSets.some(({ name: known, count }) => known === role && (!isPrebuilt || alike.length <= count)),
    );
  }

  const membership = {
    pods,
    live,
    active: gated.activePods,
    uncovered: [...uncovered.keys()],
    evicted,
    isPrebuilt,
    isOver: !!outcome,
    isAbandoned: !outcome && isAbandoned(members, found, context),
    size: Array.isArray(composed) ? total : Infinity,
  };

  return {
    ...gated,
    job,
    workloadName: name,
    recordsStops: true,
    group: { owners: [...staying, ...uncovered.keys()] },
    keepsQueue: isServing || staying.some((pod) => queueNameOf(pod) !== queueNameOf(job)),
    podSets: typeof composed === 'object' ? composed : undefined,
    // Even if all its Pods are being deleted, replacements may come.
    deleting: false,
    outcome,
    reclaimable: isServing
      ? undefined
      : Object.fromEntries([...liveByRole].map(([role, alike]) => [role, alike.filter(hasSucceeded).length])),
    warnings: isStuck ? [warning(job, 'ErrWorkloadCompose', `The group ${name} waits: ${composed}`)] : unfit,
    stop: (stop) => (stop.reason === 'WorkloadDeleted' ? stopWithWorkload(stop) : gated.stop(stop)),
    upkeep: (workload) => cleanUpMembers(membership, workload),
    matches,
    condition(workload) {
      const needed = (count: number): number =>
        hasAnnotation(job, Keys.podGroupFastAdmission) ? Math.min(count, 1) : count;
      const isShort = workload.spec.podSets.some(({ name: role, count }) => liveIn(role).length < needed(count));
      // A prebuilt Workload is admitted before its Pods exist.
      return replacementCondition(workload, isShort && (!isPrebuilt || evicted));
    },
  };
}
