// New admissions for a Workload that already holds quota: after its admission checks, or after losing nodes.
import { assert, keyOf, type Admission, type PodSetAssignment, type Workload } from '@sluice/api';
import { setOrDelete } from '../../../base/maps.ts';
import { flavorsFor, storedAdmission, updatesFor, type SizedPodSet } from '../admitted.ts';
import { readAssignment, withAssignedDomains, writeAssignment, type AssignedDomains } from '../assignment.ts';
import type { NodeRules } from '../nodes/eligibility.ts';
import { CapacityOverlay } from '../nodes/overlay.ts';
import { place, type PlacementContext, type Unplaced } from '../placement/place.ts';
import { placementOf, type PodSetToPlace } from '../placement/pod-set.ts';
import { readRefusedBy, type LostSlots, type PodFindings } from './findings.ts';
import { replaceSlots, withoutSlots } from './replace.ts';

export const isDelayed = ({ delayedTopologyRequest }: PodSetAssignment): boolean =>
  delayedTopologyRequest === 'Pending';

/** What a second pass reads. */
export interface SecondPassContext extends PlacementContext {
  readonly workload: Workload;
  readonly sized: readonly SizedPodSet[];
  readonly nodeRules?: NodeRules | undefined;
}

/** The Workload's admission, with topology assignments for the pod sets that waited for admission checks. */
export function withDelayedPlaced(context: SecondPassContext): Admission | Unplaced {
  const admission = storedAdmission(context.workload);
  const delayed = admission.podSetAssignments.filter(isDelayed).map((assignment) => toPlaceOf(assignment, context));
  const result = place(delayed, context);
  if ('explain' in result) return result;
  const podSetAssignments = admission.podSetAssignments.map((assignment): PodSetAssignment => {
    if (!isDelayed(assignment)) return assignment;
    const assigned = result.placements.find(({ podSet }) => podSet === assignment.name)?.assigned;
    const topologyAssignment = assigned && writeAssignment(assigned);
    return { ...assignment, topologyAssignment, delayedTopologyRequest: 'Ready' };
  });
  return { ...admission, podSetAssignments };
}

/** The Workload's admission, with its lost slots moved to other nodes. */
export function withSlotsReplaced(
  slots: LostSlots,
  { running }: PodFindings,
  context: SecondPassContext,
): Admission | Unplaced {
  const admission = storedAdmission(context.workload);
  const trial = { ...context, view: new CapacityOverlay(context.view) };
  const refusedBy = readRefusedBy(context.workload);
  const members = admission.podSetAssignments.flatMap((assignment) => {
    const { name, topologyAssignment } = assignment;
    if (!topologyAssignment) return [];
    const toPlace = { ...toPlaceOf(assignment, context), refusedBy: refusedBy.get(name) };
    const assigned = readAssignment(topologyAssignment);
    const lost = new Map<string, number>();
    for (const [hostname, byPodSet] of slots) setOrDelete(lost, hostname, byPodSet.get(name));
    // A lost slot keeps its resources until the new admission is stored, but no longer conflicts with other Pods.
    const domains = Array.from(lost, ([hostname, count]) => ({ values: [hostname], count }));
    if (lost.size > 0) trial.view.remove([placementOf({ ...toPlace, size: new Map() }, { ...assigned, domains })]);
    return { name, toPlace, lost, assigned, kept: withoutSlots(assigned, lost) };
  });

  const replaced = new Map<string, AssignedDomains>();
  const groups = Map.groupBy(members, (member) => member.toPlace.podSet.topologyRequest?.podSetGroupName ?? member);
  for (const group of groups.values()) {
    if (group.length > 1 && group.every(({ kept }) => kept.domains.length === 0)) {
      const all = group.map(({ toPlace }) => toPlace);
      const result = place(all, trial);
      if ('explain' in result) return result;
      trial.view.add(result.placements);
      for (const { podSet, assigned } of result.placements) replaced.set(podSet, assigned);
      continue;
    }
    for (const { name, toPlace, lost, assigned } of group.filter(({ lost }) => lost.size > 0)) {
      const peers = group.find((other) => other.name !== name)?.kept;
      const result = replaceSlots(toPlace, assigned, lost, trial, { peers, running: running.get(name) });
      if ('explain' in result) return result;
      replaced.set(name, result);
    }
  }
  return withAssignedDomains(admission, replaced);
}

function toPlaceOf(
  assignment: PodSetAssignment,
  { workload, sized, capacity, nodeRules }: SecondPassContext,
): PodSetToPlace {
  const { name, count } = assignment;
  const found = sized.find(({ podSet }) => podSet.name === name);
  const stated = workload.spec.podSets.find((podSet) => podSet.name === name);
  assert(found && stated, 'A second pass ran for a pod set that the Workload does not have');
  const flavors = flavorsFor(assignment, storedAdmission(workload), workload.spec.podSets);
  return {
    podSet: found.podSet,
    count: Math.min(count ?? found.podSet.count, stated.count),
    flavor: flavors.find((flavor) => capacity.tree(flavor)) ?? flavors[0] ?? '',
    size: found.size,
    updates: updatesFor(workload, name),
    constraints: capacity.constraintsOf(keyOf(workload), name),
    nodeRules,
  };
}
