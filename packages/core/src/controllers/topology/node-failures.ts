import { tolerates, type Pod, type Toleration } from '@sluice/api';
import { leafOf, type AssignedDomains } from '../../scheduler/topology/assignment.ts';
import type { NodeInfo } from '../../scheduler/topology/nodes/nodes.ts';
import type { TopologyOptions } from '../../scheduler/topology/options.ts';
import { isLasting } from '../../scheduler/topology/placement/pod-set.ts';
import type { LostSlots } from '../../scheduler/topology/repair/findings.ts';
import { isGated, targetOf, type PodSetState } from './ungating.ts';

export type Health = 'sound' | 'unfit' | 'gone';

/** A party that is assigned by hostname, and what the nodes are to it. */
export interface WatchedPodSet {
  readonly state: PodSetState;
  readonly healthOf: (hostname: string) => Health;
  /** Whether one of its Pods waits for a slot. */
  readonly isShort: boolean;
}

/** A node is unfit if it would take no new Pod with these tolerations, or would not keep it. */
export function healthOf(
  node: NodeInfo | undefined,
  tolerations: readonly Toleration[],
  options: TopologyOptions,
): Health {
  if (node?.ready === undefined) return 'gone';
  const repels =
    options.replaceOnTaints && node.taints.some((taint) => !tolerates(tolerations.filter(isLasting), taint));
  return node.ready && !repels ? 'sound' : 'unfit';
}

/**
 * A node that is gone loses all its slots, and so does an unfit one once none of the Workload's Pods is at work there.
 * While some are, only the idle slots are lost, and only when a Pod needs one.
 */
export function lostSlotsOf(allWatched: readonly WatchedPodSet[]): LostSlots {
  const affected = new Map<string, Health>();
  for (const { state, healthOf } of allWatched) {
    for (const hostname of state.assigned.domains.map(leafOf)) {
      const health = healthOf(hostname);
      if (health !== 'sound') affected.set(hostname, health);
    }
  }
  const lostSlots = new Map<string, Map<string, number>>();
  if (affected.size === 0) return lostSlots;

  const running = allWatched.map(({ state }) =>
    Map.groupBy(state.pods.filter(isRunning), (pod) => targetOf(pod, state.assigned)),
  );
  for (const [i, { state, healthOf, isShort }] of allWatched.entries()) {
    for (const [hostname, count] of slotsByHost(state.assigned)) {
      if (!affected.has(hostname)) continue;
      const hasFailed = affected.get(hostname) === 'gone' || !running.some((pods) => pods.has(hostname));
      const idle = count - (running[i]!.get(hostname)?.length ?? 0);
      const lost = hasFailed ? count : isShort && healthOf(hostname) !== 'sound' ? idle : 0;
      if (lost > 0)
        lostSlots.set(hostname, (lostSlots.get(hostname) ?? new Map<string, number>()).set(state.podSet.name, lost));
    }
  }
  return lostSlots;
}

/** A host may recur in a layout. */
export function slotsByHost({ domains }: AssignedDomains): Map<string, number> {
  const slots = new Map<string, number>();
  for (const domain of domains) slots.set(leafOf(domain), (slots.get(leafOf(domain)) ?? 0) + domain.count);
  return slots;
}

/** The Pods that are pinned to a node that will never take them. */
export function strandedPods({ state: { pods, assigned }, healthOf }: WatchedPodSet): Pod[] {
  const unbound = pods.filter((pod) => !isGated(pod) && !pod.spec.nodeName && !pod.metadata.deletionTimestamp);
  const hostnames = new Set(unbound.length > 0 ? assigned.domains.map(leafOf) : []);
  return unbound.filter((pod) => {
    const hostname = targetOf(pod, assigned);
    return hostname !== '' && (!hostnames.has(hostname) || healthOf(hostname) !== 'sound');
  });
}

export const isRunning = ({ spec, metadata }: Pod): boolean => !!spec.nodeName && !metadata.deletionTimestamp;
