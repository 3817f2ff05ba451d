// The two reasons to place a Workload that already holds quota.
import { keyOf, type Admission, type PodSetAssignment, type Workload } from '@sluice/api';
import { readAssignment, withLayouts, writeAssignment, type Layout } from '../assignment.ts';
import { flavorsFor, updatesFor, type SizedPodSet } from '../placed.ts';
import type { PodSetToPlace } from '../placement/member.ts';
import { place, type PlacementContext, type Unplaced } from '../placement/place.ts';
import { CapacityOverlay } from '../nodes/overlay.ts';
import type { Losses } from '../../../controllers/topology/failures.ts';
import { replaceSlots, without } from './replace.ts';
import { refusersOf } from '../../../controllers/topology/unschedulable.ts';

export const isDelayed = ({ delayedTopologyRequest }: PodSetAssignment): boolean =>
  delayedTopologyRequest === 'Pending';

/** The Workload's admission, with places for the pod sets that waited for their admission checks. */
export function withDelayedPlaced(
  workload: Workload,
  sized: readonly SizedPodSet[],
  ground: PlacementContext,
): Admission | Unplaced {
  const admission = workload.status!.admission!;
  const delayed = admission.podSetAssignments.filter(isDelayed);
  const placement = place(
    delayed.map((assignment) => applicantOf(assignment, workload, sized, ground)),
    ground,
  );
  if ('explain' in placement) return placement;
  const podSetAssignments = admission.podSetAssignments.map((assignment): PodSetAssignment => {
    if (!isDelayed(assignment)) return assignment;
    const layout = placement.placements.find(({ podSet }) => podSet === assignment.name)?.layout;
    return { ...assignment, topologyAssignment: layout && writeAssignment(layout), delayedTopologyRequest: 'Ready' };
  });
  return { ...admission, podSetAssignments };
}

/** By pod set, the ranks whose Pods are on their nodes. */
export type RanksAtWork = ReadonlyMap<string, ReadonlySet<number>>;

/** The Workload's admission, with other places for the slots that it has lost. */
export function withLossesReplaced(
  workload: Workload,
  losses: Losses,
  atWork: RanksAtWork,
  sized: readonly SizedPodSet[],
  ground: PlacementContext,
): Admission | Unplaced {
  const admission = workload.status!.admission!;
  const trial = { ...ground, view: new CapacityOverlay(ground.view) };
  const refusers = refusersOf(workload);
  const members = admission.podSetAssignments.flatMap((assignment) => {
    const { name, topologyAssignment } = assignment;
    if (!topologyAssignment) return [];
    const lost = new Map(
      losses.entries().flatMap(([hostname, slots]) => (slots.has(name) ? [[hostname, slots.get(name)!] as const] : [])),
    );
    const applicant = { ...applicantOf(assignment, workload, sized, ground), refusedBy: refusers.get(name) };
    const layout = readAssignment(topologyAssignment);
    return { name, applicant, lost, layout, kept: without(layout, lost) };
  });
  // A lost slot keeps its room until the revision is stored, but it is in no other Pod's way.
  for (const { name, applicant, lost, layout } of members.filter(({ lost }) => lost.size > 0)) {
    const stops = Array.from(lost, ([hostname, count]) => ({ values: [hostname], count }));
    const { flavor, profile } = applicant;
    trial.view.remove([
      { podSet: name, flavor, size: new Map(), traits: profile?.traits, layout: { ...layout, stops } },
    ]);
  }

  const layouts = new Map<string, Layout>();
  const groups = Map.groupBy(members, (member) => member.applicant.podSet.topologyRequest?.podSetGroupName ?? member);
  for (const group of groups.values()) {
    if (group.length > 1 && group.every(({ kept }) => kept.stops.length === 0)) {
      const placement = place(
        group.map(({ applicant }) => applicant),
        trial,
      );
      if ('explain' in placement) return placement;
      trial.view.add(placement.placements);
      for (const { podSet, layout } of placement.placements) layouts.set(podSet, layout);
      continue;
    }
    for (const { name, applicant, lost, layout } of group.filter(({ lost }) => lost.size > 0)) {
      const peers = group.find((other) => other.name !== name)?.kept;
      const replaced = replaceSlots(applicant, layout, lost, trial, { peers, atWork: atWork.get(name) });
      if ('explain' in replaced) return replaced;
      layouts.set(name, replaced);
    }
  }
  return withLayouts(admission, layouts);
}

function applicantOf(
  assignment: PodSetAssignment,
  workload: Workload,
  sized: readonly SizedPodSet[],
  { capacity: room }: PlacementContext,
): PodSetToPlace {
  const { podSet, size } = sized.find((candidate) => candidate.podSet.name === assignment.name)!;
  const flavors = flavorsFor(assignment, workload.status!.admission!, workload.spec.podSets);
  return {
    podSet,
    count: Math.min(
      assignment.count ?? podSet.count,
      workload.spec.podSets.find(({ name }) => name === podSet.name)!.count,
    ),
    flavor: flavors.find((flavor) => room.tree(flavor)) ?? flavors[0] ?? '',
    size,
    updates: updatesFor(workload, podSet.name),
    profile: room.profileOf(keyOf(workload), podSet.name),
  };
}
