// What the QueuePolicies above a ClusterQueue add up to, and what follows for its Workloads. Times are in milliseconds.
import { durationOf, type QueuePolicy, type QueuePolicySpec } from '@sluice/api';
import type { WorkloadInfo, ReservedWorkload } from './workload-info.ts';
import type { ClusterQueueState } from './cluster-queue.ts';
import type { Verdict } from './waiting-reasons.ts';

export interface SpentBudget {
  readonly policy: string;
  readonly resource: string;
  readonly until: number;
}

export interface Rules {
  /** The policy that has switched backfill on. */
  readonly backfillBy?: string;
  /** A run whose limit is not recorded has this one if it was admitted at `since` or later. */
  readonly defaultRuntime?: { readonly limit: number; readonly since: number };
  readonly maxRuntime?: { readonly limit: number; readonly policy: string };
  readonly minRuntimeWithinQueue?: number;
  readonly minRuntimeReclaim?: number;
  /** The policies that have a budget. */
  readonly budgets: readonly string[];
  readonly spent: readonly SpentBudget[];
}

export const NO_RULES: Rules = { budgets: [], spent: [] };

export const createdAt = ({ metadata }: QueuePolicy): number => Date.parse(metadata.creationTimestamp ?? '') || 0;

export const reservedIn = ({ reserved }: ClusterQueueState): IteratorObject<ReservedWorkload> =>
  reserved.values().flatMap((equals) => equals);

/** The first of the policies that states a duration, with that duration. */
export function nearestSpan(
  policies: readonly QueuePolicy[],
  read: (spec: QueuePolicySpec) => string | undefined,
): { readonly span: number; readonly policy: QueuePolicy } | undefined {
  const policy = policies.find(({ spec }) => read(spec) !== undefined);
  return policy && { span: durationOf(read(policy.spec)!) ?? 0, policy };
}

/** `policies` are those on the queue's path, the nearest first. */
export function rulesOf(policies: readonly QueuePolicy[], spent: readonly SpentBudget[]): Rules {
  if (policies.length === 0) return NO_RULES;
  const backfill = policies.find(({ spec }) => spec.backfill !== undefined);
  const max = nearestSpan(policies, ({ runtime }) => runtime?.max);
  const fallback = nearestSpan(policies, ({ runtime }) => runtime?.default) ?? max;
  return {
    backfillBy: backfill?.spec.backfill ? backfill.metadata.name : undefined,
    defaultRuntime: fallback && {
      limit: Math.min(fallback.span, max?.span ?? Infinity),
      // A policy has no status until a manager has applied it, so no run so far can have started under it.
      since: fallback.policy.status ? createdAt(fallback.policy) : Infinity,
    },
    maxRuntime: max && { limit: max.span, policy: max.policy.metadata.name },
    minRuntimeWithinQueue: nearestSpan(policies, ({ minRuntime }) => minRuntime?.withinQueue)?.span,
    minRuntimeReclaim: nearestSpan(policies, ({ minRuntime }) => minRuntime?.reclaim)?.span,
    budgets: policies.filter(({ spec }) => spec.budget).map(({ metadata }) => metadata.name),
    spent,
  };
}

/** Its own time limit, or else the default that its run started or would start with. It counts over all its runs. */
export function timeLimitOf({ facts, queue }: WorkloadInfo): number | undefined {
  const { timeLimit = facts.recordedLimit, admittedAt = Infinity } = facts;
  if (timeLimit !== undefined) return timeLimit < Infinity ? timeLimit : undefined;
  const fallback = queue?.rules.defaultRuntime;
  return fallback && admittedAt >= fallback.since ? fallback.limit : undefined;
}

/** The longest that its present or next run can take. */
export const timeLeftOf = (workload: WorkloadInfo): number =>
  (timeLimitOf(workload) ?? Infinity) - workload.facts.timeUsed;

/** The clock of one that waits for admission checks has not begun to run, so its reservation has to stand in. */
export const startOf = ({ facts, quota }: ReservedWorkload): number => facts.admittedAt ?? quota.since;

/** When it is due to give its quota back. An evicted one is overdue, and no limit ends the Pods that a job left behind. */
export function endOf(holder: ReservedWorkload): number {
  if (holder.isEvicted) return startOf(holder);
  return holder.facts.hasEnded ? Infinity : startOf(holder) + timeLeftOf(holder);
}

/** The rule that keeps a Workload out of line, if any does. */
export function policyBarrierOf({ facts, shape }: WorkloadInfo, { maxRuntime, spent }: Rules): Verdict | undefined {
  if (maxRuntime && (facts.timeLimit ?? 0) > maxRuntime.limit) return { kind: 'overMaxRuntime', ...maxRuntime };
  const budget = spent.find(
    ({ resource }) => resource === 'pods' || shape.podSetInfos.some(({ perPod }) => perPod.get(resource)),
  );
  return budget && { kind: 'budgetSpent', ...budget };
}
