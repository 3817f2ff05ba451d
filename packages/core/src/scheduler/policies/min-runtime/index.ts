// QueuePolicy `minRuntime`: a Workload cannot be preempted until it has run for a while.
import { timestamp } from '@sluice/api';
import { nominateExhaustively } from '../../admission/search.ts';
import type { AdmissionAttempt } from '../../model/attempt.ts';
import type { ClusterQueueState } from '../../model/cluster-queue.ts';
import { nearestDuration, type Policy } from '../../model/policy.ts';
import { startOf } from '../../model/time-limit.ts';
import { nameWorkloads, type VerdictOf } from '../../model/waiting-reasons.ts';
import { isReserved, type ReservedWorkload } from '../../model/workload-info.ts';

declare module '../../model/policy.ts' {
  interface QueueSettings {
    /** In milliseconds: against preemptors of the same ClusterQueue, and of others. */
    readonly minRuntime?: { readonly withinQueue?: number; readonly reclaim?: number };
  }
}

declare module '../../model/waiting-reasons.ts' {
  interface VerdictData {
    awaitingMinRuntime: { workloads: readonly string[]; until: number };
  }
}

export interface AwaitingMinRuntime extends VerdictOf<'awaitingMinRuntime'> {}

export const minRuntime: Policy<AwaitingMinRuntime> = {
  reasons: {
    awaitingMinRuntime: {
      reason: 'WaitingForMinRuntime',
      message: ({ workloads, until }, namespace) =>
        `It may preempt ${nameWorkloads(workloads, namespace)} at ${timestamp(until)}, after the minimum run time`,
      wakesOn: ['release', 'timer'],
      wait: ({ workloads, until }) => ({ workloads, until, cause: 'the minimum run time is over' }),
    },
  },

  create: (host) => ({
    settingsFrom(policies) {
      const withinQueue = nearestDuration(policies, (spec) => spec.minRuntime?.withinQueue)?.ms;
      const reclaim = nearestDuration(policies, (spec) => spec.minRuntime?.reclaim)?.ms;
      return { minRuntime: withinQueue || reclaim ? { withinQueue, reclaim } : undefined };
    },

    protects,

    /** If the Workload could preempt but for this policy, names whom it waits for. */
    explain(attempt, { verdict, isVetoed }) {
      const { queue, policies } = attempt;
      const lacksVictims = verdict?.kind === 'doesNotFit' || isVetoed;
      if (!lacksVictims || !queue.reachAmong(host.queues).some(({ settings }) => settings.minRuntime)) return undefined;
      const others = { ...policies, protects: policies.protects.filter((policy) => policy.protects !== protects) };
      const { victims } = nominateExhaustively({ ...attempt, policies: others });
      const young = victims
        .map(({ allocation }) => allocation.workload)
        .filter(isReserved)
        .filter((workload) => protects(workload, attempt));
      if (young.length === 0) return undefined;
      const until = young.reduce((latest, workload) => Math.max(latest, protectedUntil(workload, queue)), 0);
      return { kind: 'awaitingMinRuntime', workloads: young.map(({ facts }) => facts.key).sort(), until };
    },

    /** Tries again whenever a Workload within reach loses its protection, since that may allow another set of victims. */
    onRejected({ queue, now }, verdict) {
      if (verdict.kind !== 'awaitingMinRuntime') return;
      for (const workload of queue.reachAmong(host.queues).flatMap(({ reserved }) => [...reserved])) {
        const until = protectedUntil(workload, queue);
        if (until > now) host.retry(queue, until);
      }
    },
  }),
};

function protects(candidate: ReservedWorkload, { queue, now }: AdmissionAttempt): boolean {
  return protectedUntil(candidate, queue) > now;
}

/** Until when Workloads of `queue` may not preempt the candidate. The candidate's own queue sets the time. */
function protectedUntil(candidate: ReservedWorkload, queue: ClusterQueueState): number {
  const own = candidate.quota.queue;
  const least = own.settings.minRuntime?.[own === queue ? 'withinQueue' : 'reclaim'];
  return least && !candidate.isEvicted && !candidate.facts.hasEnded ? startOf(candidate) + least : -Infinity;
}
