// An elastic job changes its size while its Pods run, so those keep their places and only the added ones need any.
import type { Stop } from '../assignment.ts';
import type { Footprint, PodSetPlacement } from '../nodes/footprint.ts';
import type { NodeCapacity } from '../nodes/capacity.ts';
import { layoutOf, mergeStops } from './assign.ts';
import type { PodSetToPlace } from './member.ts';

export interface Resizing {
  /** The applicants, each with only the Pods that it adds. */
  readonly added: readonly PodSetToPlace[];
  /** The whole job's places, given those of the added Pods. */
  readonly merge: (placements: Footprint) => Footprint;
}

/** Undefined if a node of the running Pods has left their flavor, so that all must be placed afresh. */
export function resizingOf(
  applicants: readonly PodSetToPlace[],
  running: Footprint,
  room: NodeCapacity,
): Resizing | undefined {
  const kept = applicants.map((applicant) => keptStops(applicant, running, room));
  if (!kept.every((stops) => stops !== undefined)) return undefined;
  const merged = (
    { podSet: { name }, flavor, size, profile }: PodSetToPlace,
    stops: readonly Stop[],
    placements: Footprint,
  ): PodSetPlacement => {
    const tree = room.tree(flavor)!;
    const { levels = [], stops: added = [] } = placements.find(({ podSet }) => podSet === name)?.layout ?? {};
    const located = added.map(({ values, count }) => ({ values: room.pathOf(tree, levels, values)!, count }));
    return {
      podSet: name,
      flavor,
      size,
      traits: profile?.traits,
      layout: layoutOf(mergeStops([...stops, ...located]), tree.spec.levels),
    };
  };
  return {
    added: applicants.map((applicant, i) => ({
      ...applicant,
      count: kept[i]!.reduce((left, { count }) => left - count, applicant.count),
    })),
    merge: (placements) => applicants.map((applicant, i) => merged(applicant, kept[i]!, placements)),
  };
}

/** The first slots of a pod set, as many as it still needs, by their full paths. */
function keptStops(
  { podSet, flavor, count }: PodSetToPlace,
  running: Footprint,
  room: NodeCapacity,
): Stop[] | undefined {
  const tree = room.tree(flavor);
  if (!tree) return undefined;
  const { levels = [], stops = [] } = running.find((placement) => placement.podSet === podSet.name)?.layout ?? {};
  const kept: Stop[] = [];
  let left = count;
  for (const stop of stops) {
    if (left <= 0) break;
    const path = room.pathOf(tree, levels, stop.values);
    if (!path) return undefined;
    kept.push({ values: path, count: Math.min(left, stop.count) });
    left -= stop.count;
  }
  return kept;
}
