// An inadmissible Workload is not tried again while a cheap test shows that it would fail.
import type { AdmissionAttempt } from '../model/attempt.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { Blockers, LiftTest } from '../model/pending-queue.ts';
import { smallestCountOf } from '../model/shapes.ts';
import type { FlavorResource } from '../quota/flavor-resources.ts';
import { actualUsage, exceedsMax, fits, free } from '../quota/usage.ts';
import { ruledOutBy } from './flavors/eligibility.ts';
import { chargesIn, needsOf } from './flavors/needs.ts';
import { mayFindVictims } from './preemption/candidates.ts';

/** Looks for pod sets that lack something in every flavor, even alone and at their smallest. */
export function blockersOf({ workload: { shape, facts }, queue, options }: AdmissionAttempt): Blockers {
  if (shape.errors.length > 0) return [];
  if (facts.replaces) return undefined;
  for (const group of shape.podSetGroups) {
    const needs = needsOf(group, smallestCountOf, queue, options);
    if ('uncovered' in needs) {
      if (group.every((info) => smallestCountOf(info) > 0)) return [];
      continue;
    }
    for (const { flavors, amounts } of needs.byGroup) {
      const shortages = flavors
        .filter((flavor) => !ruledOutBy(flavor, group, queue, options))
        .map((flavor) => chargesIn(flavor, amounts))
        .filter((charges) => !charges.some((charge) => exceedsMax(queue.node, charge)))
        .map((charges) => charges.find((charge) => !fits(actualUsage, queue.node, charge)));
      if (shortages.every((shortage) => shortage !== undefined))
        return shortages.map(({ flavorResource, amount }) => ({ flavorResource, amount, priority: facts.priority }));
    }
  }
  return undefined;
}

/** Which blockers the current usage lifts in a queue. It works nothing out until it is asked, and is valid until usage changes. */
export function liftedIn(queue: ClusterQueueState): LiftTest {
  // Most queues are asked about one resource only, and so need no map.
  let last: FlavorResource | undefined;
  let lastFree = 0n;
  let others: Map<FlavorResource, bigint> | undefined;
  let mayPreempt: ReturnType<typeof mayFindVictims> | undefined;
  return ({ flavorResource, amount, priority }) => {
    if (flavorResource !== last) {
      if (last) (others ??= new Map()).set(last, lastFree);
      last = flavorResource;
      lastFree = others?.get(last) ?? free(actualUsage, queue.node.cell(last));
    }
    return amount <= lastFree || (mayPreempt ??= mayFindVictims(queue))(priority, flavorResource);
  };
}
