// Which Pods count as members of a group, which are excess, and which have been replaced.
import { Keys, isTrue, type Pod, type Workload } from '@sluice/api';
import { firstEffects, normal, withEvent, remove, type Effect } from '@sluice/core';
import { compareText, hasEnded, hasFailed, hasSucceeded, isDeleted, isGated, isHeld, hasFinalizer } from './pod.ts';
import { oldestFirst, hasAnnotation, wasStoppedWithWorkload, wasStopped } from './pod.ts';
import { roleOf } from './role.ts';
import { forEachPod, dropFinalizer } from './effects.ts';

/** A serving Pod that an eviction has ended. Its replacement may need its name, so it keeps no finalizer. */
const isEndedByEviction = (pod: Pod, evicted: boolean): boolean =>
  hasAnnotation(pod, Keys.podGroupServing) && hasEnded(pod) && (evicted || wasStopped(pod));

/** Whether a Pod counts towards its role. A terminating Pod does not, so its replacement is never excess. */
export function isLive(pod: Pod, evicted: boolean): boolean {
  if (hasFailed(pod) || wasStoppedWithWorkload(pod) || isEndedByEviction(pod, evicted)) return false;
  return !isDeleted(pod) || hasSucceeded(pod);
}

export const excessLast = (a: Pod, b: Pod): number =>
  Number(hasFinalizer(b)) - Number(hasFinalizer(a)) || Number(isGated(a)) - Number(isGated(b)) || oldestFirst(a, b);

/** The time of the Pod's deletion or last change of condition. */
const inactiveSince = ({ metadata, status }: Pod): string | undefined =>
  [metadata.deletionTimestamp, ...(status?.conditions ?? []).map(({ lastTransitionTime }) => lastTransitionTime)]
    .filter((time) => typeof time === 'string')
    .sort()
    .at(-1);

/** The inactive Pods that have been replaced. The most recently active stay, one for each `missing` Pod. */
function replaced(inactive: readonly Pod[], missing: number): Pod[] {
  return inactive
    .filter(hasFinalizer)
    .map((pod) => ({ pod, since: inactiveSince(pod) }))
    .sort((a, b) => compareText(b.since, a.since) || oldestFirst(b.pod, a.pod))
    .slice(Math.max(0, missing))
    .map(({ pod }) => pod);
}

const deleteExcess = (pod: Pod): readonly Effect[] =>
  firstEffects(
    () => withEvent(remove(pod), normal(pod, 'ExcessPodDeleted', 'Its group has enough Pods of its role')),
    () => dropFinalizer(pod),
  );

export interface Members {
  /** Sorted by `excessLast`. */
  readonly pods: readonly Pod[];
  readonly live: readonly Pod[];
  /** The Pods that can still use quota. */
  readonly active: readonly Pod[];
  /** The Pods that the Workload's quota does not cover. They stay gated, and are not in `pods`. */
  readonly uncovered: readonly Pod[];
  readonly evicted: boolean;
  readonly isPrebuilt: boolean;
  /** Whether the group has succeeded or failed. */
  readonly isOver: boolean;
  /** Whether the user has deleted the group. */
  readonly isAbandoned: boolean;
  /** The most Pods that the group keeps before it has a Workload. */
  readonly size: number;
}

/** Deletes excess Pods, and removes the finalizer of those that wait for no replacement. */
export function cleanUpMembers(membership: Members, workload: Workload | undefined): Effect[] {
  const { pods, live, active, evicted, isPrebuilt, isOver, isAbandoned, size } = membership;
  if (workload ? isTrue(workload, 'Finished') : isOver)
    return forEachPod([...pods, ...membership.uncovered], dropFinalizer);
  if (workload?.metadata.deletionTimestamp) return [];
  const ofDeletedWorkload = forEachPod(pods.filter(wasStoppedWithWorkload), (pod) =>
    isDeleted(pod) ? dropFinalizer(pod) : remove(pod),
  );
  if (ofDeletedWorkload.length > 0) return ofDeletedWorkload;
  const inactive = [...new Set(pods).difference(new Set(live))];
  if (!workload) {
    const excess = isPrebuilt ? [] : live.filter((pod) => !isDeleted(pod)).slice(size);
    return [
      ...forEachPod(excess, deleteExcess),
      ...forEachPod([...new Set([...inactive, ...pods.filter(isDeleted)])], dropFinalizer),
    ];
  }
  // Deleting the Workload also deletes the rest of the group.
  if (isAbandoned && !isPrebuilt && active.length === 0) return remove(workload);

  const countByRole = new Map(workload.spec.podSets.map(({ name, count }) => [name, count]));
  // An ungated Pod with no role in the Workload would run uncharged.
  const roleless = live.filter((pod) => !isHeld(pod) && !countByRole.has(roleOf(pod)));
  if (isPrebuilt) {
    const deleted = (isAbandoned ? pods : inactive).filter(isDeleted);
    return [...forEachPod(roleless, deleteExcess), ...forEachPod(deleted, dropFinalizer)];
  }

  const liveByRole = Map.groupBy(live, roleOf);
  const excess = [...countByRole].flatMap(([role, count]) => liveByRole.get(role)?.slice(count) ?? []);
  // A Pod that never started waits for no replacement.
  const { unstarted = [], started = [] } = Object.groupBy(inactive, (pod) =>
    isGated(pod) && isDeleted(pod) ? 'unstarted' : 'started',
  );
  const replacedPods = [...Map.groupBy(started, roleOf)].flatMap(([role, alike]) =>
    replaced(alike, (countByRole.get(role) ?? 0) - (liveByRole.get(role)?.length ?? 0)),
  );
  const done = inactive.filter((pod) => isEndedByEviction(pod, evicted));
  // A Pod that is still terminating may yet succeed, and then needs no replacement.
  const free = new Set([...unstarted, ...replacedPods, ...done]).difference(new Set(active));
  return [...forEachPod([...roleless, ...excess], deleteExcess), ...forEachPod([...free], dropFinalizer)];
}
