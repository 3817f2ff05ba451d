import { tolerates, type Pod, type Toleration } from '@sluice/api';
import type { Layout } from '../../scheduler/topology/assignment.ts';
import type { TopologyOptions } from '../../scheduler/topology/options.ts';
import { isLasting } from '../../scheduler/topology/placement/member.ts';
import { isGated, leafOf, targetOf, type Party } from './seating.ts';
import type { NodeFacts } from '../../scheduler/topology/nodes/nodes.ts';

/** By hostname and then by pod set, how many slots of a Workload are lost. */
export type Losses = ReadonlyMap<string, ReadonlyMap<string, number>>;

export type Health = 'sound' | 'unfit' | 'gone';

/** A party that is assigned by hostname, and what the nodes are to it. */
export interface Exposure {
  readonly party: Party;
  readonly healthOf: (hostname: string) => Health;
  /** Whether one of its Pods waits for a slot. */
  readonly isShort: boolean;
}

/** A node is unfit if it would take no new Pod with these tolerations, or would not keep it. */
export function healthOf(
  node: NodeFacts | undefined,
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
export function lossesOf(exposures: readonly Exposure[]): Losses {
  const ailing = new Map<string, Health>();
  for (const { party, healthOf } of exposures) {
    for (const hostname of party.layout.stops.map(leafOf)) {
      const health = healthOf(hostname);
      if (health !== 'sound') ailing.set(hostname, health);
    }
  }
  const losses = new Map<string, Map<string, number>>();
  if (ailing.size === 0) return losses;

  const atWork = exposures.map(({ party }) =>
    Map.groupBy(party.pods.filter(isAtWork), (pod) => targetOf(pod, party.layout)),
  );
  for (const [i, { party, healthOf, isShort }] of exposures.entries()) {
    for (const [hostname, count] of slotsByHost(party.layout)) {
      if (!ailing.has(hostname)) continue;
      const hasFailed = ailing.get(hostname) === 'gone' || !atWork.some((pods) => pods.has(hostname));
      const idle = count - (atWork[i]!.get(hostname)?.length ?? 0);
      const lost = hasFailed ? count : isShort && healthOf(hostname) !== 'sound' ? idle : 0;
      if (lost > 0)
        losses.set(hostname, (losses.get(hostname) ?? new Map<string, number>()).set(party.podSet.name, lost));
    }
  }
  return losses;
}

/** A host may recur in a layout. */
export function slotsByHost({ stops }: Layout): Map<string, number> {
  const slots = new Map<string, number>();
  for (const stop of stops) slots.set(leafOf(stop), (slots.get(leafOf(stop)) ?? 0) + stop.count);
  return slots;
}

/** The Pods that are pinned to a node that will never take them. */
export function strandedPods({ party: { pods, layout }, healthOf }: Exposure): Pod[] {
  const unbound = pods.filter((pod) => !isGated(pod) && !pod.spec.nodeName && !pod.metadata.deletionTimestamp);
  const assigned = new Set(unbound.length > 0 ? layout.stops.map(leafOf) : []);
  return unbound.filter((pod) => {
    const hostname = targetOf(pod, layout);
    return hostname !== '' && (!assigned.has(hostname) || healthOf(hostname) !== 'sound');
  });
}

export const isAtWork = ({ spec, metadata }: Pod): boolean => !!spec.nodeName && !metadata.deletionTimestamp;
