import { tolerates, type Pod, type Toleration } from '@sluice/api';
import { warning, type Effect } from '../../base/effects.ts';
import { getOrCreate } from '../../base/maps.ts';
import { asFailed } from '../../base/pods/activity.ts';
import { leafOf } from '../../scheduler/topology/assignment.ts';
import { isLasting } from '../../scheduler/topology/placement/pod-set.ts';
import type { LostSlots, NodeView } from '../../scheduler/topology/repair/findings.ts';
import { rankOf } from './ranks.ts';
import { isUnbound, slotsByLeaf, targetOf, type PodSetState } from './ungating.ts';

type Health = 'healthy' | 'unhealthy' | 'gone';

/** A pod set that is assigned by hostname, and whose failed nodes are replaced. */
export interface WatchedPodSet extends PodSetState {
  readonly healthOf: (hostname: string) => Health;
  /** Whether one of its Pods waits for a slot. */
  readonly needsSlot: boolean;
}

/** When a node counts as gone for having been unready too long. */
export const unreadyDeadlineOf = (hostname: string, nodes: NodeView): number =>
  (nodes.nodeAt(hostname)?.unreadySince ?? Infinity) + nodes.options.maxUnreadyMs;

/** A node is unhealthy if it would take no new Pod with these tolerations, or would not keep one. */
export function healthOf(hostname: string, tolerations: readonly Toleration[], nodes: NodeView): Health {
  const node = nodes.nodeAt(hostname);
  if (node?.ready === undefined) return 'gone';
  const taints = nodes.options.replaceOnTaints ? node.taints : [];
  const isTainted = taints.some((taint) => !tolerates(tolerations.filter(isLasting), taint));
  return node.ready && !isTainted ? 'healthy' : 'unhealthy';
}

/**
 * A node that is gone loses all its slots, and so does an unhealthy one once none of the Workload's Pods runs there.
 * While some do, only the idle slots are lost, and only when a Pod needs one.
 */
export function lostSlotsOf(podSets: readonly WatchedPodSet[]): LostSlots {
  const affected = new Map<string, Health>();
  for (const { assigned, healthOf } of podSets) {
    for (const hostname of assigned.domains.map(leafOf)) {
      const health = healthOf(hostname);
      if (health !== 'healthy') affected.set(hostname, health);
    }
  }
  const slots = new Map<string, Map<string, number>>();
  if (affected.size === 0) return slots;

  const running = podSets.map((set) => Map.groupBy(set.pods.filter(isRunning), (pod) => targetOf(pod, set.assigned)));
  for (const [i, { podSet, assigned, healthOf, needsSlot }] of podSets.entries()) {
    for (const [hostname, count] of slotsByLeaf(assigned)) {
      if (!affected.has(hostname)) continue;
      const hasFailed = affected.get(hostname) === 'gone' || !running.some((pods) => pods.has(hostname));
      const idle = count - (running[i]!.get(hostname)?.length ?? 0);
      const lost = hasFailed ? count : needsSlot && healthOf(hostname) !== 'healthy' ? idle : 0;
      if (lost > 0) getOrCreate(slots, hostname, () => new Map()).set(podSet.name, lost);
    }
  }
  return slots;
}

/** The Pods that are pinned to a node that will never take them. */
export function strandedPods({ pods, assigned, healthOf }: WatchedPodSet): Pod[] {
  const unbound = pods.filter(isUnbound);
  const hostnames = new Set(unbound.length > 0 ? assigned.domains.map(leafOf) : []);
  return unbound.filter((pod) => {
    const hostname = targetOf(pod, assigned);
    return hostname !== '' && (!hostnames.has(hostname) || healthOf(hostname) !== 'healthy');
  });
}

const isRunning = ({ spec, metadata }: Pod): boolean => !!spec.nodeName && !metadata.deletionTimestamp;

/** A node selector cannot be changed, so the Pod has to end for its controller to make another. */
export function failPod(pod: Pod, hostname: string, now: number): Effect {
  const message = `The Pod is pinned to node ${hostname}, which can no longer take it`;
  const next = asFailed(pod, { type: 'TerminatedByKueue', reason: 'UnschedulableOnAssignedNode', message }, now);
  return { verb: 'updateStatus', object: pod, next, events: [warning(pod, 'PodTerminatedByKueue', message)] };
}

export const runningRanks = ({ pods, podSet, offset }: PodSetState): Set<number> =>
  new Set(pods.filter(isRunning).flatMap((pod) => rankOf(pod, podSet, podSet.count, offset) ?? []));
