// The two reasons to place a Workload that already holds quota.
import { keyOf, type Admission, type PodSetAssignment, type Workload } from '@sluice/api';
import { flavorsFor, updatesFor, type SizedPodSet } from '../admitted.ts';
import { readAssignment, withAssignedDomains, writeAssignment, type AssignedDomains } from '../assignment.ts';
import { CapacityOverlay } from '../nodes/overlay.ts';
import { place, type PlacementContext, type Unplaced } from '../placement/place.ts';
import type { PodSetToPlace } from '../placement/pod-set.ts';
import { readRefusedBy, type LostSlots, type PodFindings } from './findings.ts';
import { replaceSlots, without } from './replace.ts';

export const isDelayed = ({ delayedTopologyRequest }: PodSetAssignment): boolean =>
  delayedTopologyRequest === 'Pending';

/** The Workload's admission, with places for the pod sets that waited for their admission checks. */
export function withDelayedPlaced(
  workload: Workload,
  sized: readonly SizedPodSet[],
  context: PlacementContext,
): Admission | Unplaced {
  const admission = workload.status!.admission!;
  const delayed = admission.podSetAssignments.filter(isDelayed);
  const placement = place(
    delayed.map((assignment) => toPlaceOf(assignment, workload, sized, context)),
    context,
  );
  if ('explain' in placement) return placement;
  const podSetAssignments = admission.podSetAssignments.map((assignment): PodSetAssignment => {
    if (!isDelayed(assignment)) return assignment;
    const assigned = placement.placements.find(({ podSet }) => podSet === assignment.name)?.assigned;
    return {
      ...assignment,
      topologyAssignment: assigned && writeAssignment(assigned),
      delayedTopologyRequest: 'Ready',
    };
  });
  return { ...admission, podSetAssignments };
}

/** The Workload's admission, with other places for the slots that it has lost. */
export function withSlotsReplaced(
  workload: Workload,
  lostSlots: LostSlots,
  running: PodFindings['running'],
  sized: readonly SizedPodSet[],
  context: PlacementContext,
): Admission | Unplaced {
  const admission = workload.status!.admission!;
  const trial = { ...context, view: new CapacityOverlay(context.view) };
  const refusedBy = readRefusedBy(workload);
  const members = admission.podSetAssignments.flatMap((assignment) => {
    const { name, topologyAssignment } = assignment;
    if (!topologyAssignment) return [];
    const lost = new Map(
      lostSlots
        .entries()
        .flatMap(([hostname, slots]) => (slots.has(name) ? [[hostname, slots.get(name)!] as const] : [])),
    );
    const toPlace = { ...toPlaceOf(assignment, workload, sized, context), refusedBy: refusedBy.get(name) };
    const assigned = readAssignment(topologyAssignment);
    return { name, toPlace, lost, assigned, kept: without(assigned, lost) };
  });
  // A lost slot keeps its room until the revision is stored, but it is in no other Pod's way.
  for (const { name, toPlace, lost, assigned } of members.filter(({ lost }) => lost.size > 0)) {
    const domains = Array.from(lost, ([hostname, count]) => ({ values: [hostname], count }));
    const { flavor, constraints } = toPlace;
    trial.view.remove([
      {
        podSet: name,
        flavor,
        size: new Map(),
        conflictSpec: constraints?.conflictSpec,
        assigned: { ...assigned, domains },
      },
    ]);
  }

  const byPodSet = new Map<string, AssignedDomains>();
  const groups = Map.groupBy(members, (member) => member.toPlace.podSet.topologyRequest?.podSetGroupName ?? member);
  for (const group of groups.values()) {
    if (group.length > 1 && group.every(({ kept }) => kept.domains.length === 0)) {
      const placement = place(
        group.map(({ toPlace }) => toPlace),
        trial,
      );
      if ('explain' in placement) return placement;
      trial.view.add(placement.placements);
      for (const { podSet, assigned } of placement.placements) byPodSet.set(podSet, assigned);
      continue;
    }
    for (const { name, toPlace, lost, assigned } of group.filter(({ lost }) => lost.size > 0)) {
      const peers = group.find((other) => other.name !== name)?.kept;
      const replaced = replaceSlots(toPlace, assigned, lost, trial, { peers, running: running.get(name) });
      if ('explain' in replaced) return replaced;
      byPodSet.set(name, replaced);
    }
  }
  return withAssignedDomains(admission, byPodSet);
}

function toPlaceOf(
  assignment: PodSetAssignment,
  workload: Workload,
  sized: readonly SizedPodSet[],
  { capacity }: PlacementContext,
): PodSetToPlace {
  const { podSet, size } = sized.find((candidate) => candidate.podSet.name === assignment.name)!;
  const flavors = flavorsFor(assignment, workload.status!.admission!, workload.spec.podSets);
  return {
    podSet,
    count: Math.min(
      assignment.count ?? podSet.count,
      workload.spec.podSets.find(({ name }) => name === podSet.name)!.count,
    ),
    flavor: flavors.find((flavor) => capacity.tree(flavor)) ?? flavors[0] ?? '',
    size,
    updates: updatesFor(workload, podSet.name),
    constraints: capacity.constraintsOf(keyOf(workload), podSet.name),
  };
}
