// Host ports and anti-affinity, as a limit on the Pods that each node may take.
import { HOSTNAME_LABEL } from '@sluice/api';
import { endsAtHost } from '../assignment.ts';
import type { PodSetPlacement } from '../nodes/footprint.ts';
import type { CapacityView } from '../nodes/ledger.ts';
import type { Rival } from '../nodes/neighbors.ts';
import type { NodeFacts } from '../nodes/nodes.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import type { Domain } from '../nodes/tree.ts';
import { SAME_NODE, conflictsBetween, isChoosy, type Traits } from '../traits.ts';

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
export const domainOf = ({ name, labels }: NodeFacts, key: string): string | undefined =>
  key === SAME_NODE ? name : Object.hasOwn(labels, key) ? labels[key] : undefined;

export const conflictsIn = (room: NodeCapacity, a: Traits | undefined, b: Traits | undefined): readonly string[] =>
  a && b && (isChoosy(a) || isChoosy(b)) ? conflictsBetween(a, b, room.namespaces) : [];

/** Undefined if the Pods conflict neither with any other, nor with each other. */
export function limitsOf(room: NodeCapacity, view: CapacityView, traits: Traits | undefined): Limits | undefined {
  const rivals = traits ? view.rivalsOf(traits, room.namespaces) : [];
  const own = conflictsIn(room, traits, traits);
  if (rivals.length + own.length === 0) return undefined;
  const taken = takenDomains(rivals, room);
  const pods = new Float64Array(view.column('pods').length).fill(own.some(isLocalKey) ? 1 : NO_LIMIT);
  const causes = new Map<number, string>();
  for (const [key, values] of taken) {
    for (const { row } of [...values].flatMap((value) => room.hostsWith(key, value))) {
      pods[row] = 0;
      if (key === SAME_NODE || !causes.has(row))
        causes.set(row, key === SAME_NODE ? 'a host port' : 'Pod anti-affinity');
    }
  }
  return { pods, isLocal: taken.keys().every(isLocalKey), causeAt: (row) => causes.get(row) };
}

/** By topology key, the values of the nodes that rivals are on. */
function takenDomains(rivals: readonly Rival[], room: NodeCapacity): Map<string, Set<string>> {
  const taken = new Map<string, Set<string>>();
  const take = (node: NodeFacts | undefined, key: string): void => {
    const value = node && domainOf(node, key);
    if (value !== undefined) taken.set(key, (taken.get(key) ?? new Set()).add(value));
  };
  // A trial lists the places that it takes away beside those that were there.
  const sums = new Map<string, Map<NodeFacts | Domain, number>>();
  for (const rival of rivals) {
    for (const key of new Set(rival.keys)) {
      if ('node' in rival) take(room.node(rival.node), key);
      else
        sums.set(
          key,
          addPlaces(sums.get(key) ?? new Map<NodeFacts | Domain, number>(), rival.placement, rival.times, room),
        );
    }
  }
  for (const [key, places] of sums) {
    for (const [place, pods] of places) {
      // Nothing tells which nodes of a wider leaf its Pods are on, so they count as one on each of the first.
      const nodes = 'hosts' in place ? place.hosts.map(({ facts }) => facts) : [place];
      for (const node of nodes.slice(0, Math.max(0, pods))) take(node, key);
    }
  }
  return taken;
}

function addPlaces(
  sums: Map<NodeFacts | Domain, number>,
  { flavor, layout }: PodSetPlacement,
  times: number,
  room: NodeCapacity,
): Map<NodeFacts | Domain, number> {
  for (const { values, count } of layout.stops) {
    const place = endsAtHost(layout.levels) ? room.nodeAt(values.at(-1)!) : room.tree(flavor)?.find(values);
    if (place) sums.set(place, (sums.get(place) ?? 0) + times * count);
  }
  return sums;
}

/** Whether other Pods are in the way of places that were found in another view. */
export function isBarred(placement: PodSetPlacement, room: NodeCapacity, view: CapacityView): boolean {
  const limits = limitsOf(room, view, placement.traits);
  if (!limits) return false;
  const { flavor, layout } = placement;
  return layout.stops.some(({ values, count }) => {
    const hosts = endsAtHost(layout.levels) ? view.accountsAt(values.at(-1)!) : room.tree(flavor)?.find(values)?.hosts;
    return (hosts ?? []).reduce((sum, { row }) => sum + limits.pods[row]!, 0) < count;
  });
}
