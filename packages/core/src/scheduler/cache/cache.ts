import type { Policies } from './policy-cache.ts';
import { actualUsage } from '../quota/usage.ts';
import type { Entry } from '../model/workload-info.ts';
import type { Filing } from './workload-index.ts';
import type { Hearing } from '../admission/nominate.ts';
import type { Journal } from './change-log.ts';
import type { Lodging } from './topology-cache.ts';
import type { SchedulerOptions } from '../model/options.ts';
import type { Queue } from '../model/cluster-queue.ts';
import type { Roster } from './workload-cache.ts';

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
