import type { Policies } from '../policies/policies.ts';
import { actualUsage } from '../quota/usage.ts';
import type { Entry } from './entry.ts';
import type { Filing } from './filing.ts';
import type { Hearing } from './hearing.ts';
import type { Journal } from './journal.ts';
import type { Lodging } from './lodging.ts';
import type { SchedulerOptions } from './options.ts';
import type { Queue } from './queue.ts';
import type { Roster } from './roster.ts';

/** The parts of the scheduler that judging and committing work with. */
export interface Workbench {
  readonly options: SchedulerOptions;
  readonly filing: Filing;
  readonly roster: Roster;
  readonly journal: Journal;
  readonly lodging: Lodging;
  readonly policies: Policies;
}

/** A hearing against things as they are. */
export function hearingOf(entry: Entry, queue: Queue, bench: Workbench, now: number): Hearing {
  const { options, filing, lodging, policies } = bench;
  const { ground, precedents } = lodging;
  const predecessor = filing.predecessorOf(entry, queue);
  const hearing = { entry, queue, usage: actualUsage, ground, precedents, options, predecessor, now };
  if (queue.rules.budgets.length === 0) return hearing;
  return { ...hearing, overBudget: (counts, victims) => policies.commitments.verdictOn(hearing, counts, victims) };
}
