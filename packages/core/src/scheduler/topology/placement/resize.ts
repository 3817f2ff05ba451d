// An elastic job changes its size while its Pods run, so those keep their places and only the added ones need any.
import type { DomainAssignment } from '../assignment.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import type { NodeUsage, PodSetPlacement } from '../nodes/usage.ts';
import { mergeDomains, toAssignedDomains } from './assign.ts';
import type { PodSetToPlace } from './pod-set.ts';

export interface Resizing {
  /** The applicants, each with only the Pods that it adds. */
  readonly added: readonly PodSetToPlace[];
  /** The whole job's places, given those of the added Pods. */
  readonly merge: (placements: NodeUsage) => NodeUsage;
}

/** Undefined if a node of the running Pods has left their flavor, so that all must be placed afresh. */
export function resizingOf(
  podSetsToPlace: readonly PodSetToPlace[],
  running: NodeUsage,
  capacity: NodeCapacity,
): Resizing | undefined {
  const kept = podSetsToPlace.map((toPlace) => keptDomains(toPlace, running, capacity));
  if (!kept.every((domains) => domains !== undefined)) return undefined;
  const merged = (
    { podSet: { name }, flavor, size, constraints }: PodSetToPlace,
    domains: readonly DomainAssignment[],
    placements: NodeUsage,
  ): PodSetPlacement => {
    const tree = capacity.tree(flavor)!;
    const { levels = [], domains: added = [] } = placements.find(({ podSet }) => podSet === name)?.assigned ?? {};
    const located = added.map(({ values, count }) => ({ values: capacity.pathOf(tree, levels, values)!, count }));
    return {
      podSet: name,
      flavor,
      size,
      conflictSpec: constraints?.conflictSpec,
      assigned: toAssignedDomains(mergeDomains([...domains, ...located]), tree.spec.levels),
    };
  };
  return {
    added: podSetsToPlace.map((toPlace, i) => ({
      ...toPlace,
      count: kept[i]!.reduce((left, { count }) => left - count, toPlace.count),
    })),
    merge: (placements) => podSetsToPlace.map((toPlace, i) => merged(toPlace, kept[i]!, placements)),
  };
}

/** The first slots of a pod set, as many as it still needs, by their full paths. */
function keptDomains(
  { podSet, flavor, count }: PodSetToPlace,
  running: NodeUsage,
  capacity: NodeCapacity,
): DomainAssignment[] | undefined {
  const tree = capacity.tree(flavor);
  if (!tree) return undefined;
  const { levels = [], domains: domains = [] } =
    running.find((placement) => placement.podSet === podSet.name)?.assigned ?? {};
  const kept: DomainAssignment[] = [];
  let left = count;
  for (const domain of domains) {
    if (left <= 0) break;
    const path = capacity.pathOf(tree, levels, domain.values);
    if (!path) return undefined;
    kept.push({ values: path, count: Math.min(left, domain.count) });
    left -= domain.count;
  }
  return kept;
}
