// The two reasons to place a Workload that already holds quota.
import type { Admission, PodSetAssignment, Workload } from '@sluice/api';
import { readAssignment, writeAssignment } from '../assignment.ts';
import { flavorsFor, updatesFor, type SizedPodSet } from '../placed.ts';
import type { Applicant } from '../placement/member.ts';
import { place, type Ground, type Unplaced } from '../placement/place.ts';
import { Trial } from '../room/trial.ts';
import type { Losses } from './failures.ts';
import { replaceSlots } from './replace.ts';

export const isDelayed = ({ delayedTopologyRequest }: PodSetAssignment): boolean =>
  delayedTopologyRequest === 'Pending';

/** The Workload's admission, with places for the pod sets that waited for their admission checks. */
export function withDelayedPlaced(
  workload: Workload,
  sized: readonly SizedPodSet[],
  ground: Ground,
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
    const layout = placement.tenancies.find(({ podSet }) => podSet === assignment.name)?.layout;
    return { ...assignment, topologyAssignment: layout && writeAssignment(layout), delayedTopologyRequest: 'Ready' };
  });
  return { ...admission, podSetAssignments };
}

/** The Workload's admission, with other places for the slots that it has lost. */
export function withLossesReplaced(
  workload: Workload,
  losses: Losses,
  sized: readonly SizedPodSet[],
  ground: Ground,
): Admission | Unplaced {
  const admission = workload.status!.admission!;
  const trial = { ...ground, view: new Trial(ground.view) };
  const podSetAssignments = [...admission.podSetAssignments];
  for (const [i, assignment] of podSetAssignments.entries()) {
    const { name, topologyAssignment } = assignment;
    const lost = new Map(
      losses.entries().flatMap(([hostname, slots]) => (slots.has(name) ? [[hostname, slots.get(name)!] as const] : [])),
    );
    if (!topologyAssignment || lost.size === 0) continue;
    const applicant = applicantOf(assignment, workload, sized, ground);
    const layout = replaceSlots(applicant, readAssignment(topologyAssignment), lost, trial);
    if ('explain' in layout) return layout;
    podSetAssignments[i] = { ...assignment, topologyAssignment: writeAssignment(layout) };
  }
  return { ...admission, podSetAssignments };
}

function applicantOf(
  assignment: PodSetAssignment,
  workload: Workload,
  sized: readonly SizedPodSet[],
  { room }: Ground,
): Applicant {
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
  };
}
