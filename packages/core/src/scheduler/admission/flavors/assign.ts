import { defined, formatAmount, type Admission, type PodSetAssignment } from '@sluice/api';
import { addTo, larger } from '../../../base/amounts.ts';
import type { AdmissionAttempt, Assignment, ScanStarts } from '../../model/attempt.ts';
import type { QueueFlavor } from '../../model/cluster-queue.ts';
import type { FitFailure, Obstacle } from '../../model/fit-failure.ts';
import type { PodSetInfo } from '../../model/shapes.ts';
import type { Verdict } from '../../model/waiting-reasons.ts';
import type { PodSetQuota } from '../../model/workload-info.ts';
import type { Charge, FlavorResource } from '../../quota/flavor-resources.ts';
import { writeAssignment } from '../../topology/assignment.ts';
import { isOpenTo } from './eligibility.ts';
import { chargesIn, needsOf } from './needs.ts';
import { scan } from './scan.ts';

export type FlavorResult = { readonly next: ScanStarts } & (
  | { readonly assignment: Assignment }
  | { readonly verdict: Verdict }
);

const LARGEST_RECORDABLE = 2n ** 63n - 1n;

/** Gives each group of pod sets in turn a flavor from each resource group that it requests from. */
export function assignFlavors(
  attempt: AdmissionAttempt,
  starts: ScanStarts,
  countOf: (info: PodSetInfo) => number,
): FlavorResult {
  const { workload, queue, options } = attempt;
  const taken = new Map<FlavorResource, bigint>();
  const podSets: PodSetQuota[] = [];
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
    const needs = needsOf(group, countOf, queue, options);
    if ('uncovered' in needs) return refuse([{ kind: 'uncovered', resource: needs.uncovered }]);

    const held = chargesOf(
      group,
      attempt.predecessor?.quota.podSets.filter(({ count }) => count > 0 || !workload.facts.mayChangeFlavor),
    );
    const withEarlier = (own: Charge): Charge => ({
      flavorResource: own.flavorResource,
      amount: (taken.get(own.flavorResource) ?? 0n) + growth(own, held),
    });
    // A slice keeps the flavors of the one that it replaces.
    const allows = (flavor: QueueFlavor): boolean =>
      (attempt.chosenFlavors?.[next.length] ?? flavor) === flavor &&
      isOpenTo(workload, flavor) &&
      held.every(({ flavorResource: old }) => (flavor.flavorResources.get(old.resource) ?? old) === old);
    const chosen = new Map<string, FlavorResource>();
    for (const request of needs.byGroup) {
      const result = scan(attempt, request, { group, from: starts[next.length] ?? 0, withEarlier, allows });
      next.push(result.next);
      if (!result.taken) return refuse(result.obstacles);
      level = Math.max(level, result.taken.level);
      for (const flavorResource of result.taken.contested) contested.add(flavorResource);
      if (result.taken.contested.length > 0) fitFailure ??= failureOf(result.obstacles);
      for (const charge of chargesIn(result.taken.flavor, request.amounts)) {
        chosen.set(charge.flavorResource.resource, charge.flavorResource);
        addTo(taken, charge.flavorResource, growth(charge, held));
      }
    }

    for (const { info, count, amounts } of needs.byPodSet) {
      const { name } = info.podSet;
      const charges = [...amounts].map(([resource, amount]) => ({
        flavorResource: defined(chosen.get(resource), 'A covered resource is in no resource group'),
        amount,
      }));
      const resource = charges.find(({ amount }) => amount > LARGEST_RECORDABLE)?.flavorResource.resource;
      if (resource) return { next: [], verdict: { kind: 'unrecordable', podSet: name, resource } };
      podSets[workload.shape.podSetInfos.indexOf(info)] = { name, count, charges };
    }
  }

  const request = [...taken].map(([flavorResource, amount]) => ({ flavorResource, amount }));
  return { next, assignment: { podSets, request, level, contested: [...contested], fitFailure } };
}

function chargesOf(group: readonly PodSetInfo[], podSets: readonly PodSetQuota[] = []): Charge[] {
  return podSets
    .filter(({ name }) => group.some(({ podSet }) => podSet.name === name))
    .flatMap(({ charges }) => charges);
}

/** A slice that replaces another needs only what that one does not hold. */
function growth({ flavorResource, amount }: Charge, held: readonly Charge[]): bigint {
  return held.reduce(
    (rest, charge) => (charge.flavorResource === flavorResource ? larger(0n, rest - charge.amount) : rest),
    amount,
  );
}

/** The assignment as a Workload's `status.admission` records it. */
export function admissionOf(clusterQueue: string, { podSets, topology }: Assignment): Admission {
  const records = podSets.map(recordOf);
  if (!topology) return { clusterQueue, podSetAssignments: records };
  const placements = topology.merge?.(topology.taken) ?? topology.taken;
  const withNodes = (record: PodSetAssignment): PodSetAssignment => {
    if (topology.delayed.includes(record.name)) return { ...record, delayedTopologyRequest: 'Pending' };
    const assigned = placements.find(({ podSet }) => podSet === record.name)?.assigned;
    return assigned ? { ...record, topologyAssignment: writeAssignment(assigned) } : record;
  };
  return { clusterQueue, podSetAssignments: records.map(withNodes) };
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
