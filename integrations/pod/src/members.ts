// Who counts as a member of a Pod group, who is one too many, and who has been replaced.
import { Keys, isTrue, type Pod, type Workload } from '@sluice/api';
import { firstEffects, normal, withEvent, remove, type Effect } from '@sluice/core';
import { compareText, hasEnded, hasFailed, hasSucceeded, isDeleted, isGated, isHeld, isRetained } from './pod.ts';
import { oldestFirst, says, wasDisbanded, wasStopped } from './pod.ts';
import { roleOf } from './role.ts';
import { forEachPod, letGo } from './effects.ts';

/** A serving Pod that an eviction has ended. Its successor may need its name, so nothing keeps it. */
const isSpent = (pod: Pod, evicted: boolean): boolean =>
  says(pod, Keys.podGroupServing) && hasEnded(pod) && (evicted || wasStopped(pod));

/** Whether a Pod fills its place in the group. One that is terminating does not, so its successor is never excess. */
export function isLive(pod: Pod, evicted: boolean): boolean {
  if (hasFailed(pod) || wasDisbanded(pod) || isSpent(pod, evicted)) return false;
  return !isDeleted(pod) || hasSucceeded(pod);
}

/** Puts last the Pods that are first to go as excess. */
export const byClaim = (a: Pod, b: Pod): number =>
  Number(isRetained(b)) - Number(isRetained(a)) || Number(isGated(a)) - Number(isGated(b)) || oldestFirst(a, b);

/** The Pod's last sign of life. */
const inactiveSince = ({ metadata, status }: Pod): string | undefined =>
  [metadata.deletionTimestamp, ...(status?.conditions ?? []).map(({ lastTransitionTime }) => lastTransitionTime)]
    .filter((time) => typeof time === 'string')
    .sort()
    .at(-1);

/** Of the Pods that are not live, those that no empty place needs as its keeper. The longest inactive go first. */
function replaced(inactive: readonly Pod[], emptyPlaces: number): Pod[] {
  return inactive
    .filter(isRetained)
    .map((pod) => ({ pod, since: inactiveSince(pod) }))
    .sort((a, b) => compareText(b.since, a.since) || oldestFirst(b.pod, a.pod))
    .slice(Math.max(0, emptyPlaces))
    .map(({ pod }) => pod);
}

const dismiss = (pod: Pod): readonly Effect[] =>
  firstEffects(
    () => withEvent(remove(pod), normal(pod, 'ExcessPodDeleted', 'Its group has enough Pods of its role')),
    () => letGo(pod),
  );

export interface Roster {
  /** In the order of `byClaim`. */
  readonly pods: readonly Pod[];
  readonly live: readonly Pod[];
  /** Those that can still use quota. */
  readonly active: readonly Pod[];
  /** Those that stay gated. They are not among `pods`, and fill no place. */
  readonly misfits: readonly Pod[];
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
export function tidy(roster: Roster, workload: Workload | undefined): Effect[] {
  const { pods, live, active, evicted, isPrebuilt, isOver, isAbandoned, size } = roster;
  if (workload ? isTrue(workload, 'Finished') : isOver) return forEachPod([...pods, ...roster.misfits], letGo);
  if (workload?.metadata.deletionTimestamp) return [];
  const disbanded = forEachPod(pods.filter(wasDisbanded), (pod) => (isDeleted(pod) ? letGo(pod) : remove(pod)));
  if (disbanded.length > 0) return disbanded;
  const inactive = [...new Set(pods).difference(new Set(live))];
  if (!workload) {
    const excess = isPrebuilt ? [] : live.filter((pod) => !isDeleted(pod)).slice(size);
    return [...forEachPod(excess, dismiss), ...forEachPod(new Set([...inactive, ...pods.filter(isDeleted)]), letGo)];
  }
  // The Workload's deletion then takes what is left of the group.
  if (isAbandoned && !isPrebuilt && active.length === 0) return remove(workload);

  const places = new Map(workload.spec.podSets.map(({ name, count }) => [name, count]));
  // One that has no role and is past its gate all the same would run uncharged.
  const strays = live.filter((pod) => !isHeld(pod) && !places.has(roleOf(pod)));
  if (isPrebuilt) {
    const deleted = (isAbandoned ? pods : inactive).filter(isDeleted);
    return [...forEachPod(strays, dismiss), ...forEachPod(deleted, letGo)];
  }

  const liveByRole = Map.groupBy(live, roleOf);
  const excess = [...places].flatMap(([role, count]) => liveByRole.get(role)?.slice(count) ?? []);
  // A Pod that never started keeps no place.
  const { unstarted = [], started = [] } = Object.groupBy(inactive, (pod) =>
    isGated(pod) && isDeleted(pod) ? 'unstarted' : 'started',
  );
  const loose = [...Map.groupBy(started, roleOf)].flatMap(([role, alike]) =>
    replaced(alike, (places.get(role) ?? 0) - (liveByRole.get(role)?.length ?? 0)),
  );
  const spent = inactive.filter((pod) => isSpent(pod, evicted));
  // One that is still terminating may yet succeed, and then needs no replacement.
  const free = new Set([...unstarted, ...loose, ...spent]).difference(new Set(active));
  return [...forEachPod([...strays, ...excess], dismiss), ...forEachPod(free, letGo)];
}
