// The last part of a victim search, for a queue that names a PreemptionConfig: the candidates that its rules add.
import { trueFirst } from '../../../base/compare.ts';
import { byPreemptionOrder, type Allocation } from '../../model/allocation.ts';
import type { AdmissionAttempt } from '../../model/attempt.ts';
import { byUsage } from '../../model/order.ts';
import { firstAnswer } from '../../model/policies.ts';
import type { Trigger } from '../../model/policy.ts';
import type { Candidates } from './candidates.ts';
import type { PreemptionTrial } from './trial.ts';

const STEPS_TO_SORT = 0.5;

/** Goes on with a trial in which the queue's own settings have not found enough. */
export function takeByRules(
  attempt: AdmissionAttempt,
  trial: PreemptionTrial,
  candidates: Candidates | undefined,
): void {
  const { queue, policies, steps } = attempt;
  if (!queue.preemptionConfig || !candidates) return;
  const order = (a: Allocation, b: Allocation): number =>
    a.stage - b.stage ||
    trueFirst(a.queue !== queue, b.queue !== queue) ||
    (a.queue === queue && queue.pending.sharesByUsage ? byUsage(b.workload, a.workload) : 0) ||
    byPreemptionOrder(a, b);

  const take = (trigger: Trigger): void => {
    if (trial.hasQuota() && trial.hasNodes()) return;
    const selected =
      firstAnswer(policies.extraVictims, (policy) => policy.extraVictims(attempt, trigger, trial.needsNodes)) ?? [];
    const open = selected.filter((allocation) => !trial.has(allocation) && candidates.isOpenToRules(allocation));
    steps.spend(open.length * STEPS_TO_SORT);
    open.sort(order).some((allocation) => trial.remove({ allocation, reason: 'ConfigurablePreemption' }));
  };
  take('Always');
  if (!trial.hasQuota()) take('InsufficientQuota');
  if (trial.hasQuota()) take('QuotaFeasibleAndInsufficientTopology');
}
