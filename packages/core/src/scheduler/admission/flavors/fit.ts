import type { ClusterQueueSpec } from '@sluice/api';
import { usageWithout } from '../../model/allocation.ts';
import type { AdmissionAttempt } from '../../model/attempt.ts';
import type { Charge } from '../../quota/flavor-resources.ts';
import { fits, lender } from '../../quota/usage.ts';
import { findVictims } from '../preemption/victims.ts';

/**
 * How an amount can be had, from the best way to none: it is free; only other queues' Workloads must yield; some of its
 * own queue's must; preemption could free it but may not; nothing could.
 */
export const Mode = { Fit: 0, Reclaim: 1, Preempt: 2, NoCandidates: 3, NoFit: 4 } as const;
export type Mode = (typeof Mode)[keyof typeof Mode];

export interface ResourceFit {
  readonly mode: Mode;
  /** The height of the Cohort that lends it, or 0. */
  readonly level: number;
}

type Fungibility = ClusterQueueSpec['flavorFungibility'];

export const BEST: ResourceFit = { mode: Mode.Fit, level: 0 };
export const NO_FIT: ResourceFit = { mode: Mode.NoFit, level: 0 };

/** Without a choice of flavors there is nothing to rank, so the search for victims is left to the whole Workload. */
export function fitOf(attempt: AdmissionAttempt, charge: Charge, hasChoice: boolean): ResourceFit {
  const { queue, usage } = attempt;
  const { flavorResource, amount } = charge;
  const cell = queue.node.cell(flavorResource);
  if (amount > cell.maxAvailable) return NO_FIT;
  const source = lender(usage, cell, amount);
  if (fits(usage, queue.node, charge)) return { mode: Mode.Fit, level: source.height };

  // It would have to borrow from the root, which its queue may not preempt for.
  const isOutOfBounds = amount > cell.quota.nominal && !source.parent && !mayPreemptToBorrow(attempt);
  if (isOutOfBounds && queue.spec.preemption.withinClusterQueue === 'Never') return NO_FIT;
  const unknown = { mode: Mode.NoCandidates, level: source.height };
  if (!hasChoice && !isOutOfBounds) return unknown;
  const found = findVictims(attempt, { request: [charge], contested: [flavorResource] });
  if (!found) return isOutOfBounds ? NO_FIT : unknown;

  const victims = found.victims.map(({ allocation }) => allocation);
  const mode = victims.some((victim) => victim.queue === queue) ? Mode.Preempt : Mode.Reclaim;
  return { mode, level: lender(usageWithout(usage, victims), cell, amount).height };
}

function mayPreemptToBorrow({ queue, options }: AdmissionAttempt): boolean {
  if (queue.preemptionConfig) return true;
  const { borrowWithinCohort, reclaimWithinCohort } = queue.spec.preemption;
  return (
    borrowWithinCohort.policy !== 'Never' || (options.fairSharing !== undefined && reclaimWithinCohort !== 'Never')
  );
}

export function isBetter(a: ResourceFit, b: ResourceFit, { preference }: Fungibility): boolean {
  const [byMode, byLevel] = [a.mode - b.mode, a.level - b.level];
  const bothWork = a.mode < Mode.NoCandidates && b.mode < Mode.NoCandidates;
  return (bothWork && preference === 'PreemptionOverBorrowing' ? byLevel || byMode : byMode || byLevel) < 0;
}

export function stopsScan({ mode, level }: ResourceFit, { whenCanBorrow, whenCanPreempt }: Fungibility): boolean {
  const isGoodEnough = mode === Mode.Fit || (mode < Mode.NoCandidates && whenCanPreempt === 'MayStopSearch');
  return isGoodEnough && (level === 0 || whenCanBorrow === 'MayStopSearch');
}
