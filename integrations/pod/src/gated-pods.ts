// What every set of gated Pods under one Workload has in common, whoever makes the Pods.
import { isTrue, type Pod, type Workload } from '@sluice/api';
import { activeUntil, update, type Context, type KubeEvent, type Placement, type Unit } from '@sluice/core';
import { hasEnded, hasSucceeded, isDeleted, isGated, isHeld } from './pod.ts';
import { forEachPod, started, terminate } from './effects.ts';

export interface GatedPods {
  readonly pods: readonly Pod[];
  /** Those that run or may yet run, with the first to be started first. */
  readonly live: readonly Pod[];
  /** Those that stay gated, and are not among the live. */
  readonly uncovered: ReadonlyMap<Pod, KubeEvent>;
  /** How many have to be ready. */
  readonly total: number;
  readonly workload: Workload | undefined;
  roleOf(pod: Pod): string;
  /** What else a Pod gets in the write that starts it. */
  prepare?(pod: Pod): Pod;
}

/** The Pods of a role whose quota the Workload has given back. */
export const reclaimedOf = (workload: Workload | undefined, role: string): number =>
  workload?.status?.reclaimablePods?.find(({ name }) => name === role)?.count ?? 0;

export type GatedUnit = Pick<
  Unit,
  'startsHere' | 'held' | 'active' | 'terminating' | 'ready' | 'wakeAt' | 'warnings' | 'start' | 'stop'
> & {
  /** The Pods that can still use quota. */
  readonly activePods: readonly Pod[];
};

export function gatedUnit(gated: GatedPods, context: Context): GatedUnit {
  const { pods, live, uncovered, workload } = gated;
  const { configuration, now } = context;
  const isActive = (pod: Pod): boolean => activeUntil(pod, configuration) > now;
  /** One that is long overdue, as on a dead node, counts as gone. */
  const isPlaced = (pod: Pod): boolean => !isHeld(pod) && (!isDeleted(pod) || isActive(pod));
  const active = pods.filter(isActive);
  const nextEnd = active.reduce((soonest, pod) => Math.min(soonest, activeUntil(pod, configuration)), Infinity);
  const waiting = live.filter((pod) => isGated(pod) && !hasEnded(pod) && !isDeleted(pod));

  /** A Pod that is terminating still has its place, so its replacement waits. */
  function startable({ name, count }: Placement): Pod[] {
    const inRole = (some: readonly Pod[]): Pod[] => some.filter((pod) => gated.roleOf(pod) === name);
    const done = Math.max(inRole(live).filter(hasEnded).length, reclaimedOf(workload, name));
    const placed = inRole(pods).filter(isPlaced);
    const free = count - done - placed.length;
    return inRole(waiting).slice(0, Math.max(0, free));
  }

  const isReady = (pod: Pod): boolean => hasSucceeded(pod) || isTrue(pod, 'Ready');
  return {
    startsHere: true,
    held: !pods.some(isPlaced),
    active: active.length > 0,
    activePods: active,
    wakeAt: nextEnd < Infinity ? nextEnd : undefined,
    terminating: false,
    ready: live.filter(isReady).length >= gated.total,
    warnings: [...uncovered.values()],
    start: (placements) =>
      placements.flatMap((placement) =>
        forEachPod(startable(placement), (pod) => update(pod, started(gated.prepare?.(pod) ?? pod, placement))),
      ),
    stop: (stop) => forEachPod(pods, (pod) => (isHeld(pod) ? [] : terminate(pod, stop, now))),
  };
}
