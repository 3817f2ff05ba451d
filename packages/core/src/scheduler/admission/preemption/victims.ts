import type { AdmissionAttempt, Victim } from '../../model/attempt.ts';
import { classicVictims } from './classic.ts';
import { fairVictims } from './fair.ts';
import type { PreemptionGoal } from './trial.ts';

/** The Workloads that must yield for the goal to be met, or none if no allowed set would do. */
export function findVictims(attempt: AdmissionAttempt, goal: PreemptionGoal): Victim[] {
  if (!attempt.queue.mayPreempt) return [];
  const { fairSharing } = attempt.options;
  return fairSharing ? fairVictims(attempt, goal, fairSharing) : classicVictims(attempt, goal);
}
