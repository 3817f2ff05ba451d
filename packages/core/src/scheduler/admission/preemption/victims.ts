import type { Hearing } from '../nominate.ts';
import { classicVictims } from './classic.ts';
import type { Claim, Victim } from './trial.ts';
import { fairVictims } from './fair.ts';

/** The Workloads that must yield for the claim to fit, or none if no allowed set would do. */
export function findVictims(hearing: Hearing, claim: Claim): Victim[] {
  if (!hearing.queue.mayPreempt) return [];
  const { fairSharing } = hearing.options;
  return fairSharing ? fairVictims(hearing, claim, fairSharing) : classicVictims(hearing, claim);
}
