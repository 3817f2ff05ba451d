// Reads the topology assignments of a stored admission.
import {
  defined,
  toAmount,
  type Admission,
  type PodSet,
  type PodSetAssignment,
  type PodSetUpdate,
  type Workload,
} from '@sluice/api';
import type { Amounts } from '../../base/amounts.ts';
import { essentialPodSets, podSize } from '../../base/requests/pod-sets.ts';
import { endsAtHost, podCountOf, readAssignment, type AssignedDomains } from './assignment.ts';
import type { NodeUsage } from './nodes/usage.ts';

export interface SizedPodSet {
  readonly podSet: PodSet;
  /** What one Pod takes of a node. */
  readonly size: Amounts;
}

/** A pod set that has a topology assignment, and Pods that have not completed. */
export interface PlacedSet {
  readonly assignment: PodSetAssignment;
  /** Undefined if the Workload's pod sets cannot be read. */
  readonly podSet: PodSet | undefined;
  readonly assigned: AssignedDomains;
  /** The flavors of the pod set's group. One of them has the topology. */
  readonly flavors: readonly string[];
}

export const storedAdmission = ({ status }: Workload): Admission =>
  defined(status?.admission, 'A Workload that is being placed has no admission');

export const hasTopologyAssignment = (admission: Admission | undefined): boolean =>
  admission?.podSetAssignments.some(({ topologyAssignment }) => topologyAssignment) ?? false;

/** The counts of `podSets` leave out reclaimable Pods. */
export function placedSetsOf(admission: Admission, podSets: readonly PodSet[]): PlacedSet[] {
  return admission.podSetAssignments.flatMap((assignment) => {
    const podSet = podSets.find(({ name }) => name === assignment.name);
    // The status does not say where completed Pods ran, so a pod set keeps all its domains until the last completes.
    if (!assignment.topologyAssignment || podSet?.count === 0) return [];
    const assigned = readAssignment(assignment.topologyAssignment);
    return { assignment, podSet, assigned, flavors: flavorsFor(assignment, admission, podSets) };
  });
}

/** What an admission takes of nodes. No flavor, Topology or node is read, so a change to those cannot leak usage. */
export function nodeUsageOf(admission: Admission, sized: readonly SizedPodSet[]): NodeUsage {
  const podSets = sized.map(({ podSet }) => podSet);
  return placedSetsOf(admission, podSets).flatMap(({ assignment, podSet, assigned, flavors }) => {
    const size = sized.find((candidate) => candidate.podSet === podSet)?.size ?? recordedSize(assignment, assigned);
    // A host is charged once. A wider leaf is charged under each flavor, of which only one has such a leaf.
    const charged = endsAtHost(assigned.levels) ? [flavors[0] ?? ''] : flavors;
    return charged.map((flavor) => ({ podSet: assignment.name, flavor, assigned, size }));
  });
}

/** What a stored Workload takes of nodes, without LimitRange or RuntimeClass defaults. */
export function storedNodeUsageOf(workload: Workload): NodeUsage {
  if (!hasTopologyAssignment(workload.status?.admission)) return [];
  const sized = essentialPodSets(workload).map((podSet) => ({ podSet, size: podSize(podSet.template.spec) }));
  return nodeUsageOf(storedAdmission(workload), sized);
}

/** The flavors of a pod set and of the rest of its group, since a leader may need no quota. */
export function flavorsFor(assignment: PodSetAssignment, admission: Admission, podSets: readonly PodSet[]): string[] {
  const groupOf = ({ name }: PodSetAssignment): string | undefined =>
    podSets.find((podSet) => podSet.name === name)?.topologyRequest?.podSetGroupName;
  const group = groupOf(assignment);
  const sources = group ? admission.podSetAssignments.filter((other) => groupOf(other) === group) : [assignment];
  return [...new Set(sources.flatMap(({ flavors }) => Object.values(flavors ?? {})))];
}

/** What the Ready admission checks add to a pod set. */
export function updatesFor({ status }: Workload, podSet: string): PodSetUpdate[] {
  const ready = status?.admissionChecks?.filter(({ state }) => state === 'Ready') ?? [];
  return ready.flatMap(({ podSetUpdates = [] }) => podSetUpdates.filter(({ name }) => name === podSet));
}

function recordedSize({ resourceUsage = {} }: PodSetAssignment, { domains }: AssignedDomains): Amounts {
  const pods = BigInt(podCountOf(domains) || 1);
  const shares = Object.entries(resourceUsage).map(([name, total]) => [name, toAmount(name, total) / pods] as const);
  return new Map([...shares, ['pods', 1n]]);
}
