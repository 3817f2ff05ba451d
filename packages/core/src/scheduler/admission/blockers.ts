// A parked batch sleeps while a cheap test shows that judging it again would be in vain.
import { ruledOutBy } from './flavors/eligibility.ts';
import { needsOf } from './flavors/needs.ts';
import { mayFindVictims } from './preemption/candidates.ts';
import type { Charge, Pair } from '../quota/flavor-resources.ts';
import { actualUsage, fits, free } from '../quota/usage.ts';
import type { Entry } from '../model/workload-info.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { Queue } from '../model/cluster-queue.ts';
import type { Batch } from '../model/pending-queue.ts';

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
export function blockersOf({ shape, facts }: Entry, queue: Queue, options: SchedulerOptions): Blockers {
  if (shape.refusals.length > 0) return [];
  const { replaces, priority } = facts;
  if (replaces) return undefined;
  for (const gang of shape.gangs) {
    const smallest = gang.map(({ podSet: { count, minCount = count } }) => Math.min(count, minCount));
    const needs = needsOf(gang, smallest, queue, options);
    if ('uncovered' in needs) {
      if (smallest.every((count) => count > 0)) return [];
      continue;
    }
    for (const { offers, amounts } of needs.byGroup) {
      const shortages = offers
        .filter((offer) => !ruledOutBy(offer, gang, queue, options))
        .map(({ pairs }) => amounts.map(([resource, amount]) => ({ pair: pairs.get(resource)!, amount, priority })))
        .filter((charges) => charges.every(({ pair, amount }) => amount <= queue.node.cell(pair).reach))
        .map((charges) => charges.find(({ pair, amount }) => !fits(actualUsage, queue.node.cell(pair), amount)));
      if (shortages.every((shortage) => shortage !== undefined)) return shortages;
    }
  }
  return undefined;
}

export type LiftTest = (blocker: Blocker) => boolean;

/** Whether a batch was woken for quota that others have taken since. */
export function isBlockedAgain({ blockers, verdict }: Batch, isLifted: LiftTest): boolean {
  return blockers !== undefined && verdict !== undefined && !blockers.some(isLifted);
}

/** Which blockers the current usage lifts in a queue. It works nothing out until it is asked, and holds until usage changes. */
export function liftedIn(queue: Queue): LiftTest {
  let lastAsked: Pair | undefined;
  let room = 0n;
  let available: Map<Pair, bigint> | undefined;
  let mayPreempt: ReturnType<typeof mayFindVictims> | undefined;
  return ({ pair, amount, priority }) => {
    if (pair !== lastAsked) {
      if (lastAsked) (available ??= new Map()).set(lastAsked, room);
      [lastAsked, room] = [pair, available?.get(pair) ?? free(actualUsage, queue.node.cell(pair))];
    }
    return amount <= room || (mayPreempt ??= mayFindVictims(queue))(priority, pair);
  };
}
