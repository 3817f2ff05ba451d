// What Pod groups and serving kinds share: starting and stopping gated Pods under one Workload.
import { Keys, isTrue, reclaimedCount, type Pod, type Workload } from '@sluice/api';
import {
  activeUntil,
  update,
  wholeNumber,
  type Context,
  type KubeEvent,
  type Placement,
  type Unit,
} from '@sluice/core';
import { hasEnded, hasSucceeded, isDeleted, isGated, isHeld } from './pod.ts';
import { forEachPod, started, terminate } from './effects.ts';

export interface GatedPods {
  readonly pods: readonly Pod[];
  /** The Pods that run or may yet run, in the order in which to start them. */
  readonly live: readonly Pod[];
  /** The Pods that the Workload's quota does not cover. They stay gated, and are not in `live`. */
  readonly uncovered: ReadonlyMap<Pod, KubeEvent>;
  /** How many have to be ready. */
  readonly total: number;
  readonly workload: Workload | undefined;
  roleOf(pod: Pod): string;
  /** What else a Pod gets in the write that starts it. */
  prepare?(pod: Pod): Pod;
}

export type GatedUnit = Pick<
  Unit,
  'startsHere' | 'held' | 'active' | 'terminating' | 'ready' | 'wakeAt' | 'warnings' | 'start' | 'stop'
> & {
  /** The Pods that can still use quota. */
  readonly activePods: readonly Pod[];
};

/** How many Pods may be unready in a group that counts as ready. The strictest Pod decides, and an invalid value means 0. */
function toleratedUnready({ pods, total }: GatedPods, { configuration }: Context): number {
  if (!configuration.featureGates.WaitForPodsReadyMaxNotReady || pods.length === 0) return 0;
  return pods.reduce((least, { metadata }) => {
    const stated = wholeNumber(metadata.annotations?.[Keys.podGroupMaxNotReadyCount]) ?? 0;
    return Math.min(least, stated < total ? stated : 0);
  }, Infinity);
}

export function gatedUnit(gated: GatedPods, context: Context): GatedUnit {
  const { pods, live, uncovered, workload } = gated;
  const { configuration, now } = context;
  const isActive = (pod: Pod): boolean => activeUntil(pod, configuration) > now;
  /** A deleted Pod that is long past its grace period, as on a dead node, counts as gone. */
  const isPlaced = (pod: Pod): boolean => !isHeld(pod) && (!isDeleted(pod) || isActive(pod));
  const active = pods.filter(isActive);
  const nextEnd = active.reduce((soonest, pod) => Math.min(soonest, activeUntil(pod, configuration)), Infinity);
  const waiting = live.filter((pod) => isGated(pod) && !hasEnded(pod) && !isDeleted(pod));

  /** A terminating Pod still counts against its role, so its replacement waits. */
  function startable({ name, count }: Placement): Pod[] {
    const inRole = (some: readonly Pod[]): Pod[] => some.filter((pod) => gated.roleOf(pod) === name);
    const done = Math.max(inRole(live).filter(hasEnded).length, reclaimedCount(workload, name));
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
    ready: live.filter(isReady).length >= gated.total - toleratedUnready(gated, context),
    warnings: [...uncovered.values()],
    start: (placements) =>
      placements.flatMap((placement) =>
        forEachPod(
          startable(placement),
          (pod) => update(pod, started(gated.prepare?.(pod) ?? pod, placement)),
          pods.length,
        ),
      ),
    stop: (stop) => forEachPod(pods, (pod) => (isHeld(pod) ? [] : terminate(pod, stop, now))),
  };
}
