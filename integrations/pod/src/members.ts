// Who counts as a member of a Pod group, who is one too many, and who has been replaced.
import { Keys, isTrue, type Pod, type Workload } from '@sluice/api';
import { firstEffects, normal, withEvent, remove, type Effect } from '@sluice/core';
import { compareText, hasEnded, hasFailed, hasSucceeded, isDeleted, isGated, isHeld, hasFinalizer } from './pod.ts';
import { oldestFirst, hasAnnotation, wasStoppedWithWorkload, wasStopped } from './pod.ts';
import { roleOf } from './role.ts';
import { forEachPod, dropFinalizer } from './effects.ts';

/** A serving Pod that an eviction has ended. Its successor may need its name, so nothing keeps it. */
const isEndedByEviction = (pod: Pod, evicted: boolean): boolean =>
  hasAnnotation(pod, Keys.podGroupServing) && hasEnded(pod) && (evicted || wasStopped(pod));

/** Whether a Pod fills its place in the group. One that is terminating does not, so its successor is never excess. */
export function isLive(pod: Pod, evicted: boolean): boolean {
  if (hasFailed(pod) || wasStoppedWithWorkload(pod) || isEndedByEviction(pod, evicted)) return false;
  return !isDeleted(pod) || hasSucceeded(pod);
}

/** Puts last the Pods that are first to go as excess. */
export const excessLast = (a: Pod, b: Pod): number =>
  Number(hasFinalizer(b)) - Number(hasFinalizer(a)) || Number(isGated(a)) - Number(isGated(b)) || oldestFirst(a, b);

/** The Pod's last sign of life. */
const inactiveSince = ({ metadata, status }: Pod): string | undefined =>
  [metadata.deletionTimestamp, ...(status?.conditions ?? []).map(({ lastTransitionTime }) => lastTransitionTime)]
    .filter((time) => typeof time === 'string')
    .sort()
    .at(-1);

/** Of the Pods that are not live, those that no empty place needs as its keeper. The longest inactive go first. */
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
  /** In the order of `byClaim`. */
  readonly pods: readonly Pod[];
  readonly live: readonly Pod[];
  /** Those that can still use quota. */
  readonly active: readonly Pod[];
  /** Those that stay gated. They are not among `pods`, and fill no place. */
  readonly uncovered: readonly Pod[];
  readonly evicted: boolean;
  readonly isPrebuilt: boolean;
  /** Whether its Pods say that it has finished. */
  readonly isOver: boolean;
  /** Whether its user has given it up. */
  readonly isAbandoned: boolean;
  /** The most Pods that it keeps before it has a Workload. */
  readonly size: number;
}

/** Deletes the Pods that are too many, and lets go of those that keep no place for a replacement. */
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
      ...forEachPod(new Set([...inactive, ...pods.filter(isDeleted)]), dropFinalizer),
    ];
  }
  // The Workload's deletion then takes what is left of the group.
  if (isAbandoned && !isPrebuilt && active.length === 0) return remove(workload);

  const countByRole = new Map(workload.spec.podSets.map(({ name, count }) => [name, count]));
  // One that has no role and is past its gate all the same would run uncharged.
  const roleless = live.filter((pod) => !isHeld(pod) && !countByRole.has(roleOf(pod)));
  if (isPrebuilt) {
    const deleted = (isAbandoned ? pods : inactive).filter(isDeleted);
    return [...forEachPod(roleless, deleteExcess), ...forEachPod(deleted, dropFinalizer)];
  }

  const liveByRole = Map.groupBy(live, roleOf);
  const excess = [...countByRole].flatMap(([role, count]) => liveByRole.get(role)?.slice(count) ?? []);
  // A Pod that never started keeps no place.
  const { unstarted = [], started = [] } = Object.groupBy(inactive, (pod) =>
    isGated(pod) && isDeleted(pod) ? 'unstarted' : 'started',
  );
  const replacedPods = [...Map.groupBy(started, roleOf)].flatMap(([role, alike]) =>
    replaced(alike, (countByRole.get(role) ?? 0) - (liveByRole.get(role)?.length ?? 0)),
  );
  const done = inactive.filter((pod) => isEndedByEviction(pod, evicted));
  // One that is still terminating may yet succeed, and then needs no replacement.
  const free = new Set([...unstarted, ...replacedPods, ...done]).difference(new Set(active));
  return [...forEachPod([...roleless, ...excess], deleteExcess), ...forEachPod(free, dropFinalizer)];
}
