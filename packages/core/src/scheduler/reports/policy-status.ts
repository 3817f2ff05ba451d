import { timestamp, withCondition, type QueuePolicy, type QueuePolicyStatus } from '@sluice/api';
import { unlessEmpty } from '../../base/json.ts';
import { attemptFor, type Workbench } from '../cache/cache.ts';
import type { QueueCache } from '../cache/queue-cache.ts';
import type { ActiveCondition } from '../model/standing.ts';
import { reserveStart } from '../policies/backfill/reserved-start.ts';

export interface PolicyReport {
  readonly status: QueuePolicyStatus;
  /** Whether runs have ended that only this scheduler knows of, so that the status should be stored soon. */
  readonly hasUncountedRuns: boolean;
}

export function policyReport(policy: QueuePolicy, queueCache: QueueCache, bench: Workbench, now: number): PolicyReport {
  const { name, generation: observedGeneration } = policy.metadata;
  const { spending, history } = queueCache.policies;
  const meter = spending.meterOf(name, now);
  const exhausted = meter?.exhausted(now) ?? [];
  const budget = meter?.status(now);
  const spent: ActiveCondition =
    exhausted.length > 0
      ? {
          status: 'True',
          reason: 'Spent',
          message: `No ${exhausted.join(' or ')} is left until ${timestamp(meter!.period.end)}`,
        }
      : {
          status: 'False',
          reason: 'Available',
          message: `The budget is not spent, counting since ${budget?.countedSince}`,
        };
  const stated = policy.status?.conditions?.filter(({ type }) => meter || type !== 'BudgetSpent');
  const active = withCondition(
    stated,
    { type: 'Active', ...activityOf(policy, queueCache, bench), observedGeneration },
    now,
  );

  const backfilled = [...queueCache.queues.values()].filter(({ rules }) => rules.backfillBy === name);
  const reservedStarts = backfilled.flatMap((queue) => {
    const { head, time = 0 } = reserveStart(queue, (workload) => attemptFor(workload, queue, bench, now)) ?? {};
    const when = Number.isFinite(time) ? timestamp(time) : undefined;
    return head ? { clusterQueue: queue.name, workload: head.attempt.workload.facts.key, time: when } : [];
  });
  return {
    status: {
      conditions: meter ? withCondition(active, { type: 'BudgetSpent', ...spent, observedGeneration }, now) : active,
      budget,
      history: unlessEmpty(history.statusOf(name)),
      reservedStarts: unlessEmpty(reservedStarts),
    },
    hasUncountedRuns: spending.hasUncounted(name),
  };
}

function activityOf({ spec }: QueuePolicy, { queues, forest }: QueueCache, { options }: Workbench): ActiveCondition {
  const { kind, name } = spec.targetRef;
  if (!(kind === 'Cohort' ? forest.cohorts.get(name) : queues.get(name)?.object)) {
    return { status: 'False', reason: 'TargetNotFound', message: `${kind} ${name} does not exist` };
  }
  if (spec.history && !options.fairSharing) {
    const message = 'history has no effect without fairSharing in the Configuration. The other settings apply';
    return { status: 'False', reason: 'FairSharingDisabled', message };
  }
  return { status: 'True', reason: 'Ready', message: `It applies to ${kind} ${name}` };
}
