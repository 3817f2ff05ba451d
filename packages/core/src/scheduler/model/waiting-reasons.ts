import { describeFieldError, timestamp, type FieldError } from '@sluice/api';
import { describeFitFailure, type FitFailure } from './fit-failure.ts';
import type { OverBudget } from '../policies/budgets/commitments.ts';
import type { SpentBudget } from './time-limit.ts';

/** The keys of Workloads whose run is over, and whose Pods hold quota that another lacks. */
export interface HeldForPods {
  readonly stopping: readonly string[];
  readonly leftOver: readonly string[];
}

/** Why a Workload has no quota. */
export type Verdict =
  | { readonly kind: 'deactivated' }
  | { readonly kind: 'onHold' }
  | { readonly kind: 'localQueueMissing'; readonly localQueue: string }
  | { readonly kind: 'localQueueStopped'; readonly localQueue: string }
  | { readonly kind: 'clusterQueueMissing'; readonly clusterQueue: string }
  | { readonly kind: 'clusterQueueInactive'; readonly clusterQueue: string; readonly cause: string }
  | { readonly kind: 'namespaceNotSelected'; readonly clusterQueue: string; readonly namespace: string }
  | { readonly kind: 'invalidRequests'; readonly refusals: readonly FieldError[] }
  | { readonly kind: 'uncharged'; readonly reason: string; readonly refusals: readonly FieldError[] }
  | { readonly kind: 'admissionGated'; readonly gates: string }
  | { readonly kind: 'doesNotFit'; readonly fitFailure: FitFailure; readonly heldForPods?: HeldForPods }
  | { readonly kind: 'unrecordable'; readonly podSet: string; readonly resource: string }
  | { readonly kind: 'preemptionGated' }
  | { readonly kind: 'awaitingVictims' }
  | { readonly kind: 'quotaBooked' }
  | { readonly kind: 'behindHead'; readonly clusterQueue: string }
  | { readonly kind: 'waitingForPodsReady' }
  | { readonly kind: 'overMaxRuntime'; readonly policy: string; readonly limit: number }
  | ({ readonly kind: 'budgetSpent' } & SpentBudget)
  | OverBudget
  | { readonly kind: 'keptForReservedStart' }
  | { readonly kind: 'awaitingMinRuntime'; readonly workloads: readonly string[]; readonly until: number };

const MOST_NAMED = 5;

function nameVisible(keys: readonly string[], namespace: string | undefined): string {
  const named = keys.filter((key) => !namespace || key.startsWith(`${namespace}/`)).slice(0, MOST_NAMED);
  const rest = keys.length - named.length;
  return [...named, ...(rest > 0 ? [`${rest} other Workload${rest > 1 ? 's' : ''}`] : [])].join(', ');
}

/** `name` lists Workloads by their keys. */
export function describeHeldForPods(
  { stopping, leftOver }: HeldForPods,
  name: (keys: readonly string[]) => string,
): string {
  const pods = [
    ...(stopping.length > 0 ? [`the Pods of ${name(stopping)}, which are stopping`] : []),
    ...(leftOver.length > 0 ? [`Pods that are left over from ${name(leftOver)}`] : []),
  ];
  return `Quota is held for ${pods.join(', and for ')}`;
}

