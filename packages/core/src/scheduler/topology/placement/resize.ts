// An elastic job changes its size while its Pods run. Those keep their domains, and only the added Pods are placed.
import { defined } from '@sluice/api';
import { podCountOf, type DomainAssignment } from '../assignment.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import type { DomainTree } from '../nodes/tree.ts';
import type { NodeUsage } from '../nodes/usage.ts';
import { mergeDomains, toStoredForm } from './assign.ts';
import { placementOf, type PodSetToPlace } from './pod-set.ts';

export interface Resizing {
  /** The pod sets, each with only the Pods that it adds. */
  readonly added: readonly PodSetToPlace[];
  /** The placements of the whole job, given those of the added Pods. */
  readonly merge: (placements: NodeUsage) => NodeUsage;
}

/** Undefined if a node of the running Pods has left their flavor, so that all must be placed afresh. */
export function resizingOf(
  all: readonly PodSetToPlace[],
  running: NodeUsage,
  nodes: NodeCapacity,
): Resizing | undefined {
  const parts = all.map((toPlace) => {
    const tree = nodes.tree(toPlace.flavor);
    const kept = tree && firstSlots(toPlace, running, tree, nodes);
    return kept && { toPlace, tree, kept };
  });
  if (!parts.every((part) => part !== undefined)) return undefined;
  return {
    added: parts.map(({ toPlace, kept }) => ({ ...toPlace, count: toPlace.count - podCountOf(kept) })),
    merge: (placements) =>
      parts.map(({ toPlace, tree, kept }) => {
        const added = defined(firstSlots(toPlace, placements, tree, nodes), 'Pods were placed outside their flavor');
        return placementOf(toPlace, toStoredForm(mergeDomains([...kept, ...added]), tree.spec.levels));
      }),
  };
}

/** The domains of a pod set's first `count` Pods in `usage`, by full path. Undefined if one has left the tree. */
function firstSlots(
  { podSet, count }: PodSetToPlace,
  usage: NodeUsage,
  tree: DomainTree,
  nodes: NodeCapacity,
): DomainAssignment[] | undefined {
  const { levels = [], domains = [] } = usage.find((placement) => placement.podSet === podSet.name)?.assigned ?? {};
  const kept: DomainAssignment[] = [];
  let left = count;
  for (const domain of domains) {
    if (left <= 0) break;
    const path = nodes.pathOf(tree, levels, domain.values);
    if (!path) return undefined;
    kept.push({ values: path, count: Math.min(left, domain.count) });
    left -= domain.count;
  }
  return kept;
}
