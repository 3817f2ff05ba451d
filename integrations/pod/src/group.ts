import { Keys, findCondition, isTrue, kinds, type Pod, type Workload } from '@sluice/api';
import { FieldManagers, prebuiltNameOf, queueNameOf, warning } from '@sluice/core';
import type { Context, Effect, Outcome, OwnCondition, Stop, Unit } from '@sluice/core';
import { composeGroup } from './compose.ts';
import { gangBehaviour } from './gang.ts';
import { hasEnded, hasFailed, hasSucceeded, isDeleted, isGated, says, totalOf, wasDisbanded } from './pod.ts';
import { roleOf } from './role.ts';
import { byClaim, isLive, tidy } from './roster.ts';
import { forEachPod, letGo, terminate } from './steps.ts';

const WAITING = 'WaitingForReplacementPods';

function outcomeOf(members: readonly Pod[], total: number): Outcome | undefined {
  const pods = members.filter((pod) => !wasDisbanded(pod));
  const succeeded = pods.filter(hasSucceeded).length;
  const message = `${succeeded} of ${total} Pods succeeded`;
  if (succeeded >= total) return { succeeded: true, message };
  const isFinal = pods.every(hasEnded) && pods.some((pod) => says(pod, Keys.retriableInGroup, 'false'));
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
  const pods = members.toSorted(byClaim);
  const live = pods.filter((pod) => isLive(pod, evicted));
  const staying = live.filter((pod) => !isDeleted(pod));
  const job = staying[0] ?? pods[0]!;
  const total = totalOf(job);
  const isServing = says(job, Keys.podGroupServing);
  const isPrebuilt = prebuiltNameOf(job) !== undefined;
  const liveByRole = Map.groupBy(live, roleOf);
  const liveIn = (role: string): Pod[] => liveByRole.get(role) ?? [];
  const gang = gangBehaviour({ pods, live, total, workload: found, roleOf }, context);
  const composed = staying.every(hasEnded) ? undefined : composeGroup([job, ...staying.slice(1)], configuration);
  const outcome = isServing || total === 0 ? undefined : outcomeOf(pods, total);
  const isStuck = typeof composed === 'string' && !found && staying.some(isGated);

  /** Deleting the Workload ends the group. Pods that came after it belong to the next one. */
  function disband(stop: Stop): Effect[] {
    const owners = new Set(found?.metadata.ownerReferences?.map(({ uid }) => uid));
    const belongs = (pod: Pod): boolean => !isGated(pod) || isDeleted(pod) || owners.has(pod.metadata.uid ?? '');
    return forEachPod(pods.filter(belongs), (pod) => (isDeleted(pod) ? letGo(pod) : terminate(pod, stop, now)));
  }

  return {
    ...gang,
    job,
    workloadName: name,
    group: { owners: staying },
    keepsQueue: isServing || staying.some((pod) => queueNameOf(pod) !== queueNameOf(job)),
    podSets: typeof composed === 'object' ? composed : undefined,
    // Its Pods may all be on their way out, and their replacements on their way in.
    deleting: false,
    outcome,
    reclaimable: isServing
      ? undefined
      : Object.fromEntries([...liveByRole].map(([role, alike]) => [role, alike.filter(hasSucceeded).length])),
    warnings: isStuck ? [warning(job, 'ErrWorkloadCompose', `The group ${name} waits: ${composed}`)] : gang.warnings,
    stop: (stop) => (stop.reason === 'WorkloadDeleted' ? disband(stop) : gang.stop(stop)),
    upkeep: (workload) =>
      tidy(
        { pods, live, evicted, isPrebuilt, isOver: !!outcome, size: Array.isArray(composed) ? total : Infinity },
        workload,
      ),
    matches: ({ spec }) =>
      [...liveByRole].every(([role, alike]) =>
        spec.podSets.some(({ name: known, count }) => known === role && (!isPrebuilt || alike.length <= count)),
      ),
    condition(workload) {
      const needed = (count: number): number => (says(job, Keys.podGroupFastAdmission) ? Math.min(count, 1) : count);
      const isShort = workload.spec.podSets.some(({ name: role, count }) => liveIn(role).length < needed(count));
      // A prebuilt Workload is admitted before its Pods exist.
      return replacementCondition(workload, isShort && (!isPrebuilt || evicted));
    },
  };
}
