// The stories' budgets are of CPUs, for a Month.
import { type ClusterQueue, findCondition, isTrue, type Workload } from '@sluice/api';

import { policyOf, timeLimitOf } from './policies.ts';
import { cpusOf, reservedOf, type Objects, sum, within } from './quota.ts';

/** Whether a waiting Workload has a time limit, and may spend more than the running ones leave of the budget. */
export function isOverBudget(objects: Objects, queue: ClusterQueue, workload: Workload): boolean {
  const policy = policyOf(objects, queue);
  if (!policy?.spec.budget || !policy.status?.budget) return false;
  const { countedUntil, spent } = policy.status.budget;
  const now = new Date(countedUntil);
  const periodLeft = (Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1) - now.getTime()) / 1000;
  const limitOf = (one: Workload) => timeLimitOf(objects, queue, one);
  const maySpend = (one: Workload) => {
    const began = isTrue(one, 'Admitted') ? Date.parse(findCondition(one, 'Admitted').lastTransitionTime) : +now;
    const used = (one.status?.accumulatedPastExecutionTimeSeconds ?? 0) + (+now - began) / 1000;
    return (cpusOf([one]) * Math.max(0, Math.min(limitOf(one) - used, periodLeft))) / 3600;
  };
  const queues = objects.list<ClusterQueue>('clusterqueues').filter((one) => policyOf(objects, one));
  const running = queues.flatMap((one) => within(one, reservedOf(objects)));
  const left = Number(policy.spec.budget.hours.cpu) - Number(spent.cpu) - sum(running.map(maySpend));
  return limitOf(workload) < Infinity && maySpend(workload) > left;
}
