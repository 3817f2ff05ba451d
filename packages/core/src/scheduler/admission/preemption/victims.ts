import type { AdmissionAttempt } from '../nominate.ts';
import { classicVictims } from './classic.ts';
import type { PreemptionGoal, Victim } from './trial.ts';
import { fairVictims } from './fair.ts';

/** The Workloads that must yield for the claim to fit, or none if no allowed set would do. */
export function findVictims(attempt: AdmissionAttempt, goal: PreemptionGoal): Victim[] {
  if (!attempt.queue.mayPreempt) return [];
  const { fairSharing } = attempt.options;
  return fairSharing ? fairVictims(attempt, goal, fairSharing) : classicVictims(attempt, goal);
}
