// QueuePolicy `budget`: the queues under a policy may use so many resource-hours in a day, a week or a month.
import { timestamp, withCondition, type QueuePolicy } from '@sluice/api';
import { sameJson, unlessEmpty } from '../../../base/json.ts';
import type { AdmissionAttempt, Victim } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import type {
  CycleHooks,
  ExtensionLimit,
  Policy,
  PolicyHooks,
  PolicyHost,
  PolicyReport,
  QueueSettings,
  WorkloadChange,
} from '../../model/policy.ts';
import { timeLeftOf } from '../../model/time-limit.ts';
import type { Verdict } from '../../model/waiting-reasons.ts';
import type { ReservedWorkload, WorkloadInfo } from '../../model/workload-info.ts';
import { Commitments, type OverBudget } from './commitments.ts';
import { Spending } from './spending.ts';

declare module '../../model/policy.ts' {
  interface QueueSettings {
    /** The names of the QueuePolicies that have a budget. Absent if there is none. */
    readonly budgets?: readonly string[];
    readonly spentBudgets?: readonly SpentBudget[];
  }
}

declare module '../../model/waiting-reasons.ts' {
  interface VerdictData {
    budgetSpent: SpentBudget;
    overBudget: OverBudget;
  }
}

export interface SpentBudget {
  readonly kind: 'budgetSpent';
  readonly policy: string;
  readonly resource: string;
  readonly until: number;
}

export const budgets: Policy<SpentBudget | OverBudget> = {
  reasons: {
    budgetSpent: {
      reason: 'BudgetSpent',
      message: (v) => `The ${v.resource} budget of QueuePolicy ${v.policy} is spent until ${timestamp(v.until)}`,
      wakesOn: ['timer'],
    },
    overBudget: {
      reason: 'WaitingForBudget',
      message: ({ resource, policy, until }) =>
        `The ${resource} budget of QueuePolicy ${policy} does not cover what it may spend until ${timestamp(until)}, beside what running Workloads may`,
      wakesOn: ['timer'],
      blocksNobody: true,
      shown: ({ resource, policy, until }) => [resource, policy, until],
    },
  },
  create: (host) => new Budgets(host),
};

class Budgets implements PolicyHooks {
  readonly #host: PolicyHost;
  readonly #spending: Spending;
  readonly #commitments: Commitments;
  /** By policy. */
  readonly #spent = new Map<string, readonly SpentBudget[]>();
  /** When the next budget runs out or is renewed. */
  #nextChange = Infinity;
  #hasNewStatus = true;

  constructor(host: PolicyHost) {
    this.#host = host;
    this.#spending = new Spending(host.queues, host.workloads);
    this.#commitments = new Commitments(host.queues, this.#spending);
  }

  settingsFrom(policies: readonly QueuePolicy[]): QueueSettings {
    const names = policies.filter(({ spec }) => spec.budget).map(({ metadata }) => metadata.name);
    const spent = names.flatMap((name) => this.#spent.get(name) ?? []);
    return { budgets: unlessEmpty(names), spentBudgets: unlessEmpty(spent) };
  }

  filter({ shape }: WorkloadInfo, { settings }: ClusterQueueState): Verdict | undefined {
    return settings.spentBudgets?.find(
      ({ resource }) => resource === 'pods' || shape.podSetInfos.some(({ perPod }) => perPod.get(resource)),
    );
  }

  /** A budget may cover a short run, and not a longer one of the same shape. */
  classKey(workload: WorkloadInfo, { settings }: ClusterQueueState): string | undefined {
    return settings.budgets && String(timeLeftOf(workload));
  }

  veto(attempt: AdmissionAttempt, podCounts: readonly number[], victims: readonly Victim[]): Verdict | undefined {
    return attempt.queue.settings.budgets && this.#commitments.verdictOn(attempt, podCounts, victims);
  }

  limitsOfExtension(workload: ReservedWorkload, now: number): ExtensionLimit[] {
    return this.#commitments.limitsOfExtension(workload, now);
  }

  beforeCycle(now: number): boolean {
    if (this.#hasNewStatus || this.#spending.isEmpty) this.#spending.prune();
    this.#hasNewStatus = false;
    this.#nextChange = Infinity;
    let hasChanged = false;
    for (const policy of this.#spending.budgets) {
      const meter = this.#spending.meterOf(policy, now);
      const until = meter.period.end;
      const spent = meter.exhausted(now).map((resource) => ({ kind: 'budgetSpent', policy, resource, until }) as const);
      hasChanged ||= !sameJson(spent, this.#spent.get(policy) ?? []);
      this.#spent.set(policy, spent);
      this.#nextChange = Math.min(this.#nextChange, meter.nextChange(now));
    }
    return hasChanged;
  }

  startCycle(_: unknown, now: number): CycleHooks | undefined {
    if (this.#spending.isEmpty) return undefined;
    return {
      keepsInadmissible: (queue) => {
        if (!queue.settings.budgets) return undefined;
        const fitsAt = this.#commitments.stillOver(queue, now);
        return ({ first, verdict }) => {
          const time = verdict?.kind === 'overBudget' ? fitsAt(first, verdict) : undefined;
          if (time !== undefined) this.#host.retry(queue, time);
          return time !== undefined;
        };
      },
    };
  }

  onRejected({ queue }: AdmissionAttempt, verdict: Verdict): undefined {
    // Near the end of the period a Workload can spend less in it, and then fits.
    if (verdict.kind === 'overBudget') this.#host.retry(queue, verdict.until - verdict.affordable);
  }

  wakeAt(): number {
    return this.#nextChange;
  }

  onUsage(workload: ReservedWorkload, sign: 1 | -1): void {
    this.#commitments.count(workload, sign);
  }

  onWorkload(change: WorkloadChange, now: number): void {
    this.#spending.note(change, now);
  }

  onQueuePolicy(name: string, object: QueuePolicy | undefined, now: number): void {
    if (!object?.spec.budget) {
      this.#spent.delete(name);
      this.#commitments.forget(name);
    }
    this.#spending.setPolicy(name, object, now);
    this.#hasNewStatus = true;
  }

  onTreeRebuilt(): void {
    this.#spending.reset();
  }

  report({ metadata, spec }: QueuePolicy, report: PolicyReport, now: number): PolicyReport {
    const { status } = report;
    if (!spec.budget) {
      const conditions = status.conditions?.filter(({ type }) => type !== 'BudgetSpent');
      return { ...report, status: { ...status, conditions } };
    }
    const meter = this.#spending.meterOf(metadata.name, now);
    const [exhausted, budget] = [meter.exhausted(now), meter.status(now)];
    const [holds, reason, message] =
      exhausted.length > 0
        ? (['True', 'Spent', `No ${exhausted.join(' or ')} is left until ${timestamp(meter.period.end)}`] as const)
        : (['False', 'Available', `The budget is not spent, counting since ${budget.countedSince}`] as const);
    const spent = { type: 'BudgetSpent', status: holds, reason, message, observedGeneration: metadata.generation };
    return {
      status: { ...status, budget, conditions: withCondition(status.conditions, spent, now) },
      hasUncountedRuns: this.#spending.hasUncounted(metadata.name),
    };
  }
}
