// What a stored admission says about places.
import {
  toAmount,
  type Admission,
  type PodSet,
  type PodSetAssignment,
  type PodSetUpdate,
  type Workload,
} from '@sluice/api';
import type { Amounts } from '../../base/amounts.ts';
import { essentialPodSets, podSize } from '../../base/requests/pod-sets.ts';
import { endsAtHost, readAssignment, type AssignedDomains } from './assignment.ts';
import type { NodeUsage } from './nodes/usage.ts';

export interface SizedPodSet {
  readonly podSet: PodSet;
  /** What one of its Pods takes of a node. */
  readonly size: Amounts;
}

/** A pod set that has its places and still needs them. */
export interface PlacedSet {
  readonly assignment: PodSetAssignment;
  /** Undefined if the Workload's pod sets cannot be read. */
  readonly podSet: PodSet | undefined;
  readonly assigned: AssignedDomains;
  /** One of these has the topology. */
  readonly flavors: readonly string[];
}

export const hasTopologyAssignment = (admission: Admission | undefined): boolean =>
  admission?.podSetAssignments.some(({ topologyAssignment }) => topologyAssignment) ?? false;

/** The counts of `podSets` leave out reclaimable Pods. */
export function placedSetsOf(admission: Admission, podSets: readonly PodSet[]): PlacedSet[] {
  return admission.podSetAssignments.flatMap((assignment) => {
    const podSet = podSets.find(({ name }) => name === assignment.name);
    // Nothing tells which slots the ended Pods had, so a pod set keeps all its places until its last Pod has completed.
    if (!assignment.topologyAssignment || podSet?.count === 0) return [];
    const assigned = readAssignment(assignment.topologyAssignment);
    return { assignment, podSet, assigned, flavors: flavorsFor(assignment, admission, podSets) };
  });
}

/** The room that an admission takes. It needs no flavor, Topology or node, so none of those can make it forget or leak. */
export function nodeUsageOf(admission: Admission, sized: readonly SizedPodSet[]): NodeUsage {
  return placedSetsOf(
    admission,
    sized.map(({ podSet }) => podSet),
  ).flatMap(({ assignment, podSet, assigned, flavors }) => {
    const size = sized.find((candidate) => candidate.podSet === podSet)?.size ?? recordedSize(assignment, assigned);
    // A host is charged once. A wider leaf is charged under each flavor, of which only one has such a leaf.
    const payers = endsAtHost(assigned.levels) ? [flavors[0] ?? ''] : flavors;
    return payers.map((flavor) => ({ podSet: assignment.name, flavor, assigned, size }));
  });
}

/** The room that a stored Workload's admission names, without the cluster's defaults for its Pods. */
export function storedNodeUsageOf(workload: Workload): NodeUsage {
  const admission = workload.status?.admission;
  if (!admission || !hasTopologyAssignment(admission)) return [];
  return nodeUsageOf(
    admission,
    essentialPodSets(workload).map((podSet) => ({ podSet, size: podSize(podSet.template.spec) })),
  );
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
  const pods = BigInt(domains.reduce((sum, { count }) => sum + count, 0) || 1);
  const shares = Object.entries(resourceUsage).map(([name, total]) => [name, toAmount(name, total) / pods] as const);
  return new Map([...shares, ['pods', 1n]]);
}
