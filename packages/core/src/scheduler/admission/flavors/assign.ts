import { formatAmount, type Admission, type PodSetAssignment } from '@sluice/api';
import type { Charge, FlavorResource } from '../../quota/flavor-resources.ts';
import { addTo, larger } from '../../../base/amounts.ts';
import type { PodSetInfo } from '../../model/shapes.ts';
import type { PodSetQuota } from '../../model/workload-info.ts';
import type { AdmissionAttempt } from '../nominate.ts';
import type { QueueFlavor } from '../../model/cluster-queue.ts';
import type { Verdict } from '../../model/waiting-reasons.ts';
import { writeAssignment } from '../../topology/assignment.ts';
import type { FitFailure, Obstacle } from '../../model/fit-failure.ts';
import { needsOf } from './needs.ts';
import { scan } from './scan.ts';
import type { TopologyPlan } from '../placement.ts';

/** The flavors of every pod set of a Workload. */
export interface Assignment {
  /** In the order of the spec. */
  readonly podSets: readonly PodSetQuota[];
  /** What it adds to its ClusterQueue's usage. */
  readonly request: readonly Charge[];
  readonly level: number;
  /** The pairs that it can have only by preempting. */
  readonly contested: readonly FlavorResource[];
  /** Why it does not fit as things are. It has none if it does. */
  readonly fitFailure?: FitFailure;
  /** It has none unless a flavor has a topology. */
  readonly topology?: TopologyPlan;
}

/** For each scan of an attempt, in order, the index of the flavor at which it starts. */
export type ScanStarts = readonly number[];

export type FlavorResult = { readonly next: ScanStarts } & (
  | { readonly assignment: Assignment }
  | { readonly verdict: Verdict }
);

const LARGEST_RECORDABLE = 2n ** 63n - 1n;

/** Gives each gang in turn a flavor from each resource group that it draws on. */
export function assignFlavors(
  attempt: AdmissionAttempt,
  starts: ScanStarts,
  countOf: (info: PodSetInfo) => number,
): FlavorResult {
  const { workload, queue, options } = attempt;
  const taken = new Map<FlavorResource, bigint>();
  const podSets = new Map<PodSetInfo, PodSetQuota>();
  const contested = new Set<FlavorResource>();
  const next: number[] = [];
  let level = 0;
  let fitFailure: FitFailure | undefined;

  for (const group of workload.shape.podSetGroups) {
    const failureOf = (obstacles: readonly Obstacle[]): FitFailure => ({
      podSets: group.map(({ podSet }) => podSet.name),
      obstacles,
    });
    const refuse = (obstacles: readonly Obstacle[]): FlavorResult => ({
      next,
      verdict: { kind: 'doesNotFit', fitFailure: failureOf(obstacles) },
    });
    const counts = group.map(countOf);
    const needs = needsOf(group, counts, queue, options);
    if ('uncovered' in needs) return refuse([{ kind: 'uncovered', resource: needs.uncovered }]);

    const held = chargesOf(group, attempt.predecessor?.quota.podSets);
    const pinned = attempt.pinnedTo ? chargesOf(group, attempt.pinnedTo) : held;
    const amountOf = (flavorResource: FlavorResource, own: bigint): bigint =>
      (taken.get(flavorResource) ?? 0n) + growth(flavorResource, own, held);
    const allows = (queueFlavor: QueueFlavor): boolean =>
      pinned.every(
        ({ flavorResource }) =>
          (queueFlavor.flavorResources.get(flavorResource.resource) ?? flavorResource) === flavorResource,
      ) &&
      !attempt.skippedFlavors?.some(
        ({ flavor, podSets }) =>
          flavor === queueFlavor.object.metadata.name && group.some(({ podSet }) => podSets.includes(podSet.name)),
      );
    const chosen = new Map<string, FlavorResource>();
    for (const groupRequest of needs.byGroup) {
      const result = scan(attempt, groupRequest, { group, from: starts[next.length] ?? 0, amountOf, allows });
      next.push(result.next);
      if (!result.taken) return refuse(result.obstacles);
      level = Math.max(level, result.taken.level);
      for (const flavorResource of result.taken.contested) contested.add(flavorResource);
      if (result.taken.contested.length > 0) fitFailure ??= failureOf(result.obstacles);
      for (const [resource, amount] of groupRequest.amounts) {
        const flavorResource = result.taken.queueFlavor.flavorResources.get(resource)!;
        chosen.set(resource, flavorResource);
        addTo(taken, flavorResource, growth(flavorResource, amount, held));
      }
    }

    for (const [index, info] of group.entries()) {
      const { name } = info.podSet;
      const charges = [...needs.byPodSet[index]!].map(([resource, amount]) => ({
        flavorResource: chosen.get(resource)!,
        amount,
      }));
      const huge = charges.find(({ amount }) => amount > LARGEST_RECORDABLE);
      if (huge)
        return { next: [], verdict: { kind: 'unrecordable', podSet: name, resource: huge.flavorResource.resource } };
      podSets.set(info, { name, count: counts[index]!, charges });
    }
  }

  const assignment: Assignment = {
    podSets: workload.shape.podSetInfos.map((info) => podSets.get(info)!),
    request: [...taken].map(([flavorResource, amount]) => ({ flavorResource, amount })),
    level,
    contested: [...contested],
    fitFailure,
  };
  return { next, assignment };
}

function chargesOf(group: readonly PodSetInfo[], podSets: readonly PodSetQuota[] = []): Charge[] {
  return podSets
    .filter(({ name }) => group.some(({ podSet }) => podSet.name === name))
    .flatMap(({ charges }) => charges);
}

/** A slice that replaces another needs only what that one does not hold. */
function growth(flavorResource: FlavorResource, amount: bigint, held: readonly Charge[]): bigint {
  return held.reduce(
    (rest, charge) => (charge.flavorResource === flavorResource ? larger(0n, rest - charge.amount) : rest),
    amount,
  );
}

export function admissionOf(clusterQueue: string, { podSets, topology }: Assignment): Admission {
  const records = podSets.map(recordOf);
  if (!topology) return { clusterQueue, podSetAssignments: records };
  const placements = topology.merge?.(topology.taken) ?? topology.taken;
  const withPlaces = (record: PodSetAssignment): PodSetAssignment => {
    if (topology.delayed.includes(record.name)) return { ...record, delayedTopologyRequest: 'Pending' };
    const assigned = placements.find(({ podSet }) => podSet === record.name)?.assigned;
    return assigned ? { ...record, topologyAssignment: writeAssignment(assigned) } : record;
  };
  return { clusterQueue, podSetAssignments: records.map(withPlaces) };
}

function recordOf({ name, count, charges }: PodSetQuota): PodSetAssignment {
  if (charges.length === 0) return { name, count };
  const flavors: Record<string, string> = {};
  const resourceUsage: Record<string, string> = {};
  for (const { flavorResource, amount } of charges) {
    flavors[flavorResource.resource] = flavorResource.flavor;
    resourceUsage[flavorResource.resource] = formatAmount(flavorResource.resource, amount);
  }
  return { name, count, flavors, resourceUsage };
}
