// A parked batch sleeps while a cheap test shows that judging it again would be in vain.
import { ruledOutBy } from './flavors/eligibility.ts';
import { needsOf } from './flavors/needs.ts';
import { mayFindVictims } from './preemption/candidates.ts';
import type { Charge, FlavorResource } from '../quota/flavor-resources.ts';
import { actualUsage, fits, free } from '../quota/usage.ts';
import type { WorkloadInfo } from '../model/workload-info.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { ClusterQueueState } from '../model/cluster-queue.ts';
import type { EquivalenceClass } from '../model/pending-queue.ts';

/** An amount that is not free for a Workload of this priority, and that it cannot preempt for. */
export interface Blocker extends Charge {
  readonly priority: number;
}

/**
 * At least one of these must lift. With none, only a change of settings can help.
 * Undefined means that any change of usage might.
 */
export type Blockers = readonly Blocker[] | undefined;

/** Looks for pod sets that lack something in every flavor, even alone and at their smallest. */
export function blockersOf(
  { shape, facts }: WorkloadInfo,
  queue: ClusterQueueState,
  options: SchedulerOptions,
): Blockers {
  if (shape.refusals.length > 0) return [];
  const { replaces, priority } = facts;
  if (replaces) return undefined;
  for (const group of shape.podSetGroups) {
    const smallest = group.map(({ podSet: { count, minCount = count } }) => Math.min(count, minCount));
    const needs = needsOf(group, smallest, queue, options);
    if ('uncovered' in needs) {
      if (smallest.every((count) => count > 0)) return [];
      continue;
    }
    for (const { flavors, amounts } of needs.byGroup) {
      const shortages = flavors
        .filter((queueFlavor) => !ruledOutBy(queueFlavor, group, queue, options))
        .map(({ flavorResources }) =>
          amounts.map(([resource, amount]) => ({ flavorResource: flavorResources.get(resource)!, amount, priority })),
        )
        .filter((charges) =>
          charges.every(({ flavorResource, amount }) => amount <= queue.node.cell(flavorResource).maxAvailable),
        )
        .map((charges) =>
          charges.find(({ flavorResource, amount }) => !fits(actualUsage, queue.node.cell(flavorResource), amount)),
        );
      if (shortages.every((shortage) => shortage !== undefined)) return shortages;
    }
  }
  return undefined;
}

export type LiftTest = (blocker: Blocker) => boolean;

/** Whether a batch was woken for quota that others have taken since. */
export function isBlockedAgain({ blockers, verdict }: EquivalenceClass, isLifted: LiftTest): boolean {
  return blockers !== undefined && verdict !== undefined && !blockers.some(isLifted);
}

/** Which blockers the current usage lifts in a queue. It works nothing out until it is asked, and holds until usage changes. */
export function liftedIn(queue: ClusterQueueState): LiftTest {
  let lastAsked: FlavorResource | undefined;
  let room = 0n;
  let available: Map<FlavorResource, bigint> | undefined;
  let mayPreempt: ReturnType<typeof mayFindVictims> | undefined;
  return ({ flavorResource, amount, priority }) => {
    if (flavorResource !== lastAsked) {
      if (lastAsked) (available ??= new Map()).set(lastAsked, room);
      [lastAsked, room] = [
        flavorResource,
        available?.get(flavorResource) ?? free(actualUsage, queue.node.cell(flavorResource)),
      ];
    }
    return amount <= room || (mayPreempt ??= mayFindVictims(queue))(priority, flavorResource);
  };
}
