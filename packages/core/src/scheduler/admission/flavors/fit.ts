import type { ClusterQueueSpec } from '@sluice/api';
import { findVictims } from '../preemption/victims.ts';
import type { Charge } from '../../quota/flavor-resources.ts';
import { fits, lender, Overlay } from '../../quota/usage.ts';
import type { Hearing } from '../nominate.ts';

/** How an amount can be had, from the best way to none. */
export const Grade = { Fit: 0, Reclaim: 1, Preempt: 2, NoCandidates: 3, NoFit: 4 } as const;
export type Grade = (typeof Grade)[keyof typeof Grade];

export interface Mark {
  readonly grade: Grade;
  /** How far up the tree it borrows. */
  readonly level: number;
}

type Fungibility = ClusterQueueSpec['flavorFungibility'];

export const BEST: Mark = { grade: Grade.Fit, level: 0 };
export const NO_FIT: Mark = { grade: Grade.NoFit, level: 0 };

export function markOf(hearing: Hearing, charge: Charge): Mark {
  const { queue, usage } = hearing;
  const { pair, amount } = charge;
  const cell = queue.node.cell(pair);
  if (amount > cell.reach) return NO_FIT;
  const source = lender(usage, cell, amount);
  if (fits(usage, cell, amount)) return { grade: Grade.Fit, level: source.height };

  const isOutOfBounds = amount > cell.quota.nominal && !source.parent && !mayPreemptToBorrow(hearing);
  if (isOutOfBounds && queue.spec.preemption.withinClusterQueue === 'Never') return NO_FIT;
  const victims = findVictims(hearing, { request: [charge], contested: [pair] });
  if (victims.length === 0) return isOutOfBounds ? NO_FIT : { grade: Grade.NoCandidates, level: source.height };

  const without = new Overlay(usage);
  for (const { holder } of victims) without.remove(holder.holding.queue.node, holder.holding.charges);
  const grade = victims.some(({ holder }) => holder.holding.queue === queue) ? Grade.Preempt : Grade.Reclaim;
  return { grade, level: lender(without, cell, amount).height };
}

function mayPreemptToBorrow({ queue, options }: Hearing): boolean {
  const { borrowWithinCohort, reclaimWithinCohort } = queue.spec.preemption;
  return (
    borrowWithinCohort.policy !== 'Never' || (options.fairSharing !== undefined && reclaimWithinCohort !== 'Never')
  );
}

export function isBetter(a: Mark, b: Mark, { preference }: Fungibility): boolean {
  const [byGrade, byLevel] = [a.grade - b.grade, a.level - b.level];
  const bothWork = a.grade < Grade.NoCandidates && b.grade < Grade.NoCandidates;
  return (bothWork && preference === 'PreemptionOverBorrowing' ? byLevel || byGrade : byGrade || byLevel) < 0;
}

export function stopsScan({ grade, level }: Mark, { whenCanBorrow, whenCanPreempt }: Fungibility): boolean {
  const isGoodEnough = grade === Grade.Fit || (grade < Grade.NoCandidates && whenCanPreempt === 'MayStopSearch');
  return isGoodEnough && (level === 0 || whenCanBorrow === 'MayStopSearch');
}
