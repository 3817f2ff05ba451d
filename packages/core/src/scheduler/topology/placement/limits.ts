// Host ports and anti-affinity, as a limit on the Pods that each node may take.
import { HOSTNAME_LABEL } from '@sluice/api';
import { endsAtHost, hostnameOf } from '../assignment.ts';
import { SAME_NODE, conflictsBetween, hasPortsOrAntiAffinity, type ConflictSpec } from '../conflicts.ts';
import type { NodeCapacity, NodesInView } from '../nodes/capacity.ts';
import { labelOf, type NodeInfo } from '../nodes/nodes.ts';
import type { Conflict } from '../nodes/placed-pod-sets.ts';
import type { Domain } from '../nodes/tree.ts';
import type { PodSetPlacement } from '../nodes/usage.ts';

export const NO_LIMIT = 2 ** 31;

export interface Limits {
  /** By row of the capacity table: 0, 1 or `NO_LIMIT`. */
  readonly pods: Float64Array;
  /** False if a Pod on one node rules out other nodes too, as anti-affinity by rack does. */
  readonly isLocal: boolean;
  /** By row, the topology key under which other Pods rule the node out. */
  readonly excludedBy: ReadonlyMap<number, string>;
}

type Spec = ConflictSpec | undefined;

export const isLocalKey = (key: string): boolean => key === SAME_NODE || key === HOSTNAME_LABEL;

/** The node's domain under a topology key. A node without that label is in none, so the key does not restrict it. */
export const domainOf = (node: NodeInfo, key: string): string | undefined =>
  key === SAME_NODE ? node.name : labelOf(node, key);

export const conflictKeys = ({ namespaces }: NodeCapacity, a: Spec, b: Spec): readonly string[] =>
  a && b && (hasPortsOrAntiAffinity(a) || hasPortsOrAntiAffinity(b)) ? conflictsBetween(a, b, namespaces) : [];

/** Undefined if the Pods conflict neither with other Pods nor with each other. */
export function limitsOf(spec: Spec, { capacity, view }: NodesInView): Limits | undefined {
  const conflicts = spec ? view.conflictingPods(spec, capacity.namespaces) : [];
  const own = conflictKeys(capacity, spec, spec);
  if (conflicts.length + own.length === 0) return undefined;
  const taken = takenDomains(conflicts, capacity);
  const pods = new Float64Array(view.column('pods').length).fill(own.some(isLocalKey) ? 1 : NO_LIMIT);
  const excludedBy = new Map<number, string>();
  for (const [key, values] of taken) {
    for (const { row } of [...values].flatMap((value) => capacity.hostsWith(key, value))) {
      pods[row] = 0;
      if (key === SAME_NODE || !excludedBy.has(row)) excludedBy.set(row, key);
    }
  }
  return { pods, isLocal: taken.keys().every(isLocalKey), excludedBy };
}

/** By topology key, the domains that have conflicting Pods. */
function takenDomains(conflicts: readonly Conflict[], capacity: NodeCapacity): Map<string, Set<string>> {
  const taken = new Map<string, Set<string>>();
  const take = (node: NodeInfo | undefined, key: string): void => {
    const value = node && domainOf(node, key);
    if (value !== undefined) taken.set(key, (taken.get(key) ?? new Set()).add(value));
  };
  // An overlay reports a removed pod set with a negative count, so the Pods of each leaf are summed first.
  const sums = new Map<string, Map<NodeInfo | Domain, number>>();
  for (const conflict of conflicts) {
    for (const key of new Set(conflict.keys)) {
      if ('node' in conflict) {
        take(capacity.node(conflict.node), key);
        continue;
      }
      const { flavor, assigned } = conflict.placement;
      const byLeaf = sums.get(key) ?? new Map<NodeInfo | Domain, number>();
      sums.set(key, byLeaf);
      for (const { values, count } of assigned.domains) {
        const leaf = endsAtHost(assigned.levels)
          ? capacity.nodeAt(hostnameOf(values))
          : capacity.tree(flavor)?.find(values);
        if (leaf) byLeaf.set(leaf, (byLeaf.get(leaf) ?? 0) + conflict.times * count);
      }
    }
  }
  for (const [key, byLeaf] of sums) {
    for (const [leaf, pods] of byLeaf) {
      // It is unknown which nodes of a wider leaf have the Pods, so one is counted on each of the first nodes.
      const nodes = 'hosts' in leaf ? leaf.hosts.map(({ info }) => info) : [leaf];
      for (const node of nodes.slice(0, Math.max(0, pods))) take(node, key);
    }
  }
  return taken;
}

/** Whether a placement that was found in another view conflicts with the Pods of this one. */
export function hasConflicts({ flavor, assigned, conflictSpec }: PodSetPlacement, nodes: NodesInView): boolean {
  const limits = limitsOf(conflictSpec, nodes);
  if (!limits) return false;
  const tree = nodes.capacity.tree(flavor);
  return assigned.domains.some(({ values, count }) => {
    const hosts = endsAtHost(assigned.levels) ? nodes.view.entriesAt(hostnameOf(values)) : tree?.find(values)?.hosts;
    return (hosts ?? []).reduce((sum, { row }) => sum + limits.pods[row]!, 0) < count;
  });
}
