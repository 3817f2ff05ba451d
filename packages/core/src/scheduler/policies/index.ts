import { backfill } from './backfill/index.ts';
import { budgets } from './budgets/index.ts';
import { concurrentAdmission } from './concurrent-admission/index.ts';
import { dependencies } from './dependencies/index.ts';
import { minRuntime } from './min-runtime/index.ts';
import { perUser } from './per-user/index.ts';
import { preemptionRules } from './preemption-rules/index.ts';
import { shareHistory } from './share-history/index.ts';
import { timeLimits } from './time-limits/index.ts';
import { windows } from './windows/index.ts';

/**
 * Every policy. Where two would give a verdict, the earlier one's is shown. `../model/policy.ts` describes the hooks.
 * Each names its verdict with an interface, so that the built declarations import its file, and with it its `declare module`.
 */
export const POLICIES = [
  timeLimits,
  perUser,
  dependencies,
  budgets,
  minRuntime,
  windows,
  backfill,
  shareHistory,
  preemptionRules,
  concurrentAdmission,
] as const;