/** The reason and message of the `QuotaReserved=False` condition. Given a namespace, it names no Workload of another. */
export function describeVerdict(verdict: Verdict, namespace?: string): { reason: string; message: string } {
  switch (verdict.kind) {
    case 'deactivated':
      return { reason: 'Deactivated', message: 'The Workload is deactivated' };
    case 'onHold':
      return { reason: 'OnHold', message: 'The Workload is on hold' };
    case 'localQueueMissing': {
      const { localQueue } = verdict;
      const message = localQueue ? `LocalQueue ${localQueue} does not exist` : 'The Workload names no LocalQueue';
      return { reason: 'Misconfigured', message };
    }
    case 'localQueueStopped':
      return { reason: 'Suspended', message: `LocalQueue ${verdict.localQueue} is stopped` };
    case 'clusterQueueMissing':
      return { reason: 'Misconfigured', message: `ClusterQueue ${verdict.clusterQueue} does not exist` };
    case 'clusterQueueInactive':
      return { reason: 'Suspended', message: `ClusterQueue ${verdict.clusterQueue} is inactive (${verdict.cause})` };
    case 'namespaceNotSelected': {
      const { clusterQueue, namespace } = verdict;
      const message = `The namespaceSelector of ClusterQueue ${clusterQueue} does not select namespace ${namespace}`;
      return { reason: 'Misconfigured', message };
    }
    case 'invalidRequests':
      return { reason: 'Misconfigured', message: verdict.refusals.map(describeFieldError).join('; ') };
    case 'uncharged':
      return { reason: verdict.reason, message: verdict.refusals.map(describeFieldError).join('; ') };
    case 'admissionGated':
      return { reason: 'AdmissionGated', message: `Admission is gated by ${verdict.gates}` };
    case 'doesNotFit': {
      const { reason, message } = describeFitFailure(verdict.fitFailure);
      const held =
        verdict.heldForPods && describeHeldForPods(verdict.heldForPods, (keys) => nameVisible(keys, namespace));
      return { reason, message: held ? `${message}. ${held}` : message };
    }
    case 'unrecordable': {
      const message = `Pod set ${verdict.podSet} needs more ${verdict.resource} than a quantity can record`;
      return { reason: 'UnrecordableResourceUsage', message };
    }
    case 'preemptionGated':
      return { reason: 'PreemptionGated', message: 'The Workload needs to preempt, but a preemption gate is closed' };
    case 'awaitingVictims':
      return {
        reason: 'WaitingForPreemptedWorkloads',
        message: 'Quota is held for the Pods of preempted Workloads, which are stopping',
      };
    case 'quotaBooked':
      return { reason: 'WaitingForQuota', message: 'The free quota is kept for a Workload of another ClusterQueue' };
    case 'behindHead':
      return {
        reason: 'WaitingForQuota',
        message: `The Workload is behind another that waits in ClusterQueue ${verdict.clusterQueue}`,
      };
    case 'waitingForPodsReady':
      return { reason: 'WaitingForPodsReady', message: 'Admission is blocked until all admitted Pods are ready' };
    case 'overMaxRuntime': {
      const message = `Its time limit is longer than the ${verdict.limit / 1000}s that QueuePolicy ${verdict.policy} allows`;
      return { reason: 'ExceedsMaxRuntime', message };
    }
    case 'budgetSpent': {
      const { resource, policy, until } = verdict;
      const message = `The ${resource} budget of QueuePolicy ${policy} is spent until ${timestamp(until)}`;
      return { reason: 'BudgetSpent', message };
    }
    case 'overBudget': {
      const budget = `The ${verdict.resource} budget of QueuePolicy ${verdict.policy}`;
      const message = `${budget} does not cover what it may spend until ${timestamp(verdict.until)}, beside what running Workloads may`;
      return { reason: 'WaitingForBudget', message };
    }
    case 'keptForReservedStart':
      return {
        reason: 'WaitingForQuota',
        message: 'The quota that it needs is in use, or kept for the reserved start of an earlier Workload',
      };
    case 'awaitingMinRuntime': {
      const whom = nameVisible(verdict.workloads, namespace);
      const message = `It may preempt ${whom} at ${timestamp(verdict.until)}, after the minimum run time`;
      return { reason: 'WaitingForMinRuntime', message };
    }
  }
}

/** Whether two verdicts read the same. */
export function isSameVerdict(old: Verdict | undefined, verdict: Verdict): boolean {
  return (
    old === verdict || (old?.kind === verdict.kind && describeVerdict(old).message === describeVerdict(verdict).message)
  );
}
