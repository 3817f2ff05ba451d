// What a stored admission says about places.
import {
  toAmount,
  type Admission,
  type PodSet,
  type PodSetAssignment,
  type PodSetUpdate,
  type Workload,
} from '@sluice/api';
import type { Amounts } from '../requests/amounts.ts';
import type { PodDefaults } from '../requests/pod-requests.ts';
import { endsAtHost, readAssignment, type Layout } from './assignment.ts';
import type { Footprint } from './room/footprint.ts';
import { podSize } from './room/pods.ts';

/** A pod set that has its places and still needs them. */
export interface PlacedSet {
  readonly assignment: PodSetAssignment;
  /** Undefined if the Workload's pod sets cannot be read. */
  readonly podSet: PodSet | undefined;
  readonly layout: Layout;
  /** One of these has the topology. */
  readonly flavors: readonly string[];
}

export const hasPlaces = (admission: Admission | undefined): boolean =>
  admission?.podSetAssignments.some(({ topologyAssignment }) => topologyAssignment) ?? false;

export function placedSetsOf(workload: Workload, admission = workload.status?.admission): PlacedSet[] {
  return (admission?.podSetAssignments ?? []).flatMap((assignment) => {
    const podSet = workload.spec.podSets.find(({ name }) => name === assignment.name);
    if (!assignment.topologyAssignment || (podSet && hasCompleted(workload, podSet))) return [];
    const layout = readAssignment(assignment.topologyAssignment);
    return { assignment, podSet, layout, flavors: flavorsFor(assignment, workload, admission!) };
  });
}

/** The room that an admission takes. It needs no flavor, Topology or node, so none of those can make it forget or leak. */
export function footprintOf(workload: Workload, admission: Admission | undefined, defaults: PodDefaults): Footprint {
  return placedSetsOf(workload, admission).flatMap(({ assignment, podSet, layout, flavors }) => {
    const size = podSet ? podSize(podSet.template.spec, defaults) : recordedSize(assignment, layout);
    // A host is charged once. A wider leaf is charged under each flavor, of which only one has such a leaf.
    const payers = endsAtHost(layout.levels) ? [flavors[0] ?? ''] : flavors;
    return payers.map((flavor) => ({ podSet: assignment.name, flavor, layout, size }));
  });
}

/** A pod set's own flavors or, if it needs no quota, those of its group. */
export function flavorsFor(assignment: PodSetAssignment, { spec }: Workload, admission: Admission): string[] {
  const groupOf = ({ name }: PodSetAssignment): string | undefined =>
    spec.podSets.find((podSet) => podSet.name === name)?.topologyRequest?.podSetGroupName;
  const group = groupOf(assignment);
  const sources = group ? admission.podSetAssignments.filter((other) => groupOf(other) === group) : [assignment];
  return [...new Set(sources.flatMap(({ flavors }) => Object.values(flavors ?? {})))];
}

/** What the Ready admission checks add to a pod set. */
export function updatesFor({ status }: Workload, podSet: string): PodSetUpdate[] {
  const ready = status?.admissionChecks?.filter(({ state }) => state === 'Ready') ?? [];
  return ready.flatMap(({ podSetUpdates = [] }) => podSetUpdates.filter(({ name }) => name === podSet));
}

/** Nothing tells which slots the ended Pods had, so a pod set keeps all its room until the last one has completed. */
function hasCompleted({ status }: Workload, { name, count }: PodSet): boolean {
  return status?.reclaimablePods?.some((done) => done.name === name && done.count >= count && count > 0) ?? false;
}

function recordedSize({ resourceUsage = {} }: PodSetAssignment, { stops }: Layout): Amounts {
  const pods = BigInt(stops.reduce((sum, { count }) => sum + count, 0) || 1);
  const shares = Object.entries(resourceUsage).map(([name, total]) => [name, toAmount(name, total) / pods] as const);
  return new Map([...shares, ['pods', 1n]]);
}
