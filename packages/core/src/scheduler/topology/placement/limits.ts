// Host ports and anti-affinity, as a limit on the Pods that each node may take.
import { HOSTNAME_LABEL } from '@sluice/api';
import { endsAtHost } from '../assignment.ts';
import { SAME_NODE, conflictsBetween, hasPortsOrAntiAffinity, type ConflictSpec } from '../conflicts.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import type { NodeInfo } from '../nodes/nodes.ts';
import type { ConflictingPods } from '../nodes/placed-pod-sets.ts';
import type { CapacityView } from '../nodes/table.ts';
import type { Domain } from '../nodes/tree.ts';
import type { PodSetPlacement } from '../nodes/usage.ts';

export const NO_LIMIT = 2 ** 31;

export interface Limits {
  /** By row of the ledger: 0, 1 or `NO_LIMIT`. */
  readonly pods: Float64Array;
  /** Whether Pods on one node rule out no other. */
  readonly isLocal: boolean;
  /** What rules a node out, if other Pods do. */
  causeAt(row: number): string | undefined;
}

export const isLocalKey = (key: string): boolean => key === SAME_NODE || key === HOSTNAME_LABEL;

/** The node's domain under a key. A node without that label is in none, so the key does not bind it. */
export const domainOf = ({ name, labels }: NodeInfo, key: string): string | undefined =>
  key === SAME_NODE ? name : Object.hasOwn(labels, key) ? labels[key] : undefined;

export const conflictKeys = (
  capacity: NodeCapacity,
  a: ConflictSpec | undefined,
  b: ConflictSpec | undefined,
): readonly string[] =>
  a && b && (hasPortsOrAntiAffinity(a) || hasPortsOrAntiAffinity(b)) ? conflictsBetween(a, b, capacity.namespaces) : [];

/** Undefined if the Pods conflict neither with any other, nor with each other. */
export function limitsOf(
  capacity: NodeCapacity,
  view: CapacityView,
  conflictSpec: ConflictSpec | undefined,
): Limits | undefined {
  const conflicts = conflictSpec ? view.conflictingPods(conflictSpec, capacity.namespaces) : [];
  const own = conflictKeys(capacity, conflictSpec, conflictSpec);
  if (conflicts.length + own.length === 0) return undefined;
  const taken = takenDomains(conflicts, capacity);
  const pods = new Float64Array(view.column('pods').length).fill(own.some(isLocalKey) ? 1 : NO_LIMIT);
  const causes = new Map<number, string>();
  for (const [key, values] of taken) {
    for (const { row } of [...values].flatMap((value) => capacity.hostsWith(key, value))) {
      pods[row] = 0;
      if (key === SAME_NODE || !causes.has(row))
        causes.set(row, key === SAME_NODE ? 'a host port' : 'Pod anti-affinity');
    }
  }
  return { pods, isLocal: taken.keys().every(isLocalKey), causeAt: (row) => causes.get(row) };
}

/** By topology key, the values of the nodes that rivals are on. */
function takenDomains(conflicts: readonly ConflictingPods[], capacity: NodeCapacity): Map<string, Set<string>> {
  const taken = new Map<string, Set<string>>();
  const take = (node: NodeInfo | undefined, key: string): void => {
    const value = node && domainOf(node, key);
    if (value !== undefined) taken.set(key, (taken.get(key) ?? new Set()).add(value));
  };
  // A trial lists the places that it takes away beside those that were there.
  const sums = new Map<string, Map<NodeInfo | Domain, number>>();
  for (const conflict of conflicts) {
    for (const key of new Set(conflict.keys)) {
      if ('node' in conflict) take(capacity.node(conflict.node), key);
      else
        sums.set(
          key,
          addPlaces(
            sums.get(key) ?? new Map<NodeInfo | Domain, number>(),
            conflict.placement,
            conflict.times,
            capacity,
          ),
        );
    }
  }
  for (const [key, places] of sums) {
    for (const [place, pods] of places) {
      // Nothing tells which nodes of a wider leaf its Pods are on, so they count as one on each of the first.
      const nodes = 'hosts' in place ? place.hosts.map(({ info }) => info) : [place];
      for (const node of nodes.slice(0, Math.max(0, pods))) take(node, key);
    }
  }
  return taken;
}

function addPlaces(
  sums: Map<NodeInfo | Domain, number>,
  { flavor, assigned }: PodSetPlacement,
  times: number,
  capacity: NodeCapacity,
): Map<NodeInfo | Domain, number> {
  for (const { values, count } of assigned.domains) {
    const place = endsAtHost(assigned.levels) ? capacity.nodeAt(values.at(-1)!) : capacity.tree(flavor)?.find(values);
    if (place) sums.set(place, (sums.get(place) ?? 0) + times * count);
  }
  return sums;
}

/** Whether other Pods are in the way of places that were found in another view. */
export function hasConflicts(placement: PodSetPlacement, capacity: NodeCapacity, view: CapacityView): boolean {
  const limits = limitsOf(capacity, view, placement.conflictSpec);
  if (!limits) return false;
  const { flavor, assigned } = placement;
  return assigned.domains.some(({ values, count }) => {
    const hosts = endsAtHost(assigned.levels)
      ? view.entriesAt(values.at(-1)!)
      : capacity.tree(flavor)?.find(values)?.hosts;
    return (hosts ?? []).reduce((sum, { row }) => sum + limits.pods[row]!, 0) < count;
  });
}
